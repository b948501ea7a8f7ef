"""Owner references, read out of an object's metadata."""

from msgspec import Struct

from webhook.kube.discovery import is_api_version
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path
from webhook.kube.schema import BOOLEAN, STRING, Schema
from webhook.kube.values import Object, dig, items, text
from webhook.text import plain, quote

OWNERS_PATH = ("metadata", "ownerReferences")
IDENTITY_FIELDS = ("apiVersion", "kind", "name", "uid")
OWNERS: Schema = {
    "metadata": {
        "ownerReferences": [
            {**dict.fromkeys(IDENTITY_FIELDS, STRING), "controller": BOOLEAN, "blockOwnerDeletion": BOOLEAN}
        ]
    }
}

# The garbage collector does not watch these, so their references have no effect.
UNCOLLECTED_KINDS = (Kind("", "Event"), Kind("events.k8s.io", "Event"))


class OwnerReference(Struct, frozen=True):
    api_version: str
    kind: str
    name: str
    uid: str
    position: int
    fields: Object

    @property
    def identity(self) -> tuple[str, str, str, str]:
        return self.api_version, self.kind, self.name, self.uid

    @property
    def key(self) -> tuple[str, str]:
        """Names it across edits, and across clusters, where its uid differs."""
        return self.kind, self.name

    @property
    def is_complete(self) -> bool:
        return bool(self.kind and self.name and self.uid) and is_api_version(self.api_version)

    @property
    def is_controller(self) -> bool:
        return self.fields.get("controller") is True

    @property
    def blocks_deletion(self) -> bool:
        return self.fields.get("blockOwnerDeletion") is True

    def is_of(self, kind: Kind) -> bool:
        return Kind.of(self.api_version, self.kind) in (kind, (kind.group, kind.name.lower()))

    def path(self, *fields: str) -> Path:
        return (*OWNERS_PATH, self.position, *fields)

    def __str__(self) -> str:
        return f"{plain(self.kind)} {quote(self.name)}"


def owner_references(body: Object) -> list[OwnerReference]:
    if not (written := dig(body, *OWNERS_PATH)):
        return []
    return [
        OwnerReference(
            _as_resolved(text(fields.get("apiVersion"))),
            text(fields.get("kind")),
            text(fields.get("name")),
            text(fields.get("uid")),
            position,
            fields,
        )
        for position, fields in enumerate(items(written))
        if type(fields) is dict
    ]


def _as_resolved(api_version: str) -> str:
    """The garbage collector reads an empty group as the core one."""
    return "v1" if api_version == "/v1" else api_version
