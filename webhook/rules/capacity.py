"""Workloads that can never run, or that would take too many nodes."""

import re
from collections.abc import Iterator, Sequence
from heapq import nsmallest
from typing import NamedTuple

from webhook.capacity.balancers import scale_target
from webhook.capacity.constraints import NodeConstraints, verdict
from webhook.capacity.fit import copies, obstacle
from webhook.capacity.limits import is_vast
from webhook.capacity.replicas import (
    COUNT_FIELDS,
    FIT_FIELDS,
    POD_TEMPLATE_FIELDS,
    Workload,
    pod_count,
    read_workload,
)
from webhook.capacity.requests import Amounts, pod_requests
from webhook.kube import kinds
from webhook.kube.discovery import Resource, is_api_version, is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.owners import owner_references
from webhook.kube.schema import INTEGER, STRING, merge, under
from webhook.kube.values import dig, mapping, text
from webhook.kube.workloads import JOBS, PARENTS, POD_QUANTITIES, POD_SPECS, SCALABLE, at_each
from webhook.rules.facts import Facts, Target
from webhook.rules.model import Reads, Subject, Violation
from webhook.text import counted, quote

_BUDGETED = (*SCALABLE, *JOBS)

FIT_READS: Reads = {
    kind: merge(COUNT_FIELDS[kind], fields) for kind, fields in at_each(POD_SPECS, FIT_FIELDS).items()
}
BUDGET_READS: Reads = {
    **{
        kind: merge(FIT_READS[kind], under(POD_SPECS[kind][0][:-1], POD_TEMPLATE_FIELDS))
        for kind in _BUDGETED
    },
    kinds.SCALE: {"spec": {"replicas": INTEGER}},
    kinds.HORIZONTAL_POD_AUTOSCALER: {
        "spec": {
            "maxReplicas": INTEGER,
            "scaleTargetRef": {"apiVersion": STRING, "kind": STRING, "name": STRING},
        }
    },
}

# They scale for an object that was admitted, and a denial would reach only their logs.
_SCALING_CONTROLLERS = re.compile(
    "system:kube-controller-manager"
    "|system:serviceaccount:(kube-system:horizontal-pod-autoscaler|[^:]+:balancer-controller)"
)
_ANYWHERE = NodeConstraints().tolerating_all()
_SCALABLE_BY_PLURAL = {(kind.group, kind.plural): kind for kind in SCALABLE}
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
    workload = read_workload(subject.kind, subject.body)
    if workload is None or workload.wanted.is_finished or not workload.pod_spec:
        return
    is_running = subject.kind == kinds.POD and dig(subject.body, "status", "phase") == "Running"
    if is_running or _is_child(workload, subject):
        return
    if (pod := _read_pod(workload, facts)) is None:
        yield _too_large(workload)
        return
    if any(map(pod.copies_on, pod.shapes)):
        return
    if workload.is_daemon and not any(map(pod.constraints.allows, pod.shapes)):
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
    is_autoscaler = subject.kind == kinds.HORIZONTAL_POD_AUTOSCALER
    before = 0
    if is_autoscaler:
        workload = _stored(_autoscaled(subject), subject, "maxReplicas", facts)
    elif subject.kind == kinds.SCALE:
        if subject.old is None:  # This is the stored Scale: it is compared below, with no second read.
            return
        before = pod_count(subject.old.spec.get("replicas"), 0)
        grows = pod_count(subject.spec.get("replicas"), 0) > before
        workload = _stored(_scaled(subject), subject, "replicas", facts) if grows else None
    else:
        workload = read_workload(subject.kind, subject.body)
    budget = facts.capacity.max_nodes_per_workload
    if workload is None or budget is None or workload.wanted.per_node or workload.wanted.pods <= budget:
        return
    if _is_child(workload, subject):
        return
    if (pod := _read_pod(workload, facts)) is None:
        yield _too_large(workload)
        return
    best = max(pod.shapes, key=pod.copies_on)
    if not (each := pod.copies_on(best)):
        return  # That is pod-fit's finding.
    if pod.is_whole and workload.neighbour(subject.namespace or "default").lives_alone:
        each = 1
    pods, nodes = workload.wanted.pods, -(-workload.wanted.pods // each)
    if nodes > budget:
        only_warns = (
            is_autoscaler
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
    stored = subject.old and read_workload(subject.kind, subject.old.body)
    pod = _read_pod(stored, facts) if stored and stored.wanted.pods >= pods else None
    return pod is not None and not any(map(pod.copies_on, pod.shapes))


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


def _is_child(workload: Workload, subject: Subject) -> bool:
    """Its controller was judged, and blocking this would leave that controller retrying for ever."""
    return any(parent in PARENTS.get(workload.kind, ()) for parent in _controllers(workload, subject))


def _is_from_an_operator(workload: Workload, subject: Subject) -> bool:
    """The custom workload behind it was admitted unjudged, and a denial would reach only a log."""
    return subject.user.startswith("system:serviceaccount:") and not all(
        is_built_in_group(parent.group) for parent in _controllers(workload, subject)
    )


_Reference = tuple[str, Kind | None, str]


def _scaled(scale: Subject) -> _Reference:
    api_version, plural = scale.scaled or ("", "")
    return api_version, _SCALABLE_BY_PLURAL.get((api_version.rpartition("/")[0], plural)), scale.name


def _autoscaled(autoscaler: Subject) -> _Reference:
    return text(dig(autoscaler.spec, "scaleTargetRef", "apiVersion")), *scale_target(autoscaler.spec)


def _stored(reference: _Reference, subject: Subject, field: str, facts: Facts) -> Workload | None:
    """The workload that the subject scales, with the replicas in the subject's `field`."""
    api_version, kind, name = reference
    pods = pod_count(subject.spec.get(field), 0)
    if (
        kind is None
        or kind not in SCALABLE
        or not (name and subject.namespace and is_api_version(api_version))
    ):
        return None
    if pods <= (facts.capacity.max_nodes_per_workload or 0):
        return None  # Even one pod a node is within the budget, so the read is spared.
    body = facts.workload(
        Target(Resource(api_version, kind.name, kind.plural, True), subject.namespace, name)
    )
    workload = read_workload(kind, body) if body else None
    return workload and workload._replace(wanted=workload.wanted._replace(pods=pods, path=("spec", field)))
