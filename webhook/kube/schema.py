"""Which fields of an object are read, and the type each must have.

A schema mirrors the object: a dict names fields, a one-item list or `Each` gives the type of every item,
and a `Leaf` or `MapOf` ends the way. Rules declare one for each kind. From those come the field-type
rule, the fields that the webhook decodes, and the updates that the API server sends us.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from enum import Enum
from functools import partial, reduce
from typing import Any, NamedTuple, TypeAlias
from warnings import warn

from webhook.kube.paths import Path
from webhook.kube.quantity import lacks_digits, parse_quantity
from webhook.kube.values import Object, dig, integer, mapping


class Leaf(Enum):
    ANY = "anything"
    BOOLEAN = "true or false"
    INTEGER = "a whole number"
    INTEGER_OR_STRING = "a whole number or a string"
    # A mapping of which only the keys are kept. Each value becomes "".
    KEYS = "a mapping"
    QUANTITY = "a quantity"
    STRING = "a string"
    # Only the whole schema of a kind has these.
    BASE64 = "base64"
    NUMBER = "a number"
    SIGNED_QUANTITY = "a valid quantity"


ANY, BOOLEAN, INTEGER, INTEGER_OR_STRING, KEYS, QUANTITY, STRING, BASE64, NUMBER, SIGNED_QUANTITY = Leaf


@dataclass(frozen=True)
class MapOf:
    """A mapping whose keys are the user's own."""

    values: "Schema"


class Open(dict[str, "Schema"]):
    """In a kind's whole schema, a mapping that may have more fields than these."""


@dataclass(frozen=True)
class Each:
    """A list, or a mapping whose keys are the user's own. Either has items of one type."""

    items: "Schema"


Schema: TypeAlias = Leaf | MapOf | Each | list["Schema"] | dict[str, "Schema"]

# In the place of a key, these stand for every item of a list, and for every item of a list or a mapping.
IN_LIST, IN_EACH = "[]", "*"


def under(keys: tuple[str, ...], schema: Schema) -> Schema:
    """`schema`, nested below `keys`."""
    for key in reversed(keys):
        schema = [schema] if key == IN_LIST else Each(schema) if key == IN_EACH else {key: schema}
    return schema


def reach(root: object, keys: tuple[str, ...]) -> list[tuple[Path, Any]]:
    """Every value that `keys` lead to, with its path. Null counts as absent."""
    if IN_LIST not in keys and IN_EACH not in keys:
        return [] if (only := dig(root, *keys)) is None else [(keys, only)]
    found: list[tuple[Path, Any]] = [((), root)]
    for key in keys:
        if key in (IN_LIST, IN_EACH):
            found = [
                ((*path, step), item)
                for path, value in found
                if key == IN_EACH or type(value) is list
                for step, item in entries(value)
            ]
        else:
            found = [
                ((*path, key), value[key]) for path, value in found if type(value) is dict and key in value
            ]
        if not found:
            return found
    return [each for each in found if each[1] is not None]


def covers(schema: Schema, path: Path) -> bool:
    """Whether the schema reads something at or below the path, or reads a value above it whole."""
    for step in path:
        if isinstance(schema, dict):
            if step not in schema:
                return False
            schema = schema[step]
        elif isinstance(schema, list):
            schema = schema[0]
        else:
            break
    return True


def entries(value: object) -> Iterable[tuple[str | int, Any]]:
    """The items of a list or a mapping, each with its index or key."""
    return enumerate(value) if type(value) is list else value.items() if type(value) is dict else ()


def merge(first: Schema, *others: Schema) -> Schema:
    """Everything that any of the schemas reads. Where their types differ, the field is read whole."""
    return reduce(partial(_combine, _whole), others, first)


def _whole(first: Schema, other: Schema) -> Schema:
    """Every leaf is read whole, so one that states a type can stand for ANY."""
    stated = other if first is ANY else first if other is ANY else ANY
    return stated if isinstance(stated, Leaf) else ANY


def merge_types(first: Schema, *others: Schema) -> Schema:
    """Every type that any of the schemas states. Two that contradict each other give a warning."""
    return reduce(partial(_combine, _stated_type), others, first)


def _combine(settle: Callable[[Schema, Schema], Schema], first: Schema, other: Schema) -> Schema:
    if first is other:
        return first
    if isinstance(first, dict) and isinstance(other, dict):
        shared = {key: _combine(settle, first[key], other[key]) for key in first.keys() & other.keys()}
        return first | other | shared
    if isinstance(first, list) and isinstance(other, list):
        return [_combine(settle, first[0], other[0])]
    if isinstance(first, Each) and isinstance(other, Each):
        return Each(_combine(settle, first.items, other.items))
    return first if first == other else settle(first, other)


def _stated_type(first: Schema, other: Schema) -> Schema:
    if ANY in (first, other):
        return other if first is ANY else first
    warn(f"one field is declared as both {first} and {other}, so its type is not checked", stacklevel=1)
    return ANY


def typed_only(schema: Schema) -> Schema:
    """Without the fields that may hold anything."""
    if isinstance(schema, dict):
        return {key: typed_only(inner) for key, inner in schema.items() if inner is not ANY}
    return [typed_only(schema[0])] if isinstance(schema, list) else schema


def trimmed(value: Any, schema: Schema) -> Any:
    """Only the fields that the schema names. A value of another type than the schema's stays as it is."""
    if schema is KEYS:
        return dict.fromkeys(mapping(value), "")
    if type(value) is dict and type(schema) is dict:
        return {
            key: item if type(item) is str and schema[key] is not KEYS else trimmed(item, schema[key])
            for key, item in value.items()
            if key in schema
        }
    if type(value) is list and type(schema) is list:
        return [trimmed(item, schema[0]) for item in value]
    if type(schema) is Each and type(value) in (dict, list):
        return trimmed(value, [schema.items] if type(value) is list else dict.fromkeys(value, schema.items))
    return value


def without_values(body: Object, schema: Schema | None) -> Object:
    """For a decoded object, since decoding can leave out fields but not values. KEYS stands at the top."""
    if isinstance(schema, dict):
        for key in body:
            if schema.get(key) is KEYS:
                body = body | {key: trimmed(body[key], KEYS)}
    return body


class Departure(NamedTuple):
    """A value that is not of its type, or a field that the schema does not name."""

    path: Path
    value: object
    # The type. For an unknown field, that of the mapping which holds it.
    wanted: Schema
    is_unknown: bool = False


def departures(value: Any, schema: Schema, path: Path = ()) -> Iterator[Departure]:
    """Null is of every type."""
    if value is None:
        return
    if isinstance(schema, Leaf):
        if not _IS_A[schema](value):
            yield Departure(path, value, schema)
    elif type(value) is dict and isinstance(schema, dict):
        for key, item in value.items():
            inner = schema.get(key)
            if inner is None:
                if type(schema) is not Open:
                    yield Departure((*path, key), item, schema, is_unknown=True)
            elif inner is not STRING or type(item) is not str:  # Most values are, and need no call.
                yield from departures(item, inner, (*path, key))
    elif (inner := _type_of_items(value, schema)) is not None:
        for step, item in entries(value):
            if inner is not STRING or type(item) is not str:
                yield from departures(item, inner, (*path, step))
    else:
        yield Departure(path, value, schema)


def _type_of_items(value: object, schema: Schema) -> Schema | None:
    if type(value) is list and isinstance(schema, list):
        return schema[0]
    if type(value) is dict and isinstance(schema, MapOf):
        return schema.values
    return schema.items if type(value) in (dict, list) and isinstance(schema, Each) else None


def mismatches(value: object, schema: Schema, path: Path = ()) -> Iterator[tuple[Path, object, Schema]]:
    """Each value that is not of its type, with its path and that type."""
    return (each[:3] for each in departures(value, schema, path) if not each.is_unknown)


def _is_base64(value: object) -> bool:
    """As Go decodes bytes: it skips line breaks, and also takes a list of numbers."""
    if type(value) is not str:
        return value is None or (type(value) is list and all(type(each) is int for each in value))
    joined = value.replace("\n", "").replace("\r", "")
    return len(joined) % 4 == 0 and _BASE64.fullmatch(joined) is not None


def _is_signed_quantity(value: object) -> bool:
    amount = parse_quantity(value.strip() if type(value) is str else value)
    return value is None or amount is not None or lacks_digits(value)


_BASE64 = re.compile(r"[A-Za-z0-9+/]*+={0,2}")
_IS_A: dict[Leaf, Callable[[object], bool]] = {
    ANY: lambda value: True,
    BOOLEAN: lambda value: type(value) is bool or value is None,
    INTEGER: lambda value: integer(value) is not None or value is None,
    INTEGER_OR_STRING: lambda value: type(value) is str or integer(value) is not None or value is None,
    KEYS: lambda value: True,  # To tell of a mismatch would show the value.
    QUANTITY: lambda value: value is None or ((amount := parse_quantity(value)) is not None and amount >= 0),
    STRING: lambda value: type(value) is str or value is None,
    BASE64: _is_base64,
    NUMBER: lambda value: type(value) in (int, float) or value is None,
    SIGNED_QUANTITY: _is_signed_quantity,
}
