"""The ports of probes and lifecycle hooks."""

from collections.abc import Iterator

from webhook.capacity.requests import CONTAINER_LISTS
from webhook.capacity.workloads import Workload
from webhook.kube.paths import Path
from webhook.kube.schema import ANY, Schema
from webhook.kube.values import Object, dig, text
from webhook.rules.model import Violation
from webhook.rules.network.declared_ports import (
    PROBES,
    Port,
    container_ports,
    is_injected,
    may_gain_ports,
    port_id,
    probe_actions,
    renaming,
    running_containers,
    shown,
)
from webhook.text import quote

_HOOKS = ("postStart", "preStop")
PROBES_AND_HOOKS = frozenset((*PROBES, "lifecycle"))
_LIFECYCLE: Schema = {hook: {"httpGet": {"port": ANY}} for hook in _HOOKS}
HOOK_PORTS: Schema = {"spec": {field: [{"lifecycle": _LIFECYCLE}] for field in CONTAINER_LISTS}}
_IF_UNRESOLVED = {
    "startupProbe": "the pod never becomes ready",
    "readinessProbe": "the pod never becomes ready",
    "livenessProbe": "the probe does nothing",
    "postStart": "the hook fails and the container is killed",
    "preStop": "the hook fails and the container stops without it",
}
_IF_CLOSED = {
    "startupProbe": "the container restarts for ever",
    "readinessProbe": "the pod never becomes ready",
    "livenessProbe": "the container restarts for ever",
}


def unmatched_probe_ports(workload: Workload) -> Iterator[Violation]:
    if workload.is_written_elsewhere:
        return
    containers = [(path, each, container_ports(each, path)) for path, each in running_containers(workload)]
    # A number reaches any container of the pod. The kubelet looks for a name only in the probe's own.
    numbers = {port.number for _, _, ports in containers for port in ports}
    for path, container, ports in containers:
        actions = [*probe_actions(container), *_hook_actions(container)]
        yield from _unresolved_names(container, path, actions, ports)
        if actions and ports:
            yield from _stray_numbers(workload, container, path, ports, numbers)


def _hook_actions(container: Object) -> Iterator[tuple[Path, Object]]:
    for hook in _HOOKS if "lifecycle" in container else ():
        if type(action := dig(container, "lifecycle", hook, "httpGet")) is dict:
            yield ("lifecycle", hook, "httpGet"), action


def _unresolved_names(
    container: Object, path: Path, actions: list[tuple[Path, Object]], ports: list[Port]
) -> Iterator[Violation]:
    for place, action in actions:
        wanted = port_id(action.get("port"))
        if not isinstance(wanted, str) or wanted.isdigit() or any(each.goes_by(wanted) for each in ports):
            continue
        name, handler = text(container.get("name")), text(place[-2])
        yield Violation(
            (*path, *place, "port"),
            f"{quote(wanted)} is no port of container {quote(name)}, which has {shown(ports)}, "
            f"so {_IF_UNRESOLVED[handler]}",
            renaming(wanted, ports),
            key=(name, handler, wanted),
        )


def _stray_numbers(
    workload: Workload, container: Object, path: Path, ports: list[Port], numbers: set[int | None]
) -> Iterator[Violation]:
    """An undeclared number works, so it counts only beside a probe that uses a declared port."""
    probed = [
        (place, port_id(each.get("port"))) for place, each in probe_actions(container) if not each.get("host")
    ]
    strays = [(place, wanted) for place, wanted in probed if type(wanted) is int and wanted not in numbers]
    if not strays or may_gain_ports(workload):
        return
    sound = next(((place, port) for place, wanted in probed for port in ports if port.goes_by(wanted)), None)
    for place, wanted in strays:
        if sound is None or is_injected(wanted):
            continue
        name, probe = text(container.get("name")), text(place[0])
        yield Violation(
            (*path, *place, "port"),
            f"{wanted} is no port of container {quote(name)}, whose {sound[0][0]} uses "
            f"{sound[1] if sound[1].name else sound[1].number}; "
            f"unless it listens on both, {_IF_CLOSED[probe]}",
            f"use {sound[1].number}, or declare {wanted} under the container's ports",
            key=(name, probe, wanted),
        )
