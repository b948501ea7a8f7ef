"""From the API server's JSON to objects with only the fields that are wanted."""

import marshal
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypedDict

import msgspec

from webhook.cluster.errors import ClusterError, OverMemoryLimit
from webhook.cluster.json_size import is_too_large
from webhook.kube.discovery import Resource
from webhook.kube.nesting import at_any_depth
from webhook.kube.projection import IDENTITY, projection
from webhook.kube.schema import Schema, merge, without_values
from webhook.kube.values import Object, dig, mapping, text


class Page(NamedTuple):
    items: list[Object]
    # Empty on the last page.
    next_token: str
    version: str


class Answer(NamedTuple):
    content: bytes
    etag: str = ""

    def decode(self, type_: Any = dict, to_keep: bool = False) -> Any:
        try:
            decode = _decode_to_keep if to_keep else msgspec.json.decode
            return at_any_depth(partial(decode, type=type_), self.content)
        except (ValueError, RecursionError) as error:
            raise _unreadable(error) from None

    def object_of(self, resource: Resource, schema: Schema | None) -> Object:
        """With a schema, only those fields."""
        return _typed(self.decode(_object_type(_Key(schema)), to_keep=True), resource, schema)

    def page_of(self, resource: Resource, schema: Schema | None) -> Page:
        page = self.decode(_page_type(_Key(schema)), to_keep=True)
        return Page(
            [_typed(item, resource, schema) for item in page.get("items") or ()],
            text(dig(page, "metadata", "continue")),
            text(dig(page, "metadata", "resourceVersion")),
        )


class Decoder:
    """For `serve`: it decodes some fields of a kind's objects, and refuses an object that is too large."""

    def __init__(self, resource: Resource, schema: Schema) -> None:
        self.resource, self.schema = resource, schema
        self._fields, self._type = merge(IDENTITY, schema), _object_type(_Key(schema))

    def __call__(self, content: bytes) -> Object:
        try:
            if is_too_large(content, self._fields):
                raise OverMemoryLimit
        except (ValueError, RecursionError) as error:
            raise _unreadable(error) from None
        return _typed(Answer(content).decode(self._type, to_keep=True), self.resource, self.schema)


def _decode_to_keep(content: bytes, type: Any) -> Any:
    """Objects are kept marshalled, and Python 3.13 decodes more levels than it can marshal."""
    value = msgspec.json.decode(content, type=type)
    try:
        marshal.dumps(value)
    except ValueError:
        raise RecursionError from None
    return value


def _unreadable(error: Exception) -> ClusterError:
    return ClusterError(f"the API server's answer cannot be read: {error}", 200)


def _typed(item: Any, resource: Resource, schema: Schema | None) -> Object:
    """List items and metadata-only answers do not carry their own type."""
    return without_values(mapping(item), schema) | {"apiVersion": resource.api_version, "kind": resource.kind}


class _Key:
    """Lets a schema key a cache."""

    def __init__(self, schema: Schema | None) -> None:
        self.schema = schema

    def __hash__(self) -> int:
        return len(self.schema) if isinstance(self.schema, dict) else 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Key) and self.schema == other.schema


@lru_cache(maxsize=128)
def _object_type(key: _Key) -> Any:
    return dict if key.schema is None else projection(merge(IDENTITY, key.schema))


@lru_cache(maxsize=128)
def _page_type(key: _Key) -> Any:
    fields = {"metadata": Any, "items": list[_object_type(key)] | None}  # type: ignore[misc]
    return TypedDict("Page", fields, total=False)  # type: ignore[operator]
