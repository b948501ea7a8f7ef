"""Where a file does not show what the API server would see."""

import pytest

from tests.policies.objects import binding, deployment, named, policy
from tests.policies.reports import counts, reasons

PASSED, FAILED, NOT_JUDGED = [(1, 0, 0)], [(0, 1, 0)], [(0, 0, 1)]
WEB = deployment("web", "web:1")


def scoped(scope):
    rule = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["*"], "resources": ["*"], "scope": scope}
    return policy("a", "false", match={"resourceRules": [rule]})


@pytest.mark.parametrize(("kind", "plural"), [("Redis", "redis"), ("Flux", "fluxs"), ("Proxy", "proxies")])
def test_a_policy_shows_the_plural_of_a_kind_whose_crd_is_out_of_sight(judge, kind, plural):
    custom = named(kind, "a", "shop", api_version="example.com/v1")
    assert counts(judge([policy("a", "false", resources=[plural])], [custom])) == FAILED


@pytest.mark.parametrize(("scope", "with_namespace"), [("Namespaced", FAILED), ("Cluster", [(0, 0, 0)])])
def test_the_scope_of_an_unknown_kind_is_not_guessed(judge, scope, with_namespace):
    report = judge([scoped(scope)], [named("Thing", "a", api_version="example.com/v1")], "-n", "shop")
    assert counts(report) == NOT_JUDGED
    assert "add its CRD" in reasons(report)
    placed = named("Thing", "a", "shop", api_version="example.com/v1")
    assert counts(judge([scoped(scope)], [placed])) == with_namespace


@pytest.mark.parametrize(
    ("value", "on_failure", "expected"),
    [
        ("string(object.spec.absent)", "Fail", NOT_JUDGED),
        ("string(object.spec.absent)", "Ignore", PASSED),
        ("'by ' + request.userInfo.username", "Fail", PASSED),
        ("string(object.kind)", "Fail", PASSED),
    ],
)
def test_an_audit_annotation_that_fails_is_no_pass(judge, value, on_failure, expected):
    one = policy("a", auditAnnotations=[{"key": "a", "valueExpression": value}], failurePolicy=on_failure)
    assert counts(judge([one], [WEB])) == expected


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("quantity('700m').asApproximateFloat() <= 0.7", FAILED),
        ("duration('1.5s').getMilliseconds() == 1500", NOT_JUDGED),
        ("isURL('https://localhost#a')", NOT_JUDGED),
    ],
)
def test_where_go_differs(judge, expression, expected):
    assert counts(judge([policy("a", expression)], [WEB])) == expected


def test_a_limit_range_counts_wherever_it_stands(judge):
    one = policy("a", "object.spec.containers.all(c, has(c.resources.limits))")
    spec = {"limits": [{"type": "Container", "max": {"memory": "1Gi"}}]}
    here, elsewhere = (named("LimitRange", "a", each, spec=spec) for each in ("shop", "other"))
    assert counts(judge([one], [WEB, elsewhere])) == FAILED
    for policies, objects in [([one], [WEB, here]), ([one], [here, WEB]), ([one, here], [WEB])]:
        assert counts(judge(policies, objects)) == PASSED


def test_a_message_shows_what_a_limit_range_gives(judge):
    validation = {
        "expression": "false",
        "messageExpression": "object.spec.containers[0].resources.limits.cpu",
    }
    limits = named(
        "LimitRange", "a", "shop", spec={"limits": [{"type": "Container", "max": {"cpu": "700m"}}]}
    )
    (finding,) = judge([policy("a", validations=[validation]), limits], [WEB])["findings"]
    assert finding["message"].startswith("700m")


def test_of_two_default_classes_of_one_age_the_first_by_name_counts(judge):
    one = policy("a", "object.spec.storageClassName == 'a'", resources=["persistentvolumeclaims"])
    classes = [named("StorageClass", name, api_version="storage.k8s.io/v1") for name in "ba"]
    for each in classes:
        each["metadata"]["annotations"] = {"storageclass.kubernetes.io/is-default-class": "true"}
    assert counts(judge([one, *classes], [named("PersistentVolumeClaim", "data", "shop", spec={})])) == PASSED


def test_a_pod_gets_the_pull_secrets_of_its_account(judge):
    one = policy("a", "has(object.spec.imagePullSecrets)")
    for name, expected in [("default", PASSED), ("other", FAILED)]:
        account = named("ServiceAccount", name, "shop", imagePullSecrets=[{"name": "registry"}])
        assert counts(judge([one], [WEB, account])) == expected


def test_forgotten_parameters_are_no_pass(judge):
    one = policy("a", "false", paramKind={"apiVersion": "v1", "kind": "ConfigMap"})
    bound = binding("a", paramRef={"name": "limits", "parameterNotFoundAction": "Allow"})
    assert counts(judge([one, bound], [WEB])) == NOT_JUDGED
    assert counts(judge([one, bound, named("ConfigMap", "limits", "other")], [WEB])) == PASSED
    assert counts(judge([one, bound, named("ConfigMap", "limits", "shop")], [WEB])) == FAILED


@pytest.mark.parametrize(
    "expression",
    [
        "'uid' in (object.metadata)",
        "has(object.metadata.generation)",
        "object.spec.?volumes.orValue([]).all(v, !has(v.projected.sources[0].serviceAccountToken))",
    ],
)
def test_what_the_server_fills_in_is_not_taken_for_absent(judge, expression):
    assert counts(judge([policy("a", expression)], [WEB])) == NOT_JUDGED


@pytest.mark.parametrize(
    ("slip", "told"),
    [
        (scoped("Namespace"), "scope: give one of *, Cluster, Namespaced"),
        (policy("a", match={"objectSelector": {"matchLabels": {"on": True}}}), "on: give a string"),
        (policy("a", match={"objectSelector": {"matchExpressions": {"key": "a"}}}), "give a list"),
        (policy("a", validations=[{"expression": "true", "mesage": "a"}]), 'did you mean "message"'),
        (policy("a", paramKind={"kind": "ConfigMap"}), "give an apiVersion and a kind"),
        (policy("a", auditAnnotations=[{"key": "a", "valueExpression": "no("}]), "does not compile"),
        (binding("a", paramRef={"selector": {"team": "a"}}), "selector.team: there is no such field"),
    ],
)
def test_a_slip_that_the_server_refuses(check, slip, told):
    paths = ("--policies", check.write("slip.yaml", slip), "--policies", check.write("b.yaml", policy("b")))
    result = check.run(check.write("web.yaml", WEB), *paths)
    assert result.exit_code == 2
    assert told in result.output


@pytest.mark.parametrize(
    ("expression", "expected"),
    [
        ("has(params.metadata.uid)", NOT_JUDGED),
        ("[params.metadata].all(m, has(m.resourceVersion))", NOT_JUDGED),
        ("has(params.spec.clusterIP)", NOT_JUDGED),
        ("params.?metadata.?namespace.orValue('') == 'shop'", PASSED),
        ("has(namespaceObject.metadata.creationTimestamp)", NOT_JUDGED),
        ("namespaceObject.metadata.labels['kubernetes.io/metadata.name'] == 'shop'", PASSED),
        ("namespaceObject.?metadata.?name.orValue('') == 'other'", FAILED),
    ],
)
def test_the_server_also_fills_in_a_parameter_and_a_namespace(judge, expression, expected):
    one = policy("a", expression, paramKind={"apiVersion": "v1", "kind": "Service"})
    around = [named("Service", "limits", spec={"ports": [{"port": 80}]}), named("Namespace", "shop")]
    assert counts(judge([one, binding("a", paramRef={"name": "limits"}), *around], [WEB])) == expected


def test_a_policy_that_names_pods_may_name_a_workloads(judge):
    one = policy("a", "false")
    (rule,) = one["spec"]["matchConstraints"]["resourceRules"]
    one["spec"]["matchConstraints"]["excludeResourceRules"] = [rule | {"resourceNames": ["db-0"]}]
    assert counts(judge([one], [deployment("db", "db:1", kind="StatefulSet")])) == NOT_JUDGED
    assert counts(judge([one], [WEB])) == FAILED
