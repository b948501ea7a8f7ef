"""Real control planes, started once for the tests that ask for them."""

import os
from contextlib import contextmanager

import pytest
from hypothesis import HealthCheck, settings

from hack import cluster

settings.register_profile(
    "repeatable", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("repeatable")

# No test may find the developer's own cluster.
os.environ["KUBECONFIG"] = os.devnull
os.environ.pop("KUBERNETES_SERVICE_HOST", None)
os.environ.pop("KUBERNETES_SERVICE_PORT", None)


def pytest_configure(config):
    # A folder with an `__init__.py` has a control plane of its own, which ends when a worker leaves the
    # folder. So hand the files out folder by folder; by default xdist sorts them by their number of tests.
    config.option.loadscopereorder = False


@pytest.fixture(scope="session")
def tool():
    """`tool(name)` is a program's path. If it cannot be fetched the test is skipped, or fails in CI."""

    def fetch(name):
        try:
            return cluster.tool(name)
        except cluster.ToolUnavailable as error:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))

    return fetch


@pytest.fixture(scope="session")
def new_plane(tool):
    """`with new_plane() as plane` is a private control plane, with the CRDs and the controller manager."""
    for name in ("etcd", "kube-apiserver", "kube-controller-manager", "kubectl"):
        tool(name)

    @contextmanager
    def start(controller_manager=True, **options):
        with cluster.ControlPlane(**options) as plane:
            plane.install_crds(upstream=True)
            if controller_manager:
                plane.start_controller_manager()
            yield plane

    return start


@pytest.fixture(scope="session")
def plane(new_plane):
    """A control plane with no webhook."""
    with new_plane() as plane:
        yield plane


@pytest.fixture(scope="session")
def guarded(new_plane):
    """Another one, with the shipped manifests, failing closed. `guarded.webhook` is the server."""
    with new_plane() as plane:
        plane.webhook = cluster.install(plane, fail_closed=True)
        yield plane


@pytest.fixture
def namespace(guarded):
    """A fresh namespace in `guarded`. Any plane makes one with `new_namespace()`."""
    return guarded.new_namespace()
