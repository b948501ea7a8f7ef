"""Custom kinds through a real API server, with the shipped or the printed rights."""

from contextlib import contextmanager

import pytest
from click.testing import CliRunner

from hack.cluster import crds, wait_until
from hack.cluster.install import wait_until_called
from tests.between.build import autoscaler, budget, scaled_object, target
from tests.between.live import denial, silence, warning
from tests.kinds.build import ROLLOUT, SMALL_NODES, borrower, custom, lender, pods, rollout
from webhook.cli.main import draftmark

BLOCKS = "pdb-blocks-drain"
# Its plural is not the usual one.
HERD = {
    "apiVersion": "farm.example.com/v1",
    "kind": "Ox",
    "pods": [{"template": "spec.beast", "replicas": "spec.replicas"}],
}


@contextmanager
def installed(plane, crd):
    """A CRD that comes after the webhook has started."""
    plane.define(crds.real(crd) or crd)
    try:
        yield
    finally:
        plane.kubectl("delete", "crd", crd["metadata"]["name"])


@pytest.fixture
def configure(denying):
    """Adds to the webhook's config, for one test."""
    before = denying.webhook.config_file.read_text()
    yield lambda **keys: denying.webhook.write_config(
        before + "".join(f"{key}: {value}\n" for key, value in keys.items())
    )
    denying.webhook.write_config(before)


@pytest.fixture(scope="module")
def argo(denying):
    with installed(denying, crds.schemaless("argoproj.io", "Rollout", ("v1alpha1",), scalable=True)):
        yield


def run(*args):
    return CliRunner().invoke(draftmark, [*map(str, args)], catch_exceptions=False)


def test_a_rollout_with_its_budget_and_scaled_object(argo, shop):
    quoted = rollout(strategy={"canary": {"maxSurge": "3"}})
    assert "reads it as 3%" in warning(shop.create(quoted), "int-or-percent")

    shop.store(rollout(5), budget(minAvailable=3))
    assert "3 of 3 pods" in warning(shop.scale(rollout(), 3), BLOCKS)
    assert "3 of 3 pods" in denial(shop.create(scaled_object(3, of=ROLLOUT)), BLOCKS)
    silence(shop.create(scaled_object(4, of=ROLLOUT)))


def test_a_rollout_with_a_workload_ref(argo, shop, configure):
    configure(**SMALL_NODES)
    shop.store(lender(cpu="4", tolerations=[{"operator": "Exists"}]))
    assert "spec.workloadRef" in warning(shop.create(borrower()), "pod-fit")

    shop.store(borrower(3))
    front = {"tier": "front"}
    assert "3 of 3 pods" in denial(shop.create(budget(labels=front, minAvailable=3)), BLOCKS)
    silence(shop.create(budget(labels=front, minAvailable=2)))


def test_a_declared_kind_from_unknown_to_judged(denying, shop, configure):
    webhook, ox = denying.webhook, custom("farm.example.com/v1 Ox", replicas=3, beast=pods())

    def register(*flags):
        denying.kubectl("apply", "-f", "-", input=run("registration", "--fail-closed", *flags).stdout)

    def audit():
        flags = "--kubeconfig", denying.auditor, "-n", shop.name, "--config", webhook.config_file
        return run("audit", *flags)

    def logged(words):
        wait_until(lambda: words in webhook.log, f"the log to say {words}", timeout=30)

    configure(workloads=[HERD])
    logged("Ox of farm.example.com is not served")
    crd = crds.schemaless("farm.example.com", "Ox", ("v1",), scalable=True, plural="oxen")
    with installed(denying, crd):
        said = audit().stderr
        for words in ("is not sent to the webhook", "may not be read", "add `plural: oxen`"):
            logged(words)
            assert words in said

        configure(workloads=[HERD | {"plural": "oxen"}])
        register("--config", webhook.config_file)
        try:
            junk = custom("farm.example.com/v1 Ox", beast=pods("1GB"))
            assert "spec.beast.spec.containers[0]" in warning(shop.create(junk), "field-type")
            shop.store(ox)
            assert "3 of 3 pods" in denial(shop.create(budget(minAvailable=3)), BLOCKS)
            shop.store(budget(minAvailable=2))
            assert "2 of 2 pods" in warning(shop.scale(ox, 2), BLOCKS)

            shop.store(autoscaler(2, of=target("web", "Ox", "farm.example.com/v1")))
            result = audit()
            assert "2 of 2 pods" in result.stdout and "declared kind" not in result.stderr
        finally:
            register()
            wait_until_called(denying)
