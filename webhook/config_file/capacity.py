"""The config's `capacity`."""

from webhook.capacity.declared import Capacity
from webhook.config_file.value import ConfigValue
from webhook.kube.nodes import TAINT_EFFECTS, NodeShape, Taint, resource_fault
from webhook.kube.quantity import ACCEPTED_FORMS, parse_quantity
from webhook.kube.values import integer
from webhook.loader.scalars import resolve_plain
from webhook.text import quote


def read_capacity(section: ConfigValue) -> Capacity:
    fields = section.given(("maxNodesPerWorkload", "nodes"))
    max_nodes = None
    if entry := fields.get("maxNodesPerWorkload"):
        max_nodes = integer(resolve_plain(entry.text()))
        if max_nodes is None or max_nodes < 1:
            entry.fail(f"{quote(entry.text())} is not a number of nodes; write a whole number, 1 or more")
    shapes: dict[str, NodeShape] = {}
    for index, entry in enumerate(fields["nodes"].items() if "nodes" in fields else []):
        shape = _node_shape(entry, f"node-{index + 1}")
        if shapes.setdefault(shape.name, shape) is not shape:
            entry.fail(f"another shape is also named {quote(shape.name)}; give each its own name")
    return Capacity(max_nodes, tuple(shapes.values()))


def _node_shape(entry: ConfigValue, default_name: str) -> NodeShape:
    fields = entry.given(("name", "allocatable", "labels", "taints"))
    amounts = fields["allocatable"].fields() if "allocatable" in fields else {}
    if not amounts:
        entry.fail("allocatable is missing; write, for example, allocatable: {cpu: 4, memory: 16Gi}")
    allocatable = {name: _amount(name, amount) for name, amount in amounts.items()}
    labels = fields["labels"].fields() if "labels" in fields else {}
    return NodeShape(
        fields["name"].text() if "name" in fields else default_name,
        allocatable,
        {key: value.text() for key, value in labels.items()},
        tuple(map(_taint, fields["taints"].items() if "taints" in fields else [])),
    )


def _amount(resource: str, entry: ConfigValue) -> int:
    if fault := resource_fault(resource):
        entry.fail(fault)
    amount = parse_quantity(entry.text())
    if amount is None or amount < 0:
        entry.fail(f"{quote(entry.text())} is not a quantity; write {ACCEPTED_FORMS}")
    return amount


def _taint(entry: ConfigValue) -> Taint:
    fields = entry.given(("key", "value", "effect", "timeAdded"))
    if "key" not in fields or "effect" not in fields:
        entry.fail("a taint needs a key and an effect, such as {key: gpu, effect: NoSchedule}")
    value = fields["value"].text() if "value" in fields else ""
    return Taint(fields["key"].text(), value, fields["effect"].choice("effect", TAINT_EFFECTS))
