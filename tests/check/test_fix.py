"""`check --fix` and `--diff`."""

import codecs
import json
import os
import random
import stat
import subprocess

import pytest

from tests.between import build
from tests.check.samples import CLAMPED, DENIED, JOB, brief

# In these, «old¦new» is what a fix changes.
CRON_JOB = """\
apiVersion: batch/v1  # nightly: at 2:00
kind: CronJob
metadata: {name: sync, namespace: etl}
spec:
  jobTemplate:
    spec:
      completions:   «'2'¦2»
      parallelism:
        «"7"¦2»   # é: 😀
"""
BALANCER = """\
apiVersion: balancer.x-k8s.io/v1alpha1
kind: Balancer
metadata: {name: zones}
spec:
  replicas: 4
  selector: {matchLabels: {app: web}}
  targets:
  - name: "a:1"
    minReplicas: «"1"¦1»
    scaleTargetRef: {«¦apiVersion: apps/v1, »kind: Deployment, name: a}
  - name: b
    scaleTargetRef:
      apiVersion: '«extensions/v1beta1¦apps/v1»'
      kind: Deployment
      name: b
  policy:
    policyName: proportional
    proportions:
      targetProportions: {"a:1": «70%¦70», b: «"30%"¦30»}
"""
OWNED = """\
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  ownerReferences:
    - «¦apiVersion: apps/v1
      »kind: StatefulSet
      name: db
      uid: "1"
    - {apiVersion: «batch/v1beta1¦batch/v1», kind: CronJob, name: sync, uid: "2"}
    - {apiVersion: «apps¦apps/v1», kind: DaemonSet, name: agent, uid: "3"}
"""
AUTOSCALER = """\
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: web
spec:
  maxReplicas: «"010"¦10»
  scaleTargetRef:
    name: web  # the shop
    «¦apiVersion: apps/v1
    »kind: Deployment
"""
SCALED_OBJECT = """\
apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata: {name: queue}
spec:
  scaleTargetRef: {apiVersion: «extensions/v1beta1¦apps/v1», name: queue}
"""
BUDGET = """\
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: web}
spec: {maxUnavailable: «"1"¦1», selector: {matchLabels: {app: web}}}
"""
AS_JSON = """\
{
\t"apiVersion": "autoscaling/v2", "kind": "HorizontalPodAutoscaler",
\t"metadata": {"name": "a", "annotations": {"url": "http://a:1/é"}},
\t"spec": {"minReplicas" : «"2"¦2», "maxReplicas":«"5"¦5», "scaleTargetRef": {
\t\t«¦"apiVersion": "apps/v1",
\t\t»"kind": "Deployment", "name": "web"}}
}"""
LIST = """\
apiVersion: v1
kind: List
items:
- {apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {completions: 1, parallelism: «9¦1»}}
- {apiVersion: batch/v1, kind: Job, metadata: {name: b}, spec: {parallelism: «0x10¦2», completions: 2}}
"""
YAML = (CRON_JOB, BALANCER, OWNED, AUTOSCALER, SCALED_OBJECT, BUDGET, LIST)
ENCODINGS = {
    "utf-8": str.encode,
    "mark": lambda text: text.encode("utf-8-sig"),
    "utf-16-le": lambda text: codecs.BOM_UTF16_LE + text.encode("utf-16-le"),
    "utf-16-be": lambda text: codecs.BOM_UTF16_BE + text.encode("utf-16-be"),
    "latin-1": lambda text: text.encode("latin-1", "replace"),
}


def sides(marked):
    """The text before and after the fix."""
    first, *rest = marked.split("«")
    changes = [(*change.split("¦"), tail) for change, tail in (each.split("»") for each in rest)]
    return tuple(first + "".join(each[side] + each[2] for each in changes) for side in (0, 1))


def content(check, name="file.yaml"):
    return (check.folder / name).read_bytes()


@pytest.mark.parametrize("marked", [*YAML, AS_JSON], ids=lambda text: text[:40])
def test_each_fault_with_one_answer_is_mended(check, marked):
    before, after = sides(marked)
    report = check(before, "--fix")
    assert content(check).decode() == after
    assert (report["findings"], report["exit"]) == ([], 0)
    assert report["fixed"] >= marked.count("«")


@pytest.mark.parametrize("seed", range(40))
def test_only_the_values_change_and_a_second_run_changes_nothing(check, seed):
    chance = random.Random(seed)
    documents = [*chance.choices([*YAML, JOB, "# a: b\n"], k=chance.randint(0, 4)), chance.choice(YAML)]
    marked = AS_JSON if seed % 8 == 0 else chance.choice(["---\n", "--- # next: one\n"]).join(documents)
    marked = marked.removesuffix(chance.choice(["", "\n"])).replace(
        "\n", chance.choice(["\n", "\r\n", "\r\r\n"])
    )
    before, after = map(chance.choice([*ENCODINGS.values()]), sides(marked))
    name = check.write(chance.choice(["file.yaml", "a dir/é.yaml"]), before)

    patch = check.run("--diff", name).stdout_bytes
    assert content(check, name) == before
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, check=True)
    assert content(check, name) == after

    check.write(name, before)
    assert check.report("--fix", ".")["fixed"]
    assert content(check, name) == after
    written = os.stat(name)
    assert check.report("--fix", ".")["fixed"] == 0
    assert (os.stat(name).st_ino, content(check, name)) == (written.st_ino, after)
    assert check.run("--diff", name).stdout_bytes == b""


@pytest.mark.parametrize("seed", range(60))
def test_a_damaged_file_is_mended_whole_or_not_at_all(check, seed):
    chance = random.Random(seed)
    text = "---\n".join(sides(each)[0] for each in chance.sample(YAML, 2))
    for _ in range(2):
        at = chance.randrange(len(text))
        text = (
            text[:at]
            + chance.choice(["", "\n", " &a ", "[", '"', "\t", ": ", "#", "\n...\n"])
            + text[at + 1 :]
        )
    first = check(text)
    report = check(text, "--fix")
    after = content(check)
    assert (after == text.encode()) == (report["fixed"] == 0)
    assert not (first["errors"] and report["fixed"])
    assert (report["objects"], report["errors"]) == (first["objects"], first["errors"])
    assert check.report("file.yaml", "--fix")["fixed"] == 0
    assert (content(check), os.listdir()) == (after, ["file.yaml"])


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (CLAMPED.replace("parallelism: 5", "parallelism: &many 5"), "anchor"),
        (CLAMPED.replace("spec:\n  comp", "x: &many 5\nspec:\n  comp").replace("m: 5", "m: *many"), "anchor"),
        (CLAMPED.replace("\nspec:", "\nspec: &shared"), "anchor"),
        ("apiVersion: batch/v1\nkind: Job\nx: &x {parallelism: 5}\nspec: {<<: *x, completions: 3}", "anchor"),
        (DENIED.replace('"3"', "!!str 3"), "anchor"),
        (sides(BALANCER.replace("«70%¦70»", "&most 70%"))[1].replace("b: 30", "b: 30%"), "anchor"),
        (f"{CLAMPED}---\nkind: [\n", "whole"),
        (f"{CLAMPED}...\nlost: text\n", "whole"),
        (f"{CLAMPED}sops: {{mac: abc}}\n", "sops"),
    ],
)
def test_what_is_left_is_reported(check, text, reason):
    report = check(text, "--fix")
    assert (content(check).decode(), report["fixed"]) == (text, 0)
    assert report["findings"]
    assert any("--fix leaves" in each["reason"] and reason in each["reason"] for each in report["skipped"])


@pytest.mark.parametrize(
    "text",
    [
        CLAMPED.replace("\nspec:", "\nspec:\n  managedBy: kueue.x-k8s.io/multikueue"),
        DENIED.replace('"3"', '"three"'),
        DENIED.replace('"3"', '"99999999999"'),
        sides(BALANCER)[1].replace("70", "60%").replace("30", "30%"),
        sides(OWNED)[1].replace("apps/v1\n", "apps.kruise.io\n"),
        build.stream(build.autoscaler(of=build.target("a", "DaemonSet", "extensions/v1beta1"))),
    ],
)
def test_a_fault_with_several_answers_stays(check, text):
    report = check(text, "--fix")
    assert (content(check).decode(), report["fixed"]) == (text, 0)
    assert report["findings"]


def test_what_remains_sets_the_exit_code(check):
    check.write("other.yaml", DENIED.replace('"3"', "many"))
    report = check(DENIED, "other.yaml", "--fix")
    assert (report["fixed"], brief(report, "file"), report["exit"]) == (1, [("other.yaml",)], 1)
    assert "Fixed 1 finding." in check.run(check.write("file.yaml", DENIED), "--fix").stdout


@pytest.mark.parametrize(
    ("config", "is_mended"),
    [
        ("rules: {job-parallelism: deny}", True),
        ("rules: {job-parallelism: warn}", True),
        ("enforce: false", True),
        ("rules: {job-parallelism: 'off'}", False),
        ("exempt: {namespaces: [etl]}", False),
        ("exceptions: [{rule: job-parallelism, reason: kept for now}]", False),
    ],
)
def test_the_config_decides_what_is_a_finding(check, config, is_mended):
    check(CLAMPED, "--fix", "--config", check.write("config", config))
    assert content(check).decode() == (JOB if is_mended else CLAMPED)


def test_only_the_selected_rules_are_mended(check):
    assert check(CLAMPED, "--fix", "--rule", "field-type")["fixed"] == 0


def test_a_link_and_a_mode_are_kept(check):
    os.chmod(check.write("base/job.yaml", CLAMPED), 0o750)
    os.symlink("base/job.yaml", "link.yaml")
    assert check.report(".", "--fix")["fixed"] == 1
    assert (os.readlink("link.yaml"), content(check, "link.yaml").decode()) == ("base/job.yaml", JOB)
    assert stat.S_IMODE(os.stat("base/job.yaml").st_mode) == 0o750


def test_a_failed_write_leaves_the_file_and_its_finding(check, monkeypatch):
    def disk_full(descriptor):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", disk_full)
    report = check(CLAMPED, "--fix")
    assert (content(check).decode(), os.listdir()) == (CLAMPED, ["file.yaml"])
    assert (report["fixed"], len(report["findings"]), report["exit"]) == (0, 1, 2)
    assert "No space left" in report["errors"][0]["message"]


def test_a_file_that_is_saved_meanwhile_is_not_overwritten(check, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: check.write("file.yaml", DENIED))
    report = check(CLAMPED, "--fix")
    assert content(check).decode() == DENIED
    assert "changed while" in report["errors"][0]["message"]


def test_diff_reports_the_files_as_they_are(check):
    result = check.run(check.write("job.yaml", DENIED), "--diff", "-o", "json")
    assert result.stdout.startswith("--- a/job.yaml\n+++ b/job.yaml\n@@ -5,7 +5,7 @@\n")
    assert '-  parallelism: "3"\n+  parallelism: 3\n' in result.stdout
    assert (len(json.loads(result.stderr)["findings"]), result.exit_code) == (1, 1)


@pytest.mark.parametrize("args", [("--fix", "-"), ("--diff", "-"), ("--fix", "--diff", ".")])
def test_a_stream_cannot_be_fixed(check, args):
    result = check.run(*args)
    assert (result.exit_code, result.stdout) == (2, "")
    assert "--diff" in result.stderr
