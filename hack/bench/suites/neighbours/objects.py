"""Workloads labelled as a Helm chart labels them, and nodes as a kubelet reports them."""

from hack.cluster import identify
from hack.cluster.api import Object

# One budget in this many blocks a drain, so that a run shows that it compared the objects.
FAULT_EVERY = 50
WORKLOADS_A_TEAM = 20


def team_of(number: int) -> str:
    return f"team-{number // WORKLOADS_A_TEAM}"


def faults_among(count: int) -> int:
    return count // FAULT_EVERY


def family(namespace: str, number: int) -> list[Object]:
    """A Deployment, its budget and its autoscaler."""
    name = f"web-{number}"
    # Every selector of a namespace shares its first label, so an index on that one alone is no help.
    labels = {"app.kubernetes.io/instance": namespace, "app.kubernetes.io/name": name}
    selector = {"matchLabels": labels}
    container = {
        "name": "web",
        "image": f"web:2.{number}",
        "ports": [{"name": "http", "containerPort": 8080}],
        "env": [{"name": f"WEB_OPTION_{n}", "value": f"setting-{n:05}"} for n in range(5)],
        "resources": {"requests": {"cpu": "100m", "memory": "128Mi"}, "limits": {"memory": "256Mi"}},
    }
    template = {"metadata": {"labels": labels}, "spec": {"containers": [container]}}
    blocks = number % FAULT_EVERY == FAULT_EVERY - 1
    cpu = {"name": "cpu", "target": {"type": "Utilization", "averageUtilization": 70}}
    scaling = {
        "scaleTargetRef": {"apiVersion": "apps/v1", "kind": "Deployment", "name": name},
        "minReplicas": 3,
        "maxReplicas": 12,
        "metrics": [{"type": "Resource", "resource": cpu}],
    }
    specs = {
        ("apps/v1", "Deployment"): {"selector": selector, "template": template},
        ("policy/v1", "PodDisruptionBudget"): {
            "selector": selector,
            "minAvailable": "80%" if blocks else "50%",
        },
        ("autoscaling/v2", "HorizontalPodAutoscaler"): scaling,
    }
    return [identify(*kind, name, namespace) | {"spec": spec} for kind, spec in specs.items()]


def node(number: int) -> Object:
    name, cores = f"node-{number}", 4 << number % 4
    labels = {
        "kubernetes.io/arch": "amd64",
        "kubernetes.io/hostname": name,
        "kubernetes.io/os": "linux",
        "node.kubernetes.io/instance-type": f"standard-{cores}",
        "topology.kubernetes.io/region": "north",
        "topology.kubernetes.io/zone": f"north-{number % 3}",
    }
    room = {"cpu": str(cores), "memory": f"{4 * cores}Gi", "ephemeral-storage": "100Gi", "pods": "110"}
    states = dict.fromkeys(("MemoryPressure", "DiskPressure", "PIDPressure"), "False") | {"Ready": "True"}
    status = {
        "capacity": room,
        "allocatable": room,
        "conditions": [
            {"type": kind, "status": state, "reason": "Kubelet"} for kind, state in states.items()
        ],
        "images": [{"names": [f"web@sha256:{n:064}", f"web:2.{n}"], "sizeBytes": 10**8} for n in range(20)],
    }
    return {
        "apiVersion": "v1",
        "kind": "Node",
        "metadata": {"name": name, "labels": labels},
        "status": status,
    }
