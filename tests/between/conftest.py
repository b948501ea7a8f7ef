import pytest

from hack import cluster
from tests.between.live import RULES, Namespace
from tests.check.conftest import check
from tests.packaging.conftest import chart, helm, kustomize

__all__ = ["chart", "check", "helm", "kustomize"]


@pytest.fixture(scope="package")
def denying(new_plane):
    """A plane with the shipped manifests, failing closed, where these rules deny and autoscalers wait."""
    with new_plane(controller_flags=["--horizontal-pod-autoscaler-sync-period=1h"]) as plane:
        config = {"rules": dict.fromkeys(RULES, "deny")}
        plane.webhook = cluster.install(plane, config=config, fail_closed=True)
        plane.auditor = plane.kubeconfig_for(cluster.NAMESPACE, "draftmark-audit")
        yield plane


@pytest.fixture
def shop(denying):
    """A fresh namespace in `denying`."""
    return Namespace(denying)
