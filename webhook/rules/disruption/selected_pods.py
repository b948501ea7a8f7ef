"""The pods under a PodDisruptionBudget, worked out once for all the budgets that select the same ones."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import NamedTuple, TypeVar

from webhook.capacity.workloads import Workload
from webhook.kube import kinds
from webhook.kube.kinds import WORKLOAD, Kind
from webhook.kube.selectors import Selector, selects
from webhook.kube.values import dig
from webhook.objects import releases
from webhook.objects.lookups import SelectedBy
from webhook.objects.reader import Coverage, Listing
from webhook.rules.facts import Facts
from webhook.rules.model import Related, Stage, Subject
from webhook.rules.scaling.counts import Fewest, fewest
from webhook.text import listed, plain, quote

_T = TypeVar("_T")
# From this many objects on, a selector's answer is kept for the other budgets.
_CROWD = 30
# Or N budgets over N workloads would fill a report with N * N.
_MOST_RELATED = 50


class Pods(NamedTuple):
    """The pods of one template that a budget selects."""

    owner: Subject
    workload: Workload
    fewest: Fewest

    @property
    def number(self) -> int:
        return self.workload.wanted.pods

    def is_a_pod(self) -> bool:
        return self.owner.kind == kinds.POD

    def is_bare(self) -> bool:
        return self.is_a_pod() and self.owner.controller is None

    def is_evicted(self) -> bool:
        """A drain leaves a DaemonSet's pods where they are."""
        return not self.workload.of.is_daemon

    def is_per_node(self) -> bool:
        return bool(self.workload.wanted.per_node)

    def is_unscheduled(self) -> bool:
        return not self.workload.of.is_scheduled

    def is_transient(self) -> bool:
        """More such pods may be there than admission knows of."""
        return self.workload.of.is_scheduled or self.is_a_pod()

    def comes_and_goes(self) -> bool:
        """A DaemonSet's pods depend on today's nodes, and a CronJob's on the time of day."""
        return self.is_per_node() or self.workload.of.is_scheduled

    def runs_to_an_end(self) -> bool:
        return self.workload.of.is_scheduled or self.owner.kind.name.endswith(("Job", "JobSet"))

    def has_no_scale(self) -> bool:
        """Their controller certainly has no scale subresource, which a budget asks for the total."""
        row = self.workload.of
        return row.kind != kinds.POD and not row.scale and not row.is_declared

    def has_no_total(self) -> bool:
        return self.has_no_scale() or self.is_bare()

    def has_no_scaler(self) -> bool:
        return bool(self.workload.of.scale) and not self.fewest.set_by

    def may_have_an_unseen_scaler(self) -> bool:
        """A file that leaves the count out usually leaves it to an autoscaler."""
        is_left_out = dig(self.owner.body, *self.workload.of.scale) is None
        return is_left_out and self.fewest.coverage is Coverage.PARTIAL

    def is_placed(self) -> bool:
        return any(each.kind == kinds.BALANCER for each in self.fewest.set_by)

    @property
    def related(self) -> tuple[Related, ...]:
        return self.owner.at(*(self.workload.wanted.path or self.workload.labels_path)), *self.fewest.set_by

    def __str__(self) -> str:
        if not self.fewest.set_by:
            return self.owner.title
        scaler = self.fewest.set_by[-1]
        role = "as placed by" if scaler.kind == kinds.BALANCER else "at the minimum of"
        if self.fewest.is_pinned:
            role = "as paused by"
        return f"{self.owner.title} ({role} {plain(scaler.kind.name)} {quote(scaler.name)})"


class PodGroup:
    """Pods of several templates. It keeps each answer, under the method of `Pods` that is the test."""

    def __init__(self, members: Sequence[Pods], stage: Stage, coverage: Coverage = Coverage.WHOLE) -> None:
        self.members, self.coverage, self._stage = members, coverage, stage
        self._parts: dict[Callable[[Pods], object], PodGroup] = {}

    def __len__(self) -> int:
        return len(self.members)

    def where(self, test: Callable[[Pods], object]) -> "PodGroup":
        if test not in self._parts:
            self._parts[test] = PodGroup([*filter(test, self.members)], self._stage, self.coverage)
        return self._parts[test]

    def all(self, test: Callable[[Pods], object]) -> bool:
        return len(self.where(test)) == len(self)

    @cached_property
    def total(self) -> int:
        return sum(each.number for each in self.members)

    @cached_property
    def named(self) -> str:
        return listed(map(str, self.members))

    @cached_property
    def at_counts(self) -> tuple[Related, ...]:
        return to_report(dict.fromkeys(one for each in self.members for one in each.related), self._stage)

    @cached_property
    def at_labels(self) -> tuple[Related, ...]:
        return to_report((each.owner.at(*each.workload.labels_path) for each in self.members), self._stage)


def to_report(related: Iterable[Related], stage: Stage) -> tuple[Related, ...]:
    """Admission needs them all, to find the written one."""
    return tuple(related if stage is Stage.ADMISSION else islice(related, _MOST_RELATED))


def pods_under(selector: Selector, owners: Listing, facts: Facts) -> PodGroup:
    members: list[Pods] = []
    for owner in owners.items:
        counts = fewest(owner, facts)
        members += [Pods(owner, each, counts) for each in templates_under(selector, counts.workloads)]
    coverage = max([owners.coverage, *(each.fewest.coverage for each in members)])
    return PodGroup(members, facts.stage, coverage)


def templates_under(selector: Selector, workloads: Sequence[Workload]) -> Iterator[Workload]:
    return (
        each
        for each in workloads
        if each.wanted.pods and (len(workloads) == 1 or selects(selector, each.labels()))
    )


def of_selected(
    work_out: Callable[[Selector, Listing, Facts], _T],
    selector: Selector,
    facts: Facts,
    among: Kind | frozenset[Kind] = WORKLOAD,
) -> _T:
    """What `work_out` makes of the workloads that a selector matches. It must not depend on the budget."""
    is_shared = facts.stage is not Stage.ADMISSION
    listing = facts.list(among, SelectedBy(selector), 2 * _CROWD if is_shared else None)
    if among == WORKLOAD and not listing.items and listing.coverage is Coverage.PARTIAL:
        facts.skip(listing.why)
    if not is_shared or len(listing.items) < _CROWD:
        if is_shared and listing.coverage is Coverage.BLIND:  # Unreadable objects may have used up the limit.
            listing = facts.list(among, SelectedBy(selector))
        return work_out(selector, _owners(listing, facts), facts)

    def for_all_budgets(detached: Facts) -> _T:
        owners = _owners(detached.list(among, SelectedBy(selector)), detached)
        return work_out(selector, owners, detached)

    key = work_out, among, listing.coverage, _effect_of(selector, facts)
    return facts.once_detached(key, for_all_budgets)


def _owners(listing: Listing, facts: Facts) -> Listing:
    owners = [
        each for each in listing.items if not (facts.is_child(each) or each.is_deleting or _is_a_hook(each))
    ]
    owners.sort(key=lambda each: (each.name, each.kind))
    return Listing(owners, listing.coverage)


def _is_a_hook(workload: Subject) -> bool:
    """A chart's test or migration runs for a moment, often with the labels of the application."""
    return workload.kind in (kinds.POD, kinds.JOB) and releases.is_hook(workload)


class _LabelUse(NamedTuple):
    """The pod templates of a namespace, numbered, by the labels that they have."""

    templates: int
    # Under a key with a value, and under a key with None for any value.
    holders: dict[tuple[str, str | None], list[int]]
    # The same as bits, for those that a selector has named.
    bits: dict[tuple[str, str | None], int]

    def holding(self, key: str, value: str | None) -> int:
        if (key, value) not in self.bits:
            self.bits[key, value] = sum(1 << each for each in self.holders.get((key, value), ()))
        return self.bits[key, value]


def _effect_of(selector: Selector, facts: Facts) -> Hashable:
    """It is equal for selectors that match the same pods, however they are written."""
    use = facts.once_for_all(_label_use, lambda: _label_use(facts.detached()))
    if use is None:
        return selector
    matched = (1 << use.templates) - 1
    for key, operator, values in selector:
        if operator in ("In", "NotIn"):
            holders = sum(use.holding(key, value) for value in values)
        elif operator in ("Exists", "DoesNotExist"):
            holders = use.holding(key, None)
        else:
            return selector
        matched &= holders if operator in ("In", "Exists") else ~holders
    return matched


def _label_use(facts: Facts) -> _LabelUse | None:
    """None if the input has pods whose labels it does not show."""
    listing = facts.list(WORKLOAD, SelectedBy(()))
    if listing.coverage >= Coverage.DOUBTFUL and facts.stage is Stage.CHECK:
        return None
    templates = [labels for each in listing.items for labels in facts.wiring(each).labels]
    holders: dict[tuple[str, str | None], list[int]] = {}
    for number, labels in enumerate(templates):
        for key, value in labels.items():
            holders.setdefault((key, value), []).append(number)
            holders.setdefault((key, None), []).append(number)
    return _LabelUse(len(templates), holders, {})
