"""What --baseline and --write-baseline do. It is imported only when one of them is given."""

from pathlib import Path

import click

from webhook.errors import Failure, UsageError
from webhook.files import write_atomically
from webhook.output.baseline import Baseline, compare, record, widest
from webhook.output.baseline_file import encode
from webhook.output.report import Report
from webhook.text import counted, printable


def apply_baselines(report: Report, old: Baseline | None, file: Path | None) -> None:
    """Compare the report with `old`, and record it in `file`. Entries that it did not look at stay."""
    findings = record(report) if file else []
    scope = report.scope
    if old:
        compare(report, old)
    if old and report.comparison and report.comparison.unchecked:
        findings += report.comparison.unchecked
        scope = widest(scope, old.scope)
    if file and report.errors:
        report.errors.append(Failure("not written, as the run had errors; mend those first", str(file)))
    elif file:
        _write(Baseline(scope, findings), file)
        click.echo(f"Recorded {counted(len(findings), 'finding')} in {printable(str(file))}.", err=True)


def _write(baseline: Baseline, file: Path) -> None:
    refusal = f"cannot write the baseline {printable(str(file))}"
    try:
        if file.exists() and not file.is_file():
            raise UsageError(f"{refusal}: it is no regular file; give a file's name")
        # A forgotten argument turns the first manifest into the baseline's name.
        if file.exists() and _holds_objects(file.read_bytes()):
            raise UsageError(f"{refusal}: that file holds manifests; give another name")
        write_atomically(file.resolve(), encode(baseline, file), 0o644)
    except OSError as error:
        raise UsageError(f"{refusal}: {error.strerror}") from None


def _holds_objects(content: bytes) -> bool:
    return b"apiVersion" in content and b'"findings"' not in content
