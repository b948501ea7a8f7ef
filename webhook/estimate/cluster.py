"""A cluster's nodes, pods and workloads into an inventory."""

from collections.abc import Iterator
from datetime import UTC, datetime

from webhook.capacity.balancers import Unplaceable
from webhook.capacity.pod_fields import POD_TEMPLATE_FIELDS
from webhook.capacity.shapes import NODE_FIELDS, read_node
from webhook.capacity.workloads import WorkloadKinds
from webhook.cluster.client import Cluster
from webhook.cluster.discovery import discover
from webhook.cluster.errors import ClusterError
from webhook.errors import UsageError
from webhook.estimate import admission
from webhook.estimate.demand import Name, Note
from webhook.estimate.inventory import ClusterRead, Inventory
from webhook.estimate.unmodelled import POD_SPEC_FIELDS
from webhook.kube import kinds
from webhook.kube.discovery import WELL_KNOWN, Resource
from webhook.kube.kinds import Kind
from webhook.kube.paths import format_path
from webhook.kube.schema import ANY, Schema, merge
from webhook.kube.values import Object, dig, text
from webhook.objects.kept_fields import with_metadata
from webhook.rules.scaling.scalers import AUTOSCALER_FIELDS
from webhook.text import quote

_TEMPLATE = merge(POD_TEMPLATE_FIELDS, {"spec": POD_SPEC_FIELDS})
_OBJECT: Schema = {
    "metadata": dict.fromkeys(("ownerReferences", "creationTimestamp", "deletionTimestamp"), ANY),
    "spec": {"selector": ANY, "volumeClaimTemplates": ANY},
    "status": {"conditions": ANY},
}


def _fields(workload_kinds: WorkloadKinds) -> dict[Kind, Schema]:
    workloads = {kind: merge(_OBJECT, fields) for kind, fields in workload_kinds.fields(_TEMPLATE).items()}
    others: dict[Kind, Schema] = {
        **AUTOSCALER_FIELDS,
        **admission.FIELDS,
        kinds.BALANCER: {"spec": ANY},
        kinds.POD_TEMPLATE: {"template": _TEMPLATE},
    }
    return workloads | {kind: with_metadata(fields) for kind, fields in others.items()}


def read_cluster(cluster: Cluster, namespace: str, workload_kinds: WorkloadKinds) -> Inventory:
    """With a namespace, only its workloads count. Everyone's pods and DaemonSets still take up room."""
    resources = discover(cluster).preferred()
    inventory = Inventory(ClusterRead(datetime.now(UTC), namespace), workload_kinds)
    fields = _fields(workload_kinds)
    if namespace:
        _require_namespace(cluster, namespace)
    inventory.nodes = [read_node(node) for node in _list_all(cluster, kinds.NODE, NODE_FIELDS)]
    for resource in resources:
        if (kind := resource.group_kind) in fields and kind != kinds.POD:
            _read_kind(
                inventory,
                cluster,
                resource,
                fields[kind],
                "" if kind in workload_kinds.daemons else namespace,
            )
    for pod in _list_all(cluster, kinds.POD, fields[kinds.POD]):
        inventory.add_stored_pod(pod)
    return inventory


def _require_namespace(cluster: Cluster, namespace: str) -> None:
    """A slip in the name would otherwise read as "no node needed"."""
    try:
        is_absent = cluster.get(WELL_KNOWN["v1", "Namespace"], "", namespace, {}) is None
    except ClusterError as error:
        if error.status != 403:
            raise
        return
    if is_absent:
        raise UsageError(f"the cluster has no namespace {quote(namespace)}; correct -n")


def _list_all(cluster: Cluster, kind: Kind, schema: Schema) -> Iterator[Object]:
    try:
        yield from cluster.list(WELL_KNOWN["v1", kind.name], schema)
    except ClusterError as error:
        if error.status != 403:
            raise
        raise UsageError(
            f"this account may not list {kind.plural} across the cluster, so the free room is unknown; "
            "grant that, or estimate files with --node"
        ) from None


def _read_kind(
    inventory: Inventory, cluster: Cluster, resource: Resource, fields: Schema, namespace: str
) -> None:
    kind = resource.group_kind
    try:
        for body in cluster.list(resource, fields, namespace):
            name = Name(kind, text(dig(body, "metadata", "namespace")), text(dig(body, "metadata", "name")))
            try:
                inventory.add(kind, name.namespace, body, is_stored=True)
            except Unplaceable as error:
                what = f"a Balancer that its controller cannot place ({format_path(error.path)}: {error})"
                inventory.notes.append(Note(what, name))
    except ClusterError as error:
        if error.status not in (403, 404):
            raise
        if kind != kinds.POD_TEMPLATE:  # A Rollout that needs one gets a note of its own.
            inventory.notes.append(Note(f"{resource.full_name}, which this account cannot list"))
