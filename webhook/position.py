"""A place in a file."""

from dataclasses import dataclass

from webhook.text import printable


@dataclass(frozen=True, slots=True)
class Position:
    file: str
    line: int
    column: int
    # The offending line, as written.
    source: str = ""

    def __str__(self) -> str:
        return f"{printable(self.file)}:{self.line}:{self.column}"
