"""Requests to the API server, through urllib3 and as raw JSON."""

import json
import re
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from typing import Any, NamedTuple
from urllib.parse import quote, urlencode

import msgspec
import urllib3
from cachetools import LRUCache

from webhook.cluster.decoding import Answer, Page
from webhook.cluster.errors import LONGEST_RETRY_SECONDS, ClusterError
from webhook.cluster.login.credentials import Credentials
from webhook.errors import UsageError
from webhook.kube.discovery import Resource
from webhook.kube.schema import Schema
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
_CHUNK_BYTES = 64 << 10


class _TooLarge(Exception):
    """The answer is longer than the caller wants to hold."""


class _Reply(NamedTuple):
    response: urllib3.BaseHTTPResponse
    # Empty for a watch that has opened.
    content: bytes


class Cluster:
    def __init__(self, credentials: Credentials, timeout: float = 70, retries: int = 8) -> None:
        """Makes no request yet. `retries` is how often to wait and try again when told to slow down."""
        self._credentials = credentials
        self._timeout = timeout
        self._retries = retries
        self._connection = credentials.connect()
        self.context, self.server = self._connection.context, self._connection.server
        self._reloaded = float("-inf")
        # For each list whose objects are large, how many to ask for.
        self._page_sizes = LRUCache[str, int](1_000)

    def get(
        self, resource: Resource, namespace: str, name: str, schema: Schema | None = None
    ) -> Object | None:
        """The object, or None if there is certainly none. With a schema, only those fields."""
        answer = self.undecoded(resource, namespace, name, schema)
        return answer.object_of(resource, schema) if answer else None

    def undecoded(
        self, resource: Resource, namespace: str, name: str, schema: Schema | None
    ) -> Answer | None:
        if name in (".", "..") or "/" in name or "%" in name or len(name) > 1024:
            return None  # No object can have such a name, and as a path it would lead elsewhere.
        accept = _METADATA if _is_metadata(schema) else JSON
        try:
            return self.request("GET", path_of(resource, namespace, name), headers={"Accept": accept})
        except ClusterError as error:
            # A 404 that does not name the object is about its kind, or comes from a proxy.
            if error.status == 404 and dig(error.body, "details", "name") == name:
                return None
            raise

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
        most = max(size * _USUAL_OBJECT_BYTES, _LEAST_PAGE_BYTES)
        answer = self.undecoded_page(resource, schema, namespace, token, size, query, most)
        return answer.page_of(resource, schema)

    def undecoded_page(
        self,
        resource: Resource,
        schema: Schema | None,
        namespace: str,
        token: str,
        size: int,
        query: Mapping[str, str],
        most: int,
    ) -> Answer:
        """One object, or `most` bytes at most. The API server limits a page by count alone."""
        path = path_of(resource, namespace)
        headers = {"Accept": _METADATA_LIST if _is_metadata(schema) else JSON}
        query = {**query, "continue": token} if token else query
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
        self,
        resource: Resource,
        schema: Schema,
        version: str,
        query: Mapping[str, str],
        on_open: Callable[[], None],
        on_event: Callable[[bytes], None],
    ) -> None:
        """Give `on_event` the line of each change after `version`, until the server ends the watch.

        Raises ClusterError if it breaks. No line is held while it waits, as one can take megabytes.
        """
        options = {"watch": "true", "allowWatchBookmarks": "true", "resourceVersion": version, **query}
        target = f"{path_of(resource)}?{urlencode(options)}"
        headers = {"Accept": _METADATA if _is_metadata(schema) else JSON}
        reply = self._authenticated("GET", target, None, headers, is_stream=True)
        if reply.response.status != 200:
            raise _refusal(reply)
        stream, line = reply.response, bytearray()
        try:
            on_open()
            for chunk in stream.stream(_CHUNK_BYTES):
                for piece in chunk.splitlines(keepends=True):
                    line += piece
                    if piece.endswith(b"\n"):
                        on_event(bytes(line))
                        line.clear()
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
        reply = self._authenticated(method, target, body, all_headers, most_bytes=most_bytes)
        # `urllib3.Retry` would wait with an ageing token, and repeats a write after a 429 only if it may also
        # repeat one whose answer was lost.
        for attempt in range(self._retries):
            status, wait = reply.response.status, _retry_after(reply.response)
            if status != 429 and not (status >= 500 and wait is not None):
                break
            time.sleep(min(0.25 * 2**attempt, LONGEST_RETRY_SECONDS) if wait is None else wait)
            reply = self._authenticated(method, target, body, all_headers, most_bytes=most_bytes)
        if reply.response.status >= 300 and reply.response.status != 304:
            raise _refusal(reply)
        return Answer(reply.content, reply.response.headers.get("ETag", ""))

    def _authenticated(self, *request: Any, **options: Any) -> _Reply:
        """Takes what `_send` does. After a 401 it tries once more, with the credentials read again."""
        reply = self._send(*request, **options)
        if reply.response.status == 401 and self._reload():
            return self._send(*request, **options)
        return reply

    def _send(
        self,
        method: str,
        target: str,
        body: object,
        headers: dict[str, str],
        is_stream: bool = False,
        most_bytes: int | None = None,
    ) -> _Reply:
        connection = self._connection
        timeout = urllib3.Timeout(
            connect=min(_CONNECT_SECONDS, self._timeout), read=_QUIET_SECONDS if is_stream else self._timeout
        )
        try:
            all_headers = urllib3.HTTPHeaderDict({"User-Agent": "draftmark", **headers})
            all_headers.extend(connection.identity())  # A name may repeat, as for the groups to impersonate.
            response = connection.pool.request(
                method,
                self.server + target,
                body=None if body is None else json.dumps(body),
                headers=all_headers,
                timeout=timeout,
                preload_content=False,
            )
            if response.status == 200 and is_stream:
                return _Reply(response, b"")
            if response.status == 200 and most_bytes is not None:
                return _Reply(response, _read_at_most(response, most_bytes))
            return _Reply(response, response.data)
        except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
            raise self._unreachable(error) from None
        except UsageError as error:  # A token could not be renewed.
            raise ClusterError(str(error)) from None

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
            connection = replace(self._credentials, context=self.context).connect()
        except UsageError:
            return False
        if connection.server != self.server:
            return False
        self._connection = connection
        return True


def path_of(resource: Resource, namespace: str = "", name: str = "") -> str:
    root = "apis" if "/" in resource.api_version else "api"
    scope = ("namespaces", namespace) if resource.namespaced and namespace else ()
    segments = (root, *resource.api_version.split("/"), *scope, resource.plural, name)
    return "".join("/" + quote(segment, safe="") for segment in segments if segment)


def _read_at_most(stream: urllib3.BaseHTTPResponse, most: int) -> bytes:
    content = stream.read(most + 1)
    if len(content) > most:
        stream.close()
        stream.release_conn()
        raise _TooLarge
    return content


def _retry_after(response: urllib3.BaseHTTPResponse) -> float | None:
    try:
        seconds = urllib3.Retry().get_retry_after(response)
    except (urllib3.exceptions.InvalidHeader, ValueError):
        return None
    return None if seconds is None else min(seconds, LONGEST_RETRY_SECONDS)


def _refusal(reply: _Reply) -> ClusterError:
    response = reply.response
    try:
        body = mapping(msgspec.json.decode(reply.content))
    except (ValueError, RecursionError):
        body = {}
    message = f"{text(body.get('message'))[:500] or 'the request failed'} (HTTP {response.status})"
    if response.status == 401:
        message = "the cluster does not accept these credentials (401 Unauthorized)"
    error = ClusterError(message, response.status, body)
    error.retry_after = _retry_after(response) or error.retry_after
    return error


def _is_metadata(schema: Schema | None) -> bool:
    return isinstance(schema, dict) and schema.keys() <= {"metadata"}
