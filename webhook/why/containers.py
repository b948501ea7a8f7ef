"""What the kubelet says of the containers of a pod that is not ready."""

from collections.abc import Iterator
from datetime import timedelta

from webhook.kube.values import Object, dig, integer, mapping, mappings, text
from webhook.objects.subject import Subject
from webhook.why.events import Events, time_of
from webhook.why.model import Step, Symptom

NO_PULL_SECRET = "FailedToRetrieveImagePullSecret"
_ON_ITS_WAY = ("", "ContainerCreating", "PodInitializing")
# The kubelet goes back and forth between these.
_PULLING = ("ErrImagePull", "ImagePullBackOff")
_CRASHING = "CrashLoopBackOff"
# A container that has run for longer has left its crashes behind.
_JUST_RESTARTED = timedelta(minutes=5)


def symptoms_of(pod: Subject, events: Events) -> Iterator[Symptom]:
    always_restarts = pod.spec.get("restartPolicy") in (None, "Always") and not pod.is_deleting
    for field, may_end in (("initContainerStatuses", True), ("containerStatuses", not always_restarts)):
        for _, container in mappings(dig(pod.body, "status", field)):
            name, waiting = text(container.get("name")), mapping(dig(container, "state", "waiting"))
            reason, message = text(waiting.get("reason")), text(waiting.get("message"))
            ended = mapping(dig(container, "state", "terminated"))
            last = mapping(dig(container, "lastState", "terminated"))
            # A crash loop goes round these three states, and its pods are alike in all of them.
            if reason == _CRASHING or (last and _has_just_restarted(container, events)):
                yield _crash(pod, name, last, events, reason, message)
            elif ended and (ended.get("exitCode") or not may_end):
                yield _crash(pod, name, ended, events)
            elif reason in _PULLING:
                told = _joined(message, _missing_pull_secret(pod, events))
                yield Symptom(Step.RUNNING, reason, told, (_PULLING, text(container.get("image"))))
            elif reason not in _ON_ITS_WAY:
                yield Symptom(Step.SETUP, reason, message)


def _has_just_restarted(container: Object, events: Events) -> bool:
    if container.get("ready") or (integer(container.get("restartCount")) or 0) < 2:
        return False
    return events.now - time_of(dig(container, "state", "running", "startedAt")) < _JUST_RESTARTED


def _crash(
    pod: Subject, container: str, run: Object, events: Events, reason: str = "", message: str = ""
) -> Symptom:
    told = _joined(_ending(container, run) if run else "", _killing(pod, container, run, events), message)
    return Symptom(Step.RUNNING, reason, told, (_CRASHING, container, run.get("exitCode")))


def _ending(container: str, run: Object) -> str:
    said = ": ".join(filter(None, (text(run.get("reason")), text(run.get("message")))))
    return f'container "{container}" exited with {integer(run.get("exitCode"))}' + f" ({said})" * bool(said)


def _killing(pod: Subject, container: str, run: Object, events: Events) -> str:
    """Why the kubelet itself ended that run, as it does when a liveness probe fails."""
    if not run.get("startedAt"):
        return ""
    for event in events.of(pod):
        is_its_own = event.reason == "Killing" and event.field_path.endswith(f"{{{container}}}")
        if is_its_own and event.time >= time_of(run["startedAt"]):
            return event.message
    return ""


def _missing_pull_secret(pod: Subject, events: Events) -> str:
    """While it is missing, the kubelet says so between any two pulls."""
    if not pod.spec.get("imagePullSecrets"):
        return ""
    latest = next((each for each in events.of(pod) if each.reason in (NO_PULL_SECRET, "Pulling")), None)
    return latest.message if latest and latest.is_warning else ""


def _joined(*parts: str) -> str:
    return "; ".join(filter(None, parts))
