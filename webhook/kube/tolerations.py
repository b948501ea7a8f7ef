"""The taints, each a key and an effect, that a pod tolerates without saying so."""

from webhook.kube.values import Object

# The API server adds these to every pod.
ALWAYS_TOLERATED = [(f"node.kubernetes.io/{state}", "NoExecute") for state in ("not-ready", "unreachable")]


def tolerated_by_daemon(pod_spec: Object) -> list[tuple[str, str]]:
    """What a DaemonSet's controller adds, in its order."""
    states = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"]
    if pod_spec.get("hostNetwork") is True:
        states.append("network-unavailable")
    return [*ALWAYS_TOLERATED, *((f"node.kubernetes.io/{state}", "NoSchedule") for state in states)]
