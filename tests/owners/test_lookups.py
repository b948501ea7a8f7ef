"""Looking owners up never gives a false denial, and never holds a review past its deadline."""

import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from kubernetes.config import incluster_config

from hack.cluster import NAMESPACE, Webhook, identify, wait_until
from hack.cluster.crds import schemaless
from tests.objects import config_map, metric, owner_reference, review
from webhook.cluster.client import Cluster
from webhook.cluster.login.credentials import Credentials
from webhook.kube.discovery import WELL_KNOWN

ABSENT = {"apiVersion": "v1", "kind": "ConfigMap", "name": "absent", "uid": "absent"}


def child(namespace, *references):
    return config_map("child", namespace=namespace, ownerReferences=list(references))


def submit(plane, namespace, *references):
    return plane.api.create(child(namespace, *references), dry_run=True)


def ask(server, *references):
    return server.post("/validate", review(child("default", *references))).check()["response"]


def unknown(server, reason):
    return metric(server, f'draftmark_unknown_lookups_total{{reason="{reason}"}}')


def test_an_owner_created_or_recreated_a_moment_ago_passes(guarded, namespace):
    def recreate(name):
        for _ in range(10):
            owner = guarded.api.create(config_map(name, namespace=namespace)).check()
            answer = submit(guarded, namespace, owner_reference(owner))
            assert answer.ok and not answer.warnings, answer
            guarded.api.delete(owner).check()
            assert submit(guarded, namespace, owner_reference(owner, uid="stale")).status == 403

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(recreate, "abcd"))


def test_an_owner_whose_crd_was_installed_a_moment_ago_passes(guarded, namespace):
    for number in range(2):
        group = f"fresh-{number}.example.com"
        owner = identify(f"{group}/v1", "Sprocket", "owner", namespace)
        reference = {"apiVersion": f"{group}/v1", "kind": "Sprocket", "name": "owner", "uid": "none"}
        for _ in range(4):  # So that both workers have seen it unserved.
            assert "[owner-kind]" in submit(guarded, namespace, reference).message

        guarded.api.create(schemaless(group, "Sprocket", ("v1",))).check()
        path = f"/apis/{group}/v1/namespaces/{namespace}/sprockets"
        created = wait_until(
            lambda path=path, owner=owner: (
                (made := guarded.api.request("POST", path, owner)).ok and made.body
            ),
            "the kind to be served",
        )
        answer = submit(guarded, namespace, owner_reference(created))
        assert answer.ok and "[owner-kind]" not in str(answer.warnings), answer


def test_a_forbidden_owner_is_unknown_until_its_kind_is_added_to_view(guarded, namespace):
    guarded.define(schemaless("private.example.com", "Vault", ("v1",)))
    reference = {"apiVersion": "private.example.com/v1", "kind": "Vault", "name": "absent", "uid": "absent"}
    before = unknown(guarded.webhook, "forbidden")
    assert submit(guarded, namespace, reference).ok
    assert unknown(guarded.webhook, "forbidden") == before + 1
    (warning,) = submit(guarded, namespace, reference).warnings
    assert "was not checked" in warning and warning.endswith("[owner-missing]")
    robot = guarded.api.as_user("system:serviceaccount:shop:operator", "system:masters")
    assert robot.create(child(namespace, reference), dry_run=True).warnings == []

    role = identify("rbac.authorization.k8s.io/v1", "ClusterRole", "view-vaults")
    role["metadata"]["labels"] = {"rbac.authorization.k8s.io/aggregate-to-view": "true"}
    role["rules"] = [
        {"apiGroups": ["private.example.com"], "resources": ["vaults"], "verbs": ["get", "list"]}
    ]
    guarded.api.create(role).check()
    wait_until(lambda: "[owner-missing]" in submit(guarded, namespace, reference).message, "the new right")


@pytest.mark.parametrize("account", ["draftmark", "draftmark-audit"])
def test_the_shipped_accounts_cannot_read_secrets_at_large(guarded, account):
    api = guarded.api.as_user(f"system:serviceaccount:{NAMESPACE}:{account}", "system:authenticated")
    assert api.request("GET", "/api/v1/secrets").status == 403
    assert api.get(identify("v1", "Secret", "any", "default")).status == 403
    assert api.get(identify("v1", "Secret", "other", NAMESPACE)).status == 403


def test_a_thousand_references_are_answered_within_the_timeout(guarded, namespace):
    references = [ABSENT | {"name": f"absent-{n}", "uid": f"absent-{n}"} for n in range(1000)]
    before = unknown(guarded.webhook, "limit")
    answer = submit(guarded, namespace, *references)  # The hooks fail closed, so a late answer is an error.
    assert answer.ok
    assert unknown(guarded.webhook, "limit") > before


@pytest.fixture(scope="module")
def lone_plane(new_plane):
    """One that a test may freeze, and where only the webhook reads ConfigMaps by name."""
    with new_plane(controller_manager=False) as plane:
        yield plane


@pytest.fixture(scope="module")
def server(lone_plane):
    with Webhook("--trust-callers", "--kubeconfig", lone_plane.kubeconfig, "--workers", "1") as server:
        yield server


def test_a_cached_owner_costs_no_api_call(lone_plane, server):
    def reads():
        return lone_plane.metric("apiserver_request_total", resource="configmaps", verb="GET")

    owner = lone_plane.api.create(config_map("cached")).check()
    before = reads()
    assert all(ask(server, owner_reference(owner))["allowed"] for _ in range(20))
    assert reads() == before + 1


def test_a_frozen_api_is_unknown(lone_plane, server):
    custom = ABSENT | {"apiVersion": "example.org/v1", "kind": "Sprocket", "uid": "other"}
    assert not ask(server, ABSENT)["allowed"] and not ask(server, custom)["allowed"]
    pid = lone_plane.processes["kube-apiserver"].pid
    os.kill(pid, signal.SIGSTOP)
    try:
        os.waitpid(pid, os.WUNTRACED)  # Its other threads run on until one has taken the signal.
        assert ask(server, ABSENT) == {"uid": "review-1", "allowed": True}
        assert ask(server, custom) == {"uid": "review-1", "allowed": True}
    finally:
        os.kill(pid, signal.SIGCONT)
    assert (unknown(server, "timeout"), unknown(server, "discovery")) == (1, 1)
    wait_until(lambda: not ask(server, ABSENT)["allowed"], "lookups to work again")


def test_a_rotated_token_is_picked_up(lone_plane, tmp_path):
    config = json.loads(lone_plane.kubeconfig.read_text())
    user = config["users"][0]["user"]
    token, file = user.pop("token"), tmp_path / "token"
    user["tokenFile"] = str(file)
    file.write_text("expired")
    (tmp_path / "kubeconfig").write_text(json.dumps(config))
    with Webhook("--trust-callers", "--kubeconfig", tmp_path / "kubeconfig", "--workers", "1") as server:
        assert ask(server, ABSENT)["allowed"]
        assert unknown(server, "forbidden") == 1
        file.write_text(token)
        wait_until(lambda: not ask(server, ABSENT)["allowed"], "the new token")


def test_so_is_a_pods_own_token(lone_plane, tmp_path, monkeypatch):
    token = tmp_path / "token"
    token.write_text("expired")
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(token))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(lone_plane.ca))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", lone_plane.host)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(lone_plane.port))
    cluster = Cluster(Credentials(in_cluster=True))
    token.write_text(json.loads(lone_plane.kubeconfig.read_text())["users"][0]["user"]["token"])
    assert cluster.get(WELL_KNOWN["v1", "Namespace"], "", "default", {})["metadata"]["name"] == "default"
