"""`check --cluster`: the cluster's version, and the schemas of its custom kinds."""

import re

from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.kube.api_schemas import TypeName, crd_schemas
from webhook.kube.discovery import WELL_KNOWN, Resource
from webhook.kube.kinds import CRD, Kind
from webhook.kube.removed_apis import OLDEST_MINOR
from webhook.kube.schema import Schema
from webhook.kube.values import text
from webhook.objects.served_kinds import ServedKinds

_CRDS = WELL_KNOWN["apiextensions.k8s.io/v1", CRD.name]


class InstalledApi:
    def __init__(self, cluster: Cluster, kinds: ServedKinds) -> None:
        self._cluster, self._kinds = cluster, kinds
        self._schemas: dict[Kind, dict[TypeName, Schema]] = {}
        # The kinds whose CRD could not be read. Few users may, so that is no error.
        self.unreadable: set[Kind] = set()

    def minor(self) -> int:
        version = self._cluster.request("GET", "/version").decode()
        digits = re.match(r"[0-9]+", text(version.get("minor")))  # Managed clusters say "34+".
        return int(digits[0]) if digits else OLDEST_MINOR

    def schema(self, name: TypeName) -> Schema | None:
        resource = self._kinds.resolve(*name)
        if not isinstance(resource, Resource):
            return None
        kind = resource.group_kind
        if kind not in self._schemas:
            try:
                crd = self._cluster.get(_CRDS, "", f"{resource.plural}.{kind.group}")
            except ClusterError:
                crd = None
                self.unreadable.add(kind)
            self._schemas[kind] = dict(crd_schemas(crd or {}))
        return self._schemas[kind].get(name)
