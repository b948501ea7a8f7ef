"""Warnings that keep their rule id.

All the warnings of a request, whoever gives them, share 4,096 characters. Past that, the API server cuts
each to its first 256, and a webhook cannot know how many the others take.
"""

from webhook.engine import Finding
from webhook.kube.paths import format_path

# The rest is left for others, such as Pod Security.
MOST_WARNING_BYTES = 3072
_NEVER_CUT = 256
_LONGEST_PATH = 120
_SHORTEST_PROBLEM = 60
_GAP = "..."


def whole(finding: Finding) -> str:
    """One that could be cut also has its rule id near the start."""
    line = str(finding)
    if len(line) <= _NEVER_CUT:
        return line
    label = f"[{finding.rule}]"
    start = f"{format_path(finding.path)}: {label}"
    return f"{start} {finding.message} {label}" if len(start) <= _NEVER_CUT else f"{label} {line}"


def abridged(finding: Finding) -> str:
    """One that is never cut. The problem gives way before the note and the remedy do."""
    line = str(finding)
    if len(line) <= _NEVER_CUT:
        return line
    path, label = _shortened(format_path(finding.path), _LONGEST_PATH), f"[{finding.rule}]"
    room = _NEVER_CUT - len(f"{path}:  {label}")
    rest = finding.message.removeprefix(finding.problem)
    problem = _shortened(finding.problem, max(room - len(rest), _SHORTEST_PROBLEM))
    return f"{path}: {_shortened(problem + rest, room)} {label}"


def _shortened(text: str, length: int) -> str:
    return text if len(text) <= length else text[: length - len(_GAP)] + _GAP
