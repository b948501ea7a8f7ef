"""Choosing the rules for an object, and running them."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from webhook.config import Config, Settings
from webhook.engine.budget import UNLIMITED, Budget
from webhook.engine.findings import Finding, Skipped, combined_patch
from webhook.engine.judging import Step, judge
from webhook.engine.plan import Plan
from webhook.kube.kinds import EVERY_KIND, SCALE, Kind
from webhook.kube.values import with_value
from webhook.rules.facts import Facts
from webhook.rules.model import Mode, Rule, Stage, Subject
from webhook.rules.registry import RULES
from webhook.rules.scaling.subresource import as_update_of_target


class _Phase(NamedTuple):
    stage: Stage
    # Only the rules that patch.
    fixes: bool = False
    # Also the faults that the object brings about in stored ones.
    both_sides: bool = False


_MUTATE = _Phase(Stage.ADMISSION, fixes=True)
_VALIDATE = _Phase(Stage.ADMISSION, both_sides=True)
_Steps = dict[Kind, tuple[Step, ...]]


class Engine:
    def __init__(self, config: Config, rules: Sequence[Rule] = RULES) -> None:
        self.config = config
        self.plan = Plan.of(config, rules)
        self._exempt = config.exempt or None
        self._steps: dict[tuple[Settings, _Phase], _Steps] = {}
        self._refused_by_schema = {rule.id for rule in rules if rule.refused_by_schema}

    def mutate(self, subject: Subject, facts: Facts, budget: Budget = UNLIMITED) -> list[Finding]:
        """The fixes to apply, and what the API server will not let `validate` say."""
        return self._run(_MUTATE, subject, facts, budget)

    def validate(self, subject: Subject, facts: Facts, budget: Budget = UNLIMITED) -> list[Finding]:
        """Denials and warnings for the object as it is."""
        return self._run(_VALIDATE, subject, facts, budget)

    def judge(self, subject: Subject, facts: Facts, stage: Stage = Stage.CHECK) -> list[Finding]:
        """Both phases of admission at once: the fixes, then the verdict on the fixed object."""
        fixes = [finding for finding in self.mutate(subject, facts) if finding.patch]
        if fixes:
            body = subject.body
            for change in combined_patch(fixes):
                body = with_value(body, change.path, change.value)
            subject = subject.with_body(body)
            # A file cannot count on these fixes: server-side apply refuses it before any webhook.
            fixes = [
                fix._replace(outcome=Mode.DENY, note="", patch=())
                if fix.rule in self._refused_by_schema
                else fix
                for fix in fixes
            ]
        is_a_write = stage is Stage.ADMISSION or (stage is Stage.CHECK and facts.has_cluster)
        return fixes + self._run(_Phase(stage, both_sides=is_a_write), subject, facts)

    def rules(self, stage: Stage) -> list[Rule]:
        """The rules that are on, of those that belong to this stage."""
        return self.plan.rules_of(stage)

    def skipped(self, facts: Facts, stage: Stage) -> list[Skipped]:
        """The rules that are on but have nothing to consult, and those that have gone without so far."""
        skipped = []
        for rule in self.rules(stage):
            if reason := rule.skip_reason and rule.skip_reason(facts):
                skipped.append(Skipped(rule.id, reason))
            skipped += [Skipped(*each) for each in facts.trace.skipped if each[0] == rule.id]
        return skipped

    def _run(
        self, phase: _Phase, subject: Subject, facts: Facts, budget: Budget = UNLIMITED
    ) -> list[Finding]:
        if self._exempt is not None and self._exempt.cover(subject):
            return []
        key = self.config.settings_for(subject), phase
        by_kind = self._steps.get(key) or self._steps.setdefault(key, self._choose_steps(*key))
        context = self.plan.contexts[phase.stage]
        steps = by_kind.get(subject.kind) or by_kind[EVERY_KIND]
        findings = _run_steps(steps, subject, facts.about(subject, context), budget) if steps else []
        if subject.kind == SCALE and phase.both_sides and self.plan.needs(phase.stage).listed:
            update = as_update_of_target(subject, facts.about(subject, context))
            if update is not None:
                spanning = (step for step in by_kind.get(update.kind, ()) if step.rule.spans_objects)
                findings += _run_steps(
                    spanning, update, facts.about(update, context), budget, only_changes=True
                )
        return findings

    def _choose_steps(self, settings: Settings, phase: _Phase) -> _Steps:
        chosen = [
            (
                rule,
                mode,
                frozenset(self.plan.reads(rule)),
                self.plan.other_sides(rule) if phase.both_sides else {},
            )
            for rule in self.rules(phase.stage)
            if (mode := settings.mode(rule)) is not Mode.OFF
            and (not phase.fixes or mode is Mode.FIX or rule.refused_by_schema)
        ]
        kinds = {EVERY_KIND, *(kind for *_, own, others in chosen for kind in (*own, *others))}
        return {
            kind: tuple(
                Step(
                    rule,
                    mode,
                    settings.names(rule),
                    settings.is_strict,
                    phase.fixes,
                    own,
                    is_own,
                    kind in others,
                )
                for rule, mode, own, others in chosen
                if (is_own := kind in own or EVERY_KIND in own) or kind in others
            )
            for kind in kinds
        }


def _run_steps(
    steps: Iterable[Step], subject: Subject, facts: Facts, budget: Budget, only_changes: bool = False
) -> list[Finding]:
    findings: list[Finding] = []
    for step in steps:
        rule = step.rule
        if rule.judges_additions and not subject.added_owners:
            continue
        if rule.skip_reason is not None and rule.skip_reason(facts):
            continue
        facts.trace.rule = rule.id
        findings += judge(step, subject, facts, only_changes, budget)
    return findings
