"""Changing single values in the bytes of a YAML or JSON file.

The loader reads a transcoded copy, so its offsets are not the file's. Both have the same colons, though,
so a value is named by the number of colons up to its own.
"""

import codecs
import re
from collections.abc import Iterable
from typing import NamedTuple

from webhook.loader.document import Document
from webhook.rules.model import Change

# A key, and a scalar that has no anchor, alias or tag and ends on its line.
_KEY = re.compile(
    rb"""(?:"(?:[^"\\\n]|\\.)*+"\s*+|'(?:[^'\n]|'')*+'\s*+|[^\s&*!?"'][^\n]*?(?=:\s))(?=:)"""
    rb""":(?=\s*+(?:"[^"\\\n:]*+"|'[^'\n:]*+'(?!')|[\w+./%-]++(?:[ \t]*+[\r\n,}\]]|[ \t]++#)))"""
)
_VALUE = re.compile(r"""(\s*+)(?:(["']).*?\2|[\w+./%-]++)""")
_KIND_KEY = re.compile(r"""(?P<quote>["']?)kind(?P=quote)\s*\Z""")
_LINE_START = re.compile(r"(?P<end>\r*\n|\r)(?P<indent>[ \t-]*)\Z")
_UTF_16 = {codecs.BOM_UTF16_LE: "utf-16-le", codecs.BOM_UTF16_BE: "utf-16-be"}


class Edit(NamedTuple):
    # In the loader's text: of the field's colon, or for a new field that of the `kind` beside it.
    colon: int
    # The offset of its object.
    document: int
    change: Change


def locate(document: Document, change: Change) -> Edit | None:
    """None if the value is not a plain one that is written in this place alone."""
    offset = document.own_offset((*change.path[:-1], "kind") if change.is_new else change.path)
    key = None if offset is None else _KEY.match(document.text.source.data, offset)
    return Edit(key.end() - 1, document.offset, change) if key else None


def splice(content: bytes, loaded: bytearray, edits: Iterable[Edit]) -> bytes | None:
    """`loaded` is the loader's text of `content`. None if the two do not go together."""
    codec = _UTF_16.get(content[:2], "utf-8")
    errors = "surrogateescape" if codec == "utf-8" else "surrogatepass"
    try:
        parts = content.decode(codec, errors).split(":")
    except UnicodeError:
        return None
    if len(parts) != loaded.count(b":") + 1:
        return None
    number = counted_to = 0
    for colon, _, change in sorted(edits, key=lambda edit: edit.colon):
        number, counted_to = number + loaded.count(b":", counted_to, colon + 1), colon + 1
        if change.is_new:
            parts[number - 1] = _with_field_before_kind(parts[number - 1], parts[number], change)
        elif value := _VALUE.match(parts[number]):
            quote = value[2] or "" if isinstance(change.value, str) else ""
            parts[number] = f"{value[1]}{quote}{change.value}{quote}{parts[number][value.end() :]}"
    return ":".join(parts).encode(codec, errors)


def _with_field_before_kind(before_colon: str, after_colon: str, change: Change) -> str:
    """The new field is quoted, spaced and indented as `kind` is."""
    if (key := _KIND_KEY.search(before_colon)) is None:
        return before_colon
    lead, quote = before_colon[: key.start()], key["quote"]
    space = " " if after_colon[:1].isspace() else ""
    # A quoted key in a block mapping is rare, and the check of the result then leaves the file alone.
    is_flow = bool(quote) or lead.rstrip().endswith(("{", ","))
    line = _LINE_START.search(lead[-1000:])
    gap = line["end"] + line["indent"].replace("-", " ") if line else space
    field = f"{quote}{change.path[-1]}{quote}:{space}{quote}{change.value}{quote}"
    return f"{lead}{field}{',' * is_flow}{gap}{key[0]}"
