"""Every field that a kind has: from the generated table for a built-in one, or from its CRD."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.removed_apis import OLDEST_MINOR
from webhook.kube.schema import ANY, STRING, Leaf, MapOf, Open, Schema
from webhook.kube.values import Object, dig, mapping, mappings, text

# An apiVersion and a kind.
TypeName = tuple[str, str]
_CRD_LEAVES = {"boolean": Leaf.BOOLEAN, "integer": Leaf.INTEGER, "number": Leaf.NUMBER, "string": STRING}
_TABLE_LEAVES = dict(Leaf.__members__)
_MOST_LEVELS = 60
_models: dict[str, dict[str, Schema]] = {}


class KindSchema(NamedTuple):
    # The input may have several CRDs of one kind. Any of them may be the one that is installed.
    alternatives: Sequence[Schema] = ()
    # The API server holds objects to it. A CRD of the input may yet be replaced or patched.
    is_enforced: bool = False
    # The cluster is newer than the table, so it may have more fields.
    may_lack_fields: bool = False


class Definitions:
    """The schemas that some CRDs give."""

    def __init__(self) -> None:
        self._schemas: dict[TypeName, list[Schema]] = {}

    def add(self, crd: Object) -> None:
        for name, schema in crd_schemas(crd):
            if schema not in self._schemas.setdefault(name, []):
                self._schemas[name].append(schema)

    def of(self, name: TypeName) -> Sequence[Schema]:
        return self._schemas.get(name, ())


@dataclass(frozen=True, eq=False)
class TargetApi:
    """The API server that files are meant for."""

    # 30 for Kubernetes 1.30.
    minor: int = OLDEST_MINOR
    # The CRDs of the input, the nearest first.
    definitions: Sequence[Definitions] = ()
    installed: Callable[[TypeName], Schema | None] | None = None

    def schema(self, api_version: str, kind: str) -> KindSchema:
        name = api_version, kind
        if model_name := built_in_kinds().get(name):
            return _built_in_schema(model_name, self.minor)
        if is_built_in_group(Kind.of(*name).group):
            return KindSchema()
        for each in self.definitions:
            if defined := each.of(name):
                return KindSchema(defined)
        stored = self.installed(name) if self.installed else None
        return KindSchema() if stored is None else KindSchema((stored,), True)


BUILT_IN_ONLY = TargetApi()


@cache
def built_in_kinds() -> dict[TypeName, str]:
    """With the name of each one's model. The table is loaded on first use, as `serve` has none for it."""
    from webhook.kube.built_in_fields import KINDS

    return KINDS


@cache
def _built_in_schema(model_name: str, minor: int) -> KindSchema:
    from webhook.kube.built_in_fields import NEWEST_MINOR

    return KindSchema((model(model_name),), True, minor > NEWEST_MINOR)


def model(name: str) -> dict[str, Schema]:
    """A type of the table, such as V1PodSpec."""
    if name not in _models:
        from webhook.kube.built_in_fields import MODELS

        fields = _models[name] = {}  # Before its fields, since a CRD's schema holds schemas.
        for entry in MODELS[name].split():
            field, _, type_ = entry.partition(":")
            fields[field] = _table_type(type_)
    return _models[name]


def _table_type(written: str) -> Schema:
    if written.startswith("[]"):
        return [_table_type(written[2:])]
    if written.startswith("{}"):
        return MapOf(_table_type(written[2:]))
    return _TABLE_LEAVES.get(written) or model(written)


def crd_schemas(crd: Object) -> Iterator[tuple[TypeName, Schema]]:
    """One for each version. A CRD of v1beta1 gives none: by default it keeps every field."""
    spec = mapping(crd.get("spec"))
    if crd.get("apiVersion") != "apiextensions.k8s.io/v1":
        return
    for _, version in mappings(spec.get("versions")):
        name = f"{text(spec.get('group'))}/{text(version.get('name'))}", text(dig(spec, "names", "kind"))
        root = mapping(dig(version, "schema", "openAPIV3Schema"))
        schema = _from_openapi(root | {"x-kubernetes-embedded-resource": True}, 0) if root else None
        if isinstance(schema, dict) and spec.get("preserveUnknownFields") is not True:
            schema["status"] = ANY
            yield name, schema


def _from_openapi(node: Object, level: int, in_open_list: bool = False) -> Schema:
    type_ = text(node.get("type"))
    is_open = in_open_list or node.get("x-kubernetes-preserve-unknown-fields") is True
    if level > _MOST_LEVELS:
        return ANY
    if node.get("x-kubernetes-int-or-string") is True:
        return Leaf.INTEGER_OR_STRING
    if type_ == "array":
        return [_from_openapi(mapping(node.get("items")), level + 1, is_open)]
    if type_ != "object":
        return _CRD_LEAVES.get(type_, ANY)
    properties, others = mapping(node.get("properties")), node.get("additionalProperties")
    is_resource = node.get("x-kubernetes-embedded-resource") is True
    if type(others) is dict and not (properties or is_resource):
        return MapOf(_from_openapi(others, level + 1))
    fields = {key: _from_openapi(mapping(inner), level + 1) for key, inner in properties.items()}
    if is_resource:
        fields |= {"apiVersion": STRING, "kind": STRING, "metadata": model("V1ObjectMeta")}
    return Open(fields) if is_open or others else fields
