"""An object, or the pod that a workload would make, as the CREATE that a policy sees."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from webhook.capacity.workloads import Workload
from webhook.kube import kinds
from webhook.kube.discovery import WELL_KNOWN, Resource, is_built_in_group
from webhook.kube.paths import Path
from webhook.kube.values import Object, dig, mapping, text
from webhook.objects.subject import Subject
from webhook.policies.chosen import chosen_by_server
from webhook.policies.defaults import as_created
from webhook.policies.made_pods import pod_of

PODS = WELL_KNOWN["v1", "Pod"]
# A controller may have set these since the object was created.
_BOUND_LATER = {kinds.POD: "nodeName", kinds.CLAIM: "volumeName", kinds.VOLUME: "claimRef"}
_OPTIONS = {"apiVersion": "meta.k8s.io/v1", "kind": "CreateOptions"}
_SET_LATER = ("managedFields", "resourceVersion", "deletionTimestamp", "deletionGracePeriodSeconds")


class Request(NamedTuple):
    resource: Resource
    # None if a file leaves it open.
    namespace: str | None
    body: Object
    # The fields whose values the server would see, and we do not.
    unknown: tuple[Path, ...] = ()
    # For a workload's pod, where its template is.
    template: Path | None = None
    # If not, an object of an unknown kind may have none.
    names_namespace: bool = True
    # The server has already filled in what it would.
    is_stored: bool = False
    # For a workload's pod, what its name starts with.
    stem: str = ""

    @property
    def name(self) -> str:
        return text(dig(self.body, "metadata", "name"))

    def attributes(self) -> Object:
        """CEL's `request`."""
        group, _, version = self.resource.api_version.rpartition("/")
        kind = {"group": group, "version": version, "kind": self.resource.kind}
        resource = {"group": group, "version": version, "resource": self.resource.plural}
        fields = {"kind": kind, "requestKind": kind, "resource": resource, "requestResource": resource}
        namespace = self.name if self.resource.group_kind == kinds.NAMESPACE else self.namespace
        where = {"name": self.name} | ({"namespace": namespace} if namespace else {})
        return fields | where | {"operation": "CREATE", "dryRun": False, "options": _OPTIONS}


def of_file(resource: Resource, namespace: str | None, written: Object, unknown: Iterable[Path]) -> Request:
    kind = resource.group_kind
    body = as_created(kind, _before_creation(resource, written))
    metadata = body["metadata"] = mapping(body.get("metadata"))
    metadata.pop("namespace", None)
    hidden = [*unknown, *chosen_by_server(kind, body)]
    if "status" in written and not is_built_in_group(kind.group):
        hidden.append(("status",))  # The server drops it if it is a subresource.
    if not resource.namespaced:
        namespace = ""
    elif namespace:
        metadata["namespace"] = namespace
    else:
        hidden.append(("metadata", "namespace"))
    if not metadata.get("name"):
        metadata["name"] = text(metadata.get("generateName"))
        hidden.append(("metadata", "name"))
    names_namespace = bool(dig(written, "metadata", "namespace"))
    return Request(resource, namespace, body, tuple(hidden), names_namespace=names_namespace)


def of_stored(resource: Resource, stored: Object) -> Request:
    body = _before_creation(resource, stored)
    unknown: list[Path] = [("metadata", "managedFields")]
    if "status" in stored:
        unknown.append(("status",))
    if (field := _BOUND_LATER.get(resource.group_kind)) and dig(body, "spec", field):
        unknown.append(("spec", field))
    return Request(resource, text(dig(body, "metadata", "namespace")), body, tuple(unknown), is_stored=True)


def of_templates(owner: Subject, workloads: Iterable[Workload], unknown: Iterable[Path]) -> Iterator[Request]:
    for workload in workloads:
        if workload.is_written_elsewhere or not workload.pod_spec or not workload.template_path:
            continue
        start = workload.template_path
        hidden = [path[len(start) :] for path in unknown if path[: len(start)] == start[: len(path)]]
        hidden += [path for path in unknown if path == ("metadata", "namespace")]
        pod, varying = pod_of(owner, workload)
        request = of_file(PODS, owner.namespace, pod, [*hidden, *varying])
        yield request._replace(template=start, stem=f"{owner.name}-")


def _before_creation(resource: Resource, body: Object) -> Object:
    metadata = {key: value for key, value in mapping(body.get("metadata")).items() if key not in _SET_LATER}
    made = body | {"apiVersion": resource.api_version, "kind": resource.kind, "metadata": metadata}
    if is_built_in_group(resource.group_kind.group):
        made.pop("status", None)
    return made
