"""The value of the --group-by label for each finding in files."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from webhook.kube.kinds import NAMESPACE
from webhook.kube.values import Object
from webhook.loader.document import Document
from webhook.loader.manifests import Loaded
from webhook.output.examined import ObjectId
from webhook.output.grouping import Grouping
from webhook.output.report import Entry, Report

if TYPE_CHECKING:
    from webhook.cluster.client import Cluster


class Groups:
    def __init__(self, label: str, default_namespace: str | None, cluster: "Cluster | None") -> None:
        self._label, self._default_namespace = label, default_namespace
        # By file too, since overlays may label one object differently.
        self._of_object: dict[tuple[str, ObjectId], str] = {}
        self._grouping = Grouping()
        if cluster and label:
            from webhook.audit.groups import StoredGroups  # Only --cluster pays for importing the client.

            self._grouping = StoredGroups(cluster, label).grouping

    def noting(self, everything: Iterable[Loaded]) -> Iterator[Loaded]:
        """Passes the input on, and keeps the label's values."""
        for loaded in everything:
            if self._label and isinstance(loaded, Document) and (value := self._value(loaded.body)):
                subject = loaded.subject(self._default_namespace)
                self._of_object[loaded.position().file, ObjectId.of(subject)] = value
                if subject.kind == NAMESPACE:
                    self._grouping.of_namespace[subject.name] = value
            yield loaded

    def fill(self, report: Report) -> None:
        if self._label:
            for entries in (report.findings, report.excepted):
                entries[:] = [replace(entry, group=self._group(entry)) for entry in entries]
            # Only now, so that an overlay with no label of its own has not taken another's.
            self._grouping.of_object = {subject: value for (_, subject), value in self._of_object.items()}
            report.grouping = self._grouping

    def _group(self, entry: Entry) -> str:
        own = entry.position and self._of_object.get((entry.position.file, entry.subject))
        return own or self._grouping.of(entry.subject)

    def _value(self, body: Object) -> str:
        return self._grouping.note_labels(body, self._label)
