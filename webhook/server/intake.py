"""Reading requests, with a bound on the bytes that one worker holds for all its connections."""

import socket
from collections.abc import Callable
from http import HTTPStatus
from time import thread_time

from webhook.server.meter import give_way

# A request up to this size is never turned away.
SMALL_REQUEST = 128 << 10
# A large request is refused if it would take the worker past the first. Past the second, the request that
# has been silent longest is dropped, as only stalled ones can add up to that.
_MOST_FOR_LARGE, _MOST_IN_ALL = 24 << 20, 32 << 20
_UNMEASURED_READS = 4
_READS_IN_A_TURN, _TURN_SECONDS = 32, 0.004
# Only a request in tiny chunks or tiny TLS records comes near these.
_MOST_READS, _MOST_PARSING_SECONDS = 20_000, 0.15


class Refused(BaseException):
    """The request gets this answer, and its connection ends. No Exception, so Flask lets it through."""

    def __init__(self, status: HTTPStatus, line: str) -> None:
        self.status, self.line = status, line


class Intake:
    def __init__(self) -> None:
        self.held = 0
        # Those that wait for more bytes, the longest silent first.
        self.waiting: dict[Inflow, None] = {}


class Inflow:
    """One connection's reads. Bytes count as they come, so announcing a large body reserves nothing."""

    __slots__ = ("_client", "_drop", "_held", "_intake", "_keeps", "_parsing", "_read_at", "_reads", "_turn")

    def __init__(self, intake: Intake, client: socket.socket, drop: Callable[[], None]) -> None:
        self._intake, self._client, self._drop = intake, client, drop
        self._held = self._reads = 0
        self._parsing = self._turn = self._read_at = 0.0
        self._keeps = True

    def expect(self, length: int) -> None:
        """Refuse a body at once if there is no room for it now."""
        if self._held + length > SMALL_REQUEST and self._intake.held + length > _MOST_FOR_LARGE:
            raise Refused(HTTPStatus.TOO_MANY_REQUESTS, "too many bytes are in flight; try again")

    def recv(self, most: int) -> bytes:
        self._reads += 1
        if self._reads > _UNMEASURED_READS:
            self._pace()
        intake = self._intake
        intake.waiting[self] = None
        content = self._client.recv(most)
        if self._keeps:
            self.expect(len(content))
            self._held += len(content)
            intake.held += len(content)
            if intake.held > _MOST_IN_ALL:
                next(iter(intake.waiting))._abandon()
        intake.waiting.pop(self, None)
        if self._reads >= _UNMEASURED_READS:
            self._read_at = thread_time()
        return content

    def release(self, discard_more: bool = False) -> None:
        """The request is answered. With `discard_more`, what is left of it is read and not kept."""
        self._keeps = not discard_more
        if self._reads or self._held:  # A read that was waiting can still end after `_abandon`.
            self._intake.held -= self._held
            self._intake.waiting.pop(self, None)
            self._held = self._reads = 0
            self._parsing = self._turn = 0.0

    def _abandon(self) -> None:
        self.release()
        self._drop()

    def _pace(self) -> None:
        """A read of bytes that have already come does not wait, and so gives nobody else a turn."""
        self._parsing += thread_time() - self._read_at
        if self._reads > _MOST_READS or self._parsing > _MOST_PARSING_SECONDS:
            raise Refused(HTTPStatus.BAD_REQUEST, "the request comes in too many pieces; send larger chunks")
        if self._reads % _READS_IN_A_TURN == 0 or self._parsing - self._turn > _TURN_SECONDS:
            self._turn = self._parsing
            give_way()
