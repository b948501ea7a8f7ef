"""What the cluster says of any object but a pod: its conditions, its phase, and Events that still hold."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta

from webhook.kube.kinds import CLAIM, DEPLOYMENT, GATEWAY, POD_DISRUPTION_BUDGET, SERVICE, VOLUME
from webhook.kube.values import Object, dig, integer, items, mapping, mappings, text
from webhook.objects.subject import Subject
from webhook.text import counted, listed, quote
from webhook.why.events import Event, Events, time_of
from webhook.why.model import Step, Symptom

_BAD_IF_FALSE = frozenset(
    (
        *("Ready", "Available", "Healthy", "Synced", "Reconciled", "Established"),
        *("Accepted", "Programmed", "ResolvedRefs", "AbleToScale", "ScalingActive"),
    )
)
# The endings of types, as in DiskPressure and NamespaceContentRemaining.
_BAD_IF_TRUE = (
    *("Failed", "Failure", "FailureTarget", "Error", "Degraded", "Stalled"),
    *("Pressure", "Remaining", "Unavailable"),
)
_WAITS_FOR_A_POD = ("WaitForFirstConsumer", "WaitForPodScheduled")
# A deletion that is overdue by less is probably just under way.
_OVERDUE = timedelta(minutes=5)


def phase_shown(subject: Subject) -> str:
    return "being deleted" if subject.is_deleting else text(dig(subject.body, "status", "phase"))


def symptoms_of(subject: Subject, events: Events, is_asked_about: bool = False) -> Iterator[Symptom]:
    status = mapping(subject.body.get("status"))
    # A route or a policy has a set of conditions for each of its Gateways.
    of_gateways = [each for field in ("parents", "ancestors") for _, each in mappings(status.get(field))]
    failed = [each for holder in (status, *of_gateways) for each in _failed_conditions(holder, subject)]
    if subject.kind == GATEWAY and is_asked_about:  # A route may well use another listener.
        failed += _of_listeners(subject)
    yield from _as_one(failed)
    phase = text(status.get("phase"))
    if subject.kind == CLAIM and phase == "Pending":
        yield from _of_a_pending_claim(subject, events.of(subject))
    elif subject.kind in (CLAIM, VOLUME) and phase in ("Lost", "Failed"):
        yield Symptom(Step.SUMMARY, phase, text(status.get("message")))
    elif waits_for_an_address(subject):
        warnings = [each for each in events.of(subject) if each.is_warning]
        yield from (Symptom(Step.RUNNING, each.reason, each.message) for each in warnings[:1])


def stuck_deletion(subject: Subject, now: datetime) -> Sequence[Symptom]:
    metadata = mapping(subject.body.get("metadata"))
    if not subject.is_deleting or now - time_of(metadata["deletionTimestamp"]) < _OVERDUE:
        return ()
    finalizers = listed(map(quote, items(metadata.get("finalizers"))))
    waits = f", and waits for the finalizer {finalizers}" if finalizers else ""
    return (Symptom(Step.RUNNING, "", f"it was to be gone by {metadata['deletionTimestamp']}{waits}"),)


def budget_counts(budget: Subject) -> str:
    desired, healthy = (
        integer(dig(budget.body, "status", key)) or 0 for key in ("desiredHealthy", "currentHealthy")
    )
    return f"it needs {counted(desired, 'healthy pod')} and has {healthy:,}"


def _of_a_pending_claim(claim: Subject, events: Sequence[Event]) -> Iterator[Symptom]:
    volume = text(claim.spec.get("volumeName"))
    if events and events[0].reason not in _WAITS_FOR_A_POD:
        # The controller that found no class is content once it hands the claim to a provisioner.
        handovers = [each for each in events if each.reason == "ExternalProvisioning" and each.component]
        standing = (
            event
            for event in events
            if not any(each.component == event.component and each.time > event.time for each in handovers)
        )
        # A provisioner that fails also keeps saying that it is at work.
        event = next((each for each in standing if each.is_warning), events[0])
        yield Symptom(Step.SUMMARY, event.reason, event.message)
    elif volume:  # No Event tells of a volume that is not there.
        waits = f"it waits for PersistentVolume {quote(volume)}; create that, or a claim that names another"
        yield Symptom(Step.SUMMARY, "", waits)


def _failed_conditions(holder: Object, subject: Subject) -> Iterator[Symptom]:
    generation = integer(dig(subject.body, "metadata", "generation")) or 0
    for _, condition in mappings(holder.get("conditions")):
        is_current = (integer(condition.get("observedGeneration")) or generation) >= generation
        if is_current and _has_failed(condition, subject):
            reason = text(condition.get("reason")) or f"{condition['type']} is {condition['status']}"
            counts = budget_counts(subject) if subject.kind == POD_DISRUPTION_BUDGET else ""
            yield Symptom(Step.SUMMARY, reason, text(condition.get("message")) or counts)


def _of_listeners(gateway: Subject) -> Iterator[Symptom]:
    """A Gateway with one broken listener still calls itself programmed."""
    for _, listener in mappings(dig(gateway.body, "status", "listeners")):
        for symptom in _as_one([*_failed_conditions(listener, gateway)]):
            yield symptom._replace(message=f"listener {quote(text(listener.get('name')))}: {symptom.message}")


def _as_one(failed: Sequence[Symptom]) -> Iterator[Symptom]:
    """One fault often fails several conditions, and any of them may be the one that names it."""
    distinct: dict[str, Symptom] = {}
    for each in failed:
        distinct.setdefault(each.message or each.reason, each)
    if len(distinct) > 1:
        first, *others = distinct.values()
        yield first._replace(message="; ".join(filter(None, (first.message, *map(str, others)))))
    else:
        yield from distinct.values()


def _has_failed(condition: Object, subject: Subject) -> bool:
    name, status = text(condition.get("type")), condition.get("status")
    if status == "True":
        # A ReplicaFailure is told as the refusal of the pods.
        return name.endswith(_BAD_IF_TRUE) and name != "ReplicaFailure"
    if status == "Unknown":
        return name == "Ready"
    if status != "False" or condition.get("reason") == "ScalingDisabled":  # Its target is at 0 on purpose.
        return False
    if subject.kind == POD_DISRUPTION_BUDGET:
        return condition.get("reason") == "SyncFailed" or bool(dig(subject.body, "status", "expectedPods"))
    # A Deployment's Available only repeats the count of its pods, a moment later.
    return name == "Progressing" if subject.kind == DEPLOYMENT else name in _BAD_IF_FALSE


def waits_for_an_address(subject: Subject) -> bool:
    is_balanced = subject.kind == SERVICE and subject.spec.get("type") == "LoadBalancer"
    return is_balanced and not dig(subject.body, "status", "loadBalancer", "ingress")
