"""Cutting a file into documents where kubectl does, which is not where the YAML standard does."""

import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain

from webhook.loader.json_stream import NotJson, read_json, refuse_leading_comment
from webhook.loader.source import Unreadable, last_two_lines
from webhook.loader.tree import Tree
from webhook.loader.yaml_document import read_yaml, simple_tree
from webhook.loader.yaml_simple import Simple, read_simple

# kubectl looks for the brace in the first 4,096 bytes.
_JSON_START = re.compile(rb"\s{0,4095}\{")
_JSON_END = re.compile(rb"[ \t\r\n]*+\Z")
_MEANT_AS_JSON = re.compile(rb'\s*+(?:\{\s*+"|[,\]}])')
_COMMENT_START = re.compile(rb"\s*+/[/*]")
_REST_OF_LINE = re.compile(rb"[ \t\r]*+\n?")
_SEPARATOR = re.compile(rb"---(?:[ \t\r\f\v]|\xc2[\x85\xa0])*+(?:#[^\n]*+)?\n")
# Double braces or Jinja's `{%` outside quotes and comments, or anywhere with one of Helm's words.
# Or a value that starts with a placeholder for sed, such as %ZONE%.
_TEMPLATE_ACTION = re.compile(
    r"""^[^\n"'#]*?\{[{%]|\{\{[^\n]*?(?:\.(?:Values|Release|Chart|Files|Capabilities)\b|include )"""
    r"""|[-:] (?:%[A-Z_]\w*%|@[A-Z_]\w*@)""",
    re.MULTILINE,
)
# From this many bytes and documents on, a second process is worth its start.
_LONG_STREAM, _MANY_DOCUMENTS = 128 << 10, 200
_BATCH = 16
UNRENDERED = "this is a template, not yet YAML; render it first, as in `helm template . | draftmark check -`"


class Unrendered(Unreadable):
    """The syntax error is at a template's action."""


def trees(data: bytearray) -> Iterator[Tree]:
    """Each document, up to the first that cannot be read: `Unreadable` then has its offset."""
    refuse_leading_comment(data)
    start, count = 0, 0
    json_error = None
    if _JSON_START.match(data):
        try:
            while not _JSON_END.match(data, start):
                tree, start = read_json(data, start)
                count += 1
                yield tree
            return
        except NotJson as error:
            # After two values kubectl no longer tries YAML, and a comment after one is no YAML object.
            if count > 1 or (count and _COMMENT_START.match(data, start)):
                raise
            json_error = error.with_traceback(None)
        if rest := _REST_OF_LINE.match(data, start):
            start = rest.end()
    try:
        for span, simple in _simple_documents(data, start):
            if found := simple_tree(simple, data, *span) if simple else read_yaml(data, *span):
                yield found
            json_error = None
    except Unreadable as error:
        # Only the lines at fault count: valid manifests hold templates in their strings.
        if _TEMPLATE_ACTION.search(last_two_lines(data, error.place or 0)):
            raise Unrendered(UNRENDERED, error.place) from None
        if json_error and _MEANT_AS_JSON.match(data, start):
            raise json_error from None
        raise


def _simple_documents(data: bytearray, start: int) -> Iterator[tuple[tuple[int, int], Simple | None]]:
    """Each span, with its object if it is a simple one. A second process helps with a long stream."""
    spans = _spans(data, start)
    if len(data) >= _LONG_STREAM and data.count(b"\n---") >= _MANY_DOCUMENTS:
        from webhook.loader.ahead import in_batches, work_ahead

        batches = in_batches(_spans_before_a_fault(data, start), _BATCH)
        with work_ahead(lambda batch: [read_simple(data, span) for span in batch], batches) as results:
            for simple in chain.from_iterable(results):
                yield next(spans), simple
    for span in spans:
        yield span, read_simple(data, span)


def _spans_before_a_fault(data: bytearray, start: int) -> Iterator[tuple[int, int]]:
    """For reading ahead: the fault must wait for its turn."""
    with suppress(Unreadable):
        yield from _spans(data, start)


def _spans(data: bytearray, start: int) -> Iterator[tuple[int, int]]:
    """Every line that begins with three dashes ends a document, even inside a quoted string."""
    dashes = start if data.startswith(b"---", start) else _next_dashes(data, start)
    while dashes < len(data):
        separator = _SEPARATOR.match(data, dashes)
        if separator is None:
            raise Unreadable("kubectl takes only a comment after ---; move the rest to the next line", dashes)
        if dashes > start:
            yield start, dashes
            start = separator.end()
        dashes = _next_dashes(data, separator.end() - 1)
    if start < len(data):
        yield start, len(data)


def _next_dashes(data: bytearray, start: int) -> int:
    return data.find(b"\n---", start) + 1 or len(data)
