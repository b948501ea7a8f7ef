"""Cutting a large review down to what can be decoded in bounded memory.

Decoded, JSON can take forty times its size, so the limit on bytes is not enough.
"""

from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, TypedDict

import msgspec
from msgspec import Raw

from webhook.admission.wire import BadReview, Decoder, as_bad_review
from webhook.engine.budget import Budget, Cut
from webhook.kube.paths import Path, format_path
from webhook.kube.schema import ANY, Schema

# A body up to this size is decoded as it comes.
SMALL_BODY = 32 << 10
MOST_VALUES = 120_000
_MOST_ITEMS = 1_000
# Looking at one value here takes about as long as decoding this many.
_VISIT = 10
_REQUEST_FIELDS = ("uid", "kind", "resource", "subResource", "namespace", "operation", "dryRun")
_OBJECTS = {("request", "object"): False, ("request", "oldObject"): True}


def slimmed(body: bytes | bytearray, decoder: Decoder, budget: Budget) -> bytes | bytearray:
    """The same review, less the fields that do not fit. The budget is told which those are."""
    weight = _weight(body)
    allowance = budget.claim_values(min(weight, MOST_VALUES))
    if weight <= allowance:
        return body
    request: Schema = {
        **dict.fromkeys(_REQUEST_FIELDS, ANY),
        "userInfo": {"username": ANY, "groups": ANY},
        "object": decoder.schema,
        "oldObject": decoder.schema,
    }
    slimmer = _Slimmer()
    with as_bad_review():
        envelope: Schema = {"apiVersion": ANY, "kind": ANY, "request": request}
        kept, _ = slimmer.fit(msgspec.json.decode(body, type=Raw), weight, envelope, (), allowance)
    if outside := [path for path in slimmer.cuts if path[:2] not in _OBJECTS]:
        raise BadReview(f"not an AdmissionReview: {format_path(outside[0]) or 'it'} is too large")
    # One for each field, however many items of a list have it.
    fields = {tuple(step for step in path if isinstance(step, str)): path for path in slimmer.cuts[::-1]}
    budget.cuts = [Cut(path[2:], _OBJECTS[str(path[0]), str(path[1])]) for path in fields.values()]
    return msgspec.json.encode(kept)


def _weight(content: bytes | bytearray | Raw) -> int:
    """No fewer than the values in this JSON."""
    text = bytes(content) if isinstance(content, Raw) else content
    return 1 if text.startswith(b'"') else 1 + len(text) - len(text.translate(None, b",[{"))


class _Slimmer:
    def __init__(self) -> None:
        self.cuts: list[Path] = []

    def fit(self, raw: Raw, weight: int, schema: Schema, path: Path, allowance: int) -> tuple[object, int]:
        """What is kept of a value, and how much of the allowance that takes."""
        if weight <= max(allowance, _VISIT):
            return raw, weight
        opening = bytes(memoryview(raw)[:1])
        if isinstance(schema, dict) and opening == b"{":
            fields = _fields_decoder(tuple(schema)).decode(raw)
            kept, used = self._share([(key, fields[key], schema[key]) for key in fields], path, allowance)
            return dict(zip(fields, kept, strict=True)), used
        if isinstance(schema, list) and opening == b"[":
            items = [each for each in msgspec.structs.astuple(_first_items().decode(raw)) if each is not None]
            most = min(_MOST_ITEMS, max(0, allowance) // (2 * _VISIT))
            if len(items) > most:
                self.cuts.append(path)
            return self._share(
                [(at, item, schema[0]) for at, item in enumerate(items[:most])], path, allowance
            )
        self.cuts.append(path)
        return None, 0

    def _share(
        self, parts: Sequence[tuple[str | int, Raw, Schema]], path: Path, allowance: int
    ) -> tuple[list[object], int]:
        """The lightest go first, and leave what they do not need of their share to the heavier ones."""
        kept: list[object] = [None] * len(parts)
        used = _VISIT * len(parts)
        by_weight = sorted((_weight(raw), at) for at, (_, raw, _) in enumerate(parts))
        for done, (weight, at) in enumerate(by_weight):
            step, raw, schema = parts[at]
            share = (allowance - used) // (len(parts) - done)
            kept[at], taken = self.fit(raw, weight, schema, (*path, step), share)
            used += taken
        return kept, used


@lru_cache(maxsize=256)
def _fields_decoder(names: tuple[str, ...]) -> "msgspec.json.Decoder[dict[str, Raw]]":
    return msgspec.json.Decoder(TypedDict("Fields", dict.fromkeys(names, Raw), total=False))  # type: ignore[operator]


@cache
def _first_items() -> "msgspec.json.Decoder[Any]":
    """A struct that is written as an array skips the items that it has no field for."""
    fields = [(f"item{at}", Raw, None) for at in range(_MOST_ITEMS + 1)]
    return msgspec.json.Decoder(msgspec.defstruct("Items", fields, array_like=True))
