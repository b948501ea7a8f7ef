"""From KIND/NAME, spelt as for kubectl, to the stored object."""

from collections.abc import Sequence

from webhook.cluster.discovery import Discovery
from webhook.errors import UsageError
from webhook.kube.discovery import WELL_KNOWN, Resource
from webhook.kube.kinds import NAMESPACE
from webhook.objects.reader import Absent
from webhook.objects.subject import Subject
from webhook.text import did_you_mean, near_miss, plain, quote
from webhook.why.reader import WhyReader


def resource_named(written: str, discovery: Discovery) -> Resource:
    """A kind, plural or short name, in any case. `.GROUP` or `.VERSION.GROUP` may follow."""
    word, _, qualifier = written.lower().partition(".")
    by_short_name = discovery.short_names()
    named = [*discovery.catalog.named(word), *by_short_name.get(word, ())]
    for resource in named:
        group, _, version = resource.api_version.rpartition("/")
        if qualifier in ("", group, f"{version}.{group}"):
            return resource
    for resource in named:
        # kubectl also takes the start of a group: `storageclass.storage`.
        if resource.group_kind.group.startswith(qualifier):
            return resource
    if named:
        hint = did_you_mean(written, (f"{word}.{each.group_kind.group}".rstrip(".") for each in named))
    else:
        resources = discovery.preferred()
        names = [*(each.kind.lower() for each in resources), *(each.plural for each in resources)]
        meant = near_miss(word, [*names, *by_short_name])
        hint = f" (did you mean {quote(meant)}?)" if meant else did_you_mean(word, names)
    raise UsageError(f"the cluster has no kind {quote(written)}{hint}; `kubectl api-resources` lists them")


def stored(resource: Resource, namespace: str, name: str, reader: WhyReader) -> Subject | None:
    """None if it cannot be read."""
    kind, namespace = resource.group_kind, namespace if resource.namespaced else ""
    if not {"get", "list"} & {*resource.verbs}:
        raise UsageError(f"the cluster stores no {plain(kind.name)}, so there is none to ask about")
    found = reader.get(kind, namespace, name)
    if not isinstance(found, Absent):
        return found if isinstance(found, Subject) else None
    names = reader.all_names(resource, namespace)
    if namespace and not names and isinstance(reader.get(NAMESPACE, "", namespace), Absent):
        hint = _hint(namespace, reader.all_names(WELL_KNOWN["v1", "Namespace"], ""))
        raise UsageError(f"there is no namespace {quote(namespace)}{hint}")
    where = f" in namespace {quote(namespace)}" if namespace else ""
    raise UsageError(f"there is no {plain(kind.name)} {quote(name)}{where}{_hint(name, names)}")


def _hint(name: str, names: Sequence[str]) -> str:
    meant = near_miss(name, names)
    return f" (did you mean {quote(meant)}?)" if meant else did_you_mean(name, names)
