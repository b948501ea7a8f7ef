import json

import pytest

from hack.cluster import NAMESPACE, identify
from hack.cluster.install import apply_manifests
from tests.objects import draftmark


@pytest.fixture(scope="package")
def still(new_plane):
    """A plane with the shipped RBAC and no webhook, where no controller removes a planted fault."""
    with new_plane(api_flags=["--etcd-compaction-interval=1s"]) as plane:
        apply_manifests(plane)
        for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
            plane.api.delete(identify("admissionregistration.k8s.io/v1", kind, "draftmark")).check()
        plane.processes.pop("kube-controller-manager").stop()
        plane.auditor = plane.kubeconfig_for(NAMESPACE, "draftmark-audit")
        yield plane


@pytest.fixture(scope="package")
def audit(still):
    """`audit(*flags)` runs as the shipped account, and gives the result with its JSON as `report`."""

    def run(*flags, kubeconfig=still.auditor):
        result = draftmark("audit", "--kubeconfig", kubeconfig, "-o", "json", *flags)
        assert result.stdout, result
        result.report = json.loads(result.stdout)
        return result

    return run
