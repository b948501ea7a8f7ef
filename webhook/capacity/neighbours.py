"""What keeps two pods off one node: host ports, and required anti-affinity by hostname."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping
from typing import NamedTuple

from webhook.capacity.constraints import REQUIRED
from webhook.capacity.requests import is_sidecar
from webhook.kube.nodes import HOSTNAME
from webhook.kube.selectors import Requirement, Selector, read_selector, selects
from webhook.kube.values import Object, dig, integer, items, mapping, mappings, text

_NAMESPACE_NAME = "kubernetes.io/metadata.name"
_EVERY_ADDRESS = "0.0.0.0"


class HostPort(NamedTuple):
    protocol: str
    number: int
    address: str


class AntiAffinityTerm(NamedTuple):
    """The pods that a pod will not share a node with."""

    selector: Selector
    namespaces: frozenset[str]
    # More namespaces, chosen by their names alone.
    namespace_selector: Selector | None

    def covers(self, namespace: str, labels: Mapping[str, str]) -> bool:
        in_scope = namespace in self.namespaces or (
            self.namespace_selector is not None
            and selects(self.namespace_selector, {_NAMESPACE_NAME: namespace})
        )
        return in_scope and selects(self.selector, labels)


class Neighbour(NamedTuple):
    """A pod, as the other pods on its node see it."""

    namespace: str = ""
    labels: frozenset[tuple[str, str]] = frozenset()
    ports: frozenset[HostPort] = frozenset()
    anti_affinity: frozenset[AntiAffinityTerm] = frozenset()

    @property
    def lives_alone(self) -> bool:
        """No node can hold two of these."""
        labels = dict(self.labels)
        return bool(self.ports) or any(each.covers(self.namespace, labels) for each in self.anti_affinity)


class Conflicts(NamedTuple):
    """Sets of bits. A pod leaves `holds` on its node, and cannot join a node with any of `avoids`."""

    holds: int = 0
    avoids: int = 0


def read_neighbour(spec: Object, namespace: str, labels: Mapping[str, str]) -> Neighbour:
    by_node = (term for term in required_anti_affinity(spec) if term.get("topologyKey") == HOSTNAME)
    anti_affinity = (read_anti_affinity_term(term, namespace, labels) for term in by_node)
    return Neighbour(
        namespace,
        frozenset(labels.items()),
        frozenset(_host_ports(spec)),
        frozenset(filter(None, anti_affinity)),
    )


def required_anti_affinity(spec: Object) -> Iterator[Object]:
    return (term for _, term in mappings(dig(spec, "affinity", "podAntiAffinity", REQUIRED)))


def needs_namespace_labels(term: Object) -> bool:
    return any(each.key != _NAMESPACE_NAME for each in read_selector(mapping(term.get("namespaceSelector"))))


def _host_ports(spec: Object) -> Iterator[HostPort]:
    containers = [container for _, container in mappings(spec.get("containers"))]
    containers += [
        container for _, container in mappings(spec.get("initContainers")) if is_sidecar(container)
    ]
    on_host = spec.get("hostNetwork") is True
    for container in containers:
        for _, port in mappings(container.get("ports")):
            number = integer(port.get("hostPort")) or (on_host and integer(port.get("containerPort"))) or 0
            if number > 0:
                address = text(port.get("hostIP")) or _EVERY_ADDRESS
                yield HostPort(text(port.get("protocol")) or "TCP", number, address)


def read_anti_affinity_term(
    term: Object, namespace: str, labels: Mapping[str, str]
) -> AntiAffinityTerm | None:
    if type(term.get("labelSelector")) is not dict:
        return None
    same, other = (
        list(map(text, items(term.get(field)))) for field in ("matchLabelKeys", "mismatchLabelKeys")
    )
    # Such a label comes from the controller, as pod-template-hash does, and the replicas share its value.
    if any(key not in labels for key in other):
        return None
    selector = read_selector(term["labelSelector"]) + tuple(
        Requirement(key, operator, frozenset((labels[key],)))
        for keys, operator in ((same, "In"), (other, "NotIn"))
        for key in keys
        if key in labels
    )
    listed = frozenset(map(text, items(term.get("namespaces"))))
    if type(scope := term.get("namespaceSelector")) is not dict:
        return AntiAffinityTerm(selector, listed or frozenset((namespace,)), None)
    return AntiAffinityTerm(selector, listed, None if needs_namespace_labels(term) else read_selector(scope))


def mark(neighbours: Iterable[Neighbour]) -> dict[Neighbour, Conflicts]:
    """Turn every clash among these pods into bits, so that the packer tests a node with one AND."""
    holds = dict.fromkeys(neighbours, 0)
    avoids, everyone = dict(holds), list(holds)
    positions: dict[Hashable, int] = {}

    def bit(*name: Hashable) -> int:
        return 1 << positions.setdefault(name, len(positions))

    by_label: dict[tuple[str, str], list[Neighbour]] = defaultdict(list)
    holders: dict[AntiAffinityTerm, list[Neighbour]] = defaultdict(list)
    for pod in holds:
        for label in pod.labels:
            by_label[label].append(pod)
        for term in pod.anti_affinity:
            holders[term].append(pod)
        for protocol, number, address in pod.ports:
            in_use, exact = bit(protocol, number), bit(protocol, number, address)
            holds[pod] |= in_use | exact
            avoids[pod] |= (
                in_use if address == _EVERY_ADDRESS else exact | bit(protocol, number, _EVERY_ADDRESS)
            )
    for term, averse in holders.items():
        narrowed = (
            [pod for value in each.values for pod in by_label.get((each.key, value), ())]
            for each in term.selector
            if each.operator == "In"
        )
        candidates = min(narrowed, key=len, default=everyone)
        shunned = [pod for pod in candidates if term.covers(pod.namespace, dict(pod.labels))]
        # It works both ways: a pod also stays away from those that shun it.
        first, second = bit("averse", term), bit("shunned", term)
        for pods, own, other in ((averse, first, second), (shunned, second, first)):
            for pod in pods:
                holds[pod] |= own
                avoids[pod] |= other
    return {pod: Conflicts(holds[pod], avoids[pod]) for pod in holds}
