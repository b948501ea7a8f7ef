"""The ports that pods and Services declare."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from webhook.capacity.requests import CONTAINER_LISTS, is_sidecar
from webhook.capacity.workloads import Workload
from webhook.kube.kinds import POD
from webhook.kube.names import is_misspelling
from webhook.kube.paths import Path
from webhook.kube.schema import ANY, Schema, merge
from webhook.kube.selectors import Selector, selects
from webhook.kube.values import Object, dig, integer, mappings, text
from webhook.objects.lookups import SelectedBy
from webhook.objects.reader import Coverage
from webhook.rules.facts import Facts
from webhook.rules.model import Related, Stage, Subject
from webhook.text import listed, plain, quote

# With more objects behind one selector, their ports count as unknown.
MOST_SELECTED = 24
# A monitor may hold a regular expression, and a file a variable.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9_-]+")

# The sidecars of Istio, Linkerd and Dapr. A namespace can ask for them, so a pod need not show it.
_INJECTED_PORTS = frozenset(
    (
        *("http-envoy-prom", 15000, 15020, 15021, 15090),
        *("linkerd-admin", "linkerd-proxy", 4143, 4191),
        *("dapr-grpc", "dapr-http", "dapr-internal", "dapr-metrics", 3500, 50001),
    )
)
# As a label or an annotation, each asks for a sidecar whose ports we do not know.
_INJECTORS = (
    "consul.hashicorp.com/connect-inject",
    "inject.istio.io/templates",
    "kuma.io/sidecar-injection",
    "sidecar.jaegertracing.io/inject",
    "sidecar.opentelemetry.io/inject",
    "vault.hashicorp.com/agent-inject",
)
_DECLINED = (None, False, "false", "disabled")
# Their operators add ports to the template's.
_PORT_ADDING_GROUPS = ("kubeflow.org", "ray.io", "trainer.kubeflow.org")

PROBES = ("startupProbe", "readinessProbe", "livenessProbe")
PROBE_ACTIONS = ("httpGet", "tcpSocket", "grpc")
_ACTION: Schema = {"port": ANY, "host": ANY}
_PROBE: Schema = {"httpGet": _ACTION, "tcpSocket": _ACTION, "grpc": {"port": ANY}}
_CONTAINER: Schema = {
    "name": ANY,
    "ports": [dict.fromkeys(("name", "containerPort", "protocol"), ANY)],
    **dict.fromkeys(PROBES, _PROBE),
}
POD_PORTS: Schema = {
    "metadata": {"annotations": dict.fromkeys(_INJECTORS, ANY)},
    "spec": {"containers": [_CONTAINER], "initContainers": [merge(_CONTAINER, {"restartPolicy": ANY})]},
}
SERVICE_PORTS: Schema = {"spec": {"ports": [dict.fromkeys(("name", "port", "targetPort", "protocol"), ANY)]}}

# A port's name or number.
PortId = str | int


class Port(NamedTuple):
    name: str
    number: int | None
    protocol: str
    path: Path
    # For a Service's port, the pods' port that it leads to.
    target: PortId | None = None

    def goes_by(self, wanted: PortId | None) -> bool:
        return wanted is not None and wanted in (self.name, self.number)

    def __str__(self) -> str:
        number = f"{self.number}" if self.protocol == "TCP" else f"{self.number}/{plain(self.protocol)}"
        return f"{quote(self.name)} ({number})" if self.name else f"{number} with no name"


def port_id(value: object) -> PortId | None:
    """None for what is no plain name or number."""
    if type(value) is str:
        return value if _PLAIN_NAME.fullmatch(value) else None
    return integer(value) or None


def protocol_of(holder: Object) -> str:
    return text(holder.get("protocol")) or "TCP"


def service_ports(service: Subject) -> list[Port]:
    return [
        Port(
            text(port.get("name")),
            integer(port.get("port")),
            protocol_of(port),
            ("spec", "ports", index),
            port_id(port.get("targetPort") or port.get("port")),
        )
        for index, port in mappings(service.spec.get("ports"))
    ]


def container_ports(container: Object, path: Path) -> list[Port]:
    return [
        Port(
            text(port.get("name")),
            integer(port.get("containerPort")),
            protocol_of(port),
            (*path, "ports", index),
        )
        for index, port in mappings(container.get("ports"))
    ]


def running_containers(workload: Workload) -> Iterator[tuple[Path, Object]]:
    """The app containers and sidecars. A plain init container is gone before any traffic comes."""
    for field in reversed(CONTAINER_LISTS):
        for index, container in mappings(workload.pod_spec.get(field)):
            if field == "containers" or is_sidecar(container):
                yield (*workload.pod_path, field, index), container


def probe_actions(container: Object) -> Iterator[tuple[Path, Object]]:
    for probe in PROBES:
        if type(handlers := container.get(probe)) is dict:
            for action in PROBE_ACTIONS:
                if type(found := handlers.get(action)) is dict:
                    yield (probe, action), found


def may_gain_ports(workload: Workload) -> bool:
    metadata = workload.template.get("metadata")
    marks = (dig(metadata, field, key) for field in ("labels", "annotations") for key in _INJECTORS)
    return workload.kind.group in _PORT_ADDING_GROUPS or any(each not in _DECLINED for each in marks)


def is_injected(wanted: PortId) -> bool:
    return wanted in _INJECTED_PORTS


def shown(ports: Iterable[Port]) -> str:
    return listed(dict.fromkeys(map(str, ports))) or "no ports"


class Pods:
    """The pod templates that some selectors match, and all their ports."""

    def __init__(self) -> None:
        self.templates: list[tuple[Subject, Workload]] = []
        self.ports: list[Port] = []
        # The numbers that a probe shows to be open, declared or not.
        self.probed: set[PortId | None] = set()

    def add(self, owner: Subject, workload: Workload) -> None:
        self.templates.append((owner, workload))
        for path, container in running_containers(workload):
            self.ports += container_ports(container, path)
            self.probed.update(port_id(action.get("port")) for _, action in probe_actions(container))

    def find(self, wanted: PortId | None, protocol: str = "") -> list[Port]:
        return [each for each in self.ports if each.goes_by(wanted) and protocol in ("", each.protocol)]

    def lack(self, wanted: PortId, protocol: str = "") -> bool:
        """Whether no pod declares it, and no sidecar that is yet to be injected may."""
        if self.find(wanted, protocol) or is_injected(wanted):
            return False
        return self.has_misspelt(wanted) or not any(may_gain_ports(each) for _, each in self.templates)

    def has_misspelt(self, wanted: PortId) -> bool:
        return isinstance(wanted, str) and any(is_misspelling(wanted, each.name) for each in self.ports)

    @property
    def description(self) -> str:
        """Completes "... is no port of"."""
        titles = dict.fromkeys(owner.title for owner, _ in self.templates)
        return f"{listed(titles, 'or')}, which {'has' if len(titles) == 1 else 'have'} {shown(self.ports)}"

    @property
    def related(self) -> tuple[Related, ...]:
        return tuple(owner.at(*_ports_path(workload)) for owner, workload in self.templates)


def _ports_path(workload: Workload) -> Path:
    if workload.is_written_elsewhere:
        return workload.template_path
    with_ports = ((*path, "ports") for path, each in running_containers(workload) if each.get("ports"))
    return next(with_ports, (*workload.pod_path, "containers"))


def selected_pods(selectors: Sequence[tuple[Selector, str]], facts: Facts) -> Pods | None:
    """For selectors with their namespaces. None if they match nothing, or pods whose ports are unknown."""
    pods = Pods()
    for selector, namespace in selectors:
        kinds = facts.workload_kinds.kinds
        found = facts.list(kinds - {POD}, SelectedBy(selector), MOST_SELECTED, namespace)
        made = facts.list(POD, SelectedBy(selector), MOST_SELECTED, namespace)
        if len(found.items) > MOST_SELECTED or Coverage.BLIND in (found.coverage, made.coverage):
            return None
        for owner in (*found.items, *made.items):
            for workload in () if facts.is_child(owner) else facts.workloads(owner):
                if not selects(selector, workload.labels()):
                    continue
                if workload.is_partial or not workload.pod_spec.get("containers"):
                    return None
                pods.add(owner, workload)
        if facts.stage is not Stage.ADMISSION:
            pods.ports += _ports_of_added_containers(made.items, pods, facts)
    return pods if pods.templates else None


def _ports_of_added_containers(made: Sequence[Subject], pods: Pods, facts: Facts) -> list[Port]:
    """Stored pods show what was injected. Their other containers may be from before a change."""
    written = {
        text(each.get("name")) for _, workload in pods.templates for _, each in running_containers(workload)
    }
    return [
        port
        for pod in made
        for workload in facts.workloads(pod)
        for path, container in running_containers(workload)
        if text(container.get("name")) not in written
        for port in container_ports(container, path)
    ]


def renaming(wanted: PortId, ports: Sequence[Port], protocol: str = "") -> str:
    """The remedy for a port that is not among these."""
    if isinstance(wanted, int):
        return f"use a number that is declared, or declare {wanted} under the container's ports"
    if same := next((each for each in ports if each.name == wanted), None):
        return f"give both the same protocol: here it is {plain(protocol)}, and there {plain(same.protocol)}"
    if near := next((each for each in ports if is_misspelling(wanted, each.name)), None):
        return f"did you mean {quote(near.name)}?"
    if any(each.name for each in ports):
        return f"use one of those names, or name a port {quote(wanted)}"
    return f"name {'the' if len(ports) == 1 else 'a'} port {quote(wanted)}"
