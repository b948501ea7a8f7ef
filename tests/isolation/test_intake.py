"""What all connections together can make a worker hold."""

import resource
import socket
from contextlib import ExitStack, suppress

import pytest

from hack.cluster import Webhook, wait_until
from tests.isolation.peers import MEBIBYTE, answer, compact, connect, head, peak_mb
from tests.objects import job, metric, review
from webhook.server.intake import SMALL_REQUEST
from webhook.server.worker import MOST_CONNECTIONS

GOOD = compact(review(job()))
LARGE = GOOD.ljust(7 * MEBIBYTE)
BUSY = 'draftmark_refused_requests_total{reason="busy"}'
CHUNKED = b"Transfer-Encoding: chunked"


@pytest.fixture(scope="module")
def server():
    with Webhook("--workers=1") as server:
        yield server
        assert peak_mb(server) < 256
        assert '"level":"error"' not in server.log


@pytest.mark.parametrize(
    "start",
    [
        head(b"Content-Length: %d" % len(LARGE)),
        head(b"content-length: %d" % len(LARGE)),
        head(CHUNKED) + b"%x\r\n" % len(LARGE),
    ],
    ids=["plain", "unusual", "chunked"],
)
def test_unfinished_large_bodies_get_429_and_small_reviews_go_on(server, start):
    before = metric(server, BUSY)
    with ExitStack() as stack:
        for _ in range(12):
            last = stack.enter_context(connect(server))
            last.sendall(start + LARGE[:-1])
        assert answer(last)[0] == 429
        assert metric(server, BUSY) >= before + 8
        assert server.post("/validate", GOOD.ljust(SMALL_REQUEST // 2)).ok
    wait_until(lambda: server.post("/validate", LARGE).ok, "the room to be given back")


def test_the_429_comes_before_the_body_is_sent(server):
    start = head(b"Content-Length: %d" % len(LARGE))
    with ExitStack() as stack:
        for _ in range(4):
            stack.enter_context(connect(server)).sendall(start + LARGE[:-1])
        late = stack.enter_context(connect(server))
        late.sendall(start)
        assert answer(late)[0] == 429


def test_announcing_a_large_body_reserves_nothing(server):
    with ExitStack() as stack:
        for _ in range(10):
            stack.enter_context(connect(server)).sendall(head(b"Content-Length: %d" % len(LARGE)))
        wait_until(lambda: server.post("/validate", LARGE).ok, "a large review", 5)


def test_many_unfinished_small_bodies_push_out_the_oldest(server):
    body = GOOD.ljust(SMALL_REQUEST)
    with ExitStack() as stack:
        peers = [stack.enter_context(connect(server)) for _ in range(320)]
        for peer in peers:
            peer.sendall(head(b"Content-Length: %d" % len(body)))
            peer.sendall(body[:-1])
            if peer is peers[0]:  # Connections that are ready together are read in any order.
                assert server.post("/validate", GOOD).ok
        assert server.post("/validate", body).ok
        for peer in (peers[0], peers[-1]):
            with suppress(OSError):
                peer.sendall(b" ")
        assert answer(peers[-1])[0] == 200
        with pytest.raises(OSError):
            answer(peers[0])


def test_one_connection_too_many_closes_the_quietest(server):
    most_files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE, (min(most_files, 8192), most_files))
    with ExitStack() as stack:
        quietest = stack.enter_context(connect(server))
        for _ in range(MOST_CONNECTIONS):
            stack.enter_context(socket.create_connection((server.host, server.port)))
        with connect(server) as peer:
            peer.sendall(head(b"Content-Length: %d" % len(GOOD)) + GOOD)
            assert answer(peer)[0] == 200
        with suppress(ConnectionError):
            assert quietest.recv(1) == b""  # An idle one would stay for 100 s, and this waits for 30.


@pytest.mark.parametrize(("size", "status"), [(len(GOOD), 200), (300_000, 400)])
def test_one_byte_chunks(server, size, status):
    chunks = b"".join(b"1\r\n%c\r\n" % byte for byte in GOOD.ljust(size))
    with connect(server) as peer:
        peer.sendall(head(CHUNKED) + chunks + b"0\r\n\r\n")
        assert answer(peer)[0] == status
