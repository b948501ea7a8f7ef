"""The exceptions of the config that excuse nothing any more."""

from collections.abc import Sequence
from datetime import date
from fnmatch import fnmatchcase

from webhook.config import RuleException
from webhook.output.report import Report, UnusedException


def unused_exceptions(
    exceptions: Sequence[RuleException], report: Report, namespaces: Sequence[str], today: date
) -> list[UnusedException]:
    """`namespaces` are those that were audited; none for the whole cluster."""
    matched = {each for entry in (*report.findings, *report.excepted) for each in entry.finding.exceptions}
    unused = []
    for index, exception in enumerate(exceptions):
        if namespaces and not any(fnmatchcase(name, exception.namespace or "*") for name in namespaces):
            continue
        if exception.excuse.until and exception.excuse.until < today:
            unused.append(UnusedException(index, exception, has_expired=True))
        elif exception not in matched and _was_in_sight(exception, report, namespaces):
            unused.append(UnusedException(index, exception, has_expired=False))
    return unused


def _was_in_sight(exception: RuleException, report: Report, namespaces: Sequence[str]) -> bool:
    """False if it may be for a namespace, a rule or a kind that this audit did not judge."""
    return (
        (not namespaces or exception.namespace in namespaces)
        and any(fnmatchcase(rule, exception.rule) for rule in report.examined.rules)
        and all(skipped.kind != exception.kind for skipped in report.skipped_kinds)
    )
