"""A way round gunicorn's parser and Flask's routing, which together cost more than a review.

It takes only a request that is written exactly as the API server writes one, so there is no doubt where
it ends. Anything else goes to Flask, and both ways call `Reviewer.answer`.
"""

import re
from http import HTTPStatus

from msgspec import Struct

from webhook.admission.wire import LARGEST_BODY, content_type
from webhook.server.intake import Inflow

# The most that one TLS record holds, and so the most that one read gives.
RECORD_BYTES = 1 << 14

# Headers that change neither the framing nor the answer.
_OTHERS = (
    rb"(?:(?:Host|User-Agent|Accept|Accept-Encoding|Traceparent|Tracestate): [ -~]{0,512}+\r\n"
    rb"|Connection: keep-alive\r\n){0,8}+"
)
_LENGTH = rb"Content-Length: ([1-9][0-9]{0,7})\r\n" + _OTHERS
_TYPE = rb"Content-Type: application/json\r\n" + _OTHERS
_PATH = rb"(/|/mutate|/validate(?:/[0-9a-f]{1,64})?)"
_HEAD = re.compile(
    rb"POST %b(?:\?timeout=[0-9]{1,3}s)? HTTP/1\.1\r\n%b(?:%b%b|%b%b)\r\n"
    % (_PATH, _OTHERS, _LENGTH, _TYPE, _TYPE, _LENGTH)
)
_ANSWER_HEADS = {
    status.value: f"HTTP/1.1 {status} {status.phrase}\r\nContent-Type: {content_type(status)}\r\n".encode()
    for status in HTTPStatus
}
_ANSWER_HEADS[HTTPStatus.TOO_MANY_REQUESTS] += b"Retry-After: 1\r\n"


class PlainReview(Struct, frozen=True):
    path: str
    body: bytes | bytearray


def read_plain_review(start: bytes, client: Inflow) -> PlainReview | None:
    """The review that begins with these bytes. For any other request None, and nothing more is read."""
    head = _HEAD.match(start)
    if head is None:
        return None
    length, begun = int(head[2] or head[3]), start[head.end() :]
    if not len(begun) <= length <= LARGEST_BODY:
        return None
    return PlainReview(head[1].decode(), begun if len(begun) == length else _finish(begun, length, client))


def _finish(begun: bytes, length: int, client: Inflow) -> bytearray:
    client.expect(length)
    body = bytearray(begun)
    while left := length - len(body):
        if not (more := client.recv(min(left, RECORD_BYTES))):
            raise ConnectionAbortedError("the body ended early")
        body += more
    return body


def encode_answer(status: int, content: bytes, keep_alive: bool) -> bytes:
    closing = b"" if keep_alive else b"Connection: close\r\n"
    return b"%b%bContent-Length: %d\r\n\r\n%b" % (_ANSWER_HEADS[status], closing, len(content), content)
