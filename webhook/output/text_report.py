"""A report for people."""

from collections.abc import Iterator

import click

from webhook.output import summary
from webhook.output.report import Entry, Report, passed_over_places
from webhook.output.table import table
from webhook.rules.model import Mode
from webhook.text import plain, printable

_COLOURS = {Mode.DENY: "red", Mode.WARN: "yellow", Mode.FIX: "cyan"}
# An audit's table that is longer than this scrolls away, so the counts by rule follow on their own.
_SCREEN_ROWS = 20


def render(report: Report, fail_on: str) -> Iterator[str]:
    """With colour codes, for the writer to keep or strip."""
    yield from (_entry(report, entry) for entry in report.findings)
    yield from map(_excepted, report.excepted)
    for failure in report.errors:
        yield f"{click.style('error', fg='red', bold=True)} {failure}\n"
    by_namespace = _rows_by_namespace(report) if report.audited else []
    if by_namespace:
        yield from _counts([("RULE", "NAMESPACE", "FINDINGS"), *by_namespace])
    if report.errors or report.excepted or any(entry.position is None for entry in report.findings):
        yield "\n"
    yield from (f"{line}\n" for line in _ending(report))
    for unused in report.unused_exceptions:
        yield f"Unused: {unused}\n"
    if report.findings and (not report.audited or len(by_namespace) > _SCREEN_ROWS):
        rows = [(tally.name, f"{len(tally.entries):,}") for tally in summary.by_rule(report)]
        yield from _counts([("RULE", "FINDINGS"), *rows])
    if report.policies:
        yield "\n"
        heading = ("POLICY", "MATCHED", "PASSED", "FAILED", "NOT JUDGED")
        yield from (
            f"{line}\n" for line in table([heading, *summary.policy_rows(report)], right={1, 2, 3, 4})
        )


def _ending(report: Report) -> list[str]:
    """Two lines at most, unless something unusual was left out."""
    totals = click.style(summary.totals(report), bold=True)
    if report.is_verbose:
        lacking, skipped = "", summary.skipped_lines(report)
        passed_over = passed_over_places(report.passed_over_at)
    else:
        lacking, skipped, passed_over = (
            summary.lacking_line(report),
            summary.notable_skipped_lines(report),
            [],
        )
    lines = [str(report.audited), f"{totals} {lacking}".rstrip()] if report.audited else [totals, lacking]
    lines += (f"Skipped {line}" for line in skipped)
    lines += (f"Passed over {line}" for line in passed_over)
    return [line for line in lines if line]


def _entry(report: Report, entry: Entry) -> str:
    outcome = click.style(entry.finding.outcome, fg=_COLOURS[entry.finding.outcome], bold=True)
    worse = f" ({summary.worse_text(report)})" if entry.is_worse else ""
    text = f"{outcome} {entry.title}: {printable(str(entry.finding))}{worse}\n"
    if (position := entry.position) is None:
        return text
    gutter = click.style(f"{position.line:6} |", dim=True)
    excerpt = f"{gutter} {printable(position.source.expandtabs(4))}\n" if position.source else ""
    template = f"{'':6} from {printable(entry.source)}\n" if entry.source else ""
    if entry.rendered_by:
        template = f"{'':6} rendered by {summary.renderers(entry)}\n"
    return f"{click.style(f'{position}:', bold=True)} {text}{excerpt}{template}\n"


def _excepted(entry: Entry) -> str:
    where = f"{entry.position}: " if entry.position else ""
    text = f"{where}excepted {entry.title}: {summary.excuse_text(entry)} [{entry.finding.rule}]"
    return f"{click.style(text, dim=True)}\n"


def _rows_by_namespace(report: Report) -> list[tuple[str, ...]]:
    """A rule that has findings in several namespaces starts with their sum."""
    rows: list[tuple[str, ...]] = []
    for rule in summary.by_rule(report):
        namespaces = summary.tallies(rule.entries, lambda entry: plain(entry.namespace) or "(cluster)")
        if len(namespaces) > 1:
            rows.append((rule.name, "(all)", f"{len(rule.entries):,}"))
        rows += ((rule.name, each.name, f"{len(each.entries):,}") for each in namespaces)
    return rows


def _counts(rows: list[tuple[str, ...]]) -> Iterator[str]:
    yield "\n"
    for line in table(rows, right={len(rows[0]) - 1}):
        yield f"{line}\n"
