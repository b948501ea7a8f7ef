"""Whether the pods allow what an autoscaler measures."""

from collections.abc import Iterable, Iterator, Sequence

from webhook.capacity.requests import is_sidecar
from webhook.capacity.workloads import Workload
from webhook.kube import kinds
from webhook.kube.differences import Difference
from webhook.kube.kinds import SCALED_OBJECT, WORKLOAD
from webhook.kube.paths import Path
from webhook.kube.quantity import parse_quantity
from webhook.kube.schema import ANY, STRING, Schema, merge
from webhook.kube.selectors import selects
from webhook.kube.values import Object, dig, mapping, mappings, text
from webhook.kube.workloads import POD_QUANTITIES
from webhook.objects.reader import Coverage
from webhook.objects.updates import changes_of
from webhook.objects.workload_ref import rollouts_referring_to
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.model import Handling, Harm, Reads, Subject, Violation
from webhook.rules.pods import admitted
from webhook.rules.reads import combine
from webhook.rules.scaling.measured import METRIC_FIELDS, Metric, metric_type, metrics_of, resource_triggers
from webhook.rules.scaling.scalers import (
    AUTOSCALER_FIELDS,
    AUTOSCALERS,
    SCALER_FIELDS,
    autoscalers_of,
    is_paused,
    scalers_in,
    scalers_of,
)
from webhook.rules.scaling.sharers import sharers_of
from webhook.rules.scaling.targets import find_target
from webhook.text import did_you_mean, listed, plain, quote

_EXAMPLE_REQUESTS = {"cpu": "100m", "memory": "128Mi"}

_CONTAINERS: Schema = {
    "containers": [{"name": STRING}],
    "initContainers": [{"name": STRING, "restartPolicy": ANY}],
}

READS: Reads = combine([AUTOSCALER_FIELDS, METRIC_FIELDS])
CONSULTS: Reads = {
    WORKLOAD: {"spec": merge(POD_QUANTITIES, _CONTAINERS)},
    kinds.BALANCER: SCALER_FIELDS[kinds.BALANCER],
    **admitted.CONSULTS,
}


def affected(subject: Subject, facts: Facts) -> Iterator[Subject]:
    if subject.kind == kinds.LIMIT_RANGE:
        yield from facts.list(AUTOSCALERS).items
    elif subject.kind in facts.workload_kinds.scalable or subject.kind == kinds.BALANCER:
        scalers = scalers_of(subject, facts).items
        for scaler in scalers:
            above = (scaler,) if scaler.is_autoscaler else scalers_of(scaler.holder, facts, AUTOSCALERS).items
            yield from (each.holder for each in above)
        # One that has an autoscaler of its own is no stranger to the others.
        for sharer in () if any(each.is_autoscaler for each in scalers) else sharers_of(subject, facts):
            yield from (each.holder for each in autoscalers_of(sharer, facts))
        for rollout in rollouts_referring_to(subject, facts):
            yield from affected(rollout, facts)


def _measuring(written: Subject, facts: Facts) -> Iterable[Subject]:
    """An update of nothing but containers' amounts concerns only those that measure such a resource."""
    changes = changes_of(written) if written.is_update else []
    if not (changes and all(map(_is_of_a_containers_amount, changes))):
        return affected(written, facts)
    resources = {each.path[-1] for each in changes if not _only_resizes(each)}
    found = affected(written, facts)
    return (each for each in found if any(metric.resource in resources for metric in metrics_of(each)))


def _is_of_an_amount(change: Difference) -> bool:
    return change.path[-3:-1] in (("resources", "requests"), ("resources", "limits"))


def _is_of_a_containers_amount(change: Difference) -> bool:
    """One for the whole pod also changes how the others are counted."""
    is_readable = all(each is None or parse_quantity(each) is not None for each in (change.old, change.new))
    is_a_containers = change.path[-5:-4] in (("containers",), ("initContainers",))
    return is_a_containers and _is_of_an_amount(change) and is_readable


def _only_resizes(change: Difference) -> bool:
    """A metric needs a request of any size but 0, so going from 100m to 200m changes nothing for it."""
    return _is_of_an_amount(change) and bool(parse_quantity(change.old) and parse_quantity(change.new))


@rule(
    "scale-metrics",
    Harm.SCALING,
    reads=READS,
    consults=CONSULTS,
    affected=_measuring,
    is_harmless=_only_resizes,
    ignores_counts=True,
)
def scale_metrics(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """An autoscaler whose metric its target's pods cannot give.

    Utilization is usage divided by the request, so every container and sidecar needs a request for that
    resource. A limit or a LimitRange's default supplies one, and plain init containers do not count. An
    autoscaler with no `metrics` measures CPU utilization. A `ContainerResource` metric needs only its own
    container, which must exist. With one metric missing an autoscaler never scales down, and with all of
    them missing it does nothing. A sidecar that a webhook injects is not seen. A KEDA `cpu` or `memory`
    trigger has no default `metricType`. A paused ScaledObject measures nothing, and passes. The pods of
    another workload that the target's selector matches need the request too, which only warns.
    """
    if is_paused(subject):
        return
    if subject.kind == SCALED_OBJECT:
        yield from _untyped_triggers(subject)
    metrics = metrics_of(subject)
    if not any(metric.is_utilization or metric.container for metric in metrics):
        return
    for target in _measured(subject, facts):
        yield from _among_strangers(metrics, target, facts)
        for workload in (each for each in facts.workloads(target) if each.wanted.is_measured):
            pod = admitted.admitted_pod(workload, facts)
            containers = _running_containers(pod.spec)
            for metric in metrics if containers else ():
                if metric.container and metric.container not in containers:
                    yield _no_container(metric, target, workload, list(containers))
                elif pod.coverage is not Coverage.BLIND and (
                    lacking := _lacking(metric, pod.spec, containers)
                ):
                    yield _no_request(
                        metric, target, workload, pod, {name: containers[name][0] for name in lacking}
                    )


def _untyped_triggers(scaled_object: Subject) -> Iterator[Violation]:
    for path, trigger in resource_triggers(scaled_object.spec):
        written = metric_type(trigger)
        if written in (None, "", "Value"):
            has = f"the metricType {quote(written)}" if written else "no metricType"
            yield Violation(
                (*path, "metricType"),
                f"the {trigger['type']} trigger has {has}, so KEDA cannot build its scaler",
                "set metricType to Utilization or AverageValue",
                key=("metricType", trigger["type"]),
            )


def _measured(autoscaler: Subject, facts: Facts) -> Iterator[Subject]:
    """The workloads whose pods it measures: its target, or that Balancer's targets."""
    for scaler in scalers_in(autoscaler):
        target = find_target(scaler, facts)
        if isinstance(target, Subject) and target.kind == kinds.BALANCER:
            below = (find_target(each, facts) for each in scalers_in(target))
            yield from (each for each in below if isinstance(each, Subject))
        elif isinstance(target, Subject):
            yield target


def _among_strangers(metrics: Sequence[Metric], target: Subject, facts: Facts) -> Iterator[Violation]:
    """Missing requests in the pods of other workloads that the target's selector matches."""
    selector = facts.wiring(target).selector
    if not selector:
        return
    for stranger in sharers_of(target, facts):
        # A Rollout and its workloadRef have one template, and a second autoscaler is `scale-conflict`'s.
        if stranger.name in facts.wiring(target).names or autoscalers_of(stranger, facts):
            continue
        for workload in facts.workloads(stranger):
            if workload.workload_ref or not selects(selector, workload.labels()):
                continue
            pod = admitted.admitted_pod(workload, facts)
            if pod.coverage is Coverage.BLIND or dig(pod.spec, "resources"):
                continue
            for metric in metrics:
                if lacking := _without_request(metric, pod.spec):
                    yield _stranger_fault(metric, target, stranger, workload, pod, lacking)


def _without_request(metric: Metric, spec: Object) -> dict[str, Path]:
    """A request of 0 will do here, since the target's own pods add to the total."""
    return {
        name: path
        for name, (path, requests) in _running_containers(spec).items()
        if metric.is_utilization and metric.container in ("", name) and requests.get(metric.resource) is None
    }


def _stranger_fault(
    metric: Metric,
    target: Subject,
    stranger: Subject,
    workload: Workload,
    pod: admitted.AdmittedPod,
    lacking: dict[str, Path],
) -> Violation:
    fault = _no_request(metric, stranger, workload, pod, lacking)
    return fault._replace(
        problem=f"the selector of {target.title} also matches the pods of {stranger.title}; {fault.problem}",
        remedy=f"select on a label that only its own pods have, or {fault.remedy}",
        handling=Handling.ADVISORY,
        related=(*fault.related, target.at("spec", "selector")),
    )


def _running_containers(spec: Object) -> dict[str, tuple[Path, Object]]:
    """By name, the path and requests of each container that runs for the pod's whole life."""
    return {
        text(container.get("name")): ((field, index), container["resources"]["requests"])
        for field in ("containers", "initContainers")
        for index, container in mappings(spec[field])
        if field == "containers" or is_sidecar(container)
    }


def _lacking(metric: Metric, spec: Object, containers: dict[str, tuple[Path, Object]]) -> list[str]:
    """The containers for whose missing request the utilization cannot be worked out."""
    if not metric.is_utilization:
        return []
    names = [metric.container] if metric.container else list(containers)
    requests = {name: containers[name][1].get(metric.resource) for name in names}
    pod_level = (
        {}
        if metric.container
        else mapping(dig(spec, "resources", "limits")) | mapping(dig(spec, "resources", "requests"))
    )
    if not any(map(parse_quantity, (pod_level.get(metric.resource), *requests.values()))):
        return names  # A total of 0 cannot be divided by.
    # With any pod-level resources, the controller takes the pod's total.
    return [] if pod_level else [name for name in names if requests[name] is None]


def _no_container(metric: Metric, target: Subject, workload: Workload, names: Sequence[str]) -> Violation:
    return Violation(
        metric.path,
        f"{target.title} runs no container {quote(metric.container)}{did_you_mean(metric.container, names)}, "
        f"so the autoscaler cannot scale on its {plain(metric.resource)}",
        f"name a container that it runs: {listed(map(quote, names), 'or')}",
        key=(target.name, metric.container, metric.resource),
        related=(target.at(*workload.pod_path, "containers"),),
    )


def _no_request(
    metric: Metric, target: Subject, workload: Workload, pod: admitted.AdmittedPod, lacking: dict[str, Path]
) -> Violation:
    resource, is_unseen = plain(metric.resource), pod.coverage is not Coverage.WHOLE
    who = f"{listed(map(quote, lacking))} of {target.title}"
    who = f"container {who} has" if len(lacking) == 1 else f"containers {who} have"
    return Violation(
        metric.path,
        f"{resource} utilization is usage divided by the request, and {who} no {resource} request, "
        f"so the autoscaler cannot scale on it{admitted.UNLESS_DEFAULTED if is_unseen else ''}",
        f"set resources.requests.{resource} there, such as {_EXAMPLE_REQUESTS.get(resource, 1)}, "
        "or use an AverageValue target",
        key=(target.name, metric.container, metric.resource),
        handling=Handling.ADVISORY.when(is_unseen),
        related=(
            target.at(*workload.pod_path, *next(iter(lacking.values())), "resources"),
            *(each.at("spec", "limits") for each in pod.limit_ranges),
        ),
    )
