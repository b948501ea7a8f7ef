"""First fit decreasing, on groups of identical pods and runs of identical nodes.

A group splits at most one run, into three, so the work depends on the number of groups alone.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from webhook.capacity.constraints import NodeConstraints
from webhook.capacity.fit import copies
from webhook.capacity.neighbours import Conflicts
from webhook.capacity.requests import Amounts
from webhook.kube.nodes import UNLIMITED, NodeShape
from webhook.kube.values import divide_up


class Group(NamedTuple):
    """Identical pods."""

    size: int
    requests: Amounts
    conflicts: Conflicts = Conflicts()
    # None where every node is known to be eligible.
    constraints: NodeConstraints | None = None
    # Their controller starts one on each node.
    per_node: bool = False

    @property
    def lives_alone(self) -> bool:
        return self.per_node or bool(self.conflicts.holds & self.conflicts.avoids)


@dataclass(slots=True)
class Run:
    """Identical nodes that follow each other. The fields after `count` describe each one of them."""

    count: int
    shape: NodeShape
    free: Amounts
    held: int = 0
    # The pods that packing put there.
    packed: int = 0

    def room_for(self, group: Group) -> int:
        """How many of the group's pods each node can still take."""
        if self.held & group.conflicts.avoids or not (most := copies(group.requests, self.free)):
            return 0
        if group.constraints is not None and not group.constraints.allows(self.shape):
            return 0
        return 1 if group.lives_alone else most

    def part(self, count: int) -> "Run":
        return Run(count, self.shape, self.free, self.held, self.packed)

    def loaded(self, count: int, group: Group, pods: int) -> "Run":
        """`count` of these nodes, each with `pods` more of the group."""
        free = dict(self.free)
        for name, amount in group.requests.items():
            free[name] -= amount * pods
        return Run(count, self.shape, free, self.held | group.conflicts.holds, self.packed + pods)


def pack(groups: Sequence[Group], runs: list[Run], scale: Amounts) -> list[int]:
    """Put the pods on `runs`, in place, and return how many of each group found no room.

    The largest go first, by their share of the CPU and memory in `scale`. Equals keep their order.
    """
    cpu, memory = (amount if 0 < amount < UNLIMITED else 0 for amount in (scale["cpu"], scale["memory"]))
    # The two fractions over their common denominator. A resource with no limit has no share.
    cpu_weight, memory_weight = (memory or 1) if cpu else 0, (cpu or 1) if memory else 0
    shares = [
        group.requests.get("cpu", 0) * cpu_weight + group.requests.get("memory", 0) * memory_weight
        for group in groups
    ]
    left = [0] * len(groups)
    previous, start = None, 0
    for index in sorted(range(len(groups)), key=shares.__getitem__, reverse=True):
        group = groups[index]
        # Thousands of bare pods are often alike, and the nodes that refused one refuse the next.
        if previous is None or group[1:] != previous[1:]:
            start = 0
        left[index], start = _first_fit(group, runs, start)
        previous = group
    return left


def _first_fit(group: Group, runs: list[Run], start: int) -> tuple[int, int]:
    """The pods left over, and the first run that may still have room for such a pod."""
    left = group.size
    if not left:
        return 0, start
    cpu, memory = group.requests.get("cpu", 0), group.requests.get("memory", 0)
    for index in range(start, len(runs)):
        run = runs[index]
        free = run.free
        # Nearly every run fails on one of these, and this test is many times cheaper than the whole.
        if free["cpu"] < cpu or free["memory"] < memory or not free["pods"]:
            continue
        if not (each := run.room_for(group)):
            continue
        if left > each * run.count:
            runs[index] = run.loaded(run.count, group, each)
            left -= each * run.count
            continue
        full, rest = divmod(left, each)
        partly = int(rest > 0)
        parts = (
            run.loaded(full, group, each),
            run.loaded(partly, group, rest),
            run.part(run.count - full - partly),
        )
        runs[index : index + 1] = [part for part in parts if part.count]
        return 0, index
    return left, len(runs)


def lower_bound(groups: Iterable[Group], empty: Run) -> int:
    """No packing of these pods takes fewer such nodes. Each of the pods must fit one."""
    totals: dict[str, int] = {}
    bound = 0
    for group in groups:
        bound = max(bound, divide_up(group.size, empty.room_for(group)))
        for name, amount in group.requests.items():
            totals[name] = totals.get(name, 0) + amount * group.size
    return max([bound, *(divide_up(total, empty.free[name]) for name, total in totals.items())])
