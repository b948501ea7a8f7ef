"""What a run has seen of the --group-by label, beyond the objects with findings."""

from collections.abc import Callable
from dataclasses import dataclass, field

from webhook.kube.values import dig, mapping, text
from webhook.output.examined import ObjectId


@dataclass
class Grouping:
    # Of every label that was seen, for telling a mistyped one.
    keys: set[str] = field(default_factory=set)
    of_object: dict[ObjectId, str] = field(default_factory=dict)
    of_namespace: dict[str, str] = field(default_factory=dict)
    # Asks the cluster, if there is one.
    of_stored_namespace: Callable[[str], str] | None = None

    def note_labels(self, body: object, label: str) -> str:
        """Returns the object's value of this label."""
        labels = mapping(dig(body, "metadata", "labels"))
        self.keys.update(key for key in labels if isinstance(key, str))
        return text(labels.get(label))

    def of(self, subject: ObjectId) -> str:
        """The object's own value, else its namespace's, else nothing. The object may be gone."""
        if value := self.of_object.get(subject) or self.of_namespace.get(subject.namespace):
            return value
        return self.of_stored_namespace(subject.namespace) if self.of_stored_namespace else ""

    def merge(self, other: "Grouping") -> None:
        self.keys |= other.keys
        self.of_object |= other.of_object
        self.of_namespace |= other.of_namespace
        self.of_stored_namespace = self.of_stored_namespace or other.of_stored_namespace
