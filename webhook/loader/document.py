"""An object of a file, and where each of its fields is written."""

import marshal
import zlib
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import NamedTuple

from webhook.kube.discovery import IS_NAMESPACED
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path
from webhook.kube.values import Object, dig, text
from webhook.kube.variables import variables_in
from webhook.loader.helm import template_above
from webhook.loader.kustomize import looks_like_a_patch
from webhook.loader.source import Source
from webhook.loader.tree import EXTENT, Item, Places, inside
from webhook.loader.yaml_document import read_yaml
from webhook.objects.subject import FileSubject, Origin, RepeatedKey
from webhook.position import Position

_NAMESPACE = Kind("", "Namespace")
CHANGED = "(changed by a kustomization)"


class Locator(ABC):
    """The way from a rendered object back to the repository."""

    @abstractmethod
    def position(self, rendered: "Document", path: Path) -> Position: ...

    def line(self, rendered: "Document", line_of_output: int) -> int:
        return self.position(rendered, ()).line

    def earlier_names(self, rendered: "Document") -> list[str]:
        """What it was called before each hash, prefix or suffix was added. The written name is the last."""
        return []

    def ignored_line(self, rendered: "Document") -> int | None:
        """Where text begins that follows the object and is dropped."""
        return rendered.ignored_line and self.line(rendered, rendered.ignored_line)


class Text(NamedTuple):
    """The text between two `---` lines. The items of a list share one."""

    source: Source
    offset_of: Callable[[int], int]
    # The place of its first value, if comments can stand above that.
    start: int | None
    # The places where each anchored mapping or list starts and ends.
    anchored: Sequence[tuple[int, int]]
    is_listed_patch: bool
    # As in Tree: what to read again when a place is asked for.
    span: tuple[int, int] | None = None
    # It is set for the output of kustomize or Helm.
    locator: Locator | None = None
    # The fields that a kustomization which is not rendered may change.
    changed: frozenset[Path] = frozenset()


class Document:
    """An object. Parts of `body` may be shared, through YAML aliases: do not change it in place."""

    __slots__ = ("_place", "_places", "_repeats", "body", "file", "ignored_line", "text")

    def __init__(self, item: Item, text: Text, ignored_line: int | None = None) -> None:
        self.body: Object = item[0]
        _, self._place, self._places, self._repeats = item
        self.text, self.file = text, text.source.name
        # Where text begins that follows this object and that kubectl drops.
        self.ignored_line = ignored_line

    @property
    def offset(self) -> int:
        return self.text.offset_of(self._place)

    @property
    def line(self) -> int:
        """Where it starts in its own text, which may be a program's output."""
        return self._line(self._place)

    @property
    def is_patch(self) -> bool:
        """Whether it only amends another object, so that an absent field means nothing."""
        if self.text.locator:
            return False
        return self.text.is_listed_patch or looks_like_a_patch(self.body, self.text.source.has_directive)

    @property
    def template(self) -> str:
        """The template that Helm made it from, if the text says."""
        if self.text.start is None:
            return ""
        return template_above(self.text.source.data, self.text.offset_of(self.text.start))

    @property
    def extent(self) -> range:
        """The offsets of its own text. Empty for an alias of something that is written deeper down."""
        start, end = self._all_places().get(EXTENT, (0, 0))
        return range(self.text.offset_of(start), self.text.offset_of(end))

    def variables(self) -> dict[Path, str]:
        """The values that are unknown."""
        source = self.text.source
        found = variables_in(self.body) if source.has_dollar or source.has_template else {}
        return (
            dict.fromkeys(sorted(self.text.changed, key=str), CHANGED) | found if self.text.changed else found
        )

    def position(self, path: Path = ()) -> Position:
        """Where the field is written, be it under an anchor. For an absent one, its nearest parent."""
        locator = self.text.locator
        return locator.position(self, path) if locator else self.position_in_text(path)

    def position_in_text(self, path: Path) -> Position:
        return self.text.source.position(self.text.offset_of(self._place_of(path)), self.extent)

    def own_offset(self, path: Path) -> int | None:
        """Where the key of a field that is present is written. None if that is under an anchor."""
        place = self._place_of(path)
        is_shared = any(start <= place < end for start, end in self.text.anchored)
        return None if is_shared else self.text.offset_of(place)

    def subject(self, default_namespace: str | None = None) -> FileSubject:
        """The object as admission would meet it."""
        api_version = self.body["apiVersion"]
        kind = Kind.of(api_version, self.body["kind"])
        namespace = text(dig(self.body, "metadata", "namespace")) or default_namespace or None
        if not IS_NAMESPACED.get(kind, True):
            # The API server drops such an object's namespace, and takes a Namespace to be in itself.
            namespace = text(dig(self.body, "metadata", "name")) if kind == _NAMESPACE else ""
        subject = FileSubject(self.body, api_version, kind, namespace)
        subject.origin = Origin(self.file, self.line)
        subject.ignored_line = self.ignored_line
        subject.repeated_keys = [
            RepeatedKey(path, *map(self._written_line, places)) for path, *places in self._repeats
        ]
        return subject

    def with_body(self, body: Object) -> "Document":
        return Document((body, self._place, self._places, self._repeats), self.text, self.ignored_line)

    def pack(self) -> "PackedDocument":
        content = marshal.dumps((self.body, self._place, self._places, self._repeats))
        if not self.text.span:  # Its places take more room than its values.
            # With zlib's own sizes, clearing its tables takes longer than compressing a manifest.
            packer = zlib.compressobj(1, wbits=12, memLevel=4)
            content = packer.compress(content) + packer.flush()
        return PackedDocument(content, self.text, self.ignored_line)

    def _line(self, place: int) -> int:
        return self.text.source.line(self.text.offset_of(place))

    def _written_line(self, place: int) -> int:
        line = self._line(place)
        return self.text.locator.line(self, line) if self.text.locator else line

    def _all_places(self) -> Places:
        if self._places is None and self.text.span:
            tree = read_yaml(self.text.source.data, *self.text.span)
            self._places = tree.root[2] if tree else {}
        return self._places or {}

    def _place_of(self, path: Path) -> int:
        place, places = self._place, self._all_places()
        for step in path:
            if not places or step not in places:
                break
            place, places = places[step], inside(places, step)
        return place


class PackedDocument(NamedTuple):
    """A document that is kept for later, in about the room of its text."""

    content: bytes
    text: Text
    ignored_line: int | None

    def unpack(self) -> Document:
        content = self.content if self.text.span else zlib.decompress(self.content)
        return Document(marshal.loads(content), self.text, self.ignored_line)
