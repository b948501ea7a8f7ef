"""An answer: the causes, and the tree of objects that they were found in."""

import re
from collections.abc import Hashable
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from webhook.engine import Finding
from webhook.kube.kinds import Kind
from webhook.kube.values import dig, text
from webhook.objects.subject import Subject
from webhook.text import plain, printable

_LONGEST_MESSAGE = 1_000
_VARYING = re.compile(r"\b(?:[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{12,}|[0-9]+)|kube-api-access-\w+")


class Step(Enum):
    """Where on its way a pod is stuck. That decides which findings can account for it."""

    CREATION = auto()
    SCHEDULING = auto()
    SETUP = auto()
    RUNNING = auto()
    READINESS = auto()
    # It only sums up, as "0 of 2 ready" does. Any fault in or below the object accounts for it.
    SUMMARY = auto()


class Symptom(NamedTuple):
    """Something wrong that the cluster itself reports."""

    step: Step
    reason: str
    message: str = ""
    # Equal for pods that fail alike.
    likeness: Hashable = None
    # The item's state says as much, so the tree leaves it out.
    is_in_state: bool = False

    @property
    def is_about_a_secret(self) -> bool:
        """The word by itself, and not as a part of a name such as external-secrets."""
        return self.step is Step.SETUP and "secret" in self.message.lower().split()

    def __str__(self) -> str:
        message = " ".join(self.message.split())
        if len(message) > _LONGEST_MESSAGE:
            message = message[:_LONGEST_MESSAGE] + "..."
        return printable(": ".join(filter(None, (plain(self.reason), message))))


# A new pod with nothing said against it. That is no fault.
STARTING = Symptom(Step.SUMMARY, "", "starting", "starting")


def with_likeness(symptom: Symptom, of: Subject) -> Symptom:
    """Two are alike if they differ only in the name, uid and node, and in numbers such as addresses."""
    message = symptom.message
    for own in (dig(of.body, "metadata", "uid"), of.name, of.spec.get("nodeName")):
        message = message.replace(text(own), "")
    if not symptom.is_about_a_secret:  # db-1 and db-2 are two to create.
        message = _VARYING.sub("", message)
    return symptom._replace(likeness=symptom.likeness or (symptom.reason, message))


@dataclass(eq=False)
class Item:
    """An object in the tree, or several pods that fare alike. Several others may need the same one."""

    api_version: str
    kind: Kind
    namespace: str
    name: str
    count: int = 1
    state: str = ""
    is_absent: bool = False
    # The pods and claims below it are its own.
    is_workload: bool = False
    # Whether it has all the pods that it wants, or a Service any. None if that is unknown or does not apply.
    is_up: bool | None = None
    # It neither wants nor has a pod.
    is_idle: bool = False
    findings: list[Finding] = field(default_factory=list)
    symptoms: list[Symptom] = field(default_factory=list)
    needs: list["Need"] = field(default_factory=list)
    users: list["Item"] = field(default_factory=list)

    @classmethod
    def of(cls, subject: Subject, count: int = 1, state: str = "") -> "Item":
        return cls(subject.api_version, subject.kind, subject.namespace or "", subject.name, count, state)

    def is_starting(self) -> bool:
        """Whether a pod that it needs, at any depth, is on its way."""
        seen, waiting = {self}, [self]
        while waiting:
            item = waiting.pop()
            if STARTING in item.symptoms:
                return True
            needed = {need.item for need in item.needs if need.is_required} - seen
            seen |= needed
            waiting += needed
        return False

    def title(self, home: str) -> str:
        """It names its namespace only if that is not `home`."""
        if self.count > 1:
            return f"{self.count:,} {plain(self.kind.name)}s"
        place = "" if self.namespace in ("", home) else f"{self.namespace}/"
        return f"{plain(self.kind.name)} {plain(place + self.name)}"


class Need(NamedTuple):
    item: Item
    # Otherwise its faults are shown, and are no cause.
    is_required: bool = True


@dataclass
class Cause:
    item: Item
    message: str
    rule: str | None = None
    # How many objects of its kind fail in this way.
    count: int = 1
    # The workload that such pods or claims belong to.
    workload: Item | None = None


@dataclass
class Answer:
    root: Item
    # Completes the root's title: "gets no traffic through".
    verdict: str
    causes: list[Cause]
    # What the account may not read.
    unread: list[str] = field(default_factory=list)
    # The requests that failed for another reason.
    errors: list[str] = field(default_factory=list)
