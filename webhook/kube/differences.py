"""What an update changes."""

from typing import Any, NamedTuple

from webhook.kube.paths import Path

# Past these, a difference counts for all that is below it. That can only make more rules run.
_MOST_PATHS = 16
_DEEPEST = 16


class Difference(NamedTuple):
    path: Path
    # None where the field is absent.
    old: Any
    new: Any


def differences(old: Any, new: Any) -> list[Difference]:
    """Every change is at or below one of these."""
    found: list[Difference] = []
    try:
        _collect(old, new, (), found)
    except RecursionError:
        return [Difference((), old, new)]
    return found


def _collect(old: Any, new: Any, path: Path, found: list[Difference]) -> None:
    steps: list[str] | list[int] | None = None
    if len(found) < _MOST_PATHS and len(path) < _DEEPEST:
        if type(old) is dict and type(new) is dict:
            # An absent key and a null differ for a label, so they differ here.
            if old.keys() != new.keys():
                found += [
                    Difference((*path, key), old.get(key), new.get(key)) for key in old.keys() ^ new.keys()
                ]
            steps = [key for key in new if key in old and old[key] != new[key]]
        elif type(old) is list and type(new) is list and len(old) == len(new):
            steps = [index for index, item in enumerate(new) if old[index] != item]
    if steps is None or len(steps) > _MOST_PATHS:
        found.append(Difference(path, old, new))
        return
    for step in steps:
        _collect(old[step], new[step], (*path, step), found)
