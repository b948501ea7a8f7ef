"""The types that the first release's field-type rule denied a breach of. This table never grows."""

from functools import cache

from webhook.kube import kinds
from webhook.kube.balancers import BALANCER_FIELDS
from webhook.kube.kinds import Kind
from webhook.kube.owners import OWNERS
from webhook.kube.schema import BOOLEAN, INTEGER, STRING, MapOf, Schema, merge, under
from webhook.kube.workloads import POD_QUANTITIES


def released_types(kind: Kind) -> Schema:
    return _by_kind().get(kind, OWNERS)


def _spec(*schemas: Schema) -> Schema:
    return {"spec": merge(*schemas)}


@cache
def _by_kind() -> dict[Kind, Schema]:
    pod = _spec(POD_QUANTITIES, {"nodeSelector": MapOf(STRING)})
    counted_pod = merge(pod, {"metadata": {}, "spec": {"hostNetwork": BOOLEAN}})
    replicated: Schema = {"replicas": INTEGER, "template": counted_pod}
    rolling = under(("updateStrategy", "rollingUpdate"), {})
    kueue = ("kueue.x-k8s.io/job-min-parallelism", "kueue.x-k8s.io/job-completions-equal-parallelism")
    job: Schema = {
        "metadata": {"annotations": dict.fromkeys(kueue, STRING)},
        "spec": {
            "parallelism": INTEGER,
            "completions": INTEGER,
            "managedBy": STRING,
            "suspend": BOOLEAN,
            "template": counted_pod,
        },
    }
    timers = dict.fromkeys(("activeDeadlineSeconds", "ttlSecondsAfterFinished"), INTEGER)
    broadcast_job = _spec(
        {"paused": BOOLEAN, "template": merge(pod, _spec({"restartPolicy": STRING}))},
        {"completionPolicy": {"type": STRING, **timers}},
        {"failurePolicy": {"type": STRING, "restartLimit": INTEGER}},
    )
    scheduled: Schema = {
        "jobTemplate": job,
        "broadcastJobTemplate": broadcast_job,
        "imageListPullJobTemplate": _spec({}),
    }
    target: Schema = dict.fromkeys(("apiVersion", "kind", "name"), STRING)
    table: dict[Kind, Schema] = {
        kinds.POD: merge(pod, {"status": {}}),
        kinds.JOB: merge(job, {"status": {}}),
        kinds.BROADCAST_JOB: merge(broadcast_job, {"status": {}}),
        kinds.CRON_JOB: _spec({"suspend": BOOLEAN, "jobTemplate": job}),
        kinds.ADVANCED_CRON_JOB: _spec({"paused": BOOLEAN, "template": scheduled}),
        kinds.REPLICATION_CONTROLLER: _spec(replicated),
        kinds.REPLICA_SET: _spec(replicated),
        kinds.KRUISE_STATEFUL_SET: _spec(replicated),
        kinds.DEPLOYMENT: _spec(replicated, {"strategy": {"rollingUpdate": {}}}),
        kinds.STATEFUL_SET: _spec(replicated, rolling),
        kinds.CLONE_SET: _spec(replicated, rolling, {"scaleStrategy": {}}),
        kinds.DAEMON_SET: _spec({"template": pod, "updateStrategy": {"type": STRING}}, rolling),
        kinds.KRUISE_DAEMON_SET: _spec({"template": pod}),
        kinds.IMAGE_PULL_JOB: _spec({}),
        kinds.IMAGE_LIST_PULL_JOB: _spec({}),
        kinds.POD_DISRUPTION_BUDGET: _spec({}),
        kinds.POD_UNAVAILABLE_BUDGET: _spec({}),
        kinds.HORIZONTAL_POD_AUTOSCALER: _spec({"maxReplicas": INTEGER, "scaleTargetRef": target}),
        kinds.SCALE: _spec({"replicas": INTEGER}),
        kinds.BALANCER: BALANCER_FIELDS,
    }
    return {kind: merge(OWNERS, schema) for kind, schema in table.items()}
