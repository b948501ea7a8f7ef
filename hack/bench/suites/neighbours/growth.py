"""Ten times the objects must cost `check` and `audit` about ten times the time."""

import json
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import yaml

from hack.bench import InvalidRun, Options, Row, at_most, interleave, run_once
from hack.bench.measure import Figures
from hack.bench.suites.neighbours.cluster import CROWDED, SMALL, LargeCluster
from hack.bench.suites.neighbours.objects import family, faults_among, team_of
from hack.cluster import NAMESPACE

# Workloads, of three objects each.
SMALL_COUNT, LARGE_COUNT = 667, 6_667
LINEAR = 11.5


class _NoAliases(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def of_check(options: Options) -> Iterator[Row]:
    layouts: dict[str, Callable[[int], str]] = {
        "many namespaces": team_of,
        "one namespace": lambda _: CROWDED,
    }
    with tempfile.TemporaryDirectory(prefix="draftmark-bench-") as folder:
        for title, namespace_of in layouts.items():
            print(f"neighbours: check, {title}", file=sys.stderr)
            contenders = {}
            for count in (SMALL_COUNT, LARGE_COUNT):
                file = Path(folder, f"{count}.yaml")
                objects = (each for number in range(count) for each in family(namespace_of(number), number))
                file.write_text(yaml.dump_all(objects, Dumper=_NoAliases))
                contenders[file.name] = partial(_run, count, "check", "--complete", file)
            yield from _rows(f"check, {title}", *interleave(contenders, options.rounds).values())


def of_audit_over_namespaces(cluster: LargeCluster, options: Options) -> Iterator[Row]:
    medians = []
    for count in (SMALL_COUNT, LARGE_COUNT):
        cluster.fill_teams(count)
        medians += interleave({"all": _audit(cluster, count)}, options.rounds).values()
    yield from _rows("audit, many namespaces", *medians)


def of_audit_in_one_namespace(cluster: LargeCluster, options: Options) -> Iterator[Row]:
    contenders = {name: _audit(cluster, cluster.counts[name], "-n", name) for name in (SMALL, CROWDED)}
    yield from _rows("audit, one namespace", *interleave(contenders, options.rounds).values())


def _audit(cluster: LargeCluster, workloads: int, *flags: str) -> Callable[[], Figures]:
    kubeconfig = cluster.plane.kubeconfig_for(NAMESPACE, "draftmark-audit")
    return partial(_run, workloads, "audit", "--kubeconfig", kubeconfig, *flags)


def _run(workloads: int, *command: str | Path) -> Figures:
    usage = run_once([sys.executable, "-m", "webhook", *command, "-o", "json"])
    report = json.loads(usage.stdout)
    found = Counter(finding["rule"] for finding in report["findings"])
    if report["objects"] < 3 * workloads or found != {"pdb-blocks-drain": faults_among(workloads)}:
        raise InvalidRun(f"{command[0]} of {workloads} workloads saw {report['objects']} objects and {found}")
    return usage.figures


def _rows(title: str, small: Figures, large: Figures) -> Iterator[Row]:
    title, peer = f"{title}, {round(3 * LARGE_COUNT, -3):,} objects", f"{round(3 * SMALL_COUNT, -3):,}:"
    yield Row(f"{title}: time", "s", large["seconds"], at_most(LINEAR), peer, small["seconds"])
    yield Row(f"{title}: peak memory", "MB", large["mb"], None, peer, small["mb"])
