"""What a run looked at. A baseline calls nothing mended that lies outside it."""

from collections import Counter
from collections.abc import Collection
from typing import NamedTuple

from webhook.kube.kinds import CRON_JOB, JOB
from webhook.kube.values import dig, text
from webhook.objects.subject import Subject


class ObjectId(NamedTuple):
    """An object, whatever its file, version or uid."""

    namespace: str
    kind: str
    group: str
    name: str

    @classmethod
    def of(cls, subject: Subject) -> "ObjectId":
        namespace = "" if subject.is_cluster_scoped else subject.namespace or ""
        name = subject.name or text(dig(subject.body, "metadata", "generateName"))
        return cls(namespace, subject.kind.name, subject.kind.group, name)

    @classmethod
    def of_stored(cls, subject: Subject) -> "ObjectId":
        """Controllers replace what they make, so a generated name counts only by its fixed start."""
        start = text(dig(subject.body, "metadata", "generateName"))
        if subject.kind == JOB and (owner := subject.controller) and owner.is_of(CRON_JOB):
            start = f"{owner.name}-"
        return cls.of(subject)._replace(name=start or subject.name)


class Scope(NamedTuple):
    """What a command was pointed at. With no paths, that is a cluster."""

    paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    # The values of -n.
    namespaces: tuple[str, ...] = ()
    # What tells the audited cluster from others. A baseline may have entries of several.
    clusters: tuple[str, ...] = ()


class Examined:
    def __init__(self) -> None:
        # The rules that were on for any object.
        self.rules: set[str] = set()
        # Overlays hold one object several times.
        self.copies: Counter[ObjectId] = Counter()
        self._unjudged: dict[ObjectId, frozenset[str]] = {}
        self._shared: dict[frozenset[str], frozenset[str]] = {}

    def add(self, subject: Subject, unjudged: Collection[str] = (), identity: ObjectId | None = None) -> None:
        """`unjudged` are the rules that gave no verdict on it: they are off there, or lacked something."""
        identity = identity or ObjectId.of(subject)
        self.copies[identity] += 1
        self.leave_unjudged(identity, unjudged)

    def merge(self, other: "Examined") -> None:
        self.copies.update(other.copies)
        for identity, unjudged in other._unjudged.items():
            self.leave_unjudged(identity, unjudged)

    def leave_unjudged(self, identity: ObjectId, unjudged: Collection[str]) -> None:
        if not unjudged:
            return
        rules = frozenset((*unjudged, *self._unjudged.get(identity, ())))
        self._unjudged[identity] = self._shared.setdefault(rules, rules)

    def is_unjudged(self, identity: ObjectId, rule: str) -> bool:
        return rule in self._unjudged.get(identity, ())
