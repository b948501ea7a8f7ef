"""Which of an update's faults were there before it."""

from bisect import bisect_left
from collections.abc import Hashable, Sequence
from itertools import chain
from operator import attrgetter

from webhook.rules.model import Violation

_SIZE = attrgetter("size")


def find_stored(violations: Sequence[Violation], old_violations: Sequence[Violation]) -> dict[int, Violation]:
    """By index, the old violation that has each new one's key, or else its alias, and is no smaller.

    Each old violation excuses one new one, so one more of the same fault is still an addition.
    """
    stored: dict[int, Violation] = {}
    unused = list(old_violations)
    for field in ("key", "alias"):
        by_name: dict[Hashable, list[Violation]] = {}
        for old in sorted(unused, key=_SIZE):
            by_name.setdefault(getattr(old, field), []).append(old)
        for index, violation in enumerate(violations):
            if index in stored or (field == "alias" and not violation.alias):
                continue
            left = by_name.get(getattr(violation, field), [])
            if (position := bisect_left(left, violation.size, key=_SIZE)) < len(left):
                stored[index] = left.pop(position)
        unused = list(chain.from_iterable(by_name.values()))
    return stored
