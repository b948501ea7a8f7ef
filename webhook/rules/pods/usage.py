"""How many pods a quota has room for, beside what the rest of the namespace uses."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import NamedTuple

from webhook.capacity.quotas import Cap, Quota
from webhook.capacity.replicas import pod_count
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.schema import ANY, Schema
from webhook.kube.values import dig, mapping, mappings
from webhook.objects.lookups import SelectedBy
from webhook.rules import admitted
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Stage, Subject
from webhook.rules.pods.covered import Pods, covered, pods_of
from webhook.rules.pods.templates import as_scaled, templates
from webhook.rules.scaling.counts import fewest

# The field of its status in which a kind counts its pods.
_COUNTS = {
    kinds.DEPLOYMENT: "replicas",
    kinds.REPLICA_SET: "replicas",
    kinds.REPLICATION_CONTROLLER: "replicas",
    kinds.STATEFUL_SET: "replicas",
    kinds.DAEMON_SET: "currentNumberScheduled",
    kinds.JOB: "active",
}
# These say so when they cannot make a pod. Until then, a count that is short is only late.
_REPORT_FAILURE = (kinds.DEPLOYMENT, kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER)
_CONDITIONS: dict[str, Schema] = {"conditions": [{"type": ANY}]}
LOOKS_UP: Reads = {
    **{
        kind: {"status": {field: ANY, **(_CONDITIONS if kind in _REPORT_FAILURE else {})}}
        for kind, field in _COUNTS.items()
    },
    **admitted.LOOKS_UP,
}

# By the name of a cap, in billionths.
_Usage = Counter[str]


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


class _Tally(NamedTuple):
    total: _Usage
    by_object: dict[tuple[Kind, str], _Usage]

    def without(self, cap: Cap, owners: Iterable[tuple[Kind, str]]) -> int:
        own = sum(self.by_object[each][cap.name] for each in owners if each in self.by_object)
        return self.total[cap.name] - own


_NOTHING = _Tally(Counter(), {})


class _Ample(dict[Subject, bool]):
    pass


def has_ample_room(subject: Subject, found: Sequence[tuple[Subject, Quota]], facts: Facts) -> bool:
    """A quick test that most pass: every quota takes its pods, even at its autoscaler's maximum."""
    known = facts.remember(_Ample)
    if subject not in known:
        known.clear()
        known[subject] = _has_ample_room(subject, found, facts)
    return known[subject]


def _has_ample_room(subject: Subject, found: Sequence[tuple[Subject, Quota]], facts: Facts) -> bool:
    own = templates(subject, facts)
    if len(own) != 1 or (wanted := own[0].wanted).per_node or wanted.pods_each != 1 or not wanted.pods:
        return False
    least = fewest(subject, facts)
    most = max(wanted.pods, least.ceiling if least.set_by else 0) + 1
    pod = admitted.admitted_pod(own[0], facts).resources
    for source, quota in found:
        planned = _planned(source, quota, facts).total
        for cap in quota.caps:
            if most * cap.taken_by(pod) + quota.used.get(cap.name, 0) + planned.get(cap.name, 0) > cap.hard:
                return False
        if any(quota.unmet_demands(pod)):
            return False
    return True


def tight_rooms(source: Subject, quota: Quota, pods: Sequence[Pods], facts: Facts) -> Iterator[Room]:
    """The caps that may have no room for these pods and one more of each. The quota must cover them."""
    running, planned = None, _planned(source, quota, facts)
    for cap in quota.caps:
        need = sum([(each.number + 1) * cap.taken_by(each.pod.resources) for each in pods])
        used = quota.used.get(cap.name)
        # Most workloads fit even with their own pods counted twice.
        if not need or need + (used or 0) + planned.total.get(cap.name, 0) <= cap.hard:
            continue
        owners = {(each.owner.kind, each.owner.name): each.owner for each in pods}
        if running is None:
            stored = (_stored(owner, facts) for owner in owners.values()) if quota.used else ()
            running = [each for owner in stored if owner for each in _running(owner, quota, facts)]
        held = sum(each.number * each.each_takes(cap) for each in running)
        others = max(0, (used or 0) - held) + planned.without(cap, owners)
        yield Room(source, cap, pods, max(0, others), running)


def _planned(source: Subject, quota: Quota, facts: Facts) -> _Tally:
    """What the namespace's workloads will use that the quota's status does not show."""
    if facts.stage is Stage.ADMISSION:
        # Only a write to the quota itself is worth a scan.
        if not facts.is_under_review(source) or all(cap.name in quota.used for cap in quota.caps):
            return _NOTHING
        kept = source.view(_kept_tallies)
        if not kept:
            kept.append(_tally(quota, facts))
        return kept[0]
    return facts.across((_tally, quota.caps, quota.scopes, *quota.used), partial(_tally, quota, facts))


def _kept_tallies(source: Subject) -> list[_Tally]:
    return []


def _tally(quota: Quota, facts: Facts) -> _Tally:
    unseen = [cap for cap in quota.caps if cap.name not in quota.used]
    if not unseen and facts.stage is not Stage.CHECK:
        return _NOTHING
    listed = facts.workload_kinds.kinds - (set() if facts.stage is Stage.CHECK else {kinds.POD})
    owners = facts.list(listed).items
    stored = {}
    if quota.used and any(each.origin for each in owners):
        stored = {(each.kind, each.name): each for each in facts.before().list(listed).items}
    tally = _Tally(Counter(), {})
    for owner in owners:
        # The status counts what is stored, so there only a file can make a difference.
        caps = quota.caps if owner.origin else unseen
        # A CronJob's pods are there only now and then.
        if not caps or facts.workload_kinds[owner.kind].is_scheduled:
            continue
        pods = covered(quota, pods_of(owner, as_scaled(owner, facts)[0], facts, keep=False), facts)
        usage = _usage(caps, [each for each in pods if not any(quota.unmet_demands(each.pod.resources))])
        if owner.origin and (old := stored.get((owner.kind, owner.name))):
            usage.subtract(_usage([cap for cap in caps if cap not in unseen], _running(old, quota, facts)))
        tally.by_object[owner.kind, owner.name] = usage
        tally.total.update(usage)
    return tally


def _usage(caps: Iterable[Cap], pods: Sequence[Pods]) -> _Usage:
    return Counter({cap.name: sum(each.number * each.each_takes(cap) for each in pods) for cap in caps})


def _stored(owner: Subject, facts: Facts) -> Subject | None:
    found = owner if facts.stage is Stage.AUDIT else facts.before().get(owner.kind, owner.name)
    return found if isinstance(found, Subject) else None


def _running(stored: Subject, quota: Quota, facts: Facts) -> list[Pods]:
    """The pods of a stored workload that the quota counts, even if today's limits would refuse them."""
    found = []
    for holder in _replica_sets(stored, facts) or (stored,):
        for each in pods_of(holder, facts.workloads(holder), facts, keep=False, or_refused=True):
            found.append(each._replace(number=_count(holder, each.number)))
    return [each for each in covered(quota, found, facts) if each.number]


def _replica_sets(owner: Subject, facts: Facts) -> list[Subject]:
    """In a rollout, a Deployment has pods of several sizes."""
    if owner.kind != kinds.DEPLOYMENT or not (selector := facts.handles(owner).selector):
        return []
    return [
        each
        for each in facts.list(kinds.REPLICA_SET, SelectedBy(selector)).items
        if (controller := each.controller) and controller.is_of(owner.kind) and controller.name == owner.name
    ]


def _count(stored: Subject, wanted: int) -> int:
    status = mapping(stored.body.get("status"))
    if stored.kind not in _COUNTS:
        return wanted
    counted = pod_count(status.get(_COUNTS[stored.kind]), 0)
    has_failed = any(dig(each, "type") == "ReplicaFailure" for _, each in mappings(status.get("conditions")))
    return max(counted, wanted) if stored.kind in _REPORT_FAILURE and not has_failed else counted
