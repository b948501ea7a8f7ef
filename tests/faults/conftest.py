import pytest

from hack.cluster.install import apply_manifests


@pytest.fixture(params=[pytest.param(1, id="short"), pytest.param(10, id="long", marks=pytest.mark.soak)])
def times(request):
    """How often to repeat a fault. `make soak` runs the long form."""
    return request.param


@pytest.fixture(scope="package")
def closed(new_plane):
    """A plane with the manifests failing closed, and nothing behind the Service yet."""
    with new_plane() as plane:
        plane.service_address = apply_manifests(plane, fail_closed=True)
        yield plane
