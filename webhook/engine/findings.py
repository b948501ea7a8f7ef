"""A violation with its outcome."""

from collections.abc import Hashable, Iterable
from datetime import date
from typing import NamedTuple

from webhook.config import Excuse, RuleException
from webhook.kube.paths import Path, format_path
from webhook.rules.model import Mode, Patch, Related

ALREADY_STORED = "already stored"
NOT_CONFIRMED = "not denied, as it could not be confirmed"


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
    is_of_neighbour: bool = False
    # The stored object has the same fault.
    is_stored: bool = False
    # The writer is told nothing, as the rest of a release may cure it.
    is_held: bool = False
    # It says only that the rule could not judge.
    is_unchecked: bool = False
    # An exception covers it, so it counts for nothing.
    excuse: Excuse | None = None
    # The last day of an exception that covered it.
    expired: date | None = None
    # Where admission does not enforce, the outcome that became this warning.
    would: Mode | None = None
    # As on the Violation. A baseline compares them.
    key: Hashable = None
    alias: Hashable = None
    size: int = 0
    compared_with: tuple[str, ...] = ()
    # Every exception that names it, expired or not.
    exceptions: tuple[RuleException, ...] = ()
    # The stored object has the same fault, but smaller.
    is_worse: bool = False
    # A policy's problem with its line breaks, and whole. Only JSON shows it.
    verbatim: str = ""

    @property
    def message(self) -> str:
        note = self.note
        if self.expired:
            note = f"{note}; " * bool(note) + f"its exception expired on {self.expired}"
        return f"{self.problem} ({note}); {self.remedy}" if note else f"{self.problem}; {self.remedy}"

    def __str__(self) -> str:
        return f"{format_path(self.path)}: {self.message} [{self.rule}]"


def unenforced(finding: Finding) -> Finding:
    if finding.outcome is Mode.WARN:
        return finding
    note = "would be denied" if finding.outcome is Mode.DENY else "would be patched"
    return finding._replace(outcome=Mode.WARN, note=note, patch=(), would=finding.outcome)


def unconfirmed(finding: Finding) -> Finding:
    """What admission makes of a finding whose objects it could not read again."""
    if finding.outcome is Mode.WARN:
        return finding
    return finding._replace(outcome=Mode.WARN, note=NOT_CONFIRMED, patch=())


class Skipped(NamedTuple):
    rule: str
    reason: str


class Lacking(Skipped):
    """A rule lacked a cluster, a setting or another object. Nearly every run has some."""

    __slots__ = ()


def combined_patch(findings: Iterable[Finding]) -> Patch:
    """The values that these findings set. Neighbouring findings may share one long patch."""
    patches: list[Patch] = []
    for finding in findings:
        if finding.patch and (not patches or finding.patch is not patches[-1]):
            patches.append(finding.patch)
    return tuple(change for patch in patches for change in patch)
