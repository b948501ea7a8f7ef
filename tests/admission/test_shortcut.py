"""The shortcut takes only requests that leave no doubt, and answers them as Flask does."""

import http.client
import json
import socket
import ssl

import pytest

from hack.cluster import Webhook
from tests.isolation.peers import connect
from tests.objects import config_map, job, review
from webhook.server.app import create_app
from webhook.server.shortcut import PlainReview, read_plain_review

# As kube-apiserver writes it.
HEAD = (
    b"POST /validate?timeout=3s HTTP/1.1\r\nHost: draftmark.draftmark-system.svc:8443\r\n"
    b"User-Agent: kube-apiserver-admission\r\nContent-Length: %d\r\nAccept: application/json, */*\r\n"
    b"Content-Type: application/json\r\nAccept-Encoding: gzip\r\n\r\n"
)


def request(body, extra=b""):
    return (HEAD % len(body)).replace(b"\r\n\r\n", b"\r\n" + extra + b"\r\n") + body


def test_the_api_servers_request_is_taken_on_every_route():
    routes = create_app(None, None, None, None, None).url_map.iter_rules("review")
    paths = [each.rule.replace("<_token>", "5e" * 24) for each in routes]
    assert len(paths) > 1
    for path in paths:
        start = request(b"{}").replace(b"/validate", path.encode())
        assert read_plain_review(start, None) == PlainReview(path, b"{}")


@pytest.mark.parametrize(
    "start",
    [
        request(b"{}", b"Transfer-Encoding: chunked\r\n"),
        request(b"{}", b"Content-Length: 1\r\n"),
        request(b"{}", b"content-length: 1\r\n"),
        request(b"{}", b"Content-Type: text/plain\r\n"),
        request(b"{}", b"Expect: 100-continue\r\n"),
        request(b"{}", b"Connection: close\r\n"),
        request(b"{}", b"Accept: a\nContent-Length: 1\r\n"),
        request(b"{}", b"Accept: a\r\n folded\r\n"),
        request(b"{}").replace(b"HTTP/1.1", b"HTTP/1.0"),
        request(b"{}").replace(b"Length: 2", b"Length: +2"),
        request(b"{}").replace(b"Length: 2", b"Length: 9000000"),
        request(b"{}") + b"GET /healthz",
        request(b"{}")[:60],
    ],
    ids=lambda _: "",
)
def test_anything_else_is_left_to_gunicorn(start):
    assert read_plain_review(start, None) is None


@pytest.fixture(scope="module")
def server():
    with Webhook() as server:
        yield server


@pytest.fixture
def peer(server):
    plain = socket.create_connection((server.host, server.port), timeout=30)
    with ssl.create_default_context(cafile=server.ca).wrap_socket(plain, server_hostname=server.host) as peer:
        yield peer


def answer(peer):
    response = http.client.HTTPResponse(peer)
    response.begin()
    return response.status, response.headers["Content-Type"], response.read()


@pytest.mark.parametrize(
    "body",
    [
        review(job(parallelism=5, completions=2)),
        review(config_map(ownerReferences=[{"apiVersion": "apps"}], annotations={"long": "x" * 100_000})),
        {},
    ],
    ids=["warned", "denied", "invalid"],
)
def test_both_ways_give_one_answer_and_share_a_connection(peer, body):
    content, answers = json.dumps(body).encode(), set()
    for extra in (b"", b"X-Unusual: 1\r\n") * 2:
        peer.sendall(request(content, extra))
        answers.add(answer(peer))
    assert len(answers) == 1


def test_a_request_sent_behind_another_is_not_lost(peer):
    first, second = (request(json.dumps(review(job(), uid=uid)).encode()) for uid in ("first", "second"))
    for cut in (len(first) - 10, len(first) + 10, len(first + second)):
        peer.sendall((first + second)[:cut])
        peer.sendall((first + second)[cut:])
        received = b""
        while b'"second"' not in received:
            received += peer.recv(4096) or pytest.fail("the connection was closed")
        assert received.count(b" 200 OK") == 2 and b'"first"' in received


def test_a_request_that_cannot_be_read_is_logged_without_its_token():
    token = "5e" * 24
    with Webhook("--workers=1") as server:
        assert server.client.request("POST", f"/validate/{token}", b"{}").status == 400
        with connect(server) as connection:
            connection.sendall(f"POST /validate/{token}\r\n\r\n".encode())
            assert b" 400 " in connection.recv(1000)
        assert "/validate/..." in server.log and token not in server.log
