"""What kubelets and a metrics server would tell the control plane, so that its controllers act."""

from datetime import UTC, datetime, timedelta

from hack.cluster import crds
from hack.cluster.api import Api, Object, identify
from hack.cluster.plane import ControlPlane
from hack.cluster.process import wait_until


def serve_metrics(plane: ControlPlane) -> None:
    """Serve the resource metrics API from a CRD, for `measure` to fill."""
    plane.define(crds.schemaless("metrics.k8s.io", "PodMetrics", ("v1beta1",), plural="pods"))


def run_pods(api: Api, namespace: str, count: int) -> list[Object]:
    """Wait until a namespace has `count` pods, and mark them as Ready for the past hour."""
    wait_until(lambda: len(api.list("v1", "Pod", namespace)) == count, f"{count} pods in {namespace}")
    # An autoscaler ignores the processor use of a pod that has just started.
    since = _timestamp(ago=timedelta(hours=1))
    ready = {"type": "Ready", "status": "True", "lastTransitionTime": since}
    status = {"phase": "Running", "startTime": since, "conditions": [ready]}
    return [api.patch(pod, {"status": status}, "status").check() for pod in api.list("v1", "Pod", namespace)]


def measure(api: Api, pod: Object, cpu: str = "50m", memory: str = "32Mi") -> None:
    """Report this use for each container of a pod that keeps running."""
    metadata, spec = pod["metadata"], pod["spec"]
    sidecars = [each for each in spec.get("initContainers", []) if each.get("restartPolicy") == "Always"]
    usage = {"cpu": cpu, "memory": memory}
    metrics = identify("metrics.k8s.io/v1beta1", "PodMetrics", metadata["name"], metadata["namespace"]) | {
        "timestamp": _timestamp(),
        "window": "30s",
        "containers": [{"name": each["name"], "usage": usage} for each in spec["containers"] + sidecars],
    }
    metrics["metadata"]["labels"] = metadata.get("labels", {})
    api.create(metrics).check()


def _timestamp(ago: timedelta = timedelta()) -> str:
    return (datetime.now(UTC) - ago).strftime("%Y-%m-%dT%H:%M:%SZ")
