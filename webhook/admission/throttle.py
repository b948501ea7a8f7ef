"""Limiting log lines, so that one busy writer neither floods the log nor hides the others."""

_MOST_SOURCES = 10_000


class _Allowance:
    """A token bucket."""

    __slots__ = ("_burst", "_left", "_per_second", "_seen", "refused")

    def __init__(self, burst: int, per_second: float) -> None:
        self._burst, self._per_second = burst, per_second
        self._left, self._seen = float(burst), float("-inf")
        self.refused = 0

    def has_one(self, now: float) -> bool:
        self._left, self._seen = min(self._burst, self._left + (now - self._seen) * self._per_second), now
        return self._left >= 1

    def take(self) -> None:
        self._left -= 1


class Throttle:
    """For each source, 10 lines at once and 10 a minute. For all together, 200 at once and 10 a second."""

    def __init__(self) -> None:
        self._all = _Allowance(200, 10)
        self._sources: dict[int, _Allowance] = {}

    def let_through(self, source: int, now: float) -> int | None:
        """None to leave this line out; else how many of the source's were left out since its last."""
        if (own := self._sources.get(source)) is None:
            if len(self._sources) >= _MOST_SOURCES:
                self._sources.clear()
            own = self._sources[source] = _Allowance(10, 10 / 60)
        if not (own.has_one(now) and self._all.has_one(now)):
            own.refused += 1
            return None
        own.take()
        self._all.take()
        refused, own.refused = own.refused, 0
        return refused
