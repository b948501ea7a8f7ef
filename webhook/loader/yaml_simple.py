"""The quick way through a small YAML document that has only mappings, lists and scalars, as most have.

It notes no places, as only an object with a finding needs them. It refuses nothing: whatever needs a
closer look is left to `yaml_document`, which gives the same values.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import yaml
from yaml import MappingEndEvent, MappingStartEvent, ScalarEvent, SequenceEndEvent

from webhook.kube.values import Object
from webhook.loader.scalars import Scalar, plain_key, plain_value
from webhook.loader.source import Unreadable
from webhook.loader.yaml_text import BOM

# An object, and the places where it starts and ends.
Simple = tuple[Object, int, int]
_LARGEST = 64 << 10
_DEEPEST = 64


class _NotSimple(Exception):
    pass


def read_simple(data: bytearray, span: tuple[int, int]) -> Simple | None:
    start, end = span
    if end - start > _LARGEST or BOM in (content := bytes(data[start:end])) or b"\\/" in content:
        return None
    next_event: Callable[[], Any] = yaml.CBaseLoader(content).get_event
    try:
        next_event()
        next_event()
        if type(first := next_event()) is not MappingStartEvent or first.start_mark is None:
            return None
        body = _value(first, next_event, 0)
        # Each item of a list is an object, with a place of its own.
        return None if "items" in body else (body, first.start_mark.index, next_event().end_mark.index)
    except (_NotSimple, Unreadable, yaml.YAMLError):
        return None


def _value(event: Any, next_event: Callable[[], Any], depth: int) -> Any:
    # An alias has an anchor too.
    if event.anchor or event.tag or depth > _DEEPEST:
        raise _NotSimple
    if (kind := type(event)) is ScalarEvent:
        return event.value if event.style else _bare_value(event.value)
    if kind is MappingStartEvent:
        mapping = {}
        while type(event := next_event()) is ScalarEvent:
            key = event.value if event.style else _bare_key(event.value)
            if event.anchor or event.tag or key in mapping:
                raise _NotSimple
            mapping[key] = _value(next_event(), next_event, depth + 1)
        if type(event) is not MappingEndEvent:
            raise _NotSimple
        return mapping
    items = []
    while type(event := next_event()) is not SequenceEndEvent:
        items.append(_value(event, next_event, depth + 1))
    return items


@lru_cache(maxsize=1024)
def _bare_key(text: str) -> str:
    return plain_key(_ordinary(text))


@lru_cache(maxsize=1024)
def _bare_value(text: str) -> Scalar:
    return plain_value(_ordinary(text))


def _ordinary(text: str) -> str:
    if text == "<<" or "?" in text:
        raise _NotSimple
    return text
