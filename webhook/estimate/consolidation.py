"""How few of a cluster's nodes would hold the pods that run on them now."""

from collections import Counter
from collections.abc import Hashable, Sequence
from dataclasses import replace
from typing import NamedTuple

from webhook.capacity.neighbours import mark
from webhook.estimate.existing import free_room, total_room
from webhook.estimate.packing import Group, pack
from webhook.estimate.stored_pods import StoredPod
from webhook.kube.nodes import NodeShape

# These taints mark a passing state, such as a cordon or disk pressure, and not a dedicated node.
_PASSING_TAINT = "node.kubernetes.io/"


class ClusterSize(NamedTuple):
    nodes: int
    fewest: int


def cluster_size(nodes: Sequence[NodeShape], pods: Sequence[StoredPod]) -> ClusterSize:
    """The pods are packed again, on the largest nodes first. A DaemonSet's pod stays with its node."""
    names = {node.name for node in nodes}
    running = [pod for pod in pods if pod.node in names and not (pod.has_ended or pod.is_terminating)]
    movable = [pod for pod in running if pod.constraints is not None]
    conflicts = mark(pod.neighbour for pod in running)
    groups: dict[Hashable, Group] = {}
    sizes = Counter[Hashable]()
    for pod in movable:
        key = frozenset(pod.requests.items()), conflicts[pod.neighbour], pod.constraints
        groups.setdefault(key, Group(0, pod.requests, conflicts[pod.neighbour], pod.constraints))
        sizes[key] += 1
    by_size = sorted(nodes, key=lambda node: (node.room["cpu"], node.room["memory"]), reverse=True)
    runs = free_room(
        [*map(_untroubled, by_size)], (pod for pod in running if pod.constraints is None), conflicts
    )
    left = pack([group._replace(size=sizes[key]) for key, group in groups.items()], runs, total_room(nodes))
    in_use = len({pod.node for pod in movable})
    # Where packing does no better, the pods can stay as they are.
    return ClusterSize(
        len(nodes), in_use if any(left) else min(in_use, sum(bool(run.packed) for run in runs))
    )


def _untroubled(node: NodeShape) -> NodeShape:
    lasting = tuple(taint for taint in node.taints if not taint.key.startswith(_PASSING_TAINT))
    return node if lasting == node.taints else replace(node, taints=lasting)
