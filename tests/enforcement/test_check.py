"""Overrides and exceptions on files."""

import json

import pytest
import yaml
from click.testing import CliRunner

from hack.cluster import identify
from tests.between.build import budget, deployment, inside, stream, with_metadata
from tests.objects import job
from webhook.cli.main import draftmark

BY_LABEL = {"overrides": [{"namespaceLabels": {"stage": "production"}, "rules": {"job-*": "deny"}}]}
JOB = job(parallelism=5, completions=2)


@pytest.fixture
def check(tmp_path):
    def run(config, bodies, *flags):
        (tmp_path / "config").write_text(yaml.safe_dump(config))
        (tmp_path / "in.yaml").write_text(stream(*bodies))
        arguments = ["check", tmp_path / "in.yaml", "--config", tmp_path / "config", "-o", "json", *flags]
        result = CliRunner().invoke(draftmark, [*map(str, arguments)], catch_exceptions=False)
        return json.loads(result.stdout) | {"exit": result.exit_code}

    return run


def namespace(name, **labels):
    return with_metadata(identify("v1", "Namespace", name), labels=labels)


def outcomes(report):
    return [(each["namespace"], each["outcome"]) for each in report["findings"]]


def notes(report):
    return " ".join(each["reason"] for each in report["skipped"] if each["rule"] == "*")


def test_a_namespace_later_in_the_input_gives_its_labels(check):
    bodies = [*inside("a", JOB), *inside("b", JOB), namespace("a", stage="production"), namespace("b")]
    report = check(BY_LABEL, bodies)
    assert (outcomes(report), notes(report)) == ([("a", "deny"), ("b", "fix")], "")


def test_unknown_labels_match_no_entry_and_it_says_so(check):
    report = check(BY_LABEL, inside("a", JOB))
    assert outcomes(report) == [("a", "fix")]
    assert "namespaceLabels" in notes(report)
    assert "give -n" in notes(check(BY_LABEL, [JOB]))


def test_the_cluster_gives_the_labels_that_a_file_leaves_out(check, plane):
    name = plane.new_namespace()
    plane.api.patch(
        identify("v1", "Namespace", name), {"metadata": {"labels": {"stage": "production"}}}
    ).check()
    for written, outcome in (
        ([], "deny"),
        ([namespace(name)], "deny"),
        ([namespace(name, stage="test")], "fix"),
    ):
        report = check(
            BY_LABEL, [*inside(name, JOB), *written], "--cluster", "--kubeconfig", plane.kubeconfig
        )
        assert outcomes(report) == [(name, outcome)]


@pytest.mark.parametrize("named", [{"name": "keep"}, {"kind": "Deployment", "name": "web"}])
def test_an_exception_names_the_subject_or_a_related_object(check, named):
    bodies = inside("a", deployment(2), budget(minAvailable=2))

    def run(until):
        exception = {"rule": "pdb-*", "reason": "by hand", "until": until} | named
        return check(
            {"enforce": False, "rules": {"pdb-*": "deny"}, "exceptions": [exception]}, bodies, "--complete"
        )

    report = run("2999-01-01")
    assert (report["exit"], report["findings"]) == (0, [])
    assert [(each["name"], each["reason"], each["until"]) for each in report["excepted"]] == [
        ("keep", "by hand", "2999-01-01")
    ]
    report = run("2020-01-01")
    assert (report["exit"], report["excepted"]) == (1, [])
    assert "expired on 2020-01-01" in report["findings"][0]["message"]


def test_exempt_objects_are_counted(check):
    report = check({"exempt": {"namespaces": ["a"]}}, [*inside("a", JOB), *inside("b", JOB)])
    assert (report["objects"], report["exempt"], outcomes(report)) == (2, 1, [("b", "fix")])


@pytest.mark.parametrize(
    ("written", "name", "words"),
    [(None, "*", "give -n"), ("${NS}", "*", "is a variable"), (None, "other", None), ("b", "*", None)],
)
def test_an_exception_that_an_unknown_namespace_may_match_is_pointed_out(check, written, name, words):
    exception = {"rule": "job-*", "namespace": "a", "name": name, "reason": "why"}
    report = check({"exceptions": [exception]}, inside(written, JOB) if written else [JOB])
    told = [each["reason"] for each in report["skipped"] if "exception" in each["reason"]]
    assert len(report["findings"]) == 1
    assert [words in each for each in told] == ([True] if words else [])


def test_an_override_that_a_variable_may_match_is_pointed_out(check):
    by_name = {"overrides": [{"namespaces": ["a"], "rules": {"job-*": "deny"}}]}
    assert "is a variable" in notes(check(by_name, inside("${NS}", JOB)))
    assert "is a variable" in notes(check(BY_LABEL, [*inside("a", JOB), namespace("a", stage="${STAGE}")]))
    assert not notes(check(BY_LABEL, [*inside("a", JOB), namespace("a", team="${TEAM}")]))
