"""Types that make msgspec decode only the fields in a schema, into plain dicts and lists."""

from functools import lru_cache
from typing import Any, TypedDict, Union

from webhook.kube.conformance import LEAF_TYPES
from webhook.kube.schema import ANY, KEYS, Each, Leaf, MapOf, Schema, typed_only

# What every command needs to name an object.
IDENTITY: Schema = {
    "apiVersion": ANY,
    "kind": ANY,
    "metadata": dict.fromkeys(("name", "generateName", "namespace", "uid"), ANY),
}

_SCALARS = (str, int, float, bool, None)


def projection(schema: Schema) -> Any:
    """A value of another type than the schema's is kept as it is, so decoding never fails on one."""
    if isinstance(schema, dict):
        fields = tuple((name, projection(inner)) for name, inner in schema.items())
        return Union[_mapping_of(fields), list, *_SCALARS]
    if isinstance(schema, list):
        return Union[list[projection(schema[0])], dict, *_SCALARS]  # type: ignore[misc]
    if isinstance(schema, Each):
        item = projection(schema.items)
        return Union[list[item], dict[str, item], *_SCALARS]  # type: ignore[valid-type]
    return Any


def strict_projection(schema: Schema, types: Schema) -> Any:
    """It decodes the same fields, and fails unless they surely have no mismatch with `types`."""
    if types is ANY or types is KEYS:
        return projection(schema)
    if isinstance(types, Leaf):
        return LEAF_TYPES[types]
    if isinstance(types, MapOf) and not isinstance(schema, dict | Each):
        return dict[str, strict_projection(ANY, types.values)] | None  # type: ignore[misc]
    if isinstance(types, list):
        item = strict_projection(schema[0] if isinstance(schema, list) else ANY, types[0])
        return None if isinstance(schema, Each) else list[item] | None  # type: ignore[valid-type]
    if isinstance(types, Each) and isinstance(schema, Each):
        item = strict_projection(schema.items, types.items)
        return list[item] | dict[str, item] | None  # type: ignore[valid-type]
    if isinstance(types, dict) and isinstance(schema, dict):
        fields = ((name, strict_projection(inner, types.get(name, ANY))) for name, inner in schema.items())
        return _mapping_of(tuple(fields)) | None
    # The value is kept whole, so nothing inside it can be tested.
    return dict | None if isinstance(types, dict) and not typed_only(types) else None


def most_strings(content: bytes) -> int:
    """No fewer than the keys and strings in this JSON, however much JSON its strings hold in turn."""
    return content.count(b'"') - content.count(rb"\"")


# Many kinds hold the same pod template, and one type serves them all.
@lru_cache(maxsize=1024)
def _mapping_of(fields: tuple[tuple[str, Any], ...]) -> Any:
    return TypedDict("Fields", dict(fields), total=False)  # type: ignore[operator]
