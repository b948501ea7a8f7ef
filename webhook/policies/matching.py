"""Which requests a policy or a binding is about, by the API server's rules."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

from webhook.kube.discovery import Resource
from webhook.kube.selectors import Selector, read_selector, selects
from webhook.kube.values import Object, items, mapping, mappings

NAME_LABEL = "kubernetes.io/metadata.name"
# The server lets no policy judge these, so that a bad policy can always be removed.
_NEVER_MATCHED = ("validatingadmissionpolic", "mutatingadmissionpolic")


class Match(NamedTuple):
    """A policy's `matchConstraints`, or a binding's `matchResources`."""

    rules: tuple[Object, ...] = ()
    excluded: tuple[Object, ...] = ()
    namespaces: Selector = ()
    objects: Selector = ()
    # The rules hold for no other version of a resource than those that they name.
    is_exact: bool = False

    @classmethod
    def read(cls, written: Object) -> "Match":
        return cls(
            tuple(rule for _, rule in mappings(written.get("resourceRules"))),
            tuple(rule for _, rule in mappings(written.get("excludeResourceRules"))),
            read_selector(mapping(written.get("namespaceSelector"))),
            read_selector(mapping(written.get("objectSelector"))),
            written.get("matchPolicy") == "Exact",
        )

    @property
    def has_names(self) -> bool:
        return any(rule.get("resourceNames") for rule in (*self.rules, *self.excluded))

    @property
    def names_pods(self) -> bool:
        return any(each in ("pods", "pods/*") for rule in self.rules for each in items(rule.get("resources")))

    def names_one_starting(self, stem: str) -> bool:
        names = [name for rule in (*self.rules, *self.excluded) for name in items(rule.get("resourceNames"))]
        return any(name.startswith(stem) for name in names)

    def named_resources(self) -> Iterator[tuple[str, str]]:
        """Each group and plural."""
        for rule in (*self.rules, *self.excluded):
            plurals = [each.removesuffix("/*") for each in rule["resources"]]
            yield from product(rule["apiGroups"], plurals)

    def covers(self, resource: Resource, served: Sequence[Resource], name: str | None = None) -> bool:
        """Whether it is about creating this object. With no name: about some object of this resource.

        `served` has each version of the resource. If it is empty, any version may exist.
        """
        if resource.plural.startswith(_NEVER_MATCHED):
            return False
        equivalents = [resource] if self.is_exact else served and [resource, *served]
        versions = [each.api_version.rpartition("/")[2] for each in equivalents]
        for rule in self.excluded:
            is_of_all = name is not None or not rule.get("resourceNames")
            if is_of_all and _covers(rule, resource, name, versions):
                return False
        return not self.rules or any(_covers(rule, resource, name, versions) for rule in self.rules)

    def selects_namespace(self, name: str | None, labels: Mapping[str, str] | None) -> bool | None:
        """None if that depends on what is unknown."""
        if labels is not None:
            return selects(self.namespaces, labels)
        known = tuple(each for each in self.namespaces if name and each.key == NAME_LABEL)
        if not selects(known, {NAME_LABEL: name or ""}):
            return False
        return True if known == self.namespaces else None


def _covers(rule: Object, resource: Resource, name: str | None, versions: list[str]) -> bool:
    names, plural = items(rule.get("resourceNames")), resource.plural
    return (
        _has(rule, "operations", "CREATE")
        and _has(rule, "apiGroups", resource.group_kind.group)
        and (not versions or _has(rule, "apiVersions", *versions))
        and _has(rule, "resources", plural, f"{plural}/*", "*/*")
        and rule.get("scope") != ("Cluster" if resource.namespaced else "Namespaced")
        and (not names or name is None or name in names)
    )


def _has(rule: Object, field: str, *wanted: str) -> bool:
    return any(each == "*" or each in wanted for each in items(rule.get(field)))
