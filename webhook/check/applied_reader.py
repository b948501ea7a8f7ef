"""The objects of the files, laid over those of a cluster."""

from collections.abc import Collection, Hashable, Sequence

from webhook.check.both_names import BothNames
from webhook.check.kinds import AppliedKinds
from webhook.check.reader import MADE_BY_A_CONTROLLER, FileReader
from webhook.check.variables import VARIABLE
from webhook.kube.kinds import Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.variables import is_variable
from webhook.objects.lookups import Query
from webhook.objects.owners import Owners
from webhook.objects.reader import ABSENT, Absent, Listing, Name, Reader, Unknown
from webhook.objects.served_kinds import ServedKinds
from webhook.objects.subject import Subject


class AppliedReader(Reader):
    """The cluster as it would be with the files applied."""

    has_cluster = True

    def __init__(self, files: FileReader, stored: Reader) -> None:
        """`files` must be complete."""
        self._files, self._stored = files, stored

    @property
    def kinds(self) -> ServedKinds:
        return AppliedKinds(self._files.kinds, self._stored.kinds)

    @property
    def owners(self) -> Owners:
        return self._stored.owners

    def seen_from(self, subject: Subject) -> Reader:
        return AppliedReader(self._files.seen_from(subject), self._stored)

    def scope_of(self, subject: Subject) -> Hashable:
        return self._files.scope_of(subject)

    def outside_overlay(
        self, subject: Subject, kinds: frozenset[Kind]
    ) -> tuple[Reader, Collection[Name]] | None:
        found = self._files.outside_overlay(subject, kinds)
        return (AppliedReader(found[0], self._stored), found[1]) if found else None

    def without_files(self) -> Reader:
        return self._stored

    def get(self, kind: Kind, namespace: str | None, name: str) -> Subject | Absent | Unknown:
        if self._files.has(kind, namespace, name) or is_variable(name) or is_variable(namespace):
            return self._files.get(kind, namespace, name)
        if self._files.will_make(kind, namespace, name):
            return MADE_BY_A_CONTROLLER
        found = ABSENT if self.is_removed(kind, namespace, name) else self._stored.get(kind, namespace, name)
        if found is ABSENT and self._files.may_be_filled_with(kind, namespace):
            return self._files.why_filled
        return VARIABLE if found is ABSENT and self._files.may_have(kind, namespace, name) else found

    def list(
        self, kinds: frozenset[Kind], namespace: str | None, where: Query | None, limit: int | None
    ) -> Listing:
        if is_variable(namespace):
            return self._files.list(kinds, namespace, where, limit)
        stored = self._stored.list(kinds, namespace, where, None)
        kept = [each for each in stored.items if not self._files.has(each.kind, namespace, each.name)]
        kept = [each for each in kept if not self.is_removed(each.kind, namespace, each.name)]
        return self._files.list(kinds, namespace, where, limit).join(stored._replace(items=kept[:limit]))

    def names(self, kind: Kind, namespace: str | None) -> Collection[str]:
        return BothNames(self._files.names(kind, namespace), self._stored.names(kind, namespace))

    def namespaces_with(self, kind: Kind, name: str) -> Collection[str]:
        return BothNames(self._files.namespaces_with(kind, name), self._stored.namespaces_with(kind, name))

    def is_filled(self, namespace: str | None) -> bool:
        return self._files.is_filled(namespace)

    def is_removed(self, kind: Kind, namespace: str | None, name: str) -> bool:
        return self._files.is_removed(kind, namespace, name)

    def removed(self, kinds: frozenset[Kind], namespace: str | None, where: Query) -> Sequence[Subject]:
        return self._files.removed(kinds, namespace, where)

    def node_shapes(self) -> tuple[NodeShape, ...]:
        return self._stored.node_shapes()
