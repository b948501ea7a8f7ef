"""Gunicorn's gevent worker, with TLS that reloads, deadlines for stalled peers, and draining."""

import mmap
import os
import socket
import ssl
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from http import HTTPStatus
from typing import Any, NoReturn

import gevent
from gevent.pool import Pool
from gevent.socket import wait
from gunicorn import http, util
from gunicorn.http.errors import NoMoreData
from gunicorn.workers.ggevent import GeventWorker

from webhook.admission.review import Reviewer
from webhook.admission.wire import LARGEST_BODY
from webhook.server.accepting import TurnTakingServer
from webhook.server.intake import Inflow, Intake, Refused
from webhook.server.meter import start_timer
from webhook.server.shortcut import RECORD_BYTES, PlainReview, encode_answer, read_plain_review
from webhook.server.tls_socket import keep_failures_apart
from webhook.server.trust import Trust

# The API server keeps an idle connection for 90 s and does not retry a POST, so it must close first.
IDLE_SECONDS = 100
# For a handshake, and for a request from its first byte to the last of the answer.
STALL_SECONDS = 10
# After the shutdown delay, for the requests that are under way.
LAST_REQUESTS_SECONDS = 3
# For each worker. One more closes the one that has been quiet longest, as each takes memory.
MOST_CONNECTIONS = 1024
_REFUSALS = {HTTPStatus.TOO_MANY_REQUESTS: "busy", HTTPStatus.FORBIDDEN: "certificate"}
_TICK_SECONDS = 0.5
_READ_EVENT = 1


@dataclass
class Lifecycle:
    """What a worker needs from the server that runs it."""

    reviewer: Reviewer
    trust: Trust
    tls_context: Callable[[], ssl.SSLContext]
    on_worker_start: Callable[[], None]
    on_worker_exit: Callable[[int], None]
    on_refusal: Callable[[str], None]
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

    @property
    def active_at(self) -> float:
        return self.deadline - (IDLE_SECONDS if self.idle else STALL_SECONDS)

    def drop(self) -> None:
        self.task.kill(block=False)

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
        self._intake = Intake()
        keep_failures_apart()
        start_timer()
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

    def _listen(self, listener: socket.socket) -> TurnTakingServer:
        listener.setblocking(True)
        server = TurnTakingServer(
            listener, partial(self._serve, listener.getsockname()), spawn=Pool(self.worker_connections)
        )
        server.start()
        return server

    def _supervise(self, while_: Callable[[], bool], seconds: float) -> None:
        """Keep the arbiter informed and drop overdue connections. One sweep is cheaper than a timer each."""
        end = time.monotonic() + seconds
        while while_() and (now := time.monotonic()) < end:
            self.notify()
            for connection in [each for each in self._connections if each.deadline < now]:
                connection.drop()
            gevent.sleep(min(_TICK_SECONDS if self.alive else 0.05, end - now))

    def _serve(self, local_address: Any, plain: socket.socket, peer: Any) -> None:
        if len(self._connections) >= MOST_CONNECTIONS:
            self._make_room()
        connection = _Connection(plain.fileno())
        self._connections.add(connection)
        client = plain
        try:
            plain.setblocking(True)
            # A connection that was queued during start-up has not inherited this from the listener.
            plain.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            client = self._lifecycle.tls_context().wrap_socket(plain, server_side=True)
            inflow = Inflow(self._intake, client, connection.drop)
            try:
                self._converse(connection, client, inflow, local_address, peer)
            except Refused as refusal:
                self._refuse(refusal.with_traceback(None), client, inflow)  # The frames hold the body.
            finally:
                inflow.release()
        except (OSError, NoMoreData, StopIteration, gevent.GreenletExit, Refused):
            pass  # The peer left, stalled, or does not speak TLS.
        except Exception as error:
            self.handle_error(None, client, peer, error)
        finally:
            self._connections.discard(connection)
            connection.readable.close()
            util.close(client)

    def _converse(
        self, connection: _Connection, client: ssl.SSLSocket, inflow: Inflow, local_address: Any, peer: Any
    ) -> None:
        may_review = client.context.verify_mode == ssl.CERT_NONE or bool(client.getpeercert())
        parser = http.get_parser(self.cfg, inflow, peer)
        start = b""
        while start := connection.await_request(client, start):
            if may_review and (review := read_plain_review(start, inflow)):
                status, content = self._answer(review, peer[0])
                del review  # An idle connection must not hold on to a large body.
                _send(client, encode_answer(status, content, keep_alive := self.alive))
                start = content = b""
            else:
                parser.unreader.unread(start)
                request = next(parser)
                if not may_review and request.method not in ("GET", "HEAD"):
                    raise Refused(
                        HTTPStatus.FORBIDDEN, "a review needs a client certificate from --client-ca"
                    )
                if (length := getattr(request.body.reader, "length", 0)) <= LARGEST_BODY:
                    inflow.expect(length)
                # The gevent worker's own method swallows the exception that ends an overdue connection.
                super(GeventWorker, self).handle_request(local_address, request, client, peer)
                # A client that is still sending a refused body would otherwise never read the answer.
                inflow.release(discard_more=True)
                try:
                    keep_alive = parser.finish_body() and not request.should_close()
                except Refused:
                    return  # It has had its answer.
                start = parser.unreader.take_buffered()
                parser.mesg = request = None
            inflow.release()
            if not keep_alive:
                return

    def _answer(self, review: PlainReview, address: str) -> tuple[int, bytes]:
        """Small reviews that come together are all read, then all judged, then all answered.

        A system call slows down the code that follows it, so that takes a tenth less time.
        """
        phase, caller = self._lifecycle.trust.identify(review.path, address)
        if len(review.body) > RECORD_BYTES:
            return self._lifecycle.reviewer.answer(phase, review.body, caller)
        gevent.sleep(0)
        answer = self._lifecycle.reviewer.answer(phase, review.body, caller)
        gevent.sleep(0)
        return answer

    def _refuse(self, refusal: Refused, client: ssl.SSLSocket, inflow: Inflow) -> None:
        inflow.release(discard_more=True)
        if reason := _REFUSALS.get(refusal.status):
            self._lifecycle.on_refusal(reason)
        client.sendall(encode_answer(refusal.status, f"{refusal.line}\n".encode(), keep_alive=False))
        # Closing on unread bytes would reset the connection, and the answer with it.
        while inflow.recv(RECORD_BYTES):
            pass

    def _make_room(self) -> None:
        victim = min(self._connections, key=lambda each: each.active_at)
        self._connections.remove(victim)
        victim.drop()


def _send(client: ssl.SSLSocket, answer: bytes) -> None:
    """One write nearly always takes it all, and `sendall` first asks the kernel for its buffer's size."""
    if rest := answer[client.send(answer) :]:
        client.sendall(rest)
