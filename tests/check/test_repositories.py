"""Folders as people keep them: charts, overlays, editors' files and variables."""

import json
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import pytest

from tests.between import build
from tests.between.build import autoscaler, balancer, budget, changed, deployment, stream, target
from tests.check.samples import DENIED, JOB, brief
from tests.objects import draftmark
from webhook.check import backlog
from webhook.loader import ahead

pytestmark = pytest.mark.usefixtures("programs")
FIXTURES = Path(__file__).with_name("fixtures")
NODES = """\
capacity:
  nodes: [{name: small, allocatable: {cpu: 4, memory: 8Gi}, taints: [{key: a, effect: NoSchedule}]}]
"""
HEAD = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web}\n"
AS_LARGE_FILE = f"# {'x' * (1 << 20)}\n{DENIED}"
REPOSITORY = {
    ".devcontainer/devcontainer.json": '{\n// apiVersion\n"image": "a"}',
    ".drone.yml": "kind: pipeline\nsteps: []\n",
    ".git/config.yaml": "apiVersion: [",
    ".github/workflows/ci.yaml": "on: push\nenv: {A: '${{ vars.A }}'}\n",
    ".vscode/settings.json": '{\n// schemas\n"yaml.schemas": {},}',
    "ansible/site.yml": "- hosts: {{ hosts }}\n  apiVersions: b\n c\n",
    "apps/base/kustomization.yaml": "resources: [web.yaml]\n",
    "apps/base/web.yaml": stream(deployment(3), budget(maxUnavailable=1)),
    "apps/prod/kustomization.yaml": """\
resources: [../base]
patches:
  - path: patches/budget.yaml
  - {path: patches/ops.yaml, target: {kind: Deployment}}
  - patch: "[]"
patchesStrategicMerge: [../common/balancer.yaml, "kind: Job\\nspec: {}"]
""",
    "apps/common/balancer.yaml": stream(balancer() | {"spec": {"replicas": 9}}),
    "apps/prod/patches/budget.yaml": stream(budget()),
    "apps/prod/patches/ops.yaml": "- {op: remove, path: /spec/replicas}\n",
    "charts/shop/Chart.yaml": "apiVersion: v2\nname: shop\n",
    "charts/shop/charts/db/Chart.yaml": "apiVersion: v2\nname: db\n",
    "charts/shop/charts/db/templates/db.yaml": "{{- if .Values.on }}\napiVersion: v1\n",
    "charts/shop/ci/agent-values.yaml": "kind: DaemonSet\nspec: {}\n",
    "charts/shop/crds/job.yaml": JOB,
    "charts/shop/templates/tests/pod.yaml": "apiVersion: v1\nmetadata:\n  {{- include . }}\n",
    "charts/shop/values.yaml": "kind: Deployment\nmetadata: {}\n",
    "docs/index.yaml": "apiVersion: v1\nentries:\n  shop:\n  - apiVersion: v2\n",
    "grafana/sources.yaml": "apiVersion: 1\ndatasources: []\n",
    "secret.yaml": b"\0GITCRYPT\0\xff",
    "tsconfig.json": '{\n"a": 1, // strict\n"b": 2}',
}


@pytest.fixture
def repository(check):
    for name, content in REPOSITORY.items():
        check.write(name, content)
    return check


def rules(report):
    return [finding["rule"] for finding in report["findings"]]


def skipped_for_variables(report):
    return {each["rule"] for each in report["skipped"] if "variable" in each["reason"]}


def test_the_root_of_a_repository(repository):
    report = repository.report(".")
    assert (report["objects"], report["findings"], report["errors"], report["exit"]) == (3, [], [], 0)
    reasons = {"chartTemplate": 2, "editor": 2, "helmIndex": 1, "noObject": 6, "patch": 3, "unparsable": 3}
    reasons["notRendered"] = 2
    assert (report["passedOverByReason"], report["passedOver"]) == (reasons, 19)
    assert len(report["passedOverAt"]) == 19
    assert {"file": "docs/index.yaml", "line": 1, "reason": "helmIndex"} in report["passedOverAt"]
    (line,) = (line for line in repository.run(".").stdout.splitlines() if "Passed over" in line)
    assert all(words in line for words in ("2 chart templates", "2 editor files", "3 kustomize patch"))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("templates/job.yaml", DENIED),
        ("apps/prod/patches/unlisted.yaml", DENIED),
        ("apps/index.yaml", f"{DENIED}entries: {{}}\n"),
        ("apps/broken.yaml", f"{JOB}  a: [\n"),
        ("apps/no-version.yaml", JOB.replace("apiVersion: batch/v1\n", "")),
        ("apps/misspelt.yaml", "ApiVersion: v1\nkind: [\n"),
        ("apps/pasted.yaml", JOB.replace(":", ":\xa0").replace("\xa0 ", "\xa0")),
        ("apps/app-values.yaml", JOB.replace("apiVersion: batch/v1\n", "")),
        ("apps/cut.yaml", JOB.replace("\nspec:", "\n---\nspec:")),
        ("apps/no-mark.yaml", JOB.encode("utf-16-le")),
    ],
)
def test_a_real_manifest_is_never_passed_over(repository, name, content):
    report = repository.report(repository.write(name, content).partition("/")[0], ".")
    assert {each["file"] for each in report["findings"] + report["errors"]} == {name}


def test_a_file_that_is_also_a_resource_is_no_patch(repository):
    repository.write("apps/common/kustomization.yaml", "resources: [balancer.yaml]")
    assert "balancer-targets" in rules(repository.report("."))


@pytest.mark.parametrize(
    "named",
    [
        "tsconfig.json",
        ".vscode/settings.json",
        "charts/shop/templates/tests/pod.yaml",
    ],
)
def test_what_is_named_is_read(repository, named):
    report = repository.report(".", named)
    assert (report["exit"], len(report["errors"])) == (2, 1)
    assert report["errors"][0]["file"].startswith(named)


def test_a_chart_alone_has_no_object(repository):
    assert repository.report("charts/shop/charts")["exit"] == 2


def test_a_listed_patch_is_one_when_named(repository):
    repository.write("apps/prod/patches/budget.yaml", stream(budget(), budget("other", minAvailable="1.5")))
    report = repository.report("apps/prod/patches/budget.yaml", "apps/base", "-n", "shop")
    assert brief(report, "rule", "name") == [("int-or-percent", "other")]


@pytest.mark.parametrize("name", ["flux-variables.yaml", "kustomize-patches.yaml"])
@pytest.mark.parametrize("flags", [(), ("--complete",)])
def test_reported_cases_have_no_finding(check, name, flags):
    report = check.report(FIXTURES / name, *flags, "--config", check.write("config", "profile: strict"))
    assert (report["findings"], report["exit"]) == ([], 0)
    assert any(
        "${WEB_REPLICAS:=2}" in each["reason"] or "patch" in each["reason"] for each in report["skipped"]
    )


@pytest.mark.parametrize("path", ["file.yaml", "."])
@pytest.mark.parametrize(
    "content",
    [
        (FIXTURES / "helm-pull-lines.yaml").read_text(),
        f"WARNING: Kubernetes configuration file is group-readable. Location: /a\n---\n{JOB}",
    ],
)
def test_helms_own_messages(check, path, content):
    check.write("file.yaml", content)
    report = check.report(path)
    assert report["exit"] == 2
    assert "Helm's own messages" in report["errors"][0]["message"]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_a_finding_names_its_helm_template(check, line_end):
    text = f"---\n# Source: shop/templates/a.yaml\n\n# Licence\n{DENIED}---\n{DENIED}".replace("\n", line_end)
    assert [each.get("source") for each in check(text)["findings"]] == ["shop/templates/a.yaml", None]
    results = json.loads(check.run("file.yaml", "-o", "sarif").stdout)["runs"][0]["results"]
    uris = [each["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] for each in results]
    assert uris == ["shop/templates/a.yaml", "file.yaml"]


def test_a_patch_is_nobodys_neighbour(check):
    patch = deployment(1)
    del patch["spec"]["selector"]
    report = check(stream(deployment(3), patch, budget(minAvailable=1)), "--complete")
    assert report["findings"] == []
    assert rules(check(stream(deployment(3), deployment(1), budget(minAvailable=1)))) == ["pdb-blocks-drain"]


@pytest.mark.parametrize(
    ("spec", "found"),
    [
        ('{replicas: "3"}', ["field-type"]),
        ("{strategy: {rollingUpdate: {maxSurge: 0, maxUnavailable: 0}}}", ["int-or-percent"]),
        ("{template: {spec: {containers: [{name: a, resources: {requests: {cpu: 64}}}]}}}", ["pod-fit"]),
        # The base may have the toleration, and a lower request.
        ("{template: {spec: {containers: [{name: a, resources: {limits: {cpu: 64}}}]}}}", []),
        ("{selector: {}, template: {spec: {containers: [{resources: {limits: {$patch: delete}}}]}}}", []),
        ("{replica: 3}", ["manifest-typo"]),
    ],
)
def test_a_patch_is_judged_by_what_it_sets(check, spec, found):
    assert rules(check(f"{HEAD}spec: {spec}", "--config", check.write("config", NODES))) == found


def resources(**requests):
    return {"containers": [build.container(resources={"requests": requests})]}


def weighted(**weights):
    return changed(
        balancer(), policy={"policyName": "proportional", "proportions": {"targetProportions": weights}}
    )


def quota(**hard):
    return {"apiVersion": "v1", "kind": "ResourceQuota", "metadata": {"name": "most"}, "spec": {"hard": hard}}


def named(body, name):
    return build.with_metadata(body, name=name)


ZONES = (deployment(name="web", labels=build.SHOP), deployment(name="spare", labels=build.SHOP))
# Each has a value that gives the finding, in the place where the variable then stands.
UNKNOWNS = [
    ("pdb-blocks-drain", 1, lambda x: [deployment(x), budget(minAvailable=1)]),
    ("pdb-blocks-drain", "100%", lambda x: [deployment(2), budget(minAvailable=x)]),
    ("pdb-blocks-drain", 1, lambda x: [deployment(), autoscaler(x), budget(minAvailable=1)]),
    ("pdb-blocks-drain", "a", lambda x: [deployment(1), autoscaler(of=target(x)), budget(minAvailable=1)]),
    ("pdb-blocks-drain", "a", lambda x: [deployment(1, labels={"b": x}), budget(labels={"b": x})]),
    (
        "pdb-blocks-drain",
        "a",
        lambda x: [deployment(1), deployment(1, "b", {"app": x}), budget(minAvailable=1)],
    ),
    ("pdb-overlap", "a", lambda x: [deployment(2, labels={"b": x}), budget(), budget("b", {"b": x})]),
    ("scale-target", "a", lambda x: [deployment(), autoscaler(of=target(x))]),
    ("scale-target", "a", lambda x: [named(deployment(), x), autoscaler()]),
    ("scale-target", "a", lambda x: [*build.inside(x, deployment()), *build.inside("b", autoscaler())]),
    ("scale-target", "Job", lambda x: [deployment(), autoscaler(of=target(kind=x))]),
    ("scale-target", "v1", lambda x: [deployment(), autoscaler(of=target(api_version=x))]),
    ("scale-conflict", "web", lambda x: [deployment(), autoscaler(), autoscaler(name="b", of=target(x))]),
    ("scale-metrics", "a", lambda x: [deployment(), autoscaler(metrics=[build.utilization(container=x)])]),
    ("scale-replicas", 2, lambda x: [deployment(x), autoscaler()]),
    ("pod-reference", "a", lambda x: [deployment(serviceAccountName=x)]),
    ("quantity-unit", 512, lambda x: [deployment(**resources(memory=x))]),
    ("limit-range", 2, lambda x: [deployment(**resources(cpu=x)), build.limit_range(default={"cpu": 1})]),
    ("limit-range", 1, lambda x: [deployment(**resources(cpu=2)), build.limit_range(default={"cpu": x})]),
    ("quota-fit", 9, lambda x: [deployment(x), quota(pods=2)]),
    ("quota-fit", 2, lambda x: [deployment(9), quota(pods=x)]),
    ("field-type", "1GB", lambda x: [deployment(**resources(memory=x))]),
    ("int-or-percent", "a%", lambda x: [budget(minAvailable=f"{x}%")]),
    ("int-or-percent", 1, lambda x: [budget(minAvailable=1, maxUnavailable=x)]),
    ("balancer-percent", "a", lambda x: [*ZONES, weighted(web=50, spare=x)]),
    ("balancer-policy", "a", lambda x: [*ZONES, weighted(**{"web": 50, x: 50})]),
    ("owner-fields", "a", lambda x: [build.owned(deployment(), deployment(name="a") | {"apiVersion": x})]),
]


@pytest.mark.parametrize(("rule", "value", "make"), UNKNOWNS)
def test_no_finding_rests_on_a_variable(check, rule, value, make):
    assert rule in rules(check(stream(*make(value)), "--complete"))
    report = check(stream(*make("${VALUE:=1}")), "--complete")
    assert rule not in rules(report)
    assert rule in skipped_for_variables(report)
    assert report["exit"] == 0


@pytest.mark.parametrize(
    ("rule", "bodies"),
    [
        ("field-type", [deployment("${N}", **resources(cpu="${CPU}", memory="1GB"))]),
        ("field-type", [deployment("$${N}")]),
        ("quantity-unit", [deployment("${N}", **resources(cpu="${CPU}", memory=512))]),
        ("pod-reference", [deployment("${N}", serviceAccountName="gone", **resources(cpu="${CPU}"))]),
        ("limit-range", [deployment("${N}", **resources(cpu=2)), build.limit_range(default={"cpu": 1})]),
        ("job-parallelism", [build.job(5, "${APP}", completions=2)]),
        (
            "pdb-blocks-drain",
            [deployment(1, labels={"v": "${V}"}, **resources(cpu="${C}")), budget(minAvailable=1)],
        ),
        ("pdb-blocks-drain", build.inside("${NS}", deployment(1), budget(minAvailable=1))),
        ("scale-metrics", [deployment("${N}", **resources(memory="1Gi")), autoscaler("${MIN}")]),
        ("scale-replicas", [deployment(2, **resources(cpu="${CPU}")), autoscaler()]),
        ("scale-target", [autoscaler("${MIN}", of=target("${APP}", api_version="extensions/v1beta1"))]),
        ("balancer-percent", [*ZONES, weighted(web="half", spare="${SHARE}")]),
    ],
)
def test_literal_faults_beside_a_variable_still_show(check, rule, bodies):
    assert rules(check(stream(*bodies), "--complete")) == [rule]


@pytest.mark.parametrize(("folder", "expected"), [("web", []), ("other", ["pdb-blocks-drain"])])
def test_a_neighbour_whose_namespace_is_a_variable_may_be_that_of_its_folder(check, folder, expected):
    check.write("web/web.yaml", stream(*build.inside("shop", deployment(1), budget(minAvailable=1))))
    check.write(f"{folder}/scaler.yaml", stream(*build.inside("${NS}", autoscaler())))
    report = check.report(".", "--complete", "--rule", "pdb-*")
    assert rules(report) == expected
    assert expected or "pdb-blocks-drain" in skipped_for_variables(report)


def test_where_flux_substitutes_nothing_a_variable_is_text(check):
    annotations = {"kustomize.toolkit.fluxcd.io/substitute": "disabled"}
    assert rules(check(build.with_metadata(deployment("${N}"), annotations=annotations))) == ["field-type"]


def test_a_second_core_changes_no_result(repository, monkeypatch):
    samples = [
        DENIED,
        "apiVersion: [",
        stream(deployment("${N}"), budget()),
        AS_LARGE_FILE,
        stream(budget("b")),
    ]
    for number in range(210):
        repository.write(f"many/{number}.yaml", samples[number % 5] if number < 20 else DENIED)
    result = draftmark("check", "-o", "json", ".", "-", input=DENIED)
    monkeypatch.setattr(ahead, "has_a_spare_core", lambda: False)
    alone, both = repository.report("."), json.loads(result.stdout)
    assert both["findings"].pop()["file"] == "<stdin>"
    for field in ("findings", "errors", "skipped", "passedOverByReason"):
        assert both[field] == alone[field]


def test_compressing_what_waits_changes_no_result(repository, monkeypatch):
    samples = [
        DENIED,
        f"# café\n{DENIED}".replace("metadata:", "metadata: &shared", 1),
        json.dumps(deployment("3")),
        stream(deployment(2), budget()),
        AS_LARGE_FILE,
    ]
    for number in range(40):
        repository.write(f"{number}/all.yaml", samples[number % 5])
    plain = repository.report(".")
    monkeypatch.setattr(backlog, "_MANY", 5)
    monkeypatch.setattr(backlog, "_BATCH", 2)
    with patch.object(backlog.pickle, "loads", wraps=backlog.pickle.loads) as loads:
        assert repository.report(".") == plain
    assert loads.called and len(plain["findings"]) >= 32


def watched_check(function, fate):
    """A `check` whose second process lives, dies or is unborn. It prints a dot on calling `function`."""
    program = """
import os, pkgutil, select, sys
from unittest.mock import patch
from webhook.cli.main import main
from webhook.loader import ahead
name, fate, parent = sys.argv.pop(1), sys.argv.pop(1), os.getpid()
function = pkgutil.resolve_name(name)
ahead.has_a_spare_core = lambda: fate != "unborn"
reading, writing = os.pipe()
def watched(*args):
    if os.getpid() != parent:
        os.write(2, b".")
        os.write(writing, b".")
        if fate == "dies":
            os._exit(9)
    elif fate != "unborn":
        select.select([reading], [], [], 30)  # Until the child has some of the work too.
    return function(*args)
with patch(name, watched):
    main()
"""
    return [sys.executable, "-c", program, function, fate, "check", "-o", "json", "all.yaml"]


@pytest.mark.parametrize("fate", ["lives", "dies"])
def test_a_second_process_helps_to_judge_and_changes_no_result(check, fate):
    bodies = [build.with_metadata(deployment(), name=f"web-{n}", namespace=f"team-{n}") for n in range(500)]
    blocking = build.with_metadata(budget(), namespace="team-0")
    check.write("all.yaml", stream(*bodies, blocking, deployment("${N}"), {**deployment(), "spec": {}}))

    def run(fate):
        command = watched_check("webhook.check.run.Check._share_of", fate)
        report = subprocess.run(command, capture_output=True, text=True)
        subprocess.run([*command, "--write-baseline", f"{fate}.json"], capture_output=True, check=True)
        return report.stderr, json.loads(report.stdout), Path(f"{fate}.json").read_text()

    (quiet, *alone), (noise, *shared) = run("unborn"), run(fate)
    assert (quiet, noise[:1]) == ("", ".")
    assert shared == alone
    assert "pdb-blocks-drain" in {each["rule"] for each in alone[0]["findings"]}
    assert "variable" in str(alone[0]["skipped"])


@pytest.mark.parametrize("last_batch", [0, 2, 100])
def test_two_processes_give_each_result_once_and_in_order_whenever_the_second_dies(last_batch):
    program = """
import json, os, random, sys, time
from webhook.loader import ahead
ahead.has_a_spare_core, parent, done = lambda: True, os.getpid(), []
def work(batch):
    if os.getpid() != parent and len(done) == int(sys.argv[1]):
        os._exit(9)
    done.append(batch)
    time.sleep(random.Random(batch[0]).choice((0, 0.001, 0.01)))
    return [(each, os.getpid() != parent) for each in batch]
with ahead.work_ahead(work, ahead.in_batches(range(200), 3)) as results:
    print(json.dumps([each for result in results for each in result]))
"""
    printed = subprocess.run(
        [sys.executable, "-c", program, str(last_batch)], capture_output=True, check=True
    )
    numbers, by_the_child = zip(*json.loads(printed.stdout), strict=True)
    assert numbers == tuple(range(200))
    assert any(by_the_child) == bool(last_batch) and sum(by_the_child) <= 3 * last_batch


@pytest.mark.parametrize("fate", ["lives", "dies"])
@pytest.mark.parametrize("ending", ["", "apiVersion: [\n", "--- text\n"])
def test_a_second_process_reads_a_long_stream_and_changes_no_result(check, fate, ending):
    documents = [DENIED, f"{JOB}one: &a 1\nother: *a\n", "# nothing\n", f"{DENIED}...\nlost: true\n"]
    check.write("all.yaml", "---\n".join([*(f"# {'é' * 200}\n{each}" for each in documents * 80), ending]))

    def run(fate):
        command = watched_check("webhook.loader.stream.read_simple", fate)
        result = subprocess.run(command, capture_output=True, text=True)
        return result.stderr.startswith("."), json.loads(result.stdout)

    (forked_alone, alone), (forked, shared) = run("unborn"), run(fate)
    assert (forked_alone, forked) == (False, True)
    assert shared == alone
    assert (alone["objects"], len(alone["errors"])) == (240, bool(ending))


def test_a_colon_in_a_bare_value_is_named(check):
    (error,) = check(f"{JOB}note: see: ticket\n")["errors"]
    assert "put it in quotes" in error["message"]
