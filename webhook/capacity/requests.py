"""A pod's requests and limits, summed as the scheduler sums them."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import NamedTuple

from webhook.kube.paths import Path
from webhook.kube.quantity import MILLI, parse_quantity, scheduler_units
from webhook.kube.values import Object, divide_up, items, mapping, text

CONTAINER_LISTS = ("initContainers", "containers")

# By resource, in the scheduler's units: millicores of CPU, and whole units of all else.
Amounts = Mapping[str, int]
# By resource, in billionths.
Exact = dict[str, int]

_LONGEST_REMEMBERED = 32


class Resources(NamedTuple):
    requests: Exact
    limits: Exact


class Container(NamedTuple):
    # From the pod's spec.
    path: Path
    name: str
    # A plain init container, which ends before the next one starts.
    ends_early: bool
    requests: Exact
    limits: Exact


NO_RESOURCES = Resources({}, {})


class PodResources:
    """What one pod asks for, once its containers have the `defaults` that they lack. Change none of it."""

    __slots__ = ("containers", "limits", "overhead", "pod_level", "requests", "written")

    def __init__(
        self, spec: Object, defaults: Resources = NO_RESOURCES, overhead: Exact | None = None
    ) -> None:
        """`overhead` is that of its RuntimeClass."""
        # A limit stands in for a request before any default applies.
        self.written = self.containers = _read_containers(spec)
        if defaults.requests or defaults.limits:
            self.containers = [
                Container(path, name, ends_early, defaults.requests | requests, defaults.limits | limits)
                for path, name, ends_early, requests, limits in self.written
            ]
        self.overhead = overhead or exact(spec.get("overhead"))
        # The pod's totals, without the overhead.
        self.requests, self.limits = totals(self.containers)
        self.pod_level = NO_RESOURCES
        if spec.get("resources"):
            self.pod_level = _pod_level(mapping(spec["resources"]), totals(self.written).requests)
            self.requests = self.requests | self.pod_level.requests
            self.limits = self.limits | self.pod_level.limits

    def on_a_node(self) -> Amounts:
        """What it takes from its node, its place in the pod count included. No amount is zero."""
        total = added(self.requests, self.overhead)
        return {name: scheduler_units(name, nanos) for name, nanos in total.items() if nanos} | {"pods": 1}


def containers_of(pod: Object) -> list[tuple[Path, Object]]:
    """Init containers too, each with its path in the pod's spec."""
    found: list[tuple[Path, Object]] = []
    for field in CONTAINER_LISTS:
        for index, container in enumerate(items(pod.get(field))):
            if type(container) is dict:
                found.append(((field, index), container))
    return found


def pod_requests(spec: Object) -> Amounts:
    return PodResources(spec).on_a_node()


def is_extended(resource: str) -> bool:
    return "/" in resource and "kubernetes.io/" not in resource


def is_sidecar(init_container: Object) -> bool:
    return init_container.get("restartPolicy") == "Always"


def exact(quantities: object) -> Exact:
    if type(quantities) is not dict:
        return {}
    return {
        name: _remembered(value)
        if type(value) is str and len(value) < _LONGEST_REMEMBERED
        else _stored(value)
        for name, value in quantities.items()
    }


def added(first: Exact, second: Exact) -> Exact:
    return first | {name: first.get(name, 0) + nanos for name, nanos in second.items()} if second else first


def totals(containers: Sequence[Container]) -> Resources:
    if len(containers) == 1:
        return Resources(containers[0].requests, containers[0].limits)
    return Resources(
        _total([(each.ends_early, each.requests) for each in containers]),
        _total([(each.ends_early, each.limits) for each in containers]),
    )


def _stored(quantity: object) -> int:
    """The API server rounds each quantity up to a thousandth before anything is summed."""
    return divide_up(max(0, parse_quantity(quantity) or 0), MILLI) * MILLI


_remembered = lru_cache(maxsize=1024)(_stored)


def _read_containers(spec: Object) -> list[Container]:
    found = []
    for field in CONTAINER_LISTS:
        for index, each in enumerate(items(spec.get(field))):
            if type(each) is dict:
                resources = mapping(each.get("resources"))
                limits = exact(resources.get("limits"))
                requests = limits | exact(resources.get("requests"))
                ends_early = field != "containers" and not is_sidecar(each)
                found.append(Container((field, index), text(each.get("name")), ends_early, requests, limits))
    return found


def _total(containers: Iterable[tuple[bool, Exact]]) -> Exact:
    running: Exact = {}
    peak: Exact = {}
    for ends_early, amounts in containers:
        for name, nanos in amounts.items():
            if ends_early:  # In any other resource this step needs only its sidecars, which the sum covers.
                peak[name] = max(peak.get(name, 0), running.get(name, 0) + nanos)
            else:
                running[name] = running.get(name, 0) + nanos
    for name, nanos in peak.items():
        running[name] = max(nanos, running.get(name, 0))
    return running


def _pod_level(written: Object, containers_request: Exact) -> Resources:
    """With any limit, the requests that are left out are the containers' total, or else the limit."""
    requests, limits = (_of_a_pod(exact(written.get(field))) for field in Resources._fields)
    # Huge pages cannot be overcommitted, so their limit is always the request.
    summed = {name: containers_request[name] for name in ("cpu", "memory") if name in containers_request}
    return Resources(limits | summed | requests if limits else requests, limits)


def _of_a_pod(amounts: Exact) -> Exact:
    return {
        name: nanos
        for name, nanos in amounts.items()
        if name in ("cpu", "memory") or name.startswith("hugepages-")
    }
