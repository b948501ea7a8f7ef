"""The audit's reader, which also knows where every uid lives."""

from webhook.audit.confirm import Rereader
from webhook.audit.owners import ScannedOwners
from webhook.audit.scan import Scan
from webhook.cluster.client import Cluster
from webhook.cluster.discovery import Discovery, discover
from webhook.cluster.snapshot import DiscoveredKinds, SnapshotReader
from webhook.engine import Plan
from webhook.kube.discovery import Resource, Unserved
from webhook.kube.nodes import NodeShape
from webhook.objects.served_kinds import ServedKinds
from webhook.rules.model import Stage


class _CountedKinds(DiscoveredKinds):
    """Counts an owner as unknown when discovery cannot say whether its kind is served."""

    def __init__(self, discovery: Discovery, owners: ScannedOwners) -> None:
        super().__init__(discovery)
        self._owners = owners

    def resolve(self, api_version: str, kind: str, fresh: bool = False) -> Resource | Unserved | None:
        resolved = super().resolve(api_version, kind)
        self._owners.unknown_owners += resolved is None
        return resolved


class AuditReader(SnapshotReader):
    def __init__(
        self,
        cluster: Cluster,
        discovery: Discovery,
        plan: Plan,
        rereader: Rereader,
        shapes: tuple[NodeShape, ...] | None = None,
    ) -> None:
        """With `shapes`, the nodes are not listed again."""
        self._known_shapes = shapes
        super().__init__(cluster, discovery, plan, Stage.AUDIT)
        self._owners = ScannedOwners(rereader)

    @property
    def kinds(self) -> ServedKinds:
        return _CountedKinds(self.discovery, self._owners)

    @property
    def owners(self) -> ScannedOwners:
        return self._owners

    def learn(self, scanned: Scan) -> None:
        self._owners.learn(scanned)
        self.scanned |= scanned.indexed_kinds
        # A CRD may have been installed, and its objects named as owners, since the scan began.
        self.discovery = discover(self.cluster, self.discovery)

    def _read_shapes(self) -> tuple[NodeShape, ...] | None:
        return super()._read_shapes() if self._known_shapes is None else self._known_shapes
