"""Reading /metrics as Prometheus does."""

import uuid

from hack.cluster import NAMESPACE, identify, wait_until

_SCRAPERS = "draftmark-metrics"


def scraper_account(plane, role=_SCRAPERS):
    """The name of a new ServiceAccount in the install's namespace, bound to that ClusterRole."""
    name = f"scraper-{uuid.uuid4().hex[:8]}"
    plane.api.create(identify("v1", "ServiceAccount", name, NAMESPACE)).check()
    subject = f"--serviceaccount={NAMESPACE}:{name}"
    plane.kubectl("create", "clusterrolebinding", name, f"--clusterrole={role}", subject)
    if role == _SCRAPERS:  # A refusal that came too early would be remembered.
        account = plane.api.as_user(f"system:serviceaccount:{NAMESPACE}:{name}")
        wait_until(lambda: account.request("GET", "/metrics").ok, "the binding to hold")
    return name


def scrape(webhook, token):
    answer = webhook.client.request("GET", "/metrics", headers=[("Authorization", f"Bearer {token}")])
    assert answer.status == 200
    return answer.text
