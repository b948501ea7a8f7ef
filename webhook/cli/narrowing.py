"""Saying what --rule, --exclude and rules that are off leave out of a report."""

from collections.abc import Collection

from webhook.config import Config
from webhook.engine import Skipped
from webhook.output import summary
from webhook.output.report import Report
from webhook.rules.model import Mode, Stage
from webhook.rules.modes import POLICY_PREFIX
from webhook.rules.registry import RULES
from webhook.text import counted, listed


def narrow(report: Report, selected: Collection[str] | None, config: Config) -> None:
    """Keep the `selected` rules, if any are, and say under `skipped` all that is left out."""
    off = [each for each in _off(report, config) if selected is None or each.rule in selected]
    left_out = {
        "--rule": [] if selected is None else _keep_selected(report, selected, off),
        "--exclude": _excluded(report),
        "rules that are off": off,
    }
    report.narrowed_by = [cause for cause, skipped in left_out.items() if skipped]
    report.skipped[:0] = [each for skipped in left_out.values() for each in skipped]


def _keep_selected(report: Report, selected: Collection[str], off: list[Skipped]) -> list[Skipped]:
    """All the rules have run, since one's fix can change what another finds."""
    reasons = dict.fromkeys(sorted(report.examined.rules), "left out by --rule")
    for rule, entries, outcomes in summary.by_rule(report):
        counts = ", ".join(f"{outcomes[mode]:,} {mode}" for mode in summary.OUTCOMES if outcomes[mode])
        reasons[rule] = f"left out by --rule, with {counted(len(entries), 'finding')} ({counts})"
    report.findings = [entry for entry in report.findings if entry.finding.rule in selected]
    report.excepted = [entry for entry in report.excepted if entry.finding.rule in selected]
    # What a rule lacked is no longer routine once the user has asked for that rule.
    report.skipped = [Skipped(*each) for each in report.skipped if each.rule in selected or each.rule == "*"]
    explained = report.examined.rules | {each.rule for each in (*report.skipped, *off)}
    report.skipped += [
        Skipped(rule, "not run by this command") for rule in sorted(selected) if rule not in explained
    ]
    report.policies = {
        name: each for name, each in report.policies.items() if POLICY_PREFIX + name in selected
    }
    report.examined.rules.intersection_update(selected)
    return [Skipped(rule, reason) for rule, reason in reasons.items() if rule not in selected]


def _excluded(report: Report) -> list[Skipped]:
    if not report.scope.exclude:
        return []
    from webhook.loader.files import excluded

    paths = excluded(report.scope.paths, report.scope.exclude)
    return [Skipped("*", f"--exclude left out {listed(paths)}")] if paths else []


def _off(report: Report, config: Config) -> list[Skipped]:
    stage, skipped = Stage.AUDIT if report.audited else Stage.CHECK, []
    for rule in (each for each in RULES if stage in each.stages):
        if not config.may_run(rule):
            skipped.append(Skipped(rule.id, "off in the config"))
        elif Mode.OFF in (config.mode(rule), *(override.named_mode(rule) for override in config.overrides)):
            skipped.append(Skipped(rule.id, "off in the config for some namespaces"))
    return skipped
