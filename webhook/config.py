"""The user's settings. `config_file` reads them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from fnmatch import fnmatchcase
from functools import cached_property
from typing import NamedTuple

from webhook.capacity.declared import Capacity
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.workloads import WorkloadKinds
from webhook.objects.references import Ref
from webhook.rules.model import Mode, Rule, Subject

PROFILES = ("default", "strict")


@dataclass(frozen=True)
class Exemptions:
    """Shell-style patterns. Nothing written on an object exempts it."""

    namespaces: tuple[str, ...] = ()
    users: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.namespaces or self.users or self.groups)

    def cover(self, subject: Subject) -> bool:
        return (
            self.cover_namespace(subject.namespace or "")
            or _any_match([subject.user], self.users)
            or _any_match(subject.groups, self.groups)
        )

    def cover_namespace(self, name: str) -> bool:
        return _any_match([name], self.namespaces)


def _any_match(names: Iterable[str], patterns: tuple[str, ...]) -> bool:
    return any(name and fnmatchcase(name, pattern) for name in names for pattern in patterns)


@dataclass(frozen=True)
class Override:
    """Settings for the namespaces that match a pattern and have all the labels. None changes nothing."""

    namespaces: tuple[str, ...] = ("*",)
    labels: Mapping[str, str] = field(default_factory=dict)
    enforce: bool | None = None
    profile: str | None = None
    # By rule id or pattern.
    rules: Mapping[str, Mode] = field(default_factory=dict)

    def named_mode(self, rule: Rule) -> Mode | None:
        """An exact id wins, then the later pattern. A pattern skips the rules that lack its mode."""
        matching = (
            mode
            for pattern, mode in reversed([*self.rules.items()])
            if fnmatchcase(rule.id, pattern) and mode in rule.modes
        )
        return self.rules.get(rule.id) or next(matching, None)


class Excuse(NamedTuple):
    reason: str
    # The last day, in UTC.
    until: date | None = None


class RuleException(NamedTuple):
    """`rule`, `namespace` and `name` are patterns. With a namespace, it covers no object that has none."""

    rule: str
    excuse: Excuse
    namespace: str | None = None
    kind: str | None = None
    name: str = "*"


def profile_mode(rule: Rule, profile: str | None) -> Mode:
    return rule.strict if profile == "strict" and rule.strict else rule.default


@dataclass(frozen=True)
class Config:
    profile: str = "default"
    # By rule id or pattern.
    rules: Mapping[str, Mode] = field(default_factory=dict)
    exempt: Exemptions = field(default_factory=Exemptions)
    capacity: Capacity = field(default_factory=Capacity)
    workload_kinds: WorkloadKinds = KNOWN_WORKLOADS
    enforce: bool = True
    overrides: Sequence[Override] = ()
    exceptions: Sequence[RuleException] = ()
    references: Sequence[Ref] = ()

    @cached_property
    def base(self) -> Override:
        """What holds where no override applies."""
        return Override(enforce=self.enforce, profile=self.profile, rules=self.rules)

    @cached_property
    def reads_namespace_labels(self) -> bool:
        return any(override.labels for override in self.overrides)

    def mode(self, rule: Rule) -> Mode:
        """Where no override applies."""
        return self.base.named_mode(rule) or profile_mode(rule, self.profile)

    def may_run(self, rule: Rule) -> bool:
        """Whether the rule is on for any object."""
        named = (override.named_mode(rule) for override in self.overrides)
        return self.mode(rule) is not Mode.OFF or any(mode not in (None, Mode.OFF) for mode in named)
