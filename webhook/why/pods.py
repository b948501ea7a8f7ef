"""What the cluster says of a pod, and which pods fare alike."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from datetime import timedelta
from typing import NamedTuple

from webhook.kube.values import Object, dig, mapping, mappings, text
from webhook.objects.subject import Subject
from webhook.text import quote
from webhook.why import containers
from webhook.why.events import Event, Events, created
from webhook.why.model import STARTING, Item, Step, Symptom, with_likeness

# The kubelet gets to these only once the volumes and the sandbox are there.
_PAST_SETUP = ("Pulling", "Pulled", "Created", "Started")
# A pod that takes longer to start is a cause, though nothing is said against it.
_TIME_TO_START = timedelta(minutes=2)
# The kubelet repeats the failure of each volume within this time, even when its Events are throttled.
_REPEATED_WITHIN = timedelta(minutes=10)
# Older kubelets sum up with this, beside the Events that give the reasons.
_MOUNTS_TIMED_OUT = "Unable to attach or mount volumes"


class Alike(NamedTuple):
    first: Subject
    item: Item


def phase_of(pod: Subject) -> str:
    return text(dig(pod.body, "status", "phase")) or "Pending"


def is_finished(pod: Subject) -> bool:
    return phase_of(pod) in ("Succeeded", "Failed")


def is_live(pod: Subject) -> bool:
    return not (is_finished(pod) or pod.is_deleting)


def is_ready(pod: Subject) -> bool:
    return condition_of(pod, "Ready").get("status") == "True"


def condition_of(subject: Subject, name: str) -> Object:
    conditions = mappings(dig(subject.body, "status", "conditions"))
    return next((each for _, each in conditions if each.get("type") == name), {})


def grouped(pods: Iterable[Subject], events: Events) -> list[Alike]:
    groups: dict[Hashable, list[Alike]] = defaultdict(list)
    for pod in sorted(pods, key=lambda pod: pod.name):
        item = Item.of(pod, state=state_of(pod))
        item.symptoms = symptoms_of(pod, events)
        groups[item.state, *(each.likeness for each in item.symptoms)].append(Alike(pod, item))
    chosen = []
    for group in groups.values():
        # In a crash loop, only a pod that waits for its next start names the reason.
        best = max(group, key=lambda alike: all(each.reason for each in alike.item.symptoms))
        best.item.count = len(group)
        chosen.append(best)
    return chosen


def state_of(pod: Subject) -> str:
    if pod.is_deleting:
        return "Terminating"
    if phase_of(pod) != "Running":
        return phase_of(pod)
    return "ready" if is_ready(pod) else "not ready"


def symptoms_of(pod: Subject, events: Events) -> list[Symptom]:
    if phase_of(pod) == "Succeeded" or (is_ready(pod) and not is_finished(pod)):
        return []
    status = mapping(pod.body.get("status"))
    if reason := text(status.get("reason")):  # The kubelet evicted or refused it.
        found = [Symptom(Step.RUNNING, reason, text(status.get("message")))]
    else:
        found = [*containers.symptoms_of(pod, events)] or _what_it_waits_for(pod, events)
    return [with_likeness(each, pod) for each in found]


def _what_it_waits_for(pod: Subject, events: Events) -> list[Symptom]:
    if phase_of(pod) != "Pending":
        return [_why_not_ready(pod, events)]
    has_node = bool(pod.spec.get("nodeName") or dig(pod.body, "status", "containerStatuses"))
    scheduled = condition_of(pod, "PodScheduled")
    if not has_node and scheduled.get("status") == "False":
        return [Symptom(Step.SCHEDULING, text(scheduled.get("reason")), text(scheduled.get("message")))]
    for _, container in mappings(dig(pod.body, "status", "initContainerStatuses")):
        if dig(container, "state", "running") is not None and not container.get("ready"):
            return [Symptom(Step.SUMMARY, "", f'init container "{text(container.get("name"))}" still runs')]
    if warnings := _standing_warnings(pod, has_node, events):
        step = Step.SCHEDULING if warnings[0].reason == "FailedScheduling" else Step.SETUP
        return [Symptom(step, each.reason, each.message) for each in warnings]
    if has_node:
        is_new = events.now - created(pod) < _TIME_TO_START
        return [STARTING if is_new else Symptom(Step.SUMMARY, "", "not started yet")]
    scheduler = text(pod.spec.get("schedulerName"))
    by = "" if scheduler in ("", "default-scheduler") else f" by the scheduler {quote(scheduler)}"
    return [Symptom(Step.SUMMARY, "", f"not scheduled yet{by}")]


def _standing_warnings(pod: Subject, has_node: bool, events: Events) -> list[Event]:
    """The latest about a step that the pod has not got past, or one for each volume that fails."""
    passed = {"FailedScheduling"} if has_node else set()
    standing = []
    for event in events.of(pod):
        if event.reason in _PAST_SETUP:
            break
        if event.reason == "SuccessfulAttachVolume":
            passed.add("FailedAttachVolume")
        elif event.is_warning and event.reason not in (*passed, containers.NO_PULL_SECRET):
            standing.append(event)
    standing = [each for each in standing if not events.is_mended(each, pod)]
    if not standing:
        return []
    # Any controller may warn of a pod. Kubernetes' own reasons for a step that failed come first.
    latest = max(standing, key=lambda each: each.reason.startswith("Failed"))
    if latest.reason != "FailedMount":
        return [latest]
    of_volumes: dict[str, Event] = {}
    for event in standing:
        is_current = latest.time - event.time < _REPEATED_WITHIN
        if event.reason == latest.reason and is_current and not event.message.startswith(_MOUNTS_TIMED_OUT):
            # What went wrong with the volume follows the colon.
            of_volumes.setdefault(event.message.partition(":")[0], event)
    return [of_volumes[volume] for volume in sorted(of_volumes)] or [latest]


def _why_not_ready(pod: Subject, events: Events) -> Symptom:
    ready = condition_of(pod, "Ready")
    reason = text(ready.get("reason"))
    if phase_of(pod) == "Running" and reason in ("", "ContainersNotReady"):
        for event in events.of(pod):
            if event.reason == "Started":  # What came before is about an earlier run.
                break
            if event.is_warning and event.reason in ("Unhealthy", "NodeNotReady"):
                return Symptom(Step.READINESS, event.reason, event.message)
    return Symptom(Step.READINESS, reason or state_of(pod), text(ready.get("message")))
