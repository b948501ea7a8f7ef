"""The one place that decides whether a fault is denied, patched, told or held."""

from collections.abc import Sequence
from typing import NamedTuple

from webhook.engine.findings import ALREADY_STORED, Finding, unconfirmed
from webhook.engine.steps import Step
from webhook.kube.kinds import POD, POD_DISRUPTION_BUDGET
from webhook.objects.releases import are_of_one_release, is_by_hand, is_in_a_release
from webhook.rules.facts import Facts
from webhook.rules.leniency import ONLY_WARNED_KINDS, is_never_denied, is_new
from webhook.rules.model import Handling, Mode, Stage, Subject, Violation
from webhook.text import listed, plain, quote

_SERVICE_ACCOUNT = "system:serviceaccount:"


class Fault(NamedTuple):
    violation: Violation
    # Its stored counterpart, if it has one.
    stored: Violation | None = None
    # It is a fault of the first related object, which the write under review brings about.
    is_of_neighbour: bool = False
    # It is stored too, but smaller.
    is_worse: bool = False


def decide(
    step: Step, faults: Sequence[Fault], subject: Subject, facts: Facts, is_doubtful: bool
) -> list[Finding]:
    """`is_doubtful` says that the rule could not see all the objects that it asked for."""
    is_admission = facts.stage is Stage.ADMISSION
    mode = Mode.WARN if _is_spared(step, subject, facts) else step.mode
    if is_doubtful and not is_admission:
        mode = Mode.WARN
    if is_admission and step.rule.spans_objects:
        faults = [fault._replace(violation=_for_the_end_state(fault, subject, facts)) for fault in faults]
    findings = [_finding(step, mode, fault, is_admission) for fault in faults]
    if is_admission and step.rule.spans_objects and _may_be_part_of_an_apply(subject):
        findings = [
            _with_the_order(finding, fault.violation, subject)
            for finding, fault in zip(findings, faults, strict=True)
        ]
    return [*map(unconfirmed, findings)] if is_doubtful else findings


def _is_spared(step: Step, subject: Subject, facts: Facts) -> bool:
    """Whether this write is only warned, whatever the rule finds."""
    rule = step.rule
    if rule.spares_service_accounts and not step.is_strict and subject.user.startswith(_SERVICE_ACCOUNT):
        return True
    if facts.stage is not Stage.ADMISSION:
        return False
    return rule.only_warns_at_admission or (rule.spans_objects and is_never_denied(subject, facts))


def _for_the_end_state(fault: Fault, written: Subject, facts: Facts) -> Violation:
    """Hold what the writes that follow may cure."""
    violation, is_release = fault.violation, is_in_a_release(written)
    if violation.may_be_late and (not written.is_update or (is_release and not fault.is_of_neighbour)):
        return violation.softened(Handling.HELD)
    if not is_release or (violation.stands_alone and not fault.is_of_neighbour):
        return violation
    fellows = _of_the_same_release(violation, written, facts)
    if not fellows:
        return violation
    if _are_final(fellows, written, facts):
        return violation.softened(Handling.LENIENT, not violation.stands_alone)
    return violation.softened(Handling.HELD)


def _of_the_same_release(violation: Violation, written: Subject, facts: Facts) -> list[Subject]:
    # Pods are not watched, so each would cost a request.
    named = {(each.kind, each.name) for each in violation.related if not written.is_same(each)}
    found = (facts.detached().get(kind, name) for kind, name in named if kind != POD)
    return [each for each in found if isinstance(each, Subject) and are_of_one_release(written, each)]


def _are_final(fellows: Sequence[Subject], written: Subject, facts: Facts) -> bool:
    """A first install has just made the budget of the workload that it creates. Of two, one may be pruned."""
    if written.is_update or written.kind not in facts.workload_kinds or len(fellows) > 1:
        return False
    return fellows[0].kind == POD_DISRUPTION_BUDGET and is_new(fellows[0], facts)


def _may_be_part_of_an_apply(written: Subject) -> bool:
    """One whose order its author can choose."""
    return not (is_by_hand(written) or is_in_a_release(written) or written.controller)


def _with_the_order(finding: Finding, violation: Violation, written: Subject) -> Finding:
    """For an update or a denial: the next write of the same apply might have cured it."""
    if finding.is_held or finding.is_stored or violation.stands_alone:
        return finding
    if not (written.is_update or finding.outcome is Mode.DENY):
        return finding
    others = {
        f"{plain(each.kind.name)} {quote(each.name)}": None
        for each in violation.related
        if not written.is_same(each) and each.kind != POD and each.kind not in ONLY_WARNED_KINDS
    }
    if violation.may_be_late and not finding.is_of_neighbour:
        order = "if this apply also brings what is missing, write that first"
    elif others:
        order = f"if this apply also changes {listed(others, 'or')}, write that first"
    else:
        return finding
    joint = " Or, " if finding.remedy.endswith("?") else "; "
    return finding._replace(remedy=f"{finding.remedy}{joint}{order}")


def _finding(step: Step, mode: Mode, fault: Fault, is_admission: bool) -> Finding:
    violation, is_stored = fault.violation, fault.stored is not None
    is_held = is_admission and violation.handling is Handling.HELD
    outcome = Mode.WARN if is_held or is_stored else _outcome(step, mode, violation, is_admission)
    note = ALREADY_STORED if is_stored and not is_held else ""
    return Finding(
        step.rule.id,
        outcome,
        violation.path,
        violation.problem,
        violation.remedy,
        note=f"admission {violation.patch_note}" if outcome is Mode.FIX else note,
        patch=violation.patch if outcome is Mode.FIX else (),
        related=violation.related,
        is_of_neighbour=fault.is_of_neighbour,
        is_stored=is_stored,
        is_held=is_held,
        is_worse=fault.is_worse,
        key=violation.key,
        alias=violation.alias,
        size=violation.size,
        compared_with=violation.compared_with,
    )


def _outcome(step: Step, mode: Mode, violation: Violation, is_admission: bool) -> Mode:
    """Of a fault that is new and is told."""
    handling = violation.handling
    if handling is Handling.ADVISORY or (is_admission and handling is Handling.LENIENT):
        return Mode.WARN
    if mode is Mode.DENY or (mode is Mode.FIX and handling is Handling.UNFIXABLE):
        return Mode.DENY
    return Mode.FIX if mode is Mode.FIX and step.can_patch and violation.patch else Mode.WARN
