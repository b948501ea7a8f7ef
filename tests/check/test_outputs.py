"""The formats, the exit codes and the terminal."""

import json
import os
import pty
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from urllib.parse import unquote
from xml.etree import ElementTree

import click
import pytest

from hack import ROOT
from tests.check.samples import CLAMPED, DENIED, JOB
from tests.objects import draftmark, job
from webhook.engine import Finding
from webhook.output import text_report
from webhook.output.report import Audited, Entry, Report
from webhook.rules.model import Mode

FORMATS = ("text", "json", "sarif", "junit", "html", "markdown")
HOSTILE = 'a\x1b[2J\x00\x07\x7f\x9b\r\n\u202e\uffff<&"]]>[link](x)é'
COMMAND = [sys.executable, "-m", "webhook", "check"]


@pytest.fixture
def files(check):
    """A denial, a fix, a pass and an error."""
    contents = {"my jobs/denied#1.yaml": DENIED, "fix.yaml": CLAMPED, "ok.yaml": JOB, "bad.yaml": "a:\n\tb"}
    return [check.write(name, content) for name, content in contents.items()]


@pytest.mark.parametrize(
    ("content", "codes"), [(JOB, [0, 0, 0]), (CLAMPED, [0, 1, 0]), (DENIED, [1, 1, 0]), ("a: [", [2, 2, 2])]
)
@pytest.mark.parametrize("output", FORMATS)
def test_exit_codes(check, output, content, codes):
    file = check.write("a.yaml", content)
    options = ([], ["--fail-on", "warn"], ["--fail-on", "never"])
    assert [check.run(file, "-o", output, *option).exit_code for option in options] == codes


def test_text(check, files):
    lines = check.run(*files).stdout.splitlines()
    assert lines[:2] == [
        'my jobs/denied#1.yaml:8:3: deny Job etl/load: spec.parallelism: "3" is not a whole number, '
        "so it is refused or misread; remove the quotes [field-type]",
        '     8 |   parallelism: "3"',
    ]
    assert "error bad.yaml:2: not valid YAML: a tab is used as indentation; use spaces" in lines
    totals = lines.index("Checked 3 objects: 1 deny, 1 fix, 1 error.")
    assert lines[totals + 1].endswith("rules could not check everything; -v says why.")
    assert lines[-3:] == [
        "RULE             FINDINGS",
        "field-type              1",
        "job-parallelism         1",
    ]


def audit_text(*places):
    entries = [
        Entry(Finding(rule, Mode.WARN, ("spec",), "it is wrong", "mend it"), "v1", "Pod", namespace, "a")
        for rule, namespace in places
    ]
    report = Report(len(entries), entries, audited=Audited("", "https://127.0.0.1", datetime.now(UTC)))
    return click.unstyle("".join(text_report.render(report, "deny"))).split("\n\n")[1:]


def test_an_audit_counts_by_rule_and_namespace_in_one_table():
    counts, totals = audit_text(("a-rule", ""), ("b-rule", "etl"), ("b-rule", "shop"), ("b-rule", "shop"))
    assert counts.splitlines() == [
        "RULE    NAMESPACE  FINDINGS",
        "b-rule  (all)             3",
        "b-rule  shop              2",
        "b-rule  etl               1",
        "a-rule  (cluster)         1",
    ]
    assert totals.endswith("Checked 4 objects: 4 warn.\n")


def test_a_long_audit_ends_with_the_counts_by_rule():
    counts, _, by_rule = audit_text(*(("a-rule", f"team-{n}") for n in range(30)))
    assert len(counts.splitlines()) == 32
    assert by_rule.split() == ["RULE", "FINDINGS", "a-rule", "30"]


def test_a_secrets_lines_are_not_shown(check):
    file = check.write("a.yaml", "apiVersion: v1\nkind: Secret\nstringData:\n  key: first\n  key: hunter2\n")
    shown = check.run(file).stdout
    assert "duplicate key" in shown
    assert "hunter2" not in shown


def test_a_very_long_line_is_cut_to_the_field(check):
    file = check.write("a.json", json.dumps(job("a" * 200, parallelism="3", tail="z" * 10_000)))
    excerpt = check.run(file).stdout.splitlines()[1]
    assert excerpt.startswith('     1 | ..."parallelism": "3"')
    assert len(excerpt) < 250


def test_json(check, files):
    report = check.report(*files)
    assert report["objects"] == 3
    assert "admission sets it to 3" in report["findings"][1].pop("message")
    assert report["findings"][1] == {
        "rule": "job-parallelism",
        "outcome": "fix",
        "apiVersion": "batch/v1",
        "kind": "Job",
        "namespace": "etl",
        "name": "load",
        "path": "spec.parallelism",
        "file": "fix.yaml",
        "line": 8,
        "column": 3,
        "related": [],
    }
    assert {"rule": "owner-missing", "reason": "needs a cluster"} in report["skipped"]
    assert [(error["file"], error["line"]) for error in report["errors"]] == [("bad.yaml", 2)]


def test_sarif_has_what_code_scanning_requires(check, files):
    result = check.run("-o", "sarif", *(check.folder / file for file in files))
    log = json.loads(result.stdout)
    assert log["version"] == "2.1.0"
    assert "sarif-2.1.0" in log["$schema"]
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert run["tool"]["driver"]["name"] == "Draftmark"
    for rule in rules:
        assert rule["help"]["text"]
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription"))

    assert [each["level"] for each in run["results"]] == ["error", "warning"]
    for each, file in zip(run["results"], files, strict=False):
        assert rules[each["ruleIndex"]]["id"] == each["ruleId"]
        assert "spec.parallelism" in each["message"]["text"]
        assert list(each["partialFingerprints"]) == ["draftmarkFinding/v1"]
        location = each["locations"][0]["physicalLocation"]
        uri, region = location["artifactLocation"]["uri"], location["region"]
        assert unquote(uri) == file
        assert not {" ", "#"} & set(uri)
        assert (region["startLine"], region["startColumn"], region["endLine"]) == (8, 3, 8)
        assert region["endColumn"] > 3

    (invocation,) = run["invocations"]
    assert invocation["executionSuccessful"] is False
    assert "bad.yaml:2" in invocation["toolExecutionNotifications"][0]["message"]["text"]
    assert "bad.yaml:2" in result.stderr


def test_a_sarif_fingerprint_survives_a_move_and_tells_findings_apart(check):
    def fingerprints(content):
        results = json.loads(check.run("-o", "sarif", check.write("a.yaml", content)).stdout)["runs"][0][
            "results"
        ]
        return [str(each["partialFingerprints"]) for each in results]

    first, other = fingerprints(f"{DENIED}---\n{DENIED.replace('load', 'other')}")
    assert first != other
    assert fingerprints(f"# moved\n{DENIED}") == [first]


@pytest.mark.parametrize(("fail_on", "failures"), [("deny", 1), ("warn", 2), ("never", 0)])
def test_junit_agrees_with_the_exit_code(check, files, fail_on, failures):
    (suite,) = ElementTree.fromstring(check.run("-o", "junit", "--fail-on", fail_on, *files).stdout)
    tags = {"tests": "testcase", "failures": "*/failure", "errors": "*/error", "skipped": "*/skipped"}
    counts = {name: len(suite.findall(path)) for name, path in tags.items()}
    assert counts == {name: int(suite.get(name)) for name in tags}
    assert (counts["failures"], counts["errors"]) == (failures, 1)
    assert suite.find("testcase[@file='fix.yaml']").get("line") == "8"


@pytest.mark.parametrize("output", FORMATS)
def test_users_text_stays_text(check, output):
    body = job(HOSTILE, {"namespace": HOSTILE}, parallelism=HOSTILE)
    raw = json.dumps(body["spec"], ensure_ascii=False)  # This one is in the line that is shown.
    name = HOSTILE.replace("\0", "") + "\udcff"
    check.write(f"{name}.json", body)
    check.write("raw.json", f'{{"apiVersion": "batch/v1", "kind": "Job", "spec": {raw}}}')
    check.write(f"{name}.yaml", "apiVersion: [")

    result = draftmark("check", ".", "-o", output, env=os.environ | {"PYTHONIOENCODING": "ascii:strict"})
    assert result.returncode == 2
    assert "Traceback" not in result.stderr
    assert (result.stdout + result.stderr).replace("\n", "").isprintable()
    if output == "junit":
        assert len(ElementTree.fromstring(result.stdout).findall(".//failure")) == 2
    elif output == "json":
        assert json.loads(result.stdout)["findings"][0]["name"] == HOSTILE
    elif output == "sarif":
        assert "[link](" not in json.loads(result.stdout)["runs"][0]["results"][0]["message"]["text"]


@pytest.mark.parametrize(
    ("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False), ({"TERM": "dumb"}, False)]
)
def test_colour_on_a_terminal(check, variables, coloured):
    ours, theirs = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "NO_COLOR": ""} | variables
    with open(theirs) as terminal:
        subprocess.run(
            [*COMMAND, check.write("a.yaml", DENIED)], stdout=terminal, env=environment, timeout=60
        )
    shown = b""
    with open(ours, "rb", 0) as screen, suppress(OSError):  # A terminal ends with EIO.
        while chunk := screen.read(4096):
            shown += chunk
    assert b"Checked 1 object" in shown
    assert (b"\x1b[" in shown) is coloured


def test_a_reader_may_leave_early(check):
    file = check.write("a.yaml", f"{DENIED}---\n" * 500)
    with subprocess.Popen([*COMMAND, file], stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 1)


def test_the_manuals_example_is_real(check):
    assert check.run(check.write("job.yaml", DENIED)).stdout in (ROOT / "docs" / "check.md").read_text()
