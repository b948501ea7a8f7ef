"""The objects of the files, as each other's neighbours."""

from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence

from webhook.check.both_names import BothNames
from webhook.check.copies import Copies, View
from webhook.check.folders import Folders
from webhook.check.kinds import FileKinds
from webhook.check.makers import Makers, is_copied
from webhook.check.removal import Removal
from webhook.check.variables import VARIABLE, Variables
from webhook.engine import Plan
from webhook.kube.addons import is_of_flux
from webhook.kube.discovery import KNOWN_SCOPES, is_built_in_group
from webhook.kube.kinds import CRD, POD, Kind
from webhook.kube.paths import Path
from webhook.kube.schema import trimmed
from webhook.kube.values import dig, text, with_field
from webhook.kube.variables import is_variable
from webhook.objects.index import Index, IndexedObject
from webhook.objects.lookups import Query, SelectedBy
from webhook.objects.reader import ABSENT, Absent, Coverage, Listing, Name, Reader, Unknown
from webhook.objects.subject import Subject
from webhook.rules.model import Stage

_NOT_IN_FILES = Unknown(
    "needs objects that are not in the input; add --complete if it holds whole namespaces, or --cluster",
    Coverage.PARTIAL,
)
_CLUSTER_SCOPED = Unknown(
    "needs cluster-scoped objects that are not in the input; add --cluster", Coverage.PARTIAL
)
_AMBIGUOUS = Unknown(
    "the input has an object that it needs more than once; check one rendered overlay at a time"
)
_MIXED_NAMESPACES = Unknown(
    "some objects name a namespace and others name none, so they may belong together; give -n",
    Coverage.PARTIAL,
)
_UNKNOWN_KIND = Unknown("a kind that is not known makes some of the pods; declare it under `workloads`")
MADE_BY_A_CONTROLLER = Unknown("a controller makes or fills an object that it needs")
_FILLED = Unknown("a HelmRelease or Argo CD Application may make the objects that it needs")
_NOT_RENDERED = Unknown("something that is not rendered may make the objects that it needs")
_NAMED_BY_VARIABLE = VARIABLE._replace(coverage=Coverage.PARTIAL)
# No real Pod has such a name.
_UNKNOWN_PODS = "/"


class FileReader(Reader):
    def __init__(
        self,
        plan: Plan,
        is_complete: bool = False,
        has_cluster_beside: bool = False,
        is_unrendered: bool = False,
    ) -> None:
        """With `is_complete`, what is not in the files does not exist, unless it is cluster-scoped."""
        self._needs = plan.needs(Stage.CHECK)
        self._index = Index(plan.rows)
        self._copies: dict[tuple[Kind, str, str], Copies] = {}
        # By scope and view, the objects that look different from the next wider one.
        self._own_copies: dict[tuple[str, View], dict[Name, None]] = {}
        self._is_complete = is_complete or has_cluster_beside
        self._has_cluster_beside = has_cluster_beside
        self.folders = Folders()
        # The file of the object under review.
        self._file = ""
        # From `outside_overlay`: the view that holds for some kinds in place of that file's.
        self._outside: tuple[View, frozenset[Kind]] | None = None
        self.variables = Variables(plan)
        # The names of the kinds that have an object which could be any: in one scope, or under None in all.
        self._unidentified: set[tuple[str | None, str]] = set()
        self._scopes_by_folder: dict[str, set[str]] = {}
        # Files and scopes that are not yet in there. Only a variable or a missing namespace makes it matter.
        self._scopes_to_sort: list[tuple[str, str]] = []
        # For each generateName of a file, the number of the workload that starts on each line.
        self._generated: dict[Hashable, dict[int, int]] = {}
        self._kinds = FileKinds()
        self._makers = Makers()
        self._removed = Index(plan.rows)
        # The objects whose namespace is left open, or that a controller copies to other ones.
        self._may_be_anywhere: set[Name] = set()
        # The files are those of a kustomization that is not rendered, which may add any object.
        self._is_unrendered = is_unrendered
        # A template that we cannot read may make any object for those beside it.
        self._folders_with_templates: set[str] = set()
        # Objects of custom kinds that are written with no namespace, and so may be cluster-scoped.
        self._maybe_cluster_scoped: dict[Kind, dict[str, IndexedObject]] = {}

    @property
    def kinds(self) -> FileKinds:
        return self._kinds

    def make_name(self, subject: Subject) -> None:
        """Each workload with only a generateName counts. Those of two files pair off, as overlays' do."""
        start = text(dig(subject.body, "metadata", "generateName"))
        if start and subject.origin and subject.kind in self._index.rows.workload_kinds:
            place = subject.origin.file, subject.kind, subject.namespace, start
            numbers = self._generated.setdefault(place, {})
            number = numbers.setdefault(subject.origin.line, len(numbers))
            subject.origin = subject.origin._replace(made_name=f"{start}/generated/{number}")

    def add(self, subject: Subject, variables: Mapping[Path, str]) -> None:
        if variables and subject.origin:
            self._add_variables(subject, self._scope(subject.namespace, subject.origin.file), variables)
        if origin := subject.origin:
            self._makers.add(subject, lambda namespace: self._scope(namespace, origin.file))
        if subject.kind == CRD:
            self._add_definition(subject)
        # Any custom kind may be an autoscaler's target.
        is_wanted = subject.kind in self._needs.fields or not is_built_in_group(subject.kind.group)
        if not (is_wanted and subject.index_name and subject.origin):
            return
        has_no_namespace = subject.is_cluster_scoped or not self._kinds.is_namespaced(subject.kind)
        scope = "" if has_no_namespace else self._scope(subject.namespace, subject.origin.file)
        place = subject.kind, scope, subject.index_name
        if "/" in scope or is_copied(subject):
            self._may_be_anywhere.add((subject.kind, subject.name))
        kept = Subject(
            trimmed(subject.body, self._needs.fields_of(subject.kind)),
            subject.api_version,
            subject.kind,
            None,
        )
        kept.origin = subject.origin
        if not subject.name:
            path = "metadata", "generateName"
            kept = kept.with_body(with_field(kept.body, path, dig(subject.body, *path)))
            kept.name = subject.index_name
        self._add_unknown_pods(subject, scope)
        if subject.namespace:
            self._scopes_to_sort.append((subject.origin.file, scope))
        earlier = self._index.entry(*place)
        entry = self._index.add(kept, scope, keys_can_wait=True)
        if scope and self._may_have_no_namespace(subject):
            self._maybe_cluster_scoped.setdefault(subject.kind, {})[subject.index_name] = entry
        if earlier is not None:
            if place not in self._copies:
                self._copies[place] = Copies(earlier, self.folders.of)
            for view in self._copies[place].add(entry):
                self._own_copies.setdefault((scope, view), {})[subject.kind, subject.index_name] = None

    def add_template(self, file: str) -> None:
        self._folders_with_templates.add(self.folders.of(file))

    def remove(self, removal: Removal) -> None:
        subject, namespace, folder = removal
        body = trimmed(subject.body, self._needs.fields_of(subject.kind))
        scope = f"/{folder}" if namespace is None else namespace
        self._removed.add(Subject(body, subject.api_version, subject.kind, None), scope, keys_can_wait=True)

    def is_removed(self, kind: Kind, namespace: str | None, name: str) -> bool:
        return self._removed.entry(kind, self._scope(namespace, self._file), name) is not None

    def removed(self, kinds: frozenset[Kind], namespace: str | None, where: Query) -> Sequence[Subject]:
        candidates = self._removed.candidates(kinds, self._scope(namespace, self._file), where)
        subjects = (self._removed.decode(entry, kind, namespace) for kind, _, entry in candidates)
        return [each for each in subjects if self._removed.matches(each, where)]

    def seen_from(self, subject: Subject) -> "FileReader":
        file = subject.origin.file if subject.origin else ""
        return self if file == self._file else self._with(_file=file)

    def scope_of(self, subject: Subject) -> Hashable:
        scope = self._scope(subject.namespace, self._file)
        return self._narrowest(scope) or scope

    def outside_overlay(
        self, subject: Subject, kinds: frozenset[Kind]
    ) -> "tuple[FileReader, Collection[Name]] | None":
        if not (place := self._narrowest(self._scope(subject.namespace, self._file))):
            return None
        folder, file = place[1]
        return self._with(_outside=((folder if file else "", ""), kinds)), self._own_copies[place]

    def has(self, kind: Kind, namespace: str | None, name: str) -> bool:
        return self._index.entry(kind, self._scope(namespace, self._file), name) is not None

    def may_have(self, kind: Kind, namespace: str | None, name: str) -> bool:
        """Whether the object may be in the files, once their variables are filled in."""
        if is_variable(name) or is_variable(namespace):
            return True
        return any(
            (scope, kind.name) in self._unidentified for scope in (None, self._scope(namespace, self._file))
        )

    def will_make(self, kind: Kind, namespace: str | None, name: str) -> bool:
        scopes = self._scope(namespace, self._file), *self._may_be_the_same(namespace)
        return any(name in self._makers.names(kind, scope) for scope in scopes)

    def is_filled(self, namespace: str | None) -> bool:
        if self._is_partly_unread:
            return True
        filled = self._makers.filled
        if not filled or namespace == "":
            return False
        return self._scope(namespace, self._file) in filled or not filled.isdisjoint(
            self._may_be_the_same(namespace)
        )

    def may_be_filled_with(self, kind: Kind, namespace: str | None) -> bool:
        """A HelmRelease does not bring the sources and releases that it needs itself."""
        return self._is_partly_unread if is_of_flux(kind) else self.is_filled(namespace)

    @property
    def why_filled(self) -> Unknown:
        return _NOT_RENDERED if self._is_partly_unread else _FILLED

    @property
    def _is_partly_unread(self) -> bool:
        folders = self._folders_with_templates
        return self._is_unrendered or (bool(folders) and self.folders.of(self._file) in folders)

    def get(self, kind: Kind, namespace: str | None, name: str) -> Subject | Absent | Unknown:
        scope = self._scope(namespace, self._file)
        if is_variable(name):
            return VARIABLE
        if name in self._makers.names(kind, scope):
            return MADE_BY_A_CONTROLLER
        if entry := self._index.entry(kind, scope, name):
            if (nearest := self._nearest(kind, scope, name, entry)) is None:
                return _AMBIGUOUS
            found = self._index.decode(nearest, kind, namespace)
            return VARIABLE if self.variables.hides(found) else found
        if self.may_have(kind, namespace, name):
            return VARIABLE
        if namespace == "":
            return ABSENT if self.is_removed(kind, namespace, name) else _CLUSTER_SCOPED
        if name in self._maybe_cluster_scoped.get(kind, ()) or any(
            self._index.entry(kind, other, name) for other in self._may_be_the_same(namespace)
        ):
            return Unknown(_MIXED_NAMESPACES.why)  # Not PARTIAL, since it may well be that very object.
        if self.will_make(kind, namespace, name):
            return MADE_BY_A_CONTROLLER
        if self.may_be_filled_with(kind, namespace):
            return self.why_filled
        return ABSENT if self._is_complete or self.is_removed(kind, namespace, name) else _NOT_IN_FILES

    def list(
        self, kinds: frozenset[Kind], namespace: str | None, where: Query | None, limit: int | None
    ) -> Listing:
        scope, found = self._scope(namespace, self._file), []
        gap = None if self._is_complete else _NOT_IN_FILES
        if namespace == "" and not self._has_cluster_beside:
            gap = _CLUSTER_SCOPED
        if self.variables.may_miss(kinds, scope, where):
            gap = VARIABLE
        elif self._unidentified and (
            is_variable(namespace) or any((None, kind.name) in self._unidentified for kind in kinds)
        ):
            gap = VARIABLE if self._may_be_beside(kinds, scope, where) else gap or _NAMED_BY_VARIABLE
        if gap is None and self._has_candidates(kinds, self._may_be_the_same(namespace), where):
            gap = _MIXED_NAMESPACES
        if gap is None and not self._has_cluster_beside and self.is_filled(namespace):
            gap = self.why_filled._replace(coverage=Coverage.PARTIAL)
        for kind, name, entry in self._index.candidates(kinds, scope, where):
            if (nearest := self._nearest(kind, scope, name, entry)) is None:
                gap = _AMBIGUOUS
            elif self._index.matches(subject := self._index.decode(nearest, kind, namespace), where):
                if name.startswith(_UNKNOWN_PODS):
                    gap = _UNKNOWN_KIND if isinstance(where, SelectedBy) else gap
                    continue
                if self.variables.hides(subject, where):
                    gap = VARIABLE
                    continue
                found.append(subject)
                if len(found) == limit:
                    break
        return Listing(found, gap.coverage, gap.why) if gap else Listing(found)

    def names(self, kind: Kind, namespace: str | None) -> Collection[str]:
        scope = self._scope(namespace, self._file)
        written, made = self._index.names(kind, scope), self._makers.names(kind, scope)
        return BothNames(written, made) if made else written

    def namespaces_with(self, kind: Kind, name: str) -> Collection[str]:
        if (kind, name) in self._may_be_anywhere:
            return ()
        return self._index.scopes_with(kind, name)

    def scopes(self, kinds: frozenset[Kind]) -> Collection[str]:
        return self._index.scopes(kinds)

    def _with(self, **changes: object) -> "FileReader":
        reader = object.__new__(FileReader)  # `copy` takes ten times as long.
        reader.__dict__ = self.__dict__ | changes
        return reader

    def _scope(self, namespace: str | None, file: str) -> str:
        """Objects that name no namespace belong with their folder or stream. No namespace has a slash."""
        if namespace is None:
            return f"/{self.folders.of(file)}"
        # Another folder may give the same variable another value.
        return f"{namespace}/{self.folders.of(file)}" if is_variable(namespace) else namespace

    def _may_be_beside(self, kinds: frozenset[Kind], scope: str, where: Query | None) -> bool:
        """Whether this folder has a match that only a variable keeps out of the namespace."""
        others = self._named_scopes_beside() - {scope}
        return self._has_candidates(kinds, (each for each in others if is_variable(each + scope)), where)

    def _may_be_the_same(self, namespace: str | None) -> Collection[str]:
        """The other scopes of this folder that -n could make one with this namespace."""
        if namespace is None:
            return self._named_scopes_beside()
        return (self._scope(None, self._file),) if namespace else ()

    def _named_scopes_beside(self) -> set[str]:
        while self._scopes_to_sort:
            file, its_scope = self._scopes_to_sort.pop()
            self._scopes_by_folder.setdefault(self.folders.of(file), set()).add(its_scope)
        return self._scopes_by_folder.get(self.folders.of(self._file), set())

    def _has_candidates(self, kinds: frozenset[Kind], scopes: Iterable[str], where: Query | None) -> bool:
        return any(True for scope in scopes for _ in self._index.candidates(kinds, scope, where))

    def _add_definition(self, crd: Subject) -> None:
        """Its objects may have come first."""
        kind = self._kinds.define(crd)
        earlier = self._maybe_cluster_scoped.pop(kind, {})
        for entry in () if self._kinds.is_namespaced(kind) else earlier.values():
            self._index.add(self._index.decode(entry, kind, ""), "", keys_can_wait=True)

    def _may_have_no_namespace(self, subject: Subject) -> bool:
        known = (KNOWN_SCOPES, self._index.rows.workload_kinds, self._kinds.defined)
        return not (dig(subject.body, "metadata", "namespace") or any(subject.kind in each for each in known))

    def _add_variables(self, subject: Subject, scope: str, variables: Mapping[Path, str]) -> None:
        self.variables.add(subject, scope, variables)
        if is_variable(subject.namespace):
            self._unidentified.add((None, subject.kind.name))
        elif is_variable(subject.name) or is_variable(subject.api_version):
            self._unidentified.add((scope, subject.kind.name))

    def _add_unknown_pods(self, subject: Subject, scope: str) -> None:
        """An object of a kind that we do not know may have pods, and they count under a budget."""
        labels = dig(subject.spec, "template", "metadata", "labels")
        if labels and subject.kind not in self._index.rows.workload_kinds:
            metadata = {"name": f"{_UNKNOWN_PODS}{subject.kind.name}/{subject.name}", "labels": labels}
            self._index.add(Subject({"metadata": metadata}, "v1", POD, None), scope)

    def _nearest(self, kind: Kind, scope: str, name: str, entry: IndexedObject) -> IndexedObject | None:
        copies = self._copies.get((kind, scope, name)) if self._copies else None
        if copies is None:
            return entry
        if self._outside and kind in self._outside[1]:
            return copies.nearest(*self._outside[0])
        return copies.nearest(self.folders.of(self._file), self._file)

    def _narrowest(self, scope: str) -> tuple[str, View] | None:
        """This view, or else its folder's, if it has copies of its own."""
        if not self._own_copies:
            return None
        view = self._outside[0] if self._outside else (self.folders.of(self._file), self._file)
        return next(
            (each for each in ((scope, view), (scope, (view[0], ""))) if each in self._own_copies), None
        )
