"""What a config and a list of rules need: which fields of which kinds to decode, watch and fetch."""

from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from webhook.config import Config
from webhook.kube import kinds
from webhook.kube.discovery import KNOWN_SCOPES
from webhook.kube.kinds import EVERY_KIND, NAMESPACE, Kind
from webhook.kube.schema import ANY, Schema, merge
from webhook.objects.authorship import AUTHORSHIP
from webhook.objects.kept_fields import basics_of, with_metadata
from webhook.objects.wiring import Rows
from webhook.rules.declare import with_declared_references
from webhook.rules.facts import Context
from webhook.rules.field_types import FieldTypes
from webhook.rules.leniency import ONLY_WARNED_KINDS
from webhook.rules.model import Reads, Rule, Stage
from webhook.rules.reads import LazyReads, expand, gather, merge_reads, referred_templates
from webhook.rules.registry import RULES
from webhook.rules.scaling.subresource import SCALE_FIELDS

# Too many, too busy or too private to keep a copy of.
NEVER_WATCHED = frozenset((kinds.POD, kinds.SECRET))
# Their deletions are not reviewed. GKE Autopilot refuses a hook on nodes or volumes.
_DELETED_UNSEEN = NEVER_WATCHED | {NAMESPACE, kinds.NODE, Kind("", "PersistentVolume")}
_NAMESPACE_LABELS: Reads = {NAMESPACE: {"metadata": {"labels": ANY}}}
# A Scale is judged as an update of its workload, by rules that do not name it.
_ALWAYS_DECODED: Reads = {EVERY_KIND: AUTHORSHIP, **SCALE_FIELDS}


class Needs(NamedTuple):
    """The other objects that one stage's rules read."""

    # The kinds to have in full: watched by `serve`, listed by `audit`.
    listed: frozenset[Kind]
    # The fields of those, and of the kinds that are only fetched by name.
    fields: Reads
    nodes: bool

    def fields_of(self, kind: Kind) -> Schema:
        return self.fields.get(kind) or with_metadata({})

    def without_secrets(self) -> "Needs":
        """Only files show a Secret's keys. In a cluster, its data would come with them."""
        others = LazyReads((kind for kind in self.fields if kind != kinds.SECRET), self.fields.__getitem__)
        return Needs(self.listed - {kinds.SECRET}, others, self.nodes)


class Plan:
    """It never changes. A config that reloads brings a new one."""

    def __init__(self, config: Config, rules: Sequence[Rule]) -> None:
        self.workload_kinds = config.workload_kinds
        rules = [with_declared_references(rule, config.references) for rule in rules]
        # Those that are on for some object.
        self.rules = tuple(rule for rule in rules if config.may_run(rule))
        self._all_rules = rules
        # Those of rules that are off too, as other rules find objects by them.
        self.rows = Rows(self.workload_kinds, (row for rule in (*RULES, *rules) for row in rule.references))
        self._reads_namespace_labels = config.reads_namespace_labels
        self._needs: dict[Stage, Needs] = {}

    @classmethod
    def of(cls, config: Config, rules: Sequence[Rule] = RULES) -> "Plan":
        return cls(config, rules)

    def rules_of(self, stage: Stage) -> list[Rule]:
        return [rule for rule in self.rules if stage in rule.stages]

    def reads(self, rule: Rule) -> Reads:
        """The kinds that the rule reports on."""
        return expand(rule.reads, self.workload_kinds)

    def consulted(self, rule: Rule) -> Reads:
        return expand(rule.consults, self.workload_kinds)

    def other_sides(self, rule: Rule) -> Reads:
        """The kinds whose writes can bring about the rule's finding on another object."""
        if not rule.spans_objects or Stage.ADMISSION not in rule.stages:
            return {}
        consulted = self._with_basics([self.consulted(rule)])
        written = (kind for kind in consulted if kind not in NEVER_WATCHED and KNOWN_SCOPES.get(kind, True))
        return LazyReads(written, consulted.__getitem__)

    def fields_of(self, rule: Rule, kind: Kind) -> Schema:
        """All that a rule about several objects can see of this kind."""
        declared = [expand(each, self.workload_kinds) for each in rule.declared]
        declared.append(referred_templates(rule.declared))
        schemas = [reads[each] for reads in declared for each in (kind, EVERY_KIND) if each in reads]
        return with_metadata(merge(basics_of(kind, self.workload_kinds), *schemas))

    @cached_property
    def contexts(self) -> dict[Stage, Context]:
        admission = [rule for rule in self._all_rules if Stage.ADMISSION in rule.stages]
        declared = (reads for rule in admission for reads in (rule.reads, rule.consults))
        by_rule = {rule.id: rule.declared for rule in self._all_rules}
        types = FieldTypes(declared, self.workload_kinds, by_rule)
        return {stage: Context(stage, self.workload_kinds, self.rows, types) for stage in Stage}

    @cached_property
    def judged(self) -> Reads:
        """For each kind, the fields whose change can change admission's verdict."""
        return self._fields_judged_by(self.rules_of(Stage.ADMISSION))

    def _fields_judged_by(self, rules: Sequence[Rule]) -> Reads:
        fields = merge_reads([*map(self.reads, rules), *map(self.other_sides, rules)])
        # Types are declared for every consulted kind, which is no reason to send its writes.
        wanted = self._judged_by(rule for rule in self._all_rules if not rule.checks_types)
        return {kind: schema for kind, schema in fields.items() if kind in wanted or kind == EVERY_KIND}

    @cached_property
    def only_warned(self) -> frozenset[Kind]:
        """The judged kinds that admission never denies, unless for an owner reference."""
        deniable = self._judged_by(
            rule for rule in self._all_rules if not (rule.only_warns_at_admission or rule.checks_types)
        )
        return frozenset(self.judged.keys() - (deniable - {*ONLY_WARNED_KINDS}) - {EVERY_KIND})

    @cached_property
    def missed_by(self) -> Mapping[Kind, Sequence[Rule]]:
        """For each kind whose deletion can bring a fault about, the rules that would find it."""
        found: dict[Kind, list[Rule]] = {}
        # Those with rows come first, as they are quick and time may run out.
        for rule in sorted(self.rules_of(Stage.ADMISSION), key=lambda rule: not rule.references):
            targets = {kind for row in rule.references for kind in row.target_kinds(self.workload_kinds)}
            for kind in targets.union(self.consulted(rule)) - _DELETED_UNSEEN if rule.spans_objects else ():
                found.setdefault(kind, []).append(rule)
        return found

    def _judged_by(self, rules: Iterable[Rule]) -> set[Kind]:
        at_admission = [rule for rule in rules if Stage.ADMISSION in rule.stages]
        return {kind for rule in at_admission for kind in (*self.reads(rule), *self.other_sides(rule))}

    @cached_property
    def decoded(self) -> Reads:
        """What admission needs of a written object, which also stands in as its neighbours' neighbour."""
        return self._as_a_neighbour_too(self.judged)

    @cached_property
    def decoded_without_expansions(self) -> Reads:
        """Without the names and values of variables, which can be most of an object."""
        rules = [rule for rule in self.rules_of(Stage.ADMISSION) if not rule.judges_expansions]
        return self._as_a_neighbour_too(self._fields_judged_by(rules))

    def _as_a_neighbour_too(self, judged: Reads) -> Reads:
        return merge_reads([judged, self.needs(Stage.ADMISSION).fields, _ALWAYS_DECODED])

    def needs(self, stage: Stage) -> Needs:
        if stage not in self._needs:
            needs = self._work_out_needs(stage)
            self._needs[stage] = needs if stage is Stage.CHECK else needs.without_secrets()
        return self._needs[stage]

    def _work_out_needs(self, stage: Stage) -> Needs:
        rules = self.rules_of(stage)
        listed = [self.consulted(rule) for rule in rules]
        # A write to the other side judges the rule's own objects, so those must be at hand too.
        two_sided = (rule for rule in rules if rule.references or self.other_sides(rule))
        listed += [self.reads(rule) for rule in two_sided if not rule.needs_no_stored_copy]
        # A reference that resolves then costs no request.
        listed += [
            expand(row.target_fields, self.workload_kinds) for rule in rules for row in rule.references
        ]
        by_name = [expand(rule.looks_up, self.workload_kinds) for rule in rules]
        # A rule that judges by value has no use for a template that another object holds.
        borrowing = (rule for rule in rules if not rule.judges_by_value)
        by_name.append(referred_templates(each for rule in borrowing for each in rule.declared))
        if self._reads_namespace_labels:
            (listed if stage is Stage.ADMISSION else by_name).append(_NAMESPACE_LABELS)
        fields = self._with_basics([*listed, *by_name])
        kept = (kind for kind in fields if kind != kinds.NODE)
        return Needs(
            frozenset(gather(listed)) - {EVERY_KIND},
            LazyReads(kept, lambda kind: with_metadata(fields[kind])),
            kinds.NODE in fields,
        )

    def _with_basics(self, all_reads: Iterable[Reads]) -> Reads:
        reads = gather(all_reads)
        return LazyReads(reads, lambda kind: merge(basics_of(kind, self.workload_kinds), reads[kind]))
