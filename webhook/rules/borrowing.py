"""Rollouts that take their pod template from another object, by `workloadRef`."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from webhook.capacity.workloads import Workload
from webhook.kube.kinds import DEPLOYMENT, ROLLOUT
from webhook.objects.lookups import ANY_POD_TEMPLATE, Handles, SelectedBy, Targeting, handles_of, workloads_of
from webhook.objects.reader import Coverage, Listing, Unknown
from webhook.objects.subject import Subject

if TYPE_CHECKING:
    from webhook.rules.facts import Facts


def with_borrowed_templates(workloads: Sequence[Workload], facts: "Facts") -> Sequence[Workload]:
    """Where the lender is not at hand, the pods have no spec and only the labels of the selector."""
    return [
        each.with_template_of(lender.body) if isinstance(lender := _lender(each, facts), Subject) else each
        for each in workloads
    ]


def with_borrowed_handles(rollout: Subject, facts: "Facts") -> Handles:
    handles = rollout.view(handles_of, facts.workload_kinds)
    for workload in rollout.view(workloads_of, facts.workload_kinds):
        if isinstance(lender := _lender(workload, facts), Subject):
            return handles._replace(
                pods=(workload.with_template_of(lender.body).labels(),),
                selector=handles.selector or facts.handles(lender).selector,
            )
    return handles


def with_borrowers(listing: Listing, where: SelectedBy, facts: "Facts") -> Listing:
    """The index knows a borrower only by its selector, so the others are found through their lenders."""
    names = (ANY_POD_TEMPLATE, *(each.name for each in listing.items if each.kind != ROLLOUT))
    rollouts = {each.name: each for each in listing.items if each.kind == ROLLOUT}
    rollouts |= {each.name: each for name in names for each in facts.list(ROLLOUT, Targeting(name)).items}
    items = [each for each in listing.items if each.kind != ROLLOUT]
    for rollout in rollouts.values():
        if where.matches(facts.handles(rollout)):
            items.append(rollout)
        for workload in rollout.view(workloads_of, facts.workload_kinds):
            lender = _lender(workload, facts)
            if isinstance(lender, Unknown) and lender.coverage is Coverage.BLIND:
                listing = listing.join(Listing((), lender.coverage, lender.why))
    return listing._replace(items=items)


def borrowers_of(lender: Subject, facts: "Facts") -> Iterator[tuple[Subject, bool]]:
    """Each Rollout that has this object's template, and whether it scales the object down to no pods."""
    for rollout in facts.list(ROLLOUT, Targeting(lender.name)).items:
        for workload in rollout.view(workloads_of, facts.workload_kinds):
            if workload.loan and workload.loan[:2] == (lender.kind, lender.name):
                yield rollout, workload.loan.retires_it


def is_retired(subject: Subject, facts: "Facts") -> bool:
    """Whether a Rollout takes over from this Deployment."""
    return subject.kind == DEPLOYMENT and any(retires for _, retires in borrowers_of(subject, facts))


def _lender(workload: Workload, facts: "Facts") -> object:
    return facts.get(workload.loan.kind, workload.loan.name) if workload.loan else None
