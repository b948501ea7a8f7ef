"""What keeps a kind that the config declares from being judged on a cluster."""

import re
from collections.abc import Iterator
from time import monotonic
from typing import TYPE_CHECKING

from webhook import log
from webhook.capacity.workloads import WorkloadKind, WorkloadKinds
from webhook.cluster.client import Cluster
from webhook.cluster.discovery import Discovery
from webhook.cluster.errors import ClusterError
from webhook.kube.discovery import WELL_KNOWN, Resource, Unserved
from webhook.kube.kinds import Kind
from webhook.kube.values import Object, items, mappings, text

if TYPE_CHECKING:
    from webhook.cluster.live.cluster import LiveCluster

_REGISTRATION = WELL_KNOWN["admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"]
_APPLY = "apply what `draftmark registration --config FILE` prints"
_RECHECK_SECONDS = 30


def obstacles(
    cluster: Cluster, discovery: Discovery, kinds: WorkloadKinds, name: str = "draftmark", namespace: str = ""
) -> Iterator[str]:
    """One sentence for each. `name` is the registration's; without one to read, nothing is said of it."""
    if not kinds.declared:
        return
    try:
        registration = cluster.get(_REGISTRATION, "", name)
    except ClusterError:
        registration = None
    for row in kinds.declared:
        title = f"the declared kind {row.kind.name} of {row.kind.group}"
        served = discovery.resolve_kind(row.kind)
        if isinstance(served, Unserved):
            yield f"{title} is not served; install its CRD, or correct the entry under `workloads`"
        elif served is not None:
            yield from (f"{title} {fault}" for fault in _misdeclared(row, served))
            if not _may_list(cluster, served, namespace if served.namespaced else ""):
                yield f"{title} may not be read, so rules do not see such objects; {_APPLY}"
        plural = served.plural if isinstance(served, Resource) else kinds.plural(row.kind)
        if registration and not _is_sent(registration, row.kind, plural):
            yield f"{title} is not sent to the webhook, so its writes are not judged; {_APPLY}"


def _misdeclared(row: WorkloadKind, served: Resource) -> Iterator[str]:
    if served.plural != (row.plural or row.kind.plural):
        yield f"is served as {served.plural}; add `plural: {served.plural}` to its entry"
    if served.scalable and not row.scale:
        yield "has a scale subresource, whose writes are not judged; add `scale: PATH` to its entry"


def _may_list(cluster: Cluster, resource: Resource, namespace: str) -> bool:
    try:
        cluster.page(resource, {}, namespace, "", 1, {})
    except ClusterError as error:
        return error.status != 403
    return True


def _is_sent(registration: Object, kind: Kind, plural: str) -> bool:
    """Whether a hook matches the resource, and has a condition that names the kind or none at all."""
    named = re.compile(f"[ ']{re.escape(kind.group)}/{re.escape(kind.name)}[ ']")
    for _, hook in mappings(registration.get("webhooks")):
        conditions = [text(each.get("expression")) for _, each in mappings(hook.get("matchConditions"))]
        if (not conditions or any(map(named.search, conditions))) and any(
            {"*", kind.group} & {*items(rule.get("apiGroups"))}
            and {"*", plural} & {*items(rule.get("resources"))}
            for _, rule in mappings(hook.get("rules"))
        ):
            return True
    return False


class ObstacleLog:
    """A chore of `serve`. It logs each obstacle once, and says when the last has gone."""

    def __init__(self, live: "LiveCluster", name: str) -> None:
        self._live, self._name = live, name
        self._told: list[str] = []
        self._checked: object = None
        self._due = 0.0

    def __call__(self) -> float:
        discovery, kinds = self._live.discovery, self._live.mirror.plan.workload_kinds
        if discovery is not None and ((discovery, kinds) != self._checked or monotonic() > self._due):
            self._checked, self._due = (discovery, kinds), monotonic() + _RECHECK_SECONDS
            found = list(obstacles(self._live.cluster, discovery, kinds, self._name))
            for obstacle in found:
                if obstacle not in self._told:
                    log.warning(obstacle)
            if self._told and not found:
                log.info("nothing is known to be in the way of a declared kind any more")
            self._told = found
        return 1
