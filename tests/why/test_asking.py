"""How `why` is asked, and what it reads."""

import subprocess
import sys
from pathlib import Path

import pytest

from hack.cluster import crds, identify
from tests.why.build import UNREADY, WITH_DATA, claim, ingress, service, waiting, workload
from webhook.cluster.client import Cluster


def test_kinds_are_spelt_as_for_kubectl(team):
    team.create(workload(replicas=0))
    spellings = (
        "deploy",
        "Deployment",
        "deployments",
        "deployment.apps",
        "deployments.v1.apps",
        "deploy.apps",
    )
    assert {team.answer(f"{each}/web")["tree"]["kind"] for each in spellings} == {"Deployment"}
    assert team.why("deployment", "web").exit_code == 0
    assert team.answer("sc/gp3")["tree"]["namespace"] == ""
    for target, words in {
        "deploymnet/web": 'did you mean "deployment"?',
        "deployment.batch/web": 'did you mean "deployment.apps"?',
        "deployment/wbe": 'did you mean "web"?',
        "node/wroker": 'did you mean "worker"?',
        "deployment/..": "there is no Deployment",
        "web": "KIND/NAME",
    }.items():
        result = team.why(target)
        assert (result.exit_code, words in result.stderr) == (2, True), result.output


def test_it_runs_as_a_kubectl_plugin_where_only_ascii_prints(team, tool):
    team.create(workload(replicas=1))
    team.report(team.pods(1), waiting("CreateContainerError", "no caf\u00e9"))
    env = {"PATH": str(Path(sys.executable).parent), "KUBECONFIG": str(team.kubeconfig)}
    command = [tool("kubectl"), "draftmark", "why", "deploy/web", "-n", team.namespace]
    result = subprocess.run(
        command, env=env | {"PYTHONIOENCODING": "ascii"}, capture_output=True, timeout=120
    )
    assert (result.returncode, result.stderr) == (1, b"")
    assert result.stdout.isascii() and b"caf\\xe9" in result.stdout


@pytest.fixture
def requests(monkeypatch):
    sent, send = [], Cluster._send

    def noting(self, method, target, *rest, **options):
        sent.append((method, target.partition("?")[0]))
        return send(self, method, target, *rest, **options)

    monkeypatch.setattr(Cluster, "_send", noting)
    return sent


def test_it_only_reads_its_namespace_and_no_secret(team, requests):
    secret = identify("v1", "Secret", "db") | {"stringData": {"password": "a"}}
    team.create(secret, service(), ingress(), workload(main={"envFrom": [{"secretRef": {"name": "db"}}]}))
    team.report(team.pods(2), UNREADY)
    assert team.causes("ingress/shop")
    assert {method for method, _ in requests} == {"GET"}
    paths = [path for _, path in requests]
    assert len(paths) == len(set(paths))
    assert {path for path in paths if f"/namespaces/{team.namespace}/" not in path} == {"/api", "/apis"}
    assert not [path for path in paths if "secrets" in path]


def test_a_viewer_gets_the_clusters_words_and_is_told_what_is_hidden(team):
    team.create(claim("gp2"), workload(volumes=WITH_DATA), service())
    team.pods(2)
    team.become_a_viewer()
    assert team.cause("service/web", '"gp2" not found')["kind"] == "PersistentVolumeClaim"
    assert "storageclasses.storage.k8s.io" in team.answer("service/web")["unread"]
    assert "This account may not read" in team.why("service/web").stdout
    assert team.answer("node/worker")["unread"] == ["nodes", "pods of other namespaces"]
    assert team.why("storageclass/gp3").exit_code == 2


def test_references_in_a_circle_end(team):
    group = "kustomize.toolkit.fluxcd.io"
    team.plane.define(crds.schemaless(group, "Kustomization", ("v1",)))
    for name, needed in (("a", ["b"]), ("b", ["a", "gone"])):
        spec = {"dependsOn": [{"name": each} for each in needed]}
        team.create(identify(f"{group}/v1", "Kustomization", name) | {"spec": spec})
    assert [(each["name"], each["rule"]) for each in team.causes("kustomization/a")] == [
        ("b", "reference-missing")
    ]
    assert "Kustomization a (see above)" in team.why("kustomization/a").stdout


def test_a_misspelt_namespace_and_a_kind_that_is_never_stored(team):
    assert "stores no TokenReview" in team.why("tokenreview/a").stderr
    team.namespace = "kube-sytem"
    result = team.why("deployment/web")
    assert result.exit_code == 2
    assert 'no namespace "kube-sytem" (did you mean "kube-system"?)' in result.stderr
