"""What the Kubernetes under test lacks, in `make test-oldest-kubernetes`."""

import pytest

from hack.cluster.tools import KUBERNETES_VERSION

IS_OLDER = tuple(map(int, KUBERNETES_VERSION.split(".")[:2])) < (1, 34)


def not_in_older(reason):
    return pytest.mark.skipif(IS_OLDER, reason=f"in Kubernetes {KUBERNETES_VERSION}, {reason}")


def can_be_stored(*bodies):
    """Before 1.34 the API server drops or refuses the resources of a whole pod."""
    return not (IS_OLDER and _has_pod_resources(bodies))


def _has_pod_resources(value):
    if isinstance(value, dict):
        return {"containers", "resources"} <= value.keys() or _has_pod_resources([*value.values()])
    return isinstance(value, list | tuple) and any(map(_has_pod_resources, value))
