"""The cluster's Events. One outlives its fault, so ask only about an object that is still stuck."""

import re
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import NamedTuple

from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.kinds import CONFIG_MAP
from webhook.kube.schema import ANY, Schema
from webhook.kube.values import Object, dig, text
from webhook.objects.subject import Subject
from webhook.why.reader import WhyReader

_TIMES = (
    ("series", "lastObservedTime"),
    ("lastTimestamp",),
    ("eventTime",),
    ("metadata", "creationTimestamp"),
)
_FIELDS: Schema = {
    "metadata": {"creationTimestamp": ANY},
    **dict.fromkeys(("involvedObject", "type", "reason", "message", "source", "reportingComponent"), ANY),
    **dict.fromkeys(("series", "lastTimestamp", "eventTime"), ANY),
}
# These come again and again, and hold nothing up.
_HARMLESS = (
    *("PolicyViolation", "PolicyApplied", "DNSConfigForming", "MissingClusterDNS"),
    *("FailedToUpdateEndpoint", "FailedToUpdateEndpointSlices"),
)
_NO_CONFIG_MAP = re.compile(r'configmap "([a-z0-9.-]+)" not found')


class Event(NamedTuple):
    # When it was last seen.
    time: datetime
    # Of two in the same second, the warning counts as the later.
    is_warning: bool
    reason: str
    message: str
    uid: str
    component: str
    # Such as `spec.containers{main}`.
    field_path: str


class Events:
    """A namespace's are listed when they are first needed, which for a sound application is never."""

    def __init__(self, reader: WhyReader) -> None:
        self._reader, self.now = reader, reader.now
        self._by_namespace: dict[str, dict[tuple[str, str], list[Event]]] = {}

    def of(self, subject: Subject) -> Sequence[Event]:
        """The latest first. Those of an earlier object of the same name are left out."""
        namespace = subject.namespace or "default"
        if namespace not in self._by_namespace:
            self._by_namespace[namespace] = self._read(namespace)
        named = self._by_namespace[namespace].get((subject.kind.name, subject.name), ())
        return sorted((each for each in named if each.uid in ("", uid_of(subject))), reverse=True)

    def is_mended(self, event: Event, pod: Subject) -> bool:
        """Whether the ConfigMap that it misses has come. The kubelet may take minutes to look again."""
        missed = _NO_CONFIG_MAP.search(event.message)
        return bool(missed and isinstance(self._reader.get(CONFIG_MAP, pod.namespace, missed[1]), Subject))

    def _read(self, namespace: str) -> dict[tuple[str, str], list[Event]]:
        found = defaultdict(list)
        for body in self._reader.query(WELL_KNOWN["v1", "Event"], _FIELDS, namespace) or ():
            event = _event(body)
            # Our own repeat a finding, which may have been mended since.
            if "draftmark" not in event.component and event.reason not in _HARMLESS:
                kind, name = (text(dig(body, "involvedObject", key)) for key in ("kind", "name"))
                found[kind, name].append(event)
        return found


def uid_of(subject: Subject) -> str:
    return text(dig(subject.body, "metadata", "uid"))


def created(subject: Subject) -> datetime:
    return time_of(dig(subject.body, "metadata", "creationTimestamp"))


def time_of(written: object) -> datetime:
    """To the second, as most of the cluster's times are."""
    try:
        return datetime.fromisoformat(text(written)).replace(microsecond=0)
    except ValueError:
        return datetime.min.replace(tzinfo=UTC)


def _event(body: Object) -> Event:
    return Event(
        time_of(next(filter(None, (dig(body, *path) for path in _TIMES)), "")),
        body.get("type") == "Warning",
        text(body.get("reason")),
        text(body.get("message")),
        text(dig(body, "involvedObject", "uid")),
        text(body.get("reportingComponent")) or text(dig(body, "source", "component")),
        text(dig(body, "involvedObject", "fieldPath")),
    )
