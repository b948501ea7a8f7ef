"""Which objects a change takes away, and from whom."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import NamedTuple

from webhook.check.removal import Removal
from webhook.kube.discovery import KNOWN_SCOPES
from webhook.kube.kinds import Kind
from webhook.kube.values import with_value
from webhook.loader.document import Document
from webhook.loader.neighbours import Neighbours
from webhook.loader.source import searchable_content

_WORD = re.compile(rb"[\w.-]+")


class Identity(NamedTuple):
    kind: Kind
    name: str
    # None if it is left open. The object then belongs with its folder.
    namespace: str | None
    folder: str = ""

    @property
    def anywhere(self) -> "Identity":
        return self._replace(folder="")


Objects = Mapping[Identity, Document]


def objects_of(neighbours: Neighbours, namespace: str | None, real: Callable[[str], str]) -> Objects:
    """`real` gives a file's absolute path in the work tree."""
    found = {}
    for each in neighbours.loaded:
        if isinstance(each, Document) and not each.is_patch and (subject := each.subject(namespace)).name:
            has_none = subject.is_cluster_scoped or not KNOWN_SCOPES.get(subject.kind, True)
            own = "" if has_none else subject.namespace
            folder = os.path.dirname(real(each.file)) if own is None and not each.text.locator else ""
            found[Identity(subject.kind, subject.name, own, folder)] = each
    return found


def under_earlier_names(objects: Objects) -> dict[Identity, Document]:
    """kustomize renames a reference only with its target, so one to a removed object stays as written."""
    found = {}
    for identity, document in objects.items():
        for name in document.text.locator.earlier_names(document) if document.text.locator else ():
            renamed = document.with_body(with_value(document.body, ("metadata", "name"), name))
            found[identity._replace(name=name)] = renamed
    return found


def removals(objects: Objects, neighbours: Neighbours) -> list[Removal]:
    """As this set would look for them."""
    output = neighbours.root.name if neighbours.root else ""
    return [
        Removal(document.subject(), identity.namespace, identity.folder or output)
        for identity, document in objects.items()
    ]


class Mentions:
    """Whatever uses an object of another kustomization has its name and its namespace in some file."""

    def __init__(self, gone: Iterable[Identity], default_namespace: str | None) -> None:
        self._wanted = set()
        for each in gone:
            namespace = "" if each.namespace == default_namespace else each.namespace or ""
            self._wanted.add(frozenset(_WORD.findall(f"{each.name} {namespace}".encode(errors="replace"))))
        self._words = frozenset[bytes]().union(*self._wanted)
        self._by_file: dict[str, frozenset[bytes]] = {}

    def are_in(self, files: Iterable[str]) -> bool:
        if not self._wanted:
            return False
        found = frozenset[bytes]().union(*map(self._in_file, files))
        return any(each <= found for each in self._wanted)

    def _in_file(self, file: str) -> frozenset[bytes]:
        if file not in self._by_file:
            self._by_file[file] = self._words.intersection(_WORD.findall(searchable_content(file)))
        return self._by_file[file]
