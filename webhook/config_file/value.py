"""A place in the config file.

Scalars are taken as written and converted by where they stand, so `off` is a mode and the label
`1.10` stays "1.10", whatever YAML would make of them.
"""

from collections.abc import Callable, Collection, Iterator
from typing import NoReturn

import yaml

from webhook.errors import UsageError
from webhook.text import did_you_mean, plain, quote

# The most keys and values to read. Aliases can make a small file expand without bound.
_MOST_VISITS = 300_000


class ConfigValue:
    """A YAML node that knows where it is, for error messages."""

    def __init__(self, node: yaml.Node, file: str, visits: Iterator[int], path: str = "") -> None:
        self._node, self._file, self._visits, self._path = node, file, visits, path
        if next(visits) > _MOST_VISITS:
            self.fail("its aliases expand too far; use fewer")

    def _at(self, node: yaml.Node, path: str) -> "ConfigValue":
        return ConfigValue(node, self._file, self._visits, path)

    def fail(self, message: str) -> NoReturn:
        raise UsageError(self.placed(message))

    def placed(self, message: str) -> str:
        where = f"{self._path}: " if self._path else ""
        return f"{self._file}:{self._node.start_mark.line + 1}: {where}{message}"

    @property
    def is_null(self) -> bool:
        return self._node.tag.endswith(":null")

    @property
    def is_list(self) -> bool:
        return isinstance(self._node, yaml.SequenceNode)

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
                f"; use one of {', '.join(choices)}" if what != "rule" else "; `draftmark rules` lists them"
            )
            self.fail(f"unknown {what} {quote(value)}{hint}{options}")
        return value

    def items(self) -> list["ConfigValue"]:
        if self.is_null:
            return []
        if not self.is_list:
            self.fail("expected a list, such as [a, b]")
        return [self._at(node, f"{self._path}[{index}]") for index, node in enumerate(self._node.value)]

    def fields(
        self, known: "Collection[str] | Callable[[ConfigValue], str] | None" = None, what: str = "key"
    ) -> dict[str, "ConfigValue"]:
        """`known` lists the keys that are allowed, or reads one."""
        merged: dict[str, ConfigValue] = {}
        own: dict[str, ConfigValue] = {}
        for key, value in self._pairs():
            if key._node.tag.endswith(":merge"):
                for source in value.items() if value.is_list else [value]:
                    merged = source.fields(known, what) | merged
                continue
            name = key.text() if known is None else known(key) if callable(known) else key.choice(what, known)
            if name in own:
                key.fail(f"{quote(name)} is also on line {own[name]._node.start_mark.line + 1}; keep one")
            own[name] = self._at(value._node, f"{self._path}.{plain(name)}".lstrip("."))
        return merged | own

    def given(self, known: Collection[str]) -> dict[str, "ConfigValue"]:
        """The fields that are not null."""
        return {name: entry for name, entry in self.fields(known).items() if not entry.is_null}

    def _pairs(self) -> Iterator[tuple["ConfigValue", "ConfigValue"]]:
        if self.is_null:
            return
        if not isinstance(self._node, yaml.MappingNode):
            self.fail("expected a mapping of keys to values")
        for key, value in self._node.value:
            yield self._at(key, self._path), self._at(value, self._path)


# Called for a value that is very likely a mistake but does not stop the config from loading.
OnSlip = Callable[[ConfigValue, str], None]
