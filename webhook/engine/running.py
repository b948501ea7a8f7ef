"""Running the rules on an object, under the settings and exceptions that hold for it."""

from collections.abc import Collection, Iterable, Sequence

from webhook.config import Config
from webhook.engine.allowance import UNLIMITED, Allowance, out_of_memory
from webhook.engine.deletions import Deletion, Deletions, is_in_a_terminating_namespace
from webhook.engine.exceptions import Exceptions
from webhook.engine.findings import Finding, Lacking, Skipped, combined_patch, unconfirmed, unenforced
from webhook.engine.judging import judge
from webhook.engine.plan import Plan
from webhook.engine.settings import ANY_RULE, Settings, SettingsFinder
from webhook.engine.steps import MUTATE, MUTATE_ONLY, VALIDATE, Phase, Step, Steps
from webhook.kube.kinds import CONFIG_MAP, SCALE
from webhook.kube.values import with_value
from webhook.rules.facts import Facts
from webhook.rules.jobs.parallelism import is_spawned
from webhook.rules.model import Mode, Rule, Stage, Subject
from webhook.rules.registry import RULES
from webhook.rules.scaling.subresource import as_update_of_target

# Rules keep from a service account what is no fault and only of use at a terminal.
_NO_PERSON = "system:serviceaccount:"


class Engine:
    def __init__(self, config: Config, rules: Sequence[Rule] = RULES) -> None:
        self.config = config
        self.plan = Plan.of(config, rules)
        self._exempt = config.exempt or None
        self._settings = SettingsFinder(config, rules)
        self._exceptions = Exceptions(config.exceptions, rules) if config.exceptions else None
        self._steps = Steps(self.plan)
        self._deletions = Deletions(self.plan, self._settings, config.exempt, self._exceptions)
        self._ids = frozenset(rule.id for rule in rules)
        self._skippable = [(rule.id, rule.skip_reason) for rule in rules if rule.skip_reason]
        self._refused_by_schema = {rule.id for rule in rules if rule.refused_by_schema}

    def mutate(self, subject: Subject, facts: Facts, allowance: Allowance = UNLIMITED) -> list[Finding]:
        """The fixes to apply, and what the API server will not let `validate` say."""
        return self._admit(MUTATE_ONLY if is_spawned(subject) else MUTATE, subject, facts, allowance)

    def validate(self, subject: Subject, facts: Facts, allowance: Allowance = UNLIMITED) -> list[Finding]:
        """Denials and warnings for the object as it is."""
        return self._admit(VALIDATE, subject, facts, allowance)

    def deletion(self, deletion: Deletion, facts: Facts, allowance: Allowance = UNLIMITED) -> list[Finding]:
        """Warnings of the faults that other objects are left with."""
        return self._deletions.judge(deletion, facts, allowance)

    def verdict(self, subject: Subject, facts: Facts, stage: Stage = Stage.CHECK) -> list[Finding]:
        """The fixes, then the verdict on the fixed object. Excepted findings are kept, with an `excuse`."""
        facts.trace.undecided.clear()
        if self.is_exempt(subject):
            return []
        is_admission = stage is Stage.ADMISSION
        settings = self._settings.find(subject, facts, is_admission)
        if is_admission and not settings.enforce:
            return [*map(unenforced, self._run(VALIDATE, settings, subject, facts))]
        fixing = MUTATE._replace(stage=stage) if stage is Stage.AUDIT else MUTATE
        # An excepted fault stays unpatched, so the second phase finds it again.
        fixes = [finding for finding in self._run(fixing, settings, subject, facts) if finding.patch]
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
        is_a_write = is_admission or (stage is Stage.CHECK and facts.has_cluster)
        return fixes + self._run(Phase(stage, both_sides=is_a_write), settings, subject, facts)

    def standing(
        self, stored: Subject, rule_ids: Collection[str], facts: Facts, allowance: Allowance = UNLIMITED
    ) -> list[Finding]:
        """A stored object's own faults under these rules, as warnings that its namespace may see."""
        if self.is_exempt(stored):
            return []
        # As an update that changes nothing: its pods are counted once, and nothing about it is early.
        subject = stored.replacing(stored.body, stored.body)
        subject.added_owners, subject.user = subject.owners, _NO_PERSON
        settings = self._settings.find(subject, facts, True)
        its_facts = facts.about(subject, self.plan.contexts[Stage.ADMISSION])
        its_facts.is_settling = True
        steps = self._steps.of(settings, Phase(Stage.ADMISSION), subject)
        findings = _run_steps(
            (each for each in steps if each.rule.id in rule_ids), subject, its_facts, allowance
        )
        if self._exceptions is not None:
            findings = self._exceptions.apply(findings, subject, its_facts)
        return [each._replace(outcome=Mode.WARN, note="") for each in findings if not each.excuse]

    def is_exempt(self, subject: Subject) -> bool:
        return self._exempt is not None and self._exempt.cover(subject)

    def unjudged(self, subject: Subject, facts: Facts) -> Collection[str]:
        """Right after `verdict`: the rules that are off for this object, or lacked something."""
        if ANY_RULE in facts.trace.undecided or self.is_exempt(subject):
            return self._ids
        idle = (rule_id for rule_id, skip_reason in self._skippable if skip_reason(facts))
        return self._settings.find(subject, facts, False).off.union(idle, facts.trace.undecided)

    def rules(self, stage: Stage) -> list[Rule]:
        """The rules that are on, of those that belong to this stage."""
        return self.plan.rules_of(stage)

    def skipped(self, facts: Facts, stage: Stage) -> list[Skipped]:
        """The rules that are on but have nothing to consult, and those that have gone without so far."""
        skipped: list[Skipped] = []
        for rule in self.rules(stage):
            if reason := rule.skip_reason and rule.skip_reason(facts):
                skipped.append(Lacking(rule.id, reason))
            skipped += [Lacking(*each) for each in facts.trace.skipped if each[0] == rule.id]
        return skipped + [Skipped(*each) for each in facts.trace.skipped if each[0] == ANY_RULE]

    def _admit(self, phase: Phase, subject: Subject, facts: Facts, allowance: Allowance) -> list[Finding]:
        if self._exempt is not None and self._exempt.cover(subject):
            return []
        settings = self._settings.find(subject, facts, True)
        findings = self._run(phase, settings, subject, facts, allowance)
        if findings and self._exceptions is not None:
            findings = [finding for finding in findings if not finding.excuse]
        # Removing a key is a deletion too.
        takes_a_key = subject.kind == CONFIG_MAP and any(each.is_of_neighbour for each in findings)
        if takes_a_key and is_in_a_terminating_namespace(subject, facts):
            findings = [finding for finding in findings if not finding.is_of_neighbour]
        return findings if settings.enforce else [*map(unenforced, findings)]

    def _run(
        self,
        phase: Phase,
        settings: Settings,
        subject: Subject,
        facts: Facts,
        allowance: Allowance = UNLIMITED,
    ) -> list[Finding]:
        steps = self._steps.of(settings, phase, subject, not allowance.cuts)
        if not (steps or phase.both_sides):
            return []
        its_facts = facts.about(subject, self.plan.contexts[phase.stage])
        findings = _run_steps(steps, subject, its_facts, allowance)
        if subject.kind == SCALE and phase.both_sides and self.plan.needs(phase.stage).listed:
            findings += self._run_on_scaled(phase, settings, subject, facts, allowance)
        if findings and self._exceptions is not None:
            findings = self._exceptions.apply(findings, subject, its_facts)
        if phase.both_sides and (kinds := its_facts.reader.over_memory_limit()):
            spanning = [step.rule for step in steps if step.rule.spans_objects]
            findings += [out_of_memory(rule, kinds) for rule in spanning[:1]]
        return findings

    def _run_on_scaled(
        self, phase: Phase, settings: Settings, scale: Subject, facts: Facts, allowance: Allowance
    ) -> list[Finding]:
        """A Scale, as an update of its workload. That comes from the watch, so a finding reads it again."""
        context = self.plan.contexts[phase.stage]
        its_facts = facts.about(scale, context)

        def run(update: Subject) -> list[Finding]:
            steps = self._steps.of(settings, phase, update)
            spanning = (step for step in steps if step.rule.spans_objects)
            return _run_steps(spanning, update, facts.about(update, context), allowance, only_changes=True)

        watched = as_update_of_target(scale, its_facts)
        if watched is None or not (findings := run(watched)):
            return []
        if (fresh := its_facts.fresh(thorough=True)) is None:
            return findings
        if (current := as_update_of_target(scale, fresh)) is None:
            return [*map(unconfirmed, findings)]
        return findings if current.body == watched.body else run(current)


def _run_steps(
    steps: Iterable[Step], subject: Subject, facts: Facts, allowance: Allowance, only_changes: bool = False
) -> list[Finding]:
    findings: list[Finding] = []
    trace, may_hold = facts.trace, facts.reader.may_hold
    for step in steps:
        rule = step.rule
        if step.needs and not may_hold(step.needs, subject.namespace):
            continue
        if rule.skip_reason is not None and rule.skip_reason(facts):
            continue
        trace.rule = rule.id
        findings += judge(step, subject, facts, only_changes, allowance)
    return findings
