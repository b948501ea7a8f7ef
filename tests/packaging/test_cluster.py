"""Each way to install, on a real control plane. A local process with the pod's arguments is the pod."""

import base64
import json
import os
import subprocess
import sys

import pytest

from hack.cluster import NAMESPACE, Webhook, identify, make_certs, wait_until
from hack.cluster.crds import schemaless
from hack.cluster.install import CONFIGURATIONS, set_in_every_hook, wait_until_called
from tests.docs.pages import blocks, page
from tests.objects import config_map, deployment, draftmark, job, owner_reference, review
from tests.packaging.manifests import CERT_MANAGER, CHART, FAIL_CLOSED, MANIFESTS, NAMED
from tests.packaging.nodes import node_writes

RESTRICTED = {f"pod-security.kubernetes.io/{mode}": "restricted" for mode in ("enforce", "warn")}
ORPHAN = config_map(ownerReferences=[{"apiVersion": "v1", "kind": "Pod", "name": "gone", "uid": "gone"}])
# Draftmark, but once it is ready it neither polls nor lists again, so only an event of the watch wakes it.
WITHOUT_POLLING = """
from gevent import monkey

monkey.patch_socket()
monkey.patch_ssl()

from webhook.cli.main import main
from webhook.cluster import doorbell
from webhook.tls import manager

assert manager._POLL_SECONDS and doorbell._LONGEST_RETRY_SECONDS
manager._POLL_SECONDS = doorbell._LONGEST_RETRY_SECONDS = 24 * 3600
main()
"""


@pytest.fixture(scope="module")
def private_plane(new_plane, tmp_path_factory):
    """As GKE does, it admits a system priority class only under a quota."""
    scope = {"scopeName": "PriorityClass", "operator": "In", "values": ["system-cluster-critical"]}
    version = {"apiVersion": "apiserver.config.k8s.io/v1"}
    limited = [{"resource": "pods", "matchScopes": [scope]}]
    quota = version | {"kind": "ResourceQuotaConfiguration", "limitedResources": limited}
    plugins = [{"name": "ResourceQuota", "configuration": quota}]
    file = tmp_path_factory.mktemp("admission") / "config.json"
    file.write_text(json.dumps(version | {"kind": "AdmissionConfiguration", "plugins": plugins}))
    with new_plane(api_flags=[f"--admission-control-config-file={file}"]) as plane:
        plane.define(*(schemaless("cert-manager.io", kind, ("v1",)) for kind in ("Issuer", "Certificate")))
        yield plane


@pytest.fixture
def plane(private_plane):
    """Left with nothing that the next install could trip over. Namespaces stay, as they are slow to go."""
    yield private_plane
    kinds = (
        ",".join(obj["kind"] for obj in CONFIGURATIONS)
        + ",ClusterRole,ClusterRoleBinding,Deployment,Secret,FlowSchema,PriorityLevelConfiguration"
    )
    private_plane.kubectl("delete", kinds, "-A", "--wait=false", "-l", "app.kubernetes.io/name=draftmark")


def apply(plane, folder, *flags):
    assert plane.kubectl("apply", "-k", folder, *flags).stderr == ""  # Warnings go there.


def serve(plane, namespace, tls_folder="", config=None):
    server = plane.api.get(identify("apps/v1", "Deployment", "draftmark", namespace)).check()
    _, *args = server["spec"]["template"]["spec"]["containers"][0]["args"]
    only_in_a_pod = ("--bind", "--in-cluster", "--config", "--shutdown-delay")
    kept = [
        arg.replace("/etc/draftmark-tls", tls_folder) for arg in args if not arg.startswith(only_in_a_pod)
    ]
    flags = [word for arg in kept for word in arg.split("=")]
    service = plane.api.get(identify("v1", "Service", "draftmark", namespace)).check()["spec"]
    return Webhook(
        *flags,
        f"--kubeconfig={plane.kubeconfig_for(namespace, 'draftmark')}",
        config=config
        or plane.api.get(identify("v1", "ConfigMap", "draftmark", namespace)).body["data"]["config.yaml"],
        host=service["clusterIP"],
        port=service["ports"][0]["port"],
    )


def assert_clamps_a_job(plane):
    wait_until_called(plane)
    stored = plane.api.create(job(parallelism=9, completions=2), dry_run=True).check()
    assert stored["spec"]["parallelism"] == 2


def assert_only_the_api_server_sees_the_cluster(plane, server):
    assert "[owner-missing]" in plane.api.create(ORPHAN, dry_run=True).message
    assert server.post("/validate", review(ORPHAN)).check()["response"]["allowed"]


def paths(plane):
    hooks = plane.api.get(CONFIGURATIONS[1]).check()["webhooks"]
    return [hook["clientConfig"]["service"].get("path") for hook in hooks]


def bundles(plane):
    return [plane.api.get(obj).check()["webhooks"][0]["clientConfig"]["caBundle"] for obj in CONFIGURATIONS]


def trust(plane, namespace):
    return plane.api.get(identify("v1", "Secret", "draftmark-ca", namespace)).check()["data"], bundles(plane)


def certificate_rights(plane):
    """Whether the webhook may read the CA, write it, and patch each configuration."""
    account = plane.api.as_user(f"system:serviceaccount:{NAMESPACE}:draftmark")
    secret = identify("v1", "Secret", "draftmark-ca", NAMESPACE)
    answers = [account.get(secret), account.replace(secret, dry_run=True)]
    answers += [account.patch(obj, {}, dry_run=True) for obj in CONFIGURATIONS]
    return [answer.status != 403 for answer in answers]


def test_applying_again_keeps_the_ca_the_bundles_and_the_proof(plane):
    apply(plane, MANIFESTS)
    with serve(plane, NAMESPACE) as server:
        assert_clamps_a_job(plane)
        assert_only_the_api_server_sees_the_cluster(plane, server)
    proof = paths(plane)[0]
    for flags in [(), ("--server-side",), ()]:
        apply(plane, MANIFESTS, *flags)
        assert paths(plane) == [proof] * 3
    # The webhook has stopped, so it cannot hide a reset by mending it.
    before = trust(plane, NAMESPACE)
    for folder, *flags in [(MANIFESTS,), (FAIL_CLOSED,), (MANIFESTS, "--server-side")]:
        apply(plane, folder, *flags)
        assert trust(plane, NAMESPACE) == before
        assert paths(plane)[1] == proof


def test_failing_closed_refuses_writes_but_not_its_own_pods(plane):
    apply(plane, FAIL_CLOSED, "--server-side", "--force-conflicts")
    wait_until(lambda: "failed calling webhook" in plane.api.create(job(), dry_run=True).message, "a refusal")

    # Pods are held to the namespace's Pod Security level, and need the quota.
    server = identify("apps/v1", "Deployment", "draftmark", NAMESPACE)
    wait_until(lambda: plane.api.get(server).body["status"].get("replicas") == 2, "the webhook's pods")
    audit = plane.kubectl("create", "job", "now", "--from=cronjob/draftmark-audit", "-n", NAMESPACE)
    assert audit.stderr == ""
    assert wait_until(lambda: plane.api.list("v1", "Pod", NAMESPACE, labelSelector="job-name=now"), "its pod")


def test_a_node_can_come_up_while_we_fail_closed_and_its_writes_are_judged_when_we_are_back(plane):
    apply(plane, FAIL_CLOSED, "--server-side", "--force-conflicts")
    wait_until(lambda: "failed calling webhook" in plane.api.create(job(), dry_run=True).message, "a refusal")
    writes = node_writes(plane)
    assert {name: answer.message for name, write in writes.items() if not (answer := write()).ok} == {}

    # A tenant still waits, and naming a node as a workload's owner is no way round.
    node = {"apiVersion": "v1", "kind": "Node", "name": "a", "uid": "a"}
    owned = config_map(ownerReferences=[owner_reference(plane.api.create(config_map("owner")).check())])
    for waits in (owned, deployment(metadata={"ownerReferences": [node]})):
        assert "failed calling webhook" in plane.api.create(waits, dry_run=True).message

    with serve(plane, NAMESPACE):
        wait_until(
            lambda: "[owner-" in writes["a CNI's node"](name="absent").message, "the open hook to answer"
        )
        assert [name for name, write in writes.items() if "[owner-" not in write(name="absent").message] == []


def test_switching_back_on_does_not_wait_for_the_next_poll(plane, kustomize, monkeypatch):
    monkeypatch.setattr("hack.cluster.webhook._DRAFTMARK", (sys.executable, "-c", WITHOUT_POLLING))

    def has_bundles(obj):
        return all("caBundle" in hook["clientConfig"] for hook in plane.api.get(obj).check()["webhooks"])

    apply(plane, FAIL_CLOSED, "--server-side", "--force-conflicts")
    bare = [obj for obj in kustomize(FAIL_CLOSED).values() if "webhooks" in obj]
    with serve(plane, NAMESPACE):
        for _ in range(2):
            for obj in bare:
                plane.api.delete(obj).check()
                plane.api.create(obj).check()
            wait_until(lambda: all(map(has_bundles, bare)), "the caBundles")
        assert_clamps_a_job(plane)


def test_named_resources_send_workloads_and_common_owned_kinds(plane):
    apply(plane, NAMED, "--server-side", "--force-conflicts")
    with serve(plane, NAMESPACE) as server:
        assert_clamps_a_job(plane)
        assert_only_the_api_server_sees_the_cluster(plane, server)


def test_lookups_have_their_own_priority_level_and_teams_can_read_their_reports(plane):
    apply(plane, MANIFESTS, "--server-side", "--force-conflicts")
    token = plane.token_for(NAMESPACE, "draftmark")

    def lookup_is_apart():
        plane.kubectl("get", "--raw=/api/v1/namespaces/default", f"--token={token}", check=False)
        return (
            plane.metric("apiserver_flowcontrol_dispatched_requests_total", priority_level="draftmark")
            > before
        )

    before = plane.metric("apiserver_flowcontrol_dispatched_requests_total", priority_level="draftmark")
    wait_until(lookup_is_apart, "a lookup in the webhook's own level")

    plane.define(schemaless("wgpolicyk8s.io", "PolicyReport", ("v1alpha2",)))
    namespace, member = plane.new_namespace(), plane.api.as_user("member")
    plane.kubectl("create", "rolebinding", "team", "--clusterrole=view", "--user=member", "-n", namespace)
    reports = "/apis/wgpolicyk8s.io/v1alpha2/namespaces/{}/policyreports"
    for name in ("draftmark", "scanner"):
        plane.api.create(identify("wgpolicyk8s.io/v1alpha2", "PolicyReport", name, namespace)).check()
    own = reports.format(namespace)
    wait_until(lambda: member.request("GET", f"{own}/draftmark").ok, "the team's report")
    assert len(member.request("GET", f"{own}?fieldSelector=metadata.name%3Ddraftmark").check()["items"]) == 1
    for path in (own, f"{own}/scanner", f"{reports.format('default')}/draftmark"):
        assert member.request("GET", path).status == 403


def test_the_printed_registration_sends_a_declared_kind_and_grants_the_reads(plane, tmp_path):
    plane.define(
        schemaless("example.org", "Pipeline", ("v1",)),
        schemaless("example.org", "Mouse", ("v1",), plural="mice"),
    )
    declared = {"apiVersion": "example.org/v1", "kind": "Pipeline", "pods": [{"template": "spec.driver"}]}
    capacity = {"nodes": [{"allocatable": {"cpu": 4, "memory": "16Gi"}}]}
    config = json.dumps({"workloads": [declared], "capacity": capacity})
    (tmp_path / "config.yaml").write_text(config)
    apply(plane, MANIFESTS, "--server-side", "--force-conflicts")
    flags = ("--config", tmp_path / "config.yaml", "--cluster", "--kubeconfig", plane.kubeconfig)
    printed = draftmark("registration", *flags)
    assert (printed.returncode, printed.stderr) == (0, "")
    plane.kubectl("apply", "--server-side", "-f", "-", input=printed.stdout)

    container = {"name": "main", "resources": {"requests": {"cpu": 64}}}
    pipeline = identify("example.org/v1", "Pipeline", "big") | {
        "spec": {"driver": {"spec": {"containers": [container]}}}
    }
    orphan = config_map(
        ownerReferences=[{"apiVersion": "example.org/v1", "kind": "Mouse", "name": "a", "uid": "a"}]
    )
    with serve(plane, NAMESPACE, config=config) as server:
        wait_until(
            lambda: "[pod-fit]" in "".join(plane.api.create(pipeline, dry_run=True).warnings), "a warning"
        )
        assert "[owner-missing]" in plane.api.create(orphan, dry_run=True).message
        assert 'draftmark_watch_synced{kind="pipelines.example.org"} 1.0' in server.get("/metrics").text


def test_cert_manager_takes_the_rights_away_and_its_pair_is_served(plane, tmp_path):
    apply(plane, MANIFESTS)
    wait_until(lambda: all(certificate_rights(plane)), "the base's rights")
    apply(plane, CERT_MANAGER)
    wait_until(lambda: certificate_rights(plane) == [False, False, False, True], "all but the proof's to go")

    # cert-manager's part: issue the Certificate that each configuration names, and inject its CA.
    annotations = [plane.api.get(obj).body["metadata"]["annotations"] for obj in CONFIGURATIONS]
    (source,) = {found["cert-manager.io/inject-ca-from"] for found in annotations}
    namespace, name = source.split("/")
    wanted = plane.api.get(identify("cert-manager.io/v1", "Certificate", name, namespace)).check()["spec"]
    make_certs(tmp_path, *wanted["dnsNames"])
    bundle = base64.b64encode((tmp_path / "ca.crt").read_bytes()).decode()
    set_in_every_hook(plane, "clientConfig/caBundle", bundle)

    with serve(plane, NAMESPACE, str(tmp_path)) as server:
        assert_clamps_a_job(plane)
        assert_only_the_api_server_sees_the_cluster(plane, server)
    before = paths(plane)
    apply(plane, CERT_MANAGER)
    assert paths(plane) == before
    assert bundles(plane) == [bundle, bundle]


@pytest.mark.parametrize("server_side", ["true", "false"], ids=["as-helm-4", "as-helm-3"])
def test_a_release_works_in_any_namespace_and_upgrades_keep_its_ca_and_proof(plane, helm, server_side):
    namespace = plane.new_namespace()
    plane.api.patch(identify("v1", "Namespace", namespace), {"metadata": {"labels": RESTRICTED}}).check()

    def release(**values):
        where = (f"--kubeconfig={plane.kubeconfig}", f"--namespace={namespace}")
        result = helm(
            "upgrade", "--install", "a", CHART, *where, f"--server-side={server_side}", values=values
        )
        assert result.stderr == ""

    release()
    with serve(plane, namespace) as server:
        assert_clamps_a_job(plane)
        assert_only_the_api_server_sees_the_cluster(plane, server)
    before, proof = trust(plane, namespace), paths(plane)[0]
    release(timeoutSeconds=4)
    assert paths(plane) == [proof] * 3
    release(failurePolicy="Fail", timeoutSeconds=5, excludedNamespaces=["kube-system"], replicaCount=3)
    assert plane.api.get(CONFIGURATIONS[0]).body["webhooks"][0]["failurePolicy"] == "Fail"
    assert trust(plane, namespace) == before
    assert paths(plane) == ["/validate", proof, proof]

    release(certManager={"enabled": True})
    assert plane.api.get(identify("v1", "Secret", "draftmark-ca", namespace)).status == 404
    assert not plane.api.get(identify("rbac.authorization.k8s.io/v1", "ClusterRole", "draftmark-certs")).body[
        "rules"
    ]


def test_the_rollout_pages_change_of_config_leaves_a_release_upgradable(plane, helm, tool, tmp_path):
    namespace = plane.new_namespace()
    release = ("draftmark", CHART, f"--kubeconfig={plane.kubeconfig}", f"--namespace={namespace}")
    helm("install", *release, values={"replicaCount": 3})
    (command,) = (block for block in blocks(page("rollout"), "sh") if "helm upgrade" in block)
    (tmp_path / "config.yaml").write_text(blocks(page("rollout"), "yaml")[0])
    (tmp_path / "manifests").symlink_to(MANIFESTS)
    path = os.pathsep.join([str(tool("helm").parent), os.defpath])
    env = {"PATH": path, "KUBECONFIG": str(plane.kubeconfig), "HOME": str(tmp_path)}
    script = command.replace(NAMESPACE, namespace)
    subprocess.run(["sh", "-ec", script], cwd=tmp_path, env=env, check=True, timeout=120)

    def config():
        return plane.api.get(identify("v1", "ConfigMap", "draftmark", namespace)).body["data"]["config.yaml"]

    assert "enforce: false" in config()
    assert (
        plane.api.get(identify("apps/v1", "Deployment", "draftmark", namespace)).body["spec"]["replicas"] == 3
    )
    helm("upgrade", *release, values={"config": {"enforce": True}})
    assert "enforce: true" in config()
