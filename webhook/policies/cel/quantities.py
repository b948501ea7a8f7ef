"""Kubernetes' quantity functions. Python cannot make an opaque value, so a quantity is a map."""

import re
from functools import lru_cache
from typing import Any

from webhook.kube.quantity import MILLI, NANO, parse_quantity
from webhook.kube.values import INT64_MAX
from webhook.policies.cel.overloads import Overload, comparisons, succeeds

_Quantity = dict[str, Any]
_PARTS = re.compile(r"([+-]?)([0-9]*)(?:\.([0-9]*))?([^ ]*)")


def _made(nanos: int, is_integer: bool) -> _Quantity:
    """1000m equals 1, yet only 1 is an integer. CEL's `==` does not tell 1 from 1.0, and Python does."""
    return {"nanos": str(nanos), "form": 1 if is_integer else 1.0}


@lru_cache(maxsize=1024)
def _parse(written: str) -> _Quantity:
    if not (written and (parts := _PARTS.fullmatch(written))):
        raise ValueError("it is no quantity")
    sign, whole, fraction, suffix = parts.groups("")
    nanos, unit = parse_quantity(f"{sign}{whole or 0}.{fraction}{suffix}"), parse_quantity(f"1{suffix}")
    if nanos is None or unit is None or suffix[:1] == ".":
        raise ValueError("it is no quantity")
    if abs(nanos) >= INT64_MAX * NANO:
        raise OverflowError("the quantity is too large")
    # Kubernetes keeps it as an integer only if the digits, as written, surely fit one.
    digits = len(whole.lstrip("0") or "0") + len(fraction)
    if suffix.endswith("i"):
        return _made(nanos, not fraction and digits + len(str(unit // NANO)) <= 15)
    return _made(nanos, digits <= 18 and unit >= NANO * 10 ** len(fraction))


def _nanos(value: _Quantity | int) -> int:
    return value * NANO if isinstance(value, int) else int(value["nanos"])


def _is_integer(value: _Quantity | int) -> bool:
    return isinstance(value, int) or type(value["form"]) is int


def _as_integer(value: _Quantity) -> int:
    if not _is_integer(value):
        raise ValueError("the quantity is no integer")
    return _nanos(value) // NANO


def _as_float(value: _Quantity) -> float:
    """Kubernetes multiplies by a power of ten, so that 700m is a little over 0.7."""
    nanos = _nanos(value)
    return nanos // MILLI * 0.001 if nanos % NANO and not nanos % MILLI else nanos / NANO


def _sum(first: _Quantity, second: _Quantity | int, sign: int = 1) -> _Quantity:
    return _made(_nanos(first) + sign * _nanos(second), _is_integer(first) and _is_integer(second))


OVERLOADS = [
    Overload("quantity", "string", "map", _parse),
    Overload("isQuantity", "string", "bool", succeeds(_parse)),
    Overload("sign", "map", "int", lambda value: (_nanos(value) > 0) - (_nanos(value) < 0)),
    Overload(".isInteger", "map", "bool", _is_integer),
    Overload(".asInteger", "map", "int", _as_integer),
    Overload(".asApproximateFloat", "map", "double", _as_float),
    Overload(".add", "map map|int", "map", _sum),
    Overload(".sub", "map map|int", "map", lambda first, second: _sum(first, second, -1)),
    *comparisons("map", _nanos),
]
