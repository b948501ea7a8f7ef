"""The fields that rules declare, for each kind."""

from collections.abc import Callable, Iterable, Mapping

from webhook.capacity.workloads import WorkloadKinds
from webhook.kube.kinds import EVERY_KIND, WORKLOAD, Kind
from webhook.kube.schema import Schema, conformance, merge, merge_types
from webhook.kube.selectors import selector_faults
from webhook.kube.values import mapping
from webhook.objects.subject import Subject

Reads = Mapping[Kind, Schema]


def expand(reads: Reads, workload_kinds: WorkloadKinds) -> Reads:
    """With each kind of workload in the place of WORKLOAD."""
    if WORKLOAD not in reads:
        return reads
    named = {kind: schema for kind, schema in reads.items() if kind != WORKLOAD}
    return combine([workload_kinds.fields(reads[WORKLOAD]), named])


def combine(
    all_reads: Iterable[Reads], how: Callable[[Schema, Schema], Schema] = merge
) -> dict[Kind, Schema]:
    """For each kind, all that is read of it."""
    combined: dict[Kind, Schema] = {}
    for reads in all_reads:
        for kind, schema in reads.items():
            combined[kind] = how(combined[kind], schema) if kind in combined else schema
    return combined


def merge_reads(
    all_reads: Iterable[Reads], how: Callable[[Schema, Schema], Schema] = merge
) -> dict[Kind, Schema]:
    """For each kind, all that is read of it, with what is read of every kind."""
    merged = combine([{EVERY_KIND: {}}, *all_reads], how)
    return {kind: how(merged[EVERY_KIND], schema) for kind, schema in merged.items()}


class FieldTypes:
    """The type of every field that some rules read."""

    def __init__(self, all_reads: Iterable[Reads], workload_kinds: WorkloadKinds) -> None:
        self._schemas = merge_reads((expand(reads, workload_kinds) for reads in all_reads), merge_types)
        self._workload_kinds = workload_kinds
        self._tests: dict[Kind, Callable[[object], bool]] = {}

    def schema(self, kind: Kind) -> Schema:
        return self._schemas.get(kind) or self._schemas[EVERY_KIND]

    def conforms(self, subject: Subject) -> bool:
        kind = subject.kind if subject.kind in self._schemas else EVERY_KIND
        test = self._tests.get(kind) or self._tests.setdefault(kind, conformance(self._schemas[kind]))
        return test(subject.body)

    def is_sound(self, subject: Subject) -> bool:
        """False for an object that a rule would misread: a field holds junk, or its selector is broken."""
        return subject.view(self.conforms) and (
            subject.kind in self._workload_kinds
            or not any(selector_faults(mapping(subject.spec.get("selector"))))
        )
