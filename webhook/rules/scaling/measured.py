"""The resources that an autoscaler measures, however its kind and version write them."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.kube.kinds import HORIZONTAL_POD_AUTOSCALER, SCALED_OBJECT
from webhook.kube.paths import Path
from webhook.kube.schema import ANY, INTEGER, STRING, Schema
from webhook.kube.values import Object, dig, items, mapping, mappings, text
from webhook.rules.model import Reads, Subject

# An autoscaling/v1 object keeps here the metrics that it has no field for.
_V1_METRICS = "autoscaling.alpha.kubernetes.io/metrics"
_LONGEST_ANNOTATION = 1 << 16
_SOURCE: dict[str, Schema] = {"name": STRING, "target": {"type": STRING, "averageValue": ANY}}
METRIC_FIELDS: Reads = {
    HORIZONTAL_POD_AUTOSCALER: {
        "metadata": {"annotations": {_V1_METRICS: STRING}},
        "spec": {
            "targetCPUUtilizationPercentage": INTEGER,
            "metrics": [
                {"type": STRING, "resource": _SOURCE, "containerResource": {**_SOURCE, "container": STRING}}
            ],
        },
    },
    SCALED_OBJECT: {"spec": {"triggers": [{"type": STRING, "metricType": STRING, "metadata": ANY}]}},
}


class Metric(NamedTuple):
    """A measure of a resource of the pods."""

    path: Path
    resource: str
    # Empty for the whole pod.
    container: str
    # Its target is a share of the request.
    is_utilization: bool


def metrics_of(autoscaler: Subject) -> Sequence[Metric]:
    return autoscaler.view(_read_metrics)


def _read_metrics(autoscaler: Subject) -> tuple[Metric, ...]:
    if autoscaler.kind == SCALED_OBJECT:
        found = _keda_metrics(autoscaler.spec)
    elif autoscaler.api_version == "autoscaling/v1":
        found = _v1_metrics(autoscaler)
    else:
        found = _v2_metrics(autoscaler.spec)
    # A metric that is written twice has one fault.
    return tuple({metric[1:]: metric for metric in found if metric.resource}.values())


def _keda_metrics(spec: Object) -> Iterator[Metric]:
    for path, trigger in resource_triggers(spec):
        container = text(dig(trigger, "metadata", "containerName"))
        yield Metric(path, trigger["type"], container, metric_type(trigger) == "Utilization")


def resource_triggers(spec: Object) -> Iterator[tuple[Path, Object]]:
    for index, trigger in mappings(spec.get("triggers")):
        if trigger.get("type") in ("cpu", "memory"):
            yield ("spec", "triggers", index), trigger


def metric_type(trigger: Object) -> object:
    """KEDA before 2.18 also takes it from the trigger's metadata."""
    return dig(trigger, "metadata", "type") or trigger.get("metricType")


def _v2_metrics(spec: Object) -> Iterator[Metric]:
    if not spec.get("metrics"):
        yield Metric(("spec", "metrics"), "cpu", "", is_utilization=True)
    for index, source in _resource_sources(spec.get("metrics")):
        # The controller takes an averageValue wherever there is one, whatever the type says.
        target = mapping(source.get("target"))
        is_utilization = target.get("type") == "Utilization" and target.get("averageValue") is None
        yield Metric(
            ("spec", "metrics", index),
            text(source.get("name")),
            text(source.get("container")),
            is_utilization,
        )


def _v1_metrics(autoscaler: Subject) -> Iterator[Metric]:
    path = ("metadata", "annotations", _V1_METRICS)
    try:
        others = items(json.loads(text(dig(autoscaler.body, *path))[:_LONGEST_ANNOTATION] or "[]"))
    except (ValueError, RecursionError):  # The API server ignores it too.
        others = []
    if not others or autoscaler.spec.get("targetCPUUtilizationPercentage") is not None:
        yield Metric(("spec", "targetCPUUtilizationPercentage"), "cpu", "", is_utilization=True)
    for _, source in _resource_sources(others):
        is_utilization = source.get("targetAverageUtilization") is not None
        yield Metric(path, text(source.get("name")), text(source.get("container")), is_utilization)


def _resource_sources(metrics: object) -> Iterator[tuple[int, Object]]:
    for index, metric in mappings(metrics):
        if metric.get("type") == "Resource":
            yield index, mapping(metric.get("resource")) | {"container": ""}
        elif metric.get("type") == "ContainerResource":
            yield index, mapping(metric.get("containerResource"))
