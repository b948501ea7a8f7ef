"""What a server with no cluster logs and counts."""

import json
import re

import pytest

from hack.cluster import Webhook
from tests.objects import job, review
from webhook.admission.metrics import MOST_NAMESPACES
from webhook.admission.throttle import Throttle

CONFIG = """
enforce: false
overrides: [{namespaces: [old, current], enforce: true, rules: {job-parallelism: deny}}]
exceptions:
  - {rule: job-parallelism, namespace: old, reason: gone, until: 2020-01-01}
  - {rule: job-parallelism, namespace: current, reason: stays, until: 2999-01-01}
"""


@pytest.fixture(scope="module")
def webhook():
    with Webhook("--workers", "2", "--trust-callers", config=CONFIG) as webhook:
        yield webhook


def send(webhook, namespace):
    body = review(job(metadata={"namespace": namespace}, parallelism=5, completions=2))
    return webhook.post("/validate", body).check()["response"]


def test_exceptions_expire_with_no_cluster(webhook):
    assert "exception expired on 2020-01-01" in send(webhook, "old")["status"]["message"]
    assert send(webhook, "current") == {"uid": "review-1", "allowed": True}


def test_a_busy_writer_does_not_flood_the_log_or_hide_a_quiet_one(webhook):
    for namespace in ["busy"] * 200 + ["quiet"]:
        assert "would be patched" in send(webhook, namespace)["warnings"][0]
    logged = [json.loads(line)["namespace"] for line in webhook.log.splitlines() if '"msg":"warned"' in line]
    assert 10 <= logged.count("busy") < 40
    assert logged.count("quiet") == 1


def test_the_workers_share_one_bound_on_namespaces(webhook):
    def counts():
        series = r'^draftmark_namespace_findings_total\{namespace="([^"]*)".*\} (\S+)'
        return [
            (name, float(count))
            for name, count in re.findall(series, webhook.get("/metrics").text, re.MULTILINE)
        ]

    before = sum(count for _, count in counts())
    names = ['../"x"\n', *(f"team-{number}" for number in range(MOST_NAMESPACES + 50))]
    for number, name in enumerate(names):
        if number % 10 == 0:
            webhook.client.close()  # Another connection may reach the other worker.
        send(webhook, name)
    labels = {name for name, _ in counts()}
    assert len(labels) == MOST_NAMESPACES + 1
    assert {"team-0", "_other"} <= labels
    assert sum(count for _, count in counts()) - before == len(names)


def test_the_next_line_says_how_many_were_left_out():
    throttle = Throttle()
    assert [throttle.let_through(1, 0) for _ in range(13)] == [0] * 10 + [None] * 3
    assert [throttle.let_through(1, 7) for _ in range(2)] == [3, None]
    assert sum(throttle.let_through(source, 100) is not None for source in range(2, 1000)) == 200
