"""`check --since`, in real git repositories."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hack import ROOT
from tests.check.samples import DENIED, JOB
from tests.check.test_every_field import crd, widget
from tests.check.trees import BLOCKING, BUDGET, WEB, places, replicas, write_base, write_chart, write_overlay
from tests.objects import job

DRAIN = "pdb-blocks-drain"
DRAFTMARK = str(Path(sys.executable).with_name("draftmark"))


def named(kind, name, **metadata):
    return {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, **metadata}}


ACCOUNT = named("ServiceAccount", "runner")
USES_ACCOUNT = WEB + "      serviceAccountName: runner\n"
SECRET = named("Secret", "login") | {"stringData": {"a": "b"}}
USES_SECRET = WEB + "          envFrom: [{secretRef: {name: login}}]\n"
SERVICE = named("Service", "web") | {"spec": {"selector": {"app": "web"}, "ports": [{"port": 80}]}}


def git(*args):
    return subprocess.run(["git", *map(str, args)], check=True, capture_output=True, text=True).stdout


def commit():
    git("add", "-A")
    git("commit", "-qm", "A step", "--allow-empty")


@pytest.fixture(autouse=True)
def repository(check, programs, monkeypatch):
    programs("kustomize", "helm")
    monkeypatch.setenv("GIT_CONFIG_GLOBAL", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "test")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "test@localhost")
    git("init", "-qb", "main")


def since(check, *args, path="."):
    return check.report(path, "--since", "main", *args)


def three_overlays(check):
    write_base(check, web=WEB, budget=BUDGET)
    write_overlay(check, "dev", replicas=replicas(1))
    write_overlay(check, "prod")
    write_overlay(check, "test", replicas=replicas(1))
    commit()


def test_new_old_and_mended(check):
    three_overlays(check)
    assert [since(check)[key] for key in ("objects", "findings", "exit")] == [0, [], 0]
    git("switch", "-qc", "work")
    write_overlay(check, "dev")
    commit()
    write_overlay(check, "prod", replicas=replicas(1))
    write_overlay(check, "test", replicas=replicas(1), commonAnnotations={"a": "b"})
    os.utime("base/web.yaml", (1, 1))
    before = {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()}
    report = since(check, "--fail-on", "warn")
    assert places(report) == [(DRAIN, "base/budget.yaml", 8, ["prod"])]
    assert (report["mended"], report["exit"]) == (1, 1)
    assert {path: path.read_bytes() for path in Path().rglob("*") if path.is_file()} == before


def test_it_renders_only_what_the_change_can_affect(check, programs):
    three_overlays(check)
    write_chart(check, "chart", web=WEB)
    commit()
    folder = programs()
    real = (folder / "kustomize").resolve()
    for name in ("kustomize", "helm"):
        (folder / name).unlink()
        (folder / name).write_text(f'#!/bin/sh\necho {name} >> {folder}/log\nexec {real} "$@"\n')
        (folder / name).chmod(0o755)
    write_overlay(check, "prod", replicas=replicas(4))
    assert since(check)["objects"] == 2
    assert (folder / "log").read_text().split() == ["kustomize"] * 2


def test_the_merge_base_counts_and_not_the_tip(check):
    check.write("job.yaml", DENIED)
    commit()
    git("branch", "work")
    check.write("job.yaml", JOB)
    commit()
    git("switch", "-q", "work")
    check.write("job.yaml", f"# A comment\n{DENIED}")
    check.write("new.yaml", DENIED.replace("load", "other"))
    assert places(since(check)) == [("field-type", "new.yaml", 8, None)]


def test_named_files_as_a_hook_passes_them(check):
    check.write("old.yaml", DENIED)
    commit()
    check.write("old.yaml", f"# A comment\n{DENIED}")
    check.write("new.yaml", DENIED.replace("load", "other"))
    assert places(since(check, "old.yaml", path="new.yaml")) == [("field-type", "new.yaml", 8, None)]


def test_a_worse_fault(check):
    check.write("job.yaml", JOB.replace("parallelism: 3", "parallelism: 5"))
    commit()
    check.write("job.yaml", JOB.replace("parallelism: 3", "parallelism: 50"))
    assert [each.get("worse") for each in since(check)["findings"]] == [True]
    for output in ("text", "markdown"):
        assert "worse than at HEAD" in check.run(".", "--since", "HEAD", "-o", output).stdout


def test_moving_things_is_nothing_new(check):
    write_base(check, web=USES_ACCOUNT, budget=BLOCKING, account=ACCOUNT)
    write_overlay(check, "dev")
    check.write("job.yaml", DENIED)
    commit()
    git("mv", "dev", "development")
    git("mv", "job.yaml", "base/job.yaml")
    check.write("jobs/kustomization.yaml", "resources: [job.yaml]")
    git("mv", "base/job.yaml", "jobs/job.yaml")
    report = since(check)
    assert (report["findings"], report["mended"], report["baselined"]) == ([], 0, 2)


@pytest.mark.parametrize("how", ["plain", "unlisted", "chart"])
@pytest.mark.parametrize(
    ("user", "used", "rule"),
    [
        (USES_ACCOUNT, ACCOUNT, "pod-reference"),
        (USES_SECRET, SECRET, "pod-reference"),
        (SERVICE, WEB, "selector-unmatched"),
    ],
    ids=["account", "secret", "selected"],
)
def test_what_the_change_removes_is_absent(check, how, user, used, rule):
    user, used = (each if isinstance(each, str) else yaml.safe_dump(each) for each in (user, used))
    if how == "chart":
        write_chart(check, "base", user=user, used=used)
    else:
        write_base(check, user=user, used=used)
    if how == "plain":
        os.remove("base/kustomization.yaml")
    commit()
    if how == "unlisted":
        write_base(check, user=user)
    else:
        next(Path("base").rglob("used.yaml")).unlink()
    assert check.report(".")["findings"] == []
    assert [(each["rule"], each["related"]) for each in since(check)["findings"]] == [(rule, [])]


@pytest.mark.parametrize("has_another", [False, True])
def test_a_removal_reaches_the_kustomizations_that_use_it(check, has_another):
    check.write("app/web.yaml", USES_ACCOUNT)
    check.write("app/kustomization.yaml", "resources: [web.yaml]\nnamespace: shop")
    check.write("accounts/runner.yaml", ACCOUNT)
    check.write("accounts/kustomization.yaml", "resources: [runner.yaml]\nnamespace: shop")
    if has_another:
        check.write("runner.yaml", named("ServiceAccount", "runner", namespace="shop"))
    commit()
    shutil.rmtree("accounts")
    assert [each["file"] for each in since(check)["findings"]] == ["app/web.yaml"] * (not has_another)


def test_what_no_longer_renders_is_an_error_and_what_never_did_is_not(check):
    three_overlays(check)
    write_chart(check, "never", web="{{ fail 1 }}")
    check.write("broken.yaml", f"{JOB}  a: [\n")
    commit()
    write_chart(check, "never", web="{{ fail 2 }}")
    check.write("job.yaml", JOB)
    assert since(check)["exit"] == 0
    write_overlay(check, "prod", patches=[{"path": "absent.yaml"}])
    report = since(check)
    assert ([each["file"] for each in report["errors"]], report["exit"]) == (["prod/kustomization.yaml"], 2)


def test_a_subfolder_of_a_work_tree_whose_base_is_outside_it_behind_a_link(
    check, monkeypatch, tmp_path_factory
):
    write_base(check, web=WEB, budget=BUDGET, job=DENIED)
    os.rename("base", "shared")
    os.symlink("shared", "base")
    write_overlay(check, "prod")
    commit()
    tree = tmp_path_factory.mktemp("trees") / "work"
    git("worktree", "add", "-q", tree)
    (tree / "shared/budget.yaml").write_text(BLOCKING)
    monkeypatch.chdir(tree / "prod")
    assert places(since(check)) == [(DRAIN, "../shared/budget.yaml", 8, ["."])]
    assert len(since(check, path=tree / "prod")["findings"]) == 1


def test_a_chart_with_an_ignored_subchart_and_changed_values(check):
    write_chart(check, "app", web=WEB, budget=BUDGET.replace(": 1", ": {{ .Values.least }}"))
    write_chart(check, "app/charts/sub", job=DENIED)
    check.write(".gitignore", "charts/")
    check.write("prod.yaml", "least: 1")
    commit()
    check.write("prod.yaml", "least: 3")
    assert [each["rule"] for each in since(check, "--values", "prod.yaml", path="app")["findings"]] == [DRAIN]


def test_a_hook_in_a_work_tree_stops_the_commit(check, monkeypatch, tmp_path_factory):
    three_overlays(check)
    hooks = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    (entry,) = (each["entry"] for each in hooks if each["id"] == "draftmark-since")
    command = entry.replace("draftmark", DRAFTMARK, 1)
    Path(check.write(".git/hooks/pre-commit", f"#!/bin/sh\ncd prod && {command}\n")).chmod(0o755)
    tree = tmp_path_factory.mktemp("trees") / "work"
    git("worktree", "add", "-q", tree)
    monkeypatch.chdir(tree)
    Path("base/web.yaml").write_text(WEB.replace("replicas: 3", 'replicas: "3"'))
    result = subprocess.run(["git", "commit", "-am", "A step"], capture_output=True, text=True)
    assert (result.returncode, "[field-type]" in result.stderr) == (1, True), result


def test_a_shallow_clone_says_what_to_fetch(check, monkeypatch, tmp_path_factory):
    three_overlays(check)
    git("switch", "-qc", "work")
    write_overlay(check, "prod", replicas=replicas(1))
    commit()
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "-q", "--depth=1", check.folder.as_uri(), clone)
    monkeypatch.chdir(clone)
    assert check.run(".", "--since", "HEAD").exit_code == 0
    result = check.run(".", "--since", "origin/main")
    assert result.exit_code == 2
    git(*shlex.split(re.search("`git (.*?)`", result.stderr)[1]))
    assert len(check.report(".", "--since", "origin/main")["findings"]) == 1


@pytest.mark.parametrize(
    "args",
    [
        [".", "--since", "absent"],
        [".", "--since=--output=file"],
        [".", "--since", ""],
        ["absent", "--since", "main"],
        ["-", "--since", "main"],
        [".", "..", "--since", "main"],
        [".", "--since", "main", "--fix"],
    ],
)
def test_bad_arguments(check, args):
    commit()
    assert check.run(*args).exit_code == 2
    assert os.listdir() == [".git"]


def test_the_manuals_job_fails_on_the_faults_of_the_readme(check, monkeypatch, tmp_path_factory):
    recipes = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/check.md").read_text(), re.DOTALL)
    (job,) = (yaml.safe_load(each)["jobs"]["manifests"] for each in recipes if "upload-sarif" in each)
    assert job["steps"][0]["with"] == {"fetch-depth": 0}
    (step,) = (each["run"] for each in job["steps"] if each.get("run", "").startswith("draftmark"))
    check.write("old.yaml", DENIED)
    commit()
    clone = tmp_path_factory.mktemp("clone")
    git("clone", "-q", check.folder, clone)
    monkeypatch.chdir(clone)
    monkeypatch.setenv("PATH", os.path.dirname(DRAFTMARK), prepend=os.pathsep)
    assert subprocess.run(step, shell=True).returncode == 0
    for example in re.findall(r"kubectl apply -f (examples/\S+)", (ROOT / "README.md").read_text()):
        shutil.copy(ROOT / example, clone)
    commit()
    assert subprocess.run(step, shell=True).returncode == 1
    (run,) = yaml.safe_load(Path("draftmark.sarif").read_text())["runs"]
    assert {each["ruleId"] for each in run["results"]} >= {DRAIN, "quota-fit"}


def test_a_crd_counts_though_the_change_does_not_reach_it(check):
    for folder, body in (("crds", crd()), ("app", widget({"colour": 1}))):
        check.write(f"{folder}/kustomization.yaml", "resources: [a.yaml]")
        check.write(f"{folder}/a.yaml", body)
    commit()
    check.write("app/a.yaml", widget({"colour": 1, "sise": 1}))
    assert [each["path"] for each in since(check)["findings"]] == ["spec.sise"]


def test_a_teams_own_numbers_have_what_it_mended_and_what_is_old(check):
    def faulty(name, team):
        return job(name, {"labels": {"team": team}}, parallelism="3")

    check.write("a.yaml", yaml.safe_dump_all([faulty("kept", "data"), faulty("removed", "ml")]))
    commit()
    check.write("a.yaml", faulty("kept", "data"))
    page = check.run(".", "--since", "main", "-o", "html", "--group-by", "team").stdout
    tiles = r'<template data-group="(\w+)">.*?Mended</dt><dd class="count">(\d).*?"count">(\d)'
    assert re.findall(tiles, page, re.DOTALL) == [("data", "0", "1"), ("ml", "1", "0")]


def test_a_hook_before_the_first_commit(check):
    write_base(check, job=DENIED)
    git("add", "-A")
    report = check.report(".", "--since", "HEAD")
    assert (places(report), report["exit"]) == ([("field-type", "base/job.yaml", 8, ["base"])], 1)


def test_another_value_in_a_generator_makes_no_fault_new(check):
    def generate(value):
        generator = {"name": "login", "literals": [f"PASSWORD={value}"]}
        check.write("kustomization.yaml", {"resources": ["web.yaml"], "secretGenerator": [generator]})

    reference = "{name: A, valueFrom: {secretKeyRef: {name: login, key: PASWORD}}}"
    check.write("web.yaml", WEB + f"          env: [{reference}]\n")
    generate("one")
    commit()
    assert len(check.report(".", "--write-baseline", "old.baseline")["findings"]) == 1
    generate("two")
    assert since(check)["findings"] == check.report(".", "--baseline", "old.baseline")["findings"] == []


@pytest.mark.parametrize("moves", [False, True])
@pytest.mark.parametrize(
    ("user", "fields"),
    [
        (USES_ACCOUNT, {"resources": ["web.yaml", "account.yaml"]}),
        (USES_SECRET, {"secretGenerator": [{"name": "login", "literals": ["a=b"]}]}),
    ],
    ids=["account", "generated"],
)
def test_a_removal_under_a_prefix_or_a_hash(check, user, fields, moves):
    write_base(check, web=user, account=ACCOUNT)
    bare = {"resources": ["web.yaml"], "nameSuffix": "-v1"}
    check.write("base/kustomization.yaml", bare | fields)
    write_overlay(check, "dev", namePrefix="dev-")
    commit()
    check.write("base/kustomization.yaml", bare)
    if moves:
        git("mv", "dev", "test")
    assert [each[:2] for each in places(since(check))] == [("pod-reference", "base/web.yaml")]


def test_a_new_hash_removes_nothing(check):
    def generate(value):
        generator = {"name": "login", "literals": [f"a={value}"]}
        check.write("base/kustomization.yaml", {"namespace": "dev", "secretGenerator": [generator]})

    # kustomize knows of no reference in this kind, so it never had the hash.
    check.write(
        "dev/web.yaml",
        USES_SECRET.replace("apps/v1", "argoproj.io/v1alpha1").replace("Deployment", "Rollout"),
    )
    write_overlay(check, "dev", resources=["../base", "web.yaml"])
    generate("one")
    commit()
    generate("two")
    assert since(check)["findings"] == []


def test_a_version_in_a_name_makes_no_fault_new(check):
    job = DENIED.replace("name: load", "name: load-{{ .Values.tag }}")
    write_chart(check, "app", "tag: 1", job=job)
    commit()
    check.write("app/values.yaml", "tag: 2")
    report = since(check)
    assert (report["findings"], report["mended"], report["exit"]) == ([], 0, 0)
    check.write("app/templates/job.yaml", f"{job}---\n{job.replace('load-', 'other-')}")
    assert len(since(check)["findings"]) == 1
