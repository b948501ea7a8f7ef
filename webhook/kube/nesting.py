"""JSON that the API server accepts and that is nested too deeply for Python.

Anyone who may write an object can nest its `managedFields` 10,000 levels deep.
"""

import re
from array import array
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import TypeVar

from msgspec import Raw

_T = TypeVar("_T")
_Json = TypeVar("_Json", bound=bytes | bytearray | Raw)
# No rule reads this far down.
_KEPT_LEVELS = 100
# The API server's limit, with room for the review or the list around an object.
_MOST_LEVELS = 10_010
_CHUNK_BYTES = 32 << 10
# As signed bytes: how each character changes the depth.
_STEPS = bytes(1 if byte in b"[{" else 255 if byte in b"]}" else 0 for byte in range(256))
# In a string of depths, what lies inside a container below the kept levels, unless it is short.
_TOO_DEEP = re.compile(f"\\x{_KEPT_LEVELS:02x}\\x{_KEPT_LEVELS + 1:02x}([^\\x{_KEPT_LEVELS:02x}]{{200,}})")


def at_any_depth(decode: Callable[[_Json | bytes], _T], content: _Json) -> _T:
    """Raises RecursionError only for JSON that no API server would send."""
    try:
        return decode(content)
    except RecursionError:
        return decode(flattened(bytes(content)))


def flattened(content: bytes) -> bytes:
    """The same JSON, with its deepest lists and mappings emptied."""
    kept, start = [], 0
    for inside in _TOO_DEEP.finditer(_depths(content)):
        kept.append(content[start : inside.start(1)])
        start = inside.end(1)
    return b"".join([*kept, content[start:]])


def _depths(content: bytes) -> str:
    """The depth after each byte, as a string to search: a loop over megabytes would take seconds."""
    parts, depth = [], 0
    for chunk in _without_strings(content):
        levels = [*accumulate(array("b", chunk.translate(_STEPS)), initial=depth)][1:]
        if min(levels) < 0 or max(levels) > _MOST_LEVELS:
            raise RecursionError
        parts.append(str(array("H", levels), "utf-16"))
        depth = levels[-1]
    return "".join(parts)


def _without_strings(content: bytes) -> Iterator[bytes]:
    """It comes in chunks, with zeros in place of the text between quotes."""
    unescaped, is_inside = content.replace(b"\\\\", b"__").replace(b'\\"', b"__"), False
    for start in range(0, len(unescaped), _CHUNK_BYTES):
        pieces = unescaped[start : start + _CHUNK_BYTES].split(b'"')
        quoted = slice(not is_inside, None, 2)
        pieces[quoted] = map(bytes, map(len, pieces[quoted]))
        yield b'"'.join(pieces)
        is_inside ^= len(pieces) % 2 == 0
