"""Asking the API server for the objects that rules consult."""

from collections.abc import Mapping

from webhook.kube.discovery import Resource
from webhook.kube.kinds import POD, REPLICA_SET, Kind
from webhook.kube.values import Object, dig, text
from webhook.objects.lookups import Query, SelectedBy
from webhook.objects.subject import Subject


def selection(kind: Kind, where: Query | None = None) -> Mapping[str, str]:
    """The query that leaves out what no rule needs of a kind."""
    if kind == REPLICA_SET:
        # A Deployment keeps ten of these, and stands for them all.
        return {"labelSelector": "!pod-template-hash"}
    if kind == POD and isinstance(where, SelectedBy):
        narrow = (each for each in where.selector if each.operator == "In")
        return {"labelSelector": ",".join(f"{each.key} in ({','.join(each.values)})" for each in narrow)}
    return {}


def as_subject(resource: Resource, body: Object) -> Subject:
    return Subject(body, resource.api_version, resource.group_kind, text(dig(body, "metadata", "namespace")))
