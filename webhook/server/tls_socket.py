"""TLS sockets whose failures stay their own.

OpenSSL keeps one queue of errors for each thread, and all of a worker's connections share a thread. Since
OpenSSL 3.4 a broken pipe goes into that queue, and Python leaves it there (CPython's gh-148594). The next
healthy connection that has to wait for bytes then fails with it.
"""

from typing import Any

from gevent import ssl

_SPARE = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)


def keep_failures_apart() -> None:
    """For every context of this process, as the connections to the API server share the thread too."""
    ssl.SSLContext.sslsocket_class = _TidySocket


class _TidySocket(ssl.SSLSocket):  # type: ignore[misc]
    def do_handshake(self) -> None:
        try:
            super().do_handshake()
        finally:  # It succeeds even if the peer has left before its session ticket is sent.
            _empty_the_queue()

    def read(self, nbytes: int = 1024, buffer: Any = None) -> Any:
        try:
            return super().read(nbytes, buffer)
        except OSError:
            _empty_the_queue()
            raise

    def send(self, *args: Any, **options: Any) -> Any:
        try:
            return super().send(*args, **options)
        except OSError:
            _empty_the_queue()
            raise


def _empty_the_queue() -> None:
    """Python has no call for this, but does it for each new connection, even one in memory."""
    _SPARE.wrap_bio(ssl.MemoryBIO(), ssl.MemoryBIO(), server_side=True)
