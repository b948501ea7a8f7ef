"""Workloads that would take too many nodes."""

import re
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from heapq import nlargest
from math import ceil
from operator import attrgetter
from typing import NamedTuple

from webhook.capacity.pod_fields import POD_TEMPLATE_FIELDS
from webhook.capacity.replicas import pod_count
from webhook.capacity.stages import running_together
from webhook.capacity.workloads import Workload
from webhook.kube import kinds
from webhook.kube.kinds import WORKLOAD
from webhook.kube.nodes import NodeShape
from webhook.kube.schema import INTEGER, STRING
from webhook.kube.values import dig, divide_up
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.leniency import SCALING_CONTROLLERS
from webhook.rules.model import Handling, Harm, Mode, Reads, Subject, Violation
from webhook.rules.nodes.pod import (
    CONSULTS,
    LOOKS_UP,
    FittedPod,
    as_admitted,
    default_sources,
    is_child,
    is_from_an_operator,
    needs_shapes,
    read_pod,
    too_large,
)
from webhook.rules.pods.templates import under_scale
from webhook.rules.scaling.scalers import (
    AUTOSCALERS,
    PIN_PATH,
    SCALER_FIELDS,
    is_paused,
    pinned_count,
    scalers_in,
)
from webhook.rules.scaling.subresource import SCALE_FIELDS, scaled_kind
from webhook.text import quote

BUDGET_LOOKS_UP: Reads = {**LOOKS_UP, WORKLOAD: POD_TEMPLATE_FIELDS, **SCALER_FIELDS}
BUDGET_READS: Reads = {
    WORKLOAD: POD_TEMPLATE_FIELDS,
    **SCALE_FIELDS,
    kinds.BALANCER: {},
    kinds.SCALED_OBJECT: {},
    kinds.HORIZONTAL_POD_AUTOSCALER: {
        "spec": {
            "maxReplicas": INTEGER,
            "scaleTargetRef": {"apiVersion": STRING, "kind": STRING, "name": STRING},
        }
    },
}

_SCALING_CONTROLLERS = re.compile(SCALING_CONTROLLERS)


def needs_budget(facts: Facts) -> str | None:
    return (
        needs_shapes(facts) if facts.capacity.max_nodes_per_workload else "needs capacity.maxNodesPerWorkload"
    )


@rule(
    "node-budget",
    Harm.SCALING,
    default=Mode.DENY,
    reads=BUDGET_READS,
    skip_reason=needs_budget,
    consults=CONSULTS,
    looks_up=BUDGET_LOOKS_UP,
    one_sided=True,
    reads_defaults=True,
)
def node_budget(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """One workload that needs more than `capacity.maxNodesPerWorkload` nodes of its best shape.

    It stops the extra zero in `replicas` before an autoscaler buys the nodes. With cluster access it also
    covers `kubectl scale`. The pod templates of one object that run together are summed.
    An autoscaler's maximum and a
    Balancer's replicas only get a warning, and so does their scaling. So does an operator that makes a
    workload for its custom resource. Shapes from the cluster's own nodes can only warn.

    A workload can always
    shrink, and its ReplicaSets, Jobs and Pods are not judged again. DaemonSets and BroadcastJobs ask for no
    new node. A LimitRange's defaults count.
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
        if 0 < budget < sum(each.wanted.pods for each in counted_ones) and not is_child(
            workloads[0], subject, facts
        ):
            stages = running_together(counted_ones)
            found = [each for stage in stages for each in _over_budget(owner, stage, before, subject, facts)]
            yield from found if len(stages) == 1 else nlargest(1, found, key=attrgetter("size"))


class _Need(NamedTuple):
    workload: Workload
    best: NodeShape
    # How many of its pods one such node holds.
    each: int

    @property
    def nodes(self) -> Fraction:
        return Fraction(self.workload.wanted.pods, self.each)


def _need(pod: FittedPod, workload: Workload, subject: Subject) -> _Need | None:
    """None for a pod that fits nowhere, which is pod-fit's finding."""
    best = max(pod.shapes, key=pod.copies_on)
    if not (each := pod.copies_on(best)):
        return None
    lives_alone = pod.is_whole and workload.neighbour(subject.namespace or "default").lives_alone
    return _Need(workload, best, 1 if lives_alone else each)


def _over_budget(
    owner: Subject, workloads: Sequence[Workload], before: int, subject: Subject, facts: Facts
) -> Iterator[Violation]:
    budget, needs = facts.capacity.max_nodes_per_workload or 0, []
    for workload in workloads:
        if (pod := read_pod(workload, facts)) is None:
            yield too_large(workload)
        elif need := _need(pod, workload, subject):
            larger = as_admitted(pod, workload, facts)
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
    is_direct = len(needs) == 1 and (is_own or _stated_count(subject) == pods // unit)
    is_rescaled = subject.kind == kinds.SCALE and scaled_kind(subject, facts) == owner.kind
    only_warns = (
        not (is_own or is_rescaled)
        or workload.of.is_declared
        or _SCALING_CONTROLLERS.fullmatch(subject.user) is not None
        or is_from_an_operator(workload, subject)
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
        handling=Handling.ADVISORY.when(
            only_warns or not facts.capacity.nodes or before * unit > (nodes - 1) * each
        ),
        related=(*(() if is_own else (owner.at(*workload.pod_path),)), *default_sources(workload, facts)),
    )


def _is_a_repair(subject: Subject, pods: int, facts: Facts) -> bool:
    """The stored pod fitted no shape, so it had no count of nodes that this one could be compared with."""
    stored = facts.workloads(subject.old) if subject.old else ()
    old_pods = (read_pod(each, facts) for each in stored if each.wanted.pods >= pods)
    return any(pod is not None and not any(map(pod.copies_on, pod.shapes)) for pod in old_pods)


def _count_path(scaler: Subject) -> tuple[str, ...]:
    if is_paused(scaler):
        return PIN_PATH
    fields = {kinds.HORIZONTAL_POD_AUTOSCALER: "maxReplicas", kinds.SCALED_OBJECT: "maxReplicaCount"}
    return "spec", fields.get(scaler.kind, "replicas")


def _stated_count(scaler: Subject) -> int:
    if is_paused(scaler):
        return pinned_count(scaler) or 0
    return pod_count(dig(scaler.body, *_count_path(scaler)), 0)


def _scaled_by(subject: Subject, before: int, facts: Facts) -> Iterable[tuple[Subject, Sequence[Workload]]]:
    """The workloads that a scaler or a Scale drives, at the count that it states."""
    replicas = _stated_count(subject)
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
    is_plain = kind in facts.workload_kinds and facts.workload_kinds[kind].has_one_pod_a_replica
    if is_plain and replicas <= (facts.capacity.max_nodes_per_workload or 0):
        return ()
    target = facts.get(kind, name)
    return under_scale(target, replicas, facts) if isinstance(target, Subject) else ()
