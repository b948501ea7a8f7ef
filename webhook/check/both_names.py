"""The names that two sources have."""

from collections.abc import Collection, Iterator
from itertools import chain


class BothNames(Collection[str]):
    """Two collections as one, with no copy of either."""

    def __init__(self, first: Collection[str], second: Collection[str]) -> None:
        self._first, self._second = first, second

    def __contains__(self, name: object) -> bool:
        return name in self._first or name in self._second

    def __iter__(self) -> Iterator[str]:
        return chain(self._first, self._second)

    def __len__(self) -> int:
        return len(self._first) + len(self._second)
