"""Putting new content in the place of a user's file."""

import errno
import os
import stat
import tempfile
from contextlib import suppress
from pathlib import Path


def replace_file(real_path: str, before: bytes, after: bytes) -> None:
    """It keeps its mode and, where that is allowed, its owner. A crash leaves the old file or the new one."""
    file = Path(real_path)
    if not os.access(file, os.W_OK):
        raise PermissionError(errno.EACCES, "it is read-only")
    status = file.stat()
    descriptor, temporary = tempfile.mkstemp(dir=file.parent, prefix=".draftmark-")
    try:
        with os.fdopen(descriptor, "wb") as stream:
            stream.write(after)
            stream.flush()
            with suppress(OSError):
                os.fchown(descriptor, status.st_uid, status.st_gid)
            os.fchmod(descriptor, stat.S_IMODE(status.st_mode))
            os.fsync(descriptor)
        if file.read_bytes() != before:
            raise OSError(errno.EBUSY, "it changed while it was checked")
        os.replace(temporary, file)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary)
        raise
