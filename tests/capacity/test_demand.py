"""How many pods the manifests want, and what each requests."""

import pytest

from tests.capacity.build import (
    KRUISE,
    REQUIRED,
    asking,
    balancer,
    bare_pod,
    container,
    estimated,
    in_order,
    owned_by,
    replicas_in,
    shunning,
    weighted,
    workload,
)
from tests.objects import job


def cron(kind="CronJob", **spec):
    template = {"jobTemplate": {"spec": job(parallelism=4, completions=3)["spec"]}}
    api_version, inner = ("batch/v1", template) if kind == "CronJob" else (KRUISE, {"template": template})
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": "nightly"}, "spec": inner | spec}


def ended(condition, status="True"):
    return job(parallelism=3) | {"status": {"conditions": [{"type": condition, "status": status}]}}


@pytest.mark.parametrize(
    ("body", "pods"),
    [
        (bare_pod("p", asking()), 1),
        (bare_pod("p", asking()) | {"status": {"phase": "Succeeded"}}, 0),
        (workload("w", asking()), 1),
        (workload("w", asking(), replicas=0), 0),
        (workload("w", asking(), "StatefulSet", replicas=3), 3),
        (workload("w", asking(), "ReplicationController", "v1", replicas=4), 4),
        (workload("w", asking(), "CloneSet", KRUISE, replicas=5), 5),
        (job(parallelism=3, completions=0), 0),
        (job(parallelism=3, suspend=True), 0),
        (job(parallelism=5) | {"status": {"succeeded": 1, "active": 2}}, 2),
        (job(parallelism=5, completions=9) | {"status": {"succeeded": 12}}, 0),
        (ended("Complete"), 0),
        (ended("Failed"), 0),
        (ended("SuccessCriteriaMet"), 0),
        (ended("Complete", "False"), 3),
        (cron(), 3),
        (cron(suspend=True), 0),
        (cron("AdvancedCronJob"), 3),
        (cron("AdvancedCronJob", paused=True), 0),
    ],
)
def test_pods_wanted(body, pods):
    assert list(replicas_in(estimated(body)).values()) == [pods]


SIDECAR = container("sidecar", cpu="1", restartPolicy="Always")
SETUP = container("setup", cpu="3")


@pytest.mark.parametrize(
    ("spec", "requests"),
    [
        ({"containers": [container(cpu=0.1), container(cpu="0.2")]}, {"cpu": "300m"}),
        ({"containers": [container(cpu="0.0001"), container(cpu="100u")]}, {"cpu": "2m"}),
        (
            {"containers": [container(cpu="1", limits={"cpu": 2, "memory": "1Gi"})]},
            {"cpu": "1", "memory": "1Gi"},
        ),
        ({"containers": [container(cpu="0", limits={"cpu": 2})]}, {}),
        (asking("1", initContainers=[SETUP, SIDECAR]), {"cpu": "3"}),
        (asking("1", initContainers=[SIDECAR, SETUP]), {"cpu": "4"}),
        (asking("5", initContainers=[SIDECAR, SETUP]), {"cpu": "6"}),
        (asking("1", "1Gi", resources={"requests": {"cpu": 2}}), {"cpu": "2", "memory": "1Gi"}),
        (asking("1", resources={"limits": {"cpu": 2, "memory": "2G"}}), {"cpu": "1", "memory": "2G"}),
        (asking("1", resources={"requests": {"cpu": 2}}, overhead={"cpu": "250m"}), {"cpu": "2250m"}),
        (asking(memory="9007199254740993"), {"memory": "9007199254740993"}),
    ],
)
def test_requests(spec, requests):
    assert estimated(bare_pod("p", spec))["workloads"][0]["requests"] == requests


def test_children_are_not_counted_again_in_any_order():
    web, nightly = workload("web", asking(), replicas=2), cron()
    replica_set = workload("web-5d8f", asking(), "ReplicaSet", metadata=owned_by(web), replicas=2)
    pod = bare_pod("web-5d8f-x", asking(), **owned_by(replica_set, labels={"pod-template-hash": "5d8f"}))
    run = job("nightly-1", owned_by(nightly))
    assert replicas_in(estimated(pod, run, replica_set, web, nightly)) == {"web": 2, "nightly": 3}
    assert replicas_in(estimated(web, pod)) == {"web": 2}
    assert replicas_in(estimated(replica_set, pod, run)) == {"web-5d8f": 2, "nightly-1": 1}


def test_a_controller_in_another_namespace_or_of_the_same_kind_stands_for_nothing():
    load = job()
    elsewhere = bare_pod("elsewhere", asking(), **owned_by(load, namespace="other"))
    own = bare_pod("own", asking(), **owned_by(bare_pod("own", {})))
    assert replicas_in(estimated(load, elsewhere, own)) == {"load": 1, "elsewhere": 1, "own": 1}


def test_the_last_object_of_a_name_counts_and_every_generated_one():
    report = estimated(workload("web", asking(), replicas=2), workload("web", asking(), replicas=5))
    assert replicas_in(report) == {"web": 5}
    assert "same name" in report["notModelled"][0]["what"]
    generated = job(metadata={"name": None, "generateName": "load-"})
    assert len(estimated(generated, generated)["workloads"]) == 2


def test_a_placement_replaces_the_replicas_of_the_targets_that_are_there():
    split = balancer(12, {"a": {}, "b": {}}, weighted({"a": "70%", "b": "30%"}))
    stranger = workload("b", asking(), metadata={"namespace": "other"}, replicas=1)
    report = estimated(split, workload("a", asking(1), replicas=1), stranger)
    assert report["balancers"] == [
        {"namespace": "default", "name": "split", "placement": {"a": 9, "b": 3}, "missing": 0, "overflow": 0}
    ]
    assert replicas_in(report) == {"a": 9, "b": 1}
    assert report["estimates"][0]["nodes"] == 3
    assert [note["name"] for note in report["notModelled"]] == ["b"]


def test_a_balancer_can_scale_another():
    def to(name):
        return {
            "scaleTargetRef": {"apiVersion": "balancer.x-k8s.io/v1alpha1", "kind": "Balancer", "name": name}
        }

    inner = balancer(0, {"a": {}, "b": {}}, weighted({"a": 1, "b": 1}), "inner")
    outer = balancer(10, {"c": {"maxReplicas": 4}, "rest": to("inner")}, in_order("c", "rest"))
    assert estimated(inner, outer)["balancers"][0]["placement"] == {"a": 3, "b": 3}
    circular = balancer(10, {"self": to("split"), "b": {}}, in_order("self", "b"))
    assert "each other" in estimated(circular)["notModelled"][0]["what"]


@pytest.mark.parametrize(
    ("body", "words"),
    [
        (workload("w", asking(topologySpreadConstraints=[{"maxSkew": 1}])), "topology spread"),
        (workload("w", asking(volumes=[{"name": "v", "persistentVolumeClaim": {}}])), "volumes"),
        (workload("w", asking(), "StatefulSet", volumeClaimTemplates=[{}]), "volumes"),
        (workload("w", asking(affinity={"podAffinity": {REQUIRED: [{}]}})), "affinity to other pods"),
        (workload("w", asking(affinity=shunning("w", "zone"))), "another topology"),
        (
            workload("w", asking(affinity=shunning("w", namespaceSelector={"matchLabels": {"a": "b"}}))),
            "namespaces",
        ),
        (workload("w", asking(nodeSelector={"zone": "a"})), "selectors"),
        (workload("w", asking(nodeName="worker")), "name a node"),
        (workload("w", asking(runtimeClassName="kata")), "RuntimeClass"),
        (workload("w", None), "no container"),
        (workload("w", asking(schedulerName="batch")), "another scheduler"),
        (
            workload("w", {"containers": [container(limits={"ephemeral-storage": "1Gi"})]}),
            "ephemeral-storage",
        ),
        (workload("w", asking(), "Fleet", "example.com/v1"), "not known"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_modelled_is_named(body, words):
    report = estimated(body)
    (note,) = report["notModelled"]
    assert words in note["what"]
    assert (note["name"], report["exit"]) == ("w", 0)


def test_what_is_modelled_is_not_named():
    pod = asking(1, port=80, affinity=shunning("w"), volumes=[{"name": "v", "emptyDir": {}}])
    assert (
        estimated(workload("w", pod | {"nodeSelector": {"kubernetes.io/os": "linux"}}))["notModelled"] == []
    )
