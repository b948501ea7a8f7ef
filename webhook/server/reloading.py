"""Following a file that may change, and keeping the last good version."""

from collections.abc import Callable
from typing import Any, NamedTuple

from webhook import log
from webhook.errors import UsageError
from webhook.server.shared import Published

_POLL_SECONDS = 0.4


class _Reading(NamedTuple):
    content: bytes = b""
    error: str = ""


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
        self._previous: _Reading | None = None
        self._handled: _Reading | None = None

    def __call__(self) -> float:
        """Look once. Returns the seconds until the next time."""
        try:
            seen = _Reading(self._read())
        except UsageError as error:
            seen = _Reading(error=str(error))
        # A file is empty or partial while it is written, and an empty config is a valid one.
        settled, self._previous = seen == self._previous, seen
        if settled and seen != self._handled:
            self._apply(seen)
            self._handled = seen  # Only now, so that a full disk does not cost this version for good.
        return _POLL_SECONDS

    def _apply(self, seen: _Reading) -> None:
        try:
            if seen.error:
                raise UsageError(seen.error)
            if seen.content != self._target.content():
                self._target.publish(seen.content)
                log.info(f"{self._what} reloaded")
            self._on_success()
        except UsageError as error:
            self._on_failure()
            log.warning(f"{self._what} not reloaded; keeping the last good one", error=str(error))
