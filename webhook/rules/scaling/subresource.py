"""Writes to `/scale`, which name a workload and hold nothing of it but a count."""

from webhook.capacity.replicas import pod_count
from webhook.kube.discovery import Resource
from webhook.kube.kinds import BALANCER, SCALE, Kind
from webhook.kube.schema import INTEGER, under
from webhook.kube.values import with_field
from webhook.objects.releases import SCALE_MANAGER
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Subject

REPLICAS = ("spec", "replicas")
SCALE_FIELDS: Reads = {SCALE: under(REPLICAS, INTEGER)}


def scaled_kind(scale: Subject, facts: Facts) -> Kind | None:
    api_version, plural = scale.scaled or ("", "")
    group = api_version.rpartition("/")[0]
    scalable = (*facts.workload_kinds.scalable, BALANCER)
    in_group = [kind for kind in scalable if kind.group == group]
    if found := next((kind for kind in in_group if facts.workload_kinds.plural(kind) == plural), None):
        return found
    # A declared kind may have a plural that the config does not tell.
    served = (each for each in map(facts.reader.kinds.resolve_kind, in_group) if isinstance(each, Resource))
    return next((each.group_kind for each in served if each.plural == plural), None)


def scale_field(kind: Kind, facts: Facts) -> tuple[str, ...]:
    return (kind in facts.workload_kinds and facts.workload_kinds[kind].scale) or REPLICAS


def as_update_of_target(scale: Subject, facts: Facts) -> Subject | None:
    """The same write, as an update of the whole object. None if that cannot be had."""
    kind = scaled_kind(scale, facts)
    stored = facts.get(kind, scale.name) if kind and scale.name else None
    if not isinstance(stored, Subject) or scale.old is None:
        return None
    old, new = (
        # A Scale leaves out a count of 0.
        with_field(stored.body, scale_field(stored.kind, facts), pod_count(each.spec.get("replicas"), 0))
        for each in (scale.old, scale)
    )
    update = stored.replacing(old, new)
    update.user, update.groups, update.field_manager = scale.user, scale.groups, SCALE_MANAGER
    return update
