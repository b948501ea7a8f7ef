"""The config of the webhook that a cluster has installed."""

from contextlib import suppress

from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.errors import UsageError
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.values import dig, mappings, text

_KEY = "config.yaml"
_REGISTRATION = WELL_KNOWN["admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"]


def installed_config(cluster: Cluster, name: str, usual_namespace: str) -> tuple[str, str]:
    """Its text, and what to call it in a message."""
    namespace = _namespace_of(cluster, name) or usual_namespace
    where = f"ConfigMap {namespace}/{name}"
    try:
        found = cluster.get(WELL_KNOWN["v1", "ConfigMap"], namespace, name)
    except ClusterError as error:
        if error.status != 403:
            raise
        raise UsageError(
            f"this account may not get {where}; ask for that right, or give --config FILE"
        ) from None
    if found is None:
        raise UsageError(f"there is no {where}; install Draftmark first, or give --config FILE")
    if not isinstance(content := dig(found, "data", _KEY), str):
        raise UsageError(f"{where} has no key {_KEY}; add it, or give --config FILE")
    return content, f"{where} {_KEY}"


def _namespace_of(cluster: Cluster, name: str) -> str:
    """Where the API server sends its reviews, if this account may see that."""
    with suppress(ClusterError):
        for _, hook in mappings(dig(cluster.get(_REGISTRATION, "", name), "webhooks")):
            return text(dig(hook, "clientConfig", "service", "namespace"))
    return ""
