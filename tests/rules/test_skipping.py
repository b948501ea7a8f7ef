"""Skipping what an update leaves alone, or an object lacks, gives the verdict of judging everything."""

from dataclasses import replace
from itertools import permutations
from unittest.mock import patch

from hypothesis import given, settings
from hypothesis import strategies as st

from tests.rules.cases import CASES
from tests.rules.stages import validate
from webhook.kube.differences import Difference, differences
from webhook.kube.values import with_value

WITH_NEIGHBOURS = [case for case in CASES if case.beside]
VALUES = [None, 0, 1, 7, "web", "other", "50%", "2", {}, []]


def places(value, path=()):
    steps = value.items() if type(value) is dict else enumerate(value) if type(value) is list else ()
    return [path, *(each for step, item in steps for each in places(item, (*path, step)))]


def assert_same_verdict(case):
    with patch("webhook.objects.updates.differences", return_value=[Difference((), None, None)]):
        everything = validate(case)
    assert validate(case) == everything


@settings(max_examples=500)
@given(st.sampled_from(WITH_NEIGHBOURS), st.sampled_from(VALUES), st.booleans(), st.data())
def test_an_update_of_any_one_field(case, value, is_forward, data):
    editable = [
        path
        for path in places(case.object)
        if path[:1] == ("spec",) or path[:2] in (("metadata", "labels"), ("metadata", "annotations"))
    ]
    other = with_value(case.object, data.draw(st.sampled_from(editable or [("spec",)])), value)
    old, new = (case.object, other) if is_forward else (other, case.object)
    assert_same_verdict(replace(case, old=old, object=new))


def test_the_updates_of_the_fixtures():
    updates = [case for case in WITH_NEIGHBOURS if case.old]
    assert len(updates) > 20
    for case in updates:
        assert_same_verdict(case)


def test_an_update_of_one_request_or_limit():
    amounts = [
        (case, path)
        for case in WITH_NEIGHBOURS
        for path in places(case.object)
        if case.rule == "scale-metrics"
        and path[-3:-1] in (("resources", "requests"), ("resources", "limits"))
    ]
    assert amounts
    for case, path in amounts:
        for pair in permutations(["100m", 2, "0", None, "much"], 2):
            old, new = (with_value(case.object, path, amount) for amount in pair)
            assert_same_verdict(replace(case, old=old, object=new))


def test_an_update_that_adds_or_drops_one_request():
    cases = [case for case in WITH_NEIGHBOURS if case.rule == "scale-metrics"]
    holders = [(case, path) for case in cases for path in places(case.object) if path[-1:] == ("requests",)]
    assert holders
    for case, path in holders:
        for pair in permutations([{}, {"cpu": 1}, {"memory": "1Gi"}, {"cpu": 1, "memory": "1Gi"}], 2):
            old, new = (with_value(case.object, path, requests) for requests in pair)
            assert_same_verdict(replace(case, old=old, object=new))


def test_a_change_is_named_where_it_is():
    old = {"spec": {"containers": [{"cpu": 1}, {"cpu": 1}], "gone": None, "ports": [80]}}
    new = {"spec": {"containers": [{"cpu": 1}, {"cpu": 2}], "ports": [80, 81]}}
    assert differences(old, new) == [
        (("spec", "gone"), None, None),
        (("spec", "containers", 1, "cpu"), 1, 2),
        (("spec", "ports"), [80], [80, 81]),
    ]
    assert differences(old, old) == []


def test_a_rule_finds_nothing_without_the_fields_that_it_waits_for():
    cases = [case for case in CASES if "containers" in str(case.object)]
    assert len(cases) > 100
    with patch("webhook.engine.steps.Steps._idle_in", return_value=()):
        everything = [validate(case) for case in cases]
    assert [validate(case) for case in cases] == everything
