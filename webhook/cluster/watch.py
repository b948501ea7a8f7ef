"""Keeping a copy of one kind: list it in pages, then follow its changes."""

import random
from collections.abc import Callable
from time import monotonic
from typing import NoReturn, Protocol

import gevent

from webhook import log
from webhook.cluster.client import Cluster, ClusterError
from webhook.cluster.neighbours import selection
from webhook.kube.discovery import Resource
from webhook.kube.kinds import Kind
from webhook.kube.schema import ANY, Schema, merge
from webhook.kube.values import Object, dig, text
from webhook.objects.index import Index
from webhook.objects.subject import Subject

_VERSION: Schema = {"metadata": {"resourceVersion": ANY}}
# A page is decoded in one go, and reviews wait for that.
_PAGE_SIZE = 200
_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
_LONGEST_TURN_SECONDS = 0.002
# Long enough for the loop to look at its sockets, which a pause of 0 does not promise.
_YIELD_SECONDS = 0.0001


class WatchMetrics(Protocol):
    def watch_synced(self, kind: Kind, synced: bool) -> None: ...

    def watch_listed(self, kind: Kind) -> None: ...

    def watch_failed(self, kind: Kind, reason: str) -> None: ...


class Turns:
    """Call it often in a long loop, and reviews are answered in between."""

    def __init__(self) -> None:
        self._began = monotonic()

    def __call__(self) -> None:
        if monotonic() - self._began > _LONGEST_TURN_SECONDS:
            gevent.sleep(_YIELD_SECONDS)
            self._began = monotonic()


class Watch:
    """It keeps `index` up to date, and says through `on_synced` whether that copy can be trusted."""

    def __init__(
        self,
        cluster: Cluster,
        resource: Resource,
        schema: Schema,
        index: Index,
        metrics: WatchMetrics,
        on_synced: Callable[[Kind, bool], None],
        on_event: Callable[[Kind, str, str, bool], None],
    ) -> None:
        """`on_event` gets each object's kind, namespace and name, and whether our copy of it changed."""
        self.resource, self.schema = resource, schema
        self.has_tried = False
        self._cluster, self._index, self._metrics = cluster, index, metrics
        self._on_synced, self._on_event = on_synced, on_event
        self._kind = resource.group_kind
        # Where the watch goes on from. Empty until the kind is listed.
        self._version = ""
        # Of a listing that is under way: its next page, and the stored objects that it has not shown yet.
        self._token = ""
        self._unseen: set[tuple[str, str]] = set()
        self._take_turns = Turns()
        self._last_error = ""
        self._is_stopped = False

    def stop(self) -> None:
        """From now on it changes nothing. Killing its task is not enough, as that can run once more."""
        self._is_stopped = True

    def _go_on(self) -> None:
        if self._is_stopped:
            raise gevent.GreenletExit

    def _report(self, is_synced: bool) -> None:
        self._go_on()
        self._on_synced(self._kind, is_synced)

    def run(self) -> NoReturn:
        pause = _SHORTEST_PAUSE
        while True:
            began = monotonic()
            try:
                if not self._version:
                    self._list()
                self._follow()
            except ClusterError as error:
                self._fail(error)
            except Exception as error:
                log.bug("a watch failed", error, kind=self._kind.resource)
                self._version = self._token = ""
                self._fail(ClusterError("an internal error"))
            if monotonic() - began > _LONGEST_PAUSE and not self._last_error:
                pause = _SHORTEST_PAUSE
                continue
            # Jitter keeps the replicas from all coming back at once. A watch that ends early waits too.
            self._report(False)
            gevent.sleep(pause * random.uniform(0.5, 1))
            pause = (
                _SHORTEST_PAUSE
                if monotonic() - began > 4 * _LONGEST_PAUSE
                else min(2 * pause, _LONGEST_PAUSE)
            )

    def _list(self) -> None:
        """A page that fails is asked for again later, and those before it are not."""
        if not self._token:
            self._unseen = set(self._index.places(self._kind))
        while True:
            page = self._cluster.page(
                self.resource, self.schema, "", self._token, _PAGE_SIZE, selection(self._kind)
            )
            for body in page.items:
                self._unseen.discard(self._store(body))
                self._take_turns()
            self._token = page.next_token
            if not self._token:
                break
        for namespace, name in self._unseen:
            self._remove(namespace, name)
            self._take_turns()
        self._unseen, self._version = set(), page.version
        self._metrics.watch_listed(self._kind)

    def _follow(self) -> None:
        events = self._cluster.watch(
            self.resource, merge(self.schema, _VERSION), self._version, selection(self._kind)
        )
        self.has_tried, self._last_error = True, ""
        self._report(True)
        for action, body in events:
            self._version = text(body["metadata"].pop("resourceVersion"))
            if action == "DELETED":
                self._remove(*_place(body))
            elif action != "BOOKMARK":
                self._store(body)
            self._take_turns()

    def _store(self, body: Object) -> tuple[str, str]:
        namespace, name = _place(body)
        del body["apiVersion"], body["kind"]
        body["metadata"].pop("namespace", None)
        subject = Subject(body, self.resource.api_version, self._kind, namespace)
        # Decoding a huge object and filing it each take long, so reviews come in between.
        self._take_turns()
        self._go_on()
        changed = self._index.put(subject, namespace)
        self._on_event(self._kind, namespace, name, changed)
        return namespace, name

    def _remove(self, namespace: str, name: str) -> None:
        self._go_on()
        self._index.remove(self._kind, namespace, name)
        self._on_event(self._kind, namespace, name, True)

    def _fail(self, error: ClusterError) -> None:
        if error.status == 410 or "ResourceVersionTooLarge" in str(dig(error.body, "details")):
            # The server no longer has that version, or after a restore not yet.
            self._version = self._token = ""
        else:
            self.has_tried = True
            self._metrics.watch_failed(self._kind, "forbidden" if error.status in (401, 403) else "error")
            if str(error) != self._last_error:
                log.warning(
                    "cannot watch a kind, so it is unknown", kind=self._kind.resource, error=str(error)
                )
        self._last_error = str(error)


def _place(body: Object) -> tuple[str, str]:
    return text(dig(body, "metadata", "namespace")), text(dig(body, "metadata", "name"))
