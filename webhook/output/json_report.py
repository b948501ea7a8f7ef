"""A report for scripts."""

import json
from collections.abc import Callable, Iterable, Iterator

from webhook.kube.paths import format_path
from webhook.objects.subject import Related
from webhook.output.report import Entry, Failure, Report


def render(report: Report, fail_on: str) -> Iterator[str]:
    skipped_kinds = [
        {"rule": "*", "apiVersion": kind.api_version, "kind": kind.kind, "reason": kind.reason}
        for kind in report.skipped_kinds
    ]
    return encode(
        {
            "objects": report.objects,
            "passedOver": report.passed_over,
            "passedOverByReason": dict(sorted(report.passed_over_by_reason.items())),
            **({} if report.fixed is None else {"fixed": report.fixed}),
            "findings": report.findings,
            "skipped": [skipped._asdict() for skipped in report.skipped] + skipped_kinds,
            "errors": errors(report.errors),
        },
        _finding,
    )


def errors(failures: Iterable[Failure]) -> list[dict[str, object]]:
    return [{"file": each.file, "line": each.line, "message": each.message} for each in failures]


def encode(document: object, convert: Callable[[Entry], object] | None = None) -> Iterator[str]:
    """ASCII, in pieces. Each entry is converted only as its turn comes."""
    yield from json.JSONEncoder(indent=2, default=convert).iterencode(document)
    yield "\n"


def _finding(entry: Entry) -> dict[str, object]:
    fields: dict[str, object] = {
        "rule": entry.finding.rule,
        "outcome": entry.finding.outcome.value,
        "apiVersion": entry.api_version,
        "kind": entry.kind,
        "namespace": entry.namespace,
        "name": entry.name,
        "path": format_path(entry.finding.path),
        "message": entry.finding.message,
    }
    if entry.uid:
        fields["uid"] = entry.uid
    if position := entry.position:
        fields |= {"file": position.file, "line": position.line, "column": position.column}
    if entry.source:
        fields["source"] = entry.source
    fields["related"] = [_related(each) for each in entry.finding.related]
    return fields


def _related(other: Related) -> dict[str, object]:
    identity = {"apiVersion": other.api_version, "kind": other.kind.name, "namespace": other.namespace}
    return {**identity, "name": other.name, **(other.origin._asdict() if other.origin else {})}
