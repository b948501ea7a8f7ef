"""Reading files on a second core, while the first judges what has been read."""

import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import NoReturn, TypeVar

_Job = TypeVar("_Job")
_Result = TypeVar("_Result")
# Results go through the pipe in batches, so that the two processes seldom wait for each other.
_BATCH = 16
_PIPE_BYTES = 1 << 20


def has_a_spare_core() -> bool:
    """Forking is safe only with one thread, and quick only on Linux."""
    return (
        hasattr(os, "sched_getaffinity")
        and len(os.sched_getaffinity(0)) > 1
        and threading.active_count() == 1
    )


def work_ahead(work: Callable[[_Job], _Result], jobs: Sequence[_Job]) -> Iterator[_Result]:
    """The results in order, from a child process. They stop early if it fails: the caller does the rest."""
    import fcntl

    try:
        reading, writing = os.pipe()
    except OSError:
        return
    with open(reading, "rb") as pipe:
        with suppress(OSError):
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        try:
            if (child := os.fork()) == 0:
                _serve(work, jobs, reading, writing)
        except OSError:
            return
        finally:
            os.close(writing)
        try:
            with suppress(EOFError, pickle.UnpicklingError):
                while True:
                    yield from pickle.load(pipe)
        finally:
            with suppress(OSError):
                os.kill(child, signal.SIGKILL)
                os.waitpid(child, 0)


def _serve(work: Callable[[_Job], object], jobs: Sequence[_Job], reading: int, writing: int) -> NoReturn:
    try:
        os.close(reading)
        with open(writing, "wb") as pipe:
            for start in range(0, len(jobs), _BATCH):
                pipe.write(pickle.dumps([*map(work, jobs[start : start + _BATCH])], pickle.HIGHEST_PROTOCOL))
                pipe.flush()
    finally:
        os._exit(0)  # Without the parent's buffers and exit handlers.
