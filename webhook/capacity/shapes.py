"""Node shapes from real nodes."""

from collections import Counter, defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from dataclasses import replace
from sys import intern

from webhook.kube.nodes import BASIC_RESOURCES, HOSTNAME, NODE_NAME, NodeShape, Taint
from webhook.kube.quantity import format_amount, parse_quantity
from webhook.kube.schema import ANY, Schema
from webhook.kube.selectors import read_labels
from webhook.kube.values import Object, dig, mapping, mappings, text

NODE_FIELDS: Schema = {
    "metadata": {"name": ANY, "labels": ANY},
    "spec": {"taints": ANY, "unschedulable": ANY},
    "status": {"allocatable": ANY},
}

_CORDON = Taint("node.kubernetes.io/unschedulable", "", "NoSchedule")
# Prefixes of the taints that tell of a node's state for the moment, and not of its purpose.
_PASSING_TAINTS = (
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "node.cilium.io/agent-not-ready",
    "karpenter.sh/disrupt",
    "karpenter.sh/unregistered",
    "ToBeDeletedByClusterAutoscaler",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "status-taint.cluster-autoscaler.kubernetes.io/",
)
# A label with more values than this tells nodes apart, not kinds of node.
_MOST_LABEL_VALUES = 32
# Machines of one type report memory and disk that differ in the low digits.
_SIGNIFICANT_BITS = 9
_INSTANCE_TYPE = "node.kubernetes.io/instance-type"
ZONE = "topology.kubernetes.io/zone"


def read_node(node: Object) -> NodeShape:
    """One real node as it is now, with nothing left unknown."""
    name = text(dig(node, "metadata", "name"))
    listed = mapping(dig(node, "status", "allocatable"))
    allocatable = {resource: max(0, parse_quantity(amount) or 0) for resource, amount in listed.items()}
    taints = {
        Taint(text(taint.get("key")), text(taint.get("value")), text(taint.get("effect")))
        for _, taint in mappings(dig(node, "spec", "taints"))
    }
    if dig(node, "spec", "unschedulable") is True:
        taints.add(_CORDON)
    # Thousands of nodes have the same few strings.
    labels = read_labels(dig(node, "metadata", "labels"))
    return NodeShape(
        name,
        dict.fromkeys((*BASIC_RESOURCES, "pods"), 0) | allocatable,
        {**{intern(key): intern(value) for key, value in labels.items()}, NODE_NAME: name},
        tuple(sorted(taints)),
    )


def shapes_of(nodes: Iterable[Object]) -> tuple[NodeShape, ...]:
    """One shape for each set of alike nodes, the most numerous first. The nodes' order does not matter."""
    return collapse(map(read_node, nodes))


def collapse(nodes: Iterable[NodeShape], selected: Container[str] | None = None) -> tuple[NodeShape, ...]:
    """With `selected`, only those labels tell shapes apart."""
    # A node that has only just registered offers nothing yet.
    working = sorted((node for node in nodes if any(node.allocatable.values())), key=lambda node: node.name)
    personal = _personal_labels(working)
    alike: dict[Hashable, list[NodeShape]] = defaultdict(list)
    for node in working:
        amounts = frozenset((name, _coarse(name, size)) for name, size in node.allocatable.items() if size)
        labels = frozenset(
            label
            for label in node.labels.items()
            if label[0] not in personal and (selected is None or label[0] in selected)
        )
        alike[amounts, labels, _lasting_taints(node)].append(node)
    shapes, seen = [], Counter[str]()
    for shape in map(_shape, sorted(alike.values(), key=len, reverse=True)):
        name = _name(shape)
        seen[name] += 1
        shapes.append(replace(shape, name=name if seen[name] == 1 else f"{name}#{seen[name]}"))
    return tuple(shapes)


def _personal_labels(nodes: Sequence[NodeShape]) -> set[str]:
    values: dict[str, set[str]] = defaultdict(set)
    for node in nodes:
        for key, value in node.labels.items():
            values[key].add(value)
    names = values[NODE_NAME] | values[HOSTNAME]
    personal = (key for key, seen in values.items() if len(seen) > _MOST_LABEL_VALUES or seen == names)
    return {NODE_NAME, HOSTNAME, *personal}


def _coarse(resource: str, amount: int) -> int:
    dropped = max(0, amount.bit_length() - _SIGNIFICANT_BITS)
    return amount >> dropped << dropped if resource in ("memory", "ephemeral-storage") else amount


def _lasting_taints(node: NodeShape) -> tuple[Taint, ...]:
    return tuple(
        taint
        for taint in node.taints
        if taint.effect != "PreferNoSchedule" and not taint.key.startswith(_PASSING_TAINTS)
    )


def _shape(nodes: Sequence[NodeShape]) -> NodeShape:
    """It offers the most that any of the nodes does, so a pod that fits one of them fits the shape."""
    resources = sorted({name for node in nodes for name in node.allocatable})
    keys = sorted({key for node in nodes for key in node.labels})
    values = {key: frozenset(node.labels.get(key) for node in nodes) for key in keys}
    varying = {key: seen for key, seen in values.items() if len(seen) > 1 or key in (NODE_NAME, HOSTNAME)}
    return NodeShape(
        "",
        {name: max(node.allocatable.get(name, 0) for node in nodes) for name in resources},
        {key: value for key, value in nodes[0].labels.items() if key not in varying},
        _lasting_taints(nodes[0]),
        varying,
    )


def _name(shape: NodeShape) -> str:
    mebibytes = shape.room["memory"] >> 20
    memory = f"{round(mebibytes / 1024, 1):g}Gi" if mebibytes >= 1024 else f"{mebibytes}Mi"
    size = shape.labels.get(_INSTANCE_TYPE) or f"cpu-{format_amount('cpu', shape.room['cpu'])}-mem-{memory}"
    return f"{size}/{zone}" if (zone := shape.labels.get(ZONE)) else size
