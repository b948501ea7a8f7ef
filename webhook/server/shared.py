"""State that the workers of one server share, through a private folder.

One worker watches the config and the certificate, and publishes each version that loads. So all workers
switch together, and one that replaces a dead worker starts from the last good version.
"""

import fcntl
import mmap
import os
import shutil
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Generic, TypeVar

from webhook.errors import UsageError
from webhook.files import write_atomically

_T = TypeVar("_T")
_LONGEST_START_SECONDS = 30


@contextmanager
def private_folder() -> Iterator[Path]:
    try:
        # Memory, where there is some: the folder holds a key, and a container's root may be read-only.
        in_memory = "TMPDIR" not in os.environ and os.access("/dev/shm", os.W_OK)
        folder = tempfile.mkdtemp(prefix="draftmark-", dir="/dev/shm" if in_memory else None)
    except OSError:
        raise UsageError("no writable temporary folder; mount one and point TMPDIR at it") from None
    creator = os.getpid()
    try:
        yield Path(folder)
    finally:
        if os.getpid() == creator:  # A forked worker that crashes leaves through here too.
            shutil.rmtree(folder, ignore_errors=True)


class Published(Generic[_T]):
    """A value that any worker can replace and that the others see at once. Make it before forking."""

    def __init__(self, file: Path, load: Callable[[Path], _T], content: bytes) -> None:
        self.file = file
        self._load = load
        # In shared memory, so that looking for a change costs no system call.
        self._version = memoryview(mmap.mmap(-1, 8)).cast("Q")
        self._loaded = 0
        self.publish(content)
        self._value = self.current()

    def publish(self, content: bytes) -> None:
        """Raises what `load` raises, and then changes nothing."""
        candidate = self.file.with_suffix(".next")
        write_atomically(candidate, content)
        self._load(candidate)
        candidate.replace(self.file)
        self._version[0] += 1

    @property
    def version(self) -> int:
        return self._version[0]

    def content(self) -> bytes:
        return self.file.read_bytes()

    def current(self) -> _T:
        if (version := self._version[0]) != self._loaded:
            self._value = self._load(self.file)
            # Only now, or whoever asks during the load, or after a failed one, would get the old value.
            self._loaded = version
        return self._value


class StartUp:
    """Whether every worker has read the cluster once. Until then its verdicts would miss faults."""

    def __init__(self, folder: Path, workers: int) -> None:
        self._folder, self._workers = folder, workers
        self._deadline = time.monotonic() + _LONGEST_START_SECONDS

    def finish(self) -> None:
        (self._folder / f"{os.getpid()}.loaded").touch()

    @property
    def fault(self) -> str | None:
        # A cluster that is slow to read must not keep the webhook from serving the other rules.
        is_loading = (
            time.monotonic() < self._deadline and len([*self._folder.glob("*.loaded")]) < self._workers
        )
        return "still reading the cluster" if is_loading else None


def take_turn(lock_file: Path) -> bool:
    """True if this process now holds the lock, which it keeps until it dies."""
    descriptor = os.open(lock_file, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        os.close(descriptor)
        return False
    return True
