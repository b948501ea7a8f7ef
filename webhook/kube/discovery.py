"""Which kinds an API serves: a cluster's own list, or the well-known ones when there is no cluster."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from webhook.kube import addons
from webhook.kube.kinds import Kind


def is_api_version(value: str) -> bool:
    group, _, version = value.partition("/")
    return value == "v1" or (group != "" and version != "" and "/" not in version)


class Resource(NamedTuple):
    """A kind at a served version."""

    api_version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: tuple[str, ...] = ()
    # It has a scale subresource.
    scalable: bool = False

    @property
    def group_kind(self) -> Kind:
        return Kind.of(self.api_version, self.kind)

    @property
    def full_name(self) -> str:
        """As kubectl and a role name it: `deployments.apps`."""
        return f"{self.plural}.{self.group_kind.group}".removesuffix(".")


class Unserved(NamedTuple):
    """The API certainly has no such kind. `meant` is the likeliest one that it has."""

    meant: Resource | None


class Catalog:
    """Served resources, the preferred version of each group first."""

    def __init__(self, resources: Iterable[Resource]) -> None:
        self.resources = tuple(resources)
        self._served: dict[tuple[str, str], Resource] = {}
        self._by_name: dict[str, list[Resource]] = {}
        for resource in self.resources:
            # The garbage collector also resolves a kind in lower case.
            for spelling in (resource.kind, resource.kind.lower()):
                self._served[resource.api_version, spelling] = resource
            for name in {resource.kind.lower(), resource.plural}:
                self._by_name.setdefault(name, []).append(resource)

    def __getitem__(self, name: tuple[str, str]) -> Resource:
        return self._served[name]

    def find(self, api_version: str, kind: str) -> Resource | None:
        return self._served.get((api_version, kind))

    def named(self, kind: str) -> list[Resource]:
        """The resources that go by this name, in any case or in the plural."""
        return self._by_name.get(kind.lower(), [])

    def resolve_kind(self, written: Kind) -> Resource | Unserved:
        """As an autoscaler does, which looks at the group and ignores the version."""
        named = self.named(written.name)
        served = next((each for each in named if each.group_kind.goes_by(written)), None)
        return served or Unserved(self.likeliest(f"{written.group}/", written.name))

    def likeliest(self, api_version: str, kind: str) -> Resource | None:
        named = self.named(kind)
        if len(named) == 1:
            return named[0]
        group = Kind.of(api_version, kind).group
        return min(named, key=lambda found: found.group_kind.group != group, default=None)


# Kinds that every supported Kubernetes serves at this version: namespaced ones, then cluster-scoped ones.
_BUILT_IN = {
    "v1": (
        "ConfigMap Endpoints Event LimitRange PersistentVolumeClaim Pod PodTemplate ReplicationController "
        "ResourceQuota Secret Service ServiceAccount",
        "Namespace Node PersistentVolume",
    ),
    "apps/v1": ("ControllerRevision DaemonSet Deployment ReplicaSet StatefulSet", ""),
    "batch/v1": ("CronJob Job", ""),
    "autoscaling/v2": ("HorizontalPodAutoscaler", ""),
    "autoscaling/v1": ("HorizontalPodAutoscaler", ""),
    "policy/v1": ("PodDisruptionBudget", ""),
    "admissionregistration.k8s.io/v1": (
        "",
        "MutatingWebhookConfiguration ValidatingAdmissionPolicy ValidatingAdmissionPolicyBinding "
        "ValidatingWebhookConfiguration",
    ),
    "apiextensions.k8s.io/v1": ("", "CustomResourceDefinition"),
    "apiregistration.k8s.io/v1": ("", "APIService"),
    "certificates.k8s.io/v1": ("", "CertificateSigningRequest"),
    "coordination.k8s.io/v1": ("Lease", ""),
    "discovery.k8s.io/v1": ("EndpointSlice", ""),
    "events.k8s.io/v1": ("Event", ""),
    "flowcontrol.apiserver.k8s.io/v1": ("", "FlowSchema PriorityLevelConfiguration"),
    "networking.k8s.io/v1": ("Ingress NetworkPolicy", "IngressClass"),
    "node.k8s.io/v1": ("", "RuntimeClass"),
    "rbac.authorization.k8s.io/v1": ("Role RoleBinding", "ClusterRole ClusterRoleBinding"),
    "scheduling.k8s.io/v1": ("", "PriorityClass"),
    "storage.k8s.io/v1": ("CSIStorageCapacity", "CSIDriver CSINode StorageClass VolumeAttachment"),
}
# Pre-release versions that Kubernetes 1.30 can still serve. All others of the kinds above are gone.
_LINGERING = {
    "flowcontrol.apiserver.k8s.io/v1beta3": ("FlowSchema", "PriorityLevelConfiguration"),
    "admissionregistration.k8s.io/v1beta1": ("ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"),
    "admissionregistration.k8s.io/v1alpha1": (
        "ValidatingAdmissionPolicy",
        "ValidatingAdmissionPolicyBinding",
    ),
}
_REMOVED_VERSION = re.compile(r"v1(alpha|beta)[0-9]+|v2(alpha1|beta1|beta2)")

_SCALABLE = ("Deployment", "ReplicaSet", "ReplicationController", "StatefulSet")

WELL_KNOWN = Catalog(
    Resource(api_version, kind, Kind.of(api_version, kind).plural, namespaced, scalable=kind in _SCALABLE)
    for api_version, scopes in _BUILT_IN.items()
    for kinds, namespaced in zip(scopes, (True, False), strict=True)
    for kind in kinds.split()
)
IS_NAMESPACED = {resource.group_kind: resource.namespaced for resource in WELL_KNOWN.resources}
# With the custom kinds that rules name and that have no namespace.
KNOWN_SCOPES = IS_NAMESPACED | {
    **dict.fromkeys(addons.CLUSTER_SCOPED, False),
    Kind("resource.k8s.io", "DeviceClass"): False,
}
_BUILT_IN_GROUPS = {kind.group for kind in IS_NAMESPACED}


def is_built_in_group(group: str) -> bool:
    """No custom resource can be in such a group: theirs must hold a dot."""
    return group in _BUILT_IN_GROUPS or "." not in group


def resolve_well_known(api_version: str, kind: str) -> Resource | Unserved | None:
    """What can be said with no cluster. Knative's Service and Volcano's Job are unknown, not wrong."""
    if served := WELL_KNOWN.find(api_version, kind):
        return served
    group, _, version = api_version.rpartition("/")
    meant = WELL_KNOWN.likeliest(api_version, kind)
    if meant is None or not is_built_in_group(group) or meant.kind in _LINGERING.get(api_version, ()):
        return None
    only_the_version_differs = meant.group_kind.group == group and kind in (meant.kind, meant.kind.lower())
    if only_the_version_differs and not _REMOVED_VERSION.fullmatch(version):
        return None  # A later Kubernetes may serve it.
    return Unserved(meant)
