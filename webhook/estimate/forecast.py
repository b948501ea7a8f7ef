"""Everything that `draftmark estimate` reports."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from webhook.estimate.demand import Demand, Name, Note
from webhook.estimate.estimation import Estimate, Estimator
from webhook.estimate.inventory import Inventory, Split
from webhook.kube.nodes import NodeShape
from webhook.kube.quantity import format_amount
from webhook.output.report import Failure


class Row(NamedTuple):
    name: Name
    replicas: int
    scheduled: int
    per_node: bool
    # Of one pod, as quantities.
    requests: dict[str, str]

    @property
    def pending(self) -> int:
        return max(0, self.replicas - self.scheduled)


@dataclass(frozen=True)
class Forecast:
    has_cluster: bool
    rows: list[Row]
    splits: list[Split]
    estimates: list[Estimate]
    # The workloads with a pod that fits no shape.
    stranded: list[Name]
    notes: list[Note]
    errors: list[Failure]

    @property
    def exit_code(self) -> int:
        return 2 if self.errors else int(bool(self.stranded))


def forecast(
    inventory: Inventory, shapes: Sequence[NodeShape], upcoming: int, errors: list[Failure]
) -> Forecast:
    inventory.settle()
    estimator = Estimator(inventory, upcoming)
    estimates = [estimator.estimate(shape) for shape in shapes]
    notes = [
        *inventory.notes,
        *(Note(what, demand.name) for demand in estimator.demands for what in demand.unmodelled),
        *(note for estimate in estimates for note in estimate.notes),
    ]
    if not shapes:
        notes.append(Note("nodes, as there is no node shape; give --node, or capacity.nodes in --config"))

    def replicas(demand: Demand) -> int:
        if not demand.wanted.per_node:
            return demand.wanted.pods
        if inventory.now:
            return estimator.spreads[demand].pods if demand in estimator.spreads else demand.scheduled
        return next((each.per_node[demand] for each in estimates if demand in each.per_node), 0)

    hidden = inventory.out_of_scope
    estimates = [
        replace(each, unschedulable=[one for one in each.unschedulable if one.demand.name not in hidden])
        for each in estimates
    ]
    return Forecast(
        inventory.now is not None,
        [
            Row(name, replicas(demand), demand.scheduled, demand.wanted.per_node, _quantities(demand))
            for name, demand in inventory.demands.items()
            if name not in hidden
        ],
        inventory.splits,
        estimates,
        _stranded(estimates),
        [note for note in dict.fromkeys(notes) if note.about not in hidden],
        errors,
    )


def _quantities(demand: Demand) -> dict[str, str]:
    names = sorted(demand.requests.keys() - {"pods"}, key=lambda name: (name not in ("cpu", "memory"), name))
    return {name: format_amount(name, demand.requests[name]) for name in names}


def _stranded(estimates: Sequence[Estimate]) -> list[Name]:
    refusals = [{each.demand for each in estimate.unschedulable} for estimate in estimates]
    candidates = dict.fromkeys(each.demand for estimate in estimates for each in estimate.unschedulable)
    return [
        demand.name
        for demand in candidates
        if all(
            # A shape that a DaemonSet does not select is no home for it either.
            demand in refused or (demand.wanted.per_node and demand not in estimate.per_node)
            for estimate, refused in zip(estimates, refusals, strict=True)
        )
    ]
