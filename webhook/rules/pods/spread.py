"""Pods that must keep apart, and too few places for them."""

from collections.abc import Iterator, Sequence
from itertools import islice

from webhook.capacity.constraints import NodeConstraints
from webhook.capacity.limits import is_vast
from webhook.capacity.pod_fields import FIT_FIELDS
from webhook.capacity.requests import is_extended, pod_requests
from webhook.capacity.shapes import NODE_FIELDS, ZONE
from webhook.capacity.spread import Apart, count_domains, has_label, self_repelling
from webhook.capacity.workloads import Workload
from webhook.kube.kinds import NODE, WORKLOAD
from webhook.kube.nodes import HOSTNAME, NODE_NAME
from webhook.kube.schema import ANY, Schema, merge
from webhook.kube.values import dig, mappings, text
from webhook.rules.declare import rule
from webhook.rules.facts import Facts, needs_others
from webhook.rules.model import Handling, Harm, Reads, Related, Subject, Violation
from webhook.rules.pods.templates import as_scaled, driven, templates
from webhook.rules.scaling.scalers import SCALER_FIELDS
from webhook.text import counted, did_you_mean, quote

_SPREAD = "topologySpreadConstraints"
TEMPLATE_FIELDS: Schema = {"metadata": {"labels": ANY}, "spec": FIT_FIELDS}
READS: Reads = {
    WORKLOAD: merge(TEMPLATE_FIELDS, {"spec": {_SPREAD: [{"topologyKey": ANY, "whenUnsatisfiable": ANY}]}})
}
CONSULTS: Reads = SCALER_FIELDS
LOOKS_UP: Reads = {NODE: NODE_FIELDS}

_NO_NODES = "needs the cluster's nodes"
_NOUNS = {HOSTNAME: "node", ZONE: "zone"}
# Of one pod's requirements with all the shapes. No real pod comes near, and a review must stay quick.
_MOST_COMPARISONS = 5_000
_MOST_TERMS = 16


@rule(
    "pod-spread",
    Harm.PODS,
    reads=READS,
    consults=CONSULTS,
    looks_up=LOOKS_UP,
    skip_reason=needs_others,
    affected=driven,
    idle_without_fields=frozenset({"affinity", _SPREAD}),
)
def pod_spread(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """Required anti-affinity that needs more nodes or zones than there are, or a spread by an unknown label.

    The replicas that are left over stay Pending, and with a `DoNotSchedule` spread over a label that no
    node has, all of them do. The rule counts the cluster's nodes that the pod's selectors and lasting
    taints allow, not-ready and cordoned ones included. An autoscaler may yet add nodes, so admission only
    warns. With no nodes to see, the rule is skipped.
    """
    if not any(map(keeps_apart, templates(subject, facts))) or not sees_nodes(facts):
        return
    workloads, set_by = as_scaled(subject, facts)
    for workload in filter(keeps_apart, workloads):
        if (constraints := placement(workload, facts)) is not None:
            yield from _unknown_labels(workload, constraints, facts)
            yield from _too_few_places(workload, subject, set_by, facts)


def keeps_apart(workload: Workload) -> bool:
    spec = workload.pod_spec
    return bool(spec.get(_SPREAD) or ("affinity" in spec and dig(spec, "affinity", "podAntiAffinity")))


def sees_nodes(facts: Facts) -> bool:
    if not facts.cluster_shapes:
        facts.skip(_NO_NODES if facts.has_cluster else f"{_NO_NODES}; add --cluster")
    return bool(facts.cluster_shapes)


def placement(workload: Workload, facts: Facts) -> NodeConstraints | None:
    """None for a pod that the scheduler never sees, or that would take too long to judge."""
    spec = workload.pod_spec
    if spec.get("nodeName") or is_vast(spec):
        return None
    constraints = workload.constraints().tolerating(filter(is_extended, pod_requests(spec)))
    if constraints.size * len(facts.cluster_shapes) > _MOST_COMPARISONS:
        return None
    # A RuntimeClass, or whoever lifts a scheduling gate, may add tolerations that are not written here.
    return (
        constraints.tolerating_all()
        if spec.get("runtimeClassName") or spec.get("schedulingGates")
        else constraints
    )


def scarce_places(
    workload: Workload, namespace: str | None, enough: int, facts: Facts
) -> Iterator[tuple[Apart, int]]:
    """Each term that keeps its pods apart, with the places that it leaves, if those are not `enough`."""
    terms = list(islice(self_repelling(workload, namespace or "default"), _MOST_TERMS))
    if not (terms and sees_nodes(facts)) or (constraints := placement(workload, facts)) is None:
        return
    for term in terms:
        # With no node at all for the pod, the fault is pod-fit's.
        if 0 < (places := count_domains(term.key, constraints, facts.cluster_shapes, enough)) < enough:
            yield term, places


def describe(term: Apart, places: int) -> str:
    noun = _NOUNS.get(term.key)
    available = counted(places, noun) if noun else f"{counted(places, 'value')} of it"
    each = noun or f"value of the label {quote(term.key)}"
    return f"required anti-affinity allows one pod for each {each}, and the pod may use {available}"


def _too_few_places(
    workload: Workload, subject: Subject, set_by: Sequence[Related], facts: Facts
) -> Iterator[Violation]:
    wanted = workload.wanted
    if wanted.per_node or wanted.pods < 2:
        return
    if scarce := list(scarce_places(workload, subject.namespace, wanted.pods, facts)):
        term, places = min(scarce, key=lambda each: each[1])
        yield Violation(
            (*workload.pod_path, *term.path),
            f"{places} of {wanted.pods} replicas can be placed: {describe(term, places)}, "
            "so the rest stay Pending",
            f"run at most {places}, add nodes, or make the anti-affinity preferred",
            key=term.key,
            size=wanted.pods - places,
            related=tuple(set_by),
            handling=Handling.LENIENT,
        )


def _unknown_labels(workload: Workload, constraints: NodeConstraints, facts: Facts) -> Iterator[Violation]:
    shapes = facts.cluster_shapes
    for index, spread in islice(mappings(workload.pod_spec.get(_SPREAD)), _MOST_TERMS):
        key = text(spread.get("topologyKey"))
        if not key or spread.get("whenUnsatisfiable") != "DoNotSchedule":
            continue
        labelled = [shape for shape in shapes if has_label(shape, key)]
        if any(map(constraints.allows, labelled)) or (labelled and not any(map(constraints.allows, shapes))):
            continue
        known = sorted({name for shape in shapes for name in (*shape.labels, *shape.varying)} - {NODE_NAME})
        which = "no node that the pod may use" if labelled else "no node"
        yield Violation(
            (*workload.pod_path, _SPREAD, index, "topologyKey"),
            f"{which} has the label {quote(key)}{'' if labelled else did_you_mean(key, known)}, "
            "so with DoNotSchedule every pod stays Pending",
            "correct the key, label the nodes, or use ScheduleAnyway",
            key=key,
            handling=Handling.LENIENT,
        )
