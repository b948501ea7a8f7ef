"""Handing work to a child process, which runs ahead on a second core."""

import gc
import os
import pickle
import signal
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import islice
from typing import Any, BinaryIO, NoReturn, TypeVar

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


@contextmanager
def work_ahead(work: Callable[[_Job], _Result], jobs: Iterable[_Job]) -> Iterator[Iterator[_Result]]:
    """The results in order. They stop early, or never start, if the child fails: the caller does the rest."""
    results: Iterator[_Result] = iter(())
    with ExitStack() as stack:
        with suppress(OSError):
            if has_a_spare_core():
                results = _results(_start(work, jobs, stack))
        yield results


def _start(work: Callable[[_Job], object], jobs: Iterable[_Job], stack: ExitStack) -> BinaryIO:
    import fcntl

    reading, writing = os.pipe()
    pipe = stack.enter_context(open(reading, "rb"))  # noqa: SIM115
    # A search for cycles writes to every object, and each process would then need its own copy of them all.
    gc.freeze()
    stack.callback(gc.unfreeze)
    try:
        with suppress(OSError):
            fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        if (child := os.fork()) == 0:
            _serve(work, jobs, reading, writing)
    finally:
        os.close(writing)
    stack.callback(_end, child)
    return pipe


def _results(pipe: BinaryIO) -> Iterator[Any]:
    with suppress(EOFError, pickle.UnpicklingError):
        while True:
            yield from pickle.load(pipe)


def _end(child: int) -> None:
    with suppress(OSError):
        os.kill(child, signal.SIGKILL)
        os.waitpid(child, 0)


def _serve(work: Callable[[_Job], object], jobs: Iterable[_Job], reading: int, writing: int) -> NoReturn:
    try:
        os.close(reading)
        with open(writing, "wb") as pipe:
            results = map(work, jobs)
            while batch := [*islice(results, _BATCH)]:
                pipe.write(pickle.dumps(batch, pickle.HIGHEST_PROTOCOL))
                pipe.flush()
    finally:
        os._exit(0)  # Without the parent's buffers and exit handlers.
