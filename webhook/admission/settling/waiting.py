"""The suspects that wait in one worker. Each namespace has a line and a rate of its own."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from heapq import heappop, heappush, nlargest
from itertools import count

from cachetools import LRUCache

from webhook.admission.settling.suspects import Suspect
from webhook.token_bucket import TokenBucket

# In faults, each of which takes about a kilobyte.
MOST_OF_AN_OBJECT, MOST_IN_A_NAMESPACE, MOST_IN_ALL = 64, 1_000, 20_000
# Faults a second, and how many at once after a lull.
_RATE_OF_A_NAMESPACE, _RATE_OF_ALL = (5, 100), (50, 500)
_MOST_RATES = 2_000


@dataclass(slots=True)
class _Waiting:
    suspect: Suspect
    # The last write that had the same findings since. It must neither delay the first nor be lost.
    repeat: "tuple[float, Suspect] | None" = None


@dataclass(slots=True)
class _Line:
    entries: dict[Hashable, _Waiting] = field(default_factory=dict)
    # A heap of when each entry is due.
    times: list[tuple[float, int, Hashable]] = field(default_factory=list)
    faults: int = 0


class Waiting:
    """The caller has the clock."""

    def __init__(self, on_drop: Callable[[int], None]) -> None:
        self.faults = 0
        self._on_drop = on_drop
        # The namespace whose turn was longest ago comes first.
        self._lines = OrderedDict[str, _Line]()
        self._rates = LRUCache[str, TokenBucket](_MOST_RATES)
        self._rate_of_all = TokenBucket(*_RATE_OF_ALL)
        self._arrivals = count()

    def add(self, suspect: Suspect, due: float) -> None:
        if (excess := len(suspect.leads) - MOST_OF_AN_OBJECT) > 0:
            # Those that were held are the ones that nobody has seen.
            kept = nlargest(MOST_OF_AN_OBJECT, suspect.leads, key=lambda lead: lead.is_held)
            suspect = suspect._replace(leads=frozenset(kept))
            self._on_drop(excess)
        namespace, key, faults = suspect.place.namespace, (suspect.place, suspect.leads), len(suspect.leads)
        line = self._lines.get(namespace) or _Line()
        if entry := line.entries.get(key):
            entry.repeat = due, suspect
        elif line.faults + faults <= MOST_IN_A_NAMESPACE and self._make_room(line, faults):
            self._lines[namespace] = line
            line.entries[key] = _Waiting(suspect)
            heappush(line.times, (due, next(self._arrivals), key))
            line.faults += faults
            self.faults += faults
        else:
            self._on_drop(faults)

    def take(self, now: float, is_busy: Callable[[str], bool]) -> Suspect | None:
        """One that is due, from each namespace in turn."""
        if self._rate_of_all.wait(now) > 0:
            return None
        for namespace, line in self._lines.items():
            if line.times[0][0] <= now and not is_busy(namespace) and self._rate(namespace).wait(now) <= 0:
                break
        else:
            return None
        self._lines.move_to_end(namespace)
        entry = self._remove(namespace, heappop(line.times)[2])
        self._rate_of_all.take(now)
        for _ in entry.suspect.leads:
            self._rate(namespace).take(now)
        if entry.repeat:
            due, suspect = entry.repeat
            self.add(suspect, due)
        return entry.suspect

    def _make_room(self, line: _Line, faults: int) -> bool:
        """When all is full, the longest line gives way to a shorter one."""
        while self.faults + faults > MOST_IN_ALL:
            namespace, longest = max(self._lines.items(), key=lambda each: each[1].faults)
            if longest.faults <= line.faults + faults:
                return False
            # Without its last item, a heap is still one.
            self._on_drop(len(self._remove(namespace, longest.times.pop()[2]).suspect.leads))
        return True

    def _remove(self, namespace: str, key: Hashable) -> _Waiting:
        line = self._lines[namespace]
        entry = line.entries.pop(key)
        line.faults -= len(entry.suspect.leads)
        self.faults -= len(entry.suspect.leads)
        if not line.entries:
            del self._lines[namespace]
        return entry

    def _rate(self, namespace: str) -> TokenBucket:
        if namespace not in self._rates:
            self._rates[namespace] = TokenBucket(*_RATE_OF_A_NAMESPACE)
        return self._rates[namespace]
