"""The totals and groupings that several formats show."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import NamedTuple

from webhook.engine.findings import Lacking, Skipped
from webhook.output.report import Entry, Report, passed_over_line
from webhook.rules.model import Mode
from webhook.text import counted, did_you_mean, listed, plain, printable, quote

# The gravest first.
OUTCOMES = (Mode.DENY, Mode.WARN, Mode.FIX)
# Markdown cuts a long line, and would lose the reason.
_RULES_ON_A_LINE = 15
OF_A_POLICY = "An object that breaks this ValidatingAdmissionPolicy."


class Tally(NamedTuple):
    """The findings that share a rule, a team or a namespace."""

    name: str
    entries: list[Entry]
    outcomes: Counter[Mode]


def tallies(entries: Iterable[Entry], name_of: Callable[[Entry], str]) -> list[Tally]:
    """The largest first. Within each, denials lead and the order is otherwise kept."""
    by_name: dict[str, list[Entry]] = {}
    for entry in sorted(entries, key=lambda each: OUTCOMES.index(each.finding.outcome)):
        by_name.setdefault(name_of(entry), []).append(entry)
    found = (Tally(name, each, outcomes_of(each)) for name, each in by_name.items())
    return sorted(found, key=lambda tally: (-len(tally.entries), tally.name))


def outcomes_of(entries: Iterable[Entry]) -> Counter[Mode]:
    return Counter(entry.finding.outcome for entry in entries)


def by_rule(report: Report) -> list[Tally]:
    return tallies(report.findings, lambda entry: entry.finding.rule)


def by_group(report: Report) -> list[Tally]:
    return tallies(report.findings, lambda entry: group_of(report, entry))


def group_label(report: Report) -> str:
    return report.group_by or "namespace"


def group_of(report: Report, entry: Entry) -> str:
    return group_name(report, entry.namespace, entry.group)


def group_name(report: Report, namespace: str, label_value: str) -> str:
    return plain(label_value if report.group_by else namespace) or no_group(report)


def grouping_warning(report: Report) -> str:
    """A sentence if the --group-by label seems mistyped, or nothing."""
    label, keys = report.group_by, report.grouping.keys
    if not label or label in keys or not (report.findings or report.excepted):
        return ""
    hint = did_you_mean(label, sorted(keys))
    return f"--group-by {quote(label)} groups nothing: no finding's object or namespace has that label{hint}"


def no_group(report: Report) -> str:
    return f"(no {group_label(report)})"


def fault_text(entry: Entry) -> str:
    """The message without its remedy."""
    return entry.finding.message.removesuffix(f"; {entry.finding.remedy}")


def renderers(entry: Entry) -> str:
    """The first few folders whose output has the finding, or nothing."""
    return listed(map(printable, entry.rendered_by))


def excuse_text(entry: Entry) -> str:
    """Why an excepted finding is let through, and for how long."""
    excuse = entry.finding.excuse
    if excuse is None:
        return ""
    return printable(excuse.reason) + (f" (until {excuse.until})" if excuse.until else "")


def worse_text(report: Report) -> str:
    return f"worse than at {plain(report.since)}" if report.since else "worse than in the baseline"


def totals(report: Report) -> str:
    """As in `Checked 9 objects: 1 deny, 2 excepted.`"""
    outcomes, comparison = outcomes_of(report.findings), report.comparison
    counts: dict[str, int] = {outcome: outcomes[outcome] for outcome in OUTCOMES}
    if comparison:
        old = f"already at {plain(report.since)}" if report.since else "baselined"
        counts |= {old: comparison.baselined, "mended": len(comparison.mended)}
    counts |= {"excepted": len(report.excepted), "exempt": report.exempt}
    parts = [f"{count:,} {word}" for word, count in counts.items() if count]
    if comparison and (parts or report.since) and not report.findings:
        parts.insert(0, "nothing new")
    if report.errors:
        parts.append(counted(len(report.errors), "error"))
    sentences = [f"Checked {counted(report.objects, 'object')}: {', '.join(parts) or 'no findings'}."]
    if report.narrowed_by:
        sentences.append(f"Narrowed by {listed(report.narrowed_by)}.")
    if report.fixed is not None:
        sentences.append(f"Fixed {counted(report.fixed, 'finding')}.")
    return " ".join([*sentences, passed_over_line(report.passed_over_by_reason)]).rstrip()


def policy_rows(report: Report) -> list[tuple[str, ...]]:
    """Each policy's name, and how many objects it matched, passed, failed and did not judge."""
    return [
        (each.name, *(f"{count:,}" for count in (each.matched, each.passed, each.failed, each.not_judged)))
        for each in report.policies.values()
    ]


def skipped_lines(report: Report) -> list[str]:
    """What was not looked at, and why. Rules that share a reason share a line."""
    lines = [
        f"{', '.join(rules[start : start + _RULES_ON_A_LINE])}: {printable(reason)}"
        for reason, rules in _by_reason(report.skipped).items()
        for start in range(0, len(rules), _RULES_ON_A_LINE)
    ]
    return [*lines, *map(str, report.skipped_kinds), *_unchecked(report)]


def notable_skipped_lines(report: Report) -> list[str]:
    """What the user left out, and what could not be rendered, read or written. A line for each cause."""
    notable = _by_reason(each for each in report.skipped if not isinstance(each, Lacking))
    lines = [
        f"{', '.join(rules) if len(rules) <= _RULES_ON_A_LINE else listed(rules)}: {printable(reason)}"
        for reason, rules in notable.items()
    ]
    if len(report.skipped_kinds) > 1:
        kinds = ", ".join(plain(each.kind or each.api_version) for each in report.skipped_kinds)
        lines.append(f"{kinds}: could not be listed (-v says why)")
    else:
        lines += map(str, report.skipped_kinds)
    return lines + _unchecked(report)


def lacking_line(report: Report) -> str:
    """One sentence for all that `notable_skipped_lines` leaves out, or nothing."""
    rules = {each.rule for each in report.skipped if isinstance(each, Lacking)}
    return f"{counted(len(rules), 'rule')} could not check everything; -v says why." if rules else ""


def _by_reason(skipped: Iterable[Skipped]) -> dict[str, list[str]]:
    by_reason: dict[str, list[str]] = {}
    for rule, reason in skipped:
        by_reason.setdefault(reason, []).append(rule)
    return by_reason


def _unchecked(report: Report) -> list[str]:
    count = len(report.comparison.unchecked) if report.comparison else 0
    return [f"{counted(count, 'finding')} of the baseline: outside what this run looked at"] if count else []
