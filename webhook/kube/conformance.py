"""A quick test that a value keeps to its schema. Nearly all do, and then `departures` need not walk them."""

from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Annotated, Any

import msgspec

from webhook.kube.schema import ANY, Departure, Each, Leaf, MapOf, Open, Schema, departures, mismatches

_USUAL_QUANTITY = (
    Annotated[str, msgspec.Meta(pattern=r"\A[0-9]{1,20}(\.[0-9]{1,9})?([KMGT]i|[mkMGT])?\Z")]
    | Annotated[int, msgspec.Meta(ge=0)]
)
# Each admits only values that are right, though not all of them.
LEAF_TYPES: dict[Leaf, Any] = {
    Leaf.ANY: Any,
    Leaf.BOOLEAN: bool | None,
    Leaf.INTEGER: int | None,
    Leaf.INTEGER_OR_STRING: int | str | None,
    Leaf.KEYS: Any,
    Leaf.QUANTITY: _USUAL_QUANTITY | None,
    Leaf.STRING: str | None,
    Leaf.BASE64: None,
    Leaf.NUMBER: int | float | None,
    Leaf.SIGNED_QUANTITY: _USUAL_QUANTITY | None,
}
# Making the quick test for a kind's whole schema takes as long as about this many walks.
_WALKS_BEFORE_A_TEST = 200


def conformance(schema: Schema) -> Callable[[object], bool]:
    """A test for having no mismatches."""
    passes = _quick_test(schema)
    return lambda value: passes(value) or not any(mismatches(value, schema))


class WholeSchema:
    """The schema of a kind, for a run that may hold one object of it or thousands."""

    def __init__(self, schema: Schema) -> None:
        self._schema = schema
        self._walks = 0
        self._passes: Callable[[object], bool] | None = None

    def departures(self, value: object) -> Iterable[Departure]:
        if self._passes is not None and self._passes(value):
            return ()
        self._walks += 1
        if self._walks == _WALKS_BEFORE_A_TEST:
            self._passes = _quick_test(self._schema, refuses_unknown=True)
        return departures(value, self._schema)


def _quick_test(schema: Schema, refuses_unknown: bool = False) -> Callable[[object], bool]:
    """True means that the value has no mismatch, and with `refuses_unknown` no departure at all.

    False means only that it needs a closer look: `2.0` is a whole number, for example, but not to msgspec.
    """
    wanted = _Types(refuses_unknown).of(schema)
    # msgspec prepares a struct once, and any other type at every call.
    holder = _struct((("value", wanted),), False)

    def passes(value: object) -> bool:
        try:
            msgspec.convert({"value": value}, holder)
        except (ValueError, RecursionError):
            return False
        return True

    return passes


class _Types:
    def __init__(self, refuses_unknown: bool) -> None:
        self._refuses_unknown = refuses_unknown
        self._of_mappings: dict[int, Any] = {}

    def of(self, schema: Schema) -> Any:
        if isinstance(schema, Leaf):
            return LEAF_TYPES[schema]
        if isinstance(schema, list):
            return list[self.of(schema[0])] | None  # type: ignore[misc]
        if isinstance(schema, MapOf):
            return dict[str, self.of(schema.values)] | None  # type: ignore[misc]
        if isinstance(schema, Each):
            item = self.of(schema.items)
            return list[item] | dict[str, item] | None  # type: ignore[valid-type]
        if id(schema) not in self._of_mappings:
            # Where a schema holds itself, as that of a CRD does, only null passes.
            self._of_mappings[id(schema)] = None
            self._of_mappings[id(schema)] = self._of_fields(schema)
        return self._of_mappings[id(schema)]

    def _of_fields(self, schema: dict[str, Schema]) -> Any:
        is_closed = self._refuses_unknown and type(schema) is not Open
        fields = tuple(
            (key, self.of(inner)) for key, inner in schema.items() if is_closed or inner is not ANY
        )
        try:
            return _struct(fields, is_closed) | None
        except ValueError:  # A CRD may have a field whose name msgspec refuses, such as one with a quote.
            return None


# Many kinds hold the same pod template, and one type serves them all.
@lru_cache(maxsize=1024)
def _struct(fields: tuple[tuple[str, Any], ...], is_closed: bool) -> Any:
    return msgspec.defstruct(
        "Fields",
        [(f"field{at}", wanted, None) for at, (_, wanted) in enumerate(fields)],
        rename={f"field{at}": key for at, (key, _) in enumerate(fields)},
        forbid_unknown_fields=is_closed,
        gc=False,
    )
