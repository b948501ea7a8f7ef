"""Label selectors."""

import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from webhook.kube.paths import Path
from webhook.kube.percent import parse_digits
from webhook.kube.schema import STRING, MapOf, Schema
from webhook.kube.values import Object, is_blank, items, mapping, mappings, text
from webhook.text import did_you_mean, plain, quote

REQUIREMENT: Schema = {"key": STRING, "operator": STRING, "values": [STRING]}
SELECTOR: Schema = {"matchLabels": MapOf(STRING), "matchExpressions": [REQUIREMENT]}

_TAKES_VALUES = {"In": True, "NotIn": True, "Exists": False, "DoesNotExist": False}
# A prefix, a slash and a name.
_LONGEST_KEY = 253 + 1 + 63
_NAME = re.compile(r"[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?")
_DNS_LABEL = re.compile(r"[a-z0-9]([-a-z0-9]*[a-z0-9])?")
_LONGEST_VALUE = 63
_MOST_SHOWN_VALUES = 3


class Requirement(NamedTuple):
    key: str
    operator: str
    values: frozenset[str]

    def accepts(self, value: str | None) -> bool:
        """Whether a label with this value passes. None is an absent label."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if len(self.values) == 1 and len(min(self.values)) <= _LONGEST_VALUE:
                number, bound = parse_digits(value), parse_digits(min(self.values))
                if number is not None and bound is not None:
                    return number > bound if self.operator == "Gt" else number < bound
        return False

    def __str__(self) -> str:
        values = [plain(value) for value in sorted(self.values)[:_MOST_SHOWN_VALUES]]
        if self.operator == "In" and len(values) == 1:
            return f"{plain(self.key)}={values[0]}"
        listed = ", ".join(values) + (", ..." if len(values) < len(self.values) else "")
        return f"{plain(self.key)} {plain(self.operator)}" + (f" ({listed})" if values else "")


# All must hold, so the empty one selects everything.
Selector = tuple[Requirement, ...]


def read_labels(labels: object) -> dict[str, str]:
    return {key: text(value) for key, value in mapping(labels).items() if value is None or type(value) is str}


def equalities(labels: object) -> Selector:
    return tuple(Requirement(key, "In", frozenset((value,))) for key, value in read_labels(labels).items())


def expressions(listed: object) -> Selector:
    return tuple(
        Requirement(
            text(entry.get("key")),
            text(entry.get("operator")),
            frozenset(map(text, items(entry.get("values")))),
        )
        for _, entry in mappings(listed)
    )


def read_selector(selector: Object) -> Selector:
    return equalities(selector.get("matchLabels")) + expressions(selector.get("matchExpressions"))


def selects(selector: Selector, labels: Mapping[str, str]) -> bool:
    for requirement in selector:  # noqa: SIM110 - every lookup comes here, and `all` takes twice as long
        if not requirement.accepts(labels.get(requirement.key)):
            return False
    return True


def selector_faults(selector: Object) -> Iterator[tuple[Path, str]]:
    """Why Kubernetes cannot parse this selector: a path inside it, and the fault."""
    for label, value in mapping(selector.get("matchLabels")).items():
        yield from _key_faults(("matchLabels", label), label)
        yield from _value_faults(("matchLabels", label), value)
    for index, requirement in mappings(selector.get("matchExpressions")):
        path = ("matchExpressions", index)
        key, operator, values = (requirement.get(field) for field in ("key", "operator", "values"))
        if is_blank(key) or text(key):
            yield from _key_faults((*path, "key"), text(key))
        if (name := text(operator)) in _TAKES_VALUES:
            if _TAKES_VALUES[name] != bool(values):
                yield (*path, "values"), f"operator {name} {'takes no' if values else 'needs'} values"
        elif name or is_blank(operator):
            hint = did_you_mean(name, _TAKES_VALUES)
            yield (*path, "operator"), f"{quote(name)}{hint} is not In, NotIn, Exists or DoesNotExist"
        for position, value in enumerate(items(values)):
            yield from _value_faults((*path, "values", position), value)


def _key_faults(path: Path, key: str) -> Iterator[tuple[Path, str]]:
    if len(key) > _LONGEST_KEY or not _is_label_key(key):
        yield path, f"{quote(key)} is not a label key"


@lru_cache(maxsize=256)
def _is_label_key(key: str) -> bool:
    prefix, slash, name = key.rpartition("/")
    prefix_is_valid = len(prefix) <= 253 and all(map(_DNS_LABEL.fullmatch, prefix.split(".")))
    return bool(_NAME.fullmatch(name)) and (prefix_is_valid or not slash)


def _value_faults(path: Path, value: object) -> Iterator[tuple[Path, str]]:
    if text(value) and not _NAME.fullmatch(text(value)):
        yield path, f"{quote(value)} is not a label value"
