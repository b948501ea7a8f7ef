"""Quotas, limits and nodes for tests to combine with the workloads of tests.between.build."""

from hack.cluster import identify
from tests.between.build import container, deployment

HOSTNAME, ZONE = "kubernetes.io/hostname", "topology.kubernetes.io/zone"
RULES = ("limit-range", "quota-fit", "pod-reference", "pod-spread", "rollout-stuck", "quantity-unit")
# What the plane of these tests has beside its nodes.
SANDBOX = identify("node.k8s.io/v1", "RuntimeClass", "sandbox") | {
    "handler": "sandbox",
    "overhead": {"podFixed": {"cpu": "250m"}},
}
CLASSES = [
    identify("scheduling.k8s.io/v1", "PriorityClass", "high") | {"value": 100},
    identify("scheduling.k8s.io/v1", "PriorityClass", "usual") | {"value": 10, "globalDefault": True},
    SANDBOX,
]


def asking(replicas=1, name="web", requests=None, limits=None, **pod):
    """A Deployment with one container."""
    resources = {side: amounts for side, amounts in (("requests", requests), ("limits", limits)) if amounts}
    return deployment(replicas, name, containers=[container(resources=resources)], **pod)


def cpus(replicas, cpu="1", name="web", **pod):
    return asking(replicas, name, {"cpu": cpu}, **pod)


def quota(hard, name="team", **spec):
    return identify("v1", "ResourceQuota", name) | {"spec": {"hard": hard, **spec}}


def scope(name, operator="Exists", *values):
    expression = {"scopeName": name, "operator": operator, **({"values": [*values]} if values else {})}
    return {"scopeSelector": {"matchExpressions": [expression]}}


def limits(*items, name="limits"):
    listed = [{"type": "Container", **each} for each in items]
    return identify("v1", "LimitRange", name) | {"spec": {"limits": listed}}


def apart(key=HOSTNAME, app="web", **term):
    """The `affinity` of pods that keep away from each other."""
    term = {"topologyKey": key, "labelSelector": {"matchLabels": {"app": app}}, **term}
    return {"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}}


def node(name, zone="a", **labels):
    room = {"cpu": "1000", "memory": "1000Gi", "pods": "1000"}
    body = identify("v1", "Node", name) | {"status": {"allocatable": room, "capacity": room}}
    body["metadata"]["labels"] = {HOSTNAME: name, ZONE: zone, **labels}
    return body


NODES = [node("node-1"), node("node-2"), node("node-3", "b")]
