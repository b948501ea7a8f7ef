"""Sharing new connections among the workers."""

from typing import Any

import gevent
from gevent.server import StreamServer

# About as long as a handshake takes.
_PAUSE_SECONDS = 0.001
# With this many a worker is busy anyway, and pauses would only let a queue build up.
_FEW_CONNECTIONS = 32


class TurnTakingServer(StreamServer):  # type: ignore[misc]
    """It pauses after each new connection, so that another worker gets the next.

    Connections come in bursts and are then kept. The first worker to wake would take a whole burst, and
    answer alone while the others idle.
    """

    max_accept = 1

    def do_handle(self, *args: Any) -> None:
        super().do_handle(*args)
        if len(self.pool) < _FEW_CONNECTIONS:
            self.stop_accepting()
            gevent.spawn_later(_PAUSE_SECONDS, self._resume)

    def _resume(self) -> None:
        if self.started:
            self.start_accepting()
