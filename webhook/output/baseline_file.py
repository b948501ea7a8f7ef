"""A baseline as a file: JSON with one finding on each line, sorted, so that it diffs and merges well."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any

import msgspec

from webhook.errors import Failure, UsageError
from webhook.output.baseline import Baseline
from webhook.output.examined import ObjectId, Scope
from webhook.output.identity import stable
from webhook.output.report import Recorded
from webhook.text import did_you_mean, plain, quote

VERSION = 1
_LARGEST_FILE = 256 << 20
_START = re.compile(rb'\{\s*"version": *%d,\s*(?:<{7}.*\s*)?"scope": *\{' % VERSION)
_LAST_COMMA = re.compile(r",\s*[\]}]")
_REMEDY = "restore it from version control, or make it again with --write-baseline"


class _BaselineEntry(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True, kw_only=True, gc=False):
    namespace: str = ""
    kind: str
    group: str = ""
    name: str
    rule: str
    path: str
    key: Any = None
    alias: Any = None
    size: int = 0
    copies: Annotated[int, msgspec.Meta(ge=1)] = 1


class _Scope(msgspec.Struct, forbid_unknown_fields=True, omit_defaults=True):
    # From the baseline's own folder, so that they hold in any checkout.
    paths: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    namespaces: tuple[str, ...] = ()
    clusters: tuple[str, ...] = ()


class _File(msgspec.Struct, forbid_unknown_fields=True):
    version: int
    scope: _Scope
    findings: list[_BaselineEntry]


class _Damaged(Exception):
    def __init__(self, message: str, offset: int = 0) -> None:
        super().__init__(message)
        self.offset = offset


def encode(baseline: Baseline, file: Path) -> bytes:
    paths = (
        path if path == "-" else Path(os.path.relpath(path, file.parent)).as_posix()
        for path in baseline.scope.paths
    )
    scope = _Scope(*(tuple(sorted(set(each))) for each in (paths, *baseline.scope[1:])))
    entries = (_BaselineEntry(**each.subject._asdict(), **_own_fields(each)) for each in baseline.findings)
    findings = ",".join(sorted(f"\n    {_json(entry)}" for entry in entries))
    head = f'{{\n  "version": {VERSION},\n  "scope": {_json(scope)},\n'
    return f'{head}  "findings": [{findings}\n  ]\n}}\n'.encode()


def _own_fields(finding: Recorded) -> dict[str, Any]:
    return dict(zip(Recorded._fields[1:], finding[1:], strict=True))


def _json(value: object) -> str:
    """The standard encoder, as it escapes what msgspec refuses: a lone surrogate in a name."""
    return json.dumps(msgspec.to_builtins(value))


def content_of(file: Path) -> bytes:
    with file.open("rb") as stream:
        return stream.read(_LARGEST_FILE + 1)


def starts_as_baseline(content: bytes) -> bool:
    return _START.match(content) is not None


def read(file: Path) -> Baseline:
    try:
        return decode(content_of(file), file)
    except OSError as error:
        problem = f"cannot read the baseline: {error.strerror}; --write-baseline makes one"
        raise UsageError(str(Failure(problem, str(file)))) from None


def decode(content: bytes, file: Path) -> Baseline:
    if len(content) > _LARGEST_FILE:
        raise UsageError(str(Failure("it is over 256 MiB, the limit for a baseline; split it", str(file))))
    text = content.decode(json.detect_encoding(content), "replace")
    try:
        parsed = _parse(text)
        findings = list(map(_recorded, parsed.findings))
    except _Damaged as error:
        line = len((text[: error.offset] + ".").splitlines())
        raise UsageError(str(Failure(str(error), str(file), line))) from None
    except (RecursionError, ValueError):  # The second is for a number of thousands of digits.
        problem = f"the baseline has a value that is too long or too deeply nested; {_REMEDY}"
        raise UsageError(str(Failure(problem, str(file), 1))) from None
    scope = parsed.scope
    paths = tuple(path if path == "-" else os.path.join(file.parent, path) for path in scope.paths)
    return Baseline(Scope(paths, scope.exclude, scope.namespaces, scope.clusters), findings)


def _recorded(entry: _BaselineEntry) -> Recorded:
    subject = ObjectId(entry.namespace, entry.kind, entry.group, entry.name)
    key, alias = stable(entry.key), stable(entry.alias)
    return Recorded(subject, entry.rule, entry.path, key, alias, entry.size, entry.copies)


def _parse(text: str) -> _File:
    try:
        document = json.loads(text)
    except json.JSONDecodeError as error:
        raise _not_json(text, error) from None
    if not isinstance(document, dict) or "version" not in document:
        raise _Damaged('this is no baseline, as it has no "version"; --write-baseline makes one')
    if (version := document["version"]) not in (VERSION, str(VERSION)):
        raise _Damaged(
            f"the baseline's version is {quote(version)}, and this Draftmark reads only {VERSION}; "
            "upgrade Draftmark, or delete it and make it again with --write-baseline",
            _offset_of(text, "version"),
        )
    try:
        return msgspec.convert(document, _File, strict=False)  # Some tools write 2 as 2.0.
    except msgspec.ValidationError as error:
        raise _invalid(text, str(error)) from None


def _not_json(text: str, error: json.JSONDecodeError) -> _Damaged:
    if conflict := re.search("^(<{7}|={7}|>{7})", text, re.MULTILINE):
        problem = "the baseline has a merge conflict; resolve it, or make it again with --write-baseline"
        return _Damaged(problem, conflict.start())
    if not text.strip():
        return _Damaged(f"the baseline is empty; {_REMEDY}")
    # Python 3.13 points at the comma, and older versions at the bracket.
    comma = text.rfind(",", 0, error.pos + 1)
    if comma >= 0 and (stray := _LAST_COMMA.match(text, comma)) and stray.end() > error.pos:
        return _Damaged("the baseline has a comma after its last item; remove the comma", comma)
    return _Damaged(f"the baseline is not valid JSON ({error.msg.removesuffix(' at')}); {_REMEDY}", error.pos)


def _invalid(text: str, message: str) -> _Damaged:
    """msgspec's message, with the place that it names found in the text."""
    offset, fields = 0, _File.__struct_fields__
    if place := re.search(r" - at `\$\.(\w+)(?:\[(\d+)\])?[^`]*`$", message):
        offset = _offset_of(text, place[1])
        fields = (_BaselineEntry if place[1] == "findings" else _Scope).__struct_fields__
        if place[2]:
            offset = _offset_of_item(text, offset, int(place[2]))
    hint = ""
    if unknown := re.search("unknown field `(.*?)`", message):
        hint = did_you_mean(unknown[1], fields)
        offset = _offset_of(text, unknown[1], offset)
    return _Damaged(f"the baseline is damaged: {plain(message)}{hint}; {_REMEDY}", offset)


def _offset_of(text: str, field: str, start: int = 0) -> int:
    found = re.compile(rf'"{re.escape(field)}"\s*:').search(text, start)
    return found.start() if found else start


def _offset_of_item(text: str, start: int, index: int) -> int:
    """Where an item starts in the first list from `start` on."""
    gap, decoder = re.compile(r"[\s,]*"), json.JSONDecoder()
    end = offset = text.find("[", start) + 1
    for _ in range(index + 1):
        between = gap.match(text, end)
        offset = between.end() if between else end
        end = decoder.raw_decode(text, offset)[1]
    return offset
