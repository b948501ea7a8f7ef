"""How many pods a quota has room for, beside what the rest of the namespace uses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from webhook.capacity.quotas import Cap, Quota
from webhook.rules.facts import Facts
from webhook.rules.model import Stage, Subject
from webhook.rules.pods import admitted, planned_usage
from webhook.rules.pods.covered import Pods, quotas
from webhook.rules.pods.own_pods import charged_to
from webhook.rules.pods.running import has_older_pods, running_pods
from webhook.rules.pods.templates import templates
from webhook.rules.scaling.counts import ceiling


class Room(NamedTuple):
    """What one cap of a quota leaves for some pods."""

    quota: Subject
    cap: Cap
    pods: Sequence[Pods]
    # What the rest of the namespace uses.
    others: int
    # Today's pods of the same owners. They may be of an earlier template.
    running: Sequence[Pods]

    @property
    def wanted(self) -> int:
        return sum(each.number for each in self.pods)

    def fitting(self, alone: bool = False) -> int:
        """In the order of their templates. `alone` is as if the namespace held nothing else."""
        left, count = self.cap.hard - (0 if alone else min(self.others, self.cap.hard)), 0
        for each in self.pods:
            size = each.each_takes(self.cap)
            fit = min(each.number, left // size) if size else each.number
            left, count = left - fit * size, count + fit
        return count


def has_ample_room(subject: Subject, facts: Facts) -> bool:
    """A quick test that most pass: every quota takes its pods, even at its autoscaler's maximum."""
    return facts.once(_has_ample_room, subject)


def _has_ample_room(subject: Subject, facts: Facts) -> bool:
    own = templates(subject, facts)
    if len(own) != 1 or (wanted := own[0].wanted).per_node or wanted.pods_each != 1 or not wanted.pods:
        return False
    most = max(wanted.pods, ceiling(subject, facts)) + 1
    pod = admitted.admitted_pod(own[0], facts).resources
    for source, quota in quotas(facts):
        planned = planned_usage.planned(source, quota, facts).total
        for cap in quota.caps:
            if most * cap.taken_by(pod) + quota.used.get(cap.name, 0) + planned.get(cap.name, 0) > cap.hard:
                return False
        if any(quota.unmet_demands(pod)):
            return False
    return True


def tight_rooms(source: Subject, quota: Quota, pods: Sequence[Pods], facts: Facts) -> Iterator[Room]:
    """The caps that may have no room for these pods and one more of each. The quota must cover them."""
    running, is_known, planned = None, True, planned_usage.planned(source, quota, facts)
    charged = None
    for cap in quota.caps:
        wanted = sum([each.number * each.each_takes(cap) for each in pods])
        surge = sum([each.each_takes(cap) for each in pods])
        used = quota.used.get(cap.name)
        # Most workloads fit even with their own pods counted twice.
        if not surge or wanted + surge + (used or 0) + planned.total.get(cap.name, 0) <= cap.hard:
            continue
        owners = {(each.owner.kind, each.owner.index_name): each.owner for each in pods}
        if running is None:
            stored = [each for owner in owners.values() if quota.used and (each := _stored(owner, facts))]
            running = [each for owner in stored for each in running_pods(owner, quota, facts)]
            is_known = not any(map(has_older_pods, stored))
        held = sum(each.number * each.each_takes(cap) for each in running)
        unexplained = max(0, (used or 0) - held) if is_known else 0
        coming = planned.without(cap, owners)
        # Pods are listed only where the blame would fall on others.
        if unexplained and max(wanted, held) + surge + unexplained + coming > cap.hard:
            charged = _charged(owners.values(), quota, facts) if charged is None else charged
            unexplained = max(0, (used or 0) - max(held, charged[cap.name]))
        yield Room(source, cap, pods, max(0, unexplained + coming), running)


def _charged(owners: Iterable[Subject], quota: Quota, facts: Facts) -> Counter[str]:
    """What their Pods take. If those cannot be listed, all that is used may be theirs."""
    total: Counter[str] = Counter()
    for owner in owners:
        charged = charged_to(owner, quota, facts)
        total.update(quota.used if charged is None else charged)
    return total


def _stored(owner: Subject, facts: Facts) -> Subject | None:
    found = owner if facts.stage is Stage.AUDIT else facts.before().get(owner.kind, owner.name)
    return found if isinstance(found, Subject) else None
