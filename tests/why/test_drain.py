"""`why node/NAME` against the real eviction API."""

import random
from datetime import timedelta

import pytest

from hack.cluster import identify, wait_until
from tests.vectors import cases
from tests.why.build import READY, UNREADY, budget, node, workload
from tests.why.live import Team

BOUNDS = [{"minAvailable": each} for each in (0, 1, 2, 3, "50%", "100%")]
BOUNDS += [{"maxUnavailable": each} for each in (0, 1, "34%")] + [{}]


def own_node(team):
    team.api.create(node(team.namespace, unschedulable=True)).check()
    return team.namespace


def settle(team, app):
    """Until the budgets over these pods have counted them as they now are."""
    pods = team.api.list("v1", "Pod", team.namespace, labelSelector=f"app={app}")
    ready = sum(each["status"] == "True" for pod in pods for each in pod["status"].get("conditions", []))

    def has_counted(each):
        status = each["status"]
        if status.get("conditions", [{}])[0].get("reason") == "SyncFailed":
            return True
        return (
            status.get("observedGeneration") == each["metadata"]["generation"]
            and status["currentHealthy"] == ready
        )

    def budgets():
        stored = team.api.list("policy/v1", "PodDisruptionBudget", team.namespace)
        return [each for each in stored if each["spec"]["selector"]["matchLabels"]["app"] == app]

    if len(budgets()) == 1:  # Of several, the status does not matter and is not kept up to date.
        wait_until(lambda: all(map(has_counted, budgets())), "the budgets' status")


def is_evicted(team, pod):
    eviction = identify("policy/v1", "Eviction", pod["metadata"]["name"], team.namespace)
    response = team.api.request("POST", team.api.path(pod, "eviction"), eviction, dry_run=True)
    assert response.status in (201, 429, 500), response.text
    return response.ok


@pytest.mark.parametrize("seed", [0, *(pytest.param(each, marks=pytest.mark.soak) for each in range(1, 10))])
def test_it_agrees_with_dry_run_evictions(real, seed):
    chance, team = random.Random(seed), Team(real)
    name = own_node(team)
    apps = {f"app{number}": chance.randint(1, 3) for number in range(30)}
    team.create(*(workload(app, replicas, nodeName=name) for app, replicas in apps.items()))
    pods = sorted(team.pods(sum(apps.values())), key=lambda pod: pod["metadata"]["labels"]["app"])
    for pod in pods:
        team.report([pod], chance.choice([READY, READY, READY, UNREADY, UNREADY, {"phase": "Pending"}]))
    for app in apps:
        for number in range(chance.choice([0, 1, 1, 1, 1, 1, 2])):
            policy = chance.choice([{}, {}, {"unhealthyPodEvictionPolicy": "AlwaysAllow"}])
            team.create(budget(f"{app}-{number}", app, **chance.choice(BOUNDS), **policy))
    for app in apps:
        settle(team, app)

    refused = [pod["metadata"] for pod in pods if not is_evicted(team, pod)]
    causes = team.causes(f"node/{name}")
    said = " ".join(each["message"] for each in causes)
    assert 5 < len(refused) < len(pods) - 5
    assert [pod["metadata"] for pod in pods if pod["metadata"]["name"] in said] == refused
    assert {each["name"].split("-")[0] for each in causes} == {each["labels"]["app"] for each in refused}


def test_the_remedy_names_the_policy_only_where_it_is_the_cure(team):
    name = own_node(team)
    team.create(workload(nodeName=name), workload("agent", kind="DaemonSet", nodeSelector={"no": "node"}))
    pods = team.pods(2)
    team.report(pods, READY)
    (stored,) = team.create(budget(minAvailable=2))
    settle(team, "web")
    (cause,) = team.causes(f"node/{name}")
    assert cause["rule"] == "pdb-blocks-drain" and "unhealthyPodEvictionPolicy" not in cause["message"]

    team.api.patch(stored, {"spec": {"minAvailable": 1}}).check()
    team.report(pods, UNREADY)
    settle(team, "web")
    (cause,) = team.causes(f"node/{name}")
    assert cause["rule"] is None and "unhealthyPodEvictionPolicy: AlwaysAllow" in cause["message"]

    team.api.patch(stored, {"spec": {"unhealthyPodEvictionPolicy": "AlwaysAllow"}}).check()
    assert team.causes(f"node/{name}") == [] and is_evicted(team, pods[0])


def test_an_operators_pod_is_refused_and_a_daemon_sets_is_left_alone(team):
    name = own_node(team)
    (agent,) = team.create(workload("agent", kind="DaemonSet", nodeSelector={"kubernetes.io/hostname": name}))
    team.api.patch(identify("v1", "Node", name), {"metadata": {"labels": {"kubernetes.io/hostname": name}}})
    wait_until(lambda: team.pods(1)[0]["spec"].get("nodeName"), "the DaemonSet's pod")
    (operator,) = team.create(identify("v1", "ConfigMap", "database"))
    pod = identify("v1", "Pod", "db-1") | {"spec": agent["spec"]["template"]["spec"] | {"nodeName": name}}
    owner = {"apiVersion": "v1", "kind": "ConfigMap", "name": "database", "uid": operator["metadata"]["uid"]}
    pod["metadata"] |= {"labels": {"app": "db"}, "ownerReferences": [owner | {"controller": True}]}
    team.create(pod)
    team.report(team.pods(2), READY)
    team.create(budget("db", "db", maxUnavailable=1), budget("agent", "agent", minAvailable=1))
    settle(team, "db")
    assert [(each["name"], "db-1" in each["message"]) for each in team.causes(f"node/{name}")] == [
        ("db", True)
    ]


def test_pods_that_never_end_hang_a_drain(team, monkeypatch):
    name = own_node(team)
    stored = identify("v1", "Node", name)
    team.create(workload(replicas=3, nodeName=name, terminationGracePeriodSeconds=1))
    pods = team.pods(3)
    team.report(pods, READY)
    monkeypatch.setattr("webhook.why.status._OVERDUE", timedelta(minutes=-1))
    for pod in pods:
        team.api.delete(pod).check()
    assert [(each["kind"], each["count"]) for each in team.causes(f"node/{name}")] == [("Pod", 3)]

    silent = {"type": "Ready", "status": "Unknown", "reason": "NodeStatusUnknown"}
    team.api.patch(stored, {"status": {"conditions": [silent]}}, "status").check()
    answer = team.answer(f"node/{name}")
    assert "out-of-service" in str(answer["tree"])
    assert [each["kind"] for each in answer["causes"]] == ["Pod"]
    taint = {"key": "node.kubernetes.io/out-of-service", "effect": "NoExecute"}
    team.api.patch(stored, {"spec": {"taints": [taint]}}).check()
    assert "out-of-service" not in str(team.answer(f"node/{name}"))


@pytest.mark.soak
def test_it_agrees_with_recorded_evictions(real):
    for case in cases("evictions"):
        team = Team(real)
        name, count = own_node(team), 0
        for body in case["objects"]:
            if template := body.get("spec", {}).get("template"):
                template["spec"]["nodeName"] = name
                count += body["spec"].get("replicas", body["spec"].get("parallelism", 1))
        team.create(*case["objects"])
        team.report(team.pods(count) if count else (), READY)

        def agrees(team=team, name=name, case=case):
            budgets = team.answer(f"node/{name}")["tree"]["needs"]
            groups = [pods for each in budgets for pods in each["needs"]]
            is_refused = any(pods["state"].endswith("refused") for pods in groups)
            stored = team.api.list("policy/v1", "PodDisruptionBudget", team.namespace)
            allowed = {each["metadata"]["name"]: each["status"]["disruptionsAllowed"] for each in stored}
            is_settled = allowed == {key: each["disruptionsAllowed"] for key, each in case["budgets"].items()}
            # The controller keeps only one of a pod's budgets up to date.
            is_settled |= "several budgets" in case["eviction"].values()
            return is_settled and is_refused == (set(case["eviction"].values()) - {"evicted"} != set())

        wait_until(agrees, case["id"], 20)
