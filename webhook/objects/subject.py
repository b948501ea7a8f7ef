"""An object as a rule sees it: the one under review, or one of its neighbours."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from copy import copy
from typing import Any, NamedTuple, Self, TypeVar, TypeVarTuple

from webhook.kube.discovery import KNOWN_SCOPES
from webhook.kube.kinds import Kind
from webhook.kube.owners import OwnerReference, owner_references
from webhook.kube.paths import Path
from webhook.kube.values import Object, dig, mapping, text
from webhook.text import plain, quote

_T = TypeVar("_T")
_Args = TypeVarTuple("_Args")


class Origin(NamedTuple):
    """Where an object starts in a file."""

    file: str
    line: int
    # What it goes by in `check`'s index, if it has only a generateName.
    made_name: str = ""


class Related(NamedTuple):
    """Another object that has a part in a fault, and the field by which it does."""

    api_version: str
    kind: Kind
    namespace: str
    name: str
    path: Path = ()
    origin: Origin | None = None


class Subject:
    """The object under review, and who asks for it. Its neighbours come as Subjects too."""

    __slots__ = (
        "_load_old",
        "_old",
        "_views",
        "added_owners",
        "api_version",
        "body",
        "field_manager",
        "groups",
        "inherited",
        "is_well_typed",
        "kind",
        "name",
        "namespace",
        "origin",
        "owners",
        "scaled",
        "user",
    )

    def __init__(
        self,
        body: Object,
        api_version: str,
        kind: Kind,
        namespace: str | None,
        load_old: Callable[[], Object] | None = None,
        user: str = "",
        groups: Sequence[str] = (),
    ) -> None:
        """`namespace` is "" for an object known to have none, and None where a file leaves it open."""
        self.api_version = api_version
        self.kind = kind
        self.namespace = namespace
        self.user = user
        self.groups = groups
        self.field_manager = ""
        # For a Scale, the apiVersion and plural of the workload that it belongs to.
        self.scaled: tuple[str, str] | None = None
        self.origin: Origin | None = None
        # The fields that a file leaves out, and that keep their stored values.
        self.inherited: tuple[Path, ...] = ()
        self._take(body, load_old)

    def _take(self, body: Object, load_old: Callable[[], Object] | None) -> None:
        self.body = body
        # It is known already that every field has its declared type.
        self.is_well_typed = False
        metadata = mapping(body.get("metadata"))
        self.name = text(metadata.get("name"))
        self._load_old = load_old
        self._old: Subject | None = None
        self._views: dict[Hashable, Any] = {}
        self.owners = owner_references(body) if "ownerReferences" in metadata else []
        self.added_owners = self._added(self.owners) if self.owners and load_old else self.owners

    @classmethod
    def of(
        cls, body: Object, old: Object | None = None, user: str = "", groups: Sequence[str] = ()
    ) -> "Subject":
        """The subject for a whole manifest."""
        api_version = text(body.get("apiVersion"))
        kind = Kind.of(api_version, text(body.get("kind")))
        namespace = text(dig(body, "metadata", "namespace")) or None
        return cls(body, api_version, kind, namespace, None if old is None else lambda: old, user, groups)

    @property
    def spec(self) -> Object:
        return mapping(self.body.get("spec"))

    @property
    def is_update(self) -> bool:
        return self._load_old is not None

    @property
    def old(self) -> "Subject | None":
        """What an update replaces. It is decoded on first use, as most reviews never need it."""
        if self._old is None and self._load_old is not None:
            self._old = Subject(self._load_old(), self.api_version, self.kind, self.namespace)
            self._old.scaled = self.scaled
        return self._old

    @property
    def is_cluster_scoped(self) -> bool:
        return not KNOWN_SCOPES.get(self.kind, self.namespace != "")

    @property
    def is_deleting(self) -> bool:
        return bool(dig(self.body, "metadata", "deletionTimestamp"))

    @property
    def controller(self) -> OwnerReference | None:
        return next((owner for owner in self.owners if owner.is_controller), None) if self.owners else None

    @property
    def title(self) -> str:
        """For a message: `Deployment "web"`."""
        return (
            f"{plain(self.kind.name)} {quote(self.name or text(dig(self.body, 'metadata', 'generateName')))}"
        )

    @property
    def index_name(self) -> str:
        """Its name, or what tells it from the others of a file that have only a generateName."""
        return _index_name(self)

    def is_same(self, other: "Subject | Related") -> bool:
        """Whether both are versions of one object, given that they are in one namespace."""
        return (
            self.name == other.name
            and self.kind == other.kind
            and (bool(self.name) or self.index_name == _index_name(other))
        )

    def at(self, *path: str | int) -> Related:
        """This object as a related one, with the field that has a part in the fault."""
        namespace = "" if self.is_cluster_scoped else self.namespace or ""
        return Related(self.api_version, self.kind, namespace, self.name, path, self.origin)

    def view(self, read: Callable[["Subject", *_Args], _T], *args: *_Args) -> _T:
        """`read(self, *args)`, worked out once. A neighbour keeps it between reviews, so do not change it."""
        key = (read, args)
        found: _T = self._views.get(key, self)  # No view is the subject itself.
        if found is self:
            found = self._views[key] = read(self, *args)
        return found

    def with_body(self, body: Object) -> Self:
        changed = copy(self)
        changed._take(body, self._load_old)
        return changed

    def replacing(self, old: Object, body: Object) -> Self:
        """An update of the same object, from `old` to `body`."""
        changed = copy(self)
        changed._take(body, lambda: old)
        return changed

    def _added(self, owners: list[OwnerReference]) -> list[OwnerReference]:
        """The references that this write adds or points elsewhere. A changed flag does not count."""
        stored = Counter(owner.identity for owner in self.old.owners) if self.old else Counter()
        added = []
        for owner in owners:
            stored[owner.identity] -= 1
            if stored[owner.identity] < 0:
                added.append(owner)
        return added


def _index_name(named: Subject | Related) -> str:
    return named.name or (named.origin.made_name if named.origin else "")


class RepeatedKey(NamedTuple):
    path: Path
    losing_line: int
    winning_line: int


class FileSubject(Subject):
    """A subject that also knows what reading its file threw away."""

    __slots__ = ("ignored_line", "repeated_keys")

    repeated_keys: Sequence[RepeatedKey]
    ignored_line: int | None
