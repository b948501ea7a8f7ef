"""Ten times the objects must cost `check` and `audit` about ten times the time."""

import json
import re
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


def _manifests(count: int) -> str:
    objects = (each for number in range(count) for each in family(team_of(number), number))
    return yaml.dump_all(objects, Dumper=_NoAliases)


def of_check(options: Options) -> Iterator[Row]:
    spread = {count: _manifests(count) for count in (SMALL_COUNT, LARGE_COUNT)}
    crowded = {count: re.sub(r"team-\d+", CROWDED, text) for count, text in spread.items()}
    with tempfile.TemporaryDirectory(prefix="draftmark-bench-") as folder:
        for title, streams in (("check, many namespaces", spread), ("check, one namespace", crowded)):
            print(f"neighbours: {title}", file=sys.stderr)
            contenders = {}
            for count, text in streams.items():
                file = Path(folder, f"{count}.yaml")
                file.write_text(text)
                contenders[file.name] = partial(_run, count, "check", "--complete", file)
            yield from _rows(title, *interleave(contenders, options.rounds).values())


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
