"""`estimate --cluster` with the cluster's own node shapes, beside the same command with one `--node`.

A real API server holds 5,000 nodes in 100 shapes and 100 Deployments, with more pods than the nodes have
room for. Each figure is the time of the whole command.
"""

import json
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from hack.bench import InvalidRun, Options, Row, at_most, interleave, run_once
from hack.bench.measure import Figures
from hack.cluster import ControlPlane, identify
from hack.cluster.api import Object
from tests.capacity.build import asking, workload

NODES, SHAPES, DEPLOYMENTS = 5_000, 100, 100


def run(options: Options) -> Iterator[Row]:
    workloads = (
        workload(f"app-{n}", asking(f"{500 + 70 * n}m", f"{1 + n % 8}Gi"), replicas=200)
        for n in range(DEPLOYMENTS)
    )
    with ControlPlane() as plane, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda body: plane.api.create(body).check(), [*map(_node, range(NODES)), *workloads]))
        command = [sys.executable, "-m", "webhook", "estimate", "--cluster", "--kubeconfig", plane.kubeconfig]
        contenders = {
            "all": partial(_measure, command, SHAPES),
            "one": partial(_measure, [*command, "--node", "cpu=16,memory=64Gi"], 1),
        }
        figures = interleave(contenders, options.rounds)
    what = f"{NODES:,} nodes in {SHAPES} shapes, {DEPLOYMENTS} Deployments"
    yield Row(what, "s", figures["all"]["seconds"], at_most(3), "one --node", figures["one"]["seconds"])


def _node(number: int) -> Object:
    shape = number % SHAPES
    room = {"cpu": str(4 + 2 * (shape % 10)), "memory": f"{16 + 8 * (shape // 10)}Gi", "pods": "110"}
    node = identify("v1", "Node", f"node-{number}") | {"status": {"allocatable": room}}
    node["metadata"]["labels"] = {"rack": f"rack-{number // SHAPES % 25}"}  # No pod selects it.
    return node


def _measure(command: list[object], shapes: int) -> Figures:
    usage = run_once([*command, "-o", "json"])
    if len(json.loads(usage.stdout)["estimates"]) != shapes:
        raise InvalidRun(f"draftmark estimate does not find {shapes} shapes")
    return usage.figures
