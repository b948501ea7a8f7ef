"""The ways in which a kind of workload says how many pods it wants."""

from collections.abc import Callable
from typing import NamedTuple

from webhook.kube.paths import Path
from webhook.kube.percent import parse_digits, parse_percent, percent_of
from webhook.kube.schema import ANY, BOOLEAN, INTEGER, STRING, Schema, merge, under
from webhook.kube.values import INT64_MAX, Object, dig, integer, mapping, mappings

Keys = tuple[str, ...]

_JOB_ENDINGS = ("Complete", "Failed", "SuccessCriteriaMet", "FailureTarget")
_JOB: Schema = {"spec": {"parallelism": INTEGER, "completions": INTEGER, "suspend": BOOLEAN}}
_BROADCAST: Schema = {"spec": {"parallelism": ANY, "paused": BOOLEAN, "completionPolicy": {"type": STRING}}}


class Wanted(NamedTuple):
    pods: int
    # Where the object says so.
    path: Path = ()
    # One pod on each eligible node, and `pods` is only the limit: a count, or a percentage of the nodes.
    per_node: bool = False
    is_percent: bool = False
    # It will never want a pod again.
    is_finished: bool = False
    # The pods that each one counted at `path` stands for: those of a group, or of a Job.
    pods_each: int = 1
    # How far the object's own autoscaling may raise `pods`.
    most: int | None = None
    # An autoscaler that targets the object measures these pods.
    is_measured: bool = True

    def on(self, eligible_nodes: int) -> int:
        """The pods of a workload that runs one on each node."""
        return min(eligible_nodes, percent_of(self.pods, eligible_nodes) if self.is_percent else self.pods)


class Count(NamedTuple):
    """The fields of an object that decide how many pods it wants, and the function that reads them."""

    fields: Schema
    # It is given the mapping that holds the template, and that mapping's key if it has one.
    read: Callable[[Object, str], Wanted]


def replicas_at(*path: str, default: int = 1) -> Count:
    return Count(under(path, INTEGER), lambda body, _: Wanted(pod_count(dig(body, *path), default), path))


def fixed(pods: int) -> Count:
    return Count({}, lambda body, _: Wanted(pods))


def job_at(*place: str, paused: Keys = ()) -> Count:
    """For the Job at `place`. With no place the object is the Job, and its status counts too."""
    status: Schema = dict.fromkeys(("succeeded", "active", "conditions"), ANY)
    return _embedded(place, paused, _JOB, status, _job_pods)


def broadcast_job_at(*place: str, paused: Keys = ()) -> Count:
    return _embedded(place, paused, _BROADCAST, {"conditions": ANY}, _broadcast_pods)


def _embedded(
    place: Keys, paused: Keys, fields: Schema, status: Schema, count: Callable[[Object, Object], Wanted]
) -> Count:
    path = (*place, "spec", "parallelism")

    def read(body: Object, key: str) -> Wanted:
        # A template has no status of its own.
        wanted = count(mapping(dig(body, *place, "spec")), {} if place else mapping(body.get("status")))
        pods = 0 if paused and dig(body, *paused) is True else wanted.pods
        return Wanted(pods, path, *wanted[2:])

    pause = under(paused, BOOLEAN) if paused else {}
    return Count(merge(under(place, fields), pause, {} if place else {"status": status}), read)


def _one_pod(pod: Object, key: str) -> Wanted:
    ended = dig(pod, "status", "phase") in ("Succeeded", "Failed")
    return Wanted(int(not ended), is_finished=ended)


ONE_POD = Count({"status": {"phase": ANY}}, _one_pod)
ON_EACH_NODE = Count({}, lambda body, _: Wanted(INT64_MAX, per_node=True))


def pod_count(value: object, default: int) -> int:
    count = integer(value)
    return default if count is None else max(0, min(count, INT64_MAX))


def _job_pods(spec: Object, status: Object) -> Wanted:
    if has_condition(status, _JOB_ENDINGS):
        return Wanted(0, is_finished=True)
    if spec.get("suspend") is True:
        return Wanted(0)
    parallelism, succeeded = pod_count(spec.get("parallelism"), 1), pod_count(status.get("succeeded"), 0)
    if integer(spec.get("completions")) is None:  # A work queue starts nothing after its first success.
        return Wanted(pod_count(status.get("active"), 0) if succeeded else parallelism)
    return Wanted(max(0, min(parallelism, pod_count(spec["completions"], 0) - succeeded)))


def _broadcast_pods(spec: Object, status: Object) -> Wanted:
    ended = dig(spec, "completionPolicy", "type") != "Never" and has_condition(status, ("Complete", "Failed"))
    if ended or spec.get("paused") is True:
        return Wanted(0, per_node=True, is_finished=ended)
    limit = spec.get("parallelism")
    if type(limit) is str:  # Kruise reads "5" as 5 percent, and what it cannot parse as 0.
        return Wanted(parse_percent(limit) or parse_digits(limit) or 0, per_node=True, is_percent=True)
    return Wanted(pod_count(limit, INT64_MAX), per_node=True)


def has_condition(status: Object, types: tuple[str, ...]) -> bool:
    return any(
        condition.get("type") in types and condition.get("status") == "True"
        for _, condition in mappings(status.get("conditions"))
    )
