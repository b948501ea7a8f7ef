"""Everything that `draftmark estimate` reports."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from webhook.capacity.constraints import WELL_KNOWN_LABELS
from webhook.capacity.shapes import collapse
from webhook.errors import Failure
from webhook.estimate.consolidation import ClusterSize, cluster_size
from webhook.estimate.demand import Demand, Name, Note
from webhook.estimate.estimation import Estimate, Estimator
from webhook.estimate.existing import Unschedulable
from webhook.estimate.inventory import Inventory
from webhook.estimate.scaling import Split
from webhook.kube.nodes import NodeShape
from webhook.kube.quantity import format_amount
from webhook.output.report import PassReason


class Row(NamedTuple):
    name: Name
    template: str
    replicas: int
    # None if no autoscaler drives it.
    most: int | None
    scheduled: int
    per_node: bool
    # Of one pod, in the scheduler's units.
    requests: Mapping[str, int]

    @property
    def pending(self) -> int:
        return max(0, self.replicas - self.scheduled)


class Total(NamedTuple):
    """What the workloads of one namespace request, with `pods` among the resources."""

    namespace: str
    now: Mapping[str, int]
    at_most: Mapping[str, int]


@dataclass(frozen=True)
class Forecast:
    # None with no cluster.
    cluster: ClusterSize | None
    rows: list[Row]
    totals: list[Total]
    splits: list[Split]
    estimates: list[Estimate]
    # The pods that a LimitRange or a quota refuses. They are in no estimate.
    refused: list[Unschedulable]
    refused_at_most: list[Unschedulable]
    # The workloads with a pod that fits no shape, and those that have one only once they scale up.
    stranded: list[Name]
    stranded_at_most: list[Name]
    notes: list[Note]
    errors: list[Failure]
    passed_over: Counter[PassReason]

    @property
    def has_cluster(self) -> bool:
        return self.cluster is not None

    @property
    def exit_code(self) -> int:
        # Files also fail for a workload whose pods would fit nowhere once it scales up from zero.
        # A cluster fails only for the pods that it wants now.
        is_stranded = self.stranded or (self.stranded_at_most and not self.has_cluster)
        return 2 if self.errors else int(bool(is_stranded))


def forecast(
    inventory: Inventory, shapes: Sequence[NodeShape], upcoming: int, errors: list[Failure]
) -> Forecast:
    """With no shapes, those of the inventory's nodes."""
    inventory.settle()
    selected = {each.key for demand in inventory.demands for each in demand.constraints.requirements()}
    if any(shape.labels_known for shape in shapes):
        _waive_unstated_labels(inventory, shapes)
    shapes = shapes or collapse(inventory.nodes, selected)
    estimator = Estimator(inventory, upcoming)
    estimates = estimator.estimate_each(shapes)
    can_grow = any(each.to_place(at_most=True) > each.to_place(at_most=False) for each in inventory.demands)
    grown = Estimator(inventory, upcoming, at_most=True) if can_grow else estimator
    at_most = grown.estimate_each(shapes) if can_grow else estimates
    notes = [
        *inventory.notes,
        *(Note(what, demand.name) for demand in grown.demands for what in demand.unmodelled),
        *(note for estimate in (*estimates, *at_most) for note in estimate.notes),
    ]
    if not shapes:
        notes.append(Note("nodes, as there is no node shape; give --node, or capacity.nodes in --config"))

    def in_scope(estimate: Estimate) -> list[Unschedulable]:
        return [each for each in estimate.unschedulable if inventory.is_in_scope(each.demand.name)]

    estimates = [
        replace(
            each,
            nodes_at_most=max(each.nodes, other.nodes),
            unschedulable=in_scope(each),
            unschedulable_at_most=in_scope(other),
        )
        for each, other in zip(estimates, at_most, strict=True)
    ]

    def replicas(demand: Demand) -> int:
        if not demand.wanted.per_node:
            return demand.wanted.pods
        if inventory.cluster:
            return estimator.spreads[demand].pods if demand in estimator.spreads else demand.scheduled
        return next((each.per_node[demand] for each in estimates if demand in each.per_node), 0)

    demands = [each for each in inventory.demands if inventory.is_in_scope(each.name)]
    rows = [
        Row(
            each.name,
            each.template,
            replicas(each),
            each.most,
            each.scheduled,
            each.wanted.per_node,
            each.requests,
        )
        for each in demands
    ]
    stranded = _stranded(estimates, lambda each: each.unschedulable)
    stranded_at_most, already = _stranded(estimates, lambda each: each.unschedulable_at_most), {*stranded}
    return Forecast(
        cluster_size(inventory.nodes, inventory.stored_pods.pods) if inventory.cluster else None,
        rows,
        _totals(rows),
        inventory.splits,
        estimates,
        [
            Unschedulable(each, 1 if each.wanted.per_node else each.refused, each.refusal)
            for each in demands
            if each.refused
        ],
        [
            Unschedulable(each, 1 if each.wanted.per_node else each.refused_at_most, each.refusal)
            for each in demands
            if each.refused_at_most
        ],
        stranded,
        [name for name in stranded_at_most if name not in already],
        [note for note in dict.fromkeys(notes) if note.about is None or inventory.is_in_scope(note.about)],
        errors,
        inventory.passed_over,
    )


def quantities(amounts: Mapping[str, int]) -> dict[str, str]:
    """Without the pods, and with CPU and memory first."""
    names = sorted(amounts.keys() - {"pods"}, key=lambda name: (name not in ("cpu", "memory"), name))
    return {name: format_amount(name, amounts[name]) for name in names if amounts[name]}


def _waive_unstated_labels(inventory: Inventory, shapes: Sequence[NodeShape]) -> None:
    """Ignore a requirement on a well-known label, such as the zone, if no shape states that label."""
    stated = {key for shape in (*shapes, *inventory.nodes) for key in shape.labels}

    def is_unknown(key: str) -> bool:
        return key.startswith(WELL_KNOWN_LABELS) and key not in stated

    for demand in inventory.demands:
        if any(is_unknown(each.key) for each in demand.constraints.requirements()):
            demand.constraints = demand.constraints.without(is_unknown)
            demand.unmodelled += ("selectors on a well-known label that no shape states (they count as met)",)


def _totals(rows: Sequence[Row]) -> list[Total]:
    now: dict[str, Counter[str]] = defaultdict(Counter)
    at_most: dict[str, Counter[str]] = defaultdict(Counter)
    for row in rows:
        for sums, pods in ((now, row.replicas), (at_most, max(row.replicas, row.most or 0))):
            sums[row.name.namespace].update({name: amount * pods for name, amount in row.requests.items()})
    return [Total(namespace, now[namespace], at_most[namespace]) for namespace in sorted(now)]


def _stranded(
    estimates: Sequence[Estimate], left_out: Callable[[Estimate], Sequence[Unschedulable]]
) -> list[Name]:
    refusals = [{each.demand for each in left_out(estimate)} for estimate in estimates]
    candidates = dict.fromkeys(each.demand for estimate in estimates for each in left_out(estimate))
    names = (
        demand.name
        for demand in candidates
        if all(
            # A DaemonSet also has no place on a shape that its selector excludes.
            demand in refused or (demand.wanted.per_node and demand not in estimate.per_node)
            for estimate, refused in zip(estimates, refusals, strict=True)
        )
    )
    return list(dict.fromkeys(names))
