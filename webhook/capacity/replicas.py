"""How many pods each kind of workload wants, and from which template."""

from typing import NamedTuple

from webhook.capacity.constraints import NodeConstraints, read_constraints
from webhook.capacity.neighbours import Neighbour, read_neighbour
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.percent import parse_digits, parse_percent
from webhook.kube.schema import ANY, BOOLEAN, INTEGER, STRING, MapOf, Schema, merge
from webhook.kube.selectors import read_labels
from webhook.kube.values import INT64_MAX, Object, dig, integer, mapping, mappings, text
from webhook.kube.workloads import (
    BROADCAST_JOBS,
    DAEMON_SETS,
    JOBS,
    POD_QUANTITIES,
    POD_SPECS,
    SCALABLE,
    at_each,
)

_JOB_ENDINGS = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")
_JOB_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")
_PAUSE_FIELDS = {kinds.CRON_JOB: "suspend", kinds.ADVANCED_CRON_JOB: "paused"}

_COUNT_READS: tuple[dict[Kind, Schema], ...] = (
    {kind: {"spec": {"replicas": INTEGER}} for kind in SCALABLE},
    at_each(JOBS, {"spec": {"parallelism": INTEGER, "completions": INTEGER, "suspend": BOOLEAN}}),
    at_each(
        BROADCAST_JOBS,
        {"spec": {"parallelism": ANY, "paused": BOOLEAN, "completionPolicy": {"type": STRING}}},
    ),
    {kind: {"spec": {field: BOOLEAN}} for kind, field in _PAUSE_FIELDS.items()},
    {
        kinds.POD: {"status": {"phase": ANY}},
        kinds.JOB: {"status": {"succeeded": ANY, "active": ANY, "conditions": ANY}},
        kinds.BROADCAST_JOB: {"status": {"conditions": ANY}},
    },
)
# For each kind of workload, the fields that decide how many pods it wants.
COUNT_FIELDS = {kind: merge({}, *(reads.get(kind, {}) for reads in _COUNT_READS)) for kind in POD_SPECS}
# The fields of a pod's spec that decide whether an empty node can hold it.
FIT_FIELDS = merge(
    POD_QUANTITIES,
    dict.fromkeys(("nodeName", "affinity", "tolerations", "runtimeClassName", "schedulingGates"), ANY),
    {"nodeSelector": MapOf(STRING), "initContainers": [{"restartPolicy": ANY}]},
)
_PORTS: Schema = [{"ports": ANY}]
# The fields of a pod or template that decide how many a node can hold.
POD_TEMPLATE_FIELDS: Schema = {
    "metadata": {"labels": ANY},
    "spec": merge(FIT_FIELDS, {"hostNetwork": BOOLEAN, "containers": _PORTS, "initContainers": _PORTS}),
}


class Wanted(NamedTuple):
    pods: int
    # Where the object says so.
    path: tuple[str, ...] = ()
    # One pod on each eligible node, and `pods` is only the limit: a count, or a percentage of the nodes.
    per_node: bool = False
    is_percent: bool = False
    # It will never want a pod again.
    is_finished: bool = False

    def on(self, eligible_nodes: int) -> int:
        """The pods of a workload that runs one on each node."""
        return min(eligible_nodes, -(-self.pods * eligible_nodes // 100) if self.is_percent else self.pods)


class Workload(NamedTuple):
    kind: Kind
    body: Object
    wanted: Wanted
    pod_path: tuple[str, ...]

    @property
    def pod_spec(self) -> Object:
        return mapping(dig(self.body, *self.pod_path))

    @property
    def is_daemon(self) -> bool:
        return self.kind in DAEMON_SETS

    def constraints(self) -> NodeConstraints:
        return read_constraints(self.pod_spec, self.is_daemon)

    def neighbour(self, namespace: str) -> Neighbour:
        labels = read_labels(dig(self.body, *self.pod_path[:-1], "metadata", "labels"))
        if self.kind == kinds.JOB:
            labels = dict.fromkeys(_JOB_NAME_LABELS, text(dig(self.body, "metadata", "name"))) | labels
        return read_neighbour(self.pod_spec, namespace, labels)


def read_workload(kind: Kind, body: Object) -> Workload | None:
    """None for a kind that makes no pods, and for an AdvancedCronJob with neither kind of pod template."""
    if kind == kinds.POD:
        ended = dig(body, "status", "phase") in ("Succeeded", "Failed")
        return Workload(kind, body, Wanted(int(not ended), is_finished=ended), ("spec",))
    if kind in SCALABLE:
        wanted = Wanted(pod_count(dig(body, "spec", "replicas"), 1), ("spec", "replicas"))
        return Workload(kind, body, wanted, POD_SPECS[kind][0])
    if kind in DAEMON_SETS:
        return Workload(kind, body, Wanted(INT64_MAX, per_node=True), POD_SPECS[kind][0])
    for places, count in ((JOBS, _job_pods), (BROADCAST_JOBS, _broadcast_pods)):
        for place in places.get(kind, ()):
            if type(job := dig(body, *place)) is dict:
                # A template has no status of its own.
                wanted = count(mapping(job.get("spec")), {} if place else mapping(job.get("status")))
                if place and dig(body, "spec", _PAUSE_FIELDS[kind]) is True:
                    wanted = wanted._replace(pods=0)
                wanted = wanted._replace(path=(*place, "spec", "parallelism"))
                return Workload(kind, body, wanted, (*place, "spec", "template", "spec"))
    return None


def pod_count(value: object, default: int) -> int:
    count = integer(value)
    return default if count is None else max(0, min(count, INT64_MAX))


def _job_pods(spec: Object, status: Object) -> Wanted:
    if _has_condition(status, _JOB_ENDINGS):
        return Wanted(0, is_finished=True)
    if spec.get("suspend") is True:
        return Wanted(0)
    parallelism, succeeded = pod_count(spec.get("parallelism"), 1), pod_count(status.get("succeeded"), 0)
    if integer(spec.get("completions")) is None:  # A work queue starts nothing after its first success.
        return Wanted(pod_count(status.get("active"), 0) if succeeded else parallelism)
    return Wanted(max(0, min(parallelism, pod_count(spec["completions"], 0) - succeeded)))


def _broadcast_pods(spec: Object, status: Object) -> Wanted:
    ended = dig(spec, "completionPolicy", "type") != "Never" and _has_condition(
        status, ("Complete", "Failed")
    )
    if ended or spec.get("paused") is True:
        return Wanted(0, per_node=True, is_finished=ended)
    limit = spec.get("parallelism")
    if type(limit) is str:  # Kruise reads "5" as 5 percent, and what it cannot parse as 0.
        return Wanted(parse_percent(limit) or parse_digits(limit) or 0, per_node=True, is_percent=True)
    return Wanted(pod_count(limit, INT64_MAX), per_node=True)


def _has_condition(status: Object, types: tuple[str, ...]) -> bool:
    return any(
        condition.get("type") in types and condition.get("status") == "True"
        for _, condition in mappings(status.get("conditions"))
    )
