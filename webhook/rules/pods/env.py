"""Variables that an env value uses before they are defined."""

import re
from collections.abc import Iterator
from itertools import islice

from webhook.capacity.requests import CONTAINER_LISTS, containers_of
from webhook.kube.kinds import CONFIG_MAP, SECRET, WORKLOAD
from webhook.kube.schema import ANY, KEYS, Schema
from webhook.kube.values import Object, dig, items, mapping, mappings, text
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.leniency import is_never_denied
from webhook.rules.model import Handling, Harm, Reads, Stage, Subject, Violation
from webhook.rules.pods.references import ENV_SOURCES
from webhook.rules.pods.templates import role, templates
from webhook.text import plain, quote

_CONTAINER: Schema = {"name": ANY, "env": [{"name": ANY, "value": ANY}], "envFrom": [{"prefix": ANY}]}
READS: Reads = {WORKLOAD: {"spec": {each: [_CONTAINER] for each in CONTAINER_LISTS}}}
_KEYS: Reads = {CONFIG_MAP: {"data": KEYS}, SECRET: {"data": KEYS, "stringData": KEYS}}

# `$$` is a dollar sign. An open bracket takes all up to the next closing one, if there is one.
_REFERENCE = re.compile(r"\$\$|\$\(([^)]*)(\)?)")
# The kubelet defines these in every pod.
_OF_THE_API_SERVICE = ("KUBERNETES_SERVICE_", "KUBERNETES_PORT")
# These bound the lookups for one container.
_MOST_USES, _MOST_SOURCES = 100, 16


@rule(
    "env-reference",
    Harm.SLIPS,
    reads=READS,
    looks_up=_KEYS,
    references=ENV_SOURCES,
    idle_without_fields=frozenset({"env"}),
    judges_expansions=True,
    judges_by_value=True,
    needs_no_stored_copy=True,
)
def env_reference(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """`$(NAME)` in an env value, where NAME is defined only further down.

    The kubelet expands the list from the top, so the container gets the text `$(NAME)` itself. A name
    that `envFrom` may supply passes, and so does `$$(NAME)`. No message shows the rest of the value.
    """
    for workload in templates(subject, facts):
        for path, container in () if workload.is_written_elsewhere else containers_of(workload.pod_spec):
            for index, user, name in islice(_used_too_early(container), _MOST_USES):
                if (sources := _sources_without(name, container, facts)) is None:
                    continue
                yield Violation(
                    (*workload.pod_path, *path, "env", index, "value"),
                    f"{quote(user)} uses $({plain(name)}), which is defined only further down, so it stays "
                    "as that literal text",
                    f"move {quote(name)} above {quote(user)}",
                    key=(role(workload), text(container.get("name")), user, name),
                    related=tuple(each.at("data") for each in sources),
                    stands_alone=not sources,
                    handling=Handling.LENIENT.when(is_never_denied(subject, facts)),
                )


def _used_too_early(container: Object) -> Iterator[tuple[int, str, str]]:
    """The index and name of each variable that does so, and the name that it uses."""
    users = [
        (index, each)
        for index, each in enumerate(items(container.get("env")))
        if type(each) is dict and type(value := each.get("value")) is str and "$(" in value
    ]
    if not users:
        return
    variables = mappings(container.get("env"))
    first = {text(each.get("name")): index for index, each in reversed(variables)}
    for index, variable in users:
        used = (name for name, is_closed in _REFERENCE.findall(variable["value"]) if is_closed and name)
        for name in dict.fromkeys(used):
            if first.get(name, index) > index and not name.startswith(_OF_THE_API_SERVICE):
                yield index, text(variable.get("name")), name


def _sources_without(name: str, container: Object, facts: Facts) -> list[Subject] | None:
    """The objects of `envFrom` that could have supplied the variable. None if one does, or is not at hand."""
    sources: list[Subject] = []
    for index, source in mappings(container.get("envFrom")):
        if index >= _MOST_SOURCES:
            return None
        if not name.startswith(prefix := text(source.get("prefix"))):
            continue
        found = _source(source, facts)
        fields = ("data", "stringData")
        if found is None or any(
            name.removeprefix(prefix) in mapping(found.body.get(each)) for each in fields
        ):
            return None
        sources.append(found)
    return sources


def _source(source: Object, facts: Facts) -> Subject | None:
    kind, field = (SECRET, "secretRef") if source.get("secretRef") else (CONFIG_MAP, "configMapRef")
    name = text(dig(source, field, "name"))
    if (kind == SECRET and facts.stage is not Stage.CHECK) or name not in facts.names(kind):
        return None
    found = facts.get(kind, name)
    # Only a file shows a Secret's keys.
    return found if isinstance(found, Subject) and (kind != SECRET or found.origin) else None
