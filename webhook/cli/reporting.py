"""The options and the ending that `check` and `audit` share."""

import importlib
import io
import os
import re
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
from fnmatch import fnmatchcase
from functools import cached_property, wraps
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from webhook.cli.narrowing import narrow
from webhook.config import Config
from webhook.errors import UsageError
from webhook.output.examined import Scope
from webhook.output.report import FAIL_ON, Report, merge_shared
from webhook.output.summary import grouping_warning
from webhook.rules.modes import POLICY_PREFIX
from webhook.rules.registry import RULES_BY_ID
from webhook.text import did_you_mean, quote

if TYPE_CHECKING:
    from webhook.output.baseline import Baseline

# Each is a module of webhook.output, which is imported only to print it.
_FORMATS = ("text", "json", "sarif", "junit", "html", "markdown")
_LABEL = re.compile(r"([a-z0-9.-]{1,253}/)?[A-Za-z0-9][A-Za-z0-9_.-]{0,62}")


@dataclass(frozen=True)
class Reporting:
    """What the user asked of the report."""

    output: str = "text"
    fail_on: str = "deny"
    rule_patterns: tuple[str, ...] = ()
    group_by: str = ""
    baseline: "Baseline | None" = None
    write_baseline: Path | None = None
    # The ids of the user's policies.
    policies: tuple[str, ...] = ()

    def with_policies(self, ids: Iterable[str]) -> "Reporting":
        reporting = replace(self, policies=tuple(ids))
        for pattern in self.rule_patterns:
            if not _matching(pattern, reporting.policies):
                hint = did_you_mean(pattern, reporting.policies)
                raise UsageError(f"--rule {quote(pattern)} matches no policy{hint}; --policies loads them")
        return reporting

    verbose: bool = False

    @cached_property
    def rules(self) -> frozenset[str]:
        """The ids that --rule selects: all of them, if it is not given."""
        patterns = self.rule_patterns or ("*",)
        return frozenset(rule for pattern in patterns for rule in _matching(pattern, self.policies))

    def finish(self, report: Report, scope: Scope, config: Config) -> NoReturn:
        """Write the report to stdout, and exit with its code."""
        report.scope, report.group_by, report.is_verbose = scope, self.group_by, self.verbose
        narrow(report, self.rules if self.rule_patterns else None, config)
        if self.baseline or self.write_baseline:
            from webhook.cli.baselines import apply_baselines

            apply_baselines(report, self.baseline, self.write_baseline)
        report.findings, report.excepted = merge_shared(report.findings), merge_shared(report.excepted)
        fail_on = "never" if self.write_baseline else self.fail_on
        write(importlib.import_module(f"webhook.output.{self.output}_report").render(report, fail_on))
        if (
            self.output != "text"
        ):  # That report goes to a file, and the log should still say why the job failed.
            for failure in report.errors:
                click.echo(f"draftmark: {failure}", err=True)
        if warning := grouping_warning(report):
            click.echo(f"warning: {warning}", err=True)
        if self.output == "sarif":
            from webhook.output.sarif_report import overflow

            if notice := overflow(report):
                click.echo(f"draftmark: {notice}", err=True)
        sys.exit(report.exit_code(fail_on))


def _matching(pattern: str, policies: Iterable[str] = ()) -> list[str]:
    return [rule for rule in (*RULES_BY_ID, *policies) if fnmatchcase(rule, pattern)]


def _rule_patterns(context: click.Context, option: click.Parameter, patterns: tuple[str, ...]) -> object:
    for pattern in patterns:
        if not (_matching(pattern, [POLICY_PREFIX]) or pattern.startswith(POLICY_PREFIX)):
            hint = did_you_mean(pattern, RULES_BY_ID)
            raise UsageError(f"--rule {quote(pattern)} matches no rule{hint}; `draftmark rules` lists them")
    return patterns


def _label(context: click.Context, option: click.Parameter, label: str) -> str:
    if label and not _LABEL.fullmatch(label):
        raise UsageError(f"--group-by {quote(label)} is no label's key; give one such as team, with no value")
    return label


def _baseline(context: click.Context, option: click.Parameter, file: Path | None) -> "Baseline | None":
    """It is read before the run, which may be a long one."""
    if file is None or context.resilient_parsing:
        return None
    from webhook.output.baseline_file import read

    return read(file)


_FILE = click.Path(path_type=Path, readable=False)
_OPTIONS = (
    click.option(
        "-o", "--output", type=click.Choice(_FORMATS), default="text", show_default=True, help="The format."
    ),
    click.option(
        "--fail-on",
        type=click.Choice(FAIL_ON),
        default="deny",
        show_default=True,
        help="What gives exit code 1: a denial, any finding, or nothing.",
    ),
    click.option(
        "--rule",
        "rule_patterns",
        metavar="PATTERN",
        multiple=True,
        callback=_rule_patterns,
        help="Report only these rules, such as 'pdb-*'. Repeats.",
    ),
    click.option(
        "--baseline",
        type=_FILE,
        metavar="FILE",
        callback=_baseline,
        help="Leave out the findings in this file.",
    ),
    click.option("--write-baseline", type=_FILE, metavar="FILE", help="Record today's findings, and exit 0."),
    click.option(
        "--group-by",
        default="",
        metavar="LABEL",
        callback=_label,
        help="In html and markdown, group by this label of the object or else its namespace.",
    ),
    click.option("-v", "--verbose", is_flag=True, help="In text, list all that was skipped or passed over."),
)


def reporting_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options of a report, which the command gets as the one parameter `reporting`."""

    @wraps(command)
    def gathered(**options: Any) -> None:
        given = [field.name for field in fields(Reporting) if field.name in options]
        reporting = Reporting(**{name: options.pop(name) for name in given})
        command(reporting=reporting, **options)

    for option in reversed(_OPTIONS):
        option(gathered)
    return gathered


def write(pieces: Iterable[str]) -> None:
    """To stdout, in any locale, with colour only on a terminal. A reader may leave early, as `head` does."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    colour = False if os.environ.get("NO_COLOR") or os.environ.get("TERM") == "dumb" else None
    remaining = iter(pieces)
    try:
        while batch := list(islice(remaining, 1000)):
            click.echo("".join(batch), nl=False, color=colour)
    except OSError as error:
        # Python flushes stdout again as it exits.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if not isinstance(error, BrokenPipeError):
            raise UsageError(f"cannot write the report: {error.strerror}") from None
