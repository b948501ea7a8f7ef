"""One input as UTF-8, and the way from a byte offset to a line and column."""

import codecs
import io
import os
from contextlib import suppress
from typing import BinaryIO

from webhook.loader.kustomize import mentions_a_directive
from webhook.position import Position

LARGEST_FILE = 256 << 20
NOT_TEXT = "it is not text in UTF-8, or in UTF-16 with a byte order mark; save it as UTF-8"
_BLOCK = 1 << 16
_LONGEST_EXCERPT = 200
_TOO_LARGE = "it is over 256 MiB, the limit for one file; split it"


class Unreadable(Exception):
    """Why reading stops. `place` says where, in the terms of the reader that raised it."""

    def __init__(self, message: str, place: int | None = None) -> None:
        super().__init__(message)
        self.message, self.place = message, place


class Source:
    __slots__ = (
        "_column",
        "_line",
        "_newline",
        "_offset",
        "data",
        "has_directive",
        "has_dollar",
        "has_template",
        "is_surely_a_file",
        "name",
    )

    def __init__(self, name: str, stream: BinaryIO, is_surely_a_file: bool = False) -> None:
        self.name = name
        # As opposed to a pipe, or a program's output.
        self.is_surely_a_file = is_surely_a_file
        self.data = _read_as_utf8(stream)
        self._newline = b"\n" if b"\n" in self.data else b"\r"
        # kubectl ends the last line too, which shows in a block scalar.
        if not self.data.endswith(b"\n"):
            self.data += b"\n"
        # Without one there is no variable to look for.
        self.has_dollar, self.has_template = b"$" in self.data, b"{{" in self.data
        self.has_directive = self.has_dollar and mentions_a_directive(self.data)
        # Positions are counted from the last one, so that many findings do not make a big file quadratic.
        self._offset, self._line, self._column = 0, 1, 1

    def line(self, offset: int) -> int:
        self._move(offset)
        return self._line

    def position(self, offset: int, extent: range) -> Position:
        """`extent` is the object's text. Its line may hold other objects too, such as a Secret."""
        self._move(offset)
        return Position(
            self.name, self._line, self._column, self._excerpt(extent) if offset in extent else ""
        )

    def _move(self, offset: int) -> None:
        if (offset := min(offset, len(self.data) - 1)) == self._offset:
            return
        low, high = sorted((self._offset, offset))
        direction = 1 if offset > self._offset else -1
        if breaks := self.data.count(self._newline, low, high):
            self._line += direction * breaks
            self._column = 1 + self._characters(self.data.rfind(self._newline, 0, offset) + 1, offset)
        else:
            self._column += direction * self._characters(low, high)
        self._offset = offset

    def _characters(self, start: int, end: int) -> int:
        if end - start < _BLOCK:
            return len(self.data[start:end].decode(errors="ignore"))
        blocks = (bytes(self.data[at : min(at + _BLOCK, end)]) for at in range(start, end, _BLOCK))
        return sum(map(len, codecs.iterdecode(blocks, "utf-8", "ignore")))

    def _excerpt(self, extent: range) -> str:
        """The object's part of the current line, or of a very long one the part that matters."""
        is_cut = self._column > _LONGEST_EXCERPT // 2
        start = self._offset if is_cut else self.data.rfind(self._newline, 0, self._offset) + 1
        if self.data[start : extent.start].strip(b" \t-"):
            start, is_cut = extent.start, True
        window = self.data[start : min(start + 4 * _LONGEST_EXCERPT + 4, extent.stop)]
        text = window.partition(self._newline)[0].decode(errors="ignore").rstrip("\r\n")
        return "..." * is_cut + text[:_LONGEST_EXCERPT] + "..." * (len(text) > _LONGEST_EXCERPT)


def last_two_lines(data: bytes | bytearray, offset: int) -> str:
    """The line at `offset` and the one above it, cut short if they are long."""
    before = data[max(offset - 400, 0) : offset].split(b"\n")[-2:]
    return (b"\n".join(before) + data[offset : offset + 400].partition(b"\n")[0]).decode(errors="ignore")


def encoding_of(content: bytes) -> str:
    """As for kubectl, only a byte order mark means UTF-16."""
    return "utf-16" if content.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig"


def _size(stream: BinaryIO) -> int:
    """Or 0, where it is not known ahead."""
    return 0 if isinstance(stream, io.BytesIO) else os.fstat(stream.fileno()).st_size


def _read_as_utf8(stream: BinaryIO) -> bytearray:
    """As for kubectl, a stray byte becomes U+FFFD."""
    block = stream.read(_BLOCK)
    if len(block) == _BLOCK and _size(stream) > LARGEST_FILE:
        raise Unreadable(_TOO_LARGE)
    decoder = codecs.getincrementaldecoder(encoding_of(block))("replace")
    data, size = bytearray(decoder.decode(block, len(block) < _BLOCK).encode()), len(block)
    if b"\0" in data[:4]:
        raise Unreadable(NOT_TEXT)
    while len(block) == _BLOCK:
        block = stream.read(_BLOCK)
        if (size := size + len(block)) > LARGEST_FILE:
            raise Unreadable(_TOO_LARGE)
        data += decoder.decode(block, len(block) < _BLOCK).encode()
    # kubectl drops one CR from each line before it parses, so a file converted twice has no blank lines.
    return data.replace(b"\r\n", b"\n") if b"\r\r\n" in data else data


def searchable_content(file: str) -> bytes:
    """For a quick search for names. Empty if the file cannot be read."""
    content = b""
    if os.path.isfile(file):
        with suppress(OSError), open(file, "rb") as stream:
            content = stream.read(min(os.path.getsize(file), LARGEST_FILE))
    return content.replace(b"\0", b"")  # In UTF-16, every other byte of a name is zero.
