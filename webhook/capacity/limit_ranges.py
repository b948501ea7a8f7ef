"""Whether a LimitRange lets a pod in, as the API server's admission decides it."""

from collections.abc import Iterator
from typing import NamedTuple

from webhook.capacity.defaults import LIMIT_RANGE_DEFAULTS, read_defaults
from webhook.capacity.requests import Container, PodResources, Resources, exact, is_extended, totals
from webhook.kube.quantity import MILLI
from webhook.kube.schema import QUANTITY, MapOf, merge
from webhook.kube.values import Object, dig, mappings

RATIO = "maxLimitRequestRatio"
LIMIT_RANGE_FIELDS = merge(LIMIT_RANGE_DEFAULTS, {"spec": {"limits": [{RATIO: MapOf(QUANTITY)}]}})


class Bound(NamedTuple):
    # Of its item in `spec.limits`.
    position: int
    is_per_pod: bool
    # min, max or maxLimitRequestRatio.
    field: str
    resource: str
    amount: int


class LimitRange(NamedTuple):
    defaults: Resources
    bounds: tuple[Bound, ...]


class Breach(NamedTuple):
    bound: Bound
    # None for the pod's totals.
    container: Container | None
    # "requests" or "limits", and its amount if it has one.
    side: str
    amount: int | None
    # How far it is past the bound.
    excess: int = 0


class Contradiction(NamedTuple):
    """A default that makes the pod invalid: it leaves `amount` at odds with `ceiling`."""

    # None for the sum of the containers.
    container: Container | None
    resource: str
    amount: int
    # None where a limit is needed and there is none.
    ceiling: int | None
    # The ceiling is in the pod's own `resources`.
    is_pod_level: bool = False


def read_limit_range(body: Object) -> LimitRange:
    bounds = (
        Bound(position, item["type"] == "Pod", field, resource, amount)
        for position, item in mappings(dig(body, "spec", "limits"))
        if item.get("type") in ("Container", "Pod")
        for field in ("min", "max", RATIO)
        for resource, amount in exact(item.get(field)).items()
    )
    return LimitRange(Resources(*map(exact, read_defaults(body))), tuple(bounds))


def breaches(pod: PodResources, limit_range: LimitRange) -> Iterator[Breach]:
    # A template with no container is completed by its controller.
    for bound in limit_range.bounds if pod.containers else ():
        _, is_per_pod, field, resource, allowed = bound
        for container in (None,) if is_per_pod else pod.containers:
            holder = container or pod
            request, limit = holder.requests.get(resource), holder.limits.get(resource)
            if field == "min":
                if request is None or request < allowed:
                    yield Breach(bound, container, "requests", request, allowed - (request or 0))
                elif limit is not None and limit < allowed:
                    yield Breach(bound, container, "limits", limit, allowed - limit)
            elif field == "max":
                if limit is None:
                    yield Breach(bound, container, "limits", None)
                elif limit > allowed:
                    yield Breach(bound, container, "limits", limit, limit - allowed)
                elif request is not None and request > allowed:
                    yield Breach(bound, container, "requests", request, request - allowed)
            elif not request or not limit:
                yield Breach(bound, container, "limits" if request else "requests", None)
            # In floating point, as the API server does it, so that a pod right at the ratio fares alike.
            elif (limit // MILLI) / (request // MILLI) * 1000 > allowed // MILLI:
                yield Breach(
                    bound, container, "limits", limit, max(0, limit * 1000 // request * MILLI - allowed)
                )


def contradictions(pod: PodResources) -> Iterator[Contradiction]:
    """Only those that a default brings about. The API server finds the others in the template itself."""
    if pod.containers is pod.written:
        return
    for written, container in zip(pod.written, pod.containers, strict=True):
        for resource, request in container.requests.items():
            if resource in written.limits:
                continue
            limit, ceiling = container.limits.get(resource), pod.pod_level.limits.get(resource)
            if limit is not None and (request > limit or (request < limit and is_whole_only(resource))):
                yield Contradiction(container, resource, request, limit)
            elif limit is None and resource not in written.requests and is_whole_only(resource):
                yield Contradiction(container, resource, request, None)
            elif ceiling is not None and limit and limit > ceiling and container.path[0] == "containers":
                yield Contradiction(container, resource, limit, ceiling, is_pod_level=True)
    for resource, ceiling in pod.pod_level.requests.items():
        summed = totals(pod.containers).requests.get(resource, 0)
        if summed > ceiling >= totals(pod.written).requests.get(resource, 0):
            yield Contradiction(None, resource, summed, ceiling, is_pod_level=True)


def refuses(pod: PodResources, limit_ranges: list[LimitRange]) -> bool:
    return any(contradictions(pod)) or any(any(breaches(pod, each)) for each in limit_ranges)


def is_whole_only(resource: str) -> bool:
    """It cannot be overcommitted, so its request must equal its limit."""
    return resource.startswith("hugepages-") or is_extended(resource)
