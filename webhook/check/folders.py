"""The folder that a file's objects belong with."""

import os
from functools import cache

from webhook.loader.manifests import STDIN_NAME


class Folders:
    def __init__(self) -> None:
        self._by_file: dict[str, str] = {}
        self._absolute = cache(os.path.abspath)

    def of(self, file: str) -> str:
        """A stream, such as standard input or a shell's `<(...)`, is a folder by itself."""
        if file not in self._by_file:
            if file != STDIN_NAME and os.path.isfile(file):
                self.note_file(file)
            else:
                self._by_file[file] = file
        return self._by_file[file]

    def note_file(self, file: str) -> None:
        """It is no stream. Knowing that spares a system call."""
        self._by_file[file] = self._absolute(os.path.dirname(file))
