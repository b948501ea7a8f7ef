"""One YAML document, from libyaml's events, with the meaning that kubectl gives them."""

import re
from typing import Any, NamedTuple

import yaml
from yaml import (
    AliasEvent,
    DocumentEndEvent,
    MappingEndEvent,
    MappingStartEvent,
    ScalarEvent,
    SequenceEndEvent,
)

from webhook.loader.scalars import (
    TAG_PREFIX,
    as_json_key,
    as_json_value,
    plain_key,
    plain_value,
    resolve_plain,
    resolve_tagged,
)
from webhook.loader.source import Unreadable, last_two_lines
from webhook.loader.tree import MERGE, NO_KEY, TOO_DEEP, Builder, Places, Tree
from webhook.loader.yaml_causes import control_character, explain
from webhook.loader.yaml_simple import Simple
from webhook.loader.yaml_text import BOM, YamlText
from webhook.text import plain

_BLANK = re.compile(rb"(?:\s++|#[^\r\n]*+|^\.\.\.(?=\s)|^%[^\r\n]*+|\x1a)*+", re.MULTILINE)
# Each repair parses the document again, so this bounds the bytes parsed.
_MOST_REREAD_BYTES = 32 << 20
# Few aliases of one long string pass kubectl's bound, which counts values.
_MOST_ALIASED_TEXT = 64 << 20


class _Anchored(NamedTuple):
    value: Any
    # With aliases expanded: its characters, and its keys and values.
    length: int
    size: int = 1
    places: Places | None = None
    height: int = 0


def read_yaml(data: bytearray, start: int, end: int) -> Tree | None:
    """The first document between these offsets, if any. An `Unreadable` from here has an offset."""
    if (joint := data.find(b"\n" + BOM, start, end)) >= 0:
        message = "kubectl takes the byte order mark on this line for text; save each part as UTF-8 with none"
        raise Unreadable(message, joint + 1)
    original = text = YamlText(data, start, end)
    for _ in range(1 + _MOST_REREAD_BYTES // (end - start + 4096)):
        try:
            return _Reader(text).read(original)
        except Unreadable as error:
            raise Unreadable(error.message, text.offset_of(error.place or 0)) from None
        except yaml.reader.ReaderError as error:
            raise Unreadable(control_character(error), original.start + error.position) from None
        except yaml.MarkedYAMLError as error:
            refusal = _refusal(error, text, original)
            if (repaired := text.repaired(error)) is None:
                break
            text = repaired
    raise refusal


def simple_tree(simple: Simple, data: bytearray, start: int, end: int) -> Tree:
    body, place = simple
    return Tree((body, place, None, []), YamlText(data, start, end).offset_of, span=(start, end))


def _refusal(error: yaml.MarkedYAMLError, text: YamlText, original: YamlText) -> Unreadable:
    problem, data = error.problem or "", original.data
    # These are noticed only further down, while the fault is where the scalar began.
    is_late = problem in ("could not find expected ':'", "found unexpected end of stream")
    mark = error.context_mark if is_late else error.problem_mark
    offset = min(text.offset_of(mark.index if mark else 0), original.end - 1)
    if "nesting depth" in problem:
        return Unreadable(TOO_DEEP, offset)
    if problem == "did not find expected <document start>" and data.startswith(b"%", original.start):
        return Unreadable("kubectl cannot read a directive such as %YAML; remove the line", original.start)
    return Unreadable(explain(error, last_two_lines(data, offset)), offset)


class _Reader:
    def __init__(self, text: YamlText) -> None:
        self._text = text
        self._builder = Builder()
        # None while the anchored value is still open.
        self._anchors: dict[str, _Anchored | None] = {}
        # By depth: the name of an open anchor, and the counts of values and of aliased text when it opened.
        self._open_anchors: dict[int, tuple[str, int, int]] = {}
        self._anchored: list[tuple[int, int]] = []
        self._aliased = self._aliased_text = 0

    def read(self, original: YamlText) -> Tree | None:
        next_event = yaml.CBaseLoader(self._text).get_event  # type: ignore[arg-type]
        builder, in_flow = self._builder, 0
        event: Any
        next_event()
        if type(next_event()) is yaml.StreamEndEvent:
            return None
        try:
            while (kind := type(event := next_event())) is not DocumentEndEvent:
                if kind is MappingEndEvent or kind is SequenceEndEvent:
                    in_flow -= in_flow > 0
                    if self._open_anchors:
                        self._close_anchor(event.end_mark.index)
                    builder.close(event.end_mark.index)
                    continue
                place = event.start_mark.index
                if kind is ScalarEvent:
                    text = event.value
                    if in_flow and "?" in text and not event.style:
                        raise Unreadable(
                            "kubectl takes no bare ? inside brackets or braces; put it in quotes"
                        )
                    if event.style or event.tag or event.anchor or text == "<<":
                        self._scalar(event, place)
                    # Nine scalars in ten are of these two sorts, and take most of a run's time.
                    elif builder.frame.key is NO_KEY:
                        builder.add_key(plain_key(text), place)
                    else:
                        builder.add(plain_value(text), place)
                elif kind is AliasEvent:
                    self._alias(event.anchor, place)
                else:
                    in_flow += event.flow_style
                    self._open({} if kind is MappingStartEvent else [], event.anchor, place)
        except Unreadable as error:
            raise Unreadable(error.message, place if error.place is None else error.place) from None
        offset_of, end = self._text.offset_of, event.end_mark.index
        is_whole = self._text is original and end == original.end - original.start
        ignored = None if is_whole else _ignored(original, offset_of(end))
        return Tree(builder.root(), offset_of, ignored, tuple(self._anchored))

    def _scalar(self, event: Any, place: int) -> None:
        value = text = event.value
        if event.style == '"' and "/" in text and self._text.escapes_a_slash(place):
            raise Unreadable("kubectl takes no \\/ in a YAML string; write / alone")
        if event.tag is not None:
            value = resolve_tagged(text, event.tag)
        elif not event.style:
            value = resolve_plain(text)
        if event.anchor is not None:
            self._anchors[event.anchor] = _Anchored(value, len(text))
        builder = self._builder
        if builder.frame.key is not NO_KEY:
            builder.add(as_json_value(value), place)
        elif text == "<<" and (event.implicit[0] or event.tag == TAG_PREFIX + "merge"):
            builder.add_key(MERGE, place)
        else:
            builder.add_key(as_json_key(value), place)

    def _open(self, value: dict[str, Any] | list[Any], anchor: str | None, place: int) -> None:
        builder = self._builder
        if builder.frame.key is NO_KEY:
            as_json_key(value)  # refuses it
        builder.open(value, place, may_shelve=anchor is None)
        if anchor is not None:
            self._anchors[anchor] = None
            self._open_anchors[len(builder.parents)] = anchor, builder.count, self._aliased_text

    def _close_anchor(self, end: int) -> None:
        builder = self._builder
        if opened := self._open_anchors.pop(len(builder.parents), None):
            (anchor, count, aliased_text), frame = opened, builder.frame
            self._anchored.append((frame.place, end))
            if self._anchors[anchor] is None:  # unless the name was taken again inside
                size = builder.count - count + 1
                length = end - frame.place + self._aliased_text - aliased_text
                self._anchors[anchor] = _Anchored(frame.value, length, size, frame.places, frame.height)

    def _alias(self, anchor: str, place: int) -> None:
        """The value is shared, not copied, but it counts as often as kubectl would copy it."""
        if anchor not in self._anchors:
            raise Unreadable(f"there is no anchor &{plain(anchor)} above, in this document; define it here")
        if (anchored := self._anchors[anchor]) is None:
            raise Unreadable(f"the anchor &{plain(anchor)} holds an alias of itself; remove the alias")
        builder, value = self._builder, anchored.value
        builder.count += anchored.size
        self._aliased += anchored.size
        if builder.count > 1_000 and self._aliased > builder.count * _largest_aliased_share(builder.count):
            raise Unreadable("its aliases expand too far, and kubectl refuses that too; use fewer")
        self._aliased_text += anchored.length
        if self._aliased_text > _MOST_ALIASED_TEXT:
            raise Unreadable("its aliases expand too far, to over 64 MiB of text; use fewer")
        if builder.frame.key is NO_KEY:
            builder.add_key(as_json_key(value), place)
        elif builder.frame.key is MERGE and isinstance(value, list):
            raise Unreadable("kubectl cannot merge an alias of a list; write <<: [*first, *second]")
        elif anchored.places is not None:
            builder.add_nested(value, place, anchored.places, anchored.height)
        else:
            builder.add(as_json_value(value), place)


def _largest_aliased_share(values: int) -> float:
    """go-yaml's bound: 99% of a document of up to 400,000 values, falling to 10% at 4,000,000."""
    return 0.99 - 0.89 * min(max(values - 400_000, 0) / 3_600_000, 1)


def _ignored(text: YamlText, offset: int) -> int | None:
    """Where more text follows the end of the document: after `...`, a closing brace, or less indentation."""
    blank = _BLANK.match(text.data, offset, text.end)
    return blank.end() if blank and blank.end() < text.end else None
