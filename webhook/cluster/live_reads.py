"""The requests that one review makes of the API server, all within one deadline.

Whatever is forbidden, slow or failing is unknown, and unknown is never a denial.
"""

from collections.abc import Callable, Hashable, Iterable
from time import monotonic
from typing import TypeVar

import gevent
from gevent.pool import Pool

from webhook.cluster.client import ClusterError
from webhook.cluster.discovery import Discovery
from webhook.cluster.live_cluster import DISCOVERY_PAUSE_SECONDS, DISCOVERY_SECONDS, LiveCluster
from webhook.kube.discovery import Resource, Unserved, is_built_in_group

_Key = TypeVar("_Key", bound=Hashable)
_T = TypeVar("_T")
Resolved = Resource | Unserved | None

# For all the lookups of a review. The shipped registration waits three times as long.
DEADLINE_SECONDS = 1.0
_MOST_READS = 64
_READS_AT_ONCE = 8


class LiveReads:
    def __init__(self, live: LiveCluster, on_unknown: Callable[[str, int], None]) -> None:
        self._live = live
        self._on_unknown = on_unknown
        self._began = monotonic()
        self._reads_left = _MOST_READS
        self._discovery_failed = False
        self._undiscovered: set[Hashable] = set()

    def each(self, keys: Iterable[_Key], read: Callable[[_Key], _T]) -> dict[_Key, _T]:
        """What `read` gave for each key, of those that were answered in time."""
        distinct = list(dict.fromkeys(keys))
        allowed = distinct[: self._reads_left]
        self._reads_left -= len(allowed)
        found: dict[_Key, _T] = {}
        failures: list[str] = []

        def attempt(key: _Key) -> None:
            try:
                found[key] = read(key)
            except ClusterError as error:
                failures.append("forbidden" if error.status in (401, 403) else "error")

        pool = Pool(_READS_AT_ONCE)
        with gevent.Timeout(self._seconds_left(), False):
            for key in allowed if self._seconds_left() else ():
                pool.spawn(attempt, key)
            pool.join(raise_error=True)
        pool.kill(block=False)
        for reason in failures:
            self._on_unknown(reason, 1)
        self._on_unknown("timeout", len(allowed) - len(found) - len(failures))
        self._on_unknown("limit", len(distinct) - len(allowed))
        return dict(found)

    def resolve(
        self, name: Hashable, group: str, look: Callable[[Discovery], Resolved], fresh: bool
    ) -> Resolved:
        """What `look` finds in discovery. `fresh` rules out a cached answer."""
        # A cached answer will do for a hit. A miss is looked up again, and then once more, because
        # discovery shows a new CRD a moment after its objects can be created.
        times = [self._began if fresh else self._began - DISCOVERY_SECONDS]
        if not is_built_in_group(group):
            times += [self._began, self._began + DISCOVERY_PAUSE_SECONDS]
        for since in times:
            discovery = self._discovery_since(since)
            resolved = look(discovery) if discovery else None
            if not isinstance(resolved, Unserved):
                break
        if resolved is None:
            self._on_unknown("discovery", int(name not in self._undiscovered))
            self._undiscovered.add(name)
        return resolved

    def discovery(self) -> Discovery | None:
        """One that was read since the review began."""
        return self._discovery_since(self._began)

    def _discovery_since(self, since: float) -> Discovery | None:
        """Wait for a read of discovery that began no earlier than this."""
        while self._live.discovered_at < since:
            if self._discovery_failed or not self._seconds_left():
                return None
            reading = self._live.rediscover()
            reading.join(self._seconds_left())
            self._discovery_failed = not reading.value
        return self._live.discovery

    def _seconds_left(self) -> float:
        return max(0, self._began + DEADLINE_SECONDS - monotonic())
