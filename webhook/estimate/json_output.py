"""A forecast for scripts."""

from collections.abc import Iterator

from webhook.estimate.demand import Name
from webhook.estimate.estimation import Estimate
from webhook.estimate.existing import Unschedulable
from webhook.estimate.forecast import Forecast, Row, Total, quantities
from webhook.estimate.scaling import Split
from webhook.kube.quantity import format_amount
from webhook.kube.values import Object
from webhook.output.json_report import encode, errors


def render(forecast: Forecast) -> Iterator[str]:
    document = {
        "workloads": [_workload(row, forecast.has_cluster) for row in forecast.rows],
        "namespaces": [_total(total) for total in forecast.totals],
        "balancers": [_balancer(split) for split in forecast.splits],
        "estimates": [_estimate(estimate) for estimate in forecast.estimates],
        "notCreated": [_pods(each) for each in forecast.refused],
        "notCreatedAtMax": [_pods(each) for each in forecast.refused_at_most],
        "notModelled": [
            {"what": note.what, **(_named(note.about) if note.about else {})} for note in forecast.notes
        ],
        "passedOver": forecast.passed_over.total(),
        "errors": errors(forecast.errors),
    }
    size = forecast.cluster
    return encode(document | ({"cluster": {"nodes": size.nodes, "fewestNodes": size.fewest}} if size else {}))


def _named(name: Name) -> Object:
    return {"kind": name.kind.name, "namespace": name.namespace, "name": name.name}


def _workload(row: Row, has_cluster: bool) -> Object:
    fields = _named(row.name) | {"replicas": row.replicas, "requests": quantities(row.requests)}
    if row.most is not None:
        fields["maxReplicas"] = row.most
    if row.template:
        fields["template"] = row.template
    if row.per_node:
        fields["perNode"] = True
    if has_cluster:
        fields |= {"scheduled": row.scheduled, "pending": row.pending}
    return fields


def _total(total: Total) -> Object:
    return {
        "namespace": total.namespace,
        "pods": total.now["pods"],
        "requests": quantities(total.now),
        "podsAtMax": total.at_most["pods"],
        "requestsAtMax": quantities(total.at_most),
    }


def _pods(some: Unschedulable) -> Object:
    return _named(some.demand.name) | {"pods": some.pods, "reason": some.reason}


def _balancer(split: Split) -> Object:
    placed, missing, overflow = split.placement
    fields = {"namespace": split.name.namespace, "name": split.name.name}
    stuck = {target: share.stuck for target, share in split.balancer.shares.items() if share.stuck}
    return {**fields, "placement": placed, "missing": missing, "overflow": overflow} | (
        {"stuck": stuck} if stuck else {}
    )


def _estimate(estimate: Estimate) -> Object:
    return {
        "shape": estimate.shape,
        "nodes": estimate.nodes,
        "nodesAtMax": estimate.nodes_at_most,
        "lowerBound": estimate.lower_bound,
        "unschedulable": [_pods(each) for each in estimate.unschedulable],
        "unschedulableAtMax": [_pods(each) for each in estimate.unschedulable_at_most],
        "upcoming": estimate.upcoming,
        "podsOnExistingNodes": estimate.pods_on_existing,
        "podsOnNewNodes": estimate.pods_on_new,
        "resources": {
            name: {field: format_amount(name, amount) for field, amount in fill._asdict().items()}
            for name, fill in estimate.fill.items()
        },
        "binds": estimate.binds,
    }
