"""What policies read from a cluster: themselves, their parameters and the Namespaces."""

from collections.abc import Iterator

from webhook.cluster.client import Cluster
from webhook.cluster.discovery import discover
from webhook.cluster.errors import ClusterError
from webhook.errors import UsageError
from webhook.kube.discovery import WELL_KNOWN, Resource
from webhook.kube.values import Object
from webhook.objects.subject import Subject
from webhook.policies.library import Definition
from webhook.policies.model import BINDING, POLICY


def installed_policies(cluster: Cluster) -> Iterator[Definition]:
    for kind in (POLICY, BINDING):
        resource = WELL_KNOWN[f"{kind.group}/v1", kind.name]
        try:
            for body in cluster.list(resource, None):
                yield Definition(Subject(body, resource.api_version, kind, ""))
        except ClusterError as error:
            raise UsageError(f"--cluster-policies cannot list {kind.resource}: {error}") from None


class Stored:
    """Each answer is kept. None means that it could not be read."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.catalog = discover(cluster).catalog
        self._answers: dict[tuple[Resource, str, str], list[Object] | None] = {}

    def objects(self, resource: Resource, namespace: str, name: str) -> list[Object] | None:
        """The one of this name. With no name, all."""
        key = resource, namespace, name
        if key not in self._answers:
            try:
                if name:
                    found = [*filter(None, [self._cluster.get(resource, namespace, name)])]
                else:
                    found = [*self._cluster.list(resource, None, namespace)]
                typed = {"apiVersion": resource.api_version, "kind": resource.kind}
                self._answers[key] = [each | typed for each in found]
            except ClusterError:
                self._answers[key] = None
        return self._answers[key]
