"""Policies against a real API server: its own verdicts, and `audit`."""

import json
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from hack.cluster import NAMESPACE, wait_until
from hack.cluster.crds import schemaless
from hack.cluster.install import apply_manifests
from tests.docs.pages import blocks, page
from tests.objects import draftmark
from tests.policies.objects import PINNED, binding, deployment, listed, named, policy
from tests.policies.reports import counts
from tests.versions import not_in_older
from webhook.config import Config
from webhook.kube.discovery import Resource
from webhook.kube.kinds import Kind
from webhook.objects.subject import Subject
from webhook.policies import requests

SPACES = {"red": {"team": "a", "tier": "x"}, "green": {"team": "b"}, "blue": {}}
PARAM_KIND = {"apiVersion": "v1", "kind": "ConfigMap"}
RESOURCES = (
    "serviceaccounts",
    "services",
    "namespaces",
    "clusterroles",
    "*",
    "services/*",
    "services/status",
)
_WARNING = re.compile(r"ValidatingAdmissionPolicy '(.*?)' with binding '.*?': (.*)")
WRITTEN = [*yaml.safe_load_all((Path(__file__).parent / "unfilled.yaml").read_text())]
_RANDOM = re.compile(r"\b[0-9a-f]{8}-[0-9a-f-]{27}|\b[4-9b-df]{6,10}\b")


@pytest.fixture(scope="module")
def cluster(new_plane):
    """Policies hold for a whole cluster, so it is these tests' own. It has the shipped rights."""
    with new_plane(controller_manager=False) as plane:
        apply_manifests(plane)
        for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration"):
            plane.api.delete(named(kind, "draftmark", api_version="admissionregistration.k8s.io/v1")).check()
        plane.auditor = plane.kubeconfig_for(NAMESPACE, "draftmark-audit")
        yield plane


def report_of(*args):
    result = draftmark(*args, "-o", "json")
    assert result.returncode in (0, 1), result
    return json.loads(result.stdout)


def draw_selector(draw):
    key, value = draw.choice(["team", "tier"]), draw.choice("abx")
    return draw.choice(
        [{}] * 8
        + [{"matchLabels": {key: value}}]
        + [{"matchExpressions": [{"key": key, "operator": each}]} for each in ("Exists", "DoesNotExist")]
        + [
            {"matchExpressions": [{"key": key, "operator": each, "values": [value]}]}
            for each in ("In", "NotIn")
        ]
    )


def draw_match(draw, needs_rules):
    def rule():
        return {
            "apiGroups": draw.choice([["*"], ["*"], [""]]),
            "apiVersions": draw.choice([["*"], ["v1"], ["v1"], ["v2"]]),
            "operations": draw.choice([["*"], ["CREATE"], ["CREATE", "UPDATE"], ["CREATE"], ["UPDATE"]]),
            "resources": [draw.choice(RESOURCES)],
            "scope": draw.choice(["*", "*", "*", "Namespaced", "Cluster"]),
            "resourceNames": draw.choice([[], [], [], ["drawn-1", "drawn-2", "drawn-7"]]),
        }

    match = {"namespaceSelector": draw_selector(draw), "objectSelector": draw_selector(draw)}
    match["matchPolicy"] = draw.choice(["Exact", "Equivalent"])
    if needs_rules or draw.random() < 0.3:
        match["resourceRules"] = [rule() for _ in range(3)]
    return match | ({"excludeResourceRules": [rule()]} if draw.random() < 0.3 else {})


def draw_policy(draw, name):
    """It fails for a parameter that says so, with a message that shows what it saw."""
    has_params = draw.random() < 0.6
    seen = "request.resource.resource + ' ' + (namespaceObject == null ? '' : namespaceObject.metadata.name)"
    validation = {"expression": "false", "messageExpression": seen}
    spec = {"matchConstraints": draw_match(draw, True), "validations": [validation]}
    if draw.random() < 0.3:
        condition = draw.choice(["!object.metadata.name.endsWith('1')", "namespaceObject == null"])
        spec["matchConditions"] = [{"name": "a", "expression": condition}]
    if has_params:
        spec["paramKind"] = PARAM_KIND
        validation["expression"] = "params.data.verdict == 'pass'"
        validation["messageExpression"] += " + ' ' + params.metadata.namespace + '/' + params.metadata.name"
    yield policy(name, **spec)
    for number in range(draw.randint(1, 2)):
        bound = {"matchResources": draw_match(draw, False)}
        if has_params:
            which = draw.choice(
                [{"name": "one"}, {"name": "absent"}, {"selector": {"matchLabels": {"set": "a"}}}]
            )
            bound["paramRef"] = which | {"parameterNotFoundAction": "Allow"}
            if draw.random() < 0.5:
                bound["paramRef"]["namespace"] = draw.choice([*SPACES])
            else:  # The server refuses an object that has no namespace to look in.
                rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"]}
                bound["matchResources"]["resourceRules"] = [rule | {"scope": "Namespaced"}]
        yield binding(name, "Warn", f"{name}-{number}", **bound)


def draw_object(draw, name):
    labels = {key: draw.choice("abx") for key in ("team", "tier") if draw.random() < 0.6}
    namespace = draw.choice([*SPACES])
    return draw.choice(
        [
            named("ServiceAccount", name, namespace, labels),
            named("Service", name, namespace, labels, spec={"clusterIP": "None"}),
            named("Namespace", name, "", labels),
            named("ClusterRole", name, "", labels, "rbac.authorization.k8s.io/v1"),
        ]
    )


def test_drawn_bindings_selectors_and_parameters_agree_with_the_server(cluster, tmp_path):
    draw = random.Random(23)
    around = [named("Namespace", name, labels=labels) for name, labels in SPACES.items()]
    for namespace in SPACES:
        for name in ("one", "two", "three"):
            data = {"verdict": draw.choice(["pass", "fail", "fail"])}
            around.append(named("ConfigMap", name, namespace, {"set": draw.choice("aab")}, data=data))
    policies = [each for number in range(60) for each in draw_policy(draw, f"drawn-{number}")]
    objects = [draw_object(draw, f"drawn-{number}") for number in range(40)]
    last = [
        policy("last", "false", resources=["endpoints"], paramKind=PARAM_KIND),
        binding("last", "Warn", paramRef={"name": "one", "parameterNotFoundAction": "Deny"}),
    ]
    for each in (*around, *policies, *last):
        cluster.api.create(each).check()
    probe = named("Endpoints", "probe", "red")
    wait_until(lambda: "'last'" in str(cluster.api.create(probe, dry_run=True).warnings), "the policies")
    expected = set()
    for each in objects:
        response = cluster.api.create(each)
        response.check()
        for name, message in _WARNING.findall("\n".join(response.warnings)):
            expected.add((f"policy:{name}", each["metadata"]["name"], message))
    assert len(expected) > 100

    (tmp_path / "policies.json").write_text(json.dumps(listed(*around, *policies)))
    (tmp_path / "objects.json").write_text(json.dumps(listed(*objects)))
    over_the_cluster = ("--cluster", "--cluster-policies", "--kubeconfig", cluster.kubeconfig)
    for command in (
        ("check", tmp_path / "objects.json", "--policies", tmp_path / "policies.json"),
        ("check", tmp_path / "objects.json", *over_the_cluster),
        ("audit", "--cluster-policies", "--kubeconfig", cluster.auditor),
    ):
        findings = report_of(*command, "--rule", "policy:drawn-*")["findings"]
        ours = {(each["rule"], each["name"], each["message"].partition(";")[0]) for each in findings}
        assert {each for each in ours if each[1].startswith("drawn-")} == expected, command

    # Where the parameter is missing, the server denies whatever the binding's action is.
    lacking = named("Endpoints", "probe", "default")
    assert "no params found" in cluster.api.create(lacking, dry_run=True).message
    (tmp_path / "objects.json").write_text(json.dumps(lacking))
    (finding,) = report_of("check", tmp_path / "objects.json", *over_the_cluster, "--rule", "policy:last")[
        "findings"
    ]
    assert finding["outcome"] == "deny"
    cluster.kubectl("delete", "--wait=false", "validatingadmissionpolicybindings", "--all")


def verdicts_of_both(cluster, tmp_path, specs):
    """For each policy, the server's verdict on a ServiceAccount and that of `check` on its file."""
    namespace = cluster.new_namespace()
    policies, accounts = [], []
    for number, spec in enumerate([*specs, {"expression": "false"}]):
        name = f"{namespace}-{number}"
        match = {"objectSelector": {"matchLabels": {"case": name}}}
        policies += [policy(name, resources=["serviceaccounts"], match=match, **spec), binding(name)]
        accounts.append(named("ServiceAccount", name, namespace, {"case": name}))
    for each in policies:
        cluster.api.create(each).check()
    wait_until(lambda: not cluster.api.create(accounts[-1], dry_run=True).ok, "the last policy")
    allowed = {each["metadata"]["name"]: cluster.api.create(each, dry_run=True).ok for each in accounts[:-1]}
    (tmp_path / "policies.json").write_text(json.dumps(listed(*policies, named("Namespace", namespace))))
    (tmp_path / "objects.json").write_text(json.dumps(listed(*accounts)))
    report = report_of("check", tmp_path / "objects.json", "--policies", tmp_path / "policies.json")
    ours = {
        each["name"]: "pass" if each["passed"] else "deny" if each["failed"] else "open"
        for each in report["policies"]
    }
    return [("pass" if is_allowed else "deny", ours[name]) for name, is_allowed in allowed.items()]


def test_an_audit_annotation_sees_what_it_would_on_the_server(cluster, tmp_path):
    cases = {
        "string(object.metadata.labels[request.name])": ("deny", "open"),
        "string(request.name)": ("pass", "pass"),
        "string(namespaceObject.metadata.labels.absent)": ("deny", "open"),
        "string(namespaceObject.metadata.labels['kubernetes.io/metadata.name'])": ("pass", "pass"),
        "has(object.metadata.uid) ? string(object.absent) : ''": ("deny", "open"),
        "'by ' + request.userInfo.username + string(object.absent)": ("deny", "open"),
        "string(request.userInfo.extra.absent[0])": ("deny", "open"),
        "'by ' + request.userInfo.username": ("pass", "pass"),
        "string(duration(object.kind).getMilliseconds())": ("deny", "open"),
    }
    specs = [{"auditAnnotations": [{"key": "a", "valueExpression": each}]} for each in cases]
    assert dict(zip(cases, verdicts_of_both(cluster, tmp_path, specs), strict=True)) == cases


def test_a_map_that_the_server_adds_to_is_not_read_as_a_whole(cluster, tmp_path):
    cases = {
        "size(object.metadata) == 3": ("deny", "open"),
        "object.metadata.size() > 3": ("pass", "open"),
        "object.metadata.all(key, !key.startsWith('u'))": ("deny", "open"),
        "['u' + 'id'].exists(key, key in object.metadata)": ("pass", "open"),
        "size(variables.about) == 3": ("deny", "open"),
        "size(object.metadata.labels) == 1 && variables.about != null": ("pass", "pass"),
        "variables.about.labels.all(key, key != 'case')": ("deny", "deny"),
    }
    variables = [{"name": "about", "expression": "object.?metadata.orValue({})"}]
    specs = [{"expression": each, "variables": variables} for each in cases]
    assert dict(zip(cases, verdicts_of_both(cluster, tmp_path, specs), strict=True)) == cases


def test_a_workload_is_reported_once_and_reaches_the_policy_report(cluster, tmp_path):
    namespace = cluster.new_namespace()

    def made_by(owner, body):
        reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
        body["metadata"]["ownerReferences"] = [
            reference | {key: owner["metadata"][key] for key in ("name", "uid")}
        ]
        return cluster.api.create(body).check()

    def pod(name, image):
        return named("Pod", name, namespace, spec={"containers": [{"name": "main", "image": image}]})

    for name, image, of_its_pod in [
        ("bad", "a:latest", "a:latest"),
        ("good", "a:1", "a:1"),
        ("lag", "a:1", "a:latest"),
    ]:
        top = cluster.api.create(deployment(name, image, namespace)).check()
        replica_set = made_by(top, deployment(f"{name}-1", image, namespace, "ReplicaSet"))
        made_by(replica_set, pod(f"{name}-1-a", of_its_pod))
    cluster.api.create(pod("bare", "a:latest")).check()
    cluster.api.create(named("Secret", "key", namespace)).check()
    (tmp_path / "policies.json").write_text(
        json.dumps(listed(PINNED, policy("secret", resources=["secrets"])))
    )
    flags = ("-n", namespace, "--policies", tmp_path / "policies.json", "--rule", "policy:*")
    cluster.define(schemaless("openreports.io", "Report", ("v1alpha1",)))
    report = report_of("audit", "--kubeconfig", cluster.kubeconfig, *flags, "--write-reports")
    assert [each["name"] for each in report["findings"]] == ["bad", "bare", "lag-1-a"]
    assert [[*each.values()] for each in report["policies"]] == [
        ["pinned", 5, 2, 3, 0],
        ["secret", 1, 0, 0, 1],
    ]
    (stored,) = cluster.api.list("openreports.io/v1alpha1", "Report", namespace)
    assert [each["result"] for each in stored["results"] if each["policy"] == "policy:pinned"] == ["fail"] * 3
    skipped = report_of("audit", "--kubeconfig", cluster.auditor, *flags)["skipped"]
    assert {
        "rule": "policy:secret",
        "reason": "secrets could not be listed, so they are not judged",
    } in skipped


def test_a_stored_object_is_judged_in_the_version_that_a_policy_names(cluster, tmp_path):
    def rules(version):
        rule = {"apiGroups": ["autoscaling"], "operations": ["*"], "resources": ["*"]}
        return {"resourceRules": [rule | {"apiVersions": [version]}]}

    namespace = cluster.new_namespace()
    scaler = next(each for each in WRITTEN if each["apiVersion"] == "autoscaling/v2")
    cluster.api.create(placed(scaler, namespace)).check()
    policies = [policy(name, "object.apiVersion == 'autoscaling/v1'", match=rules("v1")) for name in "ab"]
    only_v2 = binding("b", matchResources=rules("v2") | {"matchPolicy": "Exact"})
    (tmp_path / "policies.json").write_text(json.dumps(listed(*policies, only_v2)))
    flags = ("--kubeconfig", cluster.kubeconfig, "--policies", tmp_path / "policies.json")
    assert counts(report_of("audit", "-n", namespace, *flags)) == [(1, 0, 0), (0, 0, 1)]


def test_the_manual_page(cluster, tmp_path):
    for folder, content in (
        ("policies", blocks(page("policies"), "yaml")[0]),
        ("deploy", deployment("a", "a:1")),
    ):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "file.yaml").write_text(
            content if isinstance(content, str) else json.dumps(content)
        )
    cluster.kubectl("apply", "-f", tmp_path / "policies")
    cluster.api.create(binding("pinned", "Audit")).check()
    env = {"PATH": str(Path(sys.executable).parent), "KUBECONFIG": str(cluster.kubeconfig)}
    script = blocks(page("policies"), "sh")[0]
    result = subprocess.run(["/bin/sh", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result
    assert '<th scope="row">pinned</th>' in (tmp_path / "audit.html").read_text()


def placed(written, namespace):
    return written | {"metadata": written["metadata"] | {"namespace": namespace}}


def fields(value, path=()):
    if isinstance(value, dict | list) and value:
        for key, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from fields(inner, (*path, key))
    else:
        yield path, _RANDOM.sub("?", value) if isinstance(value, str) else value


def differences(request, made):
    ignored = (*request.unknown, ("metadata", "resourceVersion"))
    ours, theirs = dict(fields(request.body)), dict(fields(made))
    return {
        path: (ours.get(path, "absent"), theirs.get(path, "absent"))
        for path in ours | theirs
        if ours.get(path, "absent") != theirs.get(path, "absent")
        and not any(path[: len(each)] == each or each[: len(path)] == path for each in ignored)
    }


@not_in_older("feature gates drop or refuse some of these fields")
def test_a_field_of_a_file_is_as_the_server_has_it_or_counts_as_unknown(cluster):
    api, namespace = cluster.api, cluster.new_namespace()
    for written in WRITTEN:
        served = api.resource(written["apiVersion"], written["kind"])
        resource = Resource(written["apiVersion"], written["kind"], served["name"], served["namespaced"])
        request = requests.of_file(resource, namespace, written, ())
        made = api.create(placed(written, namespace), dry_run=True).check()
        assert differences(request, made) == {}, written["kind"]


def test_what_the_server_fills_in_from_other_objects(cluster, tmp_path):
    api, namespace = cluster.api, cluster.new_namespace()
    marks = {f"{each}class.kubernetes.io/is-default-class": "true" for each in ("storage", "ingress")}
    for each in (
        named("StorageClass", "usual", api_version="storage.k8s.io/v1", provisioner="example.com/a"),
        named("IngressClass", "usual", api_version="networking.k8s.io/v1", spec={"controller": "a.b/c"}),
    ):
        api.create(each | {"metadata": {"name": "usual", "annotations": marks}}).check()
    limits = {"limits": [{"type": "Container", "max": {"memory": "1024Mi"}}]}
    api.create(named("LimitRange", "usual", namespace, spec=limits)).check()
    api.create(deployment("web", "web:1", namespace)).check()
    expressions = {
        "Pod": "object.spec.containers[0].resources.requests.memory == '1Gi'",
        "PersistentVolumeClaim": "object.spec.storageClassName == 'usual'",
        "Ingress": "object.spec.ingressClassName == 'usual'",
    }
    objects = [placed(each, namespace) for each in WRITTEN if each["kind"] in expressions][1:]
    for each in objects:
        wait_until(
            lambda each=each: re.search('Name":"usual"|"memory":"1Gi"', api.create(each, dry_run=True).text),
            "the default",
        )
    policies = [
        policy(kind.lower(), expression, resources=[Kind("", kind).plural])
        for kind, expression in expressions.items()
    ]
    (tmp_path / "policies.json").write_text(json.dumps(listed(*policies)))
    (tmp_path / "objects.json").write_text(json.dumps(listed(*objects)))
    flags = ("--policies", tmp_path / "policies.json", "--kubeconfig", cluster.auditor, "--rule", "policy:*")
    assert counts(report_of("check", tmp_path / "objects.json", "--cluster", *flags)) == [(1, 0, 0)] * 3
    assert counts(report_of("audit", "-n", namespace, *flags))[2] == (1, 0, 0)


def test_so_is_a_field_of_a_workloads_pod(cluster):
    api, namespace = cluster.api, cluster.new_namespace()
    cluster.start_controller_manager()
    api.create(named("Node", "one")).check()
    api.patch(named("Node", "one"), {"spec": {"taints": None}}).check()
    workloads = [
        each for each in WRITTEN if each["kind"] in ("Deployment", "DaemonSet", "StatefulSet", "Job")
    ]
    for each in workloads:
        api.create(placed(each, namespace)).check()
    wait_until(lambda: len(api.list("v1", "Pod", namespace)) == len(workloads), "the pods")
    pods = {pod["metadata"]["name"].partition("-")[0]: pod for pod in api.list("v1", "Pod", namespace)}
    for each in workloads:
        owner = Subject.of(each)
        owner.namespace = namespace
        (request,) = requests.of_templates(owner, Config().workload_kinds.read(owner.kind, each), ())
        assert differences(request, pods[owner.name]) == {}, each["kind"]
