"""The reviews that are timed in the namespace of many workloads. To time another, add it to SCENARIOS."""

import copy
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from typing import NamedTuple

from hack.bench import Target, at_most
from hack.bench.reviews import review_of
from hack.bench.server import Server
from hack.bench.suites.neighbours.cluster import FEW, LargeCluster
from hack.bench.suites.neighbours.objects import family
from hack.cluster.api import Object


class Contender(NamedTuple):
    name: str
    server: Server
    namespace: str


@contextmanager
def among_few(cluster: LargeCluster, ours: Server) -> Iterator[Contender]:
    yield Contender(f"among {cluster.counts[FEW]}:", ours, FEW)


@dataclass(frozen=True)
class Scenario:
    """An update of a stored object, which is one of a sound workload's three."""

    kind: str
    # Each changes the object's spec in place. The first leaves it sound.
    change: Callable[[Object], None]
    # Not timed: with this one `rule` must speak, which shows that a contender sees the neighbours.
    fault: Callable[[Object], None]
    rule: str
    title: str = ""
    # More objects for a namespace to hold meanwhile.
    beside: Callable[[str], list[Object]] = lambda namespace: []
    # It may start a server of its own.
    peer: Callable[[LargeCluster, Server], AbstractContextManager[Contender]] = among_few
    # Of our processor time for a review, over the peer's.
    target: Target | None = None

    def review(self, cluster: LargeCluster, namespace: str, faulty: bool = False) -> Object:
        (wanted,) = (each for each in family(namespace, 5) if each["kind"] == self.kind)
        old = cluster.plane.api.get(wanted).check()
        new = copy.deepcopy(old)
        (self.fault if faulty else self.change)(new["spec"])
        return review_of(new, old)


def _container(spec: Object) -> Object:
    return spec["template"]["spec"]["containers"][0]


SCENARIOS = (
    Scenario(
        "Deployment",
        change=lambda spec: _container(spec)["resources"]["requests"].update(cpu="200m"),
        fault=lambda spec: _container(spec).update(resources={}),
        rule="scale-metrics",
        target=at_most(1.5),
    ),
    Scenario(
        "PodDisruptionBudget",
        change=lambda spec: spec.update(minAvailable="60%"),
        fault=lambda spec: spec.update(minAvailable="80%"),
        rule="pdb-blocks-drain",
        target=at_most(1.5),
    ),
)
