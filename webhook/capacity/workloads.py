"""Kinds of workload as data, and the pods that an object of such a kind wants."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from webhook.capacity.constraints import NodeConstraints, read_constraints
from webhook.capacity.neighbours import Neighbour, read_neighbour
from webhook.capacity.replicas import Count, Keys, Wanted
from webhook.kube.kinds import JOB, Kind
from webhook.kube.owners import OwnerReference
from webhook.kube.paths import Path
from webhook.kube.schema import Schema, merge, under
from webhook.kube.selectors import read_labels
from webhook.kube.values import Object, dig, mapping, text

_JOB_NAME_LABELS = ("job-name", "batch.kubernetes.io/job-name")


class Template(NamedTuple):
    # Leads to the pod template. A Pod is its own.
    path: Keys
    pods: Count
    # With this, the object has these pods only if there is a mapping at that path.
    only_with: Keys = ()


class WorkloadKind(NamedTuple):
    kind: Kind
    templates: tuple[Template, ...]
    # The kinds of workload that its controller makes.
    makes: tuple[Kind, ...] = ()
    # The field behind its scale subresource, if it has one.
    scale: Keys = ()
    # Its pods tolerate what a DaemonSet's do, and a drain leaves them alone.
    is_daemon: bool = False
    # It has pods only now and then.
    is_scheduled: bool = False
    # The first release did not know it, so what that release's rules find in it only warns.
    is_recent: bool = False


class Workload(NamedTuple):
    """One pod template of an object, and how many such pods it wants."""

    of: WorkloadKind
    body: Object
    wanted: Wanted
    template_path: Path
    template: Object

    @property
    def kind(self) -> Kind:
        return self.of.kind

    @property
    def pod_path(self) -> Path:
        return (*self.template_path, "spec")

    @property
    def pod_spec(self) -> Object:
        return mapping(self.template.get("spec"))

    @property
    def labels_path(self) -> Path:
        return (*self.template_path, "metadata", "labels")

    def labels(self) -> dict[str, str]:
        """Those of its pods, as far as they are known before there is one."""
        labels = read_labels(dig(self.template, "metadata", "labels"))
        if self.kind == JOB:
            return dict.fromkeys(_JOB_NAME_LABELS, text(dig(self.body, "metadata", "name"))) | labels
        return labels

    def constraints(self) -> NodeConstraints:
        return read_constraints(self.pod_spec, self.of.is_daemon)

    def neighbour(self, namespace: str) -> Neighbour:
        return read_neighbour(self.pod_spec, namespace, self.labels())


class WorkloadKinds:
    """The kinds that make pods."""

    def __init__(self, rows: Iterable[WorkloadKind]) -> None:
        self._rows = {row.kind: row for row in rows}
        self.kinds = frozenset(self._rows)
        self.scalable = frozenset(row.kind for row in self if row.scale)
        self.daemons = frozenset(row.kind for row in self if row.is_daemon)
        self.recent = frozenset(row.kind for row in self if row.is_recent)
        self._parents = {kind: tuple(row.kind for row in self if kind in row.makes) for kind in self._rows}

    def __iter__(self) -> Iterator[WorkloadKind]:
        return iter(self._rows.values())

    def __contains__(self, kind: Kind) -> bool:
        return kind in self._rows

    def __getitem__(self, kind: Kind) -> WorkloadKind:
        return self._rows[kind]

    def parents(self, kind: Kind) -> tuple[Kind, ...]:
        """The kinds whose controllers make this one."""
        return self._parents.get(kind, ())

    def is_child(self, kind: Kind, owners: Iterable[OwnerReference]) -> bool:
        """Whether another workload controls an object of this kind, and so stands for its pods."""
        return any(owner.is_controller and any(map(owner.is_of, self.parents(kind))) for owner in owners)

    def read(self, kind: Kind, body: Object) -> list[Workload]:
        """One for each pod template; none for a kind that makes no pods."""
        row = self._rows.get(kind)
        if row is None:
            return []
        return [
            Workload(row, body, count.read(body), path, mapping(dig(body, *path)))
            for path, count, only_with in row.templates
            if not only_with or type(dig(body, *only_with)) is dict
        ]

    def fields(self, template: Schema) -> dict[Kind, Schema]:
        """For each kind, these fields of each pod template, and those that count its pods."""
        return {
            row.kind: merge(*(merge(each.pods.fields, under(each.path, template)) for each in row.templates))
            for row in self
        }
