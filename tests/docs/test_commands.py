"""The manual's commands, typed into a shell that has a real cluster."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from hack import ROOT
from hack.cluster import Webhook, identify, install, wait_until
from hack.cluster.install import CONFIGURATIONS, NAMESPACE, wait_until_called
from tests.docs.pages import PAGES, blocks, page, section
from tests.objects import config_map, job, review
from webhook.tls.secret import decode_bundle


@pytest.fixture(scope="module")
def cluster(new_plane):
    """The tests take it apart in their order, so it is their own."""
    with new_plane() as plane:
        plane.webhook = install(plane)
        yield plane


@pytest.fixture
def shell(cluster, tool):
    path = os.pathsep.join([str(tool("kubectl").parent), str(Path(sys.executable).parent), os.defpath])
    env = {"PATH": path, "KUBECONFIG": str(cluster.kubeconfig), "HOME": str(cluster.dir)}

    def run(script, status=0):
        result = subprocess.run(
            ["sh", "-ec", script], cwd=ROOT, env=env, capture_output=True, text=True, timeout=120
        )
        assert result.returncode == status, result
        return result.stdout + result.stderr

    return run


def operation(heading):
    return blocks(section(page("operations"), heading), "sh")[0]


def test_the_readmes_warnings_are_real(shell):
    examples = "".join(blocks(PAGES[0].read_text(), "console")).split("$ ")[1:]
    assert len(examples) == 2
    for example in examples:
        command, _, shown = example.partition("\n")
        assert shell(f"{command} 2>&1 | grep -v ' created$'").split() == shown.split()


def test_the_audit_page(cluster, shell):
    cluster.api.create(identify("v1", "Namespace", "shop")).check()
    audits, by_hand = blocks(page("audit"), "sh")
    assert '"findings"' in shell(audits)
    assert "job.batch/audit-now created" in shell(by_hand)
    assert "audit-now" not in shell(f"draftmark audit -n {NAMESPACE} --fail-on never")
    from_cron_job = "kubectl -n shop create cronjob nightly --image=a --schedule=@daily"
    assert "Warning" not in shell(f"{from_cron_job}; kubectl -n shop create job now --from=cronjob/nightly")


def test_the_metrics_are_those_described(cluster):
    """The audit's account may list nodes and not watch them, so the watch both lists and fails."""
    account = cluster.kubeconfig_for(NAMESPACE, "draftmark-audit")
    with Webhook("--kubeconfig", account, "--workers", "1", "--trust-callers") as server:
        server.post("/mutate", review(job(parallelism=5, completions=2))).check()
        served = re.findall(r"^# TYPE (\S+)", server.get("/metrics").text, re.MULTILINE)
    assert sorted(served) == sorted(re.findall(r"^\| `(draftmark_\w+)`", page("operations"), re.MULTILINE))


def test_adding_a_kind(cluster, shell):
    owner = {"apiVersion": "example.com/v1", "kind": "Widget", "name": "absent", "uid": "absent"}
    orphan = config_map(ownerReferences=[owner])
    assert cluster.api.create(orphan, dry_run=True).ok
    shell(operation("Adding a kind"))
    wait_until(lambda: "[owner-missing]" in cluster.api.create(orphan, dry_run=True).message, "the denial")


def test_dropping_a_leaked_ca(cluster, shell):
    def trusted():
        hooks = [hook for each in CONFIGURATIONS for hook in cluster.api.get(each).check()["webhooks"]]
        return {ca for hook in hooks for ca in decode_bundle(hook["clientConfig"]["caBundle"])}

    (leaked,) = trusted()
    cluster.webhook.stop()
    shell(operation("Certificates"))
    cluster.webhook.start()
    wait_until_called(cluster)
    assert leaked not in trusted()


def test_a_saved_registration_comes_back_with_its_ca_bundles(cluster, shell):
    saved = shell("kubectl get mutatingwebhookconfiguration,validatingwebhookconfiguration draftmark -o yaml")
    shell(operation("The off switch"))
    created = json.loads(
        f"[{cluster.kubectl('create', '-f', '-', '-o', 'jsonpath={.webhooks},', input=saved).stdout[:-1]}]"
    )
    assert [all(hook["clientConfig"]["caBundle"] for hook in hooks) for hooks in created] == [True, True]
    wait_until_called(cluster)


def test_the_off_switch_and_uninstalling(cluster, shell):
    shell(operation("The off switch"))
    assert [cluster.api.get(each).status for each in CONFIGURATIONS] == [404, 404]
    shell(operation("Uninstalling"))
    roles = cluster.api.list("rbac.authorization.k8s.io/v1", "ClusterRole")
    assert {role["metadata"]["name"] for role in roles if "draftmark" in role["metadata"]["name"]} <= {
        "draftmark-widgets"
    }
