"""Who sees the namespaces in /metrics."""

import time

import pytest

from hack.cluster import NAMESPACE, Webhook, wait_until
from tests.objects import job, review
from tests.scraping import scrape, scraper_account
from webhook.cluster import scrapers
from webhook.cluster.client import Cluster
from webhook.cluster.login.credentials import Credentials

SERIES = "draftmark_namespace_findings_total{"


def token_with(plane, *role):
    return plane.token_for(NAMESPACE, scraper_account(plane, *role))


def token_reviews(plane):
    return plane.metric("apiserver_request_total", resource="tokenreviews")


def client(plane, account="draftmark"):
    return Cluster(Credentials(plane.kubeconfig_for(NAMESPACE, account)), retries=0)


def test_only_an_authorised_scraper_sees_namespaces(guarded, namespace):
    guarded.api.create(job(metadata={"namespace": namespace}, parallelism=5, completions=2)).check()
    assert SERIES in scrape(guarded.webhook, token_with(guarded))
    others = [scrape(guarded.webhook, token) for token in (token_with(guarded, "view"), "made-up", "", "é é")]
    for text in [*others, guarded.webhook.get("/metrics").text]:
        assert "namespace=" not in text and "draftmark_findings_total{" in text


def test_with_no_cluster_nobody_is_authorised():
    with Webhook("--workers", "1") as server:
        server.post("/mutate", review(job(parallelism=5, completions=2))).check()
        text = scrape(server, "any")
    assert "namespace=" not in text and "draftmark_findings_total{" in text


@pytest.fixture
def clock(monkeypatch):
    """It stands still, unless the test adds to its one item."""
    now = [time.monotonic()]
    monkeypatch.setattr(scrapers, "monotonic", lambda: now[0])
    return now


def test_made_up_tokens_cost_few_reviews_and_crowd_no_scraper_out(guarded, clock):
    gate, token, before = scrapers.Scrapers(client(guarded)), token_with(guarded), token_reviews(guarded)
    assert not any(gate.allows(f"one-{number}", "127.0.0.2") for number in range(300))
    assert all(gate.allows(token, "127.0.0.3") for _ in range(50))
    assert token_reviews(guarded) - before <= 6

    clock[0] += 61
    assert not any(gate.allows(f"many-{number}", f"127.0.1.{number}") for number in range(250))
    assert gate.allows(token, "127.0.0.3")
    assert token_reviews(guarded) - before <= 22


def test_a_right_that_is_taken_away_ends_within_a_minute(guarded, clock):
    gate, account = scrapers.Scrapers(client(guarded)), scraper_account(guarded)
    token = guarded.token_for(NAMESPACE, account)
    assert gate.allows(token, "127.0.0.1")
    guarded.kubectl("delete", "clusterrolebinding", account)
    scraper = guarded.api.as_user(f"system:serviceaccount:{NAMESPACE}:{account}")
    wait_until(lambda: scraper.request("GET", "/metrics").status == 403, "the right to go")
    clock[0] += 61
    assert not gate.allows(token, "127.0.0.1")


def test_a_token_that_cannot_be_reviewed_is_refused(guarded):
    assert not scrapers.Scrapers(client(guarded, "draftmark-audit")).allows(token_with(guarded), "127.0.0.1")
