"""`check --policies`."""

import json
import shlex
import subprocess
import sys
import tomllib
from xml.etree import ElementTree

import pytest
import yaml

from hack import ROOT
from tests.policies.objects import PINNED, binding, deployment, named, policy
from tests.policies.reports import counts, found, reasons

WEB = deployment("web", "web:latest")


def test_a_policy_about_pods_is_held_against_templates(judge):
    report = judge([PINNED], [WEB, deployment("api", "api:1"), named("ConfigMap", "other")])
    assert found(report) == [("policy:pinned", "deny", "web")]
    assert report["findings"][0]["path"] == "spec.template.spec.containers"
    assert report["policies"] == [{"name": "pinned", "matched": 2, "passed": 1, "failed": 1, "notJudged": 0}]
    assert report["exit"] == 1


def test_a_policy_about_the_workload_too_sees_its_template_only_if_it_names_pods(judge):
    for resources, expected in [(["*"], (1, 0, 0)), (["pods", "deployments"], (0, 1, 0))]:
        assert counts(judge([policy("a", "object.kind != 'Pod'", resources=resources)], [WEB])) == [expected]


def test_modes_exceptions_and_rule(judge, check):
    assert found(judge([PINNED, binding("pinned", "Audit")], [WEB])) == [("policy:pinned", "warn", "web")]
    for config, expected in [
        ({"rules": {"policy:pinned": "warn"}}, ["warn"]),
        ({"rules": {"policy:*": "off"}}, []),
        ({"overrides": [{"namespaces": ["shop"], "rules": {"policy:pinned": "warn"}}]}, ["warn"]),
        ({"exempt": {"namespaces": ["shop"]}}, []),
        ({"exceptions": [{"rule": "policy:pinned", "name": "web", "reason": "soon"}]}, []),
    ]:
        report = judge([PINNED], [WEB], "--config", check.write("config.yaml", config))
        assert [each["outcome"] for each in report["findings"]] == expected
    assert report["excepted"][0]["reason"] == "soon"
    report = judge([PINNED, policy("never", "false")], [WEB], "--rule", "policy:n*")
    assert (found(report), counts(report)) == ([("policy:never", "deny", "web")], [(0, 1, 0)])
    result = check.run("file.yaml", "--policies", "policies.json", "--rule", "policy:pined")
    assert result.exit_code == 2
    assert 'did you mean "policy:pinned"' in result.output


def test_a_baseline_calls_nothing_mended_that_was_not_judged(judge):
    judge([PINNED], [WEB], "--write-baseline", "baseline.json")
    for image, expected in [("web:latest", (1, 0)), ("web:1", (0, 1)), ("${IMAGE}", (0, 0))]:
        report = judge([PINNED], [deployment("web", image)], "--baseline", "baseline.json")
        assert (report["findings"], report["baselined"], report["mended"]) == ([], *expected)


def test_rendered_objects_since_a_ref(check, programs):
    programs("kubectl")
    check.write("policies/pinned.yaml", PINNED)
    check.write("base/web.yaml", deployment("web", "web:1"))
    check.write("base/old.yaml", deployment("old", "old:latest"))
    check.write("base/kustomization.yaml", {"resources": ["web.yaml", "old.yaml"]})
    check.write("prod/kustomization.yaml", {"resources": ["../base"]})
    for command in ("init -q", "add .", "-c user.name=test -c user.email=test@localhost commit -qm First"):
        subprocess.run(["git", *command.split()], check=True)
    images = [{"name": "web", "newTag": "latest"}]
    check.write("prod/kustomization.yaml", {"resources": ["../base"], "images": images})
    report = check.report(".", "--policies", "policies", "--since", "HEAD")
    assert found(report) == [("policy:pinned", "deny", "web")]
    assert (report["findings"][0]["file"], report["findings"][0]["renderedBy"]) == ("base/web.yaml", ["prod"])


@pytest.mark.parametrize(
    ("one", "reason"),
    [
        (policy("a", "object.spec.absent == 1"), "absent"),
        (policy("a", "has(request.userInfo.username)"), "userInfo"),
        (policy("a", "authorizer.path('/').check('get').allowed()"), "authorizer"),
        (policy("a", "false", resources=["secrets"]), "Secrets"),
        (policy("a", "has(namespaceObject.metadata.labels)"), "Namespace is unknown"),
        (
            policy("a", "false", match={"namespaceSelector": {"matchLabels": {"a": "b"}}}),
            "labels are unknown",
        ),
    ],
)
def test_what_cannot_be_judged_is_neither_a_pass_nor_a_denial(judge, one, reason):
    report = judge([one], [WEB, named("Secret", "key", "shop")])
    assert (found(report), counts(report), report["exit"]) == ([], [(0, 0, 1)], 0)
    assert reason in reasons(report)


def test_a_variable_that_fails_fails_only_its_readers(judge):
    variables = [{"name": "bad", "expression": "object.absent"}, {"name": "good", "expression": "1 < 1.5"}]
    assert counts(judge([policy("a", "variables.good", variables=variables)], [WEB])) == [(1, 0, 0)]


@pytest.mark.parametrize(
    "expression", ["object.spec.(", "object.a ==", "nothing(1)", "variables.a", "1 + 1", "'a"]
)
def test_a_policy_that_does_not_compile(check, expression):
    text = yaml.safe_dump(policy("a", expression))
    result = check.run(check.write("web.yaml", WEB), "--policies", check.write("policy.yaml", text))
    line = next(at for at, each in enumerate(text.splitlines(), 1) if "expression:" in each)
    assert result.exit_code == 2
    assert f"policy.yaml:{line}:" in result.output
    assert f"`{expression}` does not compile" in result.output


def test_costly_expressions_and_odd_objects_do_not_end_the_run(judge):
    swelling = "object.data.a" + ".replace('a', object.data.a)" * 4 + " != ''"
    slow = "object.data.b.split('').all(x, !object.data.c.matches('(a|b)*a(a|b){99}c'))"
    policies = [
        policy(name, expression, resources=["configmaps"])
        for name, expression in {"memory": swelling, "plain": "false", "time": slow}.items()
    ]
    small = {"a": "a", "b": "a", "c": "a"}
    large = {"a": "a" * 1000, "b": "a" * 9000, "c": "ab" * 400_000}
    data = {"large": large, "nul": small | {"a": "a\0b"}, "small": small}
    report = judge(policies, [named("ConfigMap", name, "shop", data=each) for name, each in data.items()])
    assert counts(report) == [(2, 0, 1), (0, 3, 0), (2, 0, 1)]
    assert "takes over" in reasons(report)


@pytest.mark.parametrize("output", ["text", "json", "sarif", "junit", "html", "markdown"])
def test_a_message_stays_text(check, output):
    check.write("policy.yaml", policy("a", "false", "<script>x</script> \x1b[31m [a](b)"))
    text = check.run(check.write("web.yaml", WEB), "--policies", "policy.yaml", "-o", output).stdout
    assert "policy:a" in text
    assert "\x1b" not in text
    if output in ("html", "junit"):
        assert "&lt;script&gt;x" in text
    if output == "markdown":
        assert "<script>" not in text.replace("\\<", "")
    if output == "junit":
        assert ElementTree.fromstring(text).find(".//failure").get("type") == "policy:a"
    if output in ("text", "html"):
        assert "not judged" in text.lower()
    if output == "sarif":
        (run,) = json.loads(text)["runs"]
        assert run["tool"]["driver"]["rules"][run["results"][0]["ruleIndex"]]["id"] == "policy:a"


def test_only_json_keeps_a_messages_line_breaks(judge, check):
    expression = "1 > 2 ||\n2 > 3"
    (finding,) = judge([policy("a", expression)], [WEB])["findings"]
    assert finding["message"].startswith(f"failed expression: {expression}; ")
    assert "1 > 2 || 2 > 3" in check.run("file.yaml", "--policies", "policies.json").stdout


def test_a_crd_gives_its_plural_and_defaults(judge):
    schema = {"properties": {"spec": {"properties": {"size": {"default": 3}}}}}
    spec = {"group": "example.com", "scope": "Namespaced", "names": {"kind": "Mouse", "plural": "mice"}}
    spec["versions"] = [{"name": "v1", "schema": {"openAPIV3Schema": schema}}]
    crd = named(
        "CustomResourceDefinition", "mice.example.com", api_version="apiextensions.k8s.io/v1", spec=spec
    )
    mouse = named("Mouse", "a", "shop", api_version="example.com/v1", spec={})
    assert counts(judge([policy("a", "has(object.spec.size)", resources=["mice"])], [mouse, crd])) == [
        (1, 0, 0)
    ]


def test_a_nul_does_not_cut_a_string(judge):
    expressions = {"a": "object.data.a.endsWith('b')", "b": r"!object.data.a.contains('\x00')"}
    policies = [policy(name, each, resources=["configmaps"]) for name, each in expressions.items()]
    assert counts(judge(policies, [named("ConfigMap", "a", data={"a": "a\0b"})])) == [(1, 0, 0), (0, 0, 1)]


def test_fix_leaves_a_policys_finding(judge):
    assert found(judge([PINNED], [WEB], "--fix")) == [("policy:pinned", "deny", "web")]


@pytest.mark.parametrize("has_pip", [True, False])
def test_without_the_extra(check, monkeypatch, has_pip):
    if not has_pip:
        monkeypatch.setitem(sys.modules, "pip", None)
    monkeypatch.setitem(sys.modules, "cel_expr_python", None)
    result = check.run(check.write("web.yaml", WEB), "--policies", check.write("policy.yaml", PINNED))
    assert result.exit_code == 2
    (extra,) = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"][
        "policies"
    ]
    python = shlex.quote(sys.executable)
    installer = f"{python} -m pip install" if has_pip else f"uv pip install --python {python}"
    assert f"`{installer} {extra}`" in result.output
    assert check.run("web.yaml").exit_code == 0
