"""What one worker remembers about the cluster between reviews."""

import contextlib
import marshal
from collections.abc import Callable, Hashable
from time import monotonic

import gevent
from cachetools import TTLCache
from gevent import Greenlet

from webhook.cluster.client import Cluster
from webhook.cluster.discovery import Discovery, discover
from webhook.cluster.errors import ClusterError
from webhook.cluster.live.limits import ReadRate
from webhook.cluster.live.mirror import Mirror
from webhook.cluster.live.watch import WatchMetrics
from webhook.engine import Plan
from webhook.objects.index import decoded_size
from webhook.objects.subject import Subject

# A deleted object passes for this long. Misses are never kept: a child follows its owner by milliseconds.
_RECENT_SECONDS = 5
# However many reviews name an unserved kind, discovery is read at most this often.
DISCOVERY_PAUSE_SECONDS = 0.15
# A kind that is no longer served passes for this long, and a new one goes unwatched.
DISCOVERY_SECONDS = 5


class LiveCluster:
    def __init__(
        self,
        cluster: Cluster,
        metrics: WatchMetrics,
        plan: Callable[[], Plan],
        excluded_namespaces: frozenset[str] = frozenset(),
    ) -> None:
        """It makes no request until a worker runs its chores: `follow`, and those of the mirror."""
        self.cluster = cluster
        self.owners = TTLCache[Hashable, bool](10_000, _RECENT_SECONDS)
        self.objects = TTLCache[Hashable, Subject](4 << 20, _RECENT_SECONDS, getsizeof=_bytes_of)
        # The reads that got 403, by kind and namespace.
        self.refusals = TTLCache[Hashable, bool](10_000, _RECENT_SECONDS)
        self.usual_rate, self.bulk_rate = ReadRate(is_bulk=False), ReadRate(is_bulk=True)
        self.excluded_namespaces = excluded_namespaces
        self.discovery: Discovery | None = None
        # When the read behind `discovery` began. It knows of every kind that was served by then.
        self.discovered_at = float("-inf")
        self._attempted_at = float("-inf")
        self._discovering: Greenlet | None = None
        self._plan = plan
        self._mirror = Mirror(cluster, metrics, plan())
        self._has_followed = False

    @property
    def mirror(self) -> Mirror:
        """Always for the current config, as a copy that lacks a field would give wrong verdicts."""
        if (plan := self._plan()) is not self._mirror.plan:
            self._mirror.follow(plan, self.discovery)
        return self._mirror

    @property
    def has_loaded(self) -> bool:
        return self._has_followed and self._mirror.has_tried

    def follow(self) -> float:
        """Watch the kinds that are needed and served. Returns the seconds until the next time."""
        if not self._has_followed:
            self._mirror.follow(self._plan(), self.discovery)
        has_answered = self.rediscover().get()
        self._has_followed = True
        return DISCOVERY_SECONDS if has_answered else 1

    def rediscover(self) -> Greenlet:
        """The read of discovery that is under way, or a new one. Its value is whether it succeeded."""
        if self._discovering is None or self._discovering.dead:
            self._discovering = gevent.spawn(self._discover)
        return self._discovering

    def _discover(self) -> bool:
        gevent.sleep(max(0, self._attempted_at + DISCOVERY_PAUSE_SECONDS - monotonic()))
        self._attempted_at = monotonic()
        known = self.discovery
        with contextlib.suppress(ClusterError):
            self.discovery = discover(self.cluster, known)
            self.discovered_at = self._attempted_at
        if self.discovery is not known or self._plan() is not self._mirror.plan:
            self._mirror.follow(self._plan(), self.discovery)
        return self.discovered_at == self._attempted_at


def _bytes_of(subject: Subject) -> int:
    return decoded_size(marshal.dumps(subject.body))
