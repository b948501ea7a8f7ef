"""Sharing work with a child process, which runs ahead on a second core."""

import gc
import os
import pickle
import select
import signal
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sized
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from tempfile import TemporaryFile
from typing import BinaryIO, Generic, NoReturn, TypeVar

if sys.platform != "win32":
    import fcntl

_Job = TypeVar("_Job")
_Result = TypeVar("_Result", bound=Sized)
_PIPE_BYTES = 1 << 20
# How many batches the parent does ahead of their turn, while it waits for one of the child's.
_MOST_EARLY = 4


def has_a_spare_core() -> bool:
    """Forking is safe only with one thread, and quick only on Linux."""
    return (
        hasattr(os, "sched_getaffinity")
        and len(os.sched_getaffinity(0)) > 1
        and threading.active_count() == 1
    )


def in_batches(items: Iterable[_Job], size: int) -> Iterator[list[_Job]]:
    remaining = iter(items)
    while batch := [*islice(remaining, size)]:
        yield batch


@contextmanager
def work_ahead(
    work: Callable[[list[_Job]], _Result], batches: Iterator[list[_Job]]
) -> Iterator[Iterator[_Result]]:
    """As `map`. Whichever process is free takes the next batch, and this one redoes what the child loses."""
    results: Iterator[_Result] = map(work, batches)
    with ExitStack() as stack:
        with suppress(OSError):
            if has_a_spare_core():
                shared = _Shared(work, batches, stack)
                results = shared.results(shared.start_child(stack))
        yield results


class _Shared(Generic[_Job, _Result]):
    """After the fork, each process goes through its own copy of the batches."""

    def __init__(
        self, work: Callable[[list[_Job]], _Result], batches: Iterator[list[_Job]], stack: ExitStack
    ) -> None:
        self._work, self._batches = work, enumerate(batches, 1)
        # Both share the position in this empty file. It counts the batches that are taken.
        self._taken = stack.enter_context(TemporaryFile(buffering=0)).fileno()  # noqa: SIM115

    def start_child(self, stack: ExitStack) -> BinaryIO:
        reading, writing = os.pipe()
        pipe = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
        # A search for cycles writes to every object, and each process would then need its own copy of them.
        gc.freeze()
        stack.callback(gc.unfreeze)
        try:
            with suppress(OSError):
                fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
            if (child := os.fork()) == 0:
                self._serve(reading, writing)
        finally:
            os.close(writing)
        stack.callback(_end, child)
        return pipe

    def results(self, pipe: BinaryIO) -> Iterator[_Result]:
        arrivals = select.poll()
        arrivals.register(pipe)
        # In order: a batch of the child's with None, or one of our own with its result.
        turns: deque[tuple[list[_Job], _Result | None]] = deque()
        early = 0
        while True:
            must_wait = not turns or (turns[0][1] is None and not arrivals.poll(0))
            if must_wait and early < _MOST_EARLY:
                passed, own = self._take()
                turns += ((batch, None) for batch in passed)
                if own:
                    turns.append((own, self._work(own)))
                    early += 1
                    continue
            if not turns:
                return
            batch, result = turns.popleft()
            if result is None:
                yield self._received(pipe, batch)
            else:
                early -= 1
                yield result

    def _received(self, pipe: BinaryIO, batch: list[_Job]) -> _Result:
        try:
            result: _Result = pickle.load(pipe)
        except (EOFError, pickle.UnpicklingError):  # The child has ended.
            result = self._work(batch)
        return result

    def _take(self) -> tuple[list[list[_Job]], list[_Job]]:
        """The batches that the other process has taken meanwhile, and the next one, if any is left."""
        fcntl.lockf(self._taken, fcntl.LOCK_EX)
        wanted = os.lseek(self._taken, 1, os.SEEK_CUR)
        fcntl.lockf(self._taken, fcntl.LOCK_UN)
        passed: list[list[_Job]] = []
        for number, batch in self._batches:
            if number == wanted:
                return passed, batch
            passed.append(batch)
        return passed, []

    def _serve(self, reading: int, writing: int) -> NoReturn:
        try:
            os.close(reading)
            with open(writing, "wb") as pipe:
                while batch := self._take()[1]:
                    pipe.write(pickle.dumps(self._work(batch), pickle.HIGHEST_PROTOCOL))
                    pipe.flush()
        finally:
            os._exit(0)  # Without the parent's buffers and exit handlers.


def _end(child: int) -> None:
    with suppress(OSError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)
