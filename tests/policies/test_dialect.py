"""Expressions that the library gets wrong as they are written."""

import pytest

from tests.policies.objects import policy
from webhook.policies.cel.protocol import PASSED
from webhook.policies.cel.running import Compiled, activation
from webhook.policies.model import read_policy


@pytest.mark.parametrize("loop", ["true", "[8, 1].exists(a, a == 8)", "![8, 1].all(a, [8, 1].all(b, b < 8))"])
@pytest.mark.parametrize(
    "truth",
    [
        "int(object.text) == 55",
        "[4, 5].map(each, double(each)) == [4.0, 5.0]",
        "object.number.orValue(1) == 4",
        "object.?number.optMap(each, each + 1) == optional.of(5)",
        "object.?number.optFlatMap(each, object.?text) == optional.of('55')",
        "!object.?absent.optMap(each, each + 1).hasValue()",
        "variables.number == 55",
    ],
)
def test_a_loop_that_ends_early_changes_no_later_value(loop, truth):
    written = policy(
        "a", f"{loop} && {truth}", variables=[{"name": "number", "expression": "int(object.text)"}]
    )
    values = activation({"object": {"text": "55", "number": 4}}, None)
    assert Compiled(read_policy(written).program).run(values) is PASSED
