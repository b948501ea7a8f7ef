"""Rollouts that take their pod template from another object, by `workloadRef`."""

from collections.abc import Iterator, Sequence
from copy import copy
from typing import Protocol

from webhook.capacity.workloads import Workload, WorkloadRef
from webhook.kube.kinds import DEPLOYMENT, ROLLOUT, Kind
from webhook.objects.lookups import Query, SelectedBy, Targeting
from webhook.objects.reader import Absent, Coverage, Listing, Unknown
from webhook.objects.subject import Subject
from webhook.objects.wiring import ANY_POD_TEMPLATE, Rows, Wiring, workloads_of


class Neighbours(Protocol):
    """What this module needs of `Facts`."""

    rows: Rows

    def get(self, kind: Kind, name: str) -> Subject | Absent | Unknown: ...

    def list(self, kinds: Kind, where: Query) -> Listing: ...

    def may_have(self, kind: Kind) -> bool: ...


def with_referred_templates(workloads: Sequence[Workload], neighbours: Neighbours) -> Sequence[Workload]:
    """Where the referred object is not at hand, the pods have no spec and only the labels of the selector."""
    return [
        each.with_template_of(source.body)
        if isinstance(source := _source(each, neighbours), Subject)
        else each
        for each in workloads
    ]


def wiring_of_rollout(rollout: Subject, neighbours: Neighbours) -> Wiring:
    wiring = rollout.view(Wiring, neighbours.rows)
    for workload in _workloads(rollout, neighbours):
        if isinstance(source := _source(workload, neighbours), Subject):
            wiring = copy(wiring)
            wiring.labels = [workload.with_template_of(source.body).labels()]
            wiring.selectors = wiring.selectors or source.view(Wiring, neighbours.rows).selectors
    return wiring


def with_referring_rollouts(listing: Listing, where: SelectedBy, neighbours: Neighbours) -> Listing:
    """The index knows such a Rollout only by its selector, so the others are found by what they refer to."""
    items = [each for each in listing.items if each.kind != ROLLOUT]
    rollouts = {each.name: each for each in listing.items if each.kind == ROLLOUT}
    for name in (ANY_POD_TEMPLATE, *(each.name for each in items)):
        rollouts |= {each.name: each for each in neighbours.list(ROLLOUT, Targeting(name)).items}
    for rollout in rollouts.values():
        if where.matches(wiring_of_rollout(rollout, neighbours)):
            items.append(rollout)
        for workload in _workloads(rollout, neighbours):
            source = _source(workload, neighbours)
            if isinstance(source, Unknown) and source.coverage is Coverage.BLIND:
                listing = listing.join(Listing((), source.coverage, source.why))
    return listing._replace(items=items)


def template_sources(subject: Subject, neighbours: Neighbours) -> Iterator[Subject]:
    """The objects that this one takes a pod template from."""
    for workload in _workloads(subject, neighbours):
        if isinstance(source := _source(workload, neighbours), Subject):
            yield source


def rollouts_referring_to(source: Subject, neighbours: Neighbours) -> Iterator[Subject]:
    return (rollout for rollout, _ in _references_to(source, neighbours))


def is_retired(subject: Subject, neighbours: Neighbours) -> bool:
    """Whether a Rollout takes over from this Deployment, and scales it down to no pods."""
    if subject.kind != DEPLOYMENT or not neighbours.may_have(ROLLOUT):
        return False
    return any(ref.scales_down for _, ref in _references_to(subject, neighbours))


def _references_to(source: Subject, neighbours: Neighbours) -> Iterator[tuple[Subject, WorkloadRef]]:
    if not neighbours.may_have(ROLLOUT):
        return
    for rollout in neighbours.list(ROLLOUT, Targeting(source.name)).items:
        for workload in _workloads(rollout, neighbours):
            if (ref := workload.workload_ref) and (ref.kind, ref.name) == (source.kind, source.name):
                yield rollout, ref


def _workloads(rollout: Subject, neighbours: Neighbours) -> Sequence[Workload]:
    return rollout.view(workloads_of, neighbours.rows.workload_kinds)


def _source(workload: Workload, neighbours: Neighbours) -> Subject | Absent | Unknown | None:
    return neighbours.get(ref.kind, ref.name) if (ref := workload.workload_ref) else None
