"""The processor time of each review, kept by a timer that interrupts whatever runs.

A review that is over before the timer's second tick pays nothing for this. A longer one gives way to the
other connections at every tick, and a rule that uses up its share is stopped wherever it is. So no rule
has to look at a clock, and none can forget to.
"""

import atexit
import mmap
import signal
from collections import deque
from contextvars import ContextVar
from pathlib import Path
from time import thread_time
from types import FrameType

import gevent
from gevent import getcurrent
from gevent.event import Event

from webhook.admission.slimming import MOST_VALUES
from webhook.engine.allowance import Allowance, OutOfTime

_TICK_SECONDS = 0.004
# A review counts as costly after these. Decoding a megabyte can span two, and if such reviews gave way to
# each other, they would all be in memory at once.
_FREE_TICKS, _FREE_TICKS_IF_LARGE = 1, 2
_REVIEW_SECONDS = 0.6
# A rule gets this part of what is left: more for the first costly one, and always some for the next.
_FIRST_SHARE, _LATER_SHARE = 1 / 3, 1 / 5
# Every rule gets this much, however little is left.
_LEAST_SECONDS = 0.003
# For the costly reviews that run side by side, which each wait for the others. The API server waits 3 s.
_SHARED_SECONDS = 1.5
# What the costly reviews of a worker may add to its memory between them.
_MOST_GROWTH = 56 << 20
# Decoded values, for all the large reviews of a worker, and what one gets when the others hold them.
_SHARED_VALUES, _LEAST_VALUES = 2 * MOST_VALUES, 8_000
# Long enough for the loop to look at its sockets.
_PAUSE_SECONDS = 0.0001

# These change what reviews share, or hold a lock, so a review is not interrupted below one of them.
_INDIVISIBLE = (
    "cachetools",
    "gevent",
    "importlib",
    "prometheus_client",
    "threading",
    "webhook.cluster",
    "webhook.server.shared",
    __name__,
)
# These call out only while all is in order, so only their own lines are spared.
_INDIVISIBLE_LINES = ("webhook.cluster.live.reader", "webhook.objects.index")
_OUTERMOST = ("webhook.admission.review", "webhook.admission.settling.settler")

_current: "ContextVar[Meter | None]" = ContextVar("meter", default=None)
# A semaphore would let the task that has just left take it again, before one that waits.
_line: deque[Event] = deque()


def give_way() -> None:
    """Let the others run. However many wait here, the sockets are served between any two of them."""
    _line.append(turn := Event())
    try:
        if _line[0] is not turn:
            turn.wait()
        gevent.sleep(_PAUSE_SECONDS)
    finally:
        _line.remove(turn)
        if _line:
            _line[0].set()


class _Worker:
    """What the reviews of one process share."""

    ticked_at = 0.0
    free_values = _SHARED_VALUES
    costly_reviews = 0
    # From when there was no costly review.
    calm_memory = 0


class Meter(Allowance):
    """It measures the task that makes it, and those that run in a copy of that task's context."""

    _values = 0
    _ticks = 0
    _used = 0.0
    _share = _FIRST_SHARE
    # The rule that the last tick found, and what had been used when the first tick found it.
    _timed_rule = ""
    _used_before_rule = 0.0
    _is_costly = False
    _is_closed = False

    def __init__(self) -> None:
        self._task = getcurrent()
        _current.set(self)

    def claim_values(self, wanted: int) -> int:
        _Worker.free_values += self._values
        self._values = min(wanted, max(_Worker.free_values, _LEAST_VALUES))
        _Worker.free_values -= self._values
        return self._values

    def is_alone(self) -> bool:
        return not _Worker.costly_reviews and _Worker.free_values == _SHARED_VALUES

    def close(self) -> None:
        self._is_closed = True
        if self._is_costly:
            _Worker.costly_reviews -= 1
        if self._values:
            _Worker.free_values += self._values

    def charge(self, seconds: float, frame: FrameType | None) -> None:
        if self._is_closed:
            return
        self._used += seconds
        self._ticks += 1
        if self.rule != self._timed_rule:
            self._time_next_rule()
        if not self._is_costly:
            is_large_and_alone = self._values and not _Worker.costly_reviews
            if self._ticks <= (_FREE_TICKS_IF_LARGE if is_large_and_alone else _FREE_TICKS):
                return
            self._is_costly = True
            _Worker.costly_reviews += 1
            if _Worker.costly_reviews == 1:
                _Worker.calm_memory = _resident_bytes()
        if getcurrent() is not self._task:
            if self._has_run_out():  # The rule is waiting for this task's read.
                gevent.get_hub().loop.run_callback(self._stop_waiting, self.rule)
        elif _may_interrupt(frame):
            give_way()
            if self._has_run_out():
                raise OutOfTime

    def _time_next_rule(self) -> None:
        if self._timed_rule and self._used - self._used_before_rule >= self._allowance():
            self._share = _LATER_SHARE
        self._timed_rule, self._used_before_rule = self.rule, self._used

    def _allowance(self) -> float:
        seconds = min(_REVIEW_SECONDS, _SHARED_SECONDS / max(1, _Worker.costly_reviews))
        return (seconds - self._used_before_rule) * self._share

    def _has_run_out(self) -> bool:
        spent = self._used - self._used_before_rule
        if not self.rule or spent < _LEAST_SECONDS:
            return False
        return spent >= self._allowance() or _resident_bytes() - _Worker.calm_memory > _MOST_GROWTH

    def _stop_waiting(self, rule: str) -> None:
        if self.rule == rule:
            self._task.throw(OutOfTime)


def start_timer() -> None:
    """Once in each worker. It ticks only while the process computes."""
    signal.set_wakeup_fd(-1)  # Gunicorn's pipe, which a gevent worker never empties.
    signal.signal(signal.SIGPROF, _tick)
    signal.siginterrupt(signal.SIGPROF, False)
    _Worker.ticked_at = thread_time()
    signal.setitimer(signal.ITIMER_PROF, _TICK_SECONDS, _TICK_SECONDS)
    atexit.register(signal.setitimer, signal.ITIMER_PROF, 0)  # Python's exit takes the handler away.


def _tick(_: int, frame: FrameType | None) -> None:
    before, _Worker.ticked_at = _Worker.ticked_at, thread_time()
    if meter := _current.get():
        meter.charge(_Worker.ticked_at - before, frame)


def _may_interrupt(frame: FrameType | None) -> bool:
    is_innermost = True
    while frame is not None:
        module = frame.f_globals.get("__name__", "")
        if module in _OUTERMOST:
            return True
        if is_innermost if module in _INDIVISIBLE_LINES else module.startswith(_INDIVISIBLE):
            return False
        frame, is_innermost = frame.f_back, False
    return False


def _resident_bytes() -> int:
    try:
        return int(Path("/proc/self/statm").read_bytes().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0  # Only Linux has it, and the limit on time bounds memory too.
