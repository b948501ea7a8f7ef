"""`draftmark estimate` from the file to the report, whose time must not grow with the number of pods."""

import json
import random
import sys
import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from hack.bench import InvalidRun, Options, Row, at_most, interleave, run_once
from hack.bench.measure import Figures
from tests.capacity.build import asking, workload
from webhook.capacity.requests import Amounts
from webhook.estimate.packing import Group, Run, pack
from webhook.kube.nodes import NodeShape

MEBIBYTE = 1 << 20

# For each group, its pods and what one of them requests.
Groups = Sequence[tuple[int, Amounts]]


def run(options: Options) -> Iterator[Row]:
    room = {"cpu": 16_000, "memory": 65_536 * MEBIBYTE, "pods": 110}
    node = "cpu={cpu}m,memory={memory},pods={pods}".format_map(room)

    def measure(file: Path, nodes: int) -> Figures:
        usage = run_once([sys.executable, "-m", "webhook", "estimate", file, "--node", node, "-o", "json"])
        if json.loads(usage.stdout)["estimates"][0]["nodes"] != nodes:
            raise InvalidRun(f"draftmark estimate does not find the {nodes} nodes that packing alone does")
        return usage.figures

    with tempfile.TemporaryDirectory(prefix="draftmark-bench-") as folder:
        contenders = {}
        for each in (150, 2_000_000_000):
            groups, file = _varied(each), Path(folder, f"{each}.json")
            bodies = (
                workload(f"app-{index}", asking(f"{pod['cpu']}m", pod["memory"]), replicas=count)
                for index, (count, pod) in enumerate(groups)
            )
            file.write_text("\n".join(map(json.dumps, bodies)))
            contenders[f"{each * len(groups):,}"] = partial(measure, file, _pack(groups, room))
        for pods, figures in interleave(contenders, options.rounds).items():
            yield Row(f"estimate {pods} pods in 1,000 Deployments", "s", figures["seconds"], at_most(2))
            yield Row("  peak memory", "MB", figures["mb"], at_most(150))


def _pod(millicores: int, memory: int) -> Amounts:
    return {"cpu": millicores, "memory": memory, "pods": 1}


def _varied(pods_each: int) -> Groups:
    rng = random.Random(2)
    return [
        (pods_each, _pod(cpu, rng.randint(64, 8192) * MEBIBYTE)) for cpu in rng.sample(range(50, 4000), 1000)
    ]


def _pack(groups: Groups, room: Amounts) -> int:
    runs = [Run(sum(count for count, _ in groups), NodeShape("bench", {}), room)]
    pack([Group(*group) for group in groups], runs, room)
    return sum(each.count for each in runs if each.packed)
