"""How many nodes of one shape the wanted pods take, once the existing nodes are full."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence, Set
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import NamedTuple

from webhook.capacity.constraints import NAMING_KEYS, verdict
from webhook.capacity.fit import copies, obstacle, shortage
from webhook.capacity.neighbours import mark
from webhook.capacity.requests import Amounts
from webhook.estimate.demand import Demand, Note
from webhook.estimate.existing import CLASH, Unschedulable, free_room, spread, total_room
from webhook.estimate.inventory import Inventory
from webhook.estimate.packing import Group, Run, lower_bound, pack
from webhook.estimate.unmodelled import unmodelled_on
from webhook.kube.nodes import UNLIMITED, NodeShape
from webhook.kube.values import INT32_MAX

KEPT_APART = "host ports or anti-affinity"
_CROWDED_OUT = (
    "the room for a BroadcastJob that does not fit beside every other pod (it passes over full nodes)"
)
_ENDLESS = 1 << 128
_ALWAYS_SHOWN = ("cpu", "memory", "pods")
# A BroadcastJob's percentage depends on the nodes, and they on it. A few rounds nearly always settle that.
_MOST_ROUNDS = 24
# Up to this many shapes, the existing nodes are filled anew for each, in the order that suits it.
_MOST_OWN_FILLINGS = 3


class Fill(NamedTuple):
    requested: int
    allocatable: int


@dataclass(frozen=True)
class Estimate:
    shape: str
    # To add, beyond the upcoming ones.
    nodes: int
    lower_bound: int
    upcoming: int
    pods_on_existing: int
    pods_on_new: int
    # Over the new and upcoming nodes that are used.
    fill: Mapping[str, Fill]
    binds: str | None
    unschedulable: list[Unschedulable]
    # For each workload with one pod a node that this shape can run, its pods on the new and upcoming nodes.
    per_node: Mapping[Demand, int]
    notes: list[Note]
    # With every autoscaler at its maximum.
    nodes_at_most: int = 0
    unschedulable_at_most: Sequence[Unschedulable] = ()


@dataclass
class _NewNode:
    """How the workloads with one pod a node fare on new nodes of a shape."""

    # A new node, holding only the pods that every node gets.
    empty: Run
    admitted: list[Demand] = field(default_factory=list)
    refused: list[Demand] = field(default_factory=list)
    # Of the admitted BroadcastJobs: those on only some of the nodes, and those that are given no room.
    on_some: list[Demand] = field(default_factory=list)
    crowded_out: list[Demand] = field(default_factory=list)


class Estimator:
    def __init__(self, inventory: Inventory, upcoming: int = 0, at_most: bool = False) -> None:
        """With `at_most`, every autoscaler is at its maximum."""
        self._upcoming = upcoming
        self._has_cluster = inventory.cluster is not None
        self.demands = [
            demand
            for demand in inventory.demands
            if (
                demand.wanted.pods and not demand.refused
                if demand.wanted.per_node
                else demand.to_place(at_most)
            )
        ]
        occupants = [pod for pod in inventory.pods if pod.node and not pod.has_ended]
        conflicts = mark(each.neighbour for group in (self.demands, occupants) for each in group)
        groups = {
            each: Group(
                each.to_place(at_most),
                each.requests,
                conflicts[each.neighbour],
                each.constraints,
                each.wanted.per_node,
            )
            for each in self.demands
        }
        self._groups = {demand: group for demand, group in groups.items() if not group.per_node}
        # Workloads with a pod on every node come first, since all nodes are still alike after them.
        self._per_node = {
            demand: groups[demand]
            for demand in sorted(groups, key=_is_everywhere, reverse=True)
            if demand.wanted.per_node
        }
        self._existing = free_room(inventory.nodes, occupants, conflicts)
        self.spreads = {each: spread(each, group, self._existing) for each, group in self._per_node.items()}

    def estimate_each(self, shapes: Sequence[NodeShape]) -> list[Estimate]:
        if self._has_cluster:  # No pod can know the name of a node that is not there yet.
            unnamed = dict.fromkeys(NAMING_KEYS, frozenset({"?"}))
            shapes = [replace(shape, varying={**shape.varying, **unnamed}) for shape in shapes]
        nodes = [self._empty_node(shape) for shape in shapes]
        misfits = [
            {each for each, group in self._groups.items() if not node.empty.room_for(group)} for node in nodes
        ]
        shared = None
        if len(shapes) > _MOST_OWN_FILLINGS:
            shared = self._fill_existing(misfits, total_room([run.shape for run in self._existing]))
        return [
            self._estimate(
                node, unfit, self._fill_existing([unfit], node.empty.shape.room) if shared is None else shared
            )
            for node, unfit in zip(nodes, misfits, strict=True)
        ]

    def _estimate(self, node: _NewNode, misfits: Set[Demand], left: Mapping[Demand, int]) -> Estimate:
        """`left` are the pods that the existing nodes do not take."""
        empty, shape = node.empty, node.empty.shape
        fitting = [
            group._replace(size=left[each]) for each, group in self._groups.items() if each not in misfits
        ]
        leftover = {demand: left[demand] for demand in self._groups if demand in misfits}
        notes = [
            Note(what, demand.name)
            for demand in self.demands
            for what in unmodelled_on(shape, demand.requests, demand.constraints)
        ]
        groups = [group._replace(constraints=None) for group in fitting if group.size]
        used, is_settled = self._fill_new(groups, empty, node.on_some)
        notes += [Note(_CROWDED_OUT, demand.name) for demand in node.crowded_out]
        if not is_settled:
            notes.append(Note("some nodes that a BroadcastJob's percentage would add"))
        count = sum(run.count for run in used)
        total = max(count, self._upcoming)
        unschedulable = [each.unschedulable for each in self.spreads.values() if each.unschedulable]
        # With no cluster, assume one node, so that a DaemonSet that fits no node is still reported.
        leftover |= {
            each: self._on_new(each, total if self._has_cluster else total or 1) for each in node.refused
        }
        unschedulable += [
            Unschedulable(demand, pods, self._reason(demand, empty))
            for demand, pods in leftover.items()
            if pods
        ]
        on_new = sum(group.size for group in groups)
        not_on_existing = on_new + sum(leftover.get(demand, 0) for demand in self._groups)
        fill = dict(_fill(used, shape))
        return Estimate(
            shape.name,
            max(0, count - self._upcoming),
            max(0, lower_bound(groups, empty) - self._upcoming),
            self._upcoming,
            sum(group.size for group in self._groups.values()) - not_on_existing,
            on_new,
            fill,
            _binding(fill, groups, empty, count),
            unschedulable,
            {demand: self._on_new(demand, total) for demand in node.admitted},
            notes,
        )

    def _empty_node(self, shape: NodeShape) -> _NewNode:
        node = _NewNode(Run(_ENDLESS, shape, shape.room))
        daemons = [demand for demand in self._per_node if demand.of.is_daemon]
        for demand in sorted(daemons, key=lambda demand: _may_not_match(demand, shape)):
            if node.empty.room_for(self._per_node[demand]):
                node.admitted.append(demand)
                node.empty = node.empty.loaded(_ENDLESS, self._per_node[demand], 1)
            # Of two DaemonSets for amd64 and arm64, only one runs here. If the shape does not state its
            # architecture, the second is not refused for the room that the first took.
            elif demand.constraints.allows(shape) and not (
                _may_not_match(demand, shape) and copies(demand.requests, shape.room)
            ):
                node.refused.append(demand)
        self._add_broadcast_jobs(node, [demand for demand in self._per_node if demand not in daemons])
        node.empty = replace(node.empty, packed=0)
        return node

    def _add_broadcast_jobs(self, node: _NewNode, jobs: Sequence[Demand]) -> None:
        """A job passes over a node with no room for it, so it never keeps another pod off one."""
        with_daemons = fullest = node.empty
        others = [group for group in self._groups.values() if with_daemons.room_for(group)] if jobs else []
        for demand in jobs:
            group = self._per_node[demand]
            if not with_daemons.room_for(group):
                node.refused += [demand] if demand.constraints.allows(fullest.shape) else []
                continue
            node.admitted.append(demand)
            loaded = fullest.loaded(_ENDLESS, group, 1)
            if not (fullest.room_for(group) and all(map(loaded.room_for, others))):
                node.crowded_out.append(demand)
                continue
            fullest = loaded
            if _is_everywhere(demand):
                node.empty = node.empty.loaded(_ENDLESS, group, 1)
            else:
                node.on_some.append(demand)

    def _fill_existing(self, misfits: Sequence[Set[Demand]], scale: Amounts) -> dict[Demand, int]:
        """The pods that the existing nodes do not take. Those that fit the fewest shapes choose first."""
        ranks: dict[int, list[Demand]] = defaultdict(list)
        for demand in self._groups:
            ranks[sum(demand in each for each in misfits)].append(demand)
        runs, left = list(self._existing), dict[Demand, int]()
        for _, demands in sorted(ranks.items(), reverse=True):
            left |= dict(
                zip(demands, pack([self._groups[each] for each in demands], runs, scale), strict=True)
            )
        return left

    def _fill_new(
        self, groups: Sequence[Group], empty: Run, jobs: Sequence[Demand]
    ) -> tuple[list[Run], bool]:
        """The nodes up to the last one used, and whether the BroadcastJobs' pods among them are all there."""

        def limits(nodes: int) -> list[int]:
            return [self._on_new(job, nodes if job.wanted.is_percent else _ENDLESS) for job in jobs]

        wanted = limits(self._upcoming)
        for _ in range(_MOST_ROUNDS):
            runs = [empty]
            for job, pods in zip(jobs, wanted, strict=True):
                pack([self._per_node[job]._replace(size=pods)], runs, empty.shape.room)
            runs = [replace(run, packed=0) for run in runs]
            pack(groups, runs, empty.shape.room)
            while runs and not runs[-1].packed:
                runs.pop()
            assumed, wanted = wanted, limits(max(self._upcoming, sum(run.count for run in runs)))
            if wanted <= assumed:
                return runs, True
        return runs, False

    def _on_new(self, demand: Demand, nodes: int) -> int:
        existing = self.spreads[demand]
        return max(0, min(nodes, demand.wanted.on(existing.eligible + nodes) - existing.pods))

    def _reason(self, demand: Demand, empty: Run) -> str:
        if found := obstacle(demand.requests, demand.constraints, empty.shape, empty.shape.room):
            reason = found.reason
        else:
            reason = f"{shortage(demand.requests, empty.free) or CLASH}, once DaemonSets have their share"
        if self._existing and not demand.wanted.per_node:
            return f"no existing node can take it, nor a new one: {reason}"
        return reason


def _may_not_match(demand: Demand, shape: NodeShape) -> bool:
    return any(verdict(each, shape) is None for each in demand.constraints.requirements())


def _is_everywhere(demand: Demand) -> bool:
    return demand.wanted.pods >= (100 if demand.wanted.is_percent else INT32_MAX)


def _fill(used: Sequence[Run], shape: NodeShape) -> Iterator[tuple[str, Fill]]:
    nodes = sum(run.count for run in used)
    for name in sorted(shape.room, key=lambda name: (name not in _ALWAYS_SHOWN, name)):
        if nodes and 0 < shape.room[name] < UNLIMITED:
            requested = sum((shape.room[name] - run.free[name]) * run.count for run in used)
            if requested or name in _ALWAYS_SHOWN:
                yield name, Fill(requested, shape.room[name] * nodes)


def _binding(fill: Mapping[str, Fill], groups: Sequence[Group], empty: Run, nodes: int) -> str | None:
    """The fullest resource, unless the pods would take fewer nodes if they could share them."""
    if any(group.conflicts.avoids for group in groups):
        runs = [empty]
        pack([Group(group.size, group.requests) for group in groups], runs, empty.shape.room)
        if sum(run.count for run in runs if run.packed) < nodes:
            return KEPT_APART
    return max(fill, key=lambda name: Fraction(*fill[name]), default=None)
