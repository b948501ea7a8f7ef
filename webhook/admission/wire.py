"""The AdmissionReview format: the one place that decodes requests and encodes responses."""

import json
import math
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from itertools import accumulate, islice, takewhile
from typing import Any, Generic, TypeVar

import msgspec

from webhook.admission.warning_lines import MOST_WARNING_BYTES, abridged, whole
from webhook.engine import Finding, Plan, combined_patch
from webhook.kube.nesting import at_any_depth
from webhook.kube.paths import json_pointer
from webhook.kube.projection import IDENTITY, projection
from webhook.kube.schema import merge, without_values
from webhook.kube.values import Object, mapping
from webhook.rules.model import Mode, Patch
from webhook.text import printable

API_VERSION = "admission.k8s.io/v1"
KIND = "AdmissionReview"
JSON = "application/json"
TEXT = "text/plain; charset=utf-8"
# A review can hold two objects of 3 MiB.
LARGEST_BODY = 7 << 20
_MOST_DENIAL_BYTES = 128 << 10
_SHORTEST_LINE = 40
_LARGEST_PATCH = 512 << 10
_LONGEST_UID = 1024
_ANNOTATIONS = {Mode.DENY: "denied", Mode.WARN: "warned", Mode.FIX: "patched"}


_Read = TypeVar("_Read")
_T = TypeVar("_T")


class BadReview(Exception):
    """The request is no AdmissionReview. The message is one line."""


class TypeName(msgspec.Struct, frozen=True, gc=False):
    group: str | None = None
    version: str | None = None
    kind: str | None = None
    resource: str | None = None

    @property
    def api_version(self) -> str:
        return f"{self.group}/{self.version}" if self.group else self.version or ""


class UserInfo(msgspec.Struct, gc=False):
    username: str | None = None
    groups: list[str] | None = None


class Options(msgspec.Struct, rename="camel", gc=False):
    field_manager: str | None = None
    propagation_policy: str | None = None


class Request(msgspec.Struct, Generic[_Read], rename="camel", gc=False):
    uid: str | None = None
    kind: TypeName | None = None
    resource: TypeName | None = None
    sub_resource: str | None = None
    namespace: str | None = None
    operation: str | None = None
    user_info: UserInfo | None = None
    dry_run: bool | None = None
    options: Options | None = None
    object: _Read = None  # type: ignore[assignment]
    old_object: msgspec.Raw = msgspec.Raw(b"null")


class _Review(msgspec.Struct, Generic[_Read], rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None
    request: Request[_Read] | None = None


_encode = msgspec.json.Encoder().encode
_SURROGATE = re.compile("[\ud800-\udfff]")


class Decoder:
    """It keeps of an object only the fields that the plan's rules declare."""

    def __init__(self, plan: Plan, may_expand: bool = True) -> None:
        reads = plan.decoded if may_expand else plan.decoded_without_expansions
        self.schema = merge(IDENTITY, *reads.values())
        fields = projection(self.schema)
        self._review: msgspec.json.Decoder[_Review[Any]] = msgspec.json.Decoder(_Review[fields])  # type: ignore[valid-type]
        self._object = msgspec.json.Decoder(fields)

    def request(self, body: bytes | bytearray) -> Request[Any]:
        return self._without_values(_request_of(_decode(self._review, body)))

    def plain_request(self, body: bytes | bytearray) -> Request[Any] | None:
        """None for a body that takes more than one pass to read."""
        try:
            review = self._review.decode(body)
        except (ValueError, RecursionError):
            return None
        return self._without_values(_request_of(review))

    def old_body(self, request: Request[Any]) -> Object:
        return without_values(mapping(_decode(self._object, request.old_object)), self.schema)

    def _without_values(self, request: Request[Any]) -> Request[Any]:
        if type(request.object) is dict:
            request.object = without_values(request.object, self.schema)
        return request


@lru_cache(maxsize=4)
def decoders_of(plan: Plan) -> tuple[Decoder, Decoder]:
    return Decoder(plan), Decoder(plan, may_expand=False)


def decoder_for(plan: Plan, body: bytes | bytearray) -> Decoder:
    whole, lean = decoders_of(plan)
    return whole if b"$" in body else lean  # The API server never escapes a dollar sign.


def _request_of(review: _Review[Any]) -> Request[Any]:
    if review.kind != KIND or review.api_version != API_VERSION:
        raise BadReview(f"not an AdmissionReview: kind must be {KIND} and apiVersion {API_VERSION}")
    if review.request is None or not review.request.uid:
        raise BadReview("the AdmissionReview has no request.uid")
    if len(review.request.uid) > _LONGEST_UID:  # The answer repeats it.
        raise BadReview(f"request.uid is over {_LONGEST_UID:,} characters")
    return review.request


def _decode(decoder: msgspec.json.Decoder[_T], content: bytes | bytearray | msgspec.Raw) -> _T:
    try:
        return at_any_depth(decoder.decode, content)
    except (ValueError, RecursionError):
        with as_bad_review():
            return decoder.decode(_without_oddities(bytes(content)))


@contextmanager
def as_bad_review() -> Iterator[None]:
    try:
        yield
    except msgspec.ValidationError as error:
        raise BadReview(printable(f"not an AdmissionReview: {error}")) from None
    except ValueError as error:
        raise BadReview(printable(f"the body is not JSON: {error}")) from None
    except RecursionError:
        raise BadReview("the body is nested too deeply to decode") from None


def _without_oddities(content: bytes) -> bytes:
    """The same JSON, without what msgspec refuses though it is valid: vast numbers and lone surrogates."""

    def finite(digits: str) -> float:
        return math.copysign(min(abs(number := float(digits)), sys.float_info.max), number)

    def refuse(constant: str) -> None:
        raise ValueError(f"{constant} is not a JSON value")

    value = json.loads(
        content.decode(),
        parse_float=finite,
        parse_int=lambda digits: int(digits) if len(digits) < 300 else finite(digits),
        parse_constant=refuse,
    )
    return _SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)).encode()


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
