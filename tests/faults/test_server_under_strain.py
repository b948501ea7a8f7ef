"""Draining, dead workers, stalled peers and memory."""

import json
import os
import select
import signal
import socket
import ssl
from contextlib import ExitStack, suppress

import gevent

from hack.bench.load import post_load
from hack.bench.measure import tree_memory
from hack.bench.reviews import job_review
from hack.cluster import HttpsClient, Webhook, wait_until
from hack.cluster.install import managed_flags
from hack.cluster.process import descendants
from tests.objects import job, metric, review
from webhook.server.accepting import TurnTakingServer

GOOD = review(job())
ALLOWED = 'draftmark_reviews_total{outcome="allowed",phase="validate"}'


def is_answered(server):
    with HttpsClient(server.host, server.port, server.ca, timeout=5) as client:
        return client.request("POST", "/validate", GOOD).check()["response"]["allowed"]


def test_draining():
    with Webhook("--shutdown-delay", "3") as server, HttpsClient(server.host, server.port, server.ca) as idle:
        kept_alive = HttpsClient(server.host, server.port, server.ca)
        for client in (idle, kept_alive):
            assert client.request("POST", "/validate", GOOD).headers["Connection"] != "close"
        server.process.signal(signal.SIGTERM)
        wait_until(lambda: all(server.get("/readyz").status == 503 for _ in range(8)), "unready")

        assert server.get("/healthz").ok and is_answered(server)

        def is_told_to_close():
            answer = kept_alive.request("POST", "/validate", GOOD)
            assert answer.ok
            return answer.headers["Connection"] == "close"

        wait_until(is_told_to_close, "the signal to reach its worker")
        assert server.process.wait(10) == 0  # The idle connection does not hold it up.
        assert {json.loads(line)["level"] for line in server.log.splitlines()} == {"info"}


def test_a_killed_worker_is_replaced_and_its_counts_stay(times):
    with Webhook() as server:
        for round_ in range(1, times + 1):
            assert all(is_answered(server) for _ in range(10))
            victim = descendants(server.pid)[0]
            os.kill(victim, signal.SIGKILL)
            wait_until(lambda v=victim: len(set(descendants(server.pid)) - {v}) == 2, "a new worker")
            server.client.close()
            assert metric(server, ALLOWED) == 10 * round_


def test_stalled_connections_starve_nobody_and_are_timed_out():
    head = b"POST /validate HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
    # Before the handshake, in the headers, and in the body.
    stalls = (None, head, head + b"Content-Length: 900\r\n\r\n{")
    with Webhook() as server, ExitStack() as stack:
        context, stalled = ssl.create_default_context(cafile=server.ca), []
        for sent in stalls * 100:
            peer = socket.create_connection((server.host, server.port), timeout=30)
            if sent:
                peer = context.wrap_socket(peer, server_hostname=server.host)
                peer.sendall(sent)
            stalled.append(stack.enter_context(peer))
        server.post("/validate", GOOD).check()
        assert all(is_answered(server) for _ in range(20))

        for peer in stalled:
            with suppress(ConnectionError, ssl.SSLEOFError):
                assert peer.recv(1) == b""
        # One that is merely idle stays, since the API server would not retry on it.
        assert not select.select([server.client._connection().sock], [], [], 0)[0]
        assert '"level":"error"' not in server.log


def test_a_worker_leaves_the_rest_of_a_burst_to_the_others(monkeypatch):
    resumes, taken = [], []
    monkeypatch.setattr(gevent, "spawn_later", lambda _, resume: resumes.append(resume))
    server = TurnTakingServer(("127.0.0.1", 0), lambda _, peer: taken.append(peer), spawn=10)
    server.start()
    gevent.sleep(0.05)  # A new pool tells its server once to accept, which must not end the first pause.
    with ExitStack() as stack:
        stack.callback(server.close)
        for _ in range(3):
            stack.enter_context(socket.create_connection(server.address))
        for count in (1, 2, 3):
            gevent.sleep(0.05)
            assert len(taken) == count
            resumes.pop()()


def test_memory_is_flat(closed, times, tool, tmp_path):
    tool("wrk")
    bodies = {"/validate": job_review(owners=[]), "/mutate": job_review(parallelism=50)}
    with Webhook(*managed_flags(closed)) as server:

        def answer(count):
            for route, body in bodies.items():
                (tmp_path / "body").write_text(json.dumps(body))
                left = count / len(bodies)
                while left > 0:
                    left -= post_load(server.url + route, tmp_path / "body", seconds=1, connections=8)[
                        "answers"
                    ]
            return tree_memory(server.pid)

        warm = answer(2_000)
        assert answer(10_000 * times) - warm < 3
