"""What rules may ask about the world outside the object."""

from collections.abc import Callable, Collection, Hashable, Sequence
from datetime import datetime
from itertools import islice
from typing import NamedTuple, Self, TypeVar, TypeVarTuple

from webhook.capacity.declared import Capacity
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.workloads import Workload, WorkloadKinds
from webhook.kube.api_schemas import TargetApi
from webhook.kube.discovery import KNOWN_SCOPES
from webhook.kube.kinds import ROLLOUT, WORKLOAD, Kind
from webhook.kube.names import FEW_NAMES, NameIndex, near_misses
from webhook.kube.nodes import NodeShape
from webhook.kube.variables import is_variable
from webhook.objects.lookups import Query, SelectedBy
from webhook.objects.reader import (
    ABSENT,
    NEEDS_CLUSTER,
    Absent,
    Coverage,
    Listing,
    Name,
    NoReader,
    Reader,
    Unknown,
)
from webhook.objects.subject import Subject
from webhook.objects.wiring import Rows, Wiring, is_a_child, workloads_of
from webhook.objects.workload_ref import wiring_of_rollout, with_referred_templates, with_referring_rollouts
from webhook.rules.field_types import FieldTypes
from webhook.rules.memo import Memo, Trace
from webhook.rules.modes import Stage

_T = TypeVar("_T")
_Args = TypeVarTuple("_Args")
# A pass over a whole namespace must not pile its answers up.
_MOST_KEPT = 96
_MOST_NAMESPACES = 5
_JUNK = "an object that it needs has a value that cannot be read"
_ELSEWHERE = Unknown("no reference into another namespace is followed for a tenant")


class Context(NamedTuple):
    """What the engine knows about a run."""

    stage: Stage = Stage.CHECK
    workload_kinds: WorkloadKinds = KNOWN_WORKLOADS
    rows: Rows = Rows(KNOWN_WORKLOADS)
    types: FieldTypes | None = None


class Facts:
    """With no reader, everything about other objects is unknown."""

    has_cluster = False
    # A write is being judged again, and only the faults that it was found to have count.
    is_settling = False
    # The shapes of the cluster's own nodes. Those of the config, in `capacity`, come first.
    cluster_shapes: tuple[NodeShape, ...] = ()
    # When the review or the audit began.
    now: datetime | None = None
    reader: Reader = NoReader()
    stage, workload_kinds, rows, types = Context()
    # The object under review, and what is found in its place: itself, its stored version, or nothing.
    subject = Subject({}, "", Kind("", ""), None)
    _stand_in: Subject | None = None
    # Outside admission: a namespace's own users will read the findings.
    is_for_tenants = False
    # Only `check` has it.
    api: TargetApi | None = None

    def __init__(
        self, capacity: Capacity | None = None, reader: Reader | None = None, now: datetime | None = None
    ) -> None:
        self.capacity = capacity or Capacity()
        self.trace = Trace()
        self._memo = Memo(_MOST_KEPT)
        self._shared = Memo(keeps_partial=True)
        if reader is not None:
            self.reader, self.now = reader, now
            self.has_cluster, self.cluster_shapes = reader.has_cluster, reader.node_shapes()

    # Other objects.

    def get(self, kind: Kind, name: str, namespace: str = "") -> Subject | Absent | Unknown:
        """The object of this name in the subject's namespace, or the cluster-scoped one."""
        found: Subject | Absent | Unknown
        place = self._place(kind, namespace)
        if self._is_off_limits(place):
            return _ELSEWHERE
        if name == self.subject.name and self._is_subjects_place(kind, place):
            found = self._stand_in or ABSENT
        else:
            found = self.reader.get(kind, place, name)
        if isinstance(found, Subject):
            self.trace.hits += 1
            found = found if self.is_sound(found) else Unknown(_JUNK)
        if isinstance(found, Unknown):
            self.skip(found.why)
        return found

    def list(
        self,
        kinds: Kind | frozenset[Kind],
        where: Query | None = None,
        limit: int | None = None,
        namespace: str = "",
    ) -> Listing:
        """The objects in the subject's namespace, or all of one cluster-scoped kind. `where` spares a scan.

        With `limit`, the listing stops at about that many.
        """
        if not isinstance(kinds, Kind):
            place = (
                self._place(next(iter(kinds)), namespace)
                if len(kinds) == 1
                else self._place(WORKLOAD, namespace)
            )
        else:
            place = self._place(kinds, namespace)
            kinds = self.workload_kinds.kinds if kinds == WORKLOAD else frozenset((kinds,))
        if self._is_off_limits(place):
            return Listing((), _ELSEWHERE.coverage, _ELSEWHERE.why)
        listing = self.reader.list(kinds, place, where, limit and limit + 1)
        if self.subject.kind in kinds and self._is_subjects_place(self.subject.kind, place):
            listing = self._with_stand_in(listing, where)
        if type(where) is SelectedBy and ROLLOUT in kinds and not namespace and self.may_have(ROLLOUT):
            listing = with_referring_rollouts(listing, where, self)
        if listing.items:
            self.trace.hits += 1
            if not all(map(self.is_sound, listing.items)):
                listing = Listing([*filter(self.is_sound, listing.items)], Coverage.BLIND, _JUNK)
        if listing.coverage >= Coverage.DOUBTFUL:
            self.trace.doubts += 1
            self.skip(listing.why, may_miss=listing.coverage is Coverage.BLIND)
        return listing

    def names(self, kind: Kind, namespace: str = "") -> Collection[str]:
        """The names of this kind that are at hand, for a "did you mean". There may be more."""
        place = self._place(kind, namespace)
        return () if self._is_off_limits(place) else self.reader.names(kind, place)

    def names_like(self, kind: Kind, name: str, namespace: str = "") -> Sequence[str]:
        """Those of `names` that are near misses of this one, the likeliest first."""
        names, place = self.names(kind, namespace), self._place(kind, namespace)
        if self.stage is Stage.ADMISSION or len(names) <= FEW_NAMES:
            return near_misses(name, names)
        scope = self.reader.scope_of(self.subject) if place is None or is_variable(place) else None
        key = "name index", kind, place, scope, self.reader.without_files() is None
        return self._shared.answer(key, self.trace, NameIndex, names).near_misses(name)

    def namespaces_with(self, kind: Kind, name: str, namespace: str = "") -> Sequence[str]:
        """A few other namespaces that have this object. None where a tenant would read of them."""
        place = self._place(kind, namespace)
        if place is None or not self.is_namespaced(kind) or self.keeps_to_its_namespace:
            return ()
        others = (each for each in self.reader.namespaces_with(kind, name) if each != place)
        return [*islice(others, _MOST_NAMESPACES)]

    @property
    def keeps_to_its_namespace(self) -> bool:
        """A warning, an Event or a policy report must not show a tenant what exists in another one."""
        return bool(self.subject.namespace) and (self.stage is Stage.ADMISSION or self.is_for_tenants)

    def may_have(self, kind: Kind) -> bool:
        """A quick test for whether the subject's namespace is known to hold this kind."""
        return self.subject.kind == kind or bool(self.names(kind))

    def is_namespaced(self, kind: Kind) -> bool:
        known = KNOWN_SCOPES.get(kind)
        if known is None:
            return kind == WORKLOAD or kind in self.workload_kinds or self.reader.kinds.is_namespaced(kind)
        return known

    # One object, the subject or a neighbour.

    def workloads(self, subject: Subject) -> Sequence[Workload]:
        """The object's pod templates, each with its count."""
        found = subject.view(workloads_of, self.workload_kinds)
        if subject.kind == ROLLOUT:
            return with_referred_templates(found, self)
        for path in self.workload_kinds.unmodelled(subject.kind, subject.body):
            self.skip(f"not modelled: a {subject.kind.name} has no pod template at {path}", may_miss=False)
        return found

    def wiring(self, subject: Subject) -> Wiring:
        return (
            wiring_of_rollout(subject, self) if subject.kind == ROLLOUT else subject.view(Wiring, self.rows)
        )

    def is_child(self, subject: Subject) -> bool:
        """Whether another workload controls this one, and is judged in its place."""
        return bool(subject.owners) and subject.view(is_a_child, self.workload_kinds)

    def is_sound(self, subject: Subject) -> bool:
        """False if the running rule would misread the object. Junk in a field of other rules is harmless."""
        if self.types is None or subject.view(self.types.is_sound):
            return True
        self.trace.gaps += 1  # The answer is this rule's own, so it must not be kept for the next.
        return subject.view(self.types.of_rule(self.trace.rule).is_sound)

    # What the rule went without.

    def skip(self, why: str, may_miss: bool = True) -> None:
        """Say that the running rule lacks something. `check` and `audit` list it under `skipped`."""
        self.trace.gaps += 1
        self.trace.skipped[self.trace.rule, why] = None
        if may_miss:
            self.trace.undecided.add(self.trace.rule)

    def doubt(self, why: str) -> None:
        """Like `skip`, and what the rule does find only warns."""
        self.trace.doubts += 1
        self.skip(why)

    # Work that is done once.

    def once(self, ask: Callable[[*_Args, "Facts"], _T], *args: *_Args) -> _T:
        """`ask(*args, facts)`, once for all the rules of a review."""
        return self._memo.answer((ask, args), self.trace, ask, *args, self)

    def once_for_all(self, key: Hashable, work_out: Callable[[], _T]) -> _T:
        """`work_out()`, once for all the objects that have the same neighbours. At admission, each time.

        It may ask these facts, but its answer must not depend on which object is under review.
        """
        if self.stage is Stage.ADMISSION:
            return work_out()
        key = key, self.reader.scope_of(self.subject), self._stand_in is self.subject
        return self._shared.answer(key, self.trace, work_out)

    def once_detached(self, key: Hashable, work_out: Callable[[Self], _T]) -> _T:
        """Like `once_for_all`, on `detached` facts. Each rule that asks notes what the work went without."""

        def with_its_trace() -> tuple[_T, Trace]:
            detached = self.detached()
            return work_out(detached), detached.trace

        found, trace = self.once_for_all(key, with_its_trace)
        self.trace.add(trace)
        return found

    # The same world from another side. These are mostly the engine's.

    def about(self, subject: Subject, context: Context | None = None) -> Self:
        """The facts for one object's review. It stands in for its stored copy."""
        facts = self._with(self.reader.seen_from(subject), subject)
        facts.subject = subject
        if context is not None:
            facts.stage, facts.workload_kinds, facts.rows, facts.types = context
        return facts

    def before(self) -> Self:
        """Without the write under review."""
        return self._with(self.reader.without_files() or self.reader, self.subject.old)

    def after_deletion(self) -> Self:
        """With nothing in the place of the object under review."""
        return self._with(self.reader, None)

    def detached(self) -> Self:
        """With no object under review and a trace of their own, for a hint or for work that many share."""
        nobody = Subject({}, "", Kind("", ""), self.subject.namespace)
        facts = self._with(self.reader, nobody if self._stand_in is self.subject else None)
        facts.subject, facts.trace = nobody, Trace(self.trace.rule)
        return facts

    def outside_overlay(self, kinds: frozenset[Kind]) -> tuple[Self, Collection[Name]] | None:
        """As seen from outside the subject's file or folder, with the objects that it has its own copy of."""
        found = self.reader.outside_overlay(self.subject, kinds)
        return (self._with(found[0], self._stand_in), found[1]) if found else None

    def fresh(self, thorough: bool) -> Self | None:
        """Read again; None if they cannot be out of date."""
        reader = self.reader.fresh(thorough)
        return self._with(reader, self._stand_in) if reader else None

    def _with(self, reader: Reader, stand_in: Subject | None) -> Self:
        facts = object.__new__(type(self))
        facts.__dict__ = self.__dict__ | {"reader": reader, "_stand_in": stand_in, "_memo": Memo(_MOST_KEPT)}
        return facts

    def _place(self, kind: Kind, namespace: str) -> str | None:
        return (namespace or self.subject.namespace) if self.is_namespaced(kind) else ""

    def _is_subjects_place(self, kind: Kind, place: str | None) -> bool:
        return kind == self.subject.kind and place in (self.subject.namespace, "")

    def _is_off_limits(self, place: str | None) -> bool:
        return bool(place) and place != self.subject.namespace and self.keeps_to_its_namespace

    def _with_stand_in(self, listing: Listing, where: Query | None) -> Listing:
        items = [each for each in listing.items if not self.subject.is_same(each)]
        if self._stand_in and (where is None or where.matches(self.wiring(self._stand_in))):
            items.append(self._stand_in)
        return Listing(items, listing.coverage, listing.why)


def needs_cluster(facts: Facts) -> str | None:
    return None if facts.has_cluster else NEEDS_CLUSTER


def needs_others(facts: Facts) -> str | None:
    """For a rule that can find nothing in an object alone. Files will do in place of a cluster."""
    return NEEDS_CLUSTER if type(facts.reader) is NoReader else None
