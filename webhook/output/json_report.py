"""A report for scripts."""

import json
from collections.abc import Callable, Iterable, Iterator

from webhook.errors import Failure
from webhook.kube.paths import format_path
from webhook.objects.subject import Related
from webhook.output.report import Entry, PolicyTally, Recorded, Report, UnusedException


def render(report: Report, fail_on: str) -> Iterator[str]:
    skipped_kinds = [
        {"rule": "*", "apiVersion": kind.api_version, "kind": kind.kind, "reason": kind.reason}
        for kind in report.skipped_kinds
    ]
    return encode(
        {
            **totals(report),
            "findings": report.findings,
            "excepted": report.excepted,
            **({"unusedExceptions": [*map(_unused, report.unused_exceptions)]} if report.audited else {}),
            **({"mendedFindings": [*map(_mended, report.comparison.mended)]} if report.comparison else {}),
            "skipped": [skipped._asdict() for skipped in report.skipped] + skipped_kinds,
            "passedOverAt": [
                {"file": file, "line": line, "reason": reason} for file, line, reason in report.passed_over_at
            ],
            "errors": errors(report.errors),
        },
        finding_fields,
    )


def totals(report: Report) -> dict[str, object]:
    fields: dict[str, object] = {}
    if audited := report.audited:
        fields["cluster"] = {"context": audited.context, "server": audited.server}
        fields["time"] = audited.timestamp
    fields |= {
        "objects": report.objects,
        "exempt": report.exempt,
        "passedOver": report.passed_over,
        "passedOverByReason": dict(sorted(report.passed_over_by_reason.items())),
    }
    if report.policies:
        fields["policies"] = [*map(_policy, report.policies.values())]
    if report.fixed is not None:
        fields["fixed"] = report.fixed
    if report.comparison:
        baselined, mended, unchecked, _ = report.comparison
        fields |= {"baselined": baselined, "mended": len(mended), "baselineUnchecked": len(unchecked)}
    return fields


def errors(failures: Iterable[Failure]) -> list[dict[str, object]]:
    return [{"file": each.file, "line": each.line, "message": each.message} for each in failures]


def encode(document: object, convert: Callable[[Entry], object] | None = None) -> Iterator[str]:
    """ASCII, in pieces. Each entry is converted only as its turn comes."""
    yield from json.JSONEncoder(indent=2, default=convert).iterencode(document)
    yield "\n"


def finding_fields(entry: Entry) -> dict[str, object]:
    worded = (
        entry.finding._replace(problem=entry.finding.verbatim) if entry.finding.verbatim else entry.finding
    )
    fields: dict[str, object] = {
        "rule": entry.finding.rule,
        "outcome": entry.finding.outcome.value,
        "apiVersion": entry.api_version,
        "kind": entry.kind,
        "namespace": entry.namespace,
        "name": entry.name,
        "path": format_path(entry.finding.path),
        "message": worded.message,
    }
    if entry.uid:
        fields["uid"] = entry.uid
    if position := entry.position:
        fields |= {"file": position.file, "line": position.line, "column": position.column}
    if entry.source:
        fields["source"] = entry.source
    if entry.rendered_by:
        fields["renderedBy"] = entry.rendered_by
    if entry.is_worse:
        fields["worse"] = True
    fields["related"] = [_related(each) for each in entry.finding.related]
    if excuse := entry.finding.excuse:
        fields |= {"reason": excuse.reason, "until": excuse.until and excuse.until.isoformat()}
    return fields


def _policy(tally: PolicyTally) -> dict[str, object]:
    counts = {"passed": tally.passed, "failed": tally.failed, "notJudged": tally.not_judged}
    return {"name": tally.name, "matched": tally.matched, **counts}


def _unused(unused: UnusedException) -> dict[str, object]:
    rule, excuse, namespace, kind, name = unused.exception
    fields: dict[str, object] = {"rule": rule, "namespace": namespace, "kind": kind, "name": name}
    until = excuse.until and excuse.until.isoformat()
    return fields | {"reason": excuse.reason, "until": until, "expired": unused.has_expired}


def _mended(finding: Recorded) -> dict[str, object]:
    return {"rule": finding.rule, **finding.subject._asdict(), "path": finding.path}


def _related(other: Related) -> dict[str, object]:
    identity = {"apiVersion": other.api_version, "kind": other.kind.name, "namespace": other.namespace}
    place = {"file": other.origin.file, "line": other.origin.line} if other.origin else {}
    return {**identity, "name": other.name, **place}
