"""The reader of a command that runs once: each kind is listed once, and a miss is confirmed live."""

from collections.abc import Collection, Sequence

from webhook.capacity.shapes import NODE_FIELDS, shapes_of
from webhook.cluster.client import Cluster
from webhook.cluster.discovery import Discovery
from webhook.cluster.errors import ClusterError
from webhook.cluster.neighbours import as_subject
from webhook.engine import Plan
from webhook.kube.discovery import WELL_KNOWN, Resource, Unserved
from webhook.kube.kinds import Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.schema import Schema
from webhook.kube.values import dig
from webhook.objects.index import Index
from webhook.objects.lookups import Query
from webhook.objects.owners import PRESENT, UNKNOWN, Lookup, Owners, Presence, Target
from webhook.objects.reader import ABSENT, Absent, Listing, Reader, Unknown, unlisted
from webhook.objects.served_kinds import ServedKinds
from webhook.objects.subject import Subject
from webhook.rules.model import Stage


class DiscoveredKinds(ServedKinds):
    def __init__(self, discovery: Discovery) -> None:
        self._discovery = discovery

    def resolve(self, api_version: str, kind: str, fresh: bool = False) -> Resource | Unserved | None:
        return self._discovery.resolve(api_version, kind)

    def resolve_kind(self, written: Kind) -> Resource | Unserved | None:
        return self._discovery.resolve_kind(written)


class _StoredOwners(Owners):
    def __init__(self, reader: Reader) -> None:
        self._reader = reader

    def find(self, wanted: Sequence[tuple[Target, str]]) -> Sequence[Lookup]:
        return [self._find_owner(target, uid) for target, uid in wanted]

    def _find_owner(self, target: Target, uid: str) -> Lookup:
        found = self._reader.get(target.resource.group_kind, target.namespace, target.name)
        if isinstance(found, Subject):
            return PRESENT if dig(found.body, "metadata", "uid") == uid else Lookup(Presence.REPLACED)
        return UNKNOWN if isinstance(found, Unknown) else Lookup(Presence.ABSENT)


class SnapshotReader(Reader):
    """It lists a kind in a namespace when that is first asked for, unless a scan has filled the index."""

    has_cluster = True

    def __init__(self, cluster: Cluster, discovery: Discovery, plan: Plan, stage: Stage) -> None:
        self.cluster, self.discovery = cluster, discovery
        self.needs = plan.needs(stage).without_secrets()
        self.index = Index(plan.rows)
        # For each kind that a scan has tried to list in every namespace, whether it could.
        self.scanned: dict[Kind, bool] = {}
        # Requests that failed for another reason than missing rights. The job is then not done in full.
        self.failures: dict[Kind, ClusterError] = {}
        self.shapes = self._read_shapes() if self.needs.nodes else ()
        self._listed: dict[tuple[Kind, str], bool] = {}
        self._fetched: dict[tuple[Kind, str, str], Subject | Absent | Unknown] = {}
        self._refused: set[tuple[Kind, str]] = set()
        self._missing: dict[tuple[frozenset[Kind], str], frozenset[Kind]] = {}

    @property
    def kinds(self) -> ServedKinds:
        return DiscoveredKinds(self.discovery)

    @property
    def owners(self) -> Owners:
        return _StoredOwners(self)

    def get(self, kind: Kind, namespace: str | None, name: str) -> Subject | Absent | Unknown:
        place = kind, namespace or "", name
        is_listed = self._is_listed(*place[:2]) if kind in self.needs.listed else self.scanned.get(kind)
        if found := self.index.get(*place):
            return found
        if place not in self._fetched:  # Objects come and go while a scan runs.
            self._fetched[place] = self._fetch(*place)
        fetched = self._fetched[place]
        return ABSENT if is_listed and isinstance(fetched, Unknown) else fetched

    def list(
        self, kinds: frozenset[Kind], namespace: str | None, where: Query | None, limit: int | None
    ) -> Listing:
        scope = namespace or ""
        if (kinds, scope) not in self._missing:
            self._missing[kinds, scope] = frozenset(
                kind for kind in kinds if not self._is_listed(kind, scope)
            )
        listing = Listing(self.index.find(kinds, scope, where, limit))
        return listing.join(unlisted(missing)) if (missing := self._missing[kinds, scope]) else listing

    def names(self, kind: Kind, namespace: str | None) -> Collection[str]:
        if kind in self.needs.listed:
            self._is_listed(kind, namespace or "")
        return self.index.names(kind, namespace or "")

    def namespaces_with(self, kind: Kind, name: str) -> Collection[str]:
        return self.index.scopes_with(kind, name)

    def node_shapes(self) -> tuple[NodeShape, ...]:
        return self.shapes or ()

    def fields_of(self, kind: Kind) -> Schema:
        return self.needs.fields_of(kind)

    def record(self, kind: Kind, error: ClusterError) -> None:
        if error.status not in (403, 404, 405, 503):
            self.failures[kind] = error

    def _read_shapes(self) -> tuple[NodeShape, ...] | None:
        """None if the nodes cannot be listed."""
        try:
            return shapes_of(self.cluster.list(WELL_KNOWN["v1", "Node"], NODE_FIELDS))
        except ClusterError:
            return None

    def _is_listed(self, kind: Kind, namespace: str) -> bool:
        if kind in self.scanned:
            return self.scanned[kind]
        if (kind, namespace) not in self._listed:
            self._listed[kind, namespace] = self._load(kind, namespace)
        return self._listed[kind, namespace]

    def _load(self, kind: Kind, namespace: str) -> bool:
        resource = self.discovery.resolve_kind(kind)
        if not isinstance(resource, Resource):
            return resource is not None
        try:
            for body in self.cluster.list(resource, self.fields_of(kind), namespace):
                stored = as_subject(resource, body)
                self.index.put(stored, stored.namespace or "")
        except ClusterError as error:
            self.record(kind, error)
            return False
        return True

    def _fetch(self, kind: Kind, namespace: str, name: str) -> Subject | Absent | Unknown:
        resource = self.discovery.resolve_kind(kind)
        if isinstance(resource, Unserved):
            return ABSENT
        if resource is not None and (kind, namespace) not in self._refused:
            try:
                body = self.cluster.get(resource, namespace, name, self.fields_of(kind))
                return as_subject(resource, body) if body else ABSENT
            except ClusterError as error:
                self._refused.add((kind, namespace))
                self.record(kind, error)
        return Unknown(unlisted([kind]).why)
