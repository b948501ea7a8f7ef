"""A report for people."""

from collections import Counter
from collections.abc import Iterator

import click

from webhook.output.report import Entry, Report, passed_over_line
from webhook.rules.model import Mode
from webhook.text import counted, plain, printable

_COLOURS = {Mode.DENY: "red", Mode.WARN: "yellow", Mode.FIX: "cyan"}


def render(report: Report, fail_on: str) -> Iterator[str]:
    """With colour codes, for the writer to keep or strip."""
    for entry in report.findings:
        yield _entry(entry)
    for failure in report.errors:
        yield f"{click.style('error', fg='red', bold=True)} {failure}\n"
    if report.errors:
        yield "\n"
    yield from _by_rule_and_namespace([entry for entry in report.findings if entry.position is None])
    yield f"{click.style(_totals(report), bold=True)}\n"
    by_reason: dict[str, list[str]] = {}
    for rule, reason in report.skipped:
        by_reason.setdefault(reason, []).append(rule)
    for reason, rules in by_reason.items():
        yield f"Skipped {', '.join(rules)}: {printable(reason)}\n"
    for kind in report.skipped_kinds:
        yield f"Skipped {kind}\n"


def _entry(entry: Entry) -> str:
    outcome = click.style(entry.finding.outcome, fg=_COLOURS[entry.finding.outcome], bold=True)
    text = f"{outcome} {entry.title}: {printable(str(entry.finding))}\n"
    if (position := entry.position) is None:
        return text
    where = click.style(f"{printable(position.file)}:{position.line}:{position.column}:", bold=True)
    gutter = click.style(f"{position.line:6} |", dim=True)
    excerpt = f"{gutter} {printable(position.source.expandtabs(4))}\n" if position.source else ""
    template = f"{'':6} from {printable(entry.source)}\n" if entry.source else ""
    return f"{where} {text}{excerpt}{template}\n"


def _by_rule_and_namespace(stored: list[Entry]) -> Iterator[str]:
    if not stored:
        return
    counts = Counter((entry.finding.rule, plain(entry.namespace) or "(cluster)") for entry in stored)
    rows = [("RULE", "NAMESPACE", "FINDINGS"), *((*key, f"{n:,}") for key, n in sorted(counts.items()))]
    rule_width, namespace_width = (max(len(row[column]) for row in rows) for column in (0, 1))
    yield "\n"
    for rule, namespace, count in rows:
        yield f"{rule:{rule_width}}  {namespace:{namespace_width}}  {count:>8}\n"
    yield "\n"


def _totals(report: Report) -> str:
    outcomes = Counter(entry.finding.outcome for entry in report.findings)
    parts = [f"{outcomes[outcome]:,} {outcome}" for outcome in _COLOURS if outcomes[outcome]]
    if report.errors:
        parts.append(counted(len(report.errors), "error"))
    totals = f"Checked {counted(report.objects, 'object')}: {', '.join(parts) or 'no findings'}."
    if report.fixed is not None:
        totals += f" Fixed {counted(report.fixed, 'finding')}."
    return f"{totals} {passed_over_line(report.passed_over_by_reason)}".rstrip()
