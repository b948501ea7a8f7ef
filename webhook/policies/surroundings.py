"""The other objects that a verdict rests on: Namespaces, parameters and CRDs. Files go before a cluster."""

from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from webhook.kube import kinds
from webhook.kube.discovery import KNOWN_SCOPES, WELL_KNOWN, Resource, is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path, format_path
from webhook.kube.selectors import read_labels, read_selector, selects
from webhook.kube.values import Object, dig, mapping, mappings, text, with_field
from webhook.kube.variables import is_variable, variables_in
from webhook.objects.subject import Subject
from webhook.policies.chosen import chosen_once_stored
from webhook.policies.defaults import as_created, with_crd_defaults
from webhook.policies.library import Library
from webhook.policies.plugins import Plugins
from webhook.policies.reading import Reading
from webhook.text import plain, quote

if TYPE_CHECKING:
    from webhook.policies.stored import Stored

NUL = rb"\u0000"
_CRDS = WELL_KNOWN["apiextensions.k8s.io/v1", kinds.CRD.name]
_NAMESPACES = WELL_KNOWN["v1", "Namespace"]


class Doubt(Exception):
    """Why an object cannot be judged faithfully."""


class Surroundings:
    def __init__(self, library: Library, stored: "Stored | None") -> None:
        self._stored = stored
        # What is not found does not exist.
        self.is_complete = stored is not None
        self._wanted = {Kind.of(*each.param_kind) for each in library.policies if each.param_kind}
        self._named = {each for policy in library.policies for each in policy.match.named_resources()}
        # By kind, then by name and namespace.
        self._written: dict[Kind, dict[tuple[str, str | None], Object]] = {}
        self._defined: dict[Kind, list[Resource]] = {}
        self._crds: dict[Kind, Object] = {}
        self._namespaces: dict[str, Object | None] = {}
        self._parameters: dict[tuple[int, str | None], list[bytes]] = {}
        self.resource = lru_cache(maxsize=256)(self._resource)
        self.plugins = Plugins(library.policies, stored)
        for subject in library.parameters:
            self.add(subject)

    def add(self, subject: Subject) -> None:
        """An object of a file. Most are of no interest."""
        self.plugins.add(subject)
        if subject.kind == kinds.CRD:
            self._define(subject.spec)
        if subject.kind in self._wanted or subject.kind == kinds.NAMESPACE:
            self._written.setdefault(subject.kind, {})[subject.name, subject.namespace] = subject.body

    def versions(self, kind: Kind) -> list[Resource]:
        """Those that are known to be served."""
        catalog = self._stored.catalog if self._stored else WELL_KNOWN
        return self._defined.get(kind) or [
            each for each in catalog.named(kind.name) if each.group_kind == kind
        ]

    def _resource(self, api_version: str, name: str) -> Resource:
        kind = Kind.of(api_version, name)
        if versions := self.versions(kind):
            return versions[0]._replace(api_version=api_version)
        return Resource(api_version, name, self._plural(kind), KNOWN_SCOPES.get(kind, True))

    def knows_scope(self, kind: Kind) -> bool:
        return kind in KNOWN_SCOPES or bool(self.versions(kind))

    def _plural(self, kind: Kind) -> str:
        """A CRD may choose any, such as `redis` or `podchaos`. A policy that names it shows which."""
        lower = kind.name.lower()
        for plural in (kind.plural, lower, f"{lower}s", f"{lower}es", f"{lower[:-1]}ies"):
            if {(kind.group, plural), ("*", plural)} & self._named:
                return plural
        return kind.plural

    def with_defaults(self, resource: Resource, body: Object) -> Object:
        """Those of its CRD, if that is in sight."""
        kind, version = resource.group_kind, resource.api_version.rpartition("/")[2]
        spec = self._crds.get(kind)
        if spec is None and self._stored and not is_built_in_group(kind.group):
            stored = self._stored.objects(_CRDS, "", f"{resource.plural}.{kind.group}")
            spec = stored[0]["spec"] if stored else None
        for _, each in mappings(dig(spec, "versions")):
            if each.get("name") == version:
                return mapping(with_crd_defaults(body, mapping(dig(each, "schema", "openAPIV3Schema"))))
        return body

    def namespace(self, name: str | None) -> Object | None:
        """None if it is unknown."""
        if not name or is_variable(name):
            return None
        if name not in self._namespaces:
            stored = next(iter((self._stored and self._stored.objects(_NAMESPACES, "", name)) or ()), None)
            written = self._written.get(kinds.NAMESPACE, {}).get((name, name))
            self._namespaces[name] = _applied(written, stored) if written else stored and _slim(stored)
        return self._namespaces[name]

    def unknown_of_namespace(self, name: str | None) -> tuple[Path, ...]:
        """The fields that the server would add to a file's Namespace."""
        written = self._written.get(kinds.NAMESPACE, {}).get((name or "", name))
        return (
            tuple(chosen_once_stored(kinds.NAMESPACE, {"metadata": written.get("metadata")}))
            if written
            else ()
        )

    def could_have(self, param_kind: tuple[str, str]) -> bool:
        """Whether anything that we were given has objects of this kind."""
        return self.is_complete or Kind.of(*param_kind) in self._written

    def parameters(
        self, param_kind: tuple[str, str], reference: Object, namespace: str | None, reading: Reading
    ) -> list[bytes]:
        """As JSON, for an object of this namespace. It raises Doubt."""
        key = id(reference), text(reference.get("namespace")) or namespace
        if key not in self._parameters:
            found = self._find(self.resource(*param_kind), reference, key[1], reading)
            self._parameters[key] = [as_json(_slim(each), "a parameter") for each in found]
        if any(map(has_nul, self._parameters[key])):
            raise Doubt("a parameter has a NUL character, at which the CEL library cuts a string")
        return self._parameters[key]

    def _find(
        self, resource: Resource, reference: Object, namespace: str | None, reading: Reading
    ) -> list[Object]:
        kind, name = resource.group_kind, text(reference.get("name"))
        if kind == kinds.SECRET:
            raise Doubt("its parameter is a Secret, which Draftmark does not read")
        if self._stored and not (self.versions(kind) or kind in self._written):
            raise Doubt(f"the cluster does not serve {plain(kind.name)}, the kind of its parameters")
        if not resource.namespaced:
            if reference.get("namespace"):
                raise Doubt(f"its binding names a namespace for a {plain(kind.name)}, which has none")
            namespace = ""
        elif self.versions(kind) and namespace == "":
            raise Doubt("its binding names no namespace for the parameter, and the object has none")
        found: dict[str, Object] = {}
        selector, is_read = read_selector(mapping(reference.get("selector"))), True
        if self._stored and namespace is not None:
            stored = self._stored.objects(resource, namespace, name)
            is_read = stored is not None
            found = {text(dig(each, "metadata", "name")): each for each in stored or ()}
        for (its_name, its_namespace), body in self._written.get(kind, {}).items():
            if name not in ("", its_name):
                continue
            if namespace is None and its_namespace:
                raise Doubt("its parameter depends on the object's namespace, which is unknown; give -n")
            if not resource.namespaced or its_namespace in (None, namespace):
                if variables_in(body):
                    raise Doubt(f"its parameter {quote(its_name)} has a variable; fill it in first")
                found[its_name], unknown = self._as_stored(resource, namespace, body)
                if selects(selector, labels_of(body)):
                    for path in unknown:
                        if reading.covers(path, "params"):
                            raise Doubt(may_read(f"{format_path(path)} of its parameter {quote(its_name)}"))
                is_read |= bool(name)
        if not is_read:
            rights = f"get and list on {plain(resource.full_name)}"
            raise Doubt(f"its parameters could not be read; this account needs {rights}")
        return [each for each in found.values() if selects(selector, labels_of(each))]

    def _as_stored(
        self, resource: Resource, namespace: str | None, written: Object
    ) -> tuple[Object, list[Path]]:
        """A file's parameter, and the fields of it that are unknown."""
        kind = resource.group_kind
        body = as_created(kind, self.with_defaults(resource, written))
        unknown = [*chosen_once_stored(kind, body)]
        if resource.namespaced and not dig(body, "metadata", "namespace"):
            if namespace and self.knows_scope(kind):
                body = with_field(body, ("metadata", "namespace"), namespace)
            else:
                unknown.append(("metadata", "namespace"))
        return body, unknown

    def _define(self, spec: Object) -> None:
        kind = Kind(text(spec.get("group")), text(dig(spec, "names", "kind")))
        plural, is_namespaced = text(dig(spec, "names", "plural")), spec.get("scope") != "Cluster"
        if not is_built_in_group(kind.group):
            self.resource.cache_clear()
            self._crds[kind] = spec
            self._defined[kind] = [
                Resource(f"{kind.group}/{text(version.get('name'))}", kind.name, plural, is_namespaced)
                for _, version in mappings(spec.get("versions"))
            ]


def may_read(field: str) -> str:
    return f"it may read {field}, whose value at creation is unknown"


def labels_of(body: Object) -> dict[str, str]:
    return read_labels(dig(body, "metadata", "labels"))


def as_json(value: object, what: str) -> bytes:
    """It raises Doubt for what the library would crash on."""
    try:
        return msgspec.json.encode(value)
    except (RecursionError, UnicodeError, TypeError, OverflowError):
        raise Doubt(f"{what} is nested too deeply, or has text that is not Unicode") from None


def has_nul(encoded: bytes) -> bool:
    return NUL in encoded and NUL in encoded.replace(b"\\\\", b"")


def _slim(body: Object) -> Object:
    return body | {
        "metadata": {k: v for k, v in mapping(body.get("metadata")).items() if k != "managedFields"}
    }


def _applied(written: Object, stored: Object | None) -> Object | None:
    """An apply keeps the labels and annotations that others have set."""
    if variables_in(written):
        return None
    namespace = as_created(kinds.NAMESPACE, written)
    for field in ("labels", "annotations"):
        if kept := mapping(dig(stored, "metadata", field)):
            namespace = with_field(
                namespace, ("metadata", field), kept | mapping(dig(namespace, "metadata", field))
            )
    return namespace
