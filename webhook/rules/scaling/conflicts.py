"""Scalers that work against each other."""

from collections.abc import Iterator, Sequence

from webhook.kube.kinds import BALANCER, VERTICAL_POD_AUTOSCALER, WORKLOAD
from webhook.kube.schema import STRING
from webhook.kube.values import Object, dig, items, mappings, text
from webhook.objects.reader import Absent
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.model import Harm, Reads, Stage, Subject, Violation
from webhook.rules.reads import combine
from webhook.rules.scaling import metrics
from webhook.rules.scaling.measured import metrics_of
from webhook.rules.scaling.scalers import (
    SCALER_FIELDS,
    SCALERS,
    VERTICAL_FIELDS,
    Scaler,
    autoscalers_of,
    is_paused,
    scalers_in,
    scalers_of,
)
from webhook.rules.scaling.sharers import sharers_of
from webhook.rules.scaling.targets import find_target
from webhook.text import listed, plain, quote

_POLICY_FIELDS: Reads = {
    VERTICAL_POD_AUTOSCALER: {
        "spec": {
            "updatePolicy": {"updateMode": STRING},
            "resourcePolicy": {
                "containerPolicies": [
                    {"containerName": STRING, "mode": STRING, "controlledResources": [STRING]}
                ]
            },
        }
    }
}
READS: Reads = combine([SCALER_FIELDS, metrics.READS, VERTICAL_FIELDS, _POLICY_FIELDS])
CONSULTS: Reads = {**READS, WORKLOAD: {"spec": {"containers": [{"name": STRING}]}}}

_EVERY_SCALER = SCALERS | {VERTICAL_POD_AUTOSCALER}
_VERTICAL_DEFAULT = ("cpu", "memory")


def affected(subject: Subject, facts: Facts) -> Iterator[Subject]:
    """A workload can make two autoscalers share pods. A scaler's write finds its conflicts by itself."""
    if subject.kind in facts.workload_kinds.scalable:
        autoscaler = next((each for each in scalers_of(subject, facts).items if each.is_autoscaler), None)
        if autoscaler and sharers_of(subject, facts):
            yield autoscaler.holder


@rule("scale-conflict", Harm.SCALING, reads=READS, consults=CONSULTS, affected=affected, ignores_counts=True)
def scale_conflict(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """Two scalers that drive one workload or the same pods, or that undo each other.

    Of two autoscalers on the same pods, at least one stops with `AmbiguousSelector`. A Balancer and another
    scaler keep overwriting each other's count. A VerticalPodAutoscaler that is not `Off` rewrites the
    request that a utilization target is measured against, so the two chase each other. An autoscaler on the
    Balancer itself is no rival, and neither is the autoscaler that KEDA makes or is told to adopt.
    A paused ScaledObject has no autoscaler.
    """
    if is_paused(subject):
        return
    for scaler in scalers_in(subject):
        found = find_target(scaler, facts)
        # At admission the target may be just late, and the conflict is this write's doing all the same.
        if found is None or (isinstance(found, Absent) and facts.stage is not Stage.ADMISSION):
            continue
        target = found if isinstance(found, Subject) else _placeholder(scaler)
        drivers = [each for each in scalers_of(target, facts, _EVERY_SCALER).items if each.pin is None]
        if any(subject.is_same(each.holder) for each in drivers):  # Otherwise KEDA has adopted it.
            others = [each for each in drivers if not subject.is_same(each.holder)]
            yield from _with_rivals(scaler, others, target, facts)
            yield from _with_vertical(scaler, others, target, facts)


def _placeholder(scaler: Scaler) -> Subject:
    """Stands for a target that is not at hand, so that its other scalers can be found."""
    return Subject(
        {"metadata": {"name": scaler.name}}, scaler.api_version, scaler.kind, scaler.holder.namespace
    )


def _is_vertical(scaler: Scaler) -> bool:
    return scaler.holder.kind == VERTICAL_POD_AUTOSCALER


def _with_rivals(
    scaler: Scaler, others: Sequence[Scaler], target: Subject, facts: Facts
) -> Iterator[Violation]:
    if _is_vertical(scaler):
        return
    if rivals := [each for each in others if not _is_vertical(each)]:
        has_balancer = any(each.holder.kind == BALANCER for each in (scaler, *rivals))
        yield Violation(
            scaler.path,
            f"{target.title} is also scaled by {listed(each.holder.title for each in rivals)}, so "
            + ("each overwrites the other's count" if has_balancer else "one stops with AmbiguousSelector"),
            "keep one scaler, and point an autoscaler at the Balancer itself"
            if has_balancer
            else "keep one autoscaler, and give it all the metrics",
            key=("workload", target.name),
            size=len(rivals),
            related=tuple(each.related for each in rivals),
        )
    sharers = sharers_of(target, facts) if scaler.is_autoscaler else []
    if pairs := [(each, rival) for each in sharers for rival in autoscalers_of(each, facts)]:
        named = listed(f"{each.title}, which {rival.holder.title} scales" for each, rival in pairs)
        yield Violation(
            scaler.path,
            f"the selector of {target.title} shares pods with that of {named}, "
            "so an autoscaler stops with AmbiguousSelector",
            "give each workload a label that only its own pods have, and select on it",
            key=("pods", target.name),
            size=len(pairs),
            related=(
                *(rival.related for _, rival in pairs),
                *(each.at("spec", "selector") for each in (target, *(sharer for sharer, _ in pairs))),
            ),
        )


def _with_vertical(
    scaler: Scaler, others: Sequence[Scaler], target: Subject, facts: Facts
) -> Iterator[Violation]:
    for other in others:
        vertical, autoscaler = (scaler, other) if _is_vertical(scaler) else (other, scaler)
        if not (_is_vertical(vertical) and autoscaler.is_autoscaler):
            continue
        spec, containers = vertical.holder.spec, _container_names(target, facts)
        mode = text(dig(spec, "updatePolicy", "updateMode"))
        contested = {
            metric.resource: None
            for metric in metrics_of(autoscaler.holder)
            if metric.is_utilization
            and _rewrites(spec, metric.resource, [metric.container] if metric.container else containers)
        }
        if contested and mode != "Off":
            spared = [name for name in _VERTICAL_DEFAULT if name not in contested]
            yield Violation(
                scaler.path,
                f"{vertical.holder.title}, in mode {quote(mode or 'Recreate')}, rewrites the "
                f"{listed(map(plain, contested))} request of {target.title} that {autoscaler.holder.title} "
                "measures utilization against, so the two chase each other",
                'set updateMode: "Off"' + (f", or controlledResources: [{spared[0]}]" if spared else ""),
                key=("vertical", other.holder.kind, other.holder.name),
                size=len(contested),
                related=(other.related,),
            )


def _container_names(target: Subject, facts: Facts) -> list[str]:
    """Those of its pods, or the wildcard if they are unknown."""
    containers = (
        each for pod in facts.workloads(target) for _, each in mappings(pod.pod_spec.get("containers"))
    )
    return [text(container.get("name")) for container in containers] or ["*"]


def _rewrites(spec: Object, resource: str, containers: Sequence[str]) -> bool:
    """Whether a VerticalPodAutoscaler sets this request in any of these containers."""
    written = mappings(dig(spec, "resourcePolicy", "containerPolicies"))
    policies = {text(policy.get("containerName")): policy for _, policy in written}
    if containers == ["*"] and policies:  # The containers that the policies name may be all that there are.
        return all(_controls(policy, resource) for policy in policies.values())
    return any(_controls(policies.get(name) or policies.get("*") or {}, resource) for name in containers)


def _controls(policy: Object, resource: str) -> bool:
    controlled = policy.get("controlledResources")
    return policy.get("mode") != "Off" and resource in (
        _VERTICAL_DEFAULT if controlled is None else items(controlled)
    )
