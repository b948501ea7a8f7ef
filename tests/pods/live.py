"""Asking a real control plane what becomes of a workload's pods."""

from itertools import count

from hack.cluster import identify, wait_until
from tests.between.build import inside
from tests.pods.build import limits, quota

_NUMBERS = count(1)


def prepare(plane, *all_bodies):
    """A new namespace for each list of quotas and LimitRanges, once pod admission knows them all."""
    api = plane.api
    namespaces = [plane.new_namespace() for _ in all_bodies]
    stored = [
        api.create(body).check()
        for namespace, bodies in zip(namespaces, all_bodies, strict=True)
        for body in inside(namespace, *bodies)
    ]
    for body in stored:
        if body["kind"] == "ResourceQuota":
            wait_until(lambda body=body: api.get(body).body["status"].get("used"), "the quota's status")
    for namespace in namespaces:
        account = identify("v1", "ServiceAccount", "default", namespace)
        wait_until(lambda account=account: api.get(account).ok, "the default account")
    if stored:
        _await_admission(plane)
    return namespaces


def _await_admission(plane):
    """Admission reads from watches. Once it has seen a later change of each kind, it has seen the rest."""
    api, number = plane.api, next(_NUMBERS) + 1000
    probe = pod_of(
        {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "app"}]}}}}, "probe"
    )
    probes = {
        "probe-limits": (limits({"type": "Pod", "min": {"cpu": f"{number}001m"}}), f"is {number}001m"),
        "probe-quota": (quota({"pods": 0}, f"probe-{number}"), f"probe-{number}"),
    }
    for namespace, (body, words) in probes.items():
        api.create(identify("v1", "Namespace", namespace))
        for old in api.list("v1", body["kind"], namespace):
            api.delete(old)
        api.create(*inside(namespace, body)).check()
        (pod,) = inside(namespace, probe)
        wait_until(lambda pod=pod, words=words: words in api.create(pod, dry_run=True).message, words)


def pod_of(workload, name):
    template = workload["spec"]["template"]
    return identify("v1", "Pod") | {
        "metadata": template.get("metadata", {}) | {"name": name},
        "spec": template["spec"],
    }


def admit(plane, namespace, workload):
    """Create its pods as a controller would. Returns how many got in, and what refused the next."""
    for number in range(wanted(workload)):
        response = plane.api.create(*inside(namespace, pod_of(workload, f"pod-{number}")))
        if not response.ok:
            return number, "ResourceQuota" if " quota" in response.message else "LimitRange"
    return wanted(workload), None


def wanted(workload):
    return workload["spec"].get("replicas") or workload["spec"]["parallelism"]
