"""Choosing the rules for a kind, a phase and a namespace's settings."""

from functools import cache, lru_cache
from typing import NamedTuple

from msgspec import Struct

from webhook.capacity.requests import containers_of
from webhook.engine.plan import Plan
from webhook.engine.settings import Settings
from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import EVERY_KIND, JOB, WORKLOAD, Kind
from webhook.kube.schema import Schema
from webhook.objects.wiring import is_a_child, workloads_of
from webhook.rules.model import Mode, Rule, Stage, Subject

_MOST_REMEMBERED = 5_000


class Phase(NamedTuple):
    stage: Stage
    # Only the rules that patch.
    fixes: bool = False
    # Also the faults that the object brings about in stored ones.
    both_sides: bool = False
    # No verdict will follow, so a rule in mode `deny` patches what it can.
    is_last: bool = False


MUTATE = Phase(Stage.ADMISSION, fixes=True)
MUTATE_ONLY = MUTATE._replace(is_last=True)
VALIDATE = Phase(Stage.ADMISSION, both_sides=True)


class Step(Struct, frozen=True):
    """A rule, as it applies to one kind under one set of settings."""

    rule: Rule
    mode: Mode
    is_strict: bool
    can_patch: bool
    # The kinds that it reports on; whether this kind is one; and whether it is consulted.
    kinds: frozenset[Kind]
    is_own: bool
    is_other_side: bool
    # It has nothing to do in a namespace that has none of these kinds.
    needs: frozenset[Kind]
    # For the other side: an update that changes none of these fields cannot harm a neighbour.
    fields: Schema


class _Reach(NamedTuple):
    """The kinds that a rule reports on, and those whose writes can bring about its finding."""

    rule: Rule
    own: frozenset[Kind]
    others: frozenset[Kind]


class Steps:
    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._reaches = [
            _Reach(rule, frozenset(plan.reads(rule)), frozenset(plan.other_sides(rule)))
            for rule in plan.rules
        ]
        self._kinds = {kind for reach in self._reaches for kind in reach.own | reach.others}
        self._may_be_idle = tuple(rule for rule in plan.rules if rule.idle_without_fields)
        self._awaited_fields = {field for rule in self._may_be_idle for field in rule.idle_without_fields}
        # A custom kind's pods can be many, or written elsewhere, so only a rule may spend time on them.
        self._built_in_workloads = {
            kind for kind in plan.workload_kinds.kinds if is_built_in_group(kind.group)
        }
        self._declared = {row.kind for row in plan.workload_kinds.declared}
        self._fields_of = cache(plan.fields_of)
        self._chosen = lru_cache(_MOST_REMEMBERED)(self._choose)

    def of(
        self, settings: Settings, phase: Phase, subject: Subject, is_whole: bool = True
    ) -> tuple[Step, ...]:
        """The subject is not whole if some of it was too large to decode."""
        kind = subject.kind if subject.kind in self._kinds else EVERY_KIND
        is_child = subject.view(is_a_child, self._plan.workload_kinds) if subject.owners else False
        idle = self._may_be_idle if is_child else ()
        if kind in self._built_in_workloads and is_whole and not (is_child or phase.fixes):
            idle = self._idle_in(subject)
        return self._chosen(settings, phase, kind, is_child, bool(subject.added_owners), idle)

    def _idle_in(self, workload: Subject) -> tuple[Rule, ...]:
        """The rules that it has none of the fields for."""
        holders = [workload.spec]
        for each in workload.view(workloads_of, self._plan.workload_kinds):
            holders.append(pod := each.pod_spec)
            holders += [container for _, container in containers_of(pod)]
        found = []
        for holder in holders:
            for field in self._awaited_fields.intersection(holder):
                # A list of variables is decoded to empty items if no rule reads any part of them.
                value = holder[field]
                if any(value) if type(value) is list else value:
                    found.append(field)
        return tuple([rule for rule in self._may_be_idle if rule.idle_without_fields.isdisjoint(found)])

    def _choose(
        self,
        settings: Settings,
        phase: Phase,
        kind: Kind,
        is_child: bool,
        adds_owners: bool,
        idle: tuple[Rule, ...],
    ) -> tuple[Step, ...]:
        # With `enforce: false` nothing is patched, so /mutate and /validate both warn of the same fault.
        # Both must say "would be patched", as the API server drops a warning only if it is an exact repeat.
        can_patch = phase.fixes or (phase == VALIDATE and not settings.enforce)
        steps = []
        for rule, own, others in self._reaches:
            # A child's controller is judged against the other objects in its place.
            if (rule.spans_objects and is_child) or (rule.judges_additions and not adds_owners):
                continue
            mode = settings.mode(rule)
            if kind in self._declared and WORKLOAD in (*rule.reads, *rule.consults):
                # We know such a kind only from the config, which may have its paths or counts wrong.
                mode = mode if mode is Mode.OFF else Mode.WARN
            if phase.is_last and mode is Mode.DENY and JOB in rule.patches:
                mode = Mode.FIX
            is_own = (kind in own or EVERY_KIND in own) and rule not in idle
            is_other_side = phase.both_sides and kind in others
            if (
                phase.stage in rule.stages
                and mode is not Mode.OFF
                and (not phase.fixes or mode is Mode.FIX or rule.refused_by_schema)
                and (is_own or is_other_side)
            ):
                needs = rule.idle_without if is_own else own
                if kind in needs or not rule.spans_objects:
                    needs = frozenset()
                seen = self._fields_of(rule, kind) if is_other_side else {}
                steps.append(
                    Step(rule, mode, settings.is_strict, can_patch, own, is_own, is_other_side, needs, seen)
                )
        return tuple(steps)
