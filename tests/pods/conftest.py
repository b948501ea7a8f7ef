import pytest

from tests.check.conftest import check
from tests.pods.build import CLASSES, NODES

__all__ = ["check"]


@pytest.fixture(scope="package")
def real(new_plane):
    """A plane with the ServiceAccount plugin, a scheduler, three nodes and a default PriorityClass."""
    with new_plane(service_accounts=True, scheduler=True) as plane:
        for body in (*CLASSES, *NODES):
            plane.api.create(body).check()
        yield plane
