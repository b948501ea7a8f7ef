"""Live reads that confirm what the scan suggests. Objects come and go while a scan runs."""

from webhook.cluster.by_name import ObjectsByName
from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.kube.discovery import Resource
from webhook.kube.owners import OWNERS
from webhook.kube.schema import ANY, merge
from webhook.kube.values import Object
from webhook.objects.owners import Target

_FIELDS = merge(OWNERS, {"metadata": {"deletionTimestamp": ANY, "finalizers": ANY}})
# Past this many reads of one kind, listing it again is the cheaper live read.
_MOST_SINGLE_READS = 200


class Rereader:
    def __init__(self, cluster: Cluster, namespace: str) -> None:
        self._objects = ObjectsByName(cluster, _MOST_SINGLE_READS)
        self._namespace = namespace
        self._refused: dict[tuple[Resource, str], ClusterError] = {}

    def metadata(self, target: Target) -> Object | None:
        """As of some time after the scan. None if there is no such object; ClusterError if unknown."""
        refusal = self._refused.get((target.resource, target.namespace))
        if refusal and not self._objects.knows(target, self._namespace):
            raise ClusterError(str(refusal), refusal.status)
        try:
            found = self._objects.get(target, _FIELDS, self._namespace)
        except ClusterError as error:
            # The account may be allowed to list, and not to get.
            if error.status != 403 or not self._objects.try_listing(
                target.resource, _FIELDS, self._namespace
            ):
                self._refused[target.resource, target.namespace] = error
                raise
            found = self._objects.get(target, _FIELDS, self._namespace)
        return None if found is None else found["metadata"]
