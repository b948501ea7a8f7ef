"""Reading objects by name, for a command that runs once."""

from collections import Counter

from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.kube.discovery import Resource
from webhook.kube.schema import Schema
from webhook.kube.values import Object, dig, text
from webhook.objects.owners import Target


class ObjectsByName:
    """It gets each object once. After many reads of a kind it lists that kind, which is cheaper.

    `scope` is the namespace to list in, or "" for all. A kind must always be asked for with the same fields.
    """

    def __init__(self, cluster: Cluster, most_single_reads: int) -> None:
        self._cluster, self._most_single_reads = cluster, most_single_reads
        self._reads: Counter[tuple[Resource, str]] = Counter()
        self._objects: dict[Target, Object | None] = {}
        # For each listing that was tried, whether it succeeded.
        self._listed: dict[tuple[Resource, str], bool] = {}

    def knows(self, target: Target, scope: str) -> bool:
        return target in self._objects or self._listed.get((target.resource, scope), False)

    def get(self, target: Target, fields: Schema, scope: str) -> Object | None:
        """None if there is no such object; ClusterError if that is unknown."""
        if not self.knows(target, scope):
            self._reads[target.resource, scope] += 1
            is_many = self._reads[target.resource, scope] >= self._most_single_reads
            if not (is_many and self.try_listing(target.resource, fields, scope)):
                self._objects[target] = self._cluster.get(*target, fields)
        return self._objects.get(target)

    def try_listing(self, resource: Resource, fields: Schema, scope: str) -> bool:
        """It is tried once. Where it fails, single reads may still be allowed."""
        if (resource, scope) not in self._listed:
            try:
                for body in self._cluster.list(resource, fields, scope):
                    namespace, name = (text(dig(body, "metadata", field)) for field in ("namespace", "name"))
                    self._objects[Target(resource, namespace, name)] = body
                self._listed[resource, scope] = True
            except ClusterError:
                self._listed[resource, scope] = False
        return self._listed[resource, scope]
