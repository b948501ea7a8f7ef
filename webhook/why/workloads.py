"""A workload's pods, and whether it has all that it wants."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from webhook.kube.kinds import DAEMON_SET, DEPLOYMENT, JOB, POD, REPLICA_SET, REPLICATION_CONTROLLER
from webhook.kube.values import dig, integer, text
from webhook.objects.subject import Subject
from webhook.text import listed
from webhook.why.events import Events, created, uid_of
from webhook.why.model import Item, Step, Symptom
from webhook.why.pods import condition_of, is_live, is_ready, phase_of
from webhook.why.reader import WhyReader

# Their condition is cleared when the refusals end, which an Event is not.
_WITH_A_CONDITION = (DEPLOYMENT, REPLICA_SET, REPLICATION_CONTROLLER)
# A Job has the second condition of each pair first, while its last pods are still terminating.
_ENDINGS = (("Complete", "SuccessCriteriaMet"), ("Failed", "FailureTarget"))


class Made(NamedTuple):
    """What an object's controller has made and still counts on."""

    pods: list[Subject]
    # ReplicaSets are left out, and their pods count as the object's own.
    workloads: list[Subject]
    # A StatefulSet cannot replace these before they are gone.
    terminating: Sequence[Subject] = ()


class Ownership:
    """Who owns which pods and workloads, in one namespace."""

    def __init__(self, reader: WhyReader, namespace: str) -> None:
        self._kinds = reader.engine.plan.workload_kinds
        self._by_uid: dict[str, Subject] = {}
        self._owned: dict[str, list[Subject]] = defaultdict(list)
        for kind in sorted(self._kinds.kinds | {POD}):
            for each in reader.every(kind, namespace):
                self._by_uid[uid_of(each)] = each
                for owner in each.owners:
                    self._owned[owner.uid].append(each)

    def top(self, subject: Subject) -> Subject:
        """The workload that it is a part of, or else itself."""
        seen = {uid_of(subject)}
        while (owner := subject.controller) and owner.uid in self._by_uid and owner.uid not in seen:
            seen.add(owner.uid)
            subject = self._by_uid[owner.uid]
        return subject

    def made_by(self, subject: Subject) -> Made:
        owned = self._owned.get(uid_of(subject), [])
        sets = [each for each in owned if each.kind == REPLICA_SET]
        of_sets = [each for replica_set in sets for each in self._owned.get(uid_of(replica_set), ())]
        pods = [each for each in (*owned, *of_sets) if each.kind == POD]
        workloads = [each for each in owned if each.kind not in (POD, REPLICA_SET)]
        if subject.kind in self._kinds and self._kinds[subject.kind].is_scheduled:
            workloads = _present_runs(workloads)
        live = [*filter(is_live, pods)]
        # A pod that has failed and been replaced is history.
        ending = _ending(subject)
        if subject.kind == JOB and (ending == "Failed" or not (ending or live)):
            live += [each for each in pods if phase_of(each) == "Failed"]
        return Made(live, workloads, [each for each in pods if each.is_deleting])


def describe(item: Item, subject: Subject, made: Made, reader: WhyReader, events: Events) -> None:
    """Set the workload's state, and add what the cluster says of the pods that it lacks."""
    row = reader.engine.plan.workload_kinds[subject.kind]
    if ending := _ending(subject):
        item.state, item.is_up = ending, ending == "Complete"
        return
    if subject.spec.get("suspend") is True:
        item.state = "suspended"
        return
    if row.is_scheduled or made.workloads:
        item.symptoms += _refusal(subject, made.workloads, events)
        return
    if not reader.can_list(POD, item.namespace):
        return
    wanted, ready = _wanted(subject, reader), sum(map(is_ready, made.pods))
    live = sum(map(is_live, made.pods))
    item.state = f"{ready:,} of {wanted:,} ready" if wanted or ready else "wants no pods"
    updated = _updated(subject)
    is_rolling = updated is not None and ready > 0 and updated < wanted
    if is_rolling:
        item.state += f", {updated:,} updated"
    is_paused = subject.spec.get("paused") is True
    item.state += ", paused" * is_paused
    item.is_idle = not (wanted or live)
    item.is_up = ready >= max(wanted, live) and not is_rolling
    if live < wanted or is_rolling:
        item.symptoms += _refusal(subject, made.pods, events)
    if live < wanted:
        lacks = f"it has {live:,} of its {wanted:,} pods"
        if is_paused:
            lacks += ", and is paused; set spec.paused to false"
        if made.terminating:
            lacks += f"; still terminating: {listed(each.name for each in made.terminating)}"
        item.symptoms.append(Symptom(Step.SUMMARY, "", lacks))


def _wanted(subject: Subject, reader: WhyReader) -> int:
    counts = [each.wanted for each in reader.facts(subject).workloads(subject)]
    if any(each.per_node for each in counts):
        return integer(dig(subject.body, "status", "desiredNumberScheduled")) or 0
    wanted = sum(each.pods for each in counts)
    succeeded = integer(dig(subject.body, "status", "succeeded"))
    if subject.kind == JOB and succeeded:
        return max(0, min(wanted, (integer(subject.spec.get("completions")) or 0) - succeeded))
    return wanted


def _updated(subject: Subject) -> int | None:
    """The pods of the present template, if its rollout may make a new pod before an old one goes."""
    if subject.kind == DEPLOYMENT:
        return integer(dig(subject.body, "status", "updatedReplicas")) or 0
    if subject.kind == DAEMON_SET and dig(subject.spec, "updateStrategy", "type") != "OnDelete":
        return integer(dig(subject.body, "status", "updatedNumberScheduled")) or 0
    return None


def _refusal(subject: Subject, made: Sequence[Subject], events: Events) -> list[Symptom]:
    """Why the API server does not let its controller make the next pod or Job."""
    if _holds(subject, "ReplicaFailure"):
        failure = condition_of(subject, "ReplicaFailure")
        return [Symptom(Step.CREATION, text(failure.get("reason")), text(failure.get("message")))]
    if subject.kind in _WITH_A_CONDITION:
        return []
    of_creation = (each for each in events.of(subject) if each.reason in ("FailedCreate", "SuccessfulCreate"))
    latest = next(of_creation, None)
    if latest is None or not latest.is_warning or any(created(each) > latest.time for each in made):
        return []
    return [Symptom(Step.CREATION, latest.reason, latest.message)]


def _present_runs(runs: Sequence[Subject]) -> list[Subject]:
    """The last, and any that has not ended."""
    last = max(runs, key=lambda each: (created(each), each.name), default=None)
    return [each for each in runs if each is last or not _ending(each)]


def _ending(subject: Subject) -> str:
    """Empty while it goes on."""
    return next((final for final, early in _ENDINGS if _holds(subject, final) or _holds(subject, early)), "")


def _holds(subject: Subject, condition: str) -> bool:
    return condition_of(subject, condition).get("status") == "True"
