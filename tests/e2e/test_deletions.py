"""Deleting what is still in use, on the real control plane."""

import json
import os
import signal

import pytest

from hack.cluster import identify, install, wait_until
from hack.cluster.install import CONFIGURATIONS, answered_calls
from hack.cluster.process import descendants
from tests.between import build
from tests.between.live import Namespace, as_controller, rules_in, warning
from tests.objects import config_map, deployment, owner_reference
from tests.settling.live import events_in

HELM = {"meta.helm.sh/release-name": "shop", "meta.helm.sh/release-namespace": "shop"}
SETTINGS = config_map() | {"data": {"level": "1"}}
EXCEPTION = {"rule": "pod-reference", "name": "excepted", "reason": "it is being retired"}


@pytest.fixture(scope="module")
def closed(new_plane):
    """With no controllers, every call is one that a test caused, and a namespace stays terminating."""
    with new_plane(controller_manager=False) as plane:
        config = {"rules": {"pod-reference": "deny", "pdb-blocks-drain": "deny"}, "exceptions": [EXCEPTION]}
        plane.webhook = install(plane, "--settle=1", config=config, fail_closed=True)
        yield plane


@pytest.fixture
def shop(closed):
    return Namespace(closed)


def user(name="web", metadata=None, **pod):
    made = deployment(name, metadata)
    spec = made["spec"]["template"]["spec"]
    spec["containers"][0]["envFrom"] = [{"configMapRef": {"name": "settings"}}]
    spec |= pod
    return made


def trial(shop, stored, **options):
    return lambda: shop.plane.api.delete(stored, dry_run=True, **options)


def events(shop):
    return sorted((each["reason"], each["regarding"]["name"]) for each in events_in(shop.plane, shop.name))


def test_one_warning_names_the_users_and_each_gets_an_event(shop):
    settings, *_ = shop.store(SETTINGS, user("excepted"), user("api"), user("web"))
    wait_until(lambda: '"web"' in warning(trial(shop, settings), "pod-reference"), "the watch")
    answer = shop.plane.api.delete(settings)
    assert answer.ok
    assert answer.warnings == [
        'metadata.name: ConfigMap "settings" is still used by Deployment "api" and Deployment "web" '
        "(without it, the pod's containers cannot start); create it again, or change or delete what uses it "
        "[pod-reference]"
    ]
    wait_until(lambda: events(shop) == [("PodReference", "api"), ("PodReference", "web")], "two Events")


def test_deleting_a_collection_never_waits_for_us(shop):
    settings, *_ = shop.store(SETTINGS, config_map("unused"), user())
    warning(trial(shop, settings), "pod-reference")
    answer = shop.plane.api.request("DELETE", f"/api/v1/namespaces/{shop.name}/configmaps")
    assert answer.ok
    assert answer.warnings == []


def test_a_class_names_its_users_in_every_namespace(shop):
    other = Namespace(shop.plane)
    (urgent,) = shop.store(identify("scheduling.k8s.io/v1", "PriorityClass", "urgent") | {"value": 1})
    for each in (shop, other):
        each.store(user(priorityClassName="urgent"))
    names = [f'Deployment "web" of namespace "{each.name}"' for each in (shop, other)]
    wait_until(lambda: all(map(warning(trial(shop, urgent), "pod-reference").count, names)), "both")


def test_a_cluster_role_names_its_bindings_and_an_account_only_those_beside_it(shop):
    rbac = "rbac.authorization.k8s.io/v1"
    grant = {
        "roleRef": {"kind": "ClusterRole", "name": "reader"},
        "subjects": [{"kind": "ServiceAccount", "name": "robot", "namespace": shop.name}],
    }
    role, account, *_ = shop.store(
        identify(rbac, "ClusterRole", "reader"),
        identify("v1", "ServiceAccount", "robot"),
        identify(rbac, "ClusterRoleBinding", "everywhere") | grant,
        identify(rbac, "RoleBinding", "here") | grant,
    )
    names = ['ClusterRoleBinding "everywhere"', f'RoleBinding "here" of namespace "{shop.name}"']
    wait_until(lambda: all(map(warning(trial(shop, role), "binding-reference").count, names)), "both")
    said = warning(trial(shop, account), "binding-reference")
    assert 'RoleBinding "here"' in said and "everywhere" not in said
    shop.plane.api.delete(account).check()
    (event,) = wait_until(lambda: events_in(shop.plane, "default"), "an Event", timeout=20)
    assert (event["reason"], event["regarding"]["name"]) == ("BindingReference", "everywhere")
    assert "robot" not in event["note"]


def test_removing_a_key_that_is_used_until_the_namespace_terminates(shop):
    web = user()
    source = {"configMapKeyRef": {"name": "settings", "key": "level"}}
    web["spec"]["template"]["spec"]["containers"][0]["env"] = [{"name": "LEVEL", "valueFrom": source}]
    shop.store(SETTINGS, web)
    assert 'Deployment "web"' in warning(shop.patch(SETTINGS, {"data": None}), "pod-reference")
    shop.plane.api.delete(identify("v1", "Namespace", shop.name)).check()
    answer = shop.patch(SETTINGS, {"data": None})()
    assert answer.ok and not answer.warnings


def test_a_rule_that_only_consults_the_object_warns_and_never_denies(shop):
    budget = build.budget("shared", minAvailable=3)
    budget["spec"]["selector"] = {}
    web, *_ = shop.store(deployment("web", replicas=2), deployment("api", replicas=2), budget)
    assert 'PodDisruptionBudget "shared"' in warning(trial(shop, web), "pdb-blocks-drain")


def test_an_autoscalers_target(shop):
    web, _ = shop.store(deployment(), build.autoscaler())
    assert "HorizontalPodAutoscaler" in warning(trial(shop, web), "scale-target")
    assert not trial(shop, web, propagationPolicy="Orphan")().warnings


def test_a_services_last_pods_and_a_routes_service(shop):
    backend = {"defaultBackend": {"service": {"name": "front", "port": {"number": 80}}}}
    route = identify("networking.k8s.io/v1", "Ingress", "shop") | {"spec": backend}
    web, front, _ = shop.store(deployment(), build.service({"app": "web"}), route)
    assert 'still used by Ingress "shop"' in warning(trial(shop, front), "route-backend")
    assert 'still used by Service "front"' in warning(trial(shop, web), "selector-unmatched")
    (canary,) = shop.store(deployment() | {"metadata": {"name": "canary"}})
    wait_until(lambda: not trial(shop, web)().warnings, "the other match to count")
    for each in (web, canary):
        shop.plane.api.delete(each).check()
    assert wait_until(lambda: events(shop), "an Event", timeout=20) == [("SelectorUnmatched", "front")]


@pytest.mark.parametrize("done", ["finished", "hook"])
def test_a_job_that_has_done_its_work_is_not_missed(shop, done):
    job = build.job(labels={"app": "migrate"})
    if done == "hook":
        job = build.with_metadata(job, annotations={"helm.sh/hook": "pre-upgrade"})
    job, settings, *_ = shop.store(job, SETTINGS, build.service({"app": "migrate"}), user())
    warning(trial(shop, settings), "pod-reference")
    if done == "finished":
        assert 'still used by Service "front"' in warning(trial(shop, job), "selector-unmatched")
        conditions = [{"type": each, "status": "True"} for each in ("FailureTarget", "Failed")]
        status = json.dumps({"status": {"startTime": "2025-01-01T00:00:00Z", "conditions": conditions}})
        shop.plane.kubectl(
            "patch", "job/load", "-n", shop.name, "--subresource=status", "--type=merge", "-p", status
        )
    assert not rules_in(shop.plane.api.delete(job))
    shop.plane.api.delete(settings).check()  # Its Event comes after any of the Job.
    wait_until(lambda: ("PodReference", "web") in events(shop), "an Event", timeout=20)
    assert events(shop) == [("PodReference", "web")]


def test_within_a_release_it_is_held_until_it_has_settled(shop):
    marks = {"annotations": HELM}
    settings, _, pruned = shop.store(config_map(**marks), user("stays", marks), user("pruned", marks))
    (stranger,) = shop.store(user("stranger"))
    assert '"stays"' not in warning(trial(shop, settings), "pod-reference")
    for each in (stranger, settings, pruned):
        answer = shop.plane.api.delete(each)
        assert answer.ok and not answer.warnings
    assert wait_until(lambda: events(shop), "an Event") == [("PodReference", "stays")]


def test_a_user_that_goes_with_it_does_not_count(shop):
    settings, _ = shop.store(SETTINGS, user("web"))
    shop.store(user("owned", {"ownerReferences": [owner_reference(settings)]}), user("worker"))
    wait_until(lambda: '"worker"' in warning(trial(shop, settings), "pod-reference"), "the watch")
    assert '"owned"' not in warning(trial(shop, settings), "pod-reference")


def test_nothing_is_said_in_a_terminating_namespace(shop):
    settings, _ = shop.store(SETTINGS, user())
    warning(trial(shop, settings), "pod-reference")
    shop.plane.api.delete(identify("v1", "Namespace", shop.name)).check()
    answer = shop.plane.api.delete(settings)
    assert answer.ok and not answer.warnings


def test_secrets_pods_and_the_controllers_deletions_are_never_sent(shop):
    pod = identify("v1", "Pod", "web") | {"spec": user()["spec"]["template"]["spec"]}
    shop.store(identify("v1", "ServiceAccount", "default"))
    settings, *unsent = shop.store(SETTINGS, identify("v1", "Secret", "key"), pod)
    before = answered_calls(shop.plane)["validating"]
    for each in unsent:
        shop.plane.api.delete(each).check()
    for name in ("generic-garbage-collector", "namespace-controller", "ttl-after-finished-controller"):
        as_controller(shop.plane, name).delete(settings, dry_run=True).check()
    shop.plane.api.patch(settings, {"data": {"level": "2"}}).check()
    assert answered_calls(shop.plane)["validating"] == before
    shop.plane.api.patch(settings, {"data": None}).check()
    shop.plane.api.delete(settings).check()
    assert answered_calls(shop.plane)["validating"] == before + 2


def test_every_deletion_passes_with_the_replica_hung_or_down(shop):
    api, webhook = shop.plane.api, shop.plane.webhook
    settings, hung, down = shop.store(SETTINGS, user("hung"), user("down"))
    processes = [webhook.pid, *descendants(webhook.pid)]
    for pid in processes:
        os.kill(pid, signal.SIGSTOP)
    try:
        api.patch(settings, {"data": None}).check()
        api.delete(hung).check()
    finally:
        for pid in processes:
            os.kill(pid, signal.SIGCONT)
    webhook.stop(0)
    try:
        assert "failed calling webhook" in shop.create(user("refused"))().message
        api.delete(settings).check()
        api.delete(down).check()
    finally:
        webhook.start()
    hooks = api.get(CONFIGURATIONS[1]).check()["webhooks"]
    deleting = [each for each in hooks if any("DELETE" in rule["operations"] for rule in each["rules"])]
    assert [(each["failurePolicy"], each["timeoutSeconds"]) for each in deleting] == [("Ignore", 1)]
