"""A workload's own Pods, as a quota charges them.

Its template and status leave out those that are terminating, resized in place or waiting to be adopted.
"""

from collections import Counter
from datetime import datetime, timedelta

from webhook.capacity.quotas import Quota
from webhook.capacity.requests import PodResources
from webhook.kube import kinds
from webhook.kube.schema import ANY, Schema
from webhook.kube.values import Object, dig, integer, mappings, text
from webhook.kube.workloads import TEMPLATE_HASH_LABELS
from webhook.objects.lookups import SelectedBy
from webhook.objects.reader import Coverage
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Subject

_STATUSES = {"containers": "containerStatuses", "initContainers": "initContainerStatuses"}
_STATUS: Schema = [{"name": ANY, "resources": ANY}]
LOOKS_UP: Reads = {
    kinds.POD: {
        "metadata": {"deletionGracePeriodSeconds": ANY},
        "spec": {"overhead": ANY},
        "status": {"phase": ANY, **dict.fromkeys(_STATUSES.values(), _STATUS)},
    }
}

_PODS = frozenset((kinds.POD,))
# The one cap that also counts the pods that have ended.
_STORED_PODS = "count/pods"


def charged_to(owner: Subject, quota: Quota, facts: Facts) -> Counter[str] | None:
    """By the name of a cap, what the quota's status holds for them. None if they cannot be listed."""
    charged: Counter[str] = Counter()
    if not (selector := facts.wiring(owner).selector):
        return charged
    # No watch has Pods, and a file's are not in the status.
    reader = facts.reader.fresh(thorough=True) or facts.before().reader
    listing = reader.list(_PODS, owner.namespace, SelectedBy(selector), None)
    if listing.coverage >= Coverage.DOUBTFUL:
        facts.skip(listing.why)
        return None
    for pod in listing.items:
        wanted = PodResources(pod.spec)
        priority_class = text(pod.spec.get("priorityClassName"))
        if not (_belongs_to(owner, pod, facts) and quota.covers(pod.spec, wanted, priority_class)):
            continue
        granted, has_ended = PodResources(_as_granted(pod)), _has_ended(pod, facts.now)
        for cap in quota.caps:
            if cap.name == _STORED_PODS or not has_ended:
                charged[cap.name] += max(cap.taken_by(wanted), cap.taken_by(granted))
    return charged


def _belongs_to(owner: Subject, pod: Subject, facts: Facts) -> bool:
    """Whether the owner controls a pod that it selects, or will adopt it."""
    controller = pod.controller
    if controller and controller.is_of(owner.kind):
        return controller.name == owner.name
    if owner.kind not in TEMPLATE_HASH_LABELS:
        return controller is None
    template_hash = text(dig(pod.body, "metadata", "labels", TEMPLATE_HASH_LABELS[owner.kind]))
    if not (template_hash and controller and controller.is_of(kinds.REPLICA_SET)):
        return False
    maker = controller.name.removesuffix(f"-{template_hash}")
    return maker == owner.name or maker not in facts.names(owner.kind)


def _has_ended(pod: Subject, now: datetime | None) -> bool:
    """A quota also gives up on a terminating pod, one grace period after its deletionTimestamp."""
    if dig(pod.body, "status", "phase") in ("Succeeded", "Failed"):
        return True
    grace = integer(dig(pod.body, "metadata", "deletionGracePeriodSeconds"))
    if now is None or grace is None:
        return False
    try:
        deleted = datetime.fromisoformat(text(dig(pod.body, "metadata", "deletionTimestamp")))
        return now - deleted > timedelta(seconds=grace)
    except (ValueError, OverflowError):
        return False


def _as_granted(pod: Subject) -> Object:
    """Its spec, with the resources that the kubelet reports. They differ while a resize is under way."""
    spec = dict(pod.spec)
    for field, status_field in _STATUSES.items():
        statuses = mappings(dig(pod.body, "status", status_field))
        granted = {text(each.get("name")): each.get("resources") for _, each in statuses}
        spec[field] = [
            {**each, "resources": granted.get(text(each.get("name"))) or each.get("resources")}
            for _, each in mappings(spec.get(field))
        ]
    return spec
