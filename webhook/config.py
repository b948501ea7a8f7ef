"""The user's settings. `loader.config_file` reads them."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property

from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.workloads import WorkloadKinds
from webhook.kube.nodes import Capacity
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
            _any_match([subject.namespace or ""], self.namespaces)
            or _any_match([subject.user], self.users)
            or _any_match(subject.groups, self.groups)
        )


def _any_match(names: Iterable[str], patterns: tuple[str, ...]) -> bool:
    return any(name and fnmatchcase(name, pattern) for name in names for pattern in patterns)


@dataclass(frozen=True, eq=False)
class Settings:
    """The modes that hold for one object. Objects that are treated alike share one."""

    profile: str
    rules: Mapping[str, Mode]

    @property
    def is_strict(self) -> bool:
        return self.profile == "strict"

    def names(self, rule: Rule) -> bool:
        return rule.id in self.rules

    def mode(self, rule: Rule) -> Mode:
        return self.rules.get(rule.id) or (rule.strict if self.is_strict and rule.strict else rule.default)


@dataclass(frozen=True)
class Config:
    profile: str = "default"
    rules: Mapping[str, Mode] = field(default_factory=dict)
    exempt: Exemptions = field(default_factory=Exemptions)
    capacity: Capacity = field(default_factory=Capacity)
    workload_kinds: WorkloadKinds = KNOWN_WORKLOADS

    @property
    def is_strict(self) -> bool:
        return self._settings.is_strict

    def mode(self, rule: Rule) -> Mode:
        return self._settings.mode(rule)

    def may_run(self, rule: Rule) -> bool:
        """Whether the rule is on for any object."""
        return self.mode(rule) is not Mode.OFF

    def settings_for(self, subject: Subject) -> Settings:
        return self._settings

    def mode_for(self, rule: Rule, subject: Subject) -> Mode:
        return self.settings_for(subject).mode(rule)

    @cached_property
    def _settings(self) -> Settings:
        return Settings(self.profile, self.rules)
