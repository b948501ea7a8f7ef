"""The types that rules declare, and whether an object keeps to them."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from webhook.capacity.workloads import WorkloadKinds
from webhook.kube.conformance import conformance
from webhook.kube.kinds import EVERY_KIND, Kind
from webhook.kube.schema import Schema, merge_types
from webhook.kube.selectors import selector_faults
from webhook.kube.values import mapping
from webhook.objects.subject import Subject
from webhook.rules.reads import Reads, expand, gather_with_common


class FieldTypes:
    """The type of every field that some rules read."""

    def __init__(
        self,
        all_reads: Iterable[Reads],
        workload_kinds: WorkloadKinds,
        by_rule: Mapping[str, Sequence[Reads]] | None = None,
    ) -> None:
        expanded = (expand(reads, workload_kinds) for reads in all_reads)
        self._schemas = gather_with_common(expanded, merge_types)
        self._kinds = frozenset(self._schemas)
        self._workload_kinds = workload_kinds
        self._tests: dict[Kind, Callable[[object], bool]] = {}
        self._reads_by_rule = by_rule or {}
        self._by_rule: dict[str, FieldTypes] = {}

    def of_rule(self, rule_id: str) -> "FieldTypes":
        """Only those that one rule declares. For what is no rule, all of them."""
        if rule_id not in self._reads_by_rule:
            return self
        if rule_id not in self._by_rule:
            self._by_rule[rule_id] = FieldTypes(self._reads_by_rule[rule_id], self._workload_kinds)
        return self._by_rule[rule_id]

    def schema(self, kind: Kind) -> Schema:
        return self._schemas.get(kind) or self._schemas[EVERY_KIND]

    def conforms(self, subject: Subject) -> bool:
        if subject.is_well_typed:
            return True
        kind = subject.kind if subject.kind in self._kinds else EVERY_KIND
        test = self._tests.get(kind) or self._tests.setdefault(kind, conformance(self._schemas[kind]))
        return test(subject.body)

    def is_sound(self, subject: Subject) -> bool:
        """False for an object that a rule would misread: a field holds junk, or its selector is broken."""
        return subject.view(self.conforms) and (
            subject.kind in self._workload_kinds
            or not any(selector_faults(mapping(subject.spec.get("selector"))))
        )
