"""One caller's broken connection must not end another's. It can only with OpenSSL 3.4 or newer."""

import socket
import struct
import time

import pytest

from hack.cluster import Webhook
from tests.isolation.peers import answer, compact, connect, head
from tests.objects import job, review

BODY = compact(review(job()))
HEAD = head(b"Content-Length: %d" % len(BODY))


@pytest.mark.parametrize("lingers", [True, False], ids=["closed", "reset"])
@pytest.mark.parametrize("sent", [b"", HEAD, HEAD + BODY], ids=["handshake", "head", "request"])
def test_a_caller_that_vanishes_costs_nobody_else_a_call(sent, lingers):
    with Webhook("--workers=1") as server, connect(server) as steady:
        for _ in range(10):
            with connect(server) as vanishing:
                vanishing.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", not lingers, 0))
                vanishing.sendall(sent)
            # In pieces, so that the worker has a read that must wait.
            for piece in (HEAD, BODY):
                time.sleep(0.01)
                steady.sendall(piece)
            assert answer(steady)[0] == 200
