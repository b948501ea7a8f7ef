"""Baselines: recording today's findings, and telling later ones from them."""

import os
from collections.abc import Hashable, Sequence
from dataclasses import replace
from pathlib import PurePath
from typing import NamedTuple

from webhook.engine.stored import pair, unpaired
from webhook.kube.kinds import Kind
from webhook.output.examined import Scope
from webhook.output.identity import fault_of, recorded
from webhook.output.report import Comparison, PassReason, Recorded, Report, count_by_place

_STREAMS = ("/dev/stdin", "/dev/fd/", "/proc/self/fd/")


class Baseline(NamedTuple):
    scope: Scope
    findings: list[Recorded]


def record(report: Report) -> list[Recorded]:
    copies = report.examined.copies
    return [each._replace(copies=copies[each.subject] or 1) for each in map(recorded, report.findings)]


def compare(report: Report, baseline: Baseline) -> Comparison:
    """Take the baseline's findings out of the report, and say there what became of its entries."""
    entries = [*report.findings, *report.excepted]
    new = dict(enumerate(map(recorded, entries)))
    unused: Sequence[Recorded] = baseline.findings
    for name_of in (_exactly, fault_of, _by_alias):
        partners, unused = pair(new, unused, name_of)
        new = unpaired(new, partners)
    worse, unused = pair(new, unused, fault_of, any_size=True)

    count, faults = len(report.findings), count_by_place(report.findings)
    report.findings = [
        replace(entries[index], is_worse=True) if index in worse else entries[index]
        for index in sorted(new)
        if index < count
    ]
    left = count_by_place(report.findings)
    report.comparison = comparison = Comparison(faults.total() - left.total(), [], [], faults - left)
    # What one stream lacks may be in another, and nothing tells two apart.
    was_piped = any(map(_is_stream, baseline.scope.paths))
    has_gaps = report.errors or report.passed_over_by_reason[PassReason.NOT_RENDERED]
    sees_all = not (has_gaps or was_piped) and _covers(report.scope, baseline.scope)
    is_same_cluster = set(baseline.scope.clusters) <= set(report.scope.clusters)
    for each in unused:
        is_mended = is_same_cluster and _was_looked_at(each, report, sees_all)
        (comparison.mended if is_mended else comparison.unchecked).append(each)
    return comparison


def widest(now: Scope, then: Scope) -> Scope:
    """The scope of a baseline that holds the findings of two runs."""
    if _covers(now, then):
        wider = now
    elif _covers(then, now):
        wider = then
    else:
        wider = Scope((*then.paths, *now.paths), tuple(set(then.exclude) & set(now.exclude)), then.namespaces)
    return wider._replace(clusters=(*then.clusters, *now.clusters))


def _is_stream(path: str) -> bool:
    return path == "-" or os.path.abspath(path).startswith(_STREAMS)


def _exactly(finding: Recorded) -> Hashable:
    return finding[:6]


def _by_alias(finding: Recorded) -> Hashable:
    return finding.alias and (finding.subject, finding.rule, finding.alias)


def _was_looked_at(entry: Recorded, report: Report, sees_all: bool) -> bool:
    """Whether the run would have found this fault if it were still there."""
    scope, examined, subject = report.scope, report.examined, entry.subject
    if entry.rule not in examined.rules or examined.is_unjudged(subject, entry.rule):
        return False
    if examined.copies[subject] >= entry.copies:
        return True
    if not scope.paths and scope.namespaces and subject.namespace not in scope.namespaces:
        return False
    kind = Kind(subject.group, subject.kind)
    return sees_all and not any(skipped.covers(kind) for skipped in report.skipped_kinds)


def _covers(now: Scope, then: Scope) -> bool:
    """Whether an object that was there then, and is not now, is gone and not just out of sight."""
    if not (now.paths and then.paths):
        return now.paths == then.paths
    given = {PurePath(os.path.abspath(path)) for path in now.paths}
    earlier = (PurePath(os.path.abspath(path)) for path in then.paths if path != "-")
    return (
        now.namespaces == then.namespaces
        and set(now.exclude) <= set(then.exclude)
        and ("-" in now.paths or "-" not in then.paths)
        and all(not given.isdisjoint((path, *path.parents)) for path in earlier)
    )
