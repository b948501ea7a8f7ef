"""What a rule is, what it is given and what it returns. `declare.rule` makes one."""

import inspect
from collections.abc import Callable, Hashable, Iterable
from dataclasses import KW_ONLY, dataclass, field
from enum import Enum, IntEnum, auto
from functools import cached_property
from typing import NamedTuple

from webhook.kube.differences import Difference
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path
from webhook.objects.references import Row
from webhook.objects.subject import Related, Subject
from webhook.rules.facts import Facts
from webhook.rules.modes import Mode, Stage
from webhook.rules.reads import Reads

__all__ = [
    "Change",
    "Handling",
    "Harm",
    "Mode",
    "Patch",
    "Reads",
    "Related",
    "Rule",
    "Stage",
    "Subject",
    "Violation",
]


class Harm(Enum):
    """The headings of the rule reference. Findings are reported in this order too."""

    OWNERS = "Objects are deleted or leaked"
    JOBS = "Jobs do not run as written"
    DRAINS = "Nodes cannot be drained"
    SCALING = "Scaling does nothing, or the wrong thing"
    PODS = "Pods never start, or a rollout never ends"
    TRAFFIC = "Traffic goes nowhere"
    STORAGE = "Storage is missing, shared or lost"
    ACCESS = "Rights are not granted"
    SLIPS = "A slip changes what an object means"
    OTHER = "Other faults"


class Handling(IntEnum):
    """How a violation is treated beside its rule's mode, from the strictest to the mildest."""

    # By the mode, and in mode `fix` a denial, as there is no patch for it.
    UNFIXABLE = auto()
    BY_MODE = auto()
    # Only a warning at admission.
    LENIENT = auto()
    # Only a warning, everywhere.
    ADVISORY = auto()
    # Admission says nothing, as the rest of the same apply usually cures it.
    HELD = auto()

    def when(self, condition: object) -> "Handling":
        return self if condition else Handling.BY_MODE


class Change(NamedTuple):
    path: Path
    value: object
    # The field may be absent.
    is_new: bool = False


Patch = tuple[Change, ...]


class Violation(NamedTuple):
    path: Path
    # What is wrong, with the values and the consequence.
    problem: str
    remedy: str
    # Names the fault across an update: a target's name or an owner's uid, never an index.
    key: Hashable = None
    # A second name, for a fault whose key a repair may change.
    alias: Hashable = None
    # With the same key, a larger size is a worse fault.
    size: int = 0
    # Values to set in mode `fix`, and how the message describes that.
    patch: Patch = ()
    patch_note: str = ""
    # The other objects that have a part in it, from `Subject.at`. A write to one is told at that field.
    related: tuple[Related, ...] = ()
    handling: Handling = Handling.BY_MODE
    # The fields beside its own that it rests on, in a rule that `judges_by_value`.
    compared_with: tuple[str, ...] = ()
    # It is that something is absent, which may be just late. Admission holds it on a CREATE and in a release.
    may_be_late: bool = False
    # No change to the related objects would cure it, so a release is no reason to hold it.
    stands_alone: bool = False

    def softened(self, handling: Handling, condition: object = True) -> "Violation":
        """With this handling if the condition holds, unless its own is milder already."""
        return self._replace(handling=handling) if condition and handling > self.handling else self


Check = Callable[[Subject, Facts], Iterable[Violation]]
Affected = Callable[[Subject, Facts], Iterable[Subject]]
Repair = Callable[[Violation, Subject, Facts], Patch]


@dataclass(frozen=True, eq=False)
class Rule:
    id: str
    # Its docstring is the rule's manual: a summary line, then the reason.
    check: Check
    default: Mode
    # The kinds that it reports on, and their fields that it reads. The webhook decodes nothing undeclared.
    reads: Reads
    strict: Mode | None = None
    # The kinds that it can patch. Only such a rule has mode `fix`.
    patches: tuple[Kind, ...] = ()
    stages: tuple[Stage, ...] = tuple(Stage)
    # Why the rule cannot run on these facts, or None.
    skip_reason: Callable[[Facts], str | None] | None = None
    _: KW_ONLY
    harm: Harm = Harm.OTHER

    # The references and selectors that it follows.
    references: tuple[Row, ...] = ()
    # Those that the config declares are added to them.
    takes_declared_references: bool = False
    # The fields that it reads of other objects. They are watched, and a write to one is judged too.
    consults: Reads = field(default_factory=dict)
    # The same for objects whose writes cannot bring the fault about.
    looks_up: Reads = field(default_factory=dict)
    # The objects to judge when a consulted one is written, beyond those that `references` lead to. With
    # neither, all in the namespace.
    affected: Affected | None = None
    # A change to a consulted field that cannot bring the fault about.
    is_harmless: Callable[[Difference], bool] | None = None
    # Other objects only refine its verdict: their writes are not judged, and the rule decides what to deny.
    one_sided: bool = False
    # No other object's write or deletion can bring the fault about, so what it `reads` is not watched.
    needs_no_stored_copy: bool = False
    # It finds nothing in a namespace that has none of these kinds, so admission need not run it there.
    idle_without: frozenset[Kind] = frozenset()
    # It finds nothing in a child, or in a built-in workload where all these fields are absent or empty: in
    # its spec, its pods' spec and its containers.
    idle_without_fields: frozenset[str] = frozenset()

    # `deny` holds only in `check` and `audit`. Renaming a port takes two writes, and either order breaks.
    only_warns_at_admission: bool = False
    # The rule looks only at the owner references that a write adds, so the old object is not judged.
    judges_additions: bool = False
    # The default profile only warns a service account: a leak in an operator must not become an outage.
    spares_service_accounts: bool = False
    # The API server refuses these objects before /validate, and server-side apply before /mutate too.
    refused_by_schema: bool = False
    # It judges `$(NAME)` alone, so what it reads is not decoded from a review that has no dollar sign.
    judges_expansions: bool = False
    # It tests each value's type by itself, as the API server does in built-in kinds.
    checks_types: bool = False

    # Each finding rests on the field where it is reported. Such a rule can judge a kustomize patch, and an
    # object that has a ${VARIABLE} in another field.
    judges_by_value: bool = False
    # A field that is left out counts at its default. In a patch, a finding must hold whatever that field is.
    reads_defaults: bool = False
    # What it finds holds for any number of pods, so a variable in a count does not silence it.
    ignores_counts: bool = False
    # For `check --fix`: the values to write, all or none. Nothing where a person must choose.
    repair: Repair | None = None

    @cached_property
    def spans_objects(self) -> bool:
        """Whether it finds faults between objects, which admission is slow to deny."""
        return bool(self.consults or self.looks_up) and not self.one_sided

    @property
    def declared(self) -> tuple[Reads, ...]:
        return self.reads, self.consults, self.looks_up

    @property
    def modes(self) -> tuple[Mode, ...]:
        return tuple(mode for mode in Mode if mode is not Mode.FIX or self.patches)

    @property
    def summary(self) -> str:
        return self.manual.partition("\n")[0]

    @property
    def manual(self) -> str:
        return inspect.getdoc(self.check) or ""
