"""Requests to the API server, as raw JSON: the client's models cost five times as much."""

import marshal
import re
import time
from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import lru_cache, partial
from typing import Any, NamedTuple, TypedDict
from urllib.parse import quote, urlencode

import msgspec
import urllib3
from kubernetes.client import ApiException

from webhook.cluster.credentials import Credentials
from webhook.errors import UsageError
from webhook.kube.discovery import Resource
from webhook.kube.nesting import at_any_depth
from webhook.kube.projection import IDENTITY, projection
from webhook.kube.schema import Schema, merge
from webhook.kube.values import Object, dig, mapping, text

JSON = "application/json"
_METADATA = f"{JSON};as=PartialObjectMetadata;g=meta.k8s.io;v=v1,{JSON}"
_METADATA_LIST = f"{JSON};as=PartialObjectMetadataList;g=meta.k8s.io;v=v1,{JSON}"
_PAGE_SIZE = 500
# A page over this many bytes for each object asked for is dropped, and asked for again with fewer.
_USUAL_OBJECT_BYTES = 32 << 10
_LEAST_PAGE_BYTES = 4 << 20
_CONNECT_SECONDS = 5
# The API server sends a bookmark every minute, so a watch that is quiet for longer may be dead.
_QUIET_SECONDS = 90
_MOST_EXPIRIES = 20
_RELOAD_PAUSE_SECONDS = 1


class ClusterError(UsageError):
    """A request that was refused, or with `status` 0, not answered."""

    def __init__(self, message: str, status: int = 0, body: Object | None = None) -> None:
        super().__init__(message)
        self.status = status
        self.body = body or {}


class _TooLarge(Exception):
    """The answer is longer than the caller wants to hold."""


class Answer(NamedTuple):
    content: bytes
    etag: str = ""

    def decode(self, type_: Any = dict, to_keep: bool = False) -> Any:
        try:
            decode = _decode_to_keep if to_keep else msgspec.json.decode
            return at_any_depth(partial(decode, type=type_), self.content)
        except (ValueError, RecursionError) as error:
            raise ClusterError(f"the API server's answer cannot be read: {error}", 200) from None


class Page(NamedTuple):
    items: list[Object]
    # Empty on the last page.
    next_token: str
    version: str


class Cluster:
    def __init__(self, credentials: Credentials, timeout: float = 70, retries: int = 8) -> None:
        """Makes no request yet. `retries` is how often to wait and try again when told to slow down."""
        self._credentials = credentials
        self._timeout = timeout
        self._retries = retries
        # The kubeconfig's context, "" in a pod, and the server's URL with no user or password.
        self._api, self.context, self.server = credentials.connect()
        self._reloaded = float("-inf")
        # For each list whose objects are large, how many to ask for.
        self._page_sizes: dict[str, int] = {}

    def get(
        self, resource: Resource, namespace: str, name: str, schema: Schema | None = None
    ) -> Object | None:
        """The object, or None if there is certainly none. With a schema, only those fields."""
        if name in (".", "..") or "/" in name or "%" in name or len(name) > 1024:
            return None  # No object can have such a name, and as a path it would lead elsewhere.
        accept = _METADATA if _is_metadata(schema) else JSON
        try:
            answer = self.request("GET", path_of(resource, namespace, name), headers={"Accept": accept})
        except ClusterError as error:
            # A 404 that does not name the object is about its kind, or comes from a proxy.
            if error.status == 404 and dig(error.body, "details", "name") == name:
                return None
            raise
        return _typed(answer.decode(_object_type(_Key(schema)), to_keep=True), resource)

    def list(
        self,
        resource: Resource,
        schema: Schema | None,
        namespace: str = "",
        size: int = _PAGE_SIZE,
        **query: str,
    ) -> Iterator[Object]:
        """Every object once, a page at a time. With a schema, only those fields."""
        seen: set[tuple[str, str]] = set()
        token, expiries = "", 0
        while True:
            try:
                page = self.page(resource, schema, namespace, token, size, query)
            except ClusterError as error:
                if error.status != 410 or (expiries := expiries + 1) > _MOST_EXPIRIES:
                    raise
                # The server may offer a token that goes on in a newer snapshot. Otherwise start again.
                token = text(dig(error.body, "metadata", "continue"))
                continue
            for item in page.items:
                key = (text(dig(item, "metadata", "namespace")), text(dig(item, "metadata", "name")))
                if key not in seen:
                    seen.add(key)
                    yield item
            if not (token := page.next_token):
                return

    def page(
        self,
        resource: Resource,
        schema: Schema | None,
        namespace: str,
        token: str,
        size: int,
        query: Mapping[str, str],
    ) -> Page:
        headers = {"Accept": _METADATA_LIST if _is_metadata(schema) else JSON}
        options = {**query, "continue": token} if token else query
        answer = self._bounded_page(path_of(resource, namespace), options, headers, size)
        page = answer.decode(_page_type(_Key(schema)), to_keep=True)
        return Page(
            [_typed(item, resource) for item in page.get("items") or ()],
            text(dig(page, "metadata", "continue")),
            text(dig(page, "metadata", "resourceVersion")),
        )

    def _bounded_page(
        self, path: str, query: Mapping[str, str], headers: Mapping[str, str], size: int
    ) -> Answer:
        """The API server limits a page by count alone, and one object can take megabytes."""
        most = max(size * _USUAL_OBJECT_BYTES, _LEAST_PAGE_BYTES)
        limit = min(size, self._page_sizes.pop(path, size))
        while True:
            try:
                paged = {**query, "limit": str(limit)}
                answer = self.request("GET", path, paged, None, headers, most if limit > 1 else None)
                break
            except _TooLarge:
                limit = max(1, limit // 8)
        if limit < size:
            self._page_sizes[path] = 2 * limit if len(answer.content) < most // 4 else limit
        return answer

    def watch(
        self, resource: Resource, schema: Schema, version: str, query: Mapping[str, str]
    ) -> Iterator[tuple[str, Object]]:
        """Each change after `version`, as its type and object. It returns once the server has agreed.

        The iterator ends when the server ends the watch, and raises ClusterError if it breaks.
        """
        options = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": version, **query}
        target = f"{path_of(resource)}?{urlencode(options)}"
        headers = {"Accept": _METADATA if _is_metadata(schema) else JSON}
        response = self._send("GET", target, None, headers, is_stream=True)
        if response.status == 401 and self._reload():
            response = self._send("GET", target, None, headers, is_stream=True)
        if response.status != 200:
            raise _refusal(response.status, response.data)
        return self._events(response.response, resource, _event_type(_Key(schema)))

    def _events(self, stream: Any, resource: Resource, event_type: Any) -> Iterator[tuple[str, Object]]:
        try:
            for line in stream:
                event = Answer(line).decode(event_type, to_keep=True)
                if event["type"] == "ERROR":
                    status = Answer(line).decode()["object"]
                    raise ClusterError(text(status.get("message"))[:500], status.get("code", 0), status)
                yield event["type"], _typed(event["object"], resource)
        except urllib3.exceptions.ReadTimeoutError:
            return  # Only a new request tells a quiet watch from a dead connection.
        except (urllib3.exceptions.HTTPError, OSError) as error:
            raise self._unreachable(error) from None
        finally:
            stream.close()
            stream.release_conn()

    def request(
        self,
        method: str,
        path: str,
        query: Mapping[str, str] | None = None,
        body: object = None,
        headers: Mapping[str, str] | None = None,
        most_bytes: int | None = None,
    ) -> Answer:
        """Raises ClusterError for any status but 2xx and 304."""
        target = f"{path}?{urlencode(query)}" if query else path
        all_headers = {"Accept": JSON, "Content-Type": JSON, **(headers or {})}
        response = self._send(method, target, body, all_headers, most_bytes=most_bytes)
        if response.status == 401 and self._reload():
            response = self._send(method, target, body, all_headers, most_bytes=most_bytes)
        for attempt in range(self._retries):
            wait = response.headers.get("Retry-After", "")
            if response.status != 429 and not (response.status >= 500 and wait):
                break
            time.sleep(min(float(wait) if re.fullmatch("[0-9]+", wait) else 0.25 * 2**attempt, 10))
            response = self._send(method, target, body, all_headers, most_bytes=most_bytes)
        if response.status >= 300 and response.status != 304:
            raise _refusal(response.status, response.data)
        return Answer(response.data, response.headers.get("ETag", ""))

    def _send(
        self,
        method: str,
        target: str,
        body: object,
        headers: dict[str, str],
        is_stream: bool = False,
        most_bytes: int | None = None,
    ) -> Any:
        try:
            timeout = (min(_CONNECT_SECONDS, self._timeout), _QUIET_SECONDS if is_stream else self._timeout)
            response = self._api.call_api(
                method, self.server + target, headers, body, _request_timeout=timeout
            )
            if most_bytes is not None and response.status == 200:
                response.data = _read_at_most(response.response, most_bytes)
            elif not is_stream or response.status != 200:
                response.read()
        except (urllib3.exceptions.HTTPError, ApiException, OSError, ValueError) as error:
            raise self._unreachable(error) from None
        except UsageError as error:  # A token could not be renewed.
            raise ClusterError(str(error)) from None
        return response

    def _unreachable(self, error: Exception) -> ClusterError:
        cause = getattr(error, "reason", None) or error
        if isinstance(cause, urllib3.exceptions.SSLError):
            self._reload()  # The CA or the client certificate may have been replaced.
        reason = re.sub(
            r"^.*?(Connection|ConnectionPool)\(.*?\): |<.*?>[:,] ", "", " ".join(str(cause).split())
        )
        return ClusterError(f"cannot reach the cluster at {self.server}: {reason}")

    def _reload(self) -> bool:
        """Read the credentials again, for a token that was rotated on disk."""
        if time.monotonic() - self._reloaded < _RELOAD_PAUSE_SECONDS:
            return True
        self._reloaded = time.monotonic()
        try:
            # The current context may have moved on, and this run must not follow it to another cluster.
            api, _, server = replace(self._credentials, context=self.context).connect()
        except UsageError:
            return False
        if server != self.server:
            return False
        self._api = api
        return True


def path_of(resource: Resource, namespace: str = "", name: str = "") -> str:
    root = "apis" if "/" in resource.api_version else "api"
    scope = ("namespaces", namespace) if resource.namespaced and namespace else ()
    segments = (root, *resource.api_version.split("/"), *scope, resource.plural, name)
    return "".join("/" + quote(segment, safe="") for segment in segments if segment)


def _decode_to_keep(content: bytes, type: Any) -> Any:
    """Objects are kept marshalled, and Python 3.13 decodes more levels than it can marshal."""
    value = msgspec.json.decode(content, type=type)
    try:
        marshal.dumps(value)
    except ValueError:
        raise RecursionError from None
    return value


def _read_at_most(stream: Any, most: int) -> bytes:
    content: bytes = stream.read(most + 1)
    if len(content) > most:
        stream.close()
        stream.release_conn()
        raise _TooLarge
    return content


def _refusal(status: int, content: bytes) -> ClusterError:
    try:
        body = mapping(msgspec.json.decode(content))
    except (ValueError, RecursionError):
        body = {}
    if status == 401:
        return ClusterError("the cluster does not accept these credentials (401 Unauthorized)", status, body)
    return ClusterError(
        f"{text(body.get('message'))[:500] or 'the request failed'} (HTTP {status})", status, body
    )


def _is_metadata(schema: Schema | None) -> bool:
    return isinstance(schema, dict) and schema.keys() <= {"metadata"}


def _typed(item: Any, resource: Resource) -> Object:
    """List items and metadata-only answers do not carry their own type."""
    return mapping(item) | {"apiVersion": resource.api_version, "kind": resource.kind}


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


@lru_cache(maxsize=128)
def _event_type(key: _Key) -> Any:
    return TypedDict("Event", {"type": str, "object": _object_type(key)})  # type: ignore[operator]
