"""The requests that one review makes of the API server, all within one deadline.

Whatever is forbidden, slow or failing is unknown, and unknown is never a denial.
"""

from collections.abc import Callable, Hashable, Iterable, Mapping
from contextvars import copy_context
from itertools import islice
from time import monotonic
from typing import TypeVar

import gevent
from gevent.pool import Pool

from webhook.cluster.discovery import Discovery
from webhook.cluster.errors import ClusterError, OverMemoryLimit
from webhook.cluster.live.cluster import DISCOVERY_PAUSE_SECONDS, DISCOVERY_SECONDS, LiveCluster
from webhook.cluster.live.limits import ReadRate
from webhook.kube.discovery import Resource, Unserved, is_built_in_group
from webhook.kube.kinds import Kind
from webhook.objects.owners import Target

_Key = TypeVar("_Key", bound=Hashable)
_T = TypeVar("_T")
Resolved = Resource | Unserved | None

# For all the lookups of a review. The shipped registration waits three times as long.
DEADLINE_SECONDS = 1.0
_MOST_READS = 64
_READS_AT_ONCE = 8
# A review that asks for more objects by name than this gets the rest at the lower rate.
_USUAL_GETS = 8
# How long a read waits for its turn under the usual rate.
_PATIENCE_SECONDS = 0.4


class LiveReads:
    def __init__(self, live: LiveCluster, on_unknown: Callable[[str, int], None], namespace: str) -> None:
        self.refused: set[Hashable] = set()
        self._namespace = namespace
        self._usual_gets_left = _USUAL_GETS
        self._live = live
        self._on_unknown = on_unknown
        self._began = monotonic()
        self._reads_left = _MOST_READS
        self._discovery_failed = False
        self._undiscovered: set[Hashable] = set()

    def get_each(self, targets: Iterable[Target], get: Callable[[Target], _T]) -> dict[Target, _T]:
        """What `get` gave for each target, of those that were answered in time. See also `refused`."""
        rights = {each: ("get", each.resource.group_kind, each.namespace) for each in targets}
        if len(rights) > self._usual_gets_left:
            return self._each(rights, get, self._live.bulk_rate, 0)
        self._usual_gets_left -= len(rights)
        return self._each(rights, get, self._live.usual_rate, _PATIENCE_SECONDS)

    def list_each(self, kinds: Iterable[Kind], load: Callable[[Kind], None], may_wait: bool) -> set[Kind]:
        """The kinds that `load` listed in time."""
        rights = {kind: ("list", kind, self._namespace) for kind in kinds}
        return set(self._each(rights, load, self._live.usual_rate, _PATIENCE_SECONDS if may_wait else 0))

    def _each(
        self, rights: Mapping[_Key, Hashable], read: Callable[[_Key], _T], rate: ReadRate, patience: float
    ) -> dict[_Key, _T]:
        """`rights` has, for each key, what its read needs."""
        allowed = [*islice(rights, self._reads_left)]
        self._reads_left -= len(allowed)
        found: dict[_Key, _T] = {}
        failures: list[str] = []

        def attempt(key: _Key) -> None:
            if self._live.refusals.get(rights[key]):
                self.refused.add(key)
                return failures.append("forbidden")
            if (wait := rate.book(self._namespace, min(patience, self._seconds_left() / 2))) is None:
                return failures.append("limit")
            if wait:
                gevent.sleep(wait)
            try:
                found[key] = read(key)
            except OverMemoryLimit:
                failures.append("limit")
            except ClusterError as error:
                if error.status == 403:
                    self.refused.add(key)
                    self._live.refusals[rights[key]] = True
                failures.append("forbidden" if error.status in (401, 403) else "error")

        pool = Pool(_READS_AT_ONCE)
        try:
            with gevent.Timeout(self._seconds_left(), False):
                for key in allowed if self._seconds_left() else ():
                    # In this review's context, so that the read counts against its allowance.
                    pool.spawn(copy_context().run, attempt, key)
                pool.join(raise_error=True)
        finally:
            pool.kill(block=False)
        for reason in failures:
            self._on_unknown(reason, 1)
        self._on_unknown("timeout", len(allowed) - len(found) - len(failures))
        self._on_unknown("limit", len(rights) - len(allowed))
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
