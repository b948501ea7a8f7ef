"""The `workloads` section of the config: kinds that the user declares."""

import re
from collections.abc import Collection, Mapping, Sequence
from typing import NoReturn, Protocol, Self

from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.replicas import Keys, fixed, replicas_at
from webhook.capacity.workloads import Template, WorkloadKind, WorkloadKinds
from webhook.kube.kinds import Kind
from webhook.text import quote

# These names end up in the API server's match conditions and in RBAC, so they are held to its grammar.
_LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_API_VERSION = re.compile(rf"({_LABEL}\.){{1,20}}{_LABEL}/{_LABEL}")
_KIND = re.compile("[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?")
_PLURAL = re.compile(_LABEL)
_PATH = re.compile(r"[A-Za-z0-9_][-A-Za-z0-9_]{0,62}(\.[A-Za-z0-9_][-A-Za-z0-9_]{0,62}){0,15}")
_MOST_KINDS = 100
_MOST_TEMPLATES = 20


class Entry(Protocol):
    """A value of the config file, which knows its line."""

    @property
    def is_null(self) -> bool: ...
    def fail(self, message: str) -> NoReturn: ...
    def text(self) -> str: ...
    def items(self) -> Sequence[Self]: ...
    def fields(self, known: Collection[str] | None = None, what: str = "key") -> Mapping[str, Self]: ...


def read_workloads(section: Entry | None) -> WorkloadKinds:
    """The known kinds and the declared ones."""
    declared: dict[Kind, WorkloadKind] = {}
    for entry in section.items() if section else ():
        row = _kind(entry)
        if declared.setdefault(row.kind, row) is not row:
            entry.fail(
                f"{row.kind.name} of {row.kind.group} is declared twice; list all its pods in one entry"
            )
        if len(declared) > _MOST_KINDS:
            entry.fail(f"at most {_MOST_KINDS} kinds can be declared")
    return WorkloadKinds((*KNOWN_WORKLOADS, *declared.values())) if declared else KNOWN_WORKLOADS


def _kind(entry: Entry) -> WorkloadKind:
    fields = _given(entry, ("apiVersion", "kind", "pods", "plural", "scale"))
    for name in ("apiVersion", "kind", "pods"):
        if name not in fields:
            entry.fail(f"{name} is missing; a declared kind needs apiVersion, kind and pods")
    kind = Kind.of(
        _matching(
            fields["apiVersion"], _API_VERSION, "a custom resource's apiVersion, such as example.com/v1"
        ),
        _matching(fields["kind"], _KIND, "a kind, such as Pipeline"),
    )
    listed = fields["pods"].items()
    if not 0 < len(listed) <= _MOST_TEMPLATES:
        fields["pods"].fail(
            f"list 1 to {_MOST_TEMPLATES} pod templates, such as [{{template: spec.template}}]"
        )
    templates = tuple(map(_template, listed))
    return WorkloadKind(
        kind,
        templates,
        is_recent=True,
    )


def _template(entry: Entry) -> Template:
    fields = _given(entry, ("template", "replicas", "each"))
    if "template" not in fields:
        entry.fail("template is missing; write the path of a pod template, such as spec.template")
    count = replicas_at(*_path(fields["replicas"])) if "replicas" in fields else fixed(1)
    return Template(_path(fields["template"]), count)


def _given(entry: Entry, known: Collection[str]) -> dict[str, Entry]:
    return {name: value for name, value in entry.fields(known).items() if not value.is_null}


def _path(entry: Entry) -> Keys:
    wanted = "a path: field names joined by dots, such as spec.template. For a list or a map, use `each`"
    return tuple(_matching(entry, _PATH, wanted).split("."))


def _matching(entry: Entry, grammar: re.Pattern[str], wanted: str) -> str:
    if not grammar.fullmatch(written := entry.text()):
        entry.fail(f"{quote(written)} is not {wanted}")
    return written
