"""The requests and limits that admission gives a pod, which its template does not show."""

from collections.abc import Iterable
from typing import NamedTuple

from webhook.capacity.requests import CONTAINER_LISTS
from webhook.kube.schema import QUANTITY, STRING, MapOf, Schema
from webhook.kube.values import Object, dig, items, mapping, mappings

LIMIT_RANGE_DEFAULTS: Schema = {
    "spec": {
        "limits": [
            {"type": STRING, **dict.fromkeys(("default", "defaultRequest", "max", "min"), MapOf(QUANTITY))}
        ]
    }
}


class Defaults(NamedTuple):
    """What one LimitRange gives a container, as quantities by resource."""

    requests: Object
    limits: Object


def read_defaults(limit_range: Object) -> Defaults:
    requests: Object = {}
    limits: Object = {}
    for _, item in mappings(dig(limit_range, "spec", "limits")):
        given = item_defaults(item)
        requests |= given.requests
        limits |= given.limits
    return Defaults(requests, limits)


def item_defaults(item: Object) -> Defaults:
    """The API server fills in a LimitRange's own missing defaults, which a file does not show."""
    if item.get("type") != "Container":
        return Defaults({}, {})
    limits = mapping(item.get("max")) | mapping(item.get("default"))
    return Defaults(mapping(item.get("min")) | limits | mapping(item.get("defaultRequest")), limits)


def admitted_spec(spec: Object, defaults: Iterable[Defaults]) -> Object:
    """The pod's spec as it would be stored. A limit stands in for a request before any default applies."""
    requests: Object = {}
    limits: Object = {}
    for each in defaults:
        requests, limits = each.requests | requests, each.limits | limits

    def admitted(container: Object) -> Object:
        written = mapping(container.get("resources"))
        own_limits = mapping(written.get("limits"))
        own_requests = own_limits | mapping(written.get("requests"))
        return container | {"resources": {"requests": requests | own_requests, "limits": limits | own_limits}}

    return spec | {
        name: [admitted(mapping(each)) for each in items(spec.get(name))] for name in CONTAINER_LISTS
    }
