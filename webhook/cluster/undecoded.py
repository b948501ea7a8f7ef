"""Lists and watches for `serve`, which decodes one object at a time, and only those that it has room for."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from msgspec import Raw, Struct, field

from webhook.cluster.client import Cluster
from webhook.cluster.decoding import Answer, Decoder
from webhook.cluster.errors import ClusterError
from webhook.kube.values import text

_PAGE_SIZE = 200
# Every kind may be listed at the same time, and each holds a page.
_PAGE_BYTES = 2 << 20


class Metadata(Struct, rename="camel"):
    namespace: str = ""
    name: str = ""
    resource_version: str = ""
    next_token: str = field(default="", name="continue")


class _Named(Struct):
    metadata: Metadata = field(default_factory=Metadata)


class _List(_Named):
    items: list[Raw] | None = None


class _Event(Struct):
    type: str
    object: Raw


class Undecoded(NamedTuple):
    metadata: Metadata
    content: bytes

    @classmethod
    def of(cls, raw: Raw) -> "Undecoded":
        content = bytes(raw)
        return cls(Answer(content).decode(_Named).metadata, content)


def page_of(
    cluster: Cluster, decoder: Decoder, namespace: str, token: str, query: Mapping[str, str]
) -> tuple[Metadata, Iterator[Undecoded]]:
    answer = cluster.undecoded_page(
        decoder.resource, decoder.schema, namespace, token, _PAGE_SIZE, query, _PAGE_BYTES
    )
    page = answer.decode(_List)
    return page.metadata, map(Undecoded.of, page.items or ())


def list_of(
    cluster: Cluster, decoder: Decoder, namespace: str, query: Mapping[str, str]
) -> Iterator[Undecoded]:
    token = ""
    while True:
        metadata, items = page_of(cluster, decoder, namespace, token, query)
        yield from items
        if not (token := metadata.next_token):
            return


def event_of(line: bytes) -> tuple[str, Undecoded]:
    """The type and the object of one line of a watch."""
    event = Answer(line).decode(_Event)
    if event.type == "ERROR":
        status = Answer(bytes(event.object)).decode()
        raise ClusterError(text(status.get("message"))[:500], status.get("code", 0), status)
    return event.type, Undecoded.of(event.object)
