"""Int-or-percent values, by Go's grammar: Python's `\\d`, `$` and `int()` all accept more."""

import re

from webhook.kube.values import INT32_MAX, INT64_MAX, divide_up, integer

_DECIMAL_PERCENT = re.compile(r"[0-9]+\.[0-9]+%")


def parse_count(value: object) -> int | None:
    """An int32 that is not negative."""
    count = integer(value)
    return count if count is not None and 0 <= count <= INT32_MAX else None


def parse_digits(value: object) -> int | None:
    """A string of ASCII digits that Go's Atoi reads."""
    if type(value) is not str or not (value.isascii() and value.isdigit()):
        return None
    if len(value) < 19:
        return int(value)
    significant = value.lstrip("0") or "0"
    return int(significant) if len(significant) < 20 and int(significant) <= INT64_MAX else None


def parse_percent(value: object) -> int | None:
    """The 70 of "70%"."""
    return parse_digits(value[:-1]) if type(value) is str and value.endswith("%") else None


def percent_of(percent: int, total: int) -> int:
    """Rounded up, as budgets and surges are."""
    return divide_up(percent * total, 100)


def is_decimal_percent(value: object) -> bool:
    return type(value) is str and _DECIMAL_PERCENT.fullmatch(value) is not None
