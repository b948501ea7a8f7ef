"""The room that is left on a cluster's own nodes."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from webhook.capacity.fit import shortage
from webhook.capacity.neighbours import Conflicts, Neighbour
from webhook.capacity.requests import Amounts
from webhook.estimate.demand import Demand
from webhook.estimate.packing import Group, Run
from webhook.estimate.stored_pods import StoredPod
from webhook.kube.nodes import NodeShape
from webhook.text import quote

CLASH = "a host port or an anti-affinity clashes with another pod on the node"


class Unschedulable(NamedTuple):
    demand: Demand
    pods: int
    reason: str


class Spread(NamedTuple):
    """How a workload with one pod a node fares on the existing nodes."""

    eligible: int = 0
    # Its pods there, with those that are still to come.
    pods: int = 0
    unschedulable: Unschedulable | None = None


def free_room(
    nodes: Sequence[NodeShape], pods: Iterable[StoredPod], conflicts: Mapping[Neighbour, Conflicts]
) -> list[Run]:
    used: dict[str, Counter[str]] = defaultdict(Counter)
    held: dict[str, int] = defaultdict(int)
    for pod in pods:
        used[pod.node].update(pod.requests)
        held[pod.node] |= conflicts[pod.neighbour].holds
    return [
        # A node can be overcommitted in one resource and still take a pod that needs none of it.
        Run(
            1,
            node,
            {name: max(0, size - used[node.name][name]) for name, size in node.room.items()},
            held[node.name],
        )
        for node in nodes
    ]


def total_room(nodes: Sequence[NodeShape]) -> Amounts:
    """The scale by which pods are ordered for these nodes."""
    return {name: sum(node.room[name] for node in nodes) for name in ("cpu", "memory")}


def spread(demand: Demand, group: Group, runs: list[Run]) -> Spread:
    """Put the pods that a DaemonSet or BroadcastJob still lacks on `runs`, in place."""
    unvisited = [
        index
        for index, run in enumerate(runs)
        if run.shape.name not in demand.visited and demand.constraints.allows(run.shape)
    ]
    roomy = [index for index in unvisited if runs[index].room_for(group)]
    # A BroadcastJob passes over a full node, where a DaemonSet's pod waits.
    waiting = sorted({*unvisited} - {*roomy}) if demand.of.is_daemon else []
    eligible = len(demand.visited) + len(roomy) + len(waiting)
    starting = roomy[: max(0, demand.wanted.on(eligible) - demand.scheduled)]
    for index in starting:
        runs[index] = runs[index].loaded(1, group, 1)
    pods = demand.scheduled + len(starting) + len(waiting)
    if not waiting:
        return Spread(eligible, pods)
    first = runs[waiting[0]]
    reason = f"on the existing node {quote(first.shape.name)} {shortage(group.requests, first.free) or CLASH}"
    return Spread(eligible, pods, Unschedulable(demand, len(waiting), reason))
