"""Files, folders and standard input as the objects that kubectl would send."""

import io
import marshal
import os
import zlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from webhook.kube.discovery import IS_NAMESPACED, is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path
from webhook.kube.values import Object, dig, is_blank, text
from webhook.loader.files import STDIN, Input, inputs
from webhook.loader.source import Source, Unreadable
from webhook.loader.stream import UNRENDERED, trees
from webhook.loader.tree import Item, PackedItems, Places, Tree
from webhook.objects.subject import FileSubject, Origin, RepeatedKey
from webhook.output.report import Failure, PassReason, Position
from webhook.rules.typos import near_miss
from webhook.text import quote

STDIN_NAME = "<stdin>"
NO_OBJECT = Failure("no object found; give files with an apiVersion and a kind, or folders that hold some")
_IDENTITY = ("apiVersion", "kind")
# Helm's and kustomize's own files may have an apiVersion or a kind alone.
_TOOL_FILES = ("Chart.yaml", "kustomization.yaml", "kustomization.yml")
_MOST_FAILURES = 100
_NAMESPACE = Kind("", "Namespace")


class Document:
    """An object. Parts of `body` may be shared, through YAML aliases: do not change it in place."""

    __slots__ = ("_offset_of", "_place", "_places", "_repeats", "_source", "body", "file", "ignored_line")

    def __init__(self, item: Item, offset_of: Callable[[int], int], source: Source) -> None:
        self.body: Object = item[0]
        _, self._place, self._places, self._repeats = item
        self._offset_of, self._source = offset_of, source
        self.file = source.name
        # Where text begins that follows this object and that kubectl drops.
        self.ignored_line: int | None = None

    def position(self, path: Path = ()) -> Position:
        """Where the field is written, be it under an anchor. For an absent one, its nearest parent."""
        place, places = self._place, self._places
        for step in path:
            if not places or step not in places:
                break
            place, places = places[step], places.get((step,))
        return self._source.position(self._offset_of(place))

    def subject(self, default_namespace: str | None = None) -> FileSubject:
        """The object as admission would meet it."""
        api_version = self.body["apiVersion"]
        kind = Kind.of(api_version, self.body["kind"])
        namespace = text(dig(self.body, "metadata", "namespace")) or default_namespace or None
        if not IS_NAMESPACED.get(kind, True):
            # The API server drops such an object's namespace, and takes a Namespace to be in itself.
            namespace = text(dig(self.body, "metadata", "name")) if kind == _NAMESPACE else ""
        subject = FileSubject(self.body, api_version, kind, namespace)
        subject.origin = Origin(self.file, self._source.line(self._offset_of(self._place)))
        subject.ignored_line = self.ignored_line
        subject.repeated_keys = [
            RepeatedKey(path, *(self._source.line(self._offset_of(place)) for place in places))
            for path, *places in self._repeats
        ]
        return subject

    def pack(self) -> "PackedDocument":
        item = self.body, self._place, self._places, self._repeats
        return PackedDocument(
            zlib.compress(marshal.dumps(item), 1), self._offset_of, self._source, self.ignored_line
        )


class PackedDocument(NamedTuple):
    """A document that is kept for later, in about the room of its text."""

    content: bytes
    offset_of: Callable[[int], int]
    source: Source
    ignored_line: int | None

    def unpack(self) -> Document:
        document = Document(marshal.loads(zlib.decompress(self.content)), self.offset_of, self.source)
        document.ignored_line = self.ignored_line
        return document


@dataclass(frozen=True, slots=True)
class PassedOver:
    """A document that is no Kubernetes object, such as a chart's values."""

    file: str
    line: int
    reason: PassReason = PassReason.NO_OBJECT


Loaded = Document | PassedOver | Failure


def load(paths: Sequence[str], exclude: Sequence[str] = ()) -> Iterator[Loaded]:
    """Lazy: one file's text and one object are held at a time. It raises nothing for bad input."""
    for found in inputs(paths, exclude):
        if isinstance(found, Failure):
            yield found
            continue
        name = STDIN_NAME if found == (STDIN, False) else found.path
        try:
            yield from _load_file(found, name)
        except OSError as error:
            yield Failure(f"cannot read it: {error.strerror}", name)
        except Unreadable as error:
            yield Failure(error.message, name)
        except MemoryError:
            yield Failure("there is not enough memory to read it; split it", name)


def _load_file(found: Input, name: str) -> Iterator[Loaded]:
    is_stdin = found == (STDIN, False)
    with open(0 if is_stdin else found.path, "rb", io.DEFAULT_BUFFER_SIZE, closefd=not is_stdin) as stream:
        source = Source(name, stream)
    failures, has_object, stray_line = 0, False, None
    try:
        for tree in trees(source.data):
            for loaded in _unwrap(tree, source):
                yield loaded
                if isinstance(loaded, Document):
                    has_object = True
                elif isinstance(loaded, PassedOver):
                    stray_line = stray_line or loaded.line
                elif (failures := failures + 1) == _MOST_FAILURES:
                    raise Unreadable(f"reading stops here, after {_MOST_FAILURES} errors; mend those first")
    except Unreadable as error:
        yield Failure(error.message, name, None if error.place is None else source.line(error.place))
    if has_object and stray_line and not found.in_folder:
        message = "this document has no apiVersion and no kind, so kubectl refuses it; is a --- misplaced?"
        yield Failure(message, name, stray_line)


def _unwrap(tree: Tree, source: Source) -> Iterator[Loaded]:
    value, place, places, repeats = tree.root

    def line(place: int) -> int:
        return source.line(tree.offset_of(place))

    ignored_line = None if tree.ignored is None else source.line(tree.ignored)
    if value is None:
        pass
    elif fault := _identity_fault(value):
        if _is_meant_as_manifest(value) and os.path.basename(source.name) not in _TOOL_FILES:
            yield Failure(fault, source.name, line(place))
            return
        yield PassedOver(source.name, line(place))
    else:
        # To kubectl, whatever has `items` is a list.
        for item in _items(value, place, places or {}) if "items" in value else [tree.root]:
            if fault := _identity_fault(item[0]) or _list_fault(item[0]) or _template_fault(item[0]):
                yield Failure(fault, source.name, line(item[1]))
                continue
            document = Document(item, tree.offset_of, source)
            if item is not tree.root and repeats:  # The list's own slips go with its first item.
                item[3].extend(repeats)
                repeats = []
            document.ignored_line, ignored_line = ignored_line, None
            yield document
    if ignored_line:
        message = "kubectl ignores the text from here to the next ---; put --- on a line above it"
        yield Failure(message, source.name, ignored_line)


def _items(container: Object, place: int, places: Places) -> Iterator[Item]:
    items, inner = container["items"], places.get(("items",), {})
    if isinstance(items, list):
        items = [(item, inner[index], inner.get((index,)), []) for index, item in enumerate(items)]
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


def _template_fault(body: Object) -> str | None:
    """A template whose actions all stand inside strings is valid YAML."""
    return UNRENDERED if "{{" in text(dig(body, "metadata", "name")) else None


def _identity_fault(value: Any) -> str | None:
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


def _is_meant_as_manifest(value: Any) -> bool:
    if isinstance(value, list):
        return any(isinstance(item, dict) and not _identity_fault(item) for item in value)
    return isinstance(value, dict) and (
        any(key in value for key in _IDENTITY) or all(_hint(key, value) for key in _IDENTITY)
    )
