"""The reader for a caller with no proof. To its rules, all that the cluster holds is unknown."""

from contextlib import suppress

import gevent
from gevent.lock import Semaphore

from webhook.cluster.errors import ClusterError
from webhook.cluster.live.cluster import LiveCluster
from webhook.cluster.live.limits import is_excluded
from webhook.cluster.neighbours import as_subject
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.kinds import NAMESPACE
from webhook.kube.schema import ANY
from webhook.objects.reader import NoReader
from webhook.objects.subject import Subject

_NAMESPACES = WELL_KNOWN["v1", "Namespace"]
_LONGEST_READ_SECONDS = 1


class BlindReader(NoReader):
    # So that a rule doubts what an object that it cannot see might put right.
    has_cluster = True

    def __init__(self, live: LiveCluster) -> None:
        self._live = live
        # These reads take turns, and leave the lookups' rate alone: anyone can cause them.
        self._turn = Semaphore()

    def namespace(self, name: str) -> Subject | None:
        if is_excluded(name, self._live.excluded_namespaces):
            return None
        mirror = self._live.mirror
        if NAMESPACE in mirror.synced and (watched := mirror.index.get(NAMESPACE, "", name)):
            return watched
        with gevent.Timeout(_LONGEST_READ_SECONDS, False), self._turn, suppress(ClusterError):
            found = self._live.cluster.get(_NAMESPACES, "", name, {"metadata": {"labels": ANY}})
            # One that does not exist gets the modes of one with no labels, so the two look the same.
            return as_subject(_NAMESPACES, found or {})
        return None
