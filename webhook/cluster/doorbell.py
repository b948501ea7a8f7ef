"""Hearing at once that an object was written, for a chore that otherwise polls it."""

import random
from collections.abc import Iterable
from time import monotonic

import gevent
from gevent.event import Event

from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.cluster.undecoded import event_of
from webhook.kube.discovery import Resource
from webhook.kube.schema import Schema
from webhook.token_bucket import TokenBucket

_LONGEST_RETRY_SECONDS = 10
_NO_FIELDS: Schema = {"metadata": {}}


class Doorbell:
    """Watches the cluster-scoped objects of one name. While it cannot, `wait` only sleeps."""

    def __init__(self, cluster: Cluster, resources: Iterable[Resource], name: str) -> None:
        self._cluster, self._name = cluster, name
        self._unwatched = [*resources]
        self._written: Event | None = None
        # Something that undoes each of our writes must not make us race it.
        self._rings = TokenBucket(rate=1, size=20)

    def wait(self, seconds: float) -> None:
        """Returns early if an object was written since the last wait."""
        if self._written is None:  # Not before, as the process may still fork.
            self._written = Event()
        while self._unwatched:
            gevent.spawn(self._watch, self._unwatched.pop(), self._written)
        if self._written.wait(seconds):
            gevent.sleep(max(0, self._rings.wait(monotonic())))
            self._rings.take(monotonic())
            self._written.clear()

    def _watch(self, resource: Resource, written: Event) -> None:
        query = {"fieldSelector": f"metadata.name={self._name}"}

        def on_event(line: bytes) -> None:
            if event_of(line)[0] in ("ADDED", "MODIFIED"):
                written.set()

        while True:
            began, retry_after = monotonic(), 0.0
            try:
                # A watch with no version to start from is refused over some releases of etcd.
                version = self._cluster.page(resource, _NO_FIELDS, "", "", 1, query).version
                written.set()  # It may have been while nothing watched.
                self._cluster.watch(resource, _NO_FIELDS, version, query, lambda: None, on_event)
            except ClusterError as error:  # The polling reports what is wrong with the cluster.
                retry_after = error.retry_after
            pause = _LONGEST_RETRY_SECONDS * random.uniform(0.5, 1)
            gevent.sleep(max(retry_after, began + pause - monotonic()))
