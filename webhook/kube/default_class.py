"""The class that the API server gives a claim or an Ingress that names none."""

from collections.abc import Iterable

from webhook.kube.kinds import INGRESS_CLASS, STORAGE_CLASS, Kind
from webhook.kube.values import Object, dig, text

# A class is a default if one of these annotations is "true".
DEFAULT_MARKS = {
    STORAGE_CLASS: [f"storageclass.{each}kubernetes.io/is-default-class" for each in ("", "beta.")],
    INGRESS_CLASS: ["ingressclass.kubernetes.io/is-default-class"],
}


def default_among(kind: Kind, classes: Iterable[Object]) -> Object | None:
    """Of several the newest counts, then the first by name."""
    marked = [
        each
        for each in classes
        if any(dig(each, "metadata", "annotations", mark) == "true" for mark in DEFAULT_MARKS[kind])
    ]
    marked.sort(key=lambda each: text(dig(each, "metadata", "name")))
    # One from a file has no time yet, and will be the newest.
    return max(
        marked, key=lambda each: text(dig(each, "metadata", "creationTimestamp")) or "9999", default=None
    )
