"""The fields that rules declare, for each kind."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from itertools import chain

from webhook.capacity.custom_counts import LENDERS
from webhook.capacity.workloads import WorkloadKinds
from webhook.kube.kinds import EVERY_KIND, WORKLOAD, Kind
from webhook.kube.schema import Schema, conformance, merge, merge_types, under
from webhook.kube.selectors import selector_faults
from webhook.kube.values import mapping
from webhook.objects.lookups import POD_LABELS
from webhook.objects.subject import Subject

Reads = Mapping[Kind, Schema]


class LazyReads(Reads):
    """Each kind's schema is built on first use. Most runs meet few of the kinds."""

    def __init__(self, kinds: Iterable[Kind], build: Callable[[Kind], Schema]) -> None:
        self._schemas: dict[Kind, Schema | None] = dict.fromkeys(kinds)
        self._build = build

    def __getitem__(self, kind: Kind) -> Schema:
        schema = self._schemas[kind]
        if schema is None:
            schema = self._schemas[kind] = self._build(kind)
        return schema

    def __contains__(self, kind: object) -> bool:
        return kind in self._schemas

    def __iter__(self) -> Iterator[Kind]:
        return iter(self._schemas)

    def __len__(self) -> int:
        return len(self._schemas)


def expand(reads: Reads, workload_kinds: WorkloadKinds) -> Reads:
    """With each kind of workload in the place of WORKLOAD."""
    if WORKLOAD not in reads:
        return reads
    of_templates = LazyReads(workload_kinds.rows, lambda kind: workload_kinds[kind].fields(reads[WORKLOAD]))
    if len(reads) == 1:
        return of_templates
    return gather([of_templates, LazyReads((kind for kind in reads if kind != WORKLOAD), reads.__getitem__)])


def lent(all_reads: Iterable[Reads]) -> Reads:
    """What is read of pod templates, in the objects that a Rollout may take its own from."""
    templates = [reads[WORKLOAD] for reads in all_reads if WORKLOAD in reads]
    return LazyReads(
        LENDERS if templates else (), lambda kind: under(LENDERS[kind], merge(POD_LABELS, *templates))
    )


def combine(
    all_reads: Iterable[Reads], how: Callable[[Schema, Schema], Schema] = merge
) -> dict[Kind, Schema]:
    """For each kind, all that is read of it."""
    return dict(gather(all_reads, how))


def gather(all_reads: Iterable[Reads], how: Callable[[Schema, Schema], Schema] = merge) -> Reads:
    """Like `combine`, for the kinds that are asked for."""
    parts = list(all_reads)
    return LazyReads(
        chain.from_iterable(parts), lambda kind: reduce(how, [each[kind] for each in parts if kind in each])
    )


def merge_reads(
    all_reads: Iterable[Reads], how: Callable[[Schema, Schema], Schema] = merge
) -> dict[Kind, Schema]:
    """For each kind, all that is read of it, with what is read of every kind."""
    return dict(gather_with_common(all_reads, how))


def gather_with_common(all_reads: Iterable[Reads], how: Callable[[Schema, Schema], Schema] = merge) -> Reads:
    """Like `merge_reads`, for the kinds that are asked for."""
    merged = gather([{EVERY_KIND: {}}, *all_reads], how)
    return LazyReads(merged, lambda kind: how(merged[EVERY_KIND], merged[kind]))


class FieldTypes:
    """The type of every field that some rules read."""

    def __init__(self, all_reads: Iterable[Reads], workload_kinds: WorkloadKinds) -> None:
        expanded = (expand(reads, workload_kinds) for reads in all_reads)
        self._schemas = gather_with_common(expanded, merge_types)
        self._kinds = frozenset(self._schemas)
        self._workload_kinds = workload_kinds
        self._tests: dict[Kind, Callable[[object], bool]] = {}

    def schema(self, kind: Kind) -> Schema:
        return self._schemas.get(kind) or self._schemas[EVERY_KIND]

    def conforms(self, subject: Subject) -> bool:
        kind = subject.kind if subject.kind in self._kinds else EVERY_KIND
        test = self._tests.get(kind) or self._tests.setdefault(kind, conformance(self._schemas[kind]))
        return test(subject.body)

    def is_sound(self, subject: Subject) -> bool:
        """False for an object that a rule would misread: a field holds junk, or its selector is broken."""
        return subject.view(self.conforms) and (
            subject.kind in self._workload_kinds
            or not any(selector_faults(mapping(subject.spec.get("selector"))))
        )
