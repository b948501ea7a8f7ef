"""Overrides, exceptions and `enforce`, with no cluster."""

from datetime import UTC, datetime
from fnmatch import fnmatchcase
from itertools import product

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from tests.objects import config_map, job
from webhook.config_file.reading import parse_config
from webhook.engine import Engine
from webhook.engine.patterns import ByPattern
from webhook.kube.kinds import NAMESPACE, SCALE
from webhook.objects.reader import Reader
from webhook.rules.facts import Facts
from webhook.rules.model import Mode, Rule, Stage, Subject, Violation

RULE = "job-parallelism"


class Labelled(Reader):
    def __init__(self, labels):
        self.labels = labels

    def get(self, kind, namespace, name):
        if kind != NAMESPACE or self.labels is None:
            return super().get(kind, namespace, name)
        return Subject({"metadata": {"name": name, "labels": self.labels}}, "v1", kind, "")


def engine(**config):
    return Engine(parse_config(yaml.safe_dump(config, sort_keys=False), "config"))


def too_parallel(namespace="shop", name="load", **metadata):
    return Subject.of(job(name, {"namespace": namespace, **metadata}, parallelism=5, completions=2))


def facts(labels=None, now=None):
    return Facts(None, Labelled(labels), now)


def outcomes(findings):
    return [finding.outcome for finding in findings if finding.rule == RULE]


@pytest.mark.parametrize(
    ("namespace", "labels", "expected"),
    [
        ("other", {"stage": "production"}, []),
        ("shop-a", {}, ["warn"]),
        ("shop-a", {"stage": "production", "more": "x"}, ["deny"]),
        ("shop-last", {"stage": "production"}, ["fix"]),
    ],
)
def test_each_matching_override_applies_in_order(namespace, labels, expected):
    overrides = [
        {"namespaces": ["shop-*"], "rules": {"job-*": "warn"}},
        {"namespaces": ["shop-*"], "namespaceLabels": {"stage": "production"}, "rules": {RULE: "deny"}},
        {"namespaces": ["shop-last"], "rules": {"*": "fix"}},
        {"namespaces": ["*"], "profile": "strict"},
    ]
    judge = engine(rules={RULE: "off"}, overrides=overrides).verdict
    assert outcomes(judge(too_parallel(namespace), facts(labels))) == expected


def test_a_changed_label_is_not_remembered():
    judge = engine(overrides=[{"namespaceLabels": {"a": "b"}, "rules": {RULE: "deny"}}]).verdict
    found = [outcomes(judge(too_parallel(), facts(labels))) for labels in ({}, {"a": "b"}, None, {})]
    assert found == [["fix"], ["deny"], ["fix"], ["fix"]]


def test_only_admission_watches_namespaces_and_only_for_labels():
    for where, is_watched in (({"namespaces": ["a"]}, False), ({"namespaceLabels": {"a": "b"}}, True)):
        plan = engine(overrides=[where]).plan
        assert (NAMESPACE in plan.needs(Stage.ADMISSION).listed) == is_watched
        assert NAMESPACE not in plan.judged


def test_the_name_label_is_never_unknown():
    override = {"namespaceLabels": {"kubernetes.io/metadata.name": "shop"}, "rules": {RULE: "deny"}}
    validate = engine(overrides=[override]).validate
    assert [outcomes(validate(too_parallel(name), Facts())) for name in ("shop", "b")] == [["deny"], ["warn"]]


LAYER = st.fixed_dictionaries(
    {},
    optional={
        "enforce": st.booleans(),
        "profile": st.sampled_from(["default", "strict"]),
        "rules": st.dictionaries(
            st.sampled_from(["*", "owner-*", RULE]), st.sampled_from(["off", "warn", "deny", "fix"])
        ),
    },
)


@given(LAYER, st.lists(LAYER, max_size=3))
def test_unknown_labels_deny_exactly_what_every_possible_match_denies(base, layers):
    overrides = [layer | {"namespaceLabels": {f"l{index}": "x"}} for index, layer in enumerate(layers)]
    validate = engine(**base, overrides=overrides).validate
    owner = {"apiVersion": "batch/v1", "kind": "CronJob", "name": "a", "uid": "a", "controller": True}
    subject = too_parallel(ownerReferences=[owner])

    def denied(labels):
        return {finding.rule for finding in validate(subject, facts(labels)) if finding.outcome == "deny"}

    choices = product(["x", "y"], repeat=len(layers))
    every = [denied({f"l{index}": value for index, value in enumerate(values)}) for values in choices]
    assert denied(None) == set.intersection(*every)


@pytest.mark.parametrize(("mode", "words"), [("fix", "would be patched"), ("deny", "would be denied")])
def test_without_enforcement_admission_only_warns(mode, words):
    lax, subject = engine(enforce=False, rules={RULE: mode}), too_parallel()
    found = lax.mutate(subject, Facts()) + lax.validate(subject, Facts())
    assert {(finding.outcome, finding.patch) for finding in found} == {("warn", ())}
    (warning,) = set(map(str, found))
    assert words in warning
    for stage in (Stage.CHECK, Stage.AUDIT):
        assert outcomes(lax.verdict(subject, Facts(), stage)) == [mode]


@pytest.mark.parametrize(
    ("narrowed", "covers"),
    [
        ({}, True),
        ({"rule": "job-*", "namespace": "sh*", "kind": "Job", "name": "l?a[a-d]"}, True),
        ({"rule": "pdb-*"}, False),
        ({"namespace": "sho"}, False),
        ({"kind": "CronJob"}, False),
        ({"name": "load-*"}, False),
    ],
)
def test_an_excepted_finding_neither_warns_nor_patches(narrowed, covers):
    excusing, subject = engine(exceptions=[{"rule": RULE, "reason": "why"} | narrowed]), too_parallel()
    found = [run(subject, Facts()) for run in (excusing.mutate, excusing.validate)]
    assert [*map(outcomes, found)] == ([[], []] if covers else [["fix"], ["warn"]])
    (finding,) = excusing.verdict(subject, Facts())
    assert (bool(finding.excuse), bool(finding.patch)) == (covers, not covers)


def test_an_exception_holds_through_its_last_day_and_then_says_so():
    exceptions = [{"rule": RULE, "reason": "why", "until": day} for day in ("2027-03-31", "2020-01-01")]
    validate = engine(rules={RULE: "deny"}, exceptions=exceptions).validate
    assert validate(too_parallel(), facts(now=datetime(2027, 3, 31, 23, 59, 59, tzinfo=UTC))) == []
    (finding,) = validate(too_parallel(), facts(now=datetime(2027, 4, 1, tzinfo=UTC)))
    assert finding.outcome == "deny"
    assert "exception expired on 2027-03-31" in finding.message


@pytest.mark.parametrize(
    ("api_version", "kind"),
    [
        ("batch/v1", "CronJob"),
        ("apps.kruise.io/v1alpha1", "AdvancedCronJob"),
        ("keda.sh/v1alpha1", "ScaledJob"),
    ],
)
def test_an_exception_for_a_workload_covers_its_jobs(api_version, kind):
    mutate = engine(exceptions=[{"rule": RULE, "kind": kind, "name": "nightly", "reason": "why"}]).mutate
    for name, expected in (("nightly", []), ("hourly", ["fix"])):
        owner = {"apiVersion": api_version, "kind": kind, "name": name, "uid": "a", "controller": True}
        assert outcomes(mutate(too_parallel(name=f"{name}-1", ownerReferences=[owner]), Facts())) == expected


def test_an_exception_for_a_workload_covers_its_scale():
    scale = Subject.of({"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web"}})
    scale.scaled = "apps/v1", "deployments"
    rule = Rule("node-budget", lambda *_: [Violation(("spec",), "too many", "fewer")], Mode.DENY, {SCALE: {}})
    for kind, count in (("Deployment", 0), ("StatefulSet", 1)):
        config = engine(exceptions=[{"rule": rule.id, "kind": kind, "name": "web", "reason": "why"}]).config
        assert len(Engine(config, [rule]).validate(scale, Facts())) == count


def test_a_namespace_pattern_never_reaches_a_cluster_scoped_object():
    broken = config_map(namespace="shop", ownerReferences=[{"kind": "Node"}])
    for config in (
        {"overrides": [{"namespaces": ["*"], "enforce": False}]},
        {"exceptions": [{"rule": "*", "namespace": "*", "reason": "why"}]},
    ):
        found = [
            engine(**config).validate(Subject.of(broken | {"kind": kind}), Facts())
            for kind in ("ConfigMap", "Namespace")
        ]
        assert [any(each.outcome == "deny" for each in findings) for findings in found] == [False, True]


@given(
    st.sets(st.lists(st.sampled_from(["a", "b", "*", "?", "[ab]"]), max_size=4).map("".join)),
    st.text("ab[]", max_size=5),
)
def test_the_pattern_index_finds_what_a_scan_would(patterns, name):
    index = ByPattern(list)
    for pattern in patterns:
        index[pattern].append(pattern)
    assert sorted(index.matching(name)) == sorted([each] for each in patterns if fnmatchcase(name, each))
