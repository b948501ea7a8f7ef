"""Workloads that can never run, or that would take too many nodes."""

import re
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from typing import NamedTuple

from webhook.capacity.balancers import scale_target
from webhook.capacity.constraints import NodeConstraints, verdict
from webhook.capacity.fit import copies, obstacle
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.limits import is_vast
from webhook.capacity.pod_fields import FIT_FIELDS, POD_TEMPLATE_FIELDS
from webhook.capacity.replicas import pod_count
from webhook.capacity.requests import Amounts, pod_requests
from webhook.capacity.shapes import NODE_FIELDS
from webhook.capacity.workloads import Workload
from webhook.kube import kinds
from webhook.kube.discovery import Resource, is_built_in_group
from webhook.kube.kinds import WORKLOAD, Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.owners import owner_references
from webhook.kube.schema import INTEGER, STRING
from webhook.kube.values import dig, divide_up, mapping
from webhook.kube.workloads import POD_QUANTITIES
from webhook.objects.reader import Target
from webhook.rules.facts import Facts
from webhook.rules.leniency import SCALING_CONTROLLERS
from webhook.rules.model import Reads, Subject, Violation
from webhook.rules.scaling.counts import at_replicas
from webhook.rules.scaling.subresource import scaled_kind
from webhook.text import counted, quote

FIT_READS: Reads = {WORKLOAD: {"spec": FIT_FIELDS}}
FIT_LOOKS_UP: Reads = {kinds.NODE: NODE_FIELDS}
_BUDGETED = {
    kind: fields
    for kind, fields in KNOWN_WORKLOADS.fields(POD_TEMPLATE_FIELDS).items()
    if kind not in (kinds.POD, kinds.BROADCAST_JOB, *KNOWN_WORKLOADS.daemons)
}
BUDGET_LOOKS_UP: Reads = {**FIT_LOOKS_UP, **{kind: _BUDGETED[kind] for kind in KNOWN_WORKLOADS.scalable}}
BUDGET_READS: Reads = {
    **_BUDGETED,
    kinds.SCALE: {"spec": {"replicas": INTEGER}},
    kinds.HORIZONTAL_POD_AUTOSCALER: {
        "spec": {
            "maxReplicas": INTEGER,
            "scaleTargetRef": {"apiVersion": STRING, "kind": STRING, "name": STRING},
        }
    },
}

_SCALING_CONTROLLERS = re.compile(SCALING_CONTROLLERS)
_ANYWHERE = NodeConstraints().tolerating_all()
# Of one pod with all the shapes. No real pod comes near, and a review must stay quick.
_MOST_COMPARISONS = 50_000
_MOST_NAMED_SHAPES = 3


def needs_shapes(facts: Facts) -> str | None:
    return None if facts.capacity.nodes or facts.cluster_shapes else "needs node shapes (capacity.nodes)"


def needs_budget(facts: Facts) -> str | None:
    return (
        needs_shapes(facts) if facts.capacity.max_nodes_per_workload else "needs capacity.maxNodesPerWorkload"
    )


class _Pod(NamedTuple):
    requests: Amounts
    constraints: NodeConstraints
    shapes: Sequence[NodeShape]
    # False where the pod was too large for more than its requests to be read.
    is_whole: bool

    def copies_on(self, shape: NodeShape) -> int:
        count = copies(self.requests, shape.room)
        return count if count and self.constraints.allows(shape) else 0

    def excess_over(self, shape: NodeShape) -> int:
        """How far the requests pass the shape's resources, in billionths of those, summed."""
        rooms = ((amount, shape.room.get(name, 0)) for name, amount in self.requests.items())
        return sum(-((room - amount) * 10**9 // max(room, 1)) for amount, room in rooms if amount > room)


def pod_fit(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """A pod, or a workload's pod template, that no node shape can hold.

    Such a pod stays Pending for ever, and no autoscaler can help it. The message names the resource,
    selector or taint in the way. Shapes come from `capacity.nodes`, or else from the cluster's own nodes.
    Those can only warn, as a pool may be scaled to zero. So can a workload that wants no pod for now, a pod
    pinned to a named node, and what an operator makes for its custom resource. The children of a workload
    are not judged again, and a DaemonSet that selects no node passes.
    """
    if subject.kind == kinds.POD and dig(subject.body, "status", "phase") == "Running":
        return
    for workload in facts.workloads(subject):
        if workload.pod_spec and not (workload.wanted.is_finished or _is_child(workload, subject, facts)):
            yield from _misfit(workload, subject, facts)


def _misfit(workload: Workload, subject: Subject, facts: Facts) -> Iterator[Violation]:
    if (pod := _read_pod(workload, facts)) is None:
        yield _too_large(workload)
        return
    if any(map(pod.copies_on, pod.shapes)):
        return
    if workload.of.is_daemon and not any(map(pod.constraints.allows, pod.shapes)):
        return
    pins = list(pod.constraints.pins())
    if any(all(verdict(pin, shape) is False for shape in pod.shapes) for pin in pins):
        return  # The node may have joined since the shapes were read.
    if pins and facts.capacity.nodes:
        # The named node's labels and taints may be those of no listed shape, as a control plane's are.
        pod = pod._replace(constraints=_ANYWHERE)
        if any(map(pod.copies_on, pod.shapes)):
            return
    is_idle = not workload.wanted.pods
    yield Violation(
        workload.pod_path,
        *_explain_misfit(pod),
        key=is_idle,
        size=min(map(pod.excess_over, pod.shapes)),
        advisory=is_idle or bool(pins) or not facts.capacity.nodes or _is_from_an_operator(workload, subject),
    )


def _explain_misfit(pod: _Pod) -> tuple[str, str]:
    def distance(shape: NodeShape) -> tuple[bool, bool, int]:
        return not pod.constraints.selects(shape), not pod.constraints.allows(shape), pod.excess_over(shape)

    nearest = nsmallest(_MOST_NAMED_SHAPES, pod.shapes, key=distance)
    found = [
        (shape, each)
        for shape in nearest
        if (each := obstacle(pod.requests, pod.constraints, shape, shape.room))
    ]
    reasons = [f"on {quote(shape.name)} {each.reason}" for shape, each in found]
    if others := len(pod.shapes) - len(found):
        reasons.append(f"and {counted(others, 'more shape')}")
    return (
        f"no node shape can hold this pod, so it would stay Pending ({', '.join(reasons)})",
        f"{found[0][1].remedy}, or add nodes that can hold it",
    )


def node_budget(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """One workload that needs more than `capacity.maxNodesPerWorkload` nodes of its best shape.

    It stops the extra zero in `replicas` before an autoscaler buys the nodes. With cluster access it also
    covers `kubectl scale`. A HorizontalPodAutoscaler is only warned, both for its `maxReplicas` and when
    it scales. So are the account `balancer-controller` and an operator that makes a workload for its custom
    resource, and shapes from the cluster's own nodes can only warn. A workload can always shrink, and its
    ReplicaSets, Jobs and Pods are not judged again. DaemonSets and BroadcastJobs ask for no new node.
    """
    before = 0
    if subject.kind == kinds.HORIZONTAL_POD_AUTOSCALER:
        workloads = _stored(*scale_target(subject.spec), subject, "maxReplicas", facts)
    elif subject.kind == kinds.SCALE:
        if subject.old is None:  # This is the stored Scale: it is compared below, with no second read.
            return
        before = pod_count(subject.old.spec.get("replicas"), 0)
        grows = pod_count(subject.spec.get("replicas"), 0) > before
        workloads = (
            _stored(scaled_kind(subject, facts), subject.name, subject, "replicas", facts) if grows else ()
        )
    else:
        workloads = facts.workloads(subject)
    budget = facts.capacity.max_nodes_per_workload or 0
    for workload in workloads:
        wanted = workload.wanted
        if budget and wanted.pods > budget and not (wanted.per_node or _is_child(workload, subject, facts)):
            yield from _over_budget(workload, budget, before, subject, facts)


def _over_budget(
    workload: Workload, budget: int, before: int, subject: Subject, facts: Facts
) -> Iterator[Violation]:
    if (pod := _read_pod(workload, facts)) is None:
        yield _too_large(workload)
        return
    best = max(pod.shapes, key=pod.copies_on)
    if not (each := pod.copies_on(best)):
        return  # That is pod-fit's finding.
    if pod.is_whole and workload.neighbour(subject.namespace or "default").lives_alone:
        each = 1
    pods, nodes = workload.wanted.pods, divide_up(workload.wanted.pods, each)
    if nodes > budget:
        only_warns = (
            subject.kind == kinds.HORIZONTAL_POD_AUTOSCALER
            or _SCALING_CONTROLLERS.fullmatch(subject.user) is not None
            or _is_from_an_operator(workload, subject)
            or _is_a_repair(subject, pods, facts)
        )
        yield Violation(
            workload.wanted.path,
            f"{pods} pods need {nodes} nodes of their best shape, {quote(best.name)}, at {each} a node, "
            f"which is above the budget of {budget} for one workload",
            f"lower it to {each * budget}, make the pods smaller or raise capacity.maxNodesPerWorkload",
            size=nodes,
            advisory=only_warns or not facts.capacity.nodes or before > (nodes - 1) * each,
        )


def _is_a_repair(subject: Subject, pods: int, facts: Facts) -> bool:
    """The stored pod fitted no shape, so it had no count of nodes that this one could be compared with."""
    stored = facts.workloads(subject.old) if subject.old else ()
    old_pods = (_read_pod(each, facts) for each in stored if each.wanted.pods >= pods)
    return any(pod is not None and not any(map(pod.copies_on, pod.shapes)) for pod in old_pods)


def _read_pod(workload: Workload, facts: Facts) -> _Pod | None:
    """None for a pod that would take too long to judge. Without its constraints, only more can pass."""
    spec, shapes = workload.pod_spec, facts.capacity.nodes or facts.cluster_shapes
    is_whole = not is_vast(spec)
    if not is_whole and is_vast({field: spec.get(field) for field in mapping(POD_QUANTITIES)}):
        return None
    requests, constraints = pod_requests(spec), workload.constraints() if is_whole else _ANYWHERE
    if len(requests) * len(shapes) > _MOST_COMPARISONS:
        return None
    if (len(constraints.selector) + len(constraints.terms) + sum(map(len, constraints.terms))) * len(
        shapes
    ) > _MOST_COMPARISONS:
        constraints = _ANYWHERE
    # A RuntimeClass, or whoever lifts a scheduling gate, may add tolerations that are not written here.
    elif spec.get("runtimeClassName") or spec.get("schedulingGates"):
        constraints = constraints.tolerating_all()
    return _Pod(requests, constraints, shapes, is_whole)


def _too_large(workload: Workload) -> Violation:
    problem = "it has too many containers, ports or resources to judge in time, so its fit is unknown"
    return Violation(workload.pod_path, problem, "list fewer", key="too large", advisory=True)


def _controllers(workload: Workload, subject: Subject) -> list[Kind]:
    # An update that removes the reference adds no pod.
    owners = owner_references(workload.body) + (subject.old.owners if subject.old else [])
    return [Kind.of(owner.api_version, owner.kind) for owner in owners if owner.is_controller]


def _is_child(workload: Workload, subject: Subject, facts: Facts) -> bool:
    """Its controller was judged, and blocking this would leave that controller retrying for ever."""
    return any(
        parent in facts.workload_kinds.parents(workload.kind) for parent in _controllers(workload, subject)
    )


def _is_from_an_operator(workload: Workload, subject: Subject) -> bool:
    """The custom workload behind it was admitted unjudged, and a denial would reach only a log."""
    return subject.user.startswith("system:serviceaccount:") and not all(
        is_built_in_group(parent.group) for parent in _controllers(workload, subject)
    )


def _stored(kind: Kind | None, name: str, subject: Subject, field: str, facts: Facts) -> Sequence[Workload]:
    """The workload that the subject scales, with the replicas in the subject's `field`."""
    pods = pod_count(subject.spec.get(field), 0)
    # When even one pod a node is within the budget, the read is spared.
    if (
        kind not in facts.workload_kinds.scalable
        or not name
        or pods <= (facts.capacity.max_nodes_per_workload or 0)
    ):
        return ()
    resource = Resource(f"{kind.group}/v1".lstrip("/"), kind.name, kind.plural, namespaced=True)
    body = facts.workload(Target(resource, subject.namespace or "", name))
    scaled = (
        at_replicas(Subject(body, resource.api_version, kind, subject.namespace), pods, facts) if body else ()
    )
    return [each._replace(wanted=each.wanted._replace(path=("spec", field))) for each in scaled]
