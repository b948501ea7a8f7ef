"""A change as a patch for `git apply` or `patch -p1`."""

import os
from collections.abc import Iterator
from difflib import Match, SequenceMatcher
from io import BytesIO

_INDENTATION = b" -\0"


class _LineByLine(SequenceMatcher[bytes]):
    """A fix only replaces a line or adds one. difflib's own search takes minutes on a long, regular file."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, (), ())
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new, added = self._old, self._new, 0
        blocks: list[Match] = []
        for index, line in enumerate(old):
            if line != new[index + added] and len(old) + added < len(new):
                added += line.strip(_INDENTATION) == new[index + added + 1].strip(_INDENTATION)
            if line != new[index + added]:
                continue
            if blocks and (blocks[-1].a + blocks[-1].size, blocks[-1].b - blocks[-1].a) == (index, added):
                blocks[-1] = blocks[-1]._replace(size=blocks[-1].size + 1)
            else:
                blocks.append(Match(index, index + added, 1))
        return [*blocks, Match(len(old), len(new), 0)]


def unified_diff(path: str, before: bytes, after: bytes) -> Iterator[bytes]:
    """Line by line, in the file's own bytes. Its name is relative to the working folder."""
    old, new = BytesIO(before).readlines(), BytesIO(after).readlines()
    name = os.fsencode(os.path.relpath(path))
    yield from (
        b"%s %s\n" % (mark, _quoted(side + name)) for mark, side in ((b"---", b"a/"), (b"+++", b"b/"))
    )
    for hunk in _LineByLine(old, new).get_grouped_opcodes():
        (_, old_start, _, new_start, _), (_, _, old_end, _, new_end) = hunk[0], hunk[-1]
        yield b"@@ -%d,%d +%d,%d @@\n" % (
            old_start + 1,
            old_end - old_start,
            new_start + 1,
            new_end - new_start,
        )
        for tag, old_from, old_to, new_from, new_to in hunk:
            yield from _marked(b" " if tag == "equal" else b"-", old[old_from:old_to])
            if tag != "equal":
                yield from _marked(b"+", new[new_from:new_to])


def _marked(mark: bytes, lines: list[bytes]) -> Iterator[bytes]:
    for line in lines:
        yield mark + line + (b"" if line.endswith(b"\n") else b"\n\\ No newline at end of file\n")


def _quoted(name: bytes) -> bytes:
    """As git writes a name that has a space, a quote or a control character."""
    escaped = b"".join(
        b"\\%03o" % byte if byte < 32 or byte in b'"\\\x7f' else bytes((byte,)) for byte in name
    )
    return name if escaped == name and b" " not in name else b'"%s"' % escaped
