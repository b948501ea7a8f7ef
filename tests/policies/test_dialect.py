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


def outcome_of(expression):
    values = activation({"object": {"none": "", "comma": ","}}, None)
    return Compiled(read_policy(policy("a", expression)).program).run(values)


@pytest.mark.parametrize(
    "truth",
    [
        "''.split('') == []",
        "object.none.split(object.none, 2) == []",
        "'abc'.split('', 2) == ['a', 'bc']",
        "'ab'.split('', 5) == ['a', 'b']",
        "''.split(object.comma) == ['']",
        "'a,b,c'.split(object.comma, 2)[1].endsWith('c')",
        "'a,b'.split(object.comma, 0) == []",
        "'a,b'.split(object.comma, -7) == ['a', 'b']",
    ],
)
def test_a_string_is_split_as_in_go(truth):
    assert outcome_of(truth) is PASSED


def test_a_timestamp_as_text_is_not_judged():
    moment = "timestamp('2020-01-01T01:00:00+01:00')"
    outcome = outcome_of(f"string({moment}).endsWith('+01:00')")
    assert outcome.doubt and not outcome.failed
    assert outcome_of(f"string({moment}.getFullYear()) == '2020'") is PASSED
