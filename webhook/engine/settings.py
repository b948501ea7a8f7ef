"""The settings that hold in a namespace, once the config's overrides are applied."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import TypeVar
from weakref import WeakValueDictionary

from webhook.config import Config, Override, profile_mode
from webhook.engine.patterns import ByPattern
from webhook.kube.selectors import read_labels
from webhook.kube.values import dig
from webhook.kube.variables import is_variable
from webhook.objects.reader import Reader
from webhook.rules.facts import Facts
from webhook.rules.model import Mode, Rule, Subject

_T = TypeVar("_T")
# Stands for no one rule in `skipped`.
ANY_RULE = "*"
_NAME_LABEL = "kubernetes.io/metadata.name"
# A caller can make namespaces up.
_MOST_REMEMBERED = 20_000
_LONGEST_NAME = 63
_NO_NAMESPACE = "objects that name no namespace match no entry of `overrides`; give -n"
_VARIABLE = "a namespace's name or label is a variable, so `overrides` may match otherwise; fill it in first"
_NO_LABELS = "the labels of some namespaces are unknown, so they match no `namespaceLabels`; "
_NOT_IN_INPUT = _NO_LABELS + "add each Namespace to the input, or use --cluster"
_NOT_IN_CLUSTER = _NO_LABELS + "each must exist, and this account must be allowed to get it"

# The overrides that apply, by index, each with whether that is certain.
_Matches = tuple[tuple[int, bool], ...]
_Labels = Mapping[str, str]


@dataclass(frozen=True, eq=False)
class Settings:
    """Namespaces that are treated alike share one."""

    enforce: bool
    is_strict: bool
    modes: Mapping[str, Mode]

    @cached_property
    def off(self) -> frozenset[str]:
        return frozenset(rule_id for rule_id, mode in self.modes.items() if mode is Mode.OFF)

    def mode(self, rule: Rule) -> Mode:
        return self.modes[rule.id]


@dataclass(slots=True)
class _Namespace:
    """The overrides that match a namespace's name, and the settings for the labels that it last had."""

    candidates: list[int]
    # The keys of the labels that they ask for.
    keys: set[str]
    is_variable: bool
    # One value, as a review can be paused between two assignments while another sees newer labels.
    last: tuple[_Labels | None, Settings] | None = None


class SettingsFinder:
    def __init__(self, config: Config, rules: Sequence[Rule]) -> None:
        self._config, self._rules = config, rules
        self._by_pattern: ByPattern[list[int]] = ByPattern(list)
        for index, override in enumerate(config.overrides):
            for pattern in override.namespaces:
                self._by_pattern[pattern].append(index)
        self._namespace = lru_cache(_MOST_REMEMBERED)(self._match_name)
        self._settings = lru_cache(_MOST_REMEMBERED)(self._apply)
        self._by_content = WeakValueDictionary[object, Settings]()
        self.base = self._settings(())

    def find(self, subject: Subject, facts: Facts, is_admission: bool) -> Settings:
        """Unknown labels match nothing, but at admission they may match anything."""
        name = subject.namespace
        if not self._config.overrides or subject.is_cluster_scoped:
            return self.base
        if not name:
            facts.trace.skipped[ANY_RULE, _NO_NAMESPACE] = None
            return self.base
        known = self._namespace(name) if len(name) <= _LONGEST_NAME else self._match_name(name)
        if known.is_variable:
            facts.trace.skipped[ANY_RULE, _VARIABLE] = None
        labels = None
        if known.keys:
            labels = namespace_labels(facts.reader.seen_from(subject), name)
            if labels is None:
                facts.trace.undecided.add(ANY_RULE)
                facts.trace.skipped[ANY_RULE, _NOT_IN_CLUSTER if facts.has_cluster else _NOT_IN_INPUT] = None
                return self._settings(self._matches(known.candidates, name, None, is_admission))
            if not is_admission and any(is_variable(labels.get(key)) for key in known.keys):
                facts.trace.skipped[ANY_RULE, _VARIABLE] = None
        last = known.last
        if last is None or last[0] != labels:
            last = known.last = labels, self._settings(self._matches(known.candidates, name, labels))
        return last[1]

    def _match_name(self, name: str) -> _Namespace:
        candidates = sorted({index for indexes in self._by_pattern.matching(name) for index in indexes})
        keys = {key for index in candidates for key in self._config.overrides[index].labels} - {_NAME_LABEL}
        return _Namespace(candidates, keys, is_variable(name))

    def _matches(
        self, candidates: Iterable[int], name: str, labels: _Labels | None, may_have_any: bool = False
    ) -> _Matches:
        """The API server gives every namespace its name as a label, so that one is never unknown."""
        had = {**(labels or {}), _NAME_LABEL: name}.items()
        return tuple(
            (index, is_certain)
            for index in candidates
            if (is_certain := (wanted := self._config.overrides[index].labels).items() <= had)
            or (may_have_any and wanted.get(_NAME_LABEL, name) == name)
        )

    def _apply(self, matches: _Matches) -> Settings:
        layers = [(self._config.overrides[index], is_certain) for index, is_certain in matches]
        made = _combine([(self._config.base, True), *layers], self._rules)
        return self._by_content.setdefault((made.enforce, made.is_strict, *made.modes.values()), made)


def namespace_labels(reader: Reader, name: str) -> _Labels | None:
    """None if they are unknown."""
    found = reader.namespace(name)
    if found is None:
        return None
    # An apply keeps the labels that others have set.
    stored = reader.without_files() if found.origin else None
    kept = namespace_labels(stored, name) if stored else None
    return {**kept, **found.view(_labels_of)} if kept else found.view(_labels_of)


def _labels_of(namespace: Subject) -> _Labels:
    return read_labels(dig(namespace.body, "metadata", "labels"))


def _combine(layers: Sequence[tuple[Override, bool]], rules: Sequence[Rule]) -> Settings:
    """The later layer over the earlier. Of what the uncertain ones leave open, the mildest."""
    profiles = _possible((layer.profile, is_certain) for layer, is_certain in layers)
    modes = {}
    for rule in rules:
        given = _possible((layer.named_mode(rule), is_certain) for layer, is_certain in layers if layer.rules)
        modes[rule.id] = _mildest({mode or profile_mode(rule, each) for mode in given for each in profiles})
    enforce = _possible((layer.enforce, is_certain) for layer, is_certain in layers)
    return Settings(enforce == {True}, profiles == {"strict"}, modes)


def _possible(values: Iterable[tuple[_T | None, bool]]) -> set[_T | None]:
    possible: set[_T | None] = {None}
    for value, is_certain in values:
        if value is not None:
            possible = {value} if is_certain else possible | {value}
    return possible


def _mildest(modes: set[Mode]) -> Mode:
    if len(modes) == 1:
        return modes.pop()
    # `fix` is the milder of these two: it patches some of what `deny` refuses, and refuses nothing else.
    return Mode.FIX if modes == {Mode.DENY, Mode.FIX} else Mode.WARN
