"""What `check` or `audit` found."""

from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from webhook.config import RuleException
from webhook.engine import Finding, Skipped
from webhook.errors import Failure
from webhook.kube.kinds import Kind
from webhook.output.examined import Examined, ObjectId, Scope
from webhook.output.grouping import Grouping
from webhook.position import Position
from webhook.rules.model import Mode, Related
from webhook.text import counted, plain, printable

FAIL_ON = ("deny", "warn", "never")


@dataclass(frozen=True, slots=True)
class Entry:
    """A finding, with the object that it is about."""

    finding: Finding
    api_version: str
    kind: str
    namespace: str
    name: str
    # A stored object has a uid, and one in a file has a position.
    uid: str = ""
    position: Position | None = None
    # The template that Helm made the object from.
    source: str = ""
    # The value of the --group-by label: the object's, else its namespace's.
    group: str = ""
    # The baseline has this fault, but smaller.
    is_worse: bool = False
    # What a baseline calls a stored object: `ObjectId.of_stored`.
    lasting_name: str = ""
    # The folders whose output has it.
    rendered_by: tuple[str, ...] = ()
    # Equal for the findings of one fault that several kustomizations share.
    shared_as: Hashable = None

    def fails(self, fail_on: str) -> bool:
        return fail_on == "warn" or (fail_on == "deny" and self.finding.outcome is Mode.DENY)

    @property
    def title(self) -> str:
        return title_of(self.kind, self.namespace, self.name)

    @property
    def subject(self) -> ObjectId:
        group = self.api_version.rpartition("/")[0]
        return ObjectId(self.namespace, self.kind, group, self.lasting_name or self.name)


def merge_shared(entries: Iterable[Entry]) -> list[Entry]:
    """One finding for each fault, as the first kustomization renders it."""
    sharing: dict[Hashable, list[Entry]] = {}
    for number, entry in enumerate(entries):
        sharing.setdefault(entry.shared_as or number, []).append(entry)
    merged = []
    for first, *others in sharing.values():
        if others:
            folders = tuple(folder for each in (first, *others) for folder in each.rendered_by)
            first = replace(
                first, rendered_by=folders, is_worse=all(each.is_worse for each in (first, *others))
            )
        merged.append(first)
    return merged


def count_by_place(entries: Iterable[Entry]) -> Counter[tuple[str, str]]:
    """How many faults each namespace and value of the --group-by label has."""
    return Counter((entry.namespace, entry.group) for entry in merge_shared(entries))


def title_of(kind: str, namespace: str, name: str) -> str:
    """An object, as in `Job etl/load`."""
    return f"{plain(kind)} {f'{plain(namespace)}/' if namespace else ''}{plain(name)}".rstrip()


def related_text(other: Related) -> str:
    """As in `Deployment shop/web at web.yaml:1`."""
    title = title_of(other.kind.name, other.namespace, other.name)
    return f"{title} at {printable(other.origin.file)}:{other.origin.line}" if other.origin else title


@dataclass(frozen=True, slots=True)
class SkippedKind:
    """A kind that the audit could not list. With no `kind`, a whole API version."""

    api_version: str
    kind: str
    reason: str

    def covers(self, kind: Kind) -> bool:
        return Kind.of(self.api_version, self.kind or kind.name) == kind

    def __str__(self) -> str:
        return printable(f"{self.api_version} {self.kind or '(every kind)'}: {self.reason}")


class UnusedException(NamedTuple):
    """An exception that has expired, or that matches no finding of an audit."""

    # In the config's list.
    position: int
    exception: RuleException
    has_expired: bool

    def __str__(self) -> str:
        rule, excuse, namespace, kind, name = self.exception
        covers = ", ".join(plain(each) for each in (rule, namespace, kind, name) if each and each != "*")
        state = f"expired on {excuse.until}" if self.has_expired else "matches no finding"
        return (
            f"exceptions[{self.position}] ({covers or '*'}) {state}; its reason: {printable(excuse.reason)}"
        )


class PassReason(StrEnum):
    """Why a file or a document is not checked. The values are keys in the JSON report."""

    NO_OBJECT = "noObject"
    CHART_TEMPLATE = "chartTemplate"
    COMMENTED_OUT = "commentedOut"
    EDITOR = "editor"
    HELM_INDEX = "helmIndex"
    LOCAL_CONFIG = "localConfig"
    NOT_RENDERED = "notRendered"
    PATCH = "patch"
    TEMPLATE = "template"
    UNPARSABLE = "unparsable"


_PASSED_OVER = {
    PassReason.NO_OBJECT: ("document", " with no apiVersion or kind"),
    PassReason.CHART_TEMPLATE: ("chart template", ""),
    PassReason.EDITOR: ("editor file", ""),
    PassReason.HELM_INDEX: ("Helm index file", ""),
    PassReason.LOCAL_CONFIG: ("local-config object", ""),
    PassReason.COMMENTED_OUT: ("file", " commented out of a kustomization"),
    PassReason.NOT_RENDERED: ("folder", " that cannot be rendered"),
    PassReason.TEMPLATE: ("template", " outside a chart"),
    PassReason.PATCH: ("kustomize patch file", ""),
    PassReason.UNPARSABLE: ("unparsable file", " with no apiVersion"),
}


def passed_over_line(counts: Counter[PassReason]) -> str:
    """One sentence, or nothing."""
    parts = [counted(counts[why], noun) + rest for why, (noun, rest) in _PASSED_OVER.items() if counts[why]]
    return f"Passed over {', '.join(parts)}." if parts else ""


def passed_over_places(places: Iterable[tuple[str, int, PassReason]]) -> list[str]:
    """As in `values.yaml:1: document with no apiVersion or kind`."""
    return [f"{printable(file)}:{line}: {''.join(_PASSED_OVER[why])}" for file, line, why in places]


@dataclass(frozen=True, slots=True)
class Audited:
    """Which cluster an audit read, and when."""

    # Empty in a pod.
    context: str
    server: str
    time: datetime

    @property
    def timestamp(self) -> str:
        return f"{self.time:%Y-%m-%dT%H:%M:%SZ}"

    @property
    def cluster(self) -> str:
        return printable(f"{self.context} ({self.server})" if self.context else self.server)

    def __str__(self) -> str:
        return f"Audited {self.cluster} at {self.timestamp}."


class Recorded(NamedTuple):
    """A finding as a baseline keeps it: with no file, line, index or wording."""

    subject: ObjectId
    rule: str
    path: str
    key: Hashable = None
    alias: Hashable = None
    size: int = 0
    # How often the input had the object.
    copies: int = 1

    @property
    def title(self) -> str:
        return title_of(self.subject.kind, self.subject.namespace, self.subject.name)


class Comparison(NamedTuple):
    """What became of a baseline's entries."""

    baselined: int
    mended: list[Recorded]
    # This run did not look at them, so they may still hold.
    unchecked: list[Recorded]
    # From `count_by_place`.
    baselined_by_place: Counter[tuple[str, str]]


@dataclass(slots=True)
class PolicyTally:
    """What became of the objects that one of the user's policies matched."""

    name: str
    passed: int = 0
    failed: int = 0
    not_judged: int = 0

    @property
    def matched(self) -> int:
        return self.passed + self.failed + self.not_judged


@dataclass
class Report:
    objects: int = 0
    findings: list[Entry] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    skipped_kinds: list[SkippedKind] = field(default_factory=list)
    errors: list[Failure] = field(default_factory=list)
    passed_over: int = 0
    # Each one's file and line.
    passed_over_at: list[tuple[str, int, PassReason]] = field(default_factory=list)
    passed_over_by_reason: Counter[PassReason] = field(default_factory=Counter)
    # How many findings `--fix` mended. None without that flag.
    fixed: int | None = None
    # Findings that an exception covers. They have no part in the exit code or in a baseline.
    excepted: list[Entry] = field(default_factory=list)
    # Only an audit sees enough to tell.
    unused_exceptions: list[UnusedException] = field(default_factory=list)
    # How many of the objects are under `exempt`.
    exempt: int = 0
    audited: Audited | None = None
    scope: Scope = field(default_factory=Scope)
    examined: Examined = field(default_factory=Examined)
    # None without a baseline.
    comparison: Comparison | None = None
    # The git ref that stands in for a baseline.
    since: str = ""
    # The label that fills `Entry.group`.
    group_by: str = ""
    grouping: Grouping = field(default_factory=Grouping)
    # What left something out, such as "--rule". The details are under `skipped`.
    narrowed_by: list[str] = field(default_factory=list)
    # The text format lists all that was skipped or passed over.
    is_verbose: bool = False
    # By name.
    policies: dict[str, PolicyTally] = field(default_factory=dict)

    def add_policies(self, tallies: Iterable[PolicyTally]) -> None:
        for tally in tallies:
            total = self.policies.setdefault(tally.name, PolicyTally(tally.name))
            total.passed += tally.passed
            total.failed += tally.failed
            total.not_judged += tally.not_judged

    def add(self, other: "Report") -> None:
        """Take in the check of other files."""
        self.objects += other.objects
        self.exempt += other.exempt
        self.findings += other.findings
        self.excepted += other.excepted
        self.skipped = [*dict.fromkeys((*self.skipped, *other.skipped))]
        self.errors = [*dict.fromkeys((*self.errors, *other.errors))]
        self.passed_over += other.passed_over
        self.passed_over_at += other.passed_over_at
        self.passed_over_by_reason += other.passed_over_by_reason
        self.examined.rules |= other.examined.rules
        self.examined.merge(other.examined)
        self.add_policies(other.policies.values())
        self.grouping.merge(other.grouping)

    def exit_code(self, fail_on: str) -> int:
        return 2 if self.errors else int(any(entry.fails(fail_on) for entry in self.findings))
