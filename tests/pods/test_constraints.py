"""Comparing a label's number with the many values that the nodes of one shape have."""

import pytest

from tests.pods.build import node
from webhook.capacity.constraints import verdict
from webhook.capacity.shapes import shapes_of
from webhook.kube.selectors import Requirement

RACKS = [*map(str, range(5, 55)), "spare"]


@pytest.mark.parametrize("operator", ["Gt", "Lt"])
@pytest.mark.parametrize("bound", ["4", "5", "6", "53", "54", "200"])
def test_one_comparison_answers_for_every_node(monkeypatch, operator, bound):
    (shape,) = shapes_of(node(f"node-{rack}", rack=rack) for rack in RACKS)
    requirement = Requirement("rack", operator, frozenset((bound,)))
    expected, accepts, compared = any(map(requirement.accepts, RACKS)), Requirement.accepts, []
    monkeypatch.setattr(Requirement, "accepts", lambda *args: compared.append(1) or accepts(*args))
    assert (verdict(requirement, shape), len(compared)) == (expected, 1)
