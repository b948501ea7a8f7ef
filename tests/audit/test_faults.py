"""An audit outlasts what a busy cluster does, and never calls a failure a success."""

import json
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPSConnection

import pytest

from hack.cluster import NAMESPACE, identify, wait_until
from tests.objects import assert_one_line_failure, config_map, draftmark, owner_reference
from webhook.audit.run import run_audit
from webhook.cluster import client
from webhook.cluster.login.credentials import Credentials
from webhook.config import Config
from webhook.engine import Engine
from webhook.kube.discovery import WELL_KNOWN

FLOW_CONTROL = "flowcontrol.apiserver.k8s.io/v1"


def test_an_expired_continue_token(still):
    namespace = still.new_namespace()
    names = [f"map-{number}" for number in range(6)]
    for name in names:
        still.api.create(config_map(name, namespace=namespace)).check()
    path = f"/api/v1/namespaces/{namespace}/configmaps"
    cluster = client.Cluster(Credentials(still.auditor))
    listing = cluster.list(WELL_KNOWN["v1", "ConfigMap"], {}, namespace, size=2)
    first = next(listing)
    later_token = still.api.request("GET", path, limit=2).check()["metadata"]["continue"]

    def expired():
        still.api.create(config_map("", generateName="churn-")).check()
        return still.api.request("GET", path, **{"continue": later_token, "limit": 2}).status == 410

    wait_until(expired, "etcd to be compacted")
    assert [each["metadata"]["name"] for each in (first, *listing)] == names


def allow_one_request_at_a_time(plane, account):
    limited = {"nominalConcurrencyShares": 0, "borrowingLimitPercent": 0, "limitResponse": {"type": "Reject"}}
    level = identify(FLOW_CONTROL, "PriorityLevelConfiguration", "tight")
    plane.api.create(level | {"spec": {"type": "Limited", "limited": limited}}).check()
    everything = {"verbs": ["*"], "apiGroups": ["*"], "resources": ["*"], "namespaces": ["*"]}
    rule = {
        "subjects": [{"kind": "ServiceAccount", "serviceAccount": {"namespace": NAMESPACE, "name": account}}],
        "resourceRules": [everything | {"clusterScope": True}],
    }
    spec = {"matchingPrecedence": 2, "priorityLevelConfiguration": {"name": "tight"}, "rules": [rule]}
    schema = plane.api.create(identify(FLOW_CONTROL, "FlowSchema", "tight") | {"spec": spec}).check()

    def has_found_its_level():
        conditions = plane.api.get(schema).check()["status"].get("conditions", [])
        return any((each["type"], each["status"]) == ("Dangling", "False") for each in conditions)

    wait_until(has_found_its_level, "the FlowSchema to take effect")
    return schema


def test_too_many_requests(still, audit):
    namespace = still.new_namespace()
    still.api.create(config_map(namespace=namespace)).check()

    def flow_metric(name):
        return still.metric(f"apiserver_flowcontrol_{name}", flow_schema="tight")

    schema = allow_one_request_at_a_time(still, "draftmark-audit")
    # A request whose body never comes holds the only seat.
    holder = HTTPSConnection(still.host, still.port, context=ssl.create_default_context(cafile=still.ca))
    headers = {
        "Authorization": f"Bearer {still.token_for(NAMESPACE, 'draftmark-audit')}",
        "Content-Length": "9",
    }
    with ThreadPoolExecutor(1) as pool:
        try:
            holder.request("POST", "/apis/authentication.k8s.io/v1/selfsubjectreviews", headers=headers)
            wait_until(lambda: flow_metric("current_executing_requests"), "the seat to be taken")
            running = pool.submit(audit, "-n", namespace)
            wait_until(lambda: flow_metric("rejected_requests_total"), "the audit to be turned away")
        finally:
            holder.close()
            still.api.delete(schema).check()
    result = running.result()
    assert (result.returncode, result.report["objects"], result.report["errors"]) == (0, 1, [])


def test_a_broken_aggregated_api(still, audit):
    namespace = still.new_namespace()
    service = identify("apiregistration.k8s.io/v1", "APIService", "v1.broken.example.com")
    service["spec"] = {
        "group": "broken.example.com",
        "version": "v1",
        "groupPriorityMinimum": 100,
        "versionPriority": 100,
        "service": {"namespace": namespace, "name": "absent"},
    }
    owner = {"apiVersion": "broken.example.com/v1", "kind": "Thing", "name": "owner", "uid": "owner"}
    still.api.create(config_map(namespace=namespace, ownerReferences=[owner])).check()
    still.api.create(service).check()
    try:
        wait_until(lambda: "broken.example.com" in still.api.request("GET", "/apis").text, "discovery")
        result = audit("-n", namespace)
    finally:
        still.api.delete(service).check()
    assert (result.returncode, result.report["findings"]) == (0, [])
    assert "broken.example.com/v1" in {each.get("apiVersion") for each in result.report["skipped"]}


def test_objects_that_come_and_go_during_the_scan_are_no_findings(still):
    """ConfigMaps are listed before ServiceAccounts, and both change in between."""
    api, namespace = still.api, still.new_namespace()

    def owned(kind, name, owner):
        body = identify("v1", kind, name, namespace)
        body["metadata"]["ownerReferences"] = [owner_reference(owner)]
        return api.create(body).check()

    leaving_owner = api.create(identify("v1", "ServiceAccount", "leaving", namespace)).check()
    leaving = owned("ConfigMap", "leaving", leaving_owner)

    def meddle(done, total, kind, objects):
        if kind == "serviceaccounts":
            owned("ServiceAccount", "late", api.create(config_map("late", namespace=namespace)).check())
            api.delete(leaving_owner).check()
            api.delete(leaving).check()

    cluster = client.Cluster(Credentials(still.auditor))
    report = run_audit(cluster, Engine(Config()), namespace, meddle).report
    assert (report.objects, report.findings) == (2, [])


def changed_kubeconfig(plane, folder, cluster=None, user=None):
    config = json.loads(plane.kubeconfig.read_text())
    config["clusters"][0]["cluster"] |= cluster or {}
    config["users"][0]["user"] |= user or {}
    (folder / "kubeconfig").write_text(json.dumps(config))
    return folder / "kubeconfig"


def test_an_unreachable_cluster(still, tmp_path):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"https://127.0.0.1:{closed.getsockname()[1]}"
        result = draftmark("audit", "--kubeconfig", changed_kubeconfig(still, tmp_path, {"server": url}))
    assert_one_line_failure(result, "cannot reach", url)


def test_a_token_that_is_not_accepted(still, tmp_path):
    result = draftmark("audit", "--kubeconfig", changed_kubeconfig(still, tmp_path, user={"token": "wrong"}))
    assert_one_line_failure(result, "401")


def test_no_permission_at_all(still):
    still.api.create(identify("v1", "ServiceAccount", "powerless")).check()
    result = draftmark("audit", "--kubeconfig", still.kubeconfig_for("default", "powerless"))
    assert_one_line_failure(result, "may not list anything")


def test_a_context_or_namespace_that_does_not_exist(still, audit):
    assert_one_line_failure(draftmark("audit", "--kubeconfig", still.auditor, "--context", "prod"), "prod")
    assert_one_line_failure(draftmark("audit", "--kubeconfig", still.auditor, "-n", ".."), "no namespace")
    result = audit("-n", "absent")
    assert result.returncode == 2 and "no object found" in result.stderr


@pytest.mark.parametrize("content", [None, "", "{", "[1]", "clusters: 3", "\0"])
def test_a_bad_kubeconfig(tmp_path, content):
    file = tmp_path / "kubeconfig"
    if content is not None:
        file.write_text(content)
    assert_one_line_failure(draftmark("audit", "--kubeconfig", file), file)


def test_in_cluster_outside_a_cluster():
    assert_one_line_failure(draftmark("audit", "--in-cluster"), "service account")
