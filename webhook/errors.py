"""What commands report as one line, with exit code 2."""

from dataclasses import dataclass

from webhook.text import printable


class UsageError(Exception):
    """Something the user can mend: a bad file, flag or connection. The message says what and how."""


@dataclass(frozen=True, slots=True)
class Failure:
    """Something that kept the job from being done in full."""

    message: str
    file: str | None = None
    line: int | None = None

    def __str__(self) -> str:
        where = "".join(f"{part}:" for part in (self.file, self.line) if part is not None)
        return printable(f"{where} {self.message}".lstrip())
