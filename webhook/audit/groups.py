"""The value of the `--group-by` label, for stored objects."""

from contextlib import suppress

from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.kinds import EVERY_KIND
from webhook.kube.schema import ANY, Schema
from webhook.output.examined import ObjectId
from webhook.output.grouping import Grouping
from webhook.rules.model import Reads, Subject

_LABELS: Schema = {"metadata": {"labels": ANY}}


class StoredGroups:
    def __init__(self, cluster: Cluster, label: str) -> None:
        self._cluster, self._label = cluster, label
        # The scan must keep the labels, or there is nothing to group by.
        self.reads: Reads = {EVERY_KIND: _LABELS} if label else {}
        self._by_namespace = {"": ""}
        self.grouping = Grouping(of_stored_namespace=self.of_namespace if label else None)

    def note(self, subject: Subject) -> None:
        """Keep the object's value of the label: a baseline's mended findings are grouped by it too."""
        if self._label and (value := self._value(subject.body)):
            self.grouping.of_object[ObjectId.of_stored(subject)] = value

    def of(self, subject: Subject) -> str:
        """The object's own value, else its namespace's, else nothing."""
        if not self._label:
            return ""
        return self._value(subject.body) or self.of_namespace(subject.namespace or "")

    def of_namespace(self, name: str) -> str:
        """Nothing if it cannot be read, as a team's account often may not read its Namespace."""
        if name not in self._by_namespace:
            self._by_namespace[name] = ""
            with suppress(ClusterError):
                found = self._cluster.get(WELL_KNOWN["v1", "Namespace"], "", name, _LABELS)
                self._by_namespace[name] = self._value(found)
        return self._by_namespace[name]

    def _value(self, body: object) -> str:
        return self.grouping.note_labels(body, self._label)
