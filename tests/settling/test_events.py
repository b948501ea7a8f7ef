"""Events on a real control plane, with two replicas of two workers."""

import json
import select
import socket
from functools import partial
from itertools import product

from hack.cluster import Webhook, identify, wait_until
from hack.cluster.install import CONFIGURATIONS, managed_flags
from tests import objects
from tests.access.build import account, binding
from tests.between import build
from tests.scraping import scrape, scraper_account
from tests.settling.live import Tenant, events_in, needing, outcomes

SETTINGS = identify("v1", "ConfigMap", "settings")


def warned_lines(replicas, namespace):
    lines = (json.loads(line) for each in replicas for line in each.log.splitlines() if '"warned"' in line)
    return [line for line in lines if line["namespace"] == namespace]


def review_of(body, operation="CREATE", old=None):
    request = {"uid": "1", "operation": operation, "object": body, "oldObject": old}
    return {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}


def warnings_of(replica, path, review):
    return replica.post(path, review).body["response"].get("warnings")


def test_each_fault_that_stays_is_one_event_and_a_mended_one_is_none(fleet, tenant):
    tenant.create(needing("absent", "stays"))
    tenant.create(needing("settings", "mended"))
    tenant.create(SETTINGS)
    tenant.api.delete(tenant.create(needing("absent", "deleted"))).check()
    tenant.create(needing("absent", "tried"), dry_run=True)
    tenant.create(needing("absent", "excepted"))
    tenant.api.as_user("exempt-user", "system:masters").create(tenant.own(needing("absent", "free"))).check()
    unnamed = build.pod("", {"app": "pod"})
    unnamed["metadata"] = {"generateName": "made-"}
    unnamed["spec"]["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "absent"}}]
    wait_until(lambda: tenant.api.get(identify("v1", "ServiceAccount", "default", tenant.name)).ok, "account")
    pod = tenant.create(unnamed)["metadata"]["name"]
    # The workload's write brings about the fault of the budget.
    tenant.create(build.budget("blocks", {"app": "small"}, minAvailable=2))
    tenant.wait_for_a_warning(build.deployment(2, "small"))
    tenant.create(build.deployment(2, "small"))
    tenant.create(build.budget("later", {"app": "scaled"}, minAvailable=2))
    tenant.wait_for_a_warning(build.deployment(2, "scaled"))
    scaled = tenant.create(build.deployment(3, "scaled"))
    tenant.api.patch(scaled, {"spec": {"replicas": 2}}, "scale").check()
    # It is refused after admission, as it exists.
    tenant.create(build.deployment(2, "sound"))
    assert tenant.api.create(tenant.own(needing("absent", "sound"))).status == 409
    quiet = [Tenant(fleet, prefix) for prefix in ("exempt-", "off-")]
    for each in quiet:
        each.create(needing("absent"))
    denied = Tenant(fleet, "deny-")
    denied.create(build.deployment(2))
    blocking = denied.own(build.budget(maxUnavailable=0))
    wait_until(lambda: not denied.api.create(blocking, dry_run=True).ok, "the watch")
    assert denied.api.create(blocking).status == 403
    tenant.settle()

    wait_until(lambda: len(tenant.events()) >= 4, "the Events")
    assert tenant.reported() == [
        ("PdbBlocksDrain", "blocks"),
        ("PdbBlocksDrain", "later"),
        ("PodReference", pod),
        ("PodReference", "stays"),
    ]
    assert [each.reported() for each in (*quiet, denied)] == [[], [], []]
    for command in (("events", "--for", "deployment/stays"), ("describe", "deployment", "stays")):
        shown = tenant.plane.kubectl(*command, "-n", tenant.name).stdout
        (line,) = [line for line in shown.splitlines() if "PodReference" in line]
        assert "Warning" in line and 'ConfigMap "absent" does not exist' in line
        assert line.endswith("create it, or correct the name, or set optional: true [pod-reference]")


def test_every_replica_is_written_to_and_one_event_follows_until_the_fault_returns(fleet, tenant):
    def write_through_each_replica():
        """The API server keeps to one connection, so this makes its call, with its proof."""
        path = tenant.api.get(CONFIGURATIONS[1]).check()["webhooks"][1]["clientConfig"]["service"]["path"]
        for replica, name in product(fleet.replicas, ("first", "second")):
            stored = tenant.api.get(tenant.own(build.budget(name))).check()
            update = review_of(build.changed(stored, maxUnavailable=2), "UPDATE", stored)
            warnings = wait_until(partial(warnings_of, replica, path, update), "this replica's watch")
            assert "[pdb-overlap]" in warnings[0]

    tenant.create(build.deployment(2))
    tenant.create(build.budget("first", maxUnavailable=1))
    second = build.budget("second", maxUnavailable=1)
    tenant.create(second)
    write_through_each_replica()
    tenant.settle()
    assert [reason for reason, _ in tenant.reported()] == ["PdbOverlap"]

    assert tenant.api.create(tenant.own(second)).status == 409
    write_through_each_replica()
    tenant.settle()
    (event,) = tenant.events()

    tenant.api.delete(event).check()  # As when it expires.
    write_through_each_replica()
    tenant.settle()
    assert len(tenant.events()) == 1

    tenant.api.delete(tenant.own(second)).check()
    tenant.create(second)
    write_through_each_replica()
    tenant.settle()
    assert [reason for reason, _ in tenant.reported()] == ["PdbOverlap"] * 2


def test_a_deletion_settles_on_each_user_that_stays(tenant):
    settings, other = tenant.create(SETTINGS), tenant.create(identify("v1", "ConfigMap", "other"))
    users = [tenant.create(needing("settings", name)) for name in ("first", "second", "leaves")]
    tenant.create(needing("other", "spared"))
    wait_until(lambda: tenant.api.delete(other, dry_run=True).warnings, "the watch to have the last user")
    assert tenant.api.delete(settings).warnings
    tenant.api.delete(users[-1]).check()
    tenant.settle()
    wait_until(lambda: len(tenant.events()) >= 2, "the Events")
    assert tenant.reported() == [("PodReference", "first"), ("PodReference", "second")]


def test_a_held_fault_is_not_lost_when_what_was_missing_comes_without_the_key(tenant):
    variable = {"name": "MODE", "valueFrom": {"configMapKeyRef": {"name": "settings", "key": "mode"}}}
    tenant.create(build.deployment(2, containers=[build.container(env=[variable])]))
    tenant.create(SETTINGS)
    (event,) = wait_until(tenant.events, "the Event")
    assert 'no key "mode"' in event["note"]


def test_a_fault_that_grows_is_still_one(tenant):
    tenant.create(build.deployment(2))
    tenant.wait_for_a_warning(build.budget(minAvailable=2))
    budget = tenant.create(build.budget(minAvailable=2))
    wait_until(tenant.events, "the Event")
    assert tenant.api.patch(budget, {"spec": {"minAvailable": 3}}).warnings
    tenant.settle()
    assert tenant.reported() == [("PdbBlocksDrain", "keep")]


def test_a_quota_counts_the_pods_that_were_made_once(tenant):
    quota = tenant.create(identify("v1", "ResourceQuota", "team") | {"spec": {"hard": {"pods": "5"}}})
    tenant.create(build.deployment(2, "other"))
    wait_until(lambda: tenant.api.get(quota).check()["status"].get("used") == {"pods": "2"}, "two pods")
    tenant.create(build.deployment(4))
    (event,) = wait_until(tenant.events, "the Event")
    assert event["regarding"]["name"] == "web" and "3 of 4 replicas fit" in event["note"]


def test_slow_events_hold_up_no_review_and_no_other_namespace(fleet, tenant):
    """Another webhook, which never answers, is asked about this namespace's Events."""
    with socket.create_server(("127.0.0.1", 0)) as silent:
        rule = {"apiGroups": ["events.k8s.io"], "apiVersions": ["v1"], "resources": ["events"]}
        hook = {
            "name": "silent.example.com",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "None",
            "timeoutSeconds": 4,
            "matchPolicy": "Exact",
            "clientConfig": {"url": f"https://127.0.0.1:{silent.getsockname()[1]}"},
            "namespaceSelector": {"matchLabels": {"kubernetes.io/metadata.name": tenant.name}},
            "rules": [rule | {"operations": ["CREATE"]}],
        }
        slow = identify("admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "silent")
        tenant.api.create(slow | {"webhooks": [hook]}).check()
        other = Tenant(fleet)
        tenant.create(needing("absent"))
        assert select.select([silent], [], [], 60)[0]
        assert tenant.api.create(tenant.own(build.budget(maxUnavailable=0)), dry_run=True).warnings
        other.create(needing("absent"))
        wait_until(other.events, "the other namespace's Event")
        wait_until(lambda: outcomes(fleet.replicas, "timeout"), "the metric")
        assert tenant.events() == []
        tenant.api.delete(slow).check()
    wait_until(tenant.events, "a later attempt")
    assert tenant.reported() == [("PodReference", "web")]


def test_a_held_finding_is_counted_and_logged_with_its_event_and_a_dry_run_never(fleet, tenant):
    token = tenant.plane.token_for("draftmark-system", scraper_account(tenant.plane))

    def counted():
        lines = (line for each in fleet.replicas for line in scrape(each, token).splitlines())
        return sum(float(line.split()[-1]) for line in lines if f'namespace="{tenant.name}"' in line)

    tenant.create(build.deployment(2, "small"))
    told = build.budget("blocks", {"app": "small"}, maxUnavailable=0)
    tenant.wait_for_a_warning(told)
    assert (counted(), warned_lines(fleet.replicas, tenant.name)) == (0, [])
    tenant.create(told)
    assert counted() == 1
    assert not tenant.api.create(tenant.own(needing("absent"))).warnings
    tenant.settle()
    wait_until(lambda: len(warned_lines(fleet.replicas, tenant.name)) == 2, "the held finding's line")
    lines = warned_lines(fleet.replicas, tenant.name)
    assert {line["name"]: line.get("held") for line in lines} == {"blocks": None, "web": True}
    assert counted() == len(tenant.events()) == 2


def test_the_event_of_a_cluster_scoped_object_names_no_namespaced_one(tenant):
    owner = tenant.create(identify("v1", "ConfigMap", "private-name"))
    role = identify("rbac.authorization.k8s.io/v1", "ClusterRole", tenant.name)
    role = build.with_metadata(role, ownerReferences=[objects.owner_reference(owner)])
    operator = tenant.api.as_user("system:serviceaccount:default:operator", "system:masters")
    assert "private-name" in operator.create(role).warnings[0]
    (event,) = wait_until(lambda: events_in(tenant.plane, "default"), "the Event")
    assert (event["regarding"]["name"], event["reason"]) == (tenant.name, "OwnerScope")
    assert event["note"].endswith("[owner-scope]") and "private-name" not in json.dumps(event)


def test_a_caller_with_no_proof_causes_nothing(fleet, tenant):
    slip = build.deployment(2, containers=[build.container(resources={"requests": {"memory": "100m"}})])
    stored = tenant.api.as_user("exempt-user", "system:masters").create(tenant.own(slip)).check()
    for replica in fleet.replicas:
        assert replica.post("/validate", review_of(stored)).body["response"]["warnings"]
    tenant.settle()
    assert tenant.events() == []


def test_with_events_off_or_forbidden_a_held_fault_is_still_logged(fleet, tenant):
    plane = tenant.plane
    stored = tenant.api.as_user("exempt-user", "system:masters").create(tenant.own(needing("absent"))).check()
    viewer = plane.kubeconfig_for("draftmark-system", scraper_account(plane, role="view"))
    flags = ("--trust-callers", "--workers=1", "--settle=0")
    for access, refused in (((*managed_flags(plane)[:2], "--no-events"), 0), (("--kubeconfig", viewer), 1)):
        with Webhook(*flags, *access) as webhook:
            assert webhook.post("/validate", review_of(stored)).body["response"] == {
                "uid": "1",
                "allowed": True,
            }
            wait_until(lambda: warned_lines([webhook], tenant.name), "the log line")
            assert outcomes([webhook]) == outcomes([webhook], "refused") == refused
    assert tenant.events() == []


def test_it_may_create_events_and_change_none(tenant):
    def may(verb, resource):
        account = "--as=system:serviceaccount:draftmark-system:draftmark"
        return tenant.plane.kubectl("auth", "can-i", verb, resource, account, check=False).returncode == 0

    assert may("create", "events.events.k8s.io")
    assert not any(may(verb, "events.events.k8s.io") for verb in ("patch", "update", "delete"))


def test_the_event_of_a_cluster_role_binding_does_not_name_its_account(tenant):
    name = f"binds-{tenant.name}"
    stored = tenant.api.create(binding(name, "", account("private", tenant.name))).check()

    def its_events():
        return [each for each in events_in(tenant.plane, "default") if each["regarding"]["name"] == name]

    (event,) = wait_until(its_events, "the Event")
    assert event["note"].endswith("[binding-reference]")
    assert "private" not in event["note"] and tenant.name not in event["note"]
    tenant.api.delete(stored).check()
