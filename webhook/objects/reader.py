"""The one way to other objects. `serve` answers from a watch, `audit` from its scan, `check` from files."""

from collections.abc import Collection, Hashable, Sequence
from enum import IntEnum, auto
from typing import NamedTuple

from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import NAMESPACE, Kind
from webhook.kube.nodes import NodeShape
from webhook.objects.lookups import Query
from webhook.objects.owners import Owners
from webhook.objects.served_kinds import ServedKinds
from webhook.objects.subject import Subject

# An object, within its namespace.
Name = tuple[Kind, str]


class Absent:
    """There is certainly no such object."""


ABSENT = Absent()


class Coverage(IntEnum):
    """How far a listing can be trusted to be all there is, from best to worst."""

    WHOLE = auto()
    # It comes from files, and others may hold more.
    PARTIAL = auto()
    # A custom kind could not be read. Most namespaces have no such objects.
    DOUBTFUL = auto()
    # A built-in kind could not be read, or an object that does belong in the listing.
    BLIND = auto()


class Unknown(NamedTuple):
    """There may be such an object. `why` completes "Skipped RULE: ..."."""

    why: str
    # PARTIAL if it is only not in the files.
    coverage: Coverage = Coverage.BLIND


class Listing(NamedTuple):
    items: Sequence[Subject] = ()
    coverage: Coverage = Coverage.WHOLE
    # Why it is not whole.
    why: str = ""

    def join(self, other: "Listing") -> "Listing":
        worse = self if self.coverage >= other.coverage else other
        return Listing([*self.items, *other.items], worse.coverage, worse.why)


NOTHING = Listing()


def unlisted(kinds: Collection[Kind]) -> Listing:
    """The listing for kinds that could not be read."""
    built_in = [kind for kind in kinds if is_built_in_group(kind.group)]
    why = f"{min(built_in or kinds).resource} could not be read"
    return Listing((), Coverage.BLIND if built_in else Coverage.DOUBTFUL, why)


NEEDS_CLUSTER = "needs a cluster"
_NO_CLUSTER = Listing((), Coverage.BLIND, NEEDS_CLUSTER)


class Reader:
    """This one knows only what holds in every cluster. A namespace is None where a file leaves it open."""

    has_cluster = False

    @property
    def kinds(self) -> ServedKinds:
        return ServedKinds()

    @property
    def owners(self) -> Owners:
        return Owners()

    def get(self, kind: Kind, namespace: str | None, name: str) -> Subject | Absent | Unknown:
        return Unknown(NEEDS_CLUSTER)

    def list(
        self, kinds: frozenset[Kind], namespace: str | None, where: Query | None, limit: int | None
    ) -> Listing:
        return _NO_CLUSTER

    def names(self, kind: Kind, namespace: str | None) -> Collection[str]:
        """The names that are at hand with no request, for a "did you mean"."""
        return ()

    def namespaces_with(self, kind: Kind, name: str) -> Collection[str]:
        """The namespaces that are known to have this object, with no request."""
        return ()

    def is_filled(self, namespace: str | None) -> bool:
        """Whether a HelmRelease or Argo CD Application of the files installs there, so nothing is absent."""
        return False

    def scopes(self, kinds: frozenset[Kind]) -> Collection[str]:
        """The namespaces that are known to hold one of these kinds, and "" if it is cluster-scoped."""
        return ()

    def is_removed(self, kind: Kind, namespace: str | None, name: str) -> bool:
        """Whether the change under `check --since` takes this object away."""
        return False

    def removed(self, kinds: frozenset[Kind], namespace: str | None, where: Query) -> Sequence[Subject]:
        """The matches that it takes away."""
        return ()

    def may_hold(self, kinds: frozenset[Kind], namespace: str | None) -> bool:
        """A quick test. False only if listing these kinds would certainly give nothing."""
        return True

    def namespace(self, name: str) -> Subject | None:
        """For its labels, which choose the modes. None if they are unknown."""
        found = self.get(NAMESPACE, "", name)
        return found if isinstance(found, Subject) else None

    def node_shapes(self) -> tuple[NodeShape, ...]:
        return ()

    def seen_from(self, subject: Subject) -> "Reader":
        """The reader for this object's review."""
        return self

    def scope_of(self, subject: Subject) -> Hashable:
        """Equal for objects that have the same neighbours."""
        return subject.namespace

    def outside_overlay(
        self, subject: Subject, kinds: frozenset[Kind]
    ) -> "tuple[Reader, Collection[Name]] | None":
        """Where a file or its folder has its own copies of some objects: the view from outside, and those.

        Only these kinds look different in it.
        """
        return None

    def without_files(self) -> "Reader | None":
        """Where files are judged over a cluster, that cluster as it is stored."""
        return None

    def fresh(self, thorough: bool) -> "Reader | None":
        """Where answers may be out of date, a reader that asks the API server again.

        Unless it is `thorough`, it does so only where that is cheap.
        """
        return None

    def over_memory_limit(self) -> Collection[Kind]:
        """The kinds that take too much memory in the subject's namespace to be read there."""
        return ()

    def catch_up(self, kind: Kind, namespace: str) -> None:
        """Wait a moment for the last admitted write of this kind to show."""

    def expect(self, subject: Subject) -> None:
        """Told of each write that was admitted, and so is about to be stored."""


class NoReader(Reader):
    """For a run with no cluster and no files."""

    def may_hold(self, kinds: frozenset[Kind], namespace: str | None) -> bool:
        return False
