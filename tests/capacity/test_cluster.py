"""Against the real scheduler, controllers and API server."""

import json
import random

import pytest

from hack.cluster import NAMESPACE, identify, install, wait_until
from tests.capacity.build import (
    KRUISE,
    REQUIRED,
    asking,
    balancer,
    bare_pod,
    container,
    estimated,
    in_order,
    replicas_in,
    shunning,
    workload,
)
from tests.objects import assert_one_line_failure, draftmark, job
from tests.versions import IS_OLDER, can_be_stored

# The tests' own user is exempt, so that only what they do as someone else is judged.
BUDGET = {
    "capacity": {"maxNodesPerWorkload": 3, "nodes": [{"name": "general", "allocatable": {"cpu": 4}}]},
    "exempt": {"users": ["admin"]},
}
AUTOSCALER = "system:serviceaccount:kube-system:horizontal-pod-autoscaler"
OVERHEAD = {"cpu": "250m", "memory": "120Mi"}
OFFERED = 6


@pytest.fixture(scope="module")
def running(new_plane, tool):
    tool("kube-scheduler")
    with new_plane(scheduler=True) as plane:
        plane.webhook = install(plane, config=BUDGET, fail_closed=True)
        # There is no kubelet to run the webhook's own pods, and they would take room on the tests' nodes.
        plane.kubectl("delete", "deployments,cronjobs", "--all", "-n", NAMESPACE, "--cascade=background")
        wait_until(lambda: not plane.api.list("v1", "Pod"), "the webhook's pods to go")
        yield plane


class Site:
    """One test's namespace, in a cluster that has only that test's nodes."""

    def __init__(self, plane):
        self.plane, self.api, self.namespace = plane, plane.api, plane.new_namespace()

    def submit(self, body, **options):
        return self.api.create(
            body | {"metadata": body["metadata"] | {"namespace": self.namespace}}, **options
        )

    def create(self, *bodies):
        return [self.submit(body).check() for body in bodies]

    def add_node(self, name, labels=None, spec=None, **allocatable):
        node = identify("v1", "Node", name) | {"spec": spec or {}}
        node["metadata"]["labels"] = {"kubernetes.io/hostname": name, **(labels or {})}
        node["status"] = {"allocatable": {"cpu": "4", "memory": "16Gi", "pods": "110"} | allocatable}
        return self.api.create(node).check()

    def decided_pods(self, count):
        """Waits until the scheduler has bound or refused that many."""

        def decided():
            pods = self.api.list("v1", "Pod", self.namespace)
            return (
                sum(bool(pod["spec"].get("nodeName") or pod["status"].get("conditions")) for pod in pods)
                == count
                and pods
            )

        return wait_until(decided, f"the scheduler to decide on {count} pods")

    def estimate(self, *flags, code=0, **options):
        connection = ("--cluster", "--kubeconfig", self.plane.kubeconfig, "-n", self.namespace)
        result = draftmark("estimate", *connection, "-o", "json", *flags, **options)
        assert result.returncode == code, result
        return json.loads(result.stdout)


@pytest.fixture
def site(running):
    site = Site(running)
    yield site
    for group, plural in (
        ("apps", "daemonsets"),
        ("apps", "deployments"),
        ("apps", "statefulsets"),
        ("batch", "jobs"),
    ):
        path = f"/apis/{group}/v1/namespaces/{site.namespace}/{plural}"
        site.api.request("DELETE", path, propagationPolicy="Background").check()

    # A controller may replace a pod before it learns of its own end.
    def is_empty():
        pods = site.api.list("v1", "Pod")
        for namespace in {pod["metadata"]["namespace"] for pod in pods}:
            site.api.request("DELETE", f"/api/v1/namespaces/{namespace}/pods", gracePeriodSeconds=0).check()
        return not pods

    wait_until(lambda: not site.api.list("apps/v1", "ReplicaSet") and is_empty(), "every pod to go")
    site.api.request("DELETE", "/api/v1/nodes").check()


@pytest.fixture
def with_no_shapes(running):
    """Yields the config file. It takes a restart, since nothing tells when every worker has reloaded."""

    def restart(config):
        running.webhook.stop(grace=0)
        running.webhook.write_config(config)
        running.webhook.start()

    restart({"profile": "strict", "capacity": {"maxNodesPerWorkload": 3}})
    yield running.webhook.config_file
    restart(BUDGET)


def varied_case(name, rng):
    """A node, and a pod that can go to no other case's node."""

    def sometimes(chance, **fields):
        return fields if rng.random() < chance else {}

    def part(name, **fields):
        sizes = sometimes(0.8, cpu=rng.choice(["100m", "0.25", "333m", "0.5004", "1"]))
        sizes |= sometimes(0.6, memory=rng.choice(["129e6", "0.5Gi", "1G", "1500Mi"]))
        return container(name, sizes, **fields) if rng.random() < 0.3 else container(name, **sizes, **fields)

    node = {
        "allocatable": {"cpu": rng.choice(["1930m", "3920m", "8"]), "memory": rng.choice(["4Gi", "8G"])},
        "labels": {"case": name, "generation": rng.choice("456")},
        "taints": [{"key": "pool", "effect": rng.choice(["NoSchedule", "PreferNoSchedule", "NoExecute"])}],
    }
    node["allocatable"] |= {"pods": rng.choice(["5", "110"]), "example.com/gpu": rng.choice("0355")}
    inits = [part(f"init-{n}", **sometimes(0.5, restartPolicy="Always")) for n in range(rng.randrange(4))]
    pod = {"containers": [part(f"app-{n}") for n in range(rng.randint(1, 2))], "initContainers": inits}
    pod["containers"][0]["resources"]["limits"] |= sometimes(0.15, **{"example.com/gpu": rng.randint(1, 2)})
    rng.choice(pod["containers"] + inits).update(
        sometimes(0.2, ports=[{"containerPort": 80, "hostPort": 80}])
    )
    newer = {"matchExpressions": [{"key": "generation", "operator": "Gt", "values": ["4"]}]}
    pod["affinity"] = sometimes(0.2, nodeAffinity={REQUIRED: {"nodeSelectorTerms": [newer]}})
    pod["affinity"] |= sometimes(0.15, **shunning(rng.choice([name, "other"])))
    pod |= sometimes(0.9, tolerations=[{"key": "pool", "operator": "Exists"}])
    pod |= sometimes(0.2, runtimeClassName="sandbox", overhead=OVERHEAD)
    if len(inits) + len(pod["containers"]) < 3:
        pod |= sometimes(0.5, resources={rng.choice(["requests", "limits"]): {"cpu": "2100m"}})
    return node, pod | {"nodeSelector": {"case": name}}


def test_the_scheduler_binds_as_many_pods_to_a_node_as_predicted(site):
    runtime = identify("node.k8s.io/v1", "RuntimeClass", "sandbox")
    site.api.create(runtime | {"handler": "sandbox", "overhead": {"podFixed": OVERHEAD}}).check()
    rng = random.Random(5)
    cases = {f"case-{index}": varied_case(f"case-{index}", rng) for index in range(30)}
    for name, (_, pod) in [*cases.items()]:
        # An older scheduler overlooks the host ports of sidecars.
        if not can_be_stored(pod) or (IS_OLDER and any("ports" in each for each in pod["initContainers"])):
            del cases[name]
    predicted = {}
    for name, (node, pod) in cases.items():
        site.add_node(name, node["labels"], {"taints": node["taints"]}, **node["allocatable"])
        reports = (
            estimated(workload(name, pod, replicas=count + 1), node=[node]) for count in range(OFFERED)
        )
        predicted[name] = sum(report["estimates"][0]["nodes"] == 1 for report in reports)
    for name, (_, pod) in cases.items():
        site.create(*(bare_pod(f"{name}-{copy}", pod, labels={"app": name}) for copy in range(OFFERED)))

    homes = [pod["spec"].get("nodeName") for pod in site.decided_pods(OFFERED * len(cases))]
    assert {name: homes.count(name) for name in cases} == predicted
    assert len(set(predicted.values())) >= 5


def test_the_nodes_that_are_estimated_take_the_waiting_pods(site):
    for name in ("first", "second"):
        site.add_node(name)
    site.add_node("cordoned", spec={"unschedulable": True})
    site.create(workload("agent", asking(1), "DaemonSet"))
    site.decided_pods(3)
    site.create(workload("web", asking(1), replicas=13))
    site.decided_pods(16)

    report = site.estimate()
    counts = {each["name"]: (each["replicas"], each["pending"]) for each in report["workloads"]}
    assert counts == {"agent": (3, 0), "web": (13, 7)}
    (estimate,) = report["estimates"]
    assert (estimate["nodes"], estimate["podsOnExistingNodes"], estimate["podsOnNewNodes"]) == (3, 0, 7)

    def waiting(app):
        pods = site.api.list("v1", "Pod", site.namespace, labelSelector=f"app={app}")
        return sum("nodeName" not in pod["spec"] for pod in pods)

    # Each node is cordoned until the DaemonSet's pod is on it, so that no other pod takes that room.
    for added, left in enumerate((4, 1, 0), 1):
        node = site.add_node(f"new-{added}", spec={"unschedulable": True})
        site.decided_pods(16 + added)
        wait_until(lambda: waiting("agent") == 0, "the DaemonSet's pod")
        site.api.patch(node, {"spec": {"unschedulable": False}}).check()
        wait_until(lambda left=left: waiting("web") == left, "the new node to fill")
    assert site.estimate()["estimates"][0]["nodes"] == 0


def test_free_room_is_used_first_and_files_count_as_applied(site):
    site.add_node("only")
    other = Site(site.plane)
    _, done = other.create(*(bare_pod(name, asking(1, nodeName="only")) for name in ("tenant", "done")))
    site.api.patch(done, {"status": {"phase": "Succeeded"}}, "status").check()
    # It has no controller here, so none of its pods exists.
    site.create(workload("clones", asking(1), "CloneSet", KRUISE, replicas=5))

    (estimate,) = site.estimate("--node", "cpu=1")["estimates"]
    assert (estimate["podsOnExistingNodes"], estimate["nodes"]) == (3, 2)
    grown = json.dumps(workload("clones", asking(1), "CloneSet", KRUISE, replicas=12))
    assert site.estimate("-", input=grown)["estimates"][0]["nodes"] == 3


def test_a_waiting_pod_shows_what_admission_added_and_a_new_node_is_no_named_one(site):
    site.add_node("only")
    limits = {"limits": [{"type": "Container", "defaultRequest": {"cpu": "3"}}]}
    site.create(identify("v1", "LimitRange", "defaults") | {"spec": limits}, job(parallelism=3))
    site.decided_pods(3)
    site.create(bare_pod("pinned", asking(2, nodeSelector={"kubernetes.io/hostname": "only"})))

    (estimate,) = site.estimate(code=1)["estimates"]
    assert estimate["nodes"] == 2
    assert [(each["name"], each["pods"]) for each in estimate["unschedulable"]] == [("pinned", 1)]


def test_a_balancer_falls_back_from_a_target_whose_pods_are_stuck(site):
    site.add_node("only")
    policy = in_order("spot", "steady") | {"fallback": {"startupTimeoutSeconds": 0}}
    site.create(
        workload("spot", asking(1, nodeSelector={"pool": "spot"}), replicas=3),
        workload("steady", asking(1), replicas=0),
        balancer(3, {"spot": {}, "steady": {}}, policy),
        balancer(
            3,
            {"x": {}, "y": {}},
            in_order("x", "y") | {"fallback": {"startupTimeoutSeconds": 600}},
            "patient",
        ),
        workload("x", asking(schedulerName="none"), replicas=3),
    )
    site.decided_pods(3)

    report = site.estimate(code=1)
    placements = {each["name"]: each["placement"] for each in report["balancers"]}
    assert placements == {"split": {"spot": 3, "steady": 3}, "patient": {"x": 3, "y": 0}}
    assert (replicas_in(report)["steady"], report["estimates"][0]["nodes"]) == (3, 0)


def test_the_audit_account_can_estimate_and_one_without_rights_is_told(site):
    def run(*account):
        return draftmark("estimate", "--cluster", "--kubeconfig", site.plane.kubeconfig_for(*account))

    site.add_node("only")
    site.create(
        workload("clones", asking(4), "CloneSet", KRUISE, replicas=2),
        identify("v1", "ServiceAccount", "nobody"),
    )
    assert "cpu-4-mem-16Gi: " in run(NAMESPACE, "draftmark-audit").stdout
    assert_one_line_failure(run(site.namespace, "nobody"), "may not list nodes")


@pytest.mark.parametrize("kind", [("StatefulSet", "apps/v1"), ("CloneSet", KRUISE)], ids=lambda kind: kind[0])
def test_kubectl_scale_under_the_budget(site, kind):
    (stored,) = site.create(workload("web", asking(1), *kind, replicas=0))

    def scale(replicas):
        target = (f"{kind[0]}/web", "-n", site.namespace, f"--replicas={replicas}")
        return site.plane.kubectl("scale", *target, "--as=alice", "--as-group=system:masters", check=False)

    assert (scale(12).returncode, scale(0).stderr) == (0, "")
    denied = scale(13)
    assert denied.returncode == 1
    assert "spec.replicas: 13 pods need 4 nodes" in denied.stderr and "[node-budget]" in denied.stderr

    autoscaler = site.api.as_user(AUTOSCALER, "system:masters")
    scaled = autoscaler.patch(stored, {"spec": {"replicas": 40}}, "scale")
    assert scaled.ok and "40 pods need 10 nodes" in scaled.warnings[0]
    assert [scale(replicas).returncode for replicas in (41, 30, 0)] == [1, 0, 0]


def test_a_stored_workload_beyond_the_budget_can_roll_out(site):
    (stored,) = site.create(workload("web", asking(4), replicas=5, strategy={"type": "Recreate"}))
    release = {"spec": {"template": {"metadata": {"labels": {"release": "2"}}}}}
    response = site.api.as_user("alice", "system:masters").patch(stored, release)
    assert response.ok and "already stored" in response.warnings[0]
    wait_until(
        lambda: len(site.api.list("v1", "Pod", site.namespace, labelSelector="release=2")) == 5, "the rollout"
    )


def test_the_clusters_own_nodes_only_warn_in_admission_and_in_the_audit(site, request):
    site.add_node("worker")
    site.add_node(
        "control", {"role": "control"}, {"taints": [{"key": "control", "effect": "NoSchedule"}]}, cpu="2"
    )
    config_file = request.getfixturevalue("with_no_shapes")  # now, so that it starts with the nodes

    def warnings(body):
        response = site.submit(body, dry_run=True)
        assert response.ok, response
        return response.warnings

    large, many = (
        workload("large", asking(5), "StatefulSet"),
        workload("many", asking(4), "StatefulSet", replicas=4),
    )
    (warning,) = wait_until(lambda: warnings(large), "the webhook to read the nodes")
    assert "cpu 5 but the node offers 4" in warning
    assert "[node-budget]" in wait_until(lambda: warnings(many), "the other worker to read them")[0]
    assert warnings(bare_pod("pinned", asking(1, nodeName="control", nodeSelector={"role": "control"}))) == []
    assert warnings(bare_pod("early", asking(8, nodeName="not-seen-yet"))) == []

    site.create(
        large, many, workload("agent", asking("100m", tolerations=[{"operator": "Exists"}]), "DaemonSet")
    )
    site.decided_pods(4)
    connection = (
        "--kubeconfig",
        site.plane.kubeconfig_for(NAMESPACE, "draftmark-audit"),
        "-n",
        site.namespace,
    )
    result = draftmark("audit", *connection, "--config", config_file, "-o", "json")
    findings = [
        (each["name"], each["rule"], each["outcome"]) for each in json.loads(result.stdout)["findings"]
    ]
    assert findings == [("large", "pod-fit", "warn"), ("many", "node-budget", "warn")]
