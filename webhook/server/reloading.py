"""Following a file that may change, and keeping the last good version."""

from collections.abc import Callable
from typing import Any

from webhook import log
from webhook.errors import UsageError
from webhook.server.shared import Published

_POLL_SECONDS = 0.4


class Reloader:
    def __init__(
        self,
        what: str,
        read: Callable[[], bytes],
        target: Published[Any],
        on_failure: Callable[[], None],
        on_success: Callable[[], None] = lambda: None,
    ) -> None:
        self._what = what
        self._read = read
        self._target = target
        self._on_failure, self._on_success = on_failure, on_success
        # What a read gave: the content, or why there is none.
        self._previous: bytes | str | None = None
        self._handled: bytes | str | None = None

    def __call__(self) -> float:
        """Look once. Returns the seconds until the next time."""
        try:
            seen: bytes | str = self._read()
        except UsageError as error:
            seen = str(error)
        # A file is empty or partial while it is written, and an empty config is a valid one.
        settled, self._previous = seen == self._previous, seen
        if settled and seen != self._handled:
            self._handled = seen
            self._apply(seen)
        return _POLL_SECONDS

    def _apply(self, seen: bytes | str) -> None:
        try:
            if isinstance(seen, str):
                raise UsageError(seen)
            if seen != self._target.content():
                self._target.publish(seen)
                log.info(f"{self._what} reloaded")
            self._on_success()
        except UsageError as error:
            self._on_failure()
            log.warning(f"{self._what} not reloaded; keeping the last good one", error=str(error))
