"""What the workloads of a namespace will use of a quota, beyond what its status shows."""

from collections import ChainMap, Counter
from collections.abc import Iterable, Iterator, MutableMapping, Sequence
from functools import partial
from typing import NamedTuple

from webhook.capacity.quotas import Cap, Quota
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.objects.reader import Coverage, Name, Unknown
from webhook.objects.workload_ref import rollouts_referring_to, template_sources
from webhook.rules.facts import Facts
from webhook.rules.model import Stage, Subject
from webhook.rules.pods import admitted
from webhook.rules.pods.covered import Pods, by_stage, covered, pods_of
from webhook.rules.pods.running import running_pods
from webhook.rules.pods.templates import as_scaled, driven
from webhook.rules.scaling.scalers import SCALERS

# By the name of a cap, in billionths.
_Usage = Counter[str]


class _Share(NamedTuple):
    usage: _Usage
    # Why it may be wrong.
    doubts: Sequence[str] = ()


class PlannedUsage:
    def __init__(self, base: "PlannedUsage | None" = None) -> None:
        """It starts as `base`, and changing it leaves that as it is."""
        self.total: _Usage = base.total.copy() if base else Counter()
        self.doubts: Counter[str] = base.doubts.copy() if base else Counter()
        self._shares: MutableMapping[Name, _Share] = ChainMap({}, base._shares) if base else {}

    def put(self, name: Name, share: _Share) -> None:
        if old := self._shares.get(name):
            self.total.subtract(old.usage)
            self.doubts -= Counter(old.doubts)
        self._shares[name] = share
        self.total.update(share.usage)
        self.doubts.update(share.doubts)

    def without(self, cap: Cap, owners: Iterable[Name]) -> int:
        own = sum(self._shares[each].usage[cap.name] for each in owners if each in self._shares)
        return self.total[cap.name] - own


_NOTHING = PlannedUsage()


def planned(source: Subject, quota: Quota, facts: Facts) -> PlannedUsage:
    if facts.stage is Stage.ADMISSION and source is not facts.subject:
        return _NOTHING  # Only a write to the quota itself is worth a scan.
    if facts.stage is not Stage.CHECK and all(cap.name in quota.used for cap in quota.caps):
        return _NOTHING
    if facts.stage is Stage.ADMISSION:
        kept = source.view(_kept_sums)
        if not kept:
            kept.append(_add_up(quota, facts.detached()))
        summed = kept[0]
    else:
        summed = _shared(quota, facts.detached())
    for why in summed.doubts:
        facts.doubt(why)
    return summed


def _kept_sums(source: Subject) -> list[PlannedUsage]:
    return []


def _shared(quota: Quota, facts: Facts) -> PlannedUsage:
    """Overlays have quotas and LimitRanges of their own. Those that count alike share one sum."""
    defaults = (each.view(_fingerprint) for each in admitted.limit_ranges(facts).items)
    key = (_add_up, quota.scopes, *quota.used), tuple(cap.name for cap in quota.caps), tuple(defaults)
    return facts.once_for_all(key, partial(_add_up, quota, facts))


def _fingerprint(limit_range: Subject) -> str:
    return repr(limit_range.spec)


def _add_up(quota: Quota, facts: Facts) -> PlannedUsage:
    """A file or folder with copies of its own only corrects the sum of what is around it."""
    listed = facts.workload_kinds.kinds - (set() if facts.stage is Stage.CHECK else {kinds.POD})
    if outside := facts.outside_overlay(listed | SCALERS):
        around, copies = outside
        summed = PlannedUsage(_shared(quota, around))
        for owner in _touched(copies, listed, facts):
            summed.put((owner.kind, owner.index_name), _share(owner, quota, facts))
        return summed
    summed, listing = PlannedUsage(), facts.list(listed)
    for owner in listing.items:
        summed.put((owner.kind, owner.index_name), _share(owner, quota, facts))
    if listing.coverage >= Coverage.DOUBTFUL:
        unknown = dict(_unknown(listed, facts))
        for name, why in unknown.items():
            summed.put(name, _Share(Counter(), (why,)))
        if listing.why not in unknown.values():
            summed.doubts[listing.why] += 1
    return summed


def _unknown(listed: frozenset[Kind], facts: Facts) -> Iterator[tuple[Name, str]]:
    for kind in listed if facts.stage is Stage.CHECK else ():
        for name in [*facts.names(kind)]:
            if isinstance(found := facts.get(kind, name), Unknown):
                yield (kind, name), found.why


def _touched(copies: Iterable[Name], listed: frozenset[Kind], facts: Facts) -> Iterator[Subject]:
    """The workloads whose pods these objects have a say in."""
    for kind, name in copies:
        if not (kind in listed or kind in SCALERS) or not isinstance(found := facts.get(kind, name), Subject):
            continue
        if kind in SCALERS:
            yield from driven(found, facts)
            continue
        yield found
        yield from (each for each in template_sources(found, facts) if each.kind in listed)
        yield from rollouts_referring_to(found, facts)


def _share(owner: Subject, quota: Quota, facts: Facts) -> _Share:
    # The status counts what is stored, so there only a file can make a difference.
    caps = [cap for cap in quota.caps if owner.origin or cap.name not in quota.used]
    # A CronJob's pods are there only now and then.
    if not caps or facts.workload_kinds[owner.kind].is_scheduled:
        return _Share(Counter())
    facts = facts.detached()
    pods = covered(quota, pods_of(owner, as_scaled(owner, facts)[0], facts, keep=False), facts)
    usage = _usage(caps, [each for each in pods if not any(quota.unmet_demands(each.pod.resources))])
    if owner.origin and quota.used and (old := _stored(owner, facts.before())):
        seen = [cap for cap in caps if cap.name in quota.used]
        usage.subtract(_usage(seen, running_pods(old, quota, facts)))
    return _Share(usage, [why for _, why in facts.trace.skipped] if facts.trace.doubts else ())


def _stored(owner: Subject, before: Facts) -> Subject | None:
    # Asking for a name that is not listed would cost a request.
    found = before.get(owner.kind, owner.name) if owner.name in before.names(owner.kind) else None
    return found if isinstance(found, Subject) else None


def _usage(caps: Iterable[Cap], pods: Sequence[Pods]) -> _Usage:
    """At its peak."""
    stages = by_stage(pods)
    return Counter(
        {
            cap.name: max(sum(each.number * each.each_takes(cap) for each in stage) for stage in stages)
            for cap in caps
        }
    )
