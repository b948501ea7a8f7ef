"""Facts about workloads: where their Job specs and quantities are, and how their ReplicaSets are named."""

from collections.abc import Mapping

from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.schema import IN_LIST, QUANTITY, MapOf, Schema, merge, under

Places = Mapping[Kind, tuple[tuple[str, ...], ...]]

# Each path leads to something with a `spec` of that kind; the empty one is the object itself.
JOBS: Places = {
    kinds.JOB: ((),),
    kinds.CRON_JOB: (("spec", "jobTemplate"),),
    kinds.ADVANCED_CRON_JOB: (("spec", "template", "jobTemplate"),),
    kinds.JOB_SET: (("spec", "replicatedJobs", IN_LIST, "template"),),
}
# Each path leads to a Job's spec itself.
JOB_SPECS: Places = {kinds.SCALED_JOB: (("spec", "jobTargetRef"),)}
BROADCAST_JOBS: Places = {
    kinds.BROADCAST_JOB: ((),),
    kinds.ADVANCED_CRON_JOB: (("spec", "template", "broadcastJobTemplate"),),
}

# These name each of their ReplicaSets after themselves and the value of this label.
TEMPLATE_HASH_LABELS = {kinds.DEPLOYMENT: "pod-template-hash", kinds.ROLLOUT: "rollouts-pod-template-hash"}

REQUIREMENTS: Schema = {"requests": MapOf(QUANTITY), "limits": MapOf(QUANTITY)}
_RESOURCES: dict[str, Schema] = {"resources": REQUIREMENTS}
POD_QUANTITIES: Schema = {
    "containers": [_RESOURCES],
    "initContainers": [_RESOURCES],
    "overhead": MapOf(QUANTITY),
    **_RESOURCES,
}


def at_each(places: Places, schema: Schema) -> dict[Kind, Schema]:
    """For each kind, a schema that reads `schema` at all of its places."""
    return {kind: merge(*(under(path, schema) for path in paths)) for kind, paths in places.items()}
