"""The objects that scale a workload, read into one shape."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from webhook.capacity.replicas import pod_count
from webhook.kube.balancers import BALANCER_FIELDS
from webhook.kube.kinds import (
    BALANCER,
    HORIZONTAL_POD_AUTOSCALER,
    SCALED_OBJECT,
    VERTICAL_POD_AUTOSCALER,
    Kind,
)
from webhook.kube.paths import Path
from webhook.kube.schema import INTEGER, STRING, Schema
from webhook.kube.values import Object, dig, mapping, mappings, text
from webhook.objects.lookups import Targeting
from webhook.objects.reader import Coverage
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Related, Subject

AUTOSCALERS = frozenset((HORIZONTAL_POD_AUTOSCALER, SCALED_OBJECT))
SCALERS = AUTOSCALERS | {BALANCER}

_TRANSFER = "scaledobject.keda.sh/transfer-hpa-ownership"
_KEDA_MOST_REPLICAS = 100
_REFERENCE: Schema = {"apiVersion": STRING, "kind": STRING, "name": STRING}
AUTOSCALER_FIELDS: Reads = {
    HORIZONTAL_POD_AUTOSCALER: {
        "spec": {"scaleTargetRef": _REFERENCE, "minReplicas": INTEGER, "maxReplicas": INTEGER}
    },
    SCALED_OBJECT: {
        "metadata": {"annotations": {_TRANSFER: STRING}},
        "spec": {
            "scaleTargetRef": _REFERENCE,
            "minReplicaCount": INTEGER,
            "maxReplicaCount": INTEGER,
            "advanced": {"horizontalPodAutoscalerConfig": {"name": STRING}},
        },
    },
}
SCALER_FIELDS: Reads = {**AUTOSCALER_FIELDS, BALANCER: BALANCER_FIELDS}
VERTICAL_FIELDS: Reads = {VERTICAL_POD_AUTOSCALER: {"spec": {"targetRef": _REFERENCE}}}


class Scaler(NamedTuple):
    """An autoscaler, one target of a Balancer, or a VerticalPodAutoscaler."""

    holder: Subject
    # Of its reference to the workload.
    path: Path
    api_version: str
    # As written, so perhaps in lower case, or wrong.
    kind: Kind
    name: str

    @property
    def is_autoscaler(self) -> bool:
        return self.holder.kind in AUTOSCALERS

    @property
    def related(self) -> Related:
        return self.holder.at(*self.path)

    @property
    def minimum_path(self) -> tuple[str, str]:
        return "spec", "minReplicaCount" if self.holder.kind == SCALED_OBJECT else "minReplicas"

    @property
    def maximum_path(self) -> tuple[str, str]:
        return "spec", "maxReplicaCount" if self.holder.kind == SCALED_OBJECT else "maxReplicas"

    @property
    def minimum(self) -> int:
        """Of an autoscaler. At least 1, since a workload at 0 has no pod to judge."""
        return max(1, pod_count(dig(self.holder.body, *self.minimum_path), 1))

    @property
    def maximum(self) -> int:
        default = _KEDA_MOST_REPLICAS if self.holder.kind == SCALED_OBJECT else 0
        return max(self.minimum, pod_count(dig(self.holder.body, *self.maximum_path), default))

    def drives(self, workload: Subject) -> bool:
        return self.name == workload.name and workload.kind.goes_by(self.kind)


class Scalers(NamedTuple):
    items: Sequence[Scaler]
    coverage: Coverage


def scalers_in(subject: Subject) -> Sequence[Scaler]:
    """None for the autoscaler that KEDA makes: its ScaledObject stands for it."""
    return subject.view(_read_scalers)


def scalers_of(workload: Subject, facts: Facts, kinds: frozenset[Kind] = SCALERS) -> Scalers:
    """The scalers of these kinds that drive this object."""
    return facts.recall(_scalers_of, workload, kinds)


def _scalers_of(workload: Subject, kinds: frozenset[Kind], facts: Facts) -> Scalers:
    listing = facts.list(kinds, Targeting(workload.name))
    found = [scaler for each in listing.items for scaler in scalers_in(each) if scaler.drives(workload)]
    if len(found) > 1:
        taken_over = {_autoscaler_name(each.holder) for each in found if each.holder.kind == SCALED_OBJECT}
        found = [
            each
            for each in found
            if each.holder.kind != HORIZONTAL_POD_AUTOSCALER or each.holder.name not in taken_over
        ]
        found.sort(key=lambda each: (each.holder.kind, each.holder.name))
    return Scalers(found, listing.coverage)


def _read_scalers(subject: Subject) -> tuple[Scaler, ...]:
    controller = subject.controller
    if subject.is_deleting or (controller and controller.is_of(SCALED_OBJECT)):
        return ()
    return tuple(_scaler(subject, path, reference) for path, reference in _references(subject))


def _references(subject: Subject) -> Iterator[tuple[Path, Object]]:
    if subject.kind == BALANCER:
        for index, target in mappings(subject.spec.get("targets")):
            yield ("spec", "targets", index, "scaleTargetRef"), mapping(target.get("scaleTargetRef"))
    else:
        field = "targetRef" if subject.kind == VERTICAL_POD_AUTOSCALER else "scaleTargetRef"
        yield ("spec", field), mapping(subject.spec.get(field))


def _scaler(holder: Subject, path: Path, reference: Object) -> Scaler:
    api_version, kind = text(reference.get("apiVersion")), text(reference.get("kind"))
    if holder.kind == SCALED_OBJECT:
        api_version, kind = api_version or "apps/v1", kind or "Deployment"
    return Scaler(holder, path, api_version, Kind.of(api_version, kind), text(reference.get("name")))


def _autoscaler_name(scaled_object: Subject) -> str:
    """The name of the autoscaler that is this ScaledObject's own, or that it is told to adopt."""
    chosen = text(dig(scaled_object.spec, "advanced", "horizontalPodAutoscalerConfig", "name"))
    adopts = dig(scaled_object.body, "metadata", "annotations", _TRANSFER) == "true"
    return chosen if chosen and adopts else f"keda-hpa-{scaled_object.name}"
