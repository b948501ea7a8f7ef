"""What tells one cluster from another in a baseline."""

from contextlib import suppress
from hashlib import sha256

from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.schema import ANY
from webhook.kube.values import dig, text


def cluster_id(cluster: Cluster) -> str:
    """The uid of kube-system, which outlasts a change of address. A team's account often may not read it."""
    with suppress(ClusterError):
        found = cluster.get(WELL_KNOWN["v1", "Namespace"], "", "kube-system", {"metadata": {"uid": ANY}})
        if uid := text(dig(found, "metadata", "uid")):
            return uid
    # Baselines are committed, so they hold no address.
    return sha256(cluster.server.encode()).hexdigest()[:32]
