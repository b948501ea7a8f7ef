"""Markdown that fits a pull request comment."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import TypeVar

from webhook.kube.paths import format_path
from webhook.output import summary
from webhook.output.report import Entry, Report, related_text
from webhook.output.summary import OUTCOMES, Tally
from webhook.text import listed, printable

# GitHub takes 65,536 characters. The rest is for what a pipeline adds.
_ROOM = 64_000
_ROOM_FOR_A_SECTION = 5_000
_LONGEST_TEXT = 600

_HARMLESS = re.compile(r'[\w ./:"()\[\]-]+', re.ASCII)
_MARKUP = re.compile(r"[\\`*_\[\]|~$]")
# Forges find mentions, references, emoji and addresses after they undo escapes. A word joiner, which is
# invisible, breaks those up.
_BEFORE_A_JOINER = re.compile(r"@|[#!:](?=\S)|www(?=\.)|GH(?=-\d)", re.IGNORECASE)

_Item = TypeVar("_Item")


def render(report: Report, fail_on: str) -> Iterator[str]:
    """The findings get the room that the other sections leave."""
    head = f"## Draftmark\n\n**{_text(summary.totals(report))}**\n"
    if audited := report.audited:
        head += f"\nAudited {_code(audited.cluster)} at {audited.timestamp}.\n"
    head += _section("Errors", report.errors, lambda failure: _text(str(failure)))
    head += _table("Rule", summary.by_rule(report))
    groups = summary.by_group(report) if report.group_by else []
    head += _table(_text(report.group_by), groups)

    mended = report.comparison.mended if report.comparison else []
    tail = _section("Mended", mended, lambda each: f"{_code(each.title)} ({each.rule})")
    tail += _section("Excepted", report.excepted, _excepted)
    tail += _section("Unused exceptions", report.unused_exceptions, lambda each: _text(str(each)))
    tail += _section("Skipped", summary.skipped_lines(report), _text)
    yield head + _findings(report, _ROOM - len(head) - len(tail)) + tail


def _findings(report: Report, room: int) -> str:
    """Denials are chosen first, and groups take turns, so that neither warnings nor one team fill it."""
    turns: defaultdict[tuple[str, str], Iterator[int]] = defaultdict(count)

    def rank(entry: Entry) -> tuple[int, int]:
        outcome = entry.finding.outcome
        return OUTCOMES.index(outcome), next(turns[outcome, entry.group])

    gravest_first = sorted(report.findings, key=rank)
    title = "New findings" if report.comparison else "Findings"
    by_heading: dict[str, list[str]] = {}
    for entry in gravest_first:
        group = f": {_code(summary.group_of(report, entry))}" if report.group_by else ""
        heading, item = f"\n### {title}{group}\n\n", _finding(report, entry)
        room -= len(item) + (0 if heading in by_heading else len(heading))
        if room < 0:
            break
        by_heading.setdefault(heading, []).append(item)
    shown = sum(map(len, by_heading.values()))
    text = "".join(heading + "".join(items) for heading, items in sorted(by_heading.items()))
    return text + _left_out(len(gravest_first) - shown)


def _finding(report: Report, entry: Entry) -> str:
    finding = entry.finding
    worse = f", {_text(summary.worse_text(report))}" if entry.is_worse else ""
    lines = [
        f"- **{finding.outcome}** {_subject(entry)}{worse}",
        f"{_code(format_path(finding.path))}: {_text(summary.fault_text(entry))}",
        f"**Remedy:** {_text(finding.remedy)}",
    ]
    if finding.related:
        lines.append(f"**Related:** {listed(_code(related_text(each)) for each in finding.related)}")
    return "\\\n  ".join(lines) + "\n"


def _excepted(entry: Entry) -> str:
    return f"{_subject(entry)}: {_text(summary.excuse_text(entry))}"


def _subject(entry: Entry) -> str:
    where = f" at {_code(f'{entry.position.file}:{entry.position.line}')}" if entry.position else ""
    template = f" from {_code(entry.source)}" if entry.source else ""
    if entry.rendered_by:
        template = f", rendered by {listed(map(_code, entry.rendered_by))}"
    return f"{_code(entry.title)}{where}{template} ({entry.finding.rule})"


def _table(title: str, tallies: Sequence[Tally]) -> str:
    if not tallies:
        return ""
    head = _row(title, map(str.title, OUTCOMES)) + _row(":--", ["--:"] * len(OUTCOMES))
    rows = (_row(_code(each.name), (f"{each.outcomes[mode]:,}" for mode in OUTCOMES)) for each in tallies)
    return f"\n{head}{_as_many_as_fit(rows, len(tallies))}"


def _row(first: str, others: Iterable[str]) -> str:
    return f"| {' | '.join(chain([first], others))} |\n"


def _section(title: str, items: Sequence[_Item], describe: Callable[[_Item], str]) -> str:
    lines = (f"- {describe(item)}\n" for item in items)
    return f"\n### {title}\n\n{_as_many_as_fit(lines, len(items))}" if items else ""


def _as_many_as_fit(lines: Iterable[str], total: int) -> str:
    text = ""
    for shown, line in enumerate(lines):
        if len(text) + len(line) > _ROOM_FOR_A_SECTION:
            return text + _left_out(total - shown)
        text += line
    return text


def _left_out(number: int) -> str:
    return f"\n*{number:,} more left out to fit a comment; `-o html` shows all.*\n" if number else ""


def _code(value: str) -> str:
    """A name as code, where nothing in it could end the span or a table's cell."""
    return f"`{value}`" if len(value) <= _LONGEST_TEXT and _HARMLESS.fullmatch(value) else _text(value)


def _text(value: str) -> str:
    """Any text, as ASCII that renders as that text and as nothing else."""
    text = printable(value if len(value) <= _LONGEST_TEXT else value[:_LONGEST_TEXT] + "...").strip()
    text = _MARKUP.sub(r"\\\g<0>", text)
    text = _BEFORE_A_JOINER.sub("\\g<0>\u2060", text)
    text = text.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")
    # At the start of a line, these would open a heading, a list or a rule.
    text = re.sub(r"^(\d*)([#+=-]|(?<=\d)[.)])", r"\1\\\2", text)
    return text.encode("ascii", "xmlcharrefreplace").decode()
