"""Finding the few of many shell-style patterns that match a name."""

import re
from collections.abc import Callable
from fnmatch import fnmatchcase
from typing import Generic, TypeVar

_T = TypeVar("_T")
_WILDCARD = re.compile(r"[*?\[]")


class ByPattern(Generic[_T]):
    """A value for each pattern. A lookup tries only the patterns whose fixed start the name has."""

    def __init__(self, new_value: Callable[[], _T]) -> None:
        self._new_value = new_value
        self._by_start: dict[str, dict[str, _T]] = {}
        self._lengths: set[int] = set()

    def __getitem__(self, pattern: str) -> _T:
        start = _WILDCARD.split(pattern, 1)[0]
        self._lengths.add(len(start))
        values = self._by_start.setdefault(start, {})
        if pattern not in values:
            values[pattern] = self._new_value()
        return values[pattern]

    def matching(self, name: str) -> list[_T]:
        return [
            value
            for length in self._lengths
            if length <= len(name) and (values := self._by_start.get(name[:length]))
            for pattern, value in values.items()
            if fnmatchcase(name, pattern)
        ]
