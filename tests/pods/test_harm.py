"""What becomes of workloads that the API server accepts when no webhook is there, and what `audit` says."""

import json

import pytest

from hack.cluster import kubelet, wait_until
from tests.between.build import inside, stateful_set, stream
from tests.between.reports import found, only, related, within
from tests.objects import draftmark
from tests.pods.build import ZONE, apart, asking, cpus, limits, quota
from tests.pods.live import prepare

SPREAD = [{"topologyKey": "rack", "maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]
CLAIM = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
# The workload, what stands beside it, how many pods it gets, the controller's words, and our rule.
REFUSED = {
    "a default limit": (
        cpus(2),
        [limits({"default": {"cpu": "500m"}})],
        0,
        "less than or equal to",
        "limit-range",
    ),
    "a quota": (cpus(10), [quota({"cpu": 4})], 4, "exceeded quota", "quota-fit"),
    "a demand": (asking(2), [quota({"cpu": 4})], 0, "must specify cpu", "quota-fit"),
    "an account": (
        asking(2, serviceAccountName="absent"),
        [],
        0,
        "error looking up service account",
        "pod-reference",
    ),
    "a PriorityClass": (asking(2, priorityClassName="absent"), [], 0, "no PriorityClass", "pod-reference"),
    "a RuntimeClass": (asking(2, runtimeClassName="absent"), [], 0, "RuntimeClass", "pod-reference"),
}
# The workload, how many of its pods get a node, the scheduler's words, and our rule.
PENDING = {
    "a claim": (asking(1, volumes=CLAIM), 0, 'persistentvolumeclaim "data" not found', "pod-reference"),
    "nodes": (asking(4, affinity=apart()), 3, "anti-affinity", "pod-spread"),
    "zones": (asking(3, affinity=apart(ZONE)), 2, "anti-affinity", "pod-spread"),
    "a label": (asking(1, topologySpreadConstraints=SPREAD), 0, "missing required label", "pod-spread"),
}
STUCK = {
    "a full quota": (cpus(2), [quota({"cpu": 2})]),
    "a pod on each node": (asking(3, affinity=apart()), []),
}
NEW_IMAGE = {"spec": {"template": {"spec": {"containers": [{"name": "main", "image": "app:2"}]}}}}


def start(plane, workload, others=()):
    (namespace,) = prepare(plane, others)
    return namespace, plane.api.create(*inside(namespace, workload)).check()


def run(plane, *args, **options):
    result = draftmark(*args, "--kubeconfig", plane.kubeconfig, "-o", "json", **options)
    return json.loads(result.stdout)


def failure(plane, workload):
    conditions = plane.api.get(workload).check()["status"].get("conditions", [])
    return next((each["message"] for each in conditions if each["type"] == "ReplicaFailure"), "")


def placement(plane, namespace):
    """How many pods have a node, and what the scheduler says of each of the others."""
    pods = plane.api.list("v1", "Pod", namespace)
    waiting = [each for each in pods if "nodeName" not in each["spec"]]
    return len(pods) - len(waiting), [
        json.dumps(each["status"].get("conditions")).replace("\\", "") for each in waiting
    ]


def wait_for_pending(plane, namespace, placed, words):
    def is_settled():
        count, reasons = placement(plane, namespace)
        return count == placed and len(reasons) == 1 and words in reasons[0]

    wait_until(is_settled, words)


def wait_for_failure(plane, workload, pods, words):
    def has_failed():
        return (
            words in failure(plane, workload)
            and plane.api.get(workload).body["status"].get("replicas", 0) == pods
        )

    wait_until(has_failed, words)


@pytest.fixture(scope="module")
def harmed(real):
    """The namespace of each case, once the controllers have done what the case says, and one audit."""
    started = {name: start(real, *case[:2]) for name, case in (REFUSED | STUCK).items()}
    started |= {name: start(real, case[0]) for name, case in PENDING.items()}
    for name, (*_, pods, words, _) in REFUSED.items():
        wait_for_failure(real, started[name][1], pods, words)
    for name, (_, placed, words, _) in PENDING.items():
        wait_for_pending(real, started[name][0], placed, words)
    for name, (workload, _) in STUCK.items():
        settled = workload["spec"]["replicas"], []
        wait_until(lambda name=name, settled=settled: placement(real, started[name][0]) == settled, name)
        kubelet.run_pods(real.api, started[name][0], settled[0])
    return started, run(real, "audit")


@pytest.mark.parametrize("name", [*REFUSED, *PENDING])
def test_audit_names_the_cause(harmed, name):
    started, report = harmed
    assert found(within(report, started[name][0])) == [((REFUSED | PENDING)[name][-1], "web")]


def test_audit_counts_the_pods_that_did_start(harmed):
    started, report = harmed
    finding = only(within(report, started["a quota"][0]), "quota-fit")
    assert finding["message"].startswith(
        "4 of 10 replicas fit: each requests cpu 1, and quota team allows 4,"
    )
    assert related(finding) == [("ResourceQuota", "team")]


@pytest.mark.parametrize("name", STUCK)
def test_a_rollout_keeps_its_old_pods(real, harmed, name):
    (namespace, workload), replicas = harmed[0][name], STUCK[name][0]["spec"]["replicas"]
    assert found(within(harmed[1], namespace)) == [("rollout-stuck", "web")]
    wait_until(lambda: real.api.get(workload).body["status"].get("availableReplicas") == replicas, "its pods")
    real.api.patch(workload, NEW_IMAGE, type="strategic").check()
    if STUCK[name][1]:
        wait_for_failure(real, workload, replicas, "exceeded quota")
    else:
        wait_for_pending(real, namespace, replicas, "anti-affinity")

    def old_pods():
        pods = real.api.list("v1", "Pod", namespace)
        return sum(
            each["spec"]["containers"][0]["image"] == "app:1" and "deletionTimestamp" not in each["metadata"]
            for each in pods
        )

    assert old_pods() == replicas
    real.api.patch(workload, {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 1}}}}).check()
    wait_until(lambda: old_pods() == replicas - 1, "the remedy to let an old pod go")


def test_a_pod_is_stored_with_a_quarter_of_a_byte(real):
    namespace, _ = start(real, asking(1, limits={"memory": "256m"}))
    (pod,) = wait_until(lambda: real.api.list("v1", "Pod", namespace), "the pod")
    assert pod["spec"]["containers"][0]["resources"]["limits"] == {"memory": "256m"}


def test_check_over_the_cluster_counts_each_pod_once(real):
    namespace, _ = start(real, cpus(4), [quota({"cpu": 8})])
    real.api.create(
        *inside(
            namespace, stateful_set(2, "db", containers=cpus(1)["spec"]["template"]["spec"]["containers"])
        )
    ).check()
    (team,) = inside(namespace, quota({}))
    wait_until(lambda: real.api.get(team).body["status"]["used"] == {"cpu": "6"}, "six pods")

    def fits(*bodies):
        report = run(real, "check", "--cluster", "-n", namespace, "-", input=stream(*bodies))
        return sorted(each["message"] for each in report["findings"] if each["rule"] == "quota-fit")

    assert fits(cpus(6)) == []
    api, mine = fits(cpus(5), cpus(4, "500m", "api"))
    assert api.startswith("2 of 4 ") and mine.startswith("4 of 5 ")
    db, mine = fits(quota({"cpu": 5}))
    assert 'in Deployment "web"' in db and "3 of 4" in db and "1 of 2" in mine
