"""The objects of a small application."""

from datetime import UTC, datetime, timedelta

from hack.cluster import identify

CLASS = identify("storage.k8s.io/v1", "StorageClass", "gp3") | {
    "provisioner": "example.com/disks",
    "volumeBindingMode": "WaitForFirstConsumer",
}


def ago(seconds):
    return (datetime.now(UTC) - timedelta(seconds=seconds)).strftime("%Y-%m-%dT%H:%M:%SZ")


def node(name, **spec):
    room = {"cpu": "64", "memory": "64Gi", "pods": "1000"}
    return identify("v1", "Node", name) | {"spec": spec, "status": {"capacity": room, "allocatable": room}}


def workload(name="web", replicas=2, kind="Deployment", main=None, spec=None, **pod):
    container = {"name": "main", "image": "app:1", "ports": [{"name": "http", "containerPort": 80}]}
    template = {
        "metadata": {"labels": {"app": name}},
        "spec": {"containers": [container | (main or {})], **pod},
    }
    fields = {"replicas": replicas, "selector": {"matchLabels": {"app": name}}, "template": template}
    if kind == "DaemonSet":
        del fields["replicas"]
    return identify("apps/v1", kind, name) | {"spec": fields | (spec or {})}


def service(name="web", port="http"):
    spec = {"clusterIP": "None", "selector": {"app": name}, "ports": [{"port": 80, "targetPort": port}]}
    return identify("v1", "Service", name) | {"spec": spec}


def ingress(backend="web"):
    spec = {"defaultBackend": {"service": {"name": backend, "port": {"number": 80}}}}
    return identify("networking.k8s.io/v1", "Ingress", "shop") | {"spec": spec}


def claim(storage_class):
    spec = {"accessModes": ["ReadWriteMany"], "resources": {"requests": {"storage": "1Gi"}}}
    return identify("v1", "PersistentVolumeClaim", "data") | {
        "spec": spec | {"storageClassName": storage_class}
    }


def budget(name="web", app="web", **spec):
    selector = {"selector": {"matchLabels": {"app": app}}}
    return identify("policy/v1", "PodDisruptionBudget", name) | {"spec": selector | spec}


SETTINGS = identify("v1", "ConfigMap", "settings") | {"data": {"mode": "quick"}}
WITH_SETTINGS = {"envFrom": [{"configMapRef": {"name": "settings"}}]}
WITH_DATA = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
UNREADY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "False"}]}


def waiting(reason, message="", phase="Pending", **more):
    """What a kubelet writes of a container that does not run."""
    container = {"name": "main", "image": "app:1", "imageID": "", "ready": False, "restartCount": 0}
    container |= {"state": {"waiting": {"reason": reason, "message": message}}, **more}
    return UNREADY | {"phase": phase, "containerStatuses": [container]}
