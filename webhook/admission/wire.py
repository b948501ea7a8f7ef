"""The answer to an AdmissionReview, within the sizes that the API server passes on."""

from collections.abc import Callable, Iterator, Sequence
from itertools import accumulate, islice, takewhile

import msgspec

from webhook.admission.warning_lines import MOST_WARNING_BYTES, abridged, whole
from webhook.engine import Finding, combined_patch
from webhook.kube.paths import json_pointer
from webhook.kube.values import Object
from webhook.rules.model import Mode, Patch

API_VERSION = "admission.k8s.io/v1"
KIND = "AdmissionReview"
JSON = "application/json"
TEXT = "text/plain; charset=utf-8"
# A review can hold two objects of 3 MiB.
LARGEST_BODY = 7 << 20
_MOST_DENIAL_BYTES = 128 << 10
_SHORTEST_LINE = 40
_LARGEST_PATCH = 512 << 10
_ANNOTATIONS = {Mode.DENY: "denied", Mode.WARN: "warned", Mode.FIX: "patched"}


_encode = msgspec.json.Encoder().encode


def content_type(status: int) -> str:
    return JSON if status == 200 else TEXT


def encode_response(uid: str | None, findings: Sequence[Finding], may_deny: bool) -> bytes:
    response: dict[str, object] = {"uid": uid, "allowed": True}
    if findings:
        _add_findings(response, findings, may_deny)
    return _encode({"apiVersion": API_VERSION, "kind": KIND, "response": response})


def _add_findings(response: dict[str, object], findings: Sequence[Finding], may_deny: bool) -> None:
    denials: list[Finding] = []
    warnings: list[Finding] = []
    rules: dict[str, dict[str, None]] = {}
    for finding in findings:
        outcome = Mode.WARN if finding.outcome is Mode.DENY and not may_deny else finding.outcome
        (denials if outcome is Mode.DENY else warnings).append(finding)
        rules.setdefault(_ANNOTATIONS[outcome], {})[finding.rule] = None
    if denials:
        # 422 would make kubectl hide the message, and `apply --force` delete the live object.
        response["allowed"] = False
        response["status"] = {
            "status": "Failure",
            "code": 403,
            "reason": "Forbidden",
            "message": "\n".join(_denial_lines(denials)),
        }
    if warnings:
        response["warnings"] = _warning_lines(warnings)
    if patch := combined_patch(findings):
        response["patch"] = _encode([*_operations(patch)])  # Bytes encode as base64.
        response["patchType"] = "JSONPatch"
    response["auditAnnotations"] = {key: ",".join(ids) for key, ids in rules.items()}


def _denial_lines(denials: Sequence[Finding]) -> list[str]:
    return _all_within(_MOST_DENIAL_BYTES, denials, str) or _some_within(
        _MOST_DENIAL_BYTES, denials, str, "faults"
    )


def _warning_lines(warnings: Sequence[Finding]) -> list[str]:
    return (
        _all_within(MOST_WARNING_BYTES, warnings, whole)
        or _all_within(MOST_WARNING_BYTES, warnings, abridged)
        or _some_within(MOST_WARNING_BYTES, warnings, abridged, "warnings")
    )


def _all_within(room: int, findings: Sequence[Finding], show: Callable[[Finding], str]) -> list[str] | None:
    if len(findings) * _SHORTEST_LINE > room:
        return None
    lines = [show(finding) for finding in findings]
    return lines if sum(map(len, lines)) <= room else None


def _some_within(
    room: int, findings: Sequence[Finding], show: Callable[[Finding], str], noun: str
) -> list[str]:
    """The lines that fit. Each rule's first goes in before any second, so one rule cannot hide another."""
    firsts = {finding.rule: at for at, finding in reversed([*enumerate(findings)])}
    order = sorted(firsts.values(), key=lambda at: (not findings[at].is_unchecked, at))
    kept, room = {}, room - 128
    for at in islice(dict.fromkeys([*order, *range(len(findings))]), room // _SHORTEST_LINE):
        if len(line := show(findings[at])) <= room:
            kept[at] = line
            room -= len(line)
    rest = f"and {len(findings) - len(kept):,} more {noun}; mend these to see the rest"
    return [*(kept[at] for at in sorted(kept)), rest]


def _operations(patch: Patch) -> Iterator[Object]:
    for change in patch:
        operation = "add" if change.is_new else "replace"
        yield {"op": operation, "path": json_pointer(change.path), "value": change.value}


def with_bounded_patch(findings: list[Finding]) -> list[Finding]:
    """A rule whose patch does not fit warns instead, as half a fix could be worse than none."""
    if not findings:
        return findings
    room, too_large = _LARGEST_PATCH, set()
    for rule in dict.fromkeys(finding.rule for finding in findings if finding.patch):
        patch = combined_patch(finding for finding in findings if finding.rule == rule)
        sizes = accumulate(len(_encode(operation)) + 1 for operation in _operations(patch))
        fitting = [*takewhile(room.__ge__, sizes)]
        if len(fitting) == len(patch):
            room -= fitting[-1]
        else:
            too_large.add(rule)
    note = f"not fixed, as the patch would be over {_LARGEST_PATCH >> 10} KiB"
    return [
        each._replace(outcome=Mode.WARN, note=note, patch=())
        if each.patch and each.rule in too_large
        else each
        for each in findings
    ]
