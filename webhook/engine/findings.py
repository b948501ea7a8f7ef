"""A violation with its outcome."""

from collections.abc import Iterable
from typing import NamedTuple

from webhook.kube.paths import Path, format_path
from webhook.rules.model import Mode, Patch, Related

ALREADY_STORED = "already stored"


class Finding(NamedTuple):
    rule: str
    outcome: Mode
    path: Path
    problem: str
    remedy: str
    note: str = ""
    patch: Patch = ()
    related: tuple[Related, ...] = ()
    # It is a fault of the first related object, told at the write that brings it about.
    is_retold: bool = False

    @property
    def message(self) -> str:
        return (
            f"{self.problem} ({self.note}); {self.remedy}" if self.note else f"{self.problem}; {self.remedy}"
        )

    def __str__(self) -> str:
        return f"{format_path(self.path)}: {self.message} [{self.rule}]"


class Skipped(NamedTuple):
    rule: str
    reason: str


def combined_patch(findings: Iterable[Finding]) -> Patch:
    """The values that these findings set. Neighbouring findings may share one long patch."""
    patches: list[Patch] = []
    for finding in findings:
        if finding.patch and (not patches or finding.patch is not patches[-1]):
            patches.append(finding.patch)
    return tuple(change for patch in patches for change in patch)
