"""Gunicorn's gevent worker, with TLS that reloads, deadlines for stalled peers, and draining."""

import mmap
import os
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NoReturn

import gevent
from gevent.pool import Pool
from gevent.server import StreamServer
from gevent.socket import wait
from gunicorn import http, util
from gunicorn.http.errors import NoMoreData
from gunicorn.workers.ggevent import GeventWorker

from webhook.admission.review import Reviewer
from webhook.server.shortcut import RECORD_BYTES, encode_answer, read_plain_review

# The API server keeps an idle connection for 90 s and does not retry a POST, so it must close first.
IDLE_SECONDS = 100
# For a handshake, and for a request from its first byte to the last of the answer.
STALL_SECONDS = 10
# After the shutdown delay, for the requests that are under way.
LAST_REQUESTS_SECONDS = 3
_TICK_SECONDS = 0.5
_READ_EVENT = 1


@dataclass
class Lifecycle:
    """What a worker needs from the server that runs it."""

    reviewer: Reviewer
    tls_context: Callable[[], ssl.SSLContext]
    on_worker_start: Callable[[], None]
    on_worker_exit: Callable[[int], None]
    shutdown_delay: float
    # Shared memory, as a worker that is still starting misses the signal.
    _draining: mmap.mmap = field(default_factory=lambda: mmap.mmap(-1, 1))

    @property
    def draining(self) -> bool:
        return bool(self._draining[0])

    def drain(self) -> None:
        self._draining[0] = 1


class _Connection:
    __slots__ = ("deadline", "idle", "readable", "task")

    def __init__(self, descriptor: int) -> None:
        self.task = gevent.getcurrent()
        self.readable = gevent.get_hub().loop.io(descriptor, _READ_EVENT)
        self._mark(idle=False)

    def await_request(self, client: ssl.SSLSocket, read_ahead: bytes) -> bytes:
        """The first bytes of the next request, or none if the peer has left."""
        self._mark(idle=True)
        # Waiting first saves a read that would fail, and gives the other connections their turn.
        if not (read_ahead or client.pending()):
            wait(self.readable)
        start = read_ahead or client.recv(RECORD_BYTES)
        self._mark(idle=False)
        return start

    def _mark(self, idle: bool) -> None:
        self.idle = idle
        self.deadline = time.monotonic() + (IDLE_SECONDS if idle else STALL_SECONDS)


class AdmissionWorker(GeventWorker):  # type: ignore[misc]
    alive: bool

    def init_process(self) -> NoReturn:
        """Ends without Python's clean-up, which trips over gevent's locks and removes the parent's files."""
        status = 0
        try:
            super().init_process()
        except SystemExit as leaving:
            status = leaving.code if isinstance(leaving.code, int) else 0
        os._exit(status)

    def run(self) -> None:
        self._lifecycle: Lifecycle = self.app.lifecycle
        self._connections: set[_Connection] = set()
        self._lifecycle.on_worker_start()
        servers = [self._listen(listener) for listener in self.sockets]
        self._supervise(while_=lambda: self.alive and not self._lifecycle.draining, seconds=float("inf"))
        # Gunicorn closes a connection after each answer from here on. Closing an idle one instead could
        # cut off a request that is already on its way.
        self.alive = False
        self._supervise(while_=lambda: True, seconds=self._lifecycle.shutdown_delay)
        for server in servers:
            server.close()
        self._supervise(
            while_=lambda: any(not each.idle for each in self._connections), seconds=LAST_REQUESTS_SECONDS
        )

    def _listen(self, listener: socket.socket) -> StreamServer:
        listener.setblocking(True)
        server = StreamServer(
            listener, partial(self._serve, listener.getsockname()), spawn=Pool(self.worker_connections)
        )
        server.max_accept = 1  # Lets the other workers take their share.
        server.start()
        return server

    def _supervise(self, while_: Callable[[], bool], seconds: float) -> None:
        """Keep the arbiter informed and drop overdue connections. One sweep is cheaper than a timer each."""
        end = time.monotonic() + seconds
        while while_() and (now := time.monotonic()) < end:
            self.notify()
            for connection in [each for each in self._connections if each.deadline < now]:
                connection.task.kill(block=False)
            gevent.sleep(min(_TICK_SECONDS if self.alive else 0.05, end - now))

    def _serve(self, local_address: Any, plain: socket.socket, peer: Any) -> None:
        connection = _Connection(plain.fileno())
        self._connections.add(connection)
        client, request = plain, None
        try:
            plain.setblocking(True)
            # A connection that was queued during start-up has not inherited this from the listener.
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client = self._lifecycle.tls_context().wrap_socket(plain, server_side=True)
            parser = http.get_parser(self.cfg, client, peer)
            start = b""
            while start := connection.await_request(client, start):
                request = None
                if review := read_plain_review(start, client):
                    status, content = self._lifecycle.reviewer.answer(*review)
                    del review  # An idle connection must not hold on to a large body.
                    client.sendall(encode_answer(status, content, keep_alive := self.alive))
                    start = b""
                else:
                    parser.unreader.unread(start)
                    request = next(parser)
                    self._respond(local_address, request, client, peer)
                    # A client that is still sending a refused body would otherwise never read the answer.
                    keep_alive = parser.finish_body() and not request.should_close()
                    start = parser.unreader.take_buffered()
                if not keep_alive:
                    break
        except (OSError, NoMoreData, StopIteration, gevent.GreenletExit):
            pass  # The peer left, stalled, or does not speak TLS.
        except Exception as error:
            self.handle_error(request, client, peer, error)
        finally:
            self._connections.discard(connection)
            connection.readable.close()
            util.close(client)

    def _respond(self, local_address: Any, request: Any, client: socket.socket, peer: Any) -> None:
        # The gevent worker's own method swallows the exception that ends an overdue connection.
        super(GeventWorker, self).handle_request(local_address, request, client, peer)
