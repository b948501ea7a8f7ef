"""What the cluster serves, from aggregated discovery: two requests, however many groups there are."""

from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from webhook.cluster.client import JSON, Cluster
from webhook.cluster.errors import ClusterError
from webhook.kube.discovery import Catalog, Resource, Unserved
from webhook.kube.kinds import Kind

_AGGREGATED = f"{JSON};g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class _Kind(msgspec.Struct):
    kind: str = ""


class _Subresource(msgspec.Struct):
    subresource: str = ""


class _Resource(msgspec.Struct, rename="camel"):
    resource: str
    response_kind: _Kind | None = None
    scope: str = ""
    verbs: tuple[str, ...] | None = None
    subresources: tuple[_Subresource, ...] | None = None
    singular_resource: str = ""
    short_names: tuple[str, ...] | None = None


class _Version(msgspec.Struct):
    version: str
    resources: list[_Resource] = []
    freshness: str = ""


class _Metadata(msgspec.Struct):
    name: str = ""


class _Group(msgspec.Struct):
    metadata: _Metadata | None = None
    versions: list[_Version] = []


class _Groups(msgspec.Struct):
    kind: str = ""
    items: list[_Group] | None = None


class _Root(NamedTuple):
    etag: str
    groups: list[_Group]


class Discovery:
    def __init__(self, roots: dict[str, _Root]) -> None:
        self.roots = roots
        versions = list(_versions(roots))
        # An aggregated API whose server does not answer. Nothing is known about its kinds.
        self.unavailable = frozenset(name for name, version in versions if version.freshness == "Stale")
        self.catalog = Catalog(
            Resource(
                name,
                each.response_kind.kind,
                each.resource,
                each.scope == "Namespaced",
                each.verbs or (),
                any(sub.subresource == "scale" for sub in each.subresources or ()),
            )
            for name, version in versions
            if name not in self.unavailable
            for each in version.resources
            if each.response_kind and each.response_kind.kind
        )

    def resolve(self, api_version: str, kind: str) -> Resource | Unserved | None:
        """None if it is in an aggregated API that does not answer."""
        if api_version in self.unavailable:
            return None
        return self.catalog.find(api_version, kind) or Unserved(self.catalog.likeliest(api_version, kind))

    def resolve_kind(self, written: Kind) -> Resource | Unserved | None:
        """The same, in any version."""
        resolved = self.catalog.resolve_kind(written)
        is_down = any(name.rpartition("/")[0] == written.group for name in self.unavailable)
        return None if is_down and isinstance(resolved, Unserved) else resolved

    def preferred(self) -> list[Resource]:
        """Each resource once, at the best version that has it."""
        chosen: dict[tuple[str, str], Resource] = {}
        for resource in self.catalog.resources:
            chosen.setdefault((resource.group_kind.group, resource.plural), resource)
        return list(chosen.values())

    def short_names(self) -> dict[str, list[Resource]]:
        """The resources that go by each short or singular name."""
        found: dict[str, list[Resource]] = {}
        for api_version, version in _versions(self.roots):
            for each in version.resources:
                if resource := each.response_kind and self.catalog.find(api_version, each.response_kind.kind):
                    for name in filter(None, (each.singular_resource, *(each.short_names or ()))):
                        found.setdefault(name, []).append(resource)
        return found


def discover(cluster: Cluster, previous: Discovery | None = None) -> Discovery:
    """With `previous`, an unchanged answer is not sent again."""
    known = previous.roots if previous else {}
    roots = {path: _read_root(cluster, path, known.get(path)) for path in ("/api", "/apis")}
    return previous if previous and all(roots[path] is known[path] for path in roots) else Discovery(roots)


def _read_root(cluster: Cluster, path: str, known: _Root | None) -> _Root:
    headers = {"Accept": _AGGREGATED} | ({"If-None-Match": known.etag} if known and known.etag else {})
    answer = cluster.request("GET", path, headers=headers)
    if known and not answer.content:
        return known
    listed: _Groups = answer.decode(_Groups)
    if listed.kind != "APIGroupDiscoveryList":
        raise ClusterError("the server has no aggregated discovery; Kubernetes 1.30 or newer is needed", 200)
    return _Root(answer.etag, listed.items or [])


def _versions(roots: dict[str, _Root]) -> Iterator[tuple[str, _Version]]:
    for root in roots.values():
        for group in root.groups:
            prefix = f"{group.metadata.name}/" if group.metadata and group.metadata.name else ""
            for version in group.versions:
                yield prefix + version.version, version
