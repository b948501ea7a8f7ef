"""The config's `enforce`, `rules`, `overrides` and `exceptions`."""

import re
from collections.abc import Collection, Iterable
from datetime import date
from fnmatch import fnmatchcase

from webhook.config import PROFILES, Excuse, Override, RuleException
from webhook.config_file.value import ConfigValue
from webhook.kube.discovery import IS_NAMESPACED
from webhook.kube.selectors import selector_faults
from webhook.rules.model import Mode
from webhook.rules.modes import POLICY_PREFIX
from webhook.rules.registry import RULES_BY_ID
from webhook.text import did_you_mean, is_within_slips, quote

_SWITCHES = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_WILDCARDS = "write * for any text, ? for one character and [a-c] for one of a few"
# What no pattern of each sort can hold, and why.
_NOT_IN_NAMESPACE = re.compile(r"[^a-z0-9*?-]"), "a namespace has lower-case letters, digits and dashes"
_NOT_IN_NAME = re.compile(r"[\s/%^$|(){},\\]"), "it is one object's name, and no list or regular expression"
_SET = re.compile(r"\[!?([^\[\]!^][^\[\]]*)\]")
_RANGE = re.compile("(.)-(.)")
# Tools that rewrite YAML turn a date into its midnight.
_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(T00:00:00Z)?")
_KIND = re.compile("[A-Z][A-Za-z0-9]*")
# A short kind with one letter changed is often a real kind of another project: Rule and Role.
_SHORTEST_MISSPELT_KIND = 6


def read_switch(entry: ConfigValue) -> bool:
    word = entry.text().lower()
    return _SWITCHES[word if word in _SWITCHES else entry.choice("value", ("true", "false"))]


def read_modes(section: ConfigValue) -> dict[str, Mode]:
    modes = {}
    for name, entry in section.fields(_rule_pattern).items():
        # Helm and kustomize rewrite an unquoted `off` as `false`.
        is_off = entry.text().lower() in ("off", "false")
        choices = RULES_BY_ID[name].modes if name in RULES_BY_ID else tuple(Mode)
        if name.startswith(POLICY_PREFIX):  # A policy has no patch.
            choices = (Mode.OFF, Mode.WARN, Mode.DENY)
        modes[name] = Mode.OFF if is_off else Mode(entry.choice("mode", choices))
    return modes


def read_override(entry: ConfigValue) -> Override:
    written = entry.fields(("namespaces", "namespaceLabels", "enforce", "profile", "rules"))
    for name in ("namespaces", "namespaceLabels"):
        # This is what remains when the last item is commented out.
        if name in written and written[name].is_null:
            written[name].fail("it is empty, which would widen the entry; fill it in, or remove the entry")
    fields = {name: value for name, value in written.items() if not value.is_null}
    labels = _labels(fields["namespaceLabels"]) if "namespaceLabels" in fields else {}
    if "namespaces" not in fields and not labels:
        entry.fail('it does not say where it applies; add namespaces, such as ["shop-*"], or namespaceLabels')
    return Override(
        tuple(map(_namespace_pattern, fields["namespaces"].items())) if "namespaces" in fields else ("*",),
        labels,
        read_switch(fields["enforce"]) if "enforce" in fields else None,
        fields["profile"].choice("profile", PROFILES) if "profile" in fields else None,
        read_modes(fields["rules"]) if "rules" in fields else {},
    )


def read_exception(entry: ConfigValue) -> RuleException:
    fields = entry.fields(("rule", "namespace", "kind", "name", "reason", "until"))
    if "rule" not in fields:
        entry.fail("rule is missing; name a rule or a pattern, such as rule: pdb-blocks-drain")
    if "reason" not in fields or not (reason := " ".join(fields["reason"].text().split())):
        entry.fail("reason is missing; say why, such as reason: one instance, moved by hand")
    for name in ("rule", "namespace", "kind", "name"):
        if name in fields and fields[name].is_list:
            fields[name].fail(f"expected one {name}, not a list; write an exception for each")
    # An empty value is refused, since leaving it out would widen the exception.
    return RuleException(
        _rule_pattern(fields["rule"]),
        Excuse(reason, _date(fields["until"]) if "until" in fields and not fields["until"].is_null else None),
        _namespace_pattern(fields["namespace"]) if "namespace" in fields else None,
        _kind(fields["kind"]) if "kind" in fields else None,
        _pattern(fields["name"], _NOT_IN_NAME) if "name" in fields else "*",
    )


def _rule_pattern(entry: ConfigValue) -> str:
    if entry.text().startswith(POLICY_PREFIX):
        return _pattern(entry)
    if not set(entry.text()) & set("*?["):
        return entry.choice("rule", RULES_BY_ID)
    pattern = _pattern(entry)
    if not any(fnmatchcase(rule_id, pattern) for rule_id in RULES_BY_ID):
        families = sorted({f"{rule_id.partition('-')[0]}-*" for rule_id in RULES_BY_ID})
        # In so short a word, swapped letters would look like another family.
        swapped = [family for family in families if sorted(family) == sorted(pattern)]
        hint = did_you_mean(pattern, swapped or [*families, *RULES_BY_ID])
        entry.fail(f"the pattern {quote(pattern)} matches no rule{hint}; `draftmark rules` lists them")
    return pattern


def _namespace_pattern(entry: ConfigValue) -> str:
    return _pattern(entry, _NOT_IN_NAMESPACE)


def _pattern(entry: ConfigValue, forbidden: tuple[re.Pattern[str], str] | None = None) -> str:
    pattern = entry.text()
    if not pattern:
        entry.fail('it is empty; write a name, or "*" for all')
    literal = _SET.sub("", pattern)
    if "[" in literal or "]" in literal or _has_backward_range(_SET.findall(pattern)):
        entry.fail(f"the pattern {quote(pattern)} has a broken [...]; {_WILDCARDS}")
    if forbidden and (found := forbidden[0].search(literal)):
        entry.fail(
            f"the pattern {quote(pattern)} cannot have {quote(found[0])}: {forbidden[1]}; {_WILDCARDS}"
        )
    return pattern


def _has_backward_range(sets: Iterable[str]) -> bool:
    return any(first > last for each in sets for first, last in _RANGE.findall(each))


def _labels(section: ConfigValue) -> dict[str, str]:
    labels = {}
    for key, entry in section.fields().items():
        if key in ("matchLabels", "matchExpressions"):
            section.fail(f"it takes no {key}; write the labels directly, such as {{stage: production}}")
        labels[key] = entry.text()
        for _, fault in selector_faults({"matchLabels": {key: labels[key]}}):
            entry.fail(f"{fault}; write one label as the namespace has it, such as stage: production")
    return labels


def _kind(entry: ConfigValue) -> str:
    """Any custom kind passes, unless it is a known one's initials, or its name in another case."""
    kind, known = entry.text(), sorted({each.name for each in IS_NAMESPACED})
    meant = [name for name in known if kind.upper() in lookalikes(name)]
    if kind not in known and (meant or not _KIND.fullmatch(kind)):
        hint = did_you_mean(meant[0] if len(meant) == 1 else kind, known)
        entry.fail(
            f"{quote(kind)} is not a kind{hint}; write one as in a manifest, such as PodDisruptionBudget"
        )
    return kind


def lookalikes(kind: str) -> tuple[str, str]:
    """What people write for a kind, in upper case: PODDISRUPTIONBUDGET and PDB."""
    return kind.upper(), re.sub("[a-z]", "", kind)


def kind_slip(kind: str, declared: Collection[str]) -> str | None:
    """The complaint, if this is a known kind in the plural or with one slip."""
    known = {*declared, *(each.name for each in IS_NAMESPACED)}
    for name in () if kind in known else sorted(known):
        plurals = f"{name}s", f"{name}es", f"{name.removesuffix('y')}ies"
        slips = int(len(name) >= _SHORTEST_MISSPELT_KIND)
        if kind.lower() in map(str.lower, plurals) or is_within_slips(kind.lower(), name.lower(), slips):
            return (
                f"{quote(kind)} is not a kind (did you mean {quote(name)}?), "
                "so the exception excuses nothing; write it as in a manifest"
            )
    return None


def _date(entry: ConfigValue) -> date:
    written = _DATE.fullmatch(entry.text())
    try:
        return date.fromisoformat(written[1] if written else "")
    except ValueError:
        entry.fail(
            f"{quote(entry.text())} is not a date; write the last day as YYYY-MM-DD, such as 2027-03-31"
        )
