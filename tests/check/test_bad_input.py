"""Whatever cannot be read is one clear error and exit 2, and the other files are still checked."""

import json
import os
import resource
import subprocess

import pytest

from tests.check.odd_files import json_widget, laughs, widget
from tests.check.samples import CLAMPED, JOB, brief
from tests.objects import draftmark
from webhook.loader.source import LARGEST_FILE

MEMORY_CAP = 512 * 10**6


def capped(*paths, **options):
    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_CAP, MEMORY_CAP))

    result = draftmark("check", "-o", "json", *paths, preexec_fn=cap, **options)
    assert result.returncode == 2, result.stderr[-500:]
    return json.loads(result.stdout)


def nested(levels):
    """A Widget that is this deep, counting itself and its spec."""
    return '{"a": ' + "[" * (levels - 2) + "]" * (levels - 2) + "}"


@pytest.mark.parametrize(
    ("content", "line", "words"),
    [
        (JOB.replace("  completions", "\tcompletions"), 7, "a tab"),
        (JOB.replace("name: load", "name: 'load"), 4, "quoted scalar"),
        (JOB.replace("name: load", "name: a: b"), 4, "not valid YAML"),
        (JOB.replace("completions: 3", "completions 3").replace("spec:\n", "spec:\n  a: 1\n", 1), 8, "':'"),
        (JOB.replace("load", "é\x1b[2J"), 4, "U+001B"),
        (JOB.replace("kind: Job\n", ""), 1, "kind is not set"),
        (JOB.replace("apiVersion", "apiversion"), 1, 'did you mean "apiVersion"'),
        (JOB.replace("apiVersion", "ApiVersion").replace("kind", "Kind"), 1, 'did you mean "apiVersion"'),
        (f"---\n\ufeff{JOB}", 2, "byte order mark"),
        ('{"apiVersion": "v1",\n"kind": "Pod"\n"spec": {}}', 3, "not valid JSON: expected ',' or '}'"),
        (f"```yaml\n{JOB}```\n", 1, "Markdown fence"),
        (JOB.replace("kind: ", "kind:\xa0"), 2, "no-break space"),
        ('// A pod\n// of ours\n{\n"apiVersion": "v1",\n"kind": "Pod"\n}', 1, "no comment"),
        ('\n/* A pod\n*/ {"apiVersion":"v1","kind":"Pod"}', 2, "no comment"),
        ('{"apiVersion": "v1",\n// A pod\n"kind": "Pod"}', 2, "no comment"),
        (f"// A job\n{JOB}", 2, "no comment"),
        (JOB.replace("spec:", "<<<<<<< HEAD\nspec:", 1), 6, "merge conflict"),
        (JOB.replace("load", "*.example"), 4, "put it in quotes"),
        (JOB.encode("utf-16-le"), None, "save it as UTF-8"),
        (JOB.replace("load", "{{ .Release.Name }}"), 4, "render it first"),
        (JOB.replace("load", '{{ include "demo.name" . }}-load'), 4, "render it first"),
        (
            JOB.replace("  name: load", "  labels:\n    {{- toYaml .Values.a | nindent 4 }}"),
            5,
            "render it first",
        ),
        (JOB.replace("load", '"{{ default "a" .Values.name }}"'), 4, "render it first"),
        ("{{- if .Values.enabled }}\n" + JOB + "{{- end }}\n", 1, "render it first"),
        ("{{/*\nA note: on two\nlines: here\n*/}}\n" + JOB, 1, "render it first"),
        (JOB.replace("load", "load-{{ .Release.Name }}"), 1, "render it first"),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_an_unreadable_file_is_named_with_its_line(check, content, line, words):
    report = check.report(check.write("bad.yaml", content), check.write("good.yaml", CLAMPED))
    (error,) = report["errors"]
    assert (report["exit"], error["file"], error["line"]) == (2, "bad.yaml", line)
    assert words in error["message"]
    assert brief(report, "file") == [("good.yaml",)]


def test_objects_above_the_fault_are_checked(check):
    report = check(f"{CLAMPED}---\na: [\n")
    assert (brief(report, "line"), [error["line"] for error in report["errors"]]) == ([(8,)], [16])


def test_a_template_inside_a_string_is_no_template(check):
    text = widget(spec='  a: "{{ .Labels.job }}"\n  b: |\n    {{ range .Alerts }}\n')
    assert check(text)["exit"] == 0
    assert "render" not in check(text + "  c: 1\n  d: 1\n e: 1\n")["errors"][0]["message"]


@pytest.mark.parametrize(
    "content", ["", "# nothing\n---\n", "replicas: 3\n", "apiVersion: v1\nkind: List\nitems: []"]
)
def test_no_object_is_an_error_unless_allowed(check, content):
    for report in (check(content), check.report("."), check(content, "--fail-on", "never")):
        assert report["exit"] == 2
        assert "no object found" in report["errors"][0]["message"]
    assert check(content, "--allow-empty")["exit"] == 0


def test_a_missing_file(check):
    assert check.report("gone.yaml")["errors"] == [
        {"file": "gone.yaml", "line": None, "message": "cannot read it: No such file or directory"}
    ]


def test_links_loops_and_pipes_in_a_folder_end(check):
    check.write("top/real/job.yaml", CLAMPED)
    links = {
        "real/up": "..",
        "alias": "real",
        "self.yaml": "self.yaml",
        "dangling.yaml": "gone",
        "loop": "loop",
    }
    for name, target in links.items():
        os.symlink(target, f"top/{name}")
    os.mkfifo("top/pipe.yaml")
    report = check.report("top")
    assert brief(report, "file") == [("top/real/job.yaml",)]
    assert [error["file"] for error in report["errors"]] == ["top/dangling.yaml", "top/self.yaml"]


@pytest.mark.parametrize("prefix", ["", "---\n"], ids=["json", "yaml"])
def test_nesting_up_to_the_limit_is_read(check, prefix):
    assert check(prefix + json_widget(spec=nested(1_000)))["exit"] == 0
    assert "1,000 levels" in check(prefix + json_widget(spec=nested(1_001)))["errors"][0]["message"]


def test_every_limit_holds_under_a_memory_cap(check):
    chain = "".join(f"  a{n}: &a{n} {'[' * 400}*a{n - 1}{']' * 400}\n" for n in range(1, 4))
    merges = "".join(f"  m{n}: &m{n} {{<<: [{f'*m{n - 1}, ' * 9}]}}\n" for n in range(1, 30))
    files = {
        "flow.yaml": ("[" * 2_000_000, "levels deep"),
        "block.yaml": ("- " * 2_000_000, "levels deep"),
        "keys.yaml": ("? " * 2_000_000, "key"),
        "objects.json": ('{"a":' * 2_000_000, "levels deep"),
        "chain.yaml": (widget(spec=f"  a0: &a0 x\n{chain}"), "levels deep"),
        "laughs.yaml": (laughs(30), "aliases expand too far"),
        "merges.yaml": (widget(spec=f"  m0: &m0 {{a: 1}}\n{merges}"), "aliases expand too far"),
        "text.yaml": (
            widget(spec=f"  a: &a [{'x' * 10**6}]\n  b: [{'*a, ' * 100}]"),
            "aliases expand too far",
        ),
        "wide.json": (json_widget(spec=f"[{'0,' * 1_000_000}0]"), "1,000,000 values"),
        "errors.yaml": ("kind: a\n---\n" * 200_000, "after 100 errors"),
        "huge.yaml": ("#" * 100_000, "256 MiB"),
    }
    for name, (content, _) in files.items():
        check.write(name, content)
    os.truncate("huge.yaml", LARGEST_FILE + 1)

    report = capped(*files, check.write("good.yaml", CLAMPED))
    messages = {error["file"]: error["message"] for error in report["errors"]}
    assert {name: messages[name] for name, (_, words) in files.items() if words not in messages[name]} == {}
    assert brief(report, "file") == [("good.yaml",)]


def test_too_much_on_standard_input_is_refused_under_a_memory_cap():
    with subprocess.Popen(["yes", "# more"], stdout=subprocess.PIPE) as endless:
        (error,) = capped("-", stdin=endless.stdout)["errors"]
    assert "256 MiB" in error["message"]
