"""Pods that a LimitRange keeps out."""

from collections.abc import Iterable, Iterator

from webhook.capacity.limit_ranges import (
    LIMIT_RANGE_FIELDS,
    RATIO,
    Breach,
    Contradiction,
    breaches,
    contradictions,
    refuses,
)
from webhook.capacity.requests import Container, PodResources
from webhook.capacity.workloads import Workload
from webhook.kube.kinds import LIMIT_RANGE, WORKLOAD
from webhook.kube.paths import Path
from webhook.kube.quantity import NANO
from webhook.kube.schema import ANY, STRING, Schema, merge
from webhook.kube.workloads import POD_QUANTITIES
from webhook.objects.reader import Coverage
from webhook.rules.declare import rule
from webhook.rules.facts import Facts
from webhook.rules.model import Handling, Harm, Reads, Subject, Violation
from webhook.rules.pods import admitted
from webhook.rules.pods.templates import refusal, role, shown, stored_workloads, to_be_admitted
from webhook.text import listed, plain, quote

POD_FIELDS: Schema = merge(
    POD_QUANTITIES,
    {"containers": [{"name": STRING}], "initContainers": [{"name": STRING, "restartPolicy": ANY}]},
)
READS: Reads = {WORKLOAD: {"spec": POD_FIELDS}}
CONSULTS: Reads = {LIMIT_RANGE: LIMIT_RANGE_FIELDS}


def affected(subject: Subject, facts: Facts) -> Iterable[Subject]:
    return stored_workloads(facts)


@rule(
    "limit-range",
    Harm.PODS,
    reads=READS,
    consults=CONSULTS,
    affected=affected,
    idle_without=frozenset({LIMIT_RANGE}),
    ignores_counts=True,
)
def limit_range(subject: Subject, facts: Facts) -> Iterator[Violation]:
    """Pods that a LimitRange refuses, or that its defaults make invalid.

    The workload is stored, and gets no pod. The rule judges the pod that admission would create: a limit
    stands in for a missing request, and then each container, init containers too, gets the LimitRange's
    defaults. It tests `min`, `max` and `maxLimitRequestRatio` for each container and for the pod's totals,
    and finds a default limit that is below a request. Where LimitRanges give different defaults, any of
    them may apply, and a pod that only some refuse is a warning. Whoever tightens a LimitRange is told
    which workloads that breaks, and is never refused.
    """
    listing = admitted.limit_ranges(facts)
    workloads = to_be_admitted(subject, facts)
    if not listing.items:
        if workloads and listing.coverage is Coverage.PARTIAL:
            facts.skip(listing.why)
        return
    # A borrowed template is judged where it is written.
    for workload in (each for each in workloads if not each.is_written_elsewhere):
        pod = admitted.admitted_pod(workload, facts)
        if pod.is_refused:
            yield from _faults(workload, pod, pod.outcomes[0], refusal(subject, facts))
        elif len(pod.ranges) > 1:
            for outcome in [each for each in pod.outcomes if refuses(each, pod.ranges)][:1]:
                faults = _faults(workload, pod, outcome, refusal(subject, facts))
                yield from (_by_chance(each, pod) for each in faults)


def _faults(
    workload: Workload, pod: admitted.AdmittedPod, outcome: PodResources, harm: str
) -> Iterator[Violation]:
    def placed(violation: Violation) -> Violation:
        return violation._replace(
            path=(*workload.pod_path, *violation.path),
            key=(role(workload), violation.key),
            # Renaming a container adds no fault.
            alias=(role(workload), violation.alias),
            # A fault gets worse when its workload begins to want pods.
            size=violation.size + bool(workload.wanted.pods),
        )

    invalid = list(contradictions(outcome))
    yield from (placed(_invalid(each, pod, harm)) for each in invalid)
    told = {(each.container and each.container.path, each.resource) for each in invalid}
    written = {each.path: each for each in outcome.written}
    for source, bounds in zip(pod.limit_ranges, pod.ranges, strict=True):
        for breach in breaches(outcome, bounds):
            place = breach.container.path if breach.container else None
            if (place, breach.bound.resource) not in told:
                yield placed(_breach(breach, written[place] if place else None, source, outcome, pod, harm))


def _breach(
    breach: Breach,
    written: Container | None,
    source: Subject,
    outcome: PodResources,
    pod: admitted.AdmittedPod,
    harm: str,
) -> Violation:
    bound, container, side, amount, _ = breach
    resource, noun = plain(bound.resource), side.removesuffix("s")
    who, each = (f"container {quote(container.name)}", "container") if container else ("the pod", "pod")
    allowed = f"{bound.amount / NANO:g}" if bound.field == RATIO else shown(bound.resource, bound.amount)
    rule = f"the {bound.field} of {allowed} for a {each} in {source.title}"
    is_default = written is not None and bound.resource not in getattr(written, side)
    if amount is None:
        problem = f"{who} has no {resource} {noun}, which {rule} needs"
        remedy = f"set resources.{side}.{resource}"
    else:
        has = f"{who} has a {'default' if is_default else 'total' if not container else ''}".rstrip()
        has = f"{has} {resource} {noun} of {shown(bound.resource, amount)}"
        if bound.field == RATIO:
            request = (container or outcome).requests[bound.resource]
            problem = (
                f"{has}, {amount / request:.4g} times its request of {shown(bound.resource, request)}, "
                f"which is above {rule}"
            )
            remedy = "raise the request or lower the limit"
        else:
            problem = f"{has}, which is {'below' if bound.field == 'min' else 'above'} {rule}"
            remedy = f"set the {noun} to {allowed} or {'more' if bound.field == 'min' else 'less'}"
    # Another LimitRange could give what is missing, or add to the pod's total.
    is_curable = pod.coverage is not Coverage.WHOLE and (
        (amount is None and bound.resource not in getattr(container or outcome, side))
        or (
            container is None
            and bound.field != "max"
            and any(bound.resource not in each.requests for each in outcome.containers)
        )
    )
    return Violation(
        _path(written, side, bound.resource),
        f"{problem}, {harm}{admitted.UNLESS_DEFAULTED if is_curable else ''}",
        f"{remedy}, or change the LimitRange",
        key=(source.name, container and container.name, bound.field, bound.resource),
        alias=(source.name, bound.is_per_pod, bound.field, bound.resource),
        size=breach.excess,
        handling=Handling.ADVISORY.when(is_curable),
        related=(source.at("spec", "limits", bound.position, bound.field),),
    )


def _invalid(fault: Contradiction, pod: admitted.AdmittedPod, harm: str) -> Violation:
    container, name, amount, ceiling, is_pod_level = fault
    resource, has, most = plain(name), shown(name, amount), shown(name, ceiling or 0)
    pairs = zip(pod.limit_ranges, pod.ranges, strict=True)
    sources = [source for source, each in pairs if name in each.defaults.requests]
    titles = listed((each.title for each in sources), "or")
    who = f"container {quote(container.name)}" if container else "the containers"
    remedy = f"set resources.limits.{resource} to {has} or more"
    if container is None:
        problem = f"with the defaults of {titles} {who} request {resource} {has}, above the pod's own {most}"
        remedy = f"raise the pod's {resource} request to {has}, or give each container its own"
    elif is_pod_level:
        problem = f"{titles} gives {who} a default {resource} limit of {has}, above the pod's own {most}"
        remedy = f"set resources.limits.{resource} to {most} or less"
    elif ceiling is None:
        problem = f"{titles} gives {who} a default {resource} request of {has} and no limit, which it needs"
    elif amount > ceiling:
        problem = (
            f"{who} requests {resource} {has}, and {titles} gives it a default limit of {most}, below that"
        )
        if (highest := _highest(name, pod)) is not None and amount > highest:
            problem = f"{problem}, and no limit may be above the max of {shown(name, highest)}"
            remedy = f"set resources.requests.{resource} to {most} or less, or change the LimitRange"
    else:
        problem = f"{who} requests {resource} {has}, and {titles} gives it a different default limit, {most}"
        remedy = f"set resources.limits.{resource} to {has}"
    return Violation(
        (*(container.path if container else ()), "resources"),
        f"{problem}, {harm}",
        remedy,
        key=(container and container.name, name),
        alias=name,
        size=abs(amount - (ceiling or 0)),
        related=tuple(each.at("spec", "limits") for each in sources),
    )


def _highest(resource: str, pod: admitted.AdmittedPod) -> int | None:
    bounds = (bound for each in pod.ranges for bound in each.bounds)
    return min(
        (each.amount for each in bounds if (each.field, each.resource) == ("max", resource)), default=None
    )


def _path(written: Container | None, side: str, resource: str) -> Path:
    if written is None:
        return ("containers",)
    # A request that equals the limit may only be standing in for it.
    is_written = resource in getattr(written, side) and (
        side == "limits" or written.requests[resource] != written.limits.get(resource)
    )
    return (*written.path, "resources", *((side, resource) if is_written else ()))


def _by_chance(violation: Violation, pod: admitted.AdmittedPod) -> Violation:
    return violation._replace(
        problem=f"{violation.problem} on some tries, "
        "as the LimitRanges give different defaults in no fixed order",
        handling=Handling.ADVISORY,
        related=tuple(each.at("spec", "limits") for each in pod.limit_ranges),
    )
