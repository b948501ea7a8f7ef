"""What the rules' questions met with, and the answers that are worth keeping."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any, TypeVar, TypeVarTuple

_T = TypeVar("_T")
_Args = TypeVarTuple("_Args")


@dataclass(slots=True)
class Trace:
    """`Facts` writes it. The engine and the reports read it."""

    rule: str = ""
    # How many answers held a neighbour, and how many listings may have lacked one.
    hits: int = 0
    doubts: int = 0
    # How many questions went without a full answer.
    gaps: int = 0
    # Each rule that went without something, with the reason.
    skipped: dict[tuple[str, str], None] = field(default_factory=dict)
    # The rules that may have missed a fault for that.
    undecided: set[str] = field(default_factory=set)

    def add(self, other: "Trace") -> None:
        """Count what other work met with, as if the running rule had done it."""
        self.hits += other.hits
        self.doubts += other.doubts
        self.gaps += other.gaps
        for _, why in other.skipped:
            self.skipped[self.rule, why] = None
        if other.undecided:
            self.undecided.add(self.rule)


class Memo:
    """A kept answer counts in the trace as it did the first time, so a denial on it is still confirmed."""

    __slots__ = ("_answers", "_keeps_partial", "_most")

    def __init__(self, most: int | None = None, keeps_partial: bool = False) -> None:
        """By default a partial answer is not kept, so that each rule notes what it went without."""
        self._answers: dict[Hashable, tuple[Any, int, int]] = {}
        self._most, self._keeps_partial = most, keeps_partial

    def answer(self, key: Hashable, trace: Trace, ask: Callable[[*_Args], _T], *args: *_Args) -> _T:
        found: _T
        if (known := self._answers.get(key)) is not None:
            found, hits, doubts = known
            trace.hits += hits
            trace.doubts += doubts
            return found
        hits, doubts, gaps = trace.hits, trace.doubts, trace.gaps
        found = ask(*args)
        if self._keeps_partial or trace.gaps == gaps:
            if len(self._answers) == self._most:
                del self._answers[next(iter(self._answers))]
            self._answers[key] = found, trace.hits - hits, trace.doubts - doubts
        return found
