"""Names in another namespace, and declared references, through `check`."""

import json

import pytest
import yaml
from click.testing import CliRunner

from hack.cluster import identify
from tests.access.build import account, binding, role
from webhook.cli.main import draftmark
from webhook.config_file.reading import parse_config
from webhook.engine import Plan
from webhook.errors import UsageError
from webhook.install.rights import audit_rights, webhook_rights

DECLARED = """
references:
  - apiVersion: example.com/v1
    kind: Pipeline
    each: spec.stages
    name: settings.name
    to: {apiVersion: v1, kind: ConfigMap}
"""


@pytest.fixture
def run(tmp_path):
    def check(bodies, *flags):
        (tmp_path / "all.yaml").write_text(yaml.dump_all(bodies))
        args = ["check", str(tmp_path / "all.yaml"), *map(str, flags)]
        return CliRunner().invoke(draftmark, args, catch_exceptions=False).stdout

    return check


@pytest.fixture
def messages(run):
    return lambda *args: [each["message"] for each in json.loads(run(*args, "-o", "json"))["findings"]]


def pod(namespace, **container):
    containers = [{"name": "app", "image": "app:1", **container}]
    return identify("v1", "Pod", "web", namespace) | {"spec": {"containers": containers}}


@pytest.mark.parametrize("namespace", ["", "shop"])
def test_an_account_in_another_namespace_is_evidence_unless_a_binding_has_it(messages, namespace):
    agent, wrong = account("agent", "tools"), binding("agent", namespace, account("agent", "shop"))
    (message,) = messages([agent, wrong])
    assert "Set namespace: tools" in message
    assert messages([wrong]) == []
    assert messages([agent, wrong, binding("own", "tools", agent)]) == []
    assert messages([agent, wrong, binding("own", "", agent)]) == []


def test_a_role_that_a_cluster_role_binding_names(messages):
    wrong = binding("reader", "", account("default", "shop"), "reader")
    (message,) = messages([role("reader", "shop", "pods"), wrong])
    assert 'Role "reader" of namespace "shop"' in message


def test_any_reference_finds_its_name_in_another_namespace_unless_it_is_used_or_copied(messages):
    needs = {"envFrom": [{"configMapRef": {"name": "settings"}}]}
    settings = identify("v1", "ConfigMap", "settings", "tools")
    (message,) = messages([settings, pod("shop", **needs)])
    assert 'ConfigMap "settings" of namespace "tools"' in message
    assert messages([settings, pod("shop", **needs), pod("tools", **needs)]) == []
    settings["metadata"]["annotations"] = {"replicator.v1.mittwald.de/replicate-to": "shop"}
    assert messages([settings, pod("shop", **needs)]) == []


@pytest.mark.parametrize(("home", "count"), [("cert-manager", 0), ("security", 0), ("default", 1)])
def test_a_cluster_issuers_secret_is_where_cert_manager_may_run(messages, home, count):
    def issuer(key):
        solver = {"dns01": {"digitalocean": {"tokenSecretRef": {"name": "dns", "key": key}}}}
        return identify("cert-manager.io/v1", "ClusterIssuer", "acme") | {
            "spec": {"acme": {"solvers": [solver]}}
        }

    secret = identify("v1", "Secret", "dns", home) | {"stringData": {"token": "x"}}
    assert len(messages([secret, issuer("token")])) == count
    assert len(messages([secret, issuer("tokn")])) == 1


@pytest.mark.parametrize("output", ["text", "json", "sarif", "html", "markdown", "junit"])
def test_no_report_shows_an_env_value(run, output):
    env = [{"name": "URL", "value": "db://me:hunter2@$(HOST)"}, {"name": "HOST", "value": "localhost"}]
    report = run([pod("shop", env=env)], "-o", output)
    assert "env-reference" in report and "hunter2" not in report


@pytest.mark.parametrize("as_a_map", [False, True])
def test_a_declared_reference_is_followed(messages, tmp_path, as_a_map):
    (tmp_path / "config").write_text(DECLARED)
    stages = {name: {"settings": {"name": name}} for name in ("build", "tset")}
    spec = {"stages": stages if as_a_map else [*stages.values()]}
    bodies = [identify("v1", "ConfigMap", name, "shop") for name in ("build", "test")]
    bodies.append(identify("example.com/v1", "Pipeline", "main", "shop") | {"spec": spec})
    assert messages(bodies) == []
    (message,) = messages(bodies, "--config", tmp_path / "config")
    assert 'ConfigMap "tset"' in message and 'did you mean "test"?' in message


@pytest.mark.parametrize(
    ("right", "wrong", "words"),
    [
        ("    name: settings.name\n", "", "config:3: .*name is missing"),
        ("example.com/v1", "apps/v1", "config:3: .*custom resource"),
        ("each: spec.stages", "each: spec.stages[]", "config:5: .*is not a path"),
        ("name: settings", "nmae: settings", 'config:6: .*did you mean "name"'),
        ("{apiVersion: v1, kind: ConfigMap}", "ConfigMap", "config:7: .*expected a mapping"),
        ("apiVersion: v1, ", "", "config:7: .*apiVersion is missing"),
        ("ConfigMap", "ConfgMap", 'config:7: .*did you mean "ConfigMap"'),
        ("ConfigMap", "Deployment", "config:7: .*Deployment of apps/v1"),
    ],
)
def test_a_malformed_entry_is_refused_with_its_line(right, wrong, words):
    with pytest.raises(UsageError, match=words):
        parse_config(DECLARED.replace(right, wrong), "config")


def test_only_the_audit_gets_rights_for_a_declared_reference_and_never_to_secrets():
    plan = Plan.of(parse_config(DECLARED.replace("ConfigMap", "Secret"), "config"))
    audits, webhooks = (
        {name for rule in rights(plan) for name in rule["resources"]}
        for rights in (audit_rights, webhook_rights)
    )
    assert "pipelines" in audits - webhooks
    assert "secrets" not in audits | webhooks
