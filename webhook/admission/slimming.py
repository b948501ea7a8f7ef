"""Cutting a large review down to what can be decoded in bounded memory.

Decoded, JSON can take forty times its size, so the limit on bytes is not enough.
"""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from typing import Any, NamedTuple, TypedDict

import msgspec
from cachetools import LRUCache
from msgspec import Raw

from webhook.admission.decoding import BadReview, Decoder, Request, as_bad_review
from webhook.engine.allowance import Allowance, Cut
from webhook.kube.nesting import at_any_depth
from webhook.kube.paths import Path, format_path
from webhook.kube.projection import most_strings
from webhook.kube.schema import ANY, KEYS, Schema

# A body up to this size is decoded as it comes.
SMALL_BODY = 32 << 10
# At worst this decodes to 60 MB, which a worker can afford for one review at a time.
_WORTH_A_TRY = 1280 << 10
MOST_VALUES = 120_000
_MOST_ITEMS = 1_000
# Looking at one value here takes about as long as decoding this many.
_VISIT = 10
# This many bytes of long text that is not all ASCII count as one value.
_WIDE_BYTES = 16
_REQUEST_FIELDS = ("uid", "kind", "resource", "subResource", "namespace", "operation", "dryRun")
_OBJECTS = {("request", "object"): False, ("request", "oldObject"): True}
_SURROGATE = re.compile(rb"\\u[dD]")
_MOST_DECODERS = 500
_decoders = LRUCache[tuple[int, bool], tuple["msgspec.json.Decoder[Any]", Schema]](_MOST_DECODERS)


def large_request(body: bytes | bytearray, decoder: Decoder, allowance: Allowance) -> Request[Any]:
    """Most of a large body is fields that no rule reads, so weighing what is decoded is the quicker way."""
    allowance.cuts = ()
    if len(body) <= _WORTH_A_TRY and allowance.is_alone() and (request := decoder.plain_request(body)):
        with suppress(RecursionError):
            weight = _weight(msgspec.json.encode(request))
            if weight <= allowance.claim_values(min(weight, MOST_VALUES)):
                return request
        del request
    return decoder.request(slimmed(body, decoder, allowance))


def slimmed(body: bytes | bytearray, decoder: Decoder, allowance: Allowance) -> bytes | bytearray:
    """The same review, less the fields that do not fit. The allowance is told which those are."""
    weight = _weight(body)
    granted = allowance.claim_values(min(weight, MOST_VALUES))
    if weight <= granted:
        return body

    def fit(content: bytes | bytearray) -> tuple[object, list[Path]]:
        slimmer = _Slimmer()
        return slimmer.fit(Raw(content), weight, _envelope(decoder), (), granted)[0], slimmer.cuts

    def fit_any_text(content: bytes | bytearray) -> tuple[object, list[Path]]:
        try:
            return fit(content)
        except msgspec.DecodeError:
            # The API server passes on half a surrogate pair in a raw field, and msgspec cannot even skip it.
            return fit(content.replace(rb"\ud", rb"\uf").replace(rb"\uD", rb"\uf"))

    with as_bad_review():
        kept, cuts = at_any_depth(fit_any_text, body.lstrip() if body[:1].isspace() else body)
    if outside := [path for path in cuts if path[:2] not in _OBJECTS]:
        raise BadReview(f"not an AdmissionReview: {format_path(outside[0]) or 'it'} is too large")
    # One for each field, however many items of a list have it.
    fields = {tuple(step for step in path if isinstance(step, str)): path for path in cuts[::-1]}
    allowance.cuts = [Cut(path[2:], _OBJECTS[str(path[0]), str(path[1])]) for path in fields.values()]
    return msgspec.json.encode(kept)


@lru_cache(maxsize=256)
def _envelope(decoder: Decoder) -> Schema:
    request: Schema = {
        **dict.fromkeys(_REQUEST_FIELDS, ANY),
        "userInfo": {"username": ANY, "groups": ANY},
        "options": {"fieldManager": ANY, "propagationPolicy": ANY},
        "object": decoder.schema,
        "oldObject": decoder.schema,
    }
    return {"apiVersion": ANY, "kind": ANY, "request": request}


def _weight(content: bytes | bytearray | Raw) -> int:
    """No fewer than the values in this JSON, and more if it is long and not all ASCII."""
    text = bytes(content) if isinstance(content, Raw) else content
    values = 1 if text.startswith(b'"') else 1 + len(text) - len(text.translate(None, b",[{"))
    # One emoji makes Python spend four bytes on every character of its string, and of each copy.
    is_wide = len(text) > SMALL_BODY and (not text.isascii() or _has_a_surrogate(text))
    return values + (len(text) // _WIDE_BYTES if is_wide else 0)


def _has_a_surrogate(text: bytes | bytearray) -> bool:
    """Searching for one byte is many times quicker, and most objects have few backslashes or none."""
    start = text.find(b"\\")
    return start >= 0 and _SURROGATE.search(text, start, text.rfind(b"\\") + 3) is not None


def _rough_weight(raw: Raw, schema: Schema) -> int:
    """A large mapping loses nothing by being taken apart, so it is not worth a pass to weigh it."""
    is_large_mapping = len(raw) > MOST_VALUES and isinstance(schema, dict) and _opening(raw) == b"{"
    return len(raw) if is_large_mapping else _weight(raw)


def _opening(raw: Raw) -> bytes:
    return bytes(memoryview(raw)[:1])


class _Part(NamedTuple):
    raw: Raw
    schema: Schema
    path: Path


class _Slimmer:
    def __init__(self) -> None:
        self.cuts: list[Path] = []
        self._is_well_typed = True

    def fit(self, raw: Raw, weight: int, schema: Schema, path: Path, granted: int) -> tuple[object, int]:
        """What is kept of a value, and how many of the granted values that takes."""
        if weight <= max(granted, _VISIT):
            return raw, weight
        opening = _opening(raw)
        if isinstance(schema, dict) and opening == b"{":
            fields = self._fields(raw, schema)
            places = [*_places(fields, schema, path)]
            kept, used = self._share([part for _, part in places], granted)
            for (holder, part), value in zip(places, kept, strict=True):
                holder[part.path[-1]] = value
            return fields, used
        if schema is KEYS and opening == b"{" and (strings := most_strings(bytes(raw))) <= granted:
            return dict.fromkeys(msgspec.json.decode(raw, type=dict[str, Raw]), ""), strings
        if isinstance(schema, list) and opening == b"[":
            items = [each for each in msgspec.structs.astuple(_first_items().decode(raw)) if each is not None]
            most = min(_MOST_ITEMS, max(0, granted) // (2 * _VISIT))
            if len(items) > most:
                self.cuts.append(path)
            parts = [_Part(item, schema[0], (*path, at)) for at, item in enumerate(items[:most])]
            return self._share(parts, granted)
        self.cuts.append(path)
        return None, 0

    def _fields(self, raw: Raw, schema: Schema) -> dict[Any, Any]:
        """Each pass over megabytes is dear, so nested mappings come apart in one, if all are mappings."""
        if self._is_well_typed:
            try:
                return _fields_decoder(schema, is_deep=True).decode(raw)
            except msgspec.ValidationError:
                self._is_well_typed = False
        return _fields_decoder(schema, is_deep=False).decode(raw)

    def _share(self, parts: Sequence[_Part], granted: int) -> tuple[list[object], int]:
        """The lightest go first, and leave what they do not need of their share to the heavier ones."""
        kept: list[object] = [None] * len(parts)
        used = _VISIT * len(parts)
        by_weight = sorted((_rough_weight(part.raw, part.schema), at) for at, part in enumerate(parts))
        for done, (weight, at) in enumerate(by_weight):
            raw, schema, path = parts[at]
            kept[at], taken = self.fit(raw, weight, schema, path, (granted - used) // (len(parts) - done))
            used += taken
        return kept, used


def _places(fields: dict[Any, Any], schema: Any, path: Path) -> Iterator[tuple[dict[Any, Any], _Part]]:
    """Each value that is still JSON, with the mapping that holds it."""
    for key, value in fields.items():
        if isinstance(value, Raw):
            yield fields, _Part(value, schema[key], (*path, key))
        elif value:
            yield from _places(value, schema[key], (*path, key))


def _fields_decoder(schema: Schema, is_deep: bool) -> "msgspec.json.Decoder[dict[Any, Any]]":
    key = id(schema), is_deep
    if (kept := _decoders.get(key)) is None:
        # The schema stays with it, so that its id is not used again.
        kept = _decoders[key] = msgspec.json.Decoder(_fields_type(schema, is_deep)), schema
    return kept[0]


def _fields_type(schema: Any, is_deep: bool) -> Any:
    fields = {
        name: _fields_type(inner, is_deep) | None if is_deep and isinstance(inner, dict) else Raw
        for name, inner in schema.items()
    }
    return TypedDict("Fields", fields, total=False)  # type: ignore[operator]


@cache
def _first_items() -> "msgspec.json.Decoder[Any]":
    """A struct that is written as an array skips the items that it has no field for."""
    fields = [(f"item{at}", Raw, None) for at in range(_MOST_ITEMS + 1)]
    return msgspec.json.Decoder(msgspec.defstruct("Items", fields, array_like=True))
