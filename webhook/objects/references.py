"""How one kind points at another, as rows of data: by name (`Ref`) or by labels (`Selects`).

From a row follow the fields that are decoded, the watches and rights, the index keys, the objects to judge
when the other side is written or deleted, and the edges that `why` walks.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property, lru_cache
from typing import Any, NamedTuple, TypeVar

from webhook.capacity.workloads import Workload, WorkloadKinds
from webhook.kube.kinds import SCALABLE, WORKLOAD, Kind
from webhook.kube.paths import Path, parse_keys
from webhook.kube.schema import ANY, KEYS, STRING, MapOf, Schema, merge, reach, under
from webhook.kube.selectors import SELECTOR, Selector, equalities, read_selector
from webhook.kube.values import Object, dig, mapping, text
from webhook.objects.subject import Subject

_T = TypeVar("_T")


class Wanted(NamedTuple):
    """A part that a reference needs its target to have."""

    path: Path
    name: str | int
    consequence: str


class Part(NamedTuple):
    """Something inside the target that a reference names as well, such as a Service's port."""

    noun: str
    # The fields of the reference that name it, such as "port.number".
    wanted: tuple[str, ...]
    # The fields of the target that list those it has, such as "spec.ports[].port".
    offered: tuple[str, ...]
    # Each of those is a mapping that offers its keys. Its values are never kept.
    are_keys: bool = False
    # Those that are named outside the reference, as a key is by a mount's subPath.
    also_wanted: Callable[["Link"], Iterable[Wanted]] | None = None

    def wanted_by(self, link: "Link") -> Iterator[Wanted]:
        for path, name in self.wanted_in(link.holder):
            yield Wanted((*link.path, *path), name, link.row.consequence)
        if self.also_wanted:
            yield from self.also_wanted(link)

    def wanted_in(self, holder: Object) -> list[tuple[Path, str | int]]:
        return _names_at(holder, self.wanted)

    def offered_by(self, target: Subject) -> list[tuple[Path, str | int]]:
        if self.are_keys:
            return [((name, key), key) for name in self.offered for key in mapping(target.body.get(name))]
        return _names_at(target.body, self.offered)

    @property
    def target_fields(self) -> Schema:
        return dict.fromkeys(self.offered, KEYS) if self.are_keys else _fields(*self.offered)


class Unless(NamedTuple):
    """A case in which a reference does not count, and the fields that `test` reads to tell."""

    test: Callable[["Link"], object]
    # Of the object that holds the reference. For WORKLOAD they start at the pod template.
    reads: Mapping[Kind, Schema] = {}


@dataclass(frozen=True, eq=False)
class Ref:
    """At `path`, an object of kind `source` names one of kind `target`."""

    source: Kind
    # Leads to the mapping that holds the name, with [] for each item of a list. For WORKLOAD it starts at
    # the pod template.
    path: str
    # Where the reference can choose among kinds, the first is its default.
    target: Kind | tuple[Kind, ...]
    # Completes "... does not exist, so".
    consequence: str
    _: KW_ONLY
    # These are fields of that mapping. `group` may hold a group or, if it is "apiVersion", that.
    name: str = "name"
    kind: str = ""
    group: str = ""
    namespace: str = ""
    optional: str = ""
    part: Part | None = None
    unless: tuple[Unless, ...] = ()
    # Whether the target then counts as used, and so is no near miss for other rows.
    is_use: bool = True
    # It comes from the config.
    is_declared: bool = False

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return parse_keys(self.path)

    @cached_property
    def targets(self) -> tuple[Kind, ...]:
        return (self.target,) if isinstance(self.target, Kind) else self.target

    @cached_property
    def source_fields(self) -> Mapping[Kind, Schema]:
        named = [self.name, self.kind, self.group, self.namespace, self.optional]
        named += self.part.wanted if self.part else ()
        holder = merge({}, *(under(self.keys_of(each), ANY) for each in named if each))
        fields = {self.source: under(self.keys, holder)}
        for condition in self.unless:
            for kind, schema in condition.reads.items():
                fields[kind] = merge(fields.get(kind, {}), schema)
        return fields

    @cached_property
    def target_fields(self) -> Mapping[Kind, Schema]:
        targets = [WORKLOAD if each == SCALABLE else each for each in self.targets]
        return dict.fromkeys(targets, self.part.target_fields if self.part else {})

    def target_kinds(self, workload_kinds: WorkloadKinds) -> tuple[Kind, ...]:
        return _spelt_out(self.targets, workload_kinds)

    def kind_in(self, holder: Object) -> Kind:
        """The kind that one reference names, which may be none of the targets."""
        default = self.targets[0]
        if not (self.kind or self.group):
            return default
        name = text(holder.get(self.kind)) or default.name
        if (group := holder.get(self.group)) is not None and (group or self.group != "apiVersion"):
            return Kind.of(text(group), name) if self.group == "apiVersion" else Kind(text(group), name)
        return next((each for each in self.targets if each.name == name), Kind(default.group, name))

    def keys_of(self, field: str) -> tuple[str, ...]:
        """The steps to a field of the mapping. An annotation's dots are part of its name."""
        return (field,) if self.path == "metadata.annotations" else parse_keys(field)

    @cached_property
    def name_keys(self) -> tuple[str, ...]:
        return self.keys_of(self.name)

    def name_in(self, holder: Object) -> str:
        return text(dig(holder, *self.name_keys))


class Link(NamedTuple):
    """One reference of one object."""

    row: Ref
    # The object's body, and for a row about WORKLOAD the pod template that the reference is in.
    body: Object
    workload: Workload | None
    # The mapping that holds the name, and the way to it.
    holder: Object
    path: Path
    kind: Kind
    name: str
    # For `of_pod`. The links of one pod template share it.
    answers: dict[object, Any] | None = None
    # Where a controller looks on behalf of a cluster-scoped object.
    implied_namespace: str = ""

    def of_pod(self, work_out: Callable[[Workload], _T]) -> _T:
        """`work_out(workload)`, once for all the references of a pod template."""
        assert self.workload is not None and self.answers is not None
        if work_out not in self.answers:
            self.answers[work_out] = work_out(self.workload)
        found: _T = self.answers[work_out]
        return found

    @property
    def name_path(self) -> Path:
        return *self.path, *self.row.name_keys

    @property
    def namespace(self) -> str:
        """The one that it names, if any."""
        return text(self.holder.get(self.row.namespace)) or self.implied_namespace

    @property
    def is_required(self) -> bool:
        if self.holder.get(self.row.optional) not in (None, False):
            return False
        return not any(condition.test(self) for condition in self.row.unless)


@dataclass(frozen=True, eq=False)
class Selects:
    """At `path`, an object of kind `source` has a label selector."""

    source: Kind
    path: str
    # Completes "... matches nothing, so".
    consequence: str
    _: KW_ONLY
    # WORKLOAD stands for pods. Any other kind is selected by its own labels.
    target: Kind = WORKLOAD
    # It is a bare map of labels, as a Service's is, and then the empty one selects nothing.
    is_plain: bool = False
    # The selector does not count if this holds for the object's body and the selector's path.
    unless: Callable[[Object, Path], object] | None = None
    # The namespaces that the object's body says to select in. With none, it is its own.
    namespaces: Callable[[Object], tuple[str, ...]] | None = None
    # What `unless` and `namespaces` read of the object.
    also_reads: Schema = field(default_factory=dict)

    @cached_property
    def keys(self) -> tuple[str, ...]:
        return parse_keys(self.path)

    @property
    def targets(self) -> tuple[Kind, ...]:
        return (self.target,)

    @cached_property
    def source_fields(self) -> Mapping[Kind, Schema]:
        selector = under(self.keys, MapOf(STRING) if self.is_plain else SELECTOR)
        return {self.source: merge(selector, self.also_reads)}

    @cached_property
    def target_fields(self) -> Mapping[Kind, Schema]:
        return {self.target: {} if self.target == WORKLOAD else {"metadata": {"labels": ANY}}}

    def target_kinds(self, workload_kinds: WorkloadKinds) -> tuple[Kind, ...]:
        return tuple(workload_kinds.rows) if self.target == WORKLOAD else self.targets

    def selections_in(self, body: Object) -> Iterator["Selection"]:
        for path, written in reach(body, self.keys):
            if type(written) is not dict or (self.unless and self.unless(body, path)):
                continue
            selector = equalities(written) if self.is_plain else read_selector(written)
            if selector or not self.is_plain:
                yield Selection(self, path, selector, self.namespaces(body) if self.namespaces else ())


class Selection(NamedTuple):
    """One selector of one object."""

    row: Selects
    path: Path
    selector: Selector
    # Empty for the object's own. It may hold EVERY_NAMESPACE.
    namespaces: tuple[str, ...] = ()


EVERY_NAMESPACE = "*"
Row = Ref | Selects


@lru_cache(maxsize=256)
def _spelt_out(targets: tuple[Kind, ...], workload_kinds: WorkloadKinds) -> tuple[Kind, ...]:
    workloads = [
        row.kind for row in workload_kinds if WORKLOAD in targets or (SCALABLE in targets and row.scale)
    ]
    named = [each for each in targets if each not in (SCALABLE, WORKLOAD)]
    return tuple(dict.fromkeys([*workloads, *named]))


def _fields(*dotted: str) -> Schema:
    return merge({}, *(under(parse_keys(each), ANY) for each in dotted))


def _names_at(root: Any, dotted: tuple[str, ...]) -> list[tuple[Path, str | int]]:
    found = (each for path in dotted for each in reach(root, parse_keys(path)))
    return [(path, value) for path, value in found if type(value) in (str, int) and value != ""]
