"""Files, folders and standard input as the objects that kubectl would send."""

import io
import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any, BinaryIO

from webhook.errors import Failure
from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.values import Object, dig, is_blank, mapping, text
from webhook.loader import helm
from webhook.loader.document import Document, Text
from webhook.loader.files import STDIN, Input, inputs
from webhook.loader.kustomize import KUSTOMIZATIONS
from webhook.loader.rendering.kustomizations import ListedPatches
from webhook.loader.source import NOT_TEXT, Source, Unreadable
from webhook.loader.stream import UNRENDERED, Unrendered, trees
from webhook.loader.tree import Item, PackedItems, Places, Tree, inside
from webhook.output.report import PassReason
from webhook.text import near_miss, quote

STDIN_NAME = "<stdin>"
NO_OBJECT = Failure("no object found; give files with an apiVersion and a kind, or folders that hold some")
_IDENTITY = ("apiVersion", "kind")
# Helm's and kustomize's own files may have an apiVersion or a kind alone.
_TOOL_FILES = ("Chart.yaml", "values.yaml", *KUSTOMIZATIONS)
# Beside an object, a document with one of these is a part of it that a --- has cut off.
_PARTS = ("metadata", "spec", "data")
_LOCAL_CONFIG = "config.kubernetes.io/local-config"
_MOST_FAILURES = 100
_BASELINE_START = re.compile(rb'\{\s*"version": *\d+,\s*"scope":')
# From this many files or bytes on, a second process helps to read them.
_MANY_FILES, _MANY_BYTES = 200, 1 << 20
# A larger file is not held as objects all at once.
_SMALL_FILE = 1 << 20
_BATCH_FILES, _BATCH_BYTES = 32, 128 << 10


@dataclass(frozen=True, slots=True)
class PassedOver:
    """A file or a document that holds no object to check, such as a chart's values."""

    file: str
    line: int
    reason: PassReason = PassReason.NO_OBJECT


Loaded = Document | PassedOver | Failure
# With its size, if either process may read it.
_Sized = tuple[Input | Failure, int | None]


def load(
    paths: Sequence[str], exclude: Sequence[str] = (), edited: Mapping[str, bytes] | None = None
) -> Iterator[Loaded]:
    """Lazy: of a large file, one object is held at a time. It raises nothing for bad input.

    `edited` has, by real path, content to read in the place of what is on disk.
    """
    return load_inputs(list(inputs(paths, exclude)), edited)


def load_inputs(
    everything: Sequence[Input | Failure], edited: Mapping[str, bytes] | None = None
) -> Iterator[Loaded]:
    patches = ListedPatches(
        each.path for each in everything if isinstance(each, Input) and each.path != STDIN
    )
    load_one = partial(_load_input, patches, edited)
    sized = [(found, _size_if_small(found)) for found in everything]
    if len(sized) < _MANY_FILES and (len(sized) < 2 or sum(size or 0 for _, size in sized) < _MANY_BYTES):
        for found in everything:
            yield from load_one(found, None)
        return
    from webhook.loader.ahead import work_ahead

    with work_ahead(partial(_load_small, load_one), _batches(sized)) as results:
        for found, loaded in zip(everything, chain.from_iterable(results), strict=True):
            yield from load_one(found, None) if loaded is None else loaded


def _size_if_small(found: Input | Failure) -> int | None:
    """None also for a stream, which can be read only once."""
    if isinstance(found, Failure) or found.path == STDIN or found.passed_over:
        return None
    try:
        status = os.stat(found.path)
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) and status.st_size <= _SMALL_FILE else None


def _batches(files: Iterable[_Sized]) -> Iterator[list[_Sized]]:
    batch, total = [], 0
    for found, size in files:
        batch.append((found, size))
        total += size or 0
        if len(batch) == _BATCH_FILES or total >= _BATCH_BYTES:
            yield batch
            batch, total = [], 0
    if batch:
        yield batch


def _load_small(
    load_one: Callable[[Input | Failure, bytes], Iterator[Loaded]], batch: Sequence[_Sized]
) -> list[list[Loaded] | None]:
    """All are read before any is parsed, as a system call slows down the code that follows it."""
    contents = [(found, _content(found, size)) for found, size in batch]
    return [None if content is None else [*load_one(found, content)] for found, content in contents]


def _content(found: Input | Failure, size: int | None) -> bytes | None:
    if size is not None and isinstance(found, Input):
        with suppress(OSError), open(found.path, "rb", buffering=0) as stream:
            # It may have changed since, and a file of /proc misstates its size.
            if len(content := stream.read(size + 1)) == size:
                return content
    return None


def _load_input(
    patches: ListedPatches, edited: Mapping[str, bytes] | None, found: Input | Failure, content: bytes | None
) -> Iterator[Loaded]:
    """`content` is that of the file, if it has been read already."""
    if isinstance(found, Failure):
        yield found
        return
    is_patch = found.path in patches
    if found.passed_over or (is_patch and found.in_folder):
        yield PassedOver(found.path, 1, found.passed_over or PassReason.PATCH)
        return
    name = STDIN_NAME if found.path == STDIN else found.path
    try:
        if edited:
            content = edited.get(os.path.realpath(found.path), content)
        yield from _load_file(found, name, is_patch, content)
    except OSError as error:
        yield Failure(f"cannot read it: {error.strerror}", name)
    except Unreadable as error:
        yield Failure(error.message, name)
    except MemoryError:
        yield Failure("there is not enough memory to read it; split it", name)


def documents_in(content: bytes) -> Iterator[Document]:
    """The objects that can be read of one file's content."""
    with suppress(Unreadable):
        everything = _load_text(Source("", io.BytesIO(content)), in_folder=False, is_patch=False)
        yield from (each for each in everything if isinstance(each, Document))


def load_output(name: str, content: bytes) -> Iterator[Loaded]:
    """What kustomize or Helm printed."""
    try:
        yield from _load_text(Source(name, io.BytesIO(content)), in_folder=True, is_patch=False)
    except Unreadable as error:
        yield Failure(error.message, name)


def _open(path: str, content: bytes | None) -> BinaryIO:
    if content is not None:
        return io.BytesIO(content)
    return open(0 if path == STDIN else path, "rb", io.DEFAULT_BUFFER_SIZE, closefd=path != STDIN)


def _load_file(found: Input, name: str, is_patch: bool, content: bytes | None) -> Iterator[Loaded]:
    with _open(found.path, content) as stream:
        try:
            source = Source(name, stream, is_surely_a_file=found.in_folder)
        except Unreadable as error:
            if not (found.in_folder and error.message == NOT_TEXT):
                raise
            stream.seek(0)
            if _mentions_api_version(stream.read()):
                raise
            yield PassedOver(name, 1, PassReason.UNPARSABLE)
            return
    if found.in_folder and helm.is_repository_index(name, source.data):
        yield PassedOver(name, 1, PassReason.HELM_INDEX)
    elif found.in_folder and _BASELINE_START.match(source.data) and b'"apiVersion":' not in source.data:
        yield PassedOver(name, 1, PassReason.NO_OBJECT)  # Our own baseline, which is slow to parse.
    else:
        yield from _load_text(source, found.in_folder, is_patch)


def _load_text(source: Source, in_folder: bool, is_patch: bool) -> Iterator[Loaded]:
    failures, has_object, name = 0, False, source.name
    stray_line = cut_line = None
    try:
        for tree in trees(source.data):
            for loaded in _unwrap(tree, source, in_folder, is_patch):
                yield loaded
                if isinstance(loaded, Document):
                    has_object = True
                elif isinstance(loaded, PassedOver):
                    if loaded.reason in (PassReason.TEMPLATE, PassReason.LOCAL_CONFIG):
                        continue
                    stray_line = stray_line or loaded.line
                    if not is_patch and any(part in mapping(tree.root[0]) for part in _PARTS):
                        cut_line = cut_line or loaded.line
                elif (failures := failures + 1) == _MOST_FAILURES:
                    raise Unreadable(f"reading stops here, after {_MOST_FAILURES} errors; mend those first")
    except Unreadable as error:
        if in_folder and not _mentions_api_version(source.data):
            yield PassedOver(name, 1, PassReason.UNPARSABLE)
        elif in_folder and isinstance(error, Unrendered):
            yield PassedOver(name, source.line(error.place or 0), PassReason.TEMPLATE)
        elif not (has_object or stray_line) and helm.starts_with_messages(source.data):
            yield Failure(helm.OWN_MESSAGES, name, 1)
        else:
            yield Failure(error.message, name, None if error.place is None else source.line(error.place))
    if has_object and stray_line:
        if helm.starts_with_messages(source.data):
            yield Failure(helm.OWN_MESSAGES, name, stray_line)
        elif cut_line or not in_folder:
            problem = "this document has no apiVersion and no kind, so kubectl refuses it"
            yield Failure(f"{problem}; is a --- misplaced?", name, cut_line or stray_line)


def _mentions_api_version(content: bytes | bytearray) -> bool:
    """In any case, and also in UTF-16 or UTF-32 that lacks its byte order mark."""
    return re.search(rb"apiversion(?!s)", content.replace(b"\0", b"").lower()) is not None


def _unwrap(tree: Tree, source: Source, in_folder: bool, is_patch: bool) -> Iterator[Loaded]:
    value, place, places, repeats = tree.root

    def line(place: int) -> int:
        return source.line(tree.offset_of(place))

    ignored_line = None if tree.ignored is None else source.line(tree.ignored)
    if value is None:
        pass
    elif fault := _identity_fault(value):
        is_excused = is_patch or os.path.basename(source.name) in _TOOL_FILES or helm.is_values(source.name)
        if not is_excused and _is_meant_as_manifest(value, in_folder):
            yield Failure(fault, source.name, line(place))
            return
        yield PassedOver(source.name, line(place), PassReason.PATCH if is_patch else PassReason.NO_OBJECT)
    else:
        start = None if tree.is_json else place
        around = Text(source, tree.offset_of, start, tree.anchored, is_patch, tree.span)
        # To kubectl, whatever has `items` is a list.
        for item in _items(value, place, places or {}) if "items" in value else [tree.root]:
            if reason := _reason_to_pass_over(item[0], in_folder):
                yield PassedOver(source.name, line(item[1]), reason)
                continue
            if fault := _identity_fault(item[0]) or _list_fault(item[0]) or _template_fault(item[0]):
                yield Failure(fault, source.name, line(item[1]))
                continue
            document = Document(item, around)
            if item is not tree.root and repeats:  # The list's own slips go with its first item.
                item[3].extend(repeats)
                repeats = []
            document.ignored_line, ignored_line = ignored_line, None
            yield document
    if ignored_line:
        message = "kubectl ignores the text from here to the next ---; put --- on a line above it"
        if in_folder and not _mentions_api_version(source.data):
            raise Unreadable(message, tree.ignored)
        yield Failure(message, source.name, ignored_line)


def _items(container: Object, place: int, places: Places) -> Iterator[Item]:
    items, inner = container["items"], inside(places, "items")
    if isinstance(items, list):
        items = [(item, inner[index], inside(inner, index), []) for index, item in enumerate(items)]
    elif not isinstance(items, PackedItems):
        is_dropped = items is None and not container["kind"].endswith("List")
        items = [] if is_dropped else [(container, places.get("items", place), None, [])]
    # The items of a JobList may leave out what they are.
    implied = {"apiVersion": container["apiVersion"], "kind": container["kind"].removesuffix("List")}
    for value, *rest in items:
        if isinstance(value, dict) and implied["kind"] and not any(text(value.get(key)) for key in _IDENTITY):
            value = value | implied
        yield value, *rest


def _list_fault(body: Object) -> str | None:
    if "items" in body:
        if isinstance(body["items"], list):
            return "kubectl cannot read a list inside a list; move its items to the outer one"
        return f"items is {quote(body['items'])}; write a list of objects, or []"
    if body["kind"] == "List" and is_built_in_group(Kind.of(body["apiVersion"], "").group):
        return f"this List has no items{_hint('items', body)}; add them"
    return None


def _reason_to_pass_over(body: Object, in_folder: bool) -> PassReason | None:
    # It is input for kustomize or kpt, which leave it out of what they deploy.
    if dig(body, "metadata", "annotations", _LOCAL_CONFIG) not in (None, False, "false"):
        return PassReason.LOCAL_CONFIG
    return PassReason.TEMPLATE if in_folder and _template_fault(body) else None


def _template_fault(body: Object) -> str | None:
    """A template whose actions all stand inside strings is valid YAML."""
    return UNRENDERED if "{{" in text(dig(body, "metadata", "name")) else None


def _is_run_together(value: Any) -> bool:
    """With no plain space after its colons, a whole manifest reads as one string."""
    return isinstance(value, str) and value.startswith(("apiVersion:", "kind:"))


def _identity_fault(value: Any) -> str | None:
    if _is_run_together(value):
        return "this reads as one string; put a space, and not a no-break space (U+00A0), after each colon"
    if not isinstance(value, dict):
        return f"{quote(value)} is not an object; put --- between objects, or use the items of a kind: List"
    for key in _IDENTITY:
        if is_blank(value.get(key)):
            return f"{key} is not set{_hint(key, value)}, so kubectl refuses the object; set it"
        if not isinstance(value[key], str):
            return f"{key} is not a string, so kubectl refuses the object; write a name"
    return None


def _hint(wanted: str, body: Object) -> str:
    slip = next((key for key in body if key != wanted and near_miss(key, (wanted,))), None)
    return "" if slip is None else f" (found {quote(slip)}; did you mean {quote(wanted)}?)"


def _is_meant_as_manifest(value: Any, in_folder: bool) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and not _identity_fault(item) for item in value)
    if not isinstance(value, dict):
        return _is_run_together(value)
    signs = sum(bool(key in value or _hint(key, value)) for key in _IDENTITY)
    if signs == 1 and any(key in value for key in _IDENTITY):
        # Other tools use these keys too: Drone's `kind: pipeline`, Grafana's `apiVersion: 1`.
        return not in_folder or any(key in value for key in ("metadata", "spec", "items"))
    return signs == len(_IDENTITY)
