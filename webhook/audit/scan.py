"""Listing everything that the account may list, and keeping only what the rules need."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field

import msgspec

from webhook.audit.groups import StoredGroups
from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.cluster.neighbours import as_subject
from webhook.cluster.snapshot import SnapshotReader
from webhook.errors import Failure
from webhook.kube.discovery import Resource
from webhook.kube.kinds import EVERY_KIND, Kind
from webhook.kube.owners import OWNERS, OWNERS_PATH, owner_references
from webhook.kube.schema import Schema, merge, trimmed
from webhook.kube.values import Object, dig, text
from webhook.objects.owners import Target
from webhook.output.report import SkippedKind
from webhook.rules.model import Reads

# A second view of the core Events, and views that store nothing.
_NOT_STORED = {
    Kind("events.k8s.io", "Event"),
    Kind("", "ComponentStatus"),
    Kind("metrics.k8s.io", "NodeMetrics"),
    Kind("metrics.k8s.io", "PodMetrics"),
}

# Told the kinds done, the kinds in all, the kind being read and the objects so far.
Progress = Callable[[int, int, str, int], None]


@dataclass
class Scan:
    # Where each uid lives.
    places: dict[str, Target] = field(default_factory=dict)
    # For each uid, the uids that its references name.
    owners: dict[str, tuple[str, ...]] = field(default_factory=dict)
    # For each kind that rules consult, whether the index has all of it.
    indexed_kinds: dict[Kind, bool] = field(default_factory=dict)
    listed_kinds: int = 0
    skipped: list[SkippedKind] = field(default_factory=list)
    errors: list[Failure] = field(default_factory=list)
    # The objects that some rule could fault, as JSON, which takes a tenth of the memory of dicts.
    _suspects: list[bytes] = field(default_factory=list)

    def add(self, resource: Resource, body: Object, has_rules: bool) -> None:
        uid = text(dig(body, "metadata", "uid"))
        if not uid or uid in self.places:  # Not stored, or stored under another group too.
            return
        self.places[uid] = Target(
            resource, text(dig(body, "metadata", "namespace")), text(dig(body, "metadata", "name"))
        )
        if dig(body, *OWNERS_PATH):
            self.owners[uid] = tuple(reference.uid for reference in owner_references(body))
        elif not has_rules:
            return
        self._suspects.append(msgspec.json.encode(body))

    def reachable_owners(self) -> dict[str, list[str]]:
        """`owners`, less those in another namespace, where the garbage collector never looks."""
        places = self.places
        return {
            uid: [
                owner
                for owner in owners
                if owner in places and places[owner].namespace in ("", places[uid].namespace)
            ]
            for uid, owners in self.owners.items()
        }

    def suspects(self) -> Iterator[Object]:
        return map(msgspec.json.decode, self._suspects)


def scan(
    reader: SnapshotReader, reads: Reads, namespace: str, progress: Progress, groups: StoredGroups
) -> Scan:
    """It also fills the reader's index. Kinds that no rule reads or consults are listed as metadata only."""
    cluster, discovery, consulted = reader.cluster, reader.discovery, reader.needs.fields
    scanned = Scan()
    scanned.skipped += [
        SkippedKind(name, "", "its aggregated API is unavailable") for name in sorted(discovery.unavailable)
    ]
    resources = [
        resource
        for resource in discovery.preferred()
        if "list" in resource.verbs
        and resource.group_kind not in _NOT_STORED
        and (resource.namespaced or not namespace)
    ]
    for done, resource in enumerate(resources):
        kind = resource.group_kind
        schema: Schema = merge(
            OWNERS, reads.get(EVERY_KIND, {}), reads.get(kind, {}), consulted.get(kind, {})
        )
        progress(done, len(resources), resource.plural, len(scanned.places))
        scanned.indexed_kinds |= {kind: False} if kind in consulted else {}
        try:
            for count, body in enumerate(cluster.list(resource, schema, namespace), 1):
                scanned.add(resource, body, has_rules=kind in reads)
                if groups.reads:
                    groups.note(as_subject(resource, body))
                if kind in consulted:
                    neighbour = as_subject(resource, trimmed(body, consulted[kind]))
                    reader.index.add(neighbour, text(dig(body, "metadata", "namespace")))
                if count % 500 == 0:
                    progress(done, len(resources), resource.plural, len(scanned.places))
            scanned.listed_kinds += 1
            scanned.indexed_kinds |= {kind: True} if kind in consulted else {}
        except ClusterError as error:
            _record_failure(scanned, cluster, resource, error)
    return scanned


def _record_failure(scanned: Scan, cluster: Cluster, resource: Resource, error: ClusterError) -> None:
    if error.status in (0, 401):
        cluster.request("GET", "/version")  # If the whole cluster is gone, this ends the audit.
    name = ".".join(filter(None, (resource.plural, resource.group_kind.group)))
    if error.status == 403:
        reason = f"this account may not list {name}"
    elif error.status in (404, 405):
        reason = f"{name} can no longer be listed"
    elif error.status == 503 and _is_aggregated(cluster, resource):
        reason = "its aggregated API is unavailable"
    else:
        reason = f"listing {name} failed"
        scanned.errors.append(Failure(f"cannot list {name}: {error}"))
    scanned.skipped.append(SkippedKind(resource.api_version, resource.kind, reason))


def _is_aggregated(cluster: Cluster, resource: Resource) -> bool:
    """The API server answers for its own groups even when their storage fails; an aggregated one cannot."""
    try:
        cluster.request("GET", f"/apis/{resource.api_version}" if resource.group_kind.group else "/api/v1")
    except ClusterError as error:
        return error.status == 503
    return False
