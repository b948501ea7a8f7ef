"""What --since tells a check about the objects that are gone."""

from typing import NamedTuple

from webhook.objects.subject import Subject


class Removal(NamedTuple):
    """An object that the change under --since takes away."""

    subject: Subject
    # If it names no namespace, it was among the objects of this folder or stream.
    namespace: str | None
    folder: str
