"""An exception whose kind is a slip."""

import pytest

from hack.cluster import Webhook
from tests.objects import assert_one_line_failure, draftmark, job, review
from webhook.config_file.reading import parse_config
from webhook.config_file.value import ConfigValue
from webhook.errors import UsageError

CONFIG = "rules: {job-parallelism: deny}\nexceptions:\n- {rule: pod-fit, reason: why, kind: %s}\n"


@pytest.mark.parametrize(
    ("kind", "meant"),
    [
        ("Jobs", "Job"),
        ("NetworkPolicies", "NetworkPolicy"),
        ("Ingresses", "Ingress"),
        ("Deploymnet", "Deployment"),
    ],
)
def test_the_kind_that_was_meant_is_named(kind, meant):
    with pytest.raises(UsageError, match=f'c:3: .*did you mean "{meant}"'):
        parse_config(CONFIG % kind, "c", ConfigValue.fail)


@pytest.mark.parametrize("kind", ["Endpoints", "Rule", "JobTemplate", "Kafka"])
def test_a_real_kind_passes(kind):
    assert parse_config(CONFIG % kind, "c", ConfigValue.fail).exceptions[0].kind == kind


@pytest.mark.parametrize("command", [("check", "absent.yaml"), ("audit", "--kubeconfig", "/dev/null")])
def test_check_and_audit_refuse_it(tmp_path, command):
    (config := tmp_path / "config.yaml").write_text(CONFIG % "Deployments")
    assert_one_line_failure(draftmark(*command, "--config", config), 'did you mean "Deployment"')


def test_serve_logs_it_and_goes_on():
    with Webhook(config=CONFIG % "Deployments") as server:
        answer = server.client.request("POST", "/validate", review(job(parallelism=5, completions=2))).check()
        assert not answer["response"]["allowed"]
        assert "excuses nothing" in server.log
