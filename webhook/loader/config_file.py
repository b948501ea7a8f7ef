"""Reading the config file.

Scalars are taken as written and converted by where they stand, so `off` is a mode and the label
`1.10` stays "1.10", whatever YAML would make of them.
"""

from collections.abc import Collection, Iterator
from itertools import count
from pathlib import Path
from typing import NoReturn

import yaml

from webhook.config import PROFILES, Config, Exemptions
from webhook.errors import UsageError
from webhook.kube.nodes import TAINT_EFFECTS, Capacity, NodeShape, Taint, resource_fault
from webhook.kube.quantity import ACCEPTED_FORMS, parse_quantity
from webhook.kube.values import integer
from webhook.loader.config_workloads import read_workloads
from webhook.loader.scalars import resolve_plain
from webhook.loader.source import NOT_TEXT, encoding_of
from webhook.loader.yaml_causes import control_character, explain
from webhook.rules.model import Mode
from webhook.rules.registry import RULES_BY_ID
from webhook.text import did_you_mean, plain, printable, quote

_LARGEST_FILE = 1 << 20
# Of keys and values, with aliases followed.
_MOST_VISITS = 300_000
_TOO_DEEP = "nested too deeply to be a config"


def load_config(path: Path | None) -> Config:
    return Config() if path is None else parse_config(read_config(path), str(path))


def read_config(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        raise UsageError(f"cannot read the config {printable(str(path))}: {error.strerror}") from None
    if len(content) > _LARGEST_FILE:
        raise UsageError(f"the config {printable(str(path))} is over 1 MiB; is it the right file?")
    return content


def parse_config(content: str | bytes, name: str) -> Config:
    # A comment may be in any encoding. A value that did not decode is refused where it is read.
    text = content if isinstance(content, str) else content.decode(encoding_of(content), "replace")
    if "\0" in text[:4]:
        raise UsageError(f"{printable(name)}: {NOT_TEXT}")
    try:
        documents = [
            _Entry(node, printable(name), count()) for node in yaml.compose_all(text, yaml.CSafeLoader)
        ]
        documents = [document for document in documents if not document.is_null]
        if len(documents) > 1:
            documents[1].fail("a second YAML document starts here; the config is one document")
        return _config(documents[0]) if documents else Config()
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in (error.problem or ""):
            raise UsageError(printable(f"{name}: {_TOO_DEEP}")) from None
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        cause = explain(error, "\n".join(text.split("\n")[:line][-2:]))
        raise UsageError(printable(f"{name}:{line}: {cause}")) from None
    except yaml.reader.ReaderError as error:
        line = text.encode().count(b"\n", 0, error.position) + 1
        raise UsageError(printable(f"{name}:{line}: {control_character(error)}")) from None
    except RecursionError:
        raise UsageError(printable(f"{name}: {_TOO_DEEP}")) from None


class _Entry:
    """A YAML node that knows where it is, for error messages."""

    def __init__(self, node: yaml.Node, file: str, visits: Iterator[int], path: str = "") -> None:
        self._node, self._file, self._visits, self._path = node, file, visits, path
        if next(visits) > _MOST_VISITS:
            self.fail("its aliases expand too far; use fewer")

    def _at(self, node: yaml.Node, path: str) -> "_Entry":
        return _Entry(node, self._file, self._visits, path)

    def fail(self, message: str) -> NoReturn:
        where = f"{self._path}: " if self._path else ""
        raise UsageError(f"{self._file}:{self._node.start_mark.line + 1}: {where}{message}")

    @property
    def is_null(self) -> bool:
        return self._node.tag.endswith(":null")

    def text(self) -> str:
        if not isinstance(self._node, yaml.ScalarNode):
            self.fail("expected a single value")
        if "\ufffd" in self._node.value:
            self.fail(f"{quote(self._node.value)} is not UTF-8 text; save it as UTF-8")
        return "" if self.is_null else str(self._node.value)

    def choice(self, what: str, choices: Collection[str]) -> str:
        if (value := self.text()) not in choices:
            hint = did_you_mean(value, choices)
            options = (
                f"; use one of {', '.join(choices)}" if len(choices) < 8 else "; `draftmark rules` lists them"
            )
            self.fail(f"unknown {what} {quote(value)}{hint}{options}")
        return value

    def items(self) -> list["_Entry"]:
        if self.is_null:
            return []
        if not isinstance(self._node, yaml.SequenceNode):
            self.fail("expected a list, such as [a, b]")
        return [self._at(node, f"{self._path}[{index}]") for index, node in enumerate(self._node.value)]

    def fields(self, known: Collection[str] | None = None, what: str = "key") -> dict[str, "_Entry"]:
        merged: dict[str, _Entry] = {}
        own: dict[str, _Entry] = {}
        for key, value in self._pairs():
            if key._node.tag.endswith(":merge"):
                for source in value.items() if isinstance(value._node, yaml.SequenceNode) else [value]:
                    merged = source.fields(known, what) | merged
                continue
            name = key.text() if known is None else key.choice(what, known)
            if name in own:
                key.fail(f"{quote(name)} is also on line {own[name]._node.start_mark.line + 1}; keep one")
            own[name] = self._at(value._node, f"{self._path}.{plain(name)}".lstrip("."))
        return merged | own

    def _pairs(self) -> Iterator[tuple["_Entry", "_Entry"]]:
        if self.is_null:
            return
        if not isinstance(self._node, yaml.MappingNode):
            self.fail("expected a mapping of keys to values")
        for key, value in self._node.value:
            yield self._at(key, self._path), self._at(value, self._path)


def _config(root: _Entry) -> Config:
    fields = _set(root.fields(("profile", "rules", "exempt", "capacity", "workloads")))
    return Config(
        profile=fields["profile"].choice("profile", PROFILES) if "profile" in fields else "default",
        rules=_modes(fields["rules"]) if "rules" in fields else {},
        exempt=_exemptions(fields["exempt"]) if "exempt" in fields else Exemptions(),
        capacity=_capacity(fields["capacity"]) if "capacity" in fields else Capacity(),
        workload_kinds=read_workloads(fields.get("workloads")),
    )


def _set(fields: dict[str, _Entry]) -> dict[str, _Entry]:
    return {name: entry for name, entry in fields.items() if not entry.is_null}


def _modes(section: _Entry) -> dict[str, Mode]:
    modes = {}
    for rule_id, entry in section.fields(RULES_BY_ID, "rule").items():
        # Helm and kustomize rewrite an unquoted `off` as `false`.
        is_off = entry.text().lower() in ("off", "false")
        modes[rule_id] = Mode.OFF if is_off else Mode(entry.choice("mode", RULES_BY_ID[rule_id].modes))
    return modes


def _exemptions(section: _Entry) -> Exemptions:
    fields = section.fields(("namespaces", "users", "groups"))
    return Exemptions(
        **{name: tuple(item.text() for item in entry.items()) for name, entry in fields.items()}
    )


def _capacity(section: _Entry) -> Capacity:
    fields = _set(section.fields(("maxNodesPerWorkload", "nodes")))
    budget = None
    if entry := fields.get("maxNodesPerWorkload"):
        budget = integer(resolve_plain(entry.text()))
        if budget is None or budget < 1:
            entry.fail(f"{quote(entry.text())} is not a number of nodes; write a whole number, 1 or more")
    shapes: dict[str, NodeShape] = {}
    for index, entry in enumerate(fields["nodes"].items() if "nodes" in fields else []):
        shape = _node_shape(entry, f"node-{index + 1}")
        if shapes.setdefault(shape.name, shape) is not shape:
            entry.fail(f"another shape is also named {quote(shape.name)}; give each its own name")
    return Capacity(budget, tuple(shapes.values()))


def _node_shape(entry: _Entry, default_name: str) -> NodeShape:
    fields = _set(entry.fields(("name", "allocatable", "labels", "taints")))
    amounts = fields["allocatable"].fields() if "allocatable" in fields else {}
    if not amounts:
        entry.fail("allocatable is missing; write, for example, allocatable: {cpu: 4, memory: 16Gi}")
    allocatable = {name: _amount(name, amount) for name, amount in amounts.items()}
    labels = fields["labels"].fields() if "labels" in fields else {}
    return NodeShape(
        fields["name"].text() if "name" in fields else default_name,
        allocatable,
        {key: value.text() for key, value in labels.items()},
        tuple(map(_taint, fields["taints"].items() if "taints" in fields else [])),
    )


def _amount(resource: str, entry: _Entry) -> int:
    if fault := resource_fault(resource):
        entry.fail(fault)
    amount = parse_quantity(entry.text())
    if amount is None or amount < 0:
        entry.fail(f"{quote(entry.text())} is not a quantity; write {ACCEPTED_FORMS}")
    return amount


def _taint(entry: _Entry) -> Taint:
    fields = _set(entry.fields(("key", "value", "effect", "timeAdded")))
    if "key" not in fields or "effect" not in fields:
        entry.fail("a taint needs a key and an effect, such as {key: gpu, effect: NoSchedule}")
    value = fields["value"].text() if "value" in fields else ""
    return Taint(fields["key"].text(), value, fields["effect"].choice("effect", TAINT_EFFECTS))
