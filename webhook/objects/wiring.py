"""What ties an object to others: its labels, selectors and references. The index keys follow from these."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from webhook.capacity.workloads import Workload, WorkloadKinds
from webhook.kube import kinds
from webhook.kube.conformance import conformance
from webhook.kube.kinds import WORKLOAD, Kind
from webhook.kube.paths import Path
from webhook.kube.schema import IN_EACH, IN_LIST, entries
from webhook.kube.selectors import SELECTOR, Selector, read_labels, read_selector, selector_faults
from webhook.kube.values import Object, dig
from webhook.kube.volumes import filed_under
from webhook.objects.references import Link, Ref, Row, Selection, Selects
from webhook.objects.subject import Subject

# Among the names that an object points at, if it takes its pods from a PodTemplate. No real name has a slash.
ANY_POD_TEMPLATE = "/PodTemplate"
_IS_A_SELECTOR = conformance(SELECTOR)


class _Paths:
    """The paths of several rows as one tree, so that an object is walked once for them all."""

    def __init__(self) -> None:
        self.rows: list[Ref] = []
        self.below: dict[str, _Paths] = {}
        # A mapping that has none of these keys holds no reference.
        self.keys: set[str] = set()

    def add(self, row: Ref) -> None:
        node = self
        for key in row.keys:
            node.keys.add(key)
            node = node.below.setdefault(key, _Paths())
        node.keys.add(row.name_keys[0])
        node.rows.append(row)

    def collect(self, value: object, path: Path, found: list[tuple[Ref, Object, Path]]) -> None:
        if IN_EACH in self.below:
            for step, item in entries(value):
                self.below[IN_EACH].collect(item, (*path, step), found)
        if type(value) is dict:
            for row in self.rows:
                if row.name_keys[0] in value:
                    found.append((row, value, path))
            for key, node in self.below.items():
                if inner := value.get(key):
                    node.collect(inner, (*path, key), found)
        elif type(value) is list and IN_LIST in self.below:
            node = self.below[IN_LIST]
            takes_any = IN_EACH in node.keys
            for index, item in enumerate(value):
                # Most of a container's variables refer to nothing.
                if takes_any or type(item) is not dict or not node.keys.isdisjoint(item):
                    node.collect(item, (*path, index), found)


class Rows:
    """All the rows that hold in a run, by kind."""

    def __init__(self, workload_kinds: WorkloadKinds, rows: Iterable[Row] = ()) -> None:
        self.workload_kinds = workload_kinds
        self.all = tuple(dict.fromkeys(rows))
        self.paths: dict[Kind, _Paths] = {}
        self.selectors: dict[Kind, list[Selects]] = {}
        # The kinds that are selected by their own labels.
        self.labelled: set[Kind] = set()
        self._to: dict[Kind, list[Row]] = {}
        for row in self.all:
            if isinstance(row, Ref):
                self.paths.setdefault(row.source, _Paths()).add(row)
            else:
                self.selectors.setdefault(row.source, []).append(row)
                self.labelled.add(row.target)
            for kind in row.target_kinds(workload_kinds):
                self._to.setdefault(kind, []).append(row)

    def to(self, target: Kind) -> Sequence[Row]:
        """The rows that can point at an object of this kind."""
        return self._to.get(target, ())

    def sources(self, rows: Iterable[Row]) -> frozenset[Kind]:
        found = frozenset(row.source for row in rows)
        return found - {WORKLOAD} | self.workload_kinds.kinds if WORKLOAD in found else found


def workloads_of(subject: Subject, workload_kinds: WorkloadKinds) -> list[Workload]:
    return workload_kinds.read(subject.kind, subject.body)


def is_a_child(subject: Subject, workload_kinds: WorkloadKinds) -> bool:
    return workload_kinds.is_child(subject.kind, subject.owners)


class Wiring:
    """Each part is worked out when it is first asked for. Get one with `facts.wiring(subject)`."""

    def __init__(self, subject: Subject, rows: Rows) -> None:
        # The subject keeps this object. A reference back would leave both to the cycle collector.
        self._kind, self._body, self._rows = subject.kind, subject.body, rows
        # There, an empty selector selects nothing.
        self._is_old_budget = subject.api_version == "policy/v1beta1"
        self._workloads = subject.view(workloads_of, rows.workload_kinds)
        # For a Pod, the uids of its owners.
        self.owners = tuple(owner.uid for owner in subject.owners) if subject.kind == kinds.POD else ()

    @cached_property
    def labels(self) -> Sequence[Mapping[str, str]]:
        """What selectors are matched against: the labels of each pod template, or else the object's own."""
        if self._kind in self._rows.labelled:
            return (read_labels(dig(self._body, "metadata", "labels")),)
        return [each.labels() for each in self._workloads]

    @cached_property
    def selections(self) -> Sequence[Selection]:
        """The selectors that rows describe."""
        rows = self._rows.selectors.get(self._kind, ())
        found = (each for row in rows for each in row.selections_in(self._body))
        return [each for each in found if each.selector or not self._is_old_budget]

    @cached_property
    def selectors(self) -> Sequence[Selector]:
        """Those, or `spec.selector` for a kind that has no row, such as a workload."""
        if self._kind in self._rows.selectors:
            return [each.selector for each in self.selections]
        written, workload_kinds = dig(self._body, "spec", "selector"), self._rows.workload_kinds
        if type(written) is not dict:
            return ()
        if self._kind not in workload_kinds:
            return (read_selector(written),)
        if workload_kinds[self._kind].has_plain_selector:
            written = {"matchLabels": written}
        # No controller runs with an empty or broken selector, and what is left of one would select too much.
        if not _IS_A_SELECTOR(written) or any(selector_faults(written)):
            return ()
        return (selector,) if (selector := read_selector(written)) else ()

    @property
    def selector(self) -> Selector | None:
        """For a kind that has at most one."""
        return self.selectors[0] if self.selectors else None

    @cached_property
    def links(self) -> Sequence[Link]:
        """Its references by name, the optional ones too."""
        links = self._links_in(self._kind, self._body, (), None)
        for workload in self._workloads:
            links += self._links_in(WORKLOAD, workload.template, workload.template_path, workload)
        return links

    @cached_property
    def names(self) -> frozenset[str]:
        """The names of the objects that it points at."""
        if self._kind == kinds.VOLUME:
            return frozenset(filed_under(self._body))
        names = {link.name for link in self.links}
        for workload in self._workloads:
            if source := workload.workload_ref:
                names |= (
                    {source.name, ANY_POD_TEMPLATE} if source.kind == kinds.POD_TEMPLATE else {source.name}
                )
        return frozenset(names)

    def _links_in(self, source: Kind, root: Object, path: Path, workload: Workload | None) -> list[Link]:
        if source not in self._rows.paths:
            return []
        found: list[tuple[Ref, Object, Path]] = []
        self._rows.paths[source].collect(root, path, found)
        if not found:
            return []
        answers: dict[object, Any] = {}
        return [
            Link(row, self._body, workload, holder, its_path, row.kind_in(holder), name, answers)
            for row, holder, its_path in found
            if (name := row.name_in(holder))
        ]
