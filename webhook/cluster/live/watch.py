"""Keeping a copy of one kind: list it in pages, then follow its changes."""

import random
from collections.abc import Callable
from time import monotonic
from typing import NoReturn, Protocol

import gevent

from webhook import log
from webhook.cluster.client import Cluster
from webhook.cluster.decoding import Decoder
from webhook.cluster.errors import ClusterError, OverMemoryLimit
from webhook.cluster.live.memory import LeftOut, WatchMemory
from webhook.cluster.neighbours import selection
from webhook.cluster.undecoded import Undecoded, event_of, list_of, page_of
from webhook.kube.discovery import Resource
from webhook.kube.kinds import Kind
from webhook.kube.schema import Schema
from webhook.kube.values import dig
from webhook.objects.subject import Subject

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.25, 8.0
# After a namespace did not fit, the next try waits this many times as long as that one took, within limits.
_RELOAD_PAUSE_FACTOR, _LONGEST_RELOAD_PAUSE = 10, 20.0
_LONGEST_TURN_SECONDS = 0.002
# Long enough for the loop to look at its sockets, which a pause of 0 does not promise.
_YIELD_SECONDS = 0.0001


class WatchMetrics(Protocol):
    def watch_synced(self, kind: Kind, synced: bool) -> None: ...

    def watch_listed(self, kind: Kind) -> None: ...

    def watch_failed(self, kind: Kind, reason: str) -> None: ...

    def watch_memory(self, size: int, namespaces_left_out: int) -> None: ...


class Turns:
    """Call it often in a long loop, and reviews are answered in between."""

    def __init__(self) -> None:
        self._began = monotonic()

    def __call__(self) -> None:
        if monotonic() - self._began > _LONGEST_TURN_SECONDS:
            gevent.sleep(_YIELD_SECONDS)
            self._began = monotonic()


class Watch:
    """It keeps the index up to date, and says through `on_synced` whether that copy can be trusted."""

    def __init__(
        self,
        cluster: Cluster,
        resource: Resource,
        schema: Schema,
        memory: WatchMemory,
        metrics: WatchMetrics,
        on_synced: Callable[[Kind, bool], None],
        on_event: Callable[[Kind, str, str, bool], None],
    ) -> None:
        """`on_event` gets each object's kind, namespace and name, and whether our copy of it changed."""
        self.resource, self.schema = resource, schema
        self.has_tried = False
        self._cluster, self._memory, self._metrics = cluster, memory, metrics
        self._decode = Decoder(resource, schema)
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
            began, retry_after = monotonic(), 0.0
            try:
                if not self._version:
                    self._list()
                self._follow()
            except ClusterError as error:
                self._fail(error)
                retry_after = error.retry_after
            except Exception as error:
                log.bug("a watch failed", error, kind=self._kind.resource)
                self._version = self._token = ""
                self._fail(ClusterError("an internal error"))
            if monotonic() - began > _LONGEST_PAUSE and not self._last_error:
                pause = _SHORTEST_PAUSE
                continue
            # Jitter keeps the replicas from all coming back at once. A watch that ends early waits too.
            self._report(False)
            gevent.sleep(retry_after + pause * random.uniform(0.5, 1))
            pause = (
                _SHORTEST_PAUSE
                if monotonic() - began > 4 * _LONGEST_PAUSE
                else min(2 * pause, _LONGEST_PAUSE)
            )

    def reload(self, namespace: str, left_out: LeftOut) -> None:
        """List a namespace that was left out, while the watch goes on. If it does not fit, it stays out."""
        began, take_turns = monotonic(), Turns()
        left_out.may_have_shrunk = False
        newer = left_out.newer = set[str]()
        try:
            for item in list_of(self._cluster, self._decode, namespace, selection(self._kind)):
                if left_out.newer is newer and item.metadata.name not in newer:
                    self._store(item)
                take_turns()
                if left_out.newer is not newer:
                    break
            if left_out.newer is newer:
                self._memory.restore(self._kind, namespace)
        except ClusterError as error:
            left_out.may_have_shrunk, left_out.next_try = True, monotonic() + error.retry_after
        finally:
            if left_out.newer is newer:
                self._memory.drop(self._kind, namespace)
            pause = min(_RELOAD_PAUSE_FACTOR * (monotonic() - began), _LONGEST_RELOAD_PAUSE)
            left_out.next_try = max(left_out.next_try, monotonic() + pause)

    def _list(self) -> None:
        """A page that fails is asked for again later, and those before it are not."""
        if not self._token:
            self._go_on()
            self._memory.note_gap(self._kind)
            self._unseen = set(self._memory.index.places(self._kind))
        while True:
            page, items = page_of(self._cluster, self._decode, "", self._token, selection(self._kind))
            for item in items:
                self._unseen.discard((item.metadata.namespace, item.metadata.name))
                self._take(item, is_new=True)
                self._take_turns()
            self._token = page.next_token
            if not self._token:
                break
        for namespace, name in self._unseen:
            self._remove(namespace, name)
            self._take_turns()
        self._unseen, self._version = set(), page.resource_version
        self._metrics.watch_listed(self._kind)

    def _follow(self) -> None:
        query = selection(self._kind)
        self._cluster.watch(self.resource, self.schema, self._version, query, self._on_open, self._on_line)

    def _on_open(self) -> None:
        self.has_tried, self._last_error = True, ""
        self._report(True)

    def _on_line(self, line: bytes) -> None:
        action, item = event_of(line)
        if action == "DELETED":
            self._remove(item.metadata.namespace, item.metadata.name)
        elif action != "BOOKMARK":
            self._take(item, is_new=action == "ADDED")
        self._version = item.metadata.resource_version
        self._take_turns()

    def _take(self, item: Undecoded, is_new: bool) -> None:
        self._go_on()
        namespace, name = item.metadata.namespace, item.metadata.name
        if self._memory.note_change(self._kind, namespace, name, is_new):
            self._store(item)
        else:
            self._on_event(self._kind, namespace, name, False)

    def _store(self, item: Undecoded) -> None:
        """It does not give way, so all the watches together hold one decoded object at most."""
        namespace, name, changed = item.metadata.namespace, item.metadata.name, True
        try:
            body = self._decode(item.content)
        except OverMemoryLimit:
            self._memory.refuse(self._kind, namespace, name)
        else:
            del body["apiVersion"], body["kind"]
            body["metadata"].pop("namespace", None)
            changed = self._memory.put(
                Subject(body, self.resource.api_version, self._kind, namespace), namespace
            )
        self._on_event(self._kind, namespace, name, changed)

    def _remove(self, namespace: str, name: str) -> None:
        self._go_on()
        self._memory.note_change(self._kind, namespace, name, is_new=False)
        self._memory.remove(self._kind, namespace, name)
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
