"""The findings that have one right answer, and that answer."""

from collections.abc import Callable
from functools import reduce
from operator import getitem
from typing import Any

from webhook.engine import Finding
from webhook.kube import kinds
from webhook.kube.discovery import WELL_KNOWN, is_built_in_group
from webhook.kube.paths import Path
from webhook.kube.percent import parse_digits
from webhook.kube.schema import INTEGER, INTEGER_OR_STRING
from webhook.kube.values import INT32_MAX, integer, text
from webhook.kube.variables import declared_at
from webhook.rules.facts import Facts
from webhook.rules.model import Change, Patch, Subject, Violation
from webhook.rules.registry import RULES_BY_ID


def answer(finding: Finding, subject: Subject, facts: Facts) -> Patch:
    """The values to write, all or none. Nothing where a person must choose."""
    work_out = _ANSWERS.get(finding.rule)
    return work_out(finding, subject, facts) if work_out and not finding.is_retold else ()


def _at(subject: Subject, path: Path) -> Any:
    try:
        return reduce(getitem, path, subject.body)  # type: ignore[arg-type]
    except (LookupError, TypeError):
        return None


def _violations(subject: Subject, rule_id: str, facts: Facts) -> dict[Path, Violation]:
    """A finding loses what its mode has no use for, such as its patch."""
    return {each.path: each for each in RULES_BY_ID[rule_id].check(subject, facts)}


def _clamp(finding: Finding, subject: Subject, facts: Facts) -> Patch:
    violation = subject.view(_violations, finding.rule, facts).get(finding.path)
    if violation is None or violation.advisory:  # Something else depends on the number.
        return ()
    return (Change(finding.path, integer(_at(subject, (*finding.path[:-1], "completions")))),)


def _unquoted(finding: Finding, subject: Subject, facts: Facts) -> Patch:
    number = parse_digits(_at(subject, finding.path))
    return () if number is None or number > INT32_MAX else (Change(finding.path, number),)


def _unquoted_if_integer(finding: Finding, subject: Subject, facts: Facts) -> Patch:
    wanted = facts.types and declared_at(facts.types.schema(subject.kind), finding.path)
    return _unquoted(finding, subject, facts) if wanted in (INTEGER, INTEGER_OR_STRING) else ()


def _weights(finding: Finding, subject: Subject, facts: Facts) -> Patch:
    violation = subject.view(_violations, finding.rule, facts).get(finding.path)
    return (violation and violation.patch) or _unquoted(finding, subject, facts)


def _api_version(finding: Finding, subject: Subject, facts: Facts, must_scale: bool = False) -> Patch:
    reference = _at(subject, finding.path[:-1])
    if finding.path[-1] != "apiVersion" or type(reference) is not dict:
        return ()
    written, kind = text(reference.get("apiVersion")), text(reference.get("kind"))
    if not kind and subject.kind == kinds.SCALED_OBJECT and finding.path[0] == "spec":
        kind = kinds.DEPLOYMENT.name  # KEDA's default
    named = [each for each in WELL_KNOWN.named(kind) if each.kind == kind]
    # Another project's kind of the same name, such as Kruise's StatefulSet, may be what is meant.
    if len({each.group_kind for each in named}) != 1 or not is_built_in_group(written.partition("/")[0]):
        return ()
    if named[0].api_version == written or (must_scale and not named[0].scalable):
        return ()
    return (Change(finding.path, named[0].api_version, is_new="apiVersion" not in reference),)


def _target_api_version(finding: Finding, subject: Subject, facts: Facts) -> Patch:
    return _api_version(finding, subject, facts, must_scale=subject.kind != kinds.VERTICAL_POD_AUTOSCALER)


_ANSWERS: dict[str, Callable[[Finding, Subject, Facts], Patch]] = {
    "job-parallelism": _clamp,
    "balancer-percent": _weights,
    "field-type": _unquoted_if_integer,
    "int-or-percent": _unquoted,
    "owner-fields": _api_version,
    "owner-kind": _api_version,
    "balancer-targets": _target_api_version,
    "scale-target": _target_api_version,
}
