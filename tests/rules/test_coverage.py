"""No rule goes without examples and fixtures."""

import re
from collections import Counter

import pytest

from tests.rules.cases import ALL_CASES, EXAMPLES_DIR, examples
from webhook.rules.registry import RULES

each_rule = pytest.mark.parametrize("rule", RULES, ids=lambda rule: rule.id)


@each_rule
def test_examples_are_a_bad_manifest_with_a_comment_and_a_good_one(rule):
    bad_text, _ = (EXAMPLES_DIR / f"{rule.id}.yaml").read_text().split("\n--- # good\n")
    assert re.search(r"\S +# \S", bad_text)
    for bodies in examples(rule.id).values():
        assert bodies and all({"apiVersion", "kind", "metadata"} <= body.keys() for body in bodies)


@each_rule
def test_fixtures_fail_and_pass(rule):
    cases = [case for case in ALL_CASES if case.rule == rule.id and case.config != "all-off"]
    failing = {case.example for case in cases if any(found.rule == rule.id for found in case.expected)}
    passing = {case.example for case in cases if not case.expected}
    assert failing == {"bad", None}
    assert passing == {"good", None}


def test_every_file_belongs_to_a_rule():
    ids = {rule.id for rule in RULES}
    assert {file.stem for file in EXAMPLES_DIR.glob("*.yaml")} <= ids
    assert {case.rule for case in ALL_CASES} <= ids


def test_case_names_are_unique():
    assert [name for name, count in Counter(map(str, ALL_CASES)).items() if count > 1] == []
