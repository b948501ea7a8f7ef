"""The part of a file that libyaml reads, and the way from its marks back to bytes."""

import re
from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import Self

import yaml

BOM = b"\xef\xbb\xbf"
_BLOCK = 4096
_CONTINUATION_BYTES = bytes(range(0x80, 0xC0))
_DOUBLE_QUOTED = re.compile(rb'"(?:[^"\\]++|\\.)*+"', re.DOTALL)
_ESCAPE = re.compile(rb"\\(')|(\\.)", re.DOTALL)


class YamlText:
    """A stream that makes no copy of the file. A place in it is a count of characters."""

    __slots__ = (
        "_added",
        "_block_places",
        "_may_escape_a_slash",
        "_next",
        "_original",
        "data",
        "end",
        "start",
    )

    def __init__(self, data: bytearray, start: int, end: int) -> None:
        self.data, self.end = data, end
        self.start = self._next = start + len(BOM) * data.startswith(BOM, start, end)
        self._block_places: Sequence[int] = ()
        self._may_escape_a_slash = data.find(b"\\/", start, end) >= 0
        # Of a repaired text: the one in the file, and the places of the quotes that were added to it.
        self._original: Self | None = None
        self._added: list[int] = []

    def read(self, size: int) -> bytes:
        start, self._next = self._next, min(self._next + size, self.end)
        return bytes(self.data[start : self._next])

    def offset_of(self, place: int) -> int:
        """In the file."""
        if self._original is None:
            return self._own_offset(place)
        return self._original.offset_of(place - bisect_right(self._added, place - 1))

    def escapes_a_slash(self, place: int) -> bool:
        """Whether this double-quoted scalar has the one escape that libyaml takes and go-yaml does not."""
        quoted = self._may_escape_a_slash and _DOUBLE_QUOTED.search(
            self.data, self._own_offset(place), self.end
        )
        return bool(quoted and b"\\/" in quoted[0].replace(b"\\\\", b""))

    def repaired(self, error: yaml.MarkedYAMLError) -> Self | None:
        """With one scalar respelt, if it is of the two sorts that go-yaml takes and libyaml does not."""
        if error.context_mark is None or error.problem_mark is None:
            return None
        data, places = self.data, (error.context_mark.index, error.problem_mark.index)
        start, at = map(self._own_offset, places)
        added = []
        if data.startswith(b"\\'", at) and (quoted := _DOUBLE_QUOTED.match(data, start, self.end)):
            scalar, end = _ESCAPE.sub(rb"\1\2", quoted[0]).ljust(len(quoted[0])), quoted.end()
        elif error.problem == "found unexpected ':'":  # as in [host:, port]
            scalar, end = b"'" + data[start : at + 1].replace(b"'", b"''") + b"'", at + 1
            added = [places[0]] + [places[1] + 1] * (len(scalar) - (end - start) - 1)
        else:
            return None
        content = data[self.start : start] + scalar + data[end : self.end]
        text = type(self)(content, 0, len(content))
        text._original, text._added = self._original or self, self._added + added
        return text

    def _own_offset(self, place: int) -> int:
        if (
            place < _BLOCK
            and self.start + place <= self.end
            and self.data[self.start : self.start + place].isascii()
        ):
            return self.start + place
        if not self._block_places:
            blocks = (self.data[at : at + _BLOCK] for at in range(self.start, self.end - _BLOCK, _BLOCK))
            sizes = (len(block.translate(None, _CONTINUATION_BYTES)) for block in blocks)
            self._block_places = list(accumulate(sizes, initial=0))
        number = bisect_right(self._block_places, place) - 1
        start = self.start + number * _BLOCK
        # A character belongs to the block that holds its first byte.
        end = min(start + _BLOCK + 3, self.end)
        block = self.data[start:end].lstrip(_CONTINUATION_BYTES)
        before = block.decode(errors="ignore")[: place - self._block_places[number]]
        return end - len(block) + len(before.encode())
