"""How many zones, nodes or other domains there are for pods that must keep apart."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.capacity.constraints import REQUIRED, NodeConstraints, unmet
from webhook.capacity.neighbours import read_anti_affinity_term
from webhook.capacity.workloads import Workload
from webhook.kube.nodes import HOSTNAME, NODE_NAME, NodeShape
from webhook.kube.paths import Path
from webhook.kube.selectors import Selector
from webhook.kube.values import dig, items, mappings, text

_TERMS = ("affinity", "podAntiAffinity", REQUIRED)
# Labels that a controller adds, with one value for all the pods of a template.
_REVISIONS = (
    *("pod-template-hash", "controller-revision-hash", "rollouts-pod-template-hash"),
    *("controller-uid", "batch.kubernetes.io/controller-uid"),
)


class Apart(NamedTuple):
    """A required anti-affinity term that matches the workload's own pods."""

    # From the pod's spec.
    path: Path
    key: str
    # It holds only among pods that share a label, such as those of one revision.
    is_narrowed: bool


def self_repelling(workload: Workload, namespace: str) -> Iterator[Apart]:
    for index, term in mappings(dig(workload.pod_spec, *_TERMS)):
        labels = workload.labels()
        shunned = read_anti_affinity_term(term, namespace, labels)
        # A controller may give each pod or group its own value, as with an index.
        if any(
            each not in labels and each not in _REVISIONS
            for each in map(text, items(term.get("matchLabelKeys")))
        ):
            continue
        if shunned and shunned.covers(namespace, labels) and (key := text(term.get("topologyKey"))):
            yield Apart((*_TERMS, index), key, bool(term.get("matchLabelKeys")))


def has_label(shape: NodeShape, key: str) -> bool:
    return key in shape.labels or key in shape.varying


def count_domains(key: str, constraints: NodeConstraints, shapes: Sequence[NodeShape], enough: int) -> int:
    """The values of a label on the nodes that the pod may use, counted no further than `enough`.

    A node without the label holds any number of such pods. Where the nodes of one shape differ in a label
    that the pod selects by, all of them count, so the answer is never too low.
    """
    values: set[str | None] = set()
    nodes = 0
    for shape in filter(constraints.allows, shapes):
        own = shape.varying.get(key) or frozenset((shape.labels.get(key),))
        if None in own:
            return enough
        own = _selected(own, key, constraints, shape)
        names = shape.varying.get(NODE_NAME, own)
        nodes += min(
            len(_selected(shape.varying.get(naming, names), naming, constraints, shape))
            for naming in (NODE_NAME, HOSTNAME)
            if naming == NODE_NAME or None not in shape.varying.get(naming, (None,))
        )
        if min(len(own), nodes) >= enough:
            return enough
        values |= own
        if min(len(values), nodes) >= enough:
            return enough
    return min(len(values), nodes)


def _selected(
    values: frozenset[str | None], key: str, constraints: NodeConstraints, shape: NodeShape
) -> frozenset[str | None]:
    """The values that the pod's requirements on this very label leave."""
    if not any(each.key == key for each in constraints.requirements()):
        return values
    values = _narrowed(values, key, constraints.selector)
    terms = [term for term in constraints.terms if term and unmet(term, shape) is None]
    return frozenset().union(*(_narrowed(values, key, term) for term in terms)) if terms else values


def _narrowed(values: frozenset[str | None], key: str, selector: Selector) -> frozenset[str | None]:
    for each in selector:
        if each.key == key and each.operator in ("In", "NotIn"):
            values = values & each.values if each.operator == "In" else values - each.values
    return values
