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
from hack.bench.suites.neighbours.objects import Population, faults_among, team_of
from hack.cluster import NAMESPACE

FEW_OBJECTS, MANY_OBJECTS = 2_000, 20_000
LINEAR = 11.5


class _NoAliases(yaml.CSafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True


def _manifests(population: Population, count: int) -> str:
    objects = (each for number in range(count) for each in population.objects(team_of(number), number))
    return yaml.dump_all(objects, Dumper=_NoAliases)


def of_check(population: Population, options: Options) -> Iterator[Row]:
    spread = {
        count: _manifests(population, count)
        for count in map(population.count_for, (FEW_OBJECTS, MANY_OBJECTS))
    }
    crowded = {count: re.sub(r"team-\d+", CROWDED, text) for count, text in spread.items()}
    with tempfile.TemporaryDirectory(prefix="draftmark-bench-") as folder:
        for title, streams in (("check, many namespaces", spread), ("check, one namespace", crowded)):
            print(title, file=sys.stderr)
            contenders = {}
            for count, text in streams.items():
                file = Path(folder, f"{count}.yaml")
                file.write_text(text)
                contenders[file.name] = partial(_run, population, count, "check", "--complete", file)
            yield _row(title, *interleave(contenders, options.rounds).values())


def of_audit_over_namespaces(cluster: LargeCluster, options: Options) -> Iterator[Row]:
    medians = []
    for count in map(cluster.population.count_for, (FEW_OBJECTS, MANY_OBJECTS)):
        cluster.fill_teams(count)
        medians += interleave({"all": _audit(cluster, count)}, options.rounds).values()
    yield _row("audit, many namespaces", *medians)


def of_audit_in_one_namespace(cluster: LargeCluster, options: Options) -> Iterator[Row]:
    contenders = {name: _audit(cluster, cluster.counts[name], "-n", name) for name in (SMALL, CROWDED)}
    yield _row("audit, one namespace", *interleave(contenders, options.rounds).values())


def _audit(cluster: LargeCluster, workloads: int, *flags: str) -> Callable[[], Figures]:
    kubeconfig = cluster.plane.kubeconfig_for(NAMESPACE, "draftmark-audit")
    return partial(_run, cluster.population, workloads, "audit", "--kubeconfig", kubeconfig, *flags)


def _run(population: Population, workloads: int, *command: str | Path) -> Figures:
    usage = run_once([sys.executable, "-m", "webhook", *command, "-o", "json"])
    report = json.loads(usage.stdout)
    found = Counter(finding["rule"] for finding in report["findings"])
    if population.count_for(report["objects"]) < workloads or found != {
        population.rule: faults_among(workloads)
    }:
        raise InvalidRun(f"{command[0]} of {workloads} workloads saw {report['objects']} objects and {found}")
    return usage.figures


def _row(title: str, small: Figures, large: Figures) -> Row:
    title, peer = f"{title}, {MANY_OBJECTS:,} objects", f"{FEW_OBJECTS:,}:"
    return Row(title, "s", large["seconds"], at_most(LINEAR), peer, small["seconds"])
