"""The quick way through a YAML document that has only mappings, lists and scalars, as most have.

ryaml builds the values, by the rules of YAML 1.1, and they are kept only where kubectl surely reads the same.
No places are noted, as only an object with a finding needs them. Nothing is refused here: whatever needs a
closer look is left to `yaml_document`.
"""

import re
from functools import lru_cache
from typing import Any

import ryaml
import yaml

from webhook.kube.values import INT64_MAX, Object
from webhook.loader.scalars import resolve_plain
from webhook.loader.tree import MOST_VALUES
from webhook.loader.yaml_text import BOM

# An object, and the place where it starts.
Simple = tuple[Object, int]
# More than the API server takes of one object.
_LARGEST = 4 << 20
_DEEPEST = 64
# The start and the end of the stream, and of the document.
_OUTER_EVENTS = 4
_BEFORE_FIRST_KEY = re.compile(rb"(?:---\r?\n)?(?: *+(?:#[\t -~]*+)?\r?\n)*+(?=[A-Za-z])")
# kubectl reads the first two otherwise. Each item of a list is an object, with a place of its own.
_UNUSUAL = (BOM, b"\\/", b"\nitems:")
# The last bytes of ASCII's and Unicode's line breaks.
_BREAKS = rb"\n\r\x85\xa8\xa9"
_DOCUMENT_END = re.compile(rb"\.\.\.(?<=[%b]...)" % _BREAKS)
# The byte just matched may start a value. Each pattern starts with one rare byte, as that is found quickly.
_STARTS_A_VALUE = rb"(?:(?<=[-:? \t%b][ \t].)|(?<=[%b].))" % (_BREAKS, _BREAKS)
_STARTS_AN_ITEM = rb"(?:(?<=[\[{,:].)|(?<=[\[{,][ \t].))"
_ANCHOR_OR_TAG = [re.compile(each + _STARTS_A_VALUE) for each in (rb"&(?=[\w-])", b"!")]
_ANCHOR_OR_TAG_IN_BRACKETS = [re.compile(each + _STARTS_AN_ITEM) for each in (rb"&(?=[\w-])", b"!")]
_FILLED_BRACKETS = [re.compile(each + _STARTS_A_VALUE) for each in (rb"\[(?!\])", rb"\{(?!\})")]
# As in 1:30, which is text to kubectl.
_BASE_60 = re.compile(rb":(?<=[0-9_]:)[0-5]?[0-9](?![\w.:/'\"-])")
_MAY_START_NO_TEXT = frozenset("0123456789+-.yYnN")
_LONGEST_CACHED = 256


class _NotSimple(Exception):
    pass


def read_simple(data: bytearray, span: tuple[int, int]) -> Simple | None:
    start, end = span
    if end - start > _LARGEST:
        return None
    content = bytes(data[start:end])
    preamble = _BEFORE_FIRST_KEY.match(content)
    if preamble is None or _may_be_misread(content):
        return None
    try:
        # libyaml only counts here, which is quick. It also refuses what is nested too deeply for ryaml.
        written = yaml.cyaml.CParser(content).raw_parse()  # type: ignore[attr-defined]
        body = ryaml.loads(content) if written < MOST_VALUES else None
        # Of a key that is repeated or merged, some events leave no trace.
        if type(body) is dict and "items" not in body and _events(body, 0) + _OUTER_EVENTS == written:
            return body, preamble.end()
    except (_NotSimple, OverflowError, ValueError, yaml.YAMLError):
        pass
    return None


def _may_be_misread(content: bytes) -> bool:
    """Whether it has syntax that needs the full reader, and that leaves no trace in ryaml's values."""
    if any(map(content.__contains__, _UNUSUAL)) or _BASE_60.search(content):
        return True
    if b"..." in content and _DOCUMENT_END.search(content):
        return True
    # kubectl takes no bare ? in brackets.
    is_unusual_in_brackets = b"?" in content
    if b"&" in content or b"!" in content:
        if _has(_ANCHOR_OR_TAG, content):
            return True
        is_unusual_in_brackets |= _has(_ANCHOR_OR_TAG_IN_BRACKETS, content)
    return is_unusual_in_brackets and _has(_FILLED_BRACKETS, content)


def _has(patterns: list[re.Pattern[bytes]], content: bytes) -> bool:
    return any(each.search(content) for each in patterns)


def _events(collection: Any, depth: int) -> int:
    """How many events of the parser make it. It raises _NotSimple for what kubectl may read otherwise."""
    if depth > _DEEPEST:
        raise _NotSimple
    count, values = 2 + len(collection), collection
    if type(collection) is dict:
        count, values = count + len(collection), collection.values()
        if not all(map(_is_surely_text_cached, collection)):
            raise _NotSimple
    for value in values:
        kind = type(value)
        if kind is str:
            if value[:1] in _MAY_START_NO_TEXT:
                is_text = _is_surely_text if len(value) > _LONGEST_CACHED else _is_surely_text_cached
                if not is_text(value):
                    raise _NotSimple
        elif kind is dict or kind is list:
            count += _events(value, depth + 1) - 1
        elif not (kind is bool or value is None or (kind is int and abs(value) <= INT64_MAX)):
            raise _NotSimple
    return count


def _is_surely_text(value: object) -> bool:
    """Whether kubectl also reads as text what ryaml gave as text. Any quotes are lost by now.

    It does if the text needs no quotes, or if ryaml too needs them, which shows that they were there.
    """
    return type(value) is str and (type(resolve_plain(value)) is str or type(ryaml.loads(value)) is not str)


_is_surely_text_cached = lru_cache(maxsize=1024)(_is_surely_text)
