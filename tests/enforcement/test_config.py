"""Reading `enforce`, patterns, overrides and exceptions."""

from datetime import date

import pytest

from tests.docs.pages import blocks, page
from webhook.config_file.reading import parse_config
from webhook.errors import UsageError
from webhook.rules.registry import RULES, RULES_BY_ID


def modes(text, *ids):
    return [parse_config(text, "config").mode(RULES_BY_ID[each]) for each in ids]


def test_an_exact_id_wins_and_then_the_later_pattern():
    text = 'rules: {pdb-overlap: warn, "*": off, "pdb-*": deny}'
    assert modes(text, "pdb-overlap", "pdb-blocks-drain", "owner-kind") == ["warn", "deny", "off"]
    assert modes('rules: {"pdb-*": deny, "*": off}', "pdb-overlap") == ["off"]


def test_a_pattern_skips_the_rules_that_lack_its_mode():
    text = 'rules: {"*": warn, "owner-*": fix}'
    assert modes(text, "owner-block-deletion", "owner-kind") == ["fix", "warn"]


def test_one_line_makes_every_rule_warn():
    assert set(modes('{profile: strict, rules: {"*": warn}}', *(rule.id for rule in RULES))) == {"warn"}


@pytest.mark.parametrize("written", ["2027-03-31", '"2027-03-31"', "2027-03-31T00:00:00Z"])
def test_a_date_as_tools_rewrite_it(written):
    config = parse_config(
        f"exceptions:\n- rule: pdb-*\n  reason: >\n    a\n    b\n  until: {written}", "config"
    )
    assert config.exceptions[0].excuse == ("a b", date(2027, 3, 31))


def test_the_manuals_examples_load():
    config = parse_config("".join(blocks(page("configuration"), "yaml")), "example")
    assert config.overrides and config.exceptions


OVERRIDE = "overrides:\n- enforce: true\n  "
EXCEPTION = "exceptions:\n- {rule: pdb-overlap, reason: r,\n   "


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("enforce: flase", 1, 'did you mean "false"'),
        ("enforced: false", 1, 'did you mean "enforce"'),
        ('rules:\n  "pbd-*": deny', 2, 'matches no rule (did you mean "pdb-*"?)'),
        ('rules:\n  "pdb-[": deny', 2, "broken [...]"),
        ('rules:\n  "pdb-*": denied', 2, 'did you mean "deny"'),
        ("rules:\n  *: warn", 2, "quotes"),
        (OVERRIDE + "namespace: [a]", 3, 'did you mean "namespaces"'),
        (OVERRIDE + "profile: strict", 2, "add namespaces"),
        (OVERRIDE + "namespaceLabels: {}", 2, "add namespaces"),
        (OVERRIDE + "namespaces:\n  # - shop\n  namespaceLabels: {a: b}", 3, "would widen"),
        (OVERRIDE + "namespaceLabels:\n    # a: b\n  namespaces: [shop-*]", 3, "would widen"),
        (OVERRIDE + "namespaces: shop", 3, "expected a list"),
        (OVERRIDE + "namespaces: [shop-.*]", 3, "write * for any text"),
        (OVERRIDE + "namespaces: [Shop]", 3, "lower-case"),
        (OVERRIDE + 'namespaces: ["shop-[9-1]"]', 3, "broken [...]"),
        (OVERRIDE + "namespaceLabels: {stage: prod*}", 3, "not a label value"),
        (OVERRIDE + "namespaceLabels: {matchLabels: {a: b}}", 3, "write the labels directly"),
        ("exceptions:\n- rule: pdb-overlap", 2, "reason is missing"),
        ('exceptions:\n- {rule: pdb-overlap, reason: " "}', 2, "reason is missing"),
        ("exceptions:\n- reason: r", 2, "rule is missing"),
        ("exceptions:\n- {rule: pdb-overlaps, reason: r}", 2, 'did you mean "pdb-overlap"'),
        (EXCEPTION + "until: 2027-02-30}", 3, "YYYY-MM-DD"),
        (EXCEPTION + "until: 31.03.2027}", 3, "YYYY-MM-DD"),
        (EXCEPTION + "until: 20270331}", 3, "YYYY-MM-DD"),
        (EXCEPTION + "untill: 2027-03-31}", 3, 'did you mean "until"'),
        (EXCEPTION + "kind: deployments}", 3, 'did you mean "Deployment"'),
        (EXCEPTION + "kind: pdb}", 3, 'did you mean "PodDisruptionBudget"'),
        (EXCEPTION + "kind: HPA}", 3, 'did you mean "HorizontalPodAutoscaler"'),
        (EXCEPTION + "kind: Statefulset}", 3, 'did you mean "StatefulSet"'),
        (EXCEPTION + "namespace: [a, b]}", 3, "an exception for each"),
        (EXCEPTION + "name: billing/ledger}", 3, "one object's name"),
        (EXCEPTION + "namespace: }", 3, "it is empty"),
    ],
    ids=lambda value: str(value)[-24:],
)
def test_a_mistake_has_its_line_and_a_suggestion(text, line, words):
    with pytest.raises(UsageError) as caught:
        parse_config(text, "config")
    assert str(caught.value).startswith(f"config:{line}: ")
    assert words in str(caught.value)
