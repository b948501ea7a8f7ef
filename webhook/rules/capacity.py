"""Workloads that can never run, or that would take too many nodes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from heapq import nsmallest
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from webhook.capacity.constraints import WELL_KNOWN_LABELS, NodeConstraints, verdict
from webhook.capacity.fit import copies, obstacle
from webhook.capacity.limits import is_vast
from webhook.capacity.pod_fields import FIT_FIELDS, POD_TEMPLATE_FIELDS
from webhook.capacity.replicas import pod_count
from webhook.capacity.requests import Amounts, is_extended, pod_requests
from webhook.capacity.shapes import NODE_FIELDS
from webhook.capacity.workloads import Workload
from webhook.kube import kinds
from webhook.kube.discovery import Resource, is_built_in_group
from webhook.kube.kinds import WORKLOAD, Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.owners import owner_references
from webhook.kube.schema import ANY, INTEGER, STRING
from webhook.kube.values import dig, divide_up, mapping, text
from webhook.kube.workloads import POD_QUANTITIES
from webhook.objects.reader import Coverage, Target
from webhook.rules import admitted
from webhook.rules.facts import Facts
from webhook.rules.leniency import SCALING_CONTROLLERS
from webhook.rules.model import Reads, Related, Subject, Violation
from webhook.rules.pods.templates import role, under_scale
from webhook.rules.scaling.scalers import AUTOSCALERS, SCALER_FIELDS, scalers_in
from webhook.rules.scaling.subresource import scaled_kind
from webhook.text import counted, quote

DEVICE_CLASS = Kind("resource.k8s.io", "DeviceClass")
CONSULTS = admitted.CONSULTS
FIT_READS: Reads = {WORKLOAD: {"spec": FIT_FIELDS}}
_SHARED_LOOKS_UP: Reads = {kinds.NODE: NODE_FIELDS, **admitted.LOOKS_UP}
FIT_LOOKS_UP: Reads = {**_SHARED_LOOKS_UP, DEVICE_CLASS: {"spec": {"extendedResourceName": ANY}}}
BUDGET_LOOKS_UP: Reads = {**_SHARED_LOOKS_UP, WORKLOAD: POD_TEMPLATE_FIELDS, **SCALER_FIELDS}
BUDGET_READS: Reads = {
    WORKLOAD: POD_TEMPLATE_FIELDS,
    kinds.SCALE: {"spec": {"replicas": INTEGER}},
    kinds.BALANCER: {},
    kinds.SCALED_OBJECT: {},
    kinds.HORIZONTAL_POD_AUTOSCALER: {
        "spec": {
            "maxReplicas": INTEGER,
            "scaleTargetRef": {"apiVersion": STRING, "kind": STRING, "name": STRING},
        }
    },
}

_DEVICE_CLASSES = frozenset((DEVICE_CLASS,))
_OF_A_DEVICE_CLASS = "deviceclass.resource.kubernetes.io/"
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

    A LimitRange's defaults and a RuntimeClass's overhead count, and what only they bring about warns unless
    the config names the rule. A pod is taken to tolerate the taint named after an extended resource that it
    requests, as managed clusters add that. A resource that a DeviceClass serves rules out no node, nor does
    a zone, instance type or other label of a cloud that no configured shape states.
    """
    if subject.kind == kinds.POD and dig(subject.body, "status", "phase") == "Running":
        return
    for workload in facts.workloads(subject):
        if workload.pod_spec and not (workload.wanted.is_finished or _is_child(workload, subject, facts)):
            yield from _misfit(workload, subject, facts)


def _misfit(workload: Workload, subject: Subject, facts: Facts) -> Iterator[Violation]:
    if (written := _read_pod(workload, facts)) is None:
        yield _too_large(workload)
    elif found := list(_misfit_of(written, workload, subject, facts)):
        yield found[0]._replace(provisional=workload.of.is_recent)
    elif pod := _as_admitted(written, workload, facts):
        for each in _misfit_of(pod, workload, subject, facts):
            problem = f"with what admission adds to its requests, {each.problem}"
            yield each._replace(problem=problem, related=_givers(workload, facts), provisional=True)


def _misfit_of(pod: _Pod, workload: Workload, subject: Subject, facts: Facts) -> Iterator[Violation]:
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
    served, is_certain = _served_by_devices(pod, subject.namespace, facts)
    pod = pod._replace(requests={name: size for name, size in pod.requests.items() if name not in served})
    if served and any(map(pod.copies_on, pod.shapes)):
        return
    is_idle = not workload.wanted.pods
    yield Violation(
        workload.pod_path,
        *_explain_misfit(pod),
        key=(role(workload), is_idle) if workload.of.is_recent else is_idle,
        size=min(map(pod.excess_over, pod.shapes)),
        advisory=is_idle
        or bool(pins)
        or not is_certain
        or not facts.capacity.nodes
        or _is_from_an_operator(workload, subject),
    )


def _served_by_devices(pod: _Pod, namespace: str | None, facts: Facts) -> tuple[set[str], bool]:
    """The pod's resources that dynamic allocation serves, and whether there can be no others."""
    served = {name for name in pod.requests if name.startswith(_OF_A_DEVICE_CLASS)}
    unlisted = {
        name
        for name in filter(is_extended, pod.requests)
        if not all(shape.room.get(name) for shape in pod.shapes)
    }
    if not unlisted:
        return served, True
    # They are not watched, as this is seldom asked.
    reader = facts.reader.fresh(thorough=True) or facts.reader
    classes = reader.list(_DEVICE_CLASSES, "", None, None)
    if not facts.has_cluster:  # Only a cluster can say that the kind has no namespace.
        classes = classes.join(facts.reader.list(_DEVICE_CLASSES, None, None, None))
        classes = classes.join(facts.reader.list(_DEVICE_CLASSES, namespace, None, None))
    served |= unlisted & {text(each.spec.get("extendedResourceName")) for each in classes.items}
    return served, not facts.has_cluster or classes.coverage < Coverage.DOUBTFUL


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
    covers `kubectl scale`. The pod templates of one object are summed. An autoscaler or a Balancer is only
    warned, both for its maximum or its replicas and when it scales. So is an operator that makes a workload
    for its custom resource, and shapes from the cluster's own nodes can only warn. A workload can always
    shrink, and its ReplicaSets, Jobs and Pods are not judged again. DaemonSets and BroadcastJobs ask for no
    new node. What only a LimitRange's defaults bring about warns unless the config names the rule.
    """
    budget, before = facts.capacity.max_nodes_per_workload or 0, 0
    if subject.kind == kinds.SCALE:
        if subject.old is None:  # This is the stored Scale: it is compared below, with no second read.
            return
        before = pod_count(subject.old.spec.get("replicas"), 0)
    if subject.kind in facts.workload_kinds:
        asked: Iterable[tuple[Subject, Sequence[Workload]]] = [(subject, facts.workloads(subject))]
    else:
        asked = _scaled_by(subject, before, facts)
    for owner, workloads in asked:
        counted_ones = [each for each in workloads if each.wanted.pods and not each.wanted.per_node]
        if 0 < budget < sum(each.wanted.pods for each in counted_ones) and not _is_child(
            workloads[0], subject, facts
        ):
            yield from _over_budget(owner, counted_ones, before, subject, facts)


class _Need(NamedTuple):
    workload: Workload
    best: NodeShape
    # How many of its pods one such node holds.
    each: int

    @property
    def nodes(self) -> Fraction:
        return Fraction(self.workload.wanted.pods, self.each)


def _need(pod: _Pod, workload: Workload, subject: Subject) -> _Need | None:
    """None for a pod that fits nowhere, which is pod-fit's finding."""
    best = max(pod.shapes, key=pod.copies_on)
    if not (each := pod.copies_on(best)):
        return None
    lives_alone = pod.is_whole and workload.neighbour(subject.namespace or "default").lives_alone
    return _Need(workload, best, 1 if lives_alone else each)


def _over_budget(
    owner: Subject, workloads: Sequence[Workload], before: int, subject: Subject, facts: Facts
) -> Iterator[Violation]:
    budget, as_written, needs = facts.capacity.max_nodes_per_workload or 0, Fraction(), []
    for workload in workloads:
        if (pod := _read_pod(workload, facts)) is None:
            yield _too_large(workload)
        elif need := _need(pod, workload, subject):
            as_written += need.nodes
            larger = _as_admitted(pod, workload, facts)
            needs.append((larger and _need(larger, workload, subject)) or need)
    if (nodes := ceil(sum(each.nodes for each in needs))) <= budget:
        return
    workload, best, each = max(needs, key=attrgetter("nodes"))
    pods, is_own = sum(need.workload.wanted.pods for need in needs), owner is subject
    if len(needs) == 1:
        where = f"of their best shape, {quote(best.name)}, at {each} a node"
    else:
        most = workload.wanted.pods
        where = f"of their best shapes, {divide_up(most, each)} of them for these {most}"
    count = workload.wanted.path if is_own else _count_path(subject)
    # Through a Balancer, the field holds more than this workload's share.
    unit = max(1, workload.wanted.pods_each)
    is_direct = len(needs) == 1 and (is_own or dig(subject.body, *_count_path(subject)) == pods // unit)
    is_rescaled = subject.kind == kinds.SCALE and scaled_kind(subject, facts) == owner.kind
    only_warns = (
        not (is_own or is_rescaled)
        or _SCALING_CONTROLLERS.fullmatch(subject.user) is not None
        or _is_from_an_operator(workload, subject)
        or _is_a_repair(subject, pods, facts)
    )
    yield Violation(
        count,
        f"{pods} pods{'' if is_direct else f' of {owner.title}'} need {nodes} nodes {where}, "
        f"which is above the budget of {budget} for one workload",
        f"lower it{f' to {each * budget // unit}' if is_direct else ''}, make the pods smaller "
        "or raise capacity.maxNodesPerWorkload",
        key=None if is_own else owner.name,
        size=nodes,
        advisory=only_warns or not facts.capacity.nodes or before * unit > (nodes - 1) * each,
        related=(*(() if is_own else (owner.at(*workload.pod_path),)), *_givers(workload, facts)),
        provisional=workload.of.is_recent or as_written <= budget,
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
    if constraints.size * len(shapes) > _MOST_COMPARISONS:
        constraints = _ANYWHERE
    # A RuntimeClass, or whoever lifts a scheduling gate, may add tolerations that are not written here.
    elif spec.get("runtimeClassName") or spec.get("schedulingGates"):
        constraints = constraints.tolerating_all()
    if facts.capacity.nodes and any(
        each.key.startswith(WELL_KNOWN_LABELS) for each in constraints.requirements()
    ):
        stated = {key for shape in shapes for key in shape.labels}
        constraints = constraints.without(lambda key: key.startswith(WELL_KNOWN_LABELS) and key not in stated)
    return _Pod(requests, constraints.tolerating(filter(is_extended, requests)), shapes, is_whole)


def _as_admitted(written: _Pod, workload: Workload, facts: Facts) -> _Pod | None:
    """None if admission adds nothing to its requests."""
    if not (workload.pod_spec.get("runtimeClassName") or admitted.limit_ranges(facts).items):
        return None
    requests = admitted.admitted_pod(workload, facts).resources.on_a_node()
    if requests == written.requests or len(requests) * len(written.shapes) > _MOST_COMPARISONS:
        return None
    return written._replace(
        requests=requests, constraints=written.constraints.tolerating(filter(is_extended, requests))
    )


def _givers(workload: Workload, facts: Facts) -> tuple[Related, ...]:
    return tuple(each.at("spec", "limits") for each in admitted.admitted_pod(workload, facts).limit_ranges)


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


def _count_path(scaler: Subject) -> tuple[str, str]:
    fields = {kinds.HORIZONTAL_POD_AUTOSCALER: "maxReplicas", kinds.SCALED_OBJECT: "maxReplicaCount"}
    return "spec", fields.get(scaler.kind, "replicas")


def _scaled_by(subject: Subject, before: int, facts: Facts) -> Iterable[tuple[Subject, Sequence[Workload]]]:
    """The workloads that a scaler or a Scale drives, at the count that it states."""
    replicas = pod_count(dig(subject.body, *_count_path(subject)), 0)
    if subject.kind == kinds.SCALE:
        kind, name = scaled_kind(subject, facts), subject.name
    elif subject.kind in AUTOSCALERS:
        kind, name = next(((each.kind, each.name) for each in scalers_in(subject)), (None, ""))
    else:
        kind, name = subject.kind, subject.name
    kind = next(
        (each for each in (*facts.workload_kinds.scalable, kinds.BALANCER) if kind and each.goes_by(kind)),
        None,
    )
    if kind is None or not name or replicas <= before:
        return ()
    # When even one pod a node is within the budget, the read is spared.
    is_plain = kind in facts.workload_kinds and kind not in facts.workload_kinds.recent
    if is_plain and replicas <= (facts.capacity.max_nodes_per_workload or 0):
        return ()
    if subject.kind == kinds.SCALE:
        resource = Resource(
            f"{kind.group}/v1".lstrip("/"), kind.name, facts.workload_kinds.plural(kind), namespaced=True
        )
        body = facts.workload(Target(resource, subject.namespace or "", name))
        target = Subject(body, resource.api_version, kind, subject.namespace) if body else None
    else:
        target = found if isinstance(found := facts.get(kind, name), Subject) else None
    return under_scale(target, replicas, facts) if target else ()
