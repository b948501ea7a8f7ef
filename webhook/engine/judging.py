"""One rule on one object: its violations, how they compare with what is stored, and their outcomes."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from webhook.engine.allowance import (
    UNLIMITED,
    Allowance,
    OutOfTime,
    can_judge_the_rest,
    out_of_time,
    too_large,
)
from webhook.engine.deciding import Fault, decide
from webhook.engine.findings import Finding, unconfirmed
from webhook.engine.other_side import can_harm_neighbours, neighbours_to_judge
from webhook.engine.steps import Step
from webhook.engine.stored import find_stored
from webhook.kube.kinds import Kind
from webhook.kube.paths import format_path
from webhook.rules.facts import Facts
from webhook.rules.model import Handling, Mode, Rule, Stage, Subject, Violation

# Of one rule on one object. A few megabytes of faults must not hold up the cluster's writes.
MOST_VIOLATIONS = 5_000
_MOST_STORED = 4 * MOST_VIOLATIONS


def judge(
    step: Step, subject: Subject, facts: Facts, only_changes: bool = False, allowance: Allowance = UNLIMITED
) -> Sequence[Finding]:
    """With `only_changes`, a stored fault that the write leaves exactly as it was is not repeated."""
    cuts = allowance.cuts and allowance.cuts_for(step.rule, subject.kind, facts.workload_kinds)
    if cuts and not can_judge_the_rest(step.rule, cuts):
        return (too_large(step.rule, cuts[0]),)
    hits, gaps = facts.trace.hits, facts.trace.gaps
    findings: Sequence[Finding] = ()
    try:
        try:
            allowance.rule = step.rule.id
            findings = _judge(step, subject, facts, only_changes)
            if findings and facts.stage is Stage.ADMISSION and facts.trace.hits != hits:
                findings = _confirmed(findings, facts.trace.gaps - gaps, step, subject, facts, only_changes)
        finally:
            allowance.rule = ""
    except OutOfTime:
        allowance.rule = ""  # It may have struck just before the line above.
        return (out_of_time(step.rule), *map(unconfirmed, findings))
    return (too_large(step.rule, cuts[0]), *findings) if cuts else findings


def _confirmed(
    findings: Sequence[Finding], gaps: int, step: Step, subject: Subject, facts: Facts, only_changes: bool
) -> Sequence[Finding]:
    """A neighbour can be milliseconds old, so what rests on one is judged again on live reads."""
    denies = any(finding.outcome is Mode.DENY for finding in findings)
    is_news = step.rule.spans_objects and not all(each.is_stored or each.is_held for each in findings)
    fresh = facts.fresh(thorough=denies) if denies or is_news else None
    if fresh is None:
        return findings
    gaps_expected = facts.trace.gaps + gaps
    again = _judge(step, subject, fresh, only_changes)
    if not denies:
        return [*map(unconfirmed, again)]
    # A rule keeps silent when a read fails, which does not show that the fault is gone.
    if not again and facts.trace.gaps > gaps_expected:
        return [*map(unconfirmed, findings)]
    return again


def _judge(step: Step, subject: Subject, facts: Facts, only_changes: bool) -> Sequence[Finding]:
    rule, doubts = step.rule, facts.trace.doubts
    is_other_side = step.is_other_side and can_harm_neighbours(step, subject, facts)
    if not (step.is_own or is_other_side):
        return ()
    if rule.spans_objects and not facts.is_sound(subject):
        return ()  # That is field-type's finding.
    violations = []
    for violation in rule.check(subject, facts) if step.is_own else ():
        violations.append(violation)
        if len(violations) > MOST_VIOLATIONS:
            break
    if not (violations or is_other_side):
        return ()
    faults = _own_faults(rule, violations, subject, facts) if violations else []
    if only_changes:
        faults = [fault for fault in faults if not _is_unchanged(fault)]
    if is_other_side:
        faults += _others_faults(step, subject, facts, faults)
    if not faults:
        return ()
    if len(faults) > 1:  # Several pod templates can be written in one place, as a UnitedDeployment's are.
        faults = [*{(*fault.violation[:3], fault.stored is None): fault for fault in faults}.values()]
    is_doubtful = rule.spans_objects and facts.trace.doubts > doubts
    findings = decide(step, faults[:MOST_VIOLATIONS], subject, facts, is_doubtful)
    if len(faults) > MOST_VIOLATIONS:
        problem = f"the list stops here, after {MOST_VIOLATIONS:,} faults"
        findings.append(Finding(step.rule.id, Mode.WARN, faults[-1][0].path, problem, "mend those first"))
    return findings


def _own_faults(rule: Rule, violations: Sequence[Violation], subject: Subject, facts: Facts) -> list[Fault]:
    # A rule that runs only on files has nothing to say of a stored object.
    old = None if rule.judges_additions or Stage.ADMISSION not in rule.stages else subject.old
    return _compared(violations, rule.check(old, facts.before())) if old else [*map(Fault, violations)]


def _others_faults(step: Step, subject: Subject, facts: Facts, own: Sequence[Fault]) -> Iterator[Fault]:
    """The faults of other objects that this write brings about or changes, told as faults of the write."""
    told = [_parties(subject, fault.violation) for fault in own]
    for other in neighbours_to_judge(step, subject, facts):
        violations = _of_neighbour(step.rule, other, facts, MOST_VIOLATIONS)
        if not violations:
            continue
        for fault in _compared(violations, _of_neighbour(step.rule, other, facts.before(), _MOST_STORED + 1)):
            if _is_news(fault, subject, facts) and _parties(other, fault.violation) not in told:
                yield fault._replace(
                    violation=_at_the_write(fault.violation, other, subject), is_of_neighbour=True
                )


def _of_neighbour(rule: Rule, other: Subject, facts: Facts, most: int) -> list[Violation]:
    return facts.once_for_all(
        (rule.id, other.kind, other.name), lambda: list(islice(rule.check(other, facts), most))
    )


def _compared(violations: Sequence[Violation], old_violations: Iterable[Violation]) -> list[Fault]:
    old = list(islice(old_violations, _MOST_STORED + 1))
    if len(old) > _MOST_STORED:  # Too many to compare, and a false denial is the worse mistake.
        return [Fault(violation, violation) for violation in violations]
    stored = find_stored(violations, old) if old else {}
    old_keys = {each.key for each in old}
    return [
        Fault(violation, stored.get(index), is_worse=index not in stored and violation.key in old_keys)
        for index, violation in enumerate(violations)
    ]


def _is_unchanged(fault: Fault) -> bool:
    return fault.stored is not None and fault.stored.problem == fault.violation.problem


def _is_news(fault: Fault, subject: Subject, facts: Facts) -> bool:
    """Whether it is new or worse. Admission also tells a write that changes a fault and leaves it there."""
    if fault.stored is None:
        return True
    takes_part = any(map(subject.is_same, fault.violation.related))
    return facts.stage is Stage.ADMISSION and takes_part and not _is_unchanged(fault)


def _parties(reported: Subject, violation: Violation) -> frozenset[tuple[Kind, str]]:
    return frozenset(
        [(reported.kind, reported.name), *((each.kind, each.name) for each in violation.related)]
    )


def _at_the_write(violation: Violation, reported: Subject, written: Subject) -> Violation:
    """A neighbour's violation, as the writer is told of it."""
    part = next(filter(written.is_same, violation.related), None)
    others = (each for each in violation.related if not written.is_same(each))
    return violation._replace(
        path=part.path if part and part.path else ("spec",),
        problem=f"in {reported.title}, {format_path(violation.path)}: {violation.problem}",
        related=(reported.at(*violation.path), *others),
        patch=(),
        # The written object has no part in the fault once it has left, as when a workload's new labels leave
        # too few pods under a budget. That is only warned of, as lowering its replicas would be.
    ).softened(Handling.LENIENT, part is None)
