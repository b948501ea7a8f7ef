"""The `workloads` section of the config: kinds that the user declares."""

import re
from typing import NamedTuple

from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.replicas import Keys, fixed, replicas_at
from webhook.capacity.workloads import Template, WorkloadKind, WorkloadKinds
from webhook.config_file.value import ConfigValue
from webhook.kube.discovery import IS_NAMESPACED, WELL_KNOWN, is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.schema import IN_EACH
from webhook.text import did_you_mean, quote

# These names end up in the API server's match conditions and in RBAC, so they are held to its grammar.
_LABEL = "[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?"
_API_VERSION = re.compile(rf"({_LABEL}\.){{1,20}}{_LABEL}/{_LABEL}")
_ANY_API_VERSION = re.compile(rf"v1|({_LABEL}\.){{0,20}}{_LABEL}/{_LABEL}")
_KIND = re.compile("[A-Za-z]([-A-Za-z0-9]{0,61}[A-Za-z0-9])?")
_PLURAL = re.compile(_LABEL)
_PATH = re.compile(r"[A-Za-z0-9_][-A-Za-z0-9_]{0,62}(\.[A-Za-z0-9_][-A-Za-z0-9_]{0,62}){0,15}")
_MOST_KINDS = 100
_MOST_TEMPLATES = 20


class _Pods(NamedTuple):
    each: Keys
    template: Keys
    replicas: Keys


def read_workloads(section: ConfigValue | None) -> WorkloadKinds:
    """The known kinds and the declared ones."""
    declared: dict[Kind, WorkloadKind] = {}
    for entry in section.items() if section else ():
        row = _row(entry)
        if declared.setdefault(row.kind, row) is not row:
            entry.fail(f"{row.kind.name} is declared twice; list all its pods in one entry")
        if len(declared) > _MOST_KINDS:
            entry.fail(f"at most {_MOST_KINDS} kinds can be declared")
    return WorkloadKinds((*KNOWN_WORKLOADS, *declared.values())) if declared else KNOWN_WORKLOADS


def _row(entry: ConfigValue) -> WorkloadKind:
    fields = entry.given(("apiVersion", "kind", "pods", "plural", "scale"))
    for name in ("apiVersion", "kind", "pods"):
        if name not in fields:
            entry.fail(f"{name} is missing; a declared kind needs apiVersion, kind and pods")
    kind = _kind(fields["apiVersion"], fields["kind"])
    listed = fields["pods"].items()
    if not 0 < len(listed) <= _MOST_TEMPLATES:
        fields["pods"].fail(f"list 1 to {_MOST_TEMPLATES} templates, such as [{{template: spec.template}}]")
    pods: list[_Pods] = []
    for item in listed:
        pods.append(_pods(item))
        if any(_contradicts(pods[-1], other) or _contradicts(other, pods[-1]) for other in pods):
            item.fail("its paths overlap with each other or with an earlier entry's; give each its own field")
    counted = [each for each in pods if each.replicas]
    scale = counted[0].replicas if len(counted) == 1 and not counted[0].each else ()
    if "scale" in fields:
        scale = read_path(fields["scale"])
        if not any(scale == each.replicas and not each.each for each in counted):
            fields["scale"].fail("it must be one of the `replicas` paths that have no `each` beside them")
    return WorkloadKind(
        kind,
        tuple(
            Template(template, replicas_at(*replicas) if replicas else fixed(1), within=each)
            for each, template, replicas in pods
        ),
        scale=scale,
        has_roles=True,
        may_lack_templates=True,
        is_declared=True,
        plural=_matching(fields["plural"], _PLURAL, "a plural in lower case") if "plural" in fields else "",
    )


def _kind(api_version: ConfigValue, name: ConfigValue) -> Kind:
    kind = read_custom_kind(api_version, name)
    if kind in KNOWN_WORKLOADS and not KNOWN_WORKLOADS[kind].can_be_declared:
        name.fail(f"{kind.name} of {kind.group} is known already; remove the entry")
    return kind


def read_kind(api_version: ConfigValue, name: ConfigValue) -> Kind:
    """A built-in or a custom one."""
    written = _matching(api_version, _ANY_API_VERSION, "an apiVersion, such as v1 or example.com/v1")
    kind = Kind.of(written, _matching(name, _KIND, "a kind, such as ConfigMap"))
    meant = WELL_KNOWN.likeliest(written, kind.name)
    if is_built_in_group(kind.group) and kind not in IS_NAMESPACED and (meant or not kind.group):
        known = (each.name for each in IS_NAMESPACED if each.group == kind.group)
        hint = (
            f" (did you mean {meant.kind} of {meant.api_version}?)"
            if meant
            else did_you_mean(kind.name, known)
        )
        name.fail(f"{written} has no kind {kind.name}{hint}")
    return kind


def read_custom_kind(api_version: ConfigValue, name: ConfigValue) -> Kind:
    kind = Kind.of(
        _matching(api_version, _API_VERSION, "the apiVersion of a custom resource, such as example.com/v1"),
        _matching(name, _KIND, "a kind, such as Pipeline"),
    )
    if is_built_in_group(kind.group):
        api_version.fail(f"{kind.group} is a group of Kubernetes itself; only custom kinds can be declared")
    return kind


def _pods(entry: ConfigValue) -> _Pods:
    paths = {name: read_path(value) for name, value in entry.given(("template", "replicas", "each")).items()}
    if "template" not in paths:
        entry.fail("template is missing; write the path of a pod template, such as spec.template")
    each = (*paths["each"], IN_EACH) if "each" in paths else ()
    pods = _Pods(each, paths["template"], paths.get("replicas", ()))
    if any((*each, *path)[:1] == ("metadata",) for path in paths.values()):
        entry.fail("a path cannot lead into the object's own metadata; most start with spec")
    return pods


def _contradicts(one: _Pods, other: _Pods) -> bool:
    """Whether the two read one field as different things."""
    template, count = (*other.each, *other.template), (*one.each, *one.replicas)
    if one is not other and template == (*one.each, *one.template):
        return True
    others = (template, (*other.each, *other.replicas)) if other.replicas else (template,)
    holder = one.each[:-1]
    if holder and any(_starts(path, holder) and not _starts(path, one.each) for path in others):
        return True
    return bool(one.replicas) and (
        _starts(template, count)
        or any(_starts(path, count) and path != count for path in others)
        or any(_starts(count, (*template, part)) for part in ("metadata", "spec"))
    )


def _starts(path: Keys, prefix: Keys) -> bool:
    return path[: len(prefix)] == prefix


def read_path(entry: ConfigValue) -> Keys:
    wanted = "a path: field names joined by dots, such as spec.template. For a list or a map, use `each`"
    return tuple(_matching(entry, _PATH, wanted).split("."))


def _matching(entry: ConfigValue, grammar: re.Pattern[str], wanted: str) -> str:
    if not grammar.fullmatch(written := entry.text()):
        entry.fail(f"{quote(written)} is not {wanted}")
    return written
