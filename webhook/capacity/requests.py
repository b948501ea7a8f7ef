"""A pod's requests, as the scheduler computes them."""

from collections.abc import Mapping

from webhook.kube.quantity import MILLI, parse_quantity, scheduler_units
from webhook.kube.values import Object, divide_up, mapping, mappings

# By resource, in the scheduler's units: millicores of CPU, and whole units of all else.
Amounts = Mapping[str, int]


def pod_requests(spec: Object) -> Amounts:
    """What one pod takes from its node, its place in the pod count included. No amount is zero."""
    total = _container_total(spec)
    resources = mapping(spec.get("resources"))
    for name, limit in _amounts(resources.get("limits")).items():
        # Huge pages cannot be overcommitted, so their limit is always the request.
        if _is_pod_level(name) and (name not in total or name.startswith("hugepages-")):
            total[name] = limit
    total |= {name: size for name, size in _amounts(resources.get("requests")).items() if _is_pod_level(name)}
    _add(total, _amounts(spec.get("overhead")))
    return {name: scheduler_units(name, nanos) for name, nanos in total.items() if nanos} | {"pods": 1}


def is_sidecar(init_container: Object) -> bool:
    return init_container.get("restartPolicy") == "Always"


def _container_total(spec: Object) -> dict[str, int]:
    running: dict[str, int] = {}
    peak: dict[str, int] = {}
    for _, container in mappings(spec.get("initContainers")):
        if is_sidecar(container):
            _add(running, _container_requests(container))
            continue
        # In any other resource this step needs only its sidecars, which the final sum covers.
        for name, nanos in _container_requests(container).items():
            peak[name] = max(peak.get(name, 0), running.get(name, 0) + nanos)
    for _, container in mappings(spec.get("containers")):
        _add(running, _container_requests(container))
    return running | {name: max(nanos, running.get(name, 0)) for name, nanos in peak.items()}


def _container_requests(container: Object) -> dict[str, int]:
    resources = mapping(container.get("resources"))
    if not resources:
        return {}
    return _amounts(mapping(resources.get("limits")) | mapping(resources.get("requests")))


def _amounts(quantities: object) -> dict[str, int]:
    """In billionths. The API server rounds each quantity up to a thousandth before anything is summed."""
    return {
        name: divide_up(max(0, parse_quantity(value) or 0), MILLI) * MILLI
        for name, value in mapping(quantities).items()
    }


def _add(total: dict[str, int], more: Mapping[str, int]) -> None:
    for name, nanos in more.items():
        total[name] = total.get(name, 0) + nanos


def _is_pod_level(resource: str) -> bool:
    return resource in ("cpu", "memory") or resource.startswith("hugepages-")
