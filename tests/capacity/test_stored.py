"""A cluster's pods and nodes in states that a control plane with no kubelet cannot reach."""

from datetime import UTC, datetime

import pytest

from tests.capacity.build import (
    KRUISE,
    asking,
    balancer,
    bare_pod,
    estimated,
    owned_by,
    replicas_in,
    shunning,
    weighted,
    workload,
)
from tests.objects import job
from webhook.capacity.shapes import read_node
from webhook.estimate.inventory import ClusterRead, Inventory
from webhook.kube.kinds import Kind

NOW = datetime(2030, 1, 1, 12, tzinfo=UTC)
EARLIER = "2030-01-01T11:00:00Z"


def pod_of(owner, name, node=None, phase=None, **metadata):
    template = owner["spec"]["template"]
    metadata = {
        "namespace": "default",
        "creationTimestamp": EARLIER,
        **template.get("metadata", {}),
        **metadata,
    }
    status = {"phase": phase or ("Running" if node else "Pending")}
    return bare_pod(name, template["spec"] | {"nodeName": node}, **owned_by(owner, **metadata)) | {
        "status": status
    }


def stored(*bodies, nodes=("a",), scope="", files=()):
    """The estimate for a cluster of these objects, on nodes with 4 cores."""
    inventory = Inventory(ClusterRead(NOW, scope))
    allocatable = {"cpu": "4", "memory": "16Gi", "pods": "110"}
    inventory.nodes = [
        read_node({"metadata": {"name": name}, "status": {"allocatable": allocatable}}) for name in nodes
    ]
    for body in bodies:
        if body["kind"] == "Pod":
            inventory.add_stored_pod(body)
        else:
            kind = Kind.of(body["apiVersion"], body["kind"])
            inventory.add(kind, body["metadata"].get("namespace", "default"), body, is_stored=True)
    return estimated(*files, inventory=inventory)


def placed(report):
    (estimate,) = report["estimates"]
    return estimate["podsOnExistingNodes"], estimate["nodes"]


@pytest.mark.parametrize(("kind", "nodes"), [("ReplicaSet", 1), ("StatefulSet", 0)])
def test_a_terminating_pod_holds_its_room_while_a_replica_set_replaces_it(kind, nodes):
    web = workload("web", asking(3), kind)
    assert placed(stored(web, pod_of(web, "leaving", "a", deletionTimestamp=EARLIER))) == (0, nodes)


@pytest.mark.parametrize(
    ("files", "nodes", "exit_code"),
    [
        ([workload("web", asking(1), "StatefulSet", replicas=4)], 0, 0),
        ([workload("web", asking(3), "StatefulSet", replicas=4)], 3, 0),
        ([workload("web", asking(500), "StatefulSet", replicas=4)], 0, 1),
        ([workload("web", asking(1), "StatefulSet"), workload("new", asking(1), replicas=3)], 0, 0),
        ([workload("web", asking(1), "StatefulSet"), workload("new", asking(1), replicas=4)], 1, 0),
    ],
    ids=["the same", "larger", "too large", "fewer", "fewer, but not enough"],
)
def test_files_replace_the_pods_that_they_change(files, nodes, exit_code):
    web = workload("web", asking(1), "StatefulSet", replicas=4)
    report = stored(web, *(pod_of(web, f"web-{index}", "a") for index in range(4)), files=files)
    assert (placed(report)[1], report["exit"]) == (nodes, exit_code)


def test_a_workload_that_is_being_deleted_wants_nothing():
    assert placed(
        stored(workload("web", asking(3), metadata={"deletionTimestamp": EARLIER}, replicas=5))
    ) == (0, 0)


def test_an_overcommitted_node_takes_a_pod_that_needs_none_of_that_resource():
    hog = workload("hog", asking(9), "ReplicaSet")
    assert placed(stored(hog, pod_of(hog, "hog-1", "a"), workload("idle", asking(memory="1Gi")))) == (1, 0)


@pytest.mark.parametrize(
    "spec", [asking(port=80), asking(affinity=shunning("web"))], ids=["port", "anti-affinity"]
)
def test_a_running_pod_keeps_another_off_its_node(spec):
    first = workload("first", spec, "ReplicaSet")
    assert placed(stored(first, pod_of(first, "first-1", "a"), workload("web", asking(port=80)))) == (0, 1)


def test_pods_that_fit_no_new_node_get_the_existing_room_first():
    pinned = workload("pinned", asking(1, nodeName="a"))
    report = stored(workload("web", asking(4)), pinned)
    assert (placed(report), report["exit"]) == ((1, 1), 0)


def test_a_surge_pod_that_waits_is_named():
    web = workload("web", asking(3), "ReplicaSet")
    report = stored(web, pod_of(web, "old", "a"), pod_of(web, "new"))
    assert placed(report) == (0, 0)
    assert "rollout" in report["notModelled"][0]["what"]


def test_a_suspended_cron_jobs_running_job_counts_once():
    spec = {"suspend": True, "jobTemplate": {"spec": job()["spec"]}}
    nightly = {"apiVersion": "batch/v1", "kind": "CronJob", "metadata": {"name": "nightly"}, "spec": spec}
    run = job("nightly-1", owned_by(nightly), parallelism=3)
    report = stored(nightly, run, pod_of(run, "nightly-1-x", "a"), pod_of(run, "nightly-1-y"))
    assert [(each["name"], each["replicas"], each["pending"]) for each in report["workloads"]] == [
        ("nightly", 3, 2)
    ]


def test_a_daemon_set_waits_on_a_full_node_where_a_broadcast_job_passes_it_over():
    hog = workload("hog", asking(4), "ReplicaSet")
    full = (hog, pod_of(hog, "hog-1", "a"))
    daemon = stored(*full, workload("agent", asking(1), "DaemonSet"), nodes="ab")
    (waiting,) = daemon["estimates"][0]["unschedulable"]
    assert (replicas_in(daemon)["agent"], waiting["pods"], daemon["exit"]) == (2, 1, 1)
    assert 'node "a"' in waiting["reason"]
    broadcast = stored(*full, workload("agent", asking(1), "BroadcastJob", KRUISE), nodes="ab")
    assert (replicas_in(broadcast)["agent"], broadcast["exit"]) == (1, 0)


def test_a_broadcast_job_does_not_return_to_a_node_that_it_has_finished():
    warm = workload("warm", asking(1), "BroadcastJob", KRUISE, parallelism=2)
    report = stored(warm, pod_of(warm, "1", "a", "Succeeded"), pod_of(warm, "2", "b"), nodes="abcd")
    assert [(each["replicas"], each["pending"]) for each in report["workloads"]] == [(2, 1)]


def test_another_namespaces_daemon_set_takes_its_share_unlisted():
    agent = workload("agent", asking(2), "DaemonSet", metadata={"namespace": "system"})
    report = stored(agent, workload("web", asking(1), replicas=6), scope="default")
    assert (replicas_in(report), placed(report)) == ({"web": 6}, (2, 2))


@pytest.mark.parametrize(("timeout", "steady"), [(3599, 7), (3600, 5)])
def test_a_pod_is_stuck_once_it_has_been_pending_past_the_timeout(timeout, steady):
    spot = workload("spot", asking())
    policy = weighted({"spot": 1, "steady": 1}) | {"fallback": {"startupTimeoutSeconds": timeout}}
    pods = [pod_of(spot, f"spot-{index}", "a", "Running" if index < 3 else "Pending") for index in range(5)]
    report = stored(
        spot, *pods, pod_of(spot, "failed", "a", "Failed"), balancer(10, {"spot": {}, "steady": {}}, policy)
    )
    assert report["balancers"][0]["placement"] == {"spot": 5, "steady": steady}
