"""Facts from the scan, with every miss confirmed by a live read."""

from collections.abc import Sequence
from datetime import datetime

from webhook.audit.confirm import Rereader
from webhook.audit.cycles import find_cycles
from webhook.audit.scan import Scan
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.discovery import Discovery, discover
from webhook.engine import ADMISSION_READS
from webhook.kube.discovery import Resource, Unserved
from webhook.kube.nodes import Capacity, NodeShape
from webhook.kube.values import Object
from webhook.rules.facts import PRESENT, UNKNOWN, Facts, Lookup, Presence, Target


class AuditFacts(Facts):
    has_cluster = True

    def __init__(
        self,
        cluster: Cluster,
        discovery: Discovery,
        rereader: Rereader,
        capacity: Capacity,
        shapes: tuple[NodeShape, ...],
        now: datetime,
    ) -> None:
        super().__init__(capacity)
        self.cluster_shapes = shapes
        self.now = now
        # Owners that could not be read: how many lookups that left open, and why for each kind.
        self.unknown_lookups = 0
        self.unreadable: dict[Resource, ClusterError] = {}
        self._cluster = cluster
        self._discovery = discovery
        self._rereader = rereader
        self._inventory = Scan()
        self._cycles: dict[str, frozenset[str]] = {}

    def learn(self, scanned: Scan) -> None:
        self._inventory = scanned
        self._cycles = find_cycles(scanned.owners)
        # A CRD may have been installed, and its objects named as owners, since the scan began.
        self._discovery = discover(self._cluster, self._discovery)

    def resolve(self, api_version: str, kind: str, fresh: bool = False) -> Resource | Unserved | None:
        if api_version in self._discovery.unavailable:
            self.unknown_lookups += 1
            return None
        catalog = self._discovery.catalog
        return catalog.find(api_version, kind) or Unserved(catalog.likeliest(api_version, kind))

    def find_owners(self, wanted: Sequence[tuple[Target, str]]) -> list[Lookup]:
        return [self._find(target, uid) for target, uid in wanted]

    def workload(self, target: Target) -> Object | None:
        try:
            return self._cluster.get(*target, ADMISSION_READS.get(target.resource.group_kind, {}))
        except ClusterError:
            self.unknown_lookups += 1
            return None

    def cycle_of(self, uid: str) -> frozenset[str]:
        return self._cycles.get(uid, frozenset())

    def pods_of(self, uid: str) -> Sequence[Object]:
        return self._inventory.pods.get(uid, ())

    def _find(self, target: Target, uid: str) -> Lookup:
        holder = self._inventory.places.get(uid)
        if holder and holder[1:] == target[1:] and holder.resource.group_kind == target.resource.group_kind:
            return PRESENT
        try:
            metadata = self._rereader.metadata(target)
        except ClusterError as error:
            if holder and holder.resource.kind != target.resource.kind:
                return Lookup(Presence.ABSENT, holder)  # The uid is another object's, so no read is needed.
            self.unknown_lookups += 1
            self.unreadable[target.resource] = error
            return UNKNOWN
        if metadata is not None and metadata.get("uid") == uid:
            return PRESENT
        return Lookup(Presence.ABSENT if metadata is None else Presence.REPLACED, holder)
