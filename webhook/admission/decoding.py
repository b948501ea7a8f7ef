"""An AdmissionReview's request, with only the fields of its object that the rules declare."""

import json
import math
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec

from webhook.admission.wire import API_VERSION, KIND
from webhook.kube.nesting import at_any_depth
from webhook.kube.projection import projection, strict_projection
from webhook.kube.schema import KEYS, Schema, without_values
from webhook.kube.values import Object, mapping
from webhook.text import printable

_Read = TypeVar("_Read")
_T = TypeVar("_T")
_LONGEST_UID = 1024
_SURROGATE = re.compile("[\ud800-\udfff]")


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
    # No part of the format: decoding has shown that every field of the object has its declared type.
    is_well_typed: bool = False


class _Review(msgspec.Struct, Generic[_Read], rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None
    request: Request[_Read] | None = None


class Decoder:
    """For the reviews of one kind."""

    def __init__(self, schema: Schema, types: Schema) -> None:
        self.schema = schema
        strict = strict_projection(schema, types)
        self._strict: msgspec.json.Decoder[Any] = msgspec.json.Decoder(_Review[strict])  # type: ignore[valid-type]
        self._drops_values = KEYS in mapping(schema).values()

    def request(self, body: bytes | bytearray) -> Request[Any]:
        return self._well_typed(body) or self._finished(_decode(self._lenient, body), False)

    def plain_request(self, body: bytes | bytearray) -> Request[Any] | None:
        """None for a body that msgspec cannot read as it is."""
        try:
            return self._well_typed(body) or self._finished(self._lenient.decode(body), False)
        except (ValueError, RecursionError):
            return None

    def old_body(self, request: Request[Any]) -> Object:
        body = mapping(_decode(self._object, request.old_object))
        return without_values(body, self.schema) if self._drops_values else body

    @cached_property
    def _lenient(self) -> "msgspec.json.Decoder[_Review[Any]]":
        return msgspec.json.Decoder(_Review[projection(self.schema)])  # type: ignore[misc]

    @cached_property
    def _object(self) -> "msgspec.json.Decoder[Any]":
        return msgspec.json.Decoder(projection(self.schema))

    def _well_typed(self, body: bytes | bytearray) -> Request[Any] | None:
        """Nearly every object has the right types, and decoding shows that at no cost."""
        try:
            review = self._strict.decode(body)
        except (ValueError, RecursionError):
            return None
        return self._finished(review, True)

    def _finished(self, review: _Review[Any], is_well_typed: bool) -> Request[Any]:
        request = _request_of(review)
        request.is_well_typed = is_well_typed
        if self._drops_values and type(request.object) is dict:
            request.object = without_values(request.object, self.schema)
        return request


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
