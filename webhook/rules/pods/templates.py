"""Which pod templates these rules judge, and at how many replicas."""

from collections.abc import Iterator, Sequence
from decimal import Decimal

from webhook.capacity.workloads import Workload
from webhook.kube.kinds import BALANCER, POD
from webhook.kube.quantity import NANO, format_amount, scheduler_units
from webhook.kube.schema import Schema
from webhook.kube.values import dig, integer
from webhook.rules.facts import Facts
from webhook.rules.model import Related, Stage, Subject
from webhook.rules.scaling.counts import MOST_BALANCER_TARGETS, at_replicas, fewest, placement_of
from webhook.rules.scaling.scalers import scalers_in
from webhook.rules.scaling.subresource import scale_field
from webhook.rules.scaling.targets import find_target

# A template with no containers is passed over, so a rule that reads nothing of them declares this.
HAS_CONTAINERS: Schema = {"spec": {"containers": [{}]}}


def templates(subject: Subject, facts: Facts) -> Sequence[Workload]:
    """None of a child, whose controller is judged in its place, or of an object that makes no more pods."""
    return facts.once(_templates, subject)


def _templates(subject: Subject, facts: Facts) -> Sequence[Workload]:
    found = () if subject.is_deleting or facts.is_child(subject) else facts.workloads(subject)
    return [each for each in found if each.pod_spec.get("containers") and not each.wanted.is_finished]


def role(workload: Workload) -> tuple[str, ...]:
    """Tells the templates of one object apart, wherever they stand in a list."""
    return tuple(step for step in workload.template_path if isinstance(step, str))


def to_be_admitted(subject: Subject, facts: Facts) -> Sequence[Workload]:
    """The same, but no Pod that the API server has let in, or will itself refuse."""
    if subject.kind == POD and (facts.stage is not Stage.CHECK or subject.is_update):
        return ()
    return templates(subject, facts)


def stored_workloads(facts: Facts) -> Iterator[Subject]:
    listing = facts.list(facts.workload_kinds.kinds - {POD})
    return (each for each in listing.items if templates(each, facts))


def as_scaled(subject: Subject, facts: Facts) -> tuple[Sequence[Workload], tuple[Related, ...]]:
    """The templates at the count that its scalers leave it with, and those scalers if that is not its own."""
    own, least = templates(subject, facts), fewest(subject, facts)
    if not (own and least.set_by):
        # A Deployment that a Rollout takes over from is left with no pods.
        return (own if not own or any(each.wanted.pods for each in least.workloads) else least.workloads), ()
    pods, fewest_pods = (sum(each.wanted.pods for each in found) for found in (own, least.workloads))
    is_exact = least.is_pinned or least.set_by[-1].kind == BALANCER
    if pods < fewest_pods or (pods > fewest_pods and is_exact):
        return least.workloads, least.set_by
    if (integer(dig(subject.body, *scale_field(subject.kind, facts))) or 0) > least.ceiling:
        minimum = least.set_by[0]
        maximum = minimum._replace(path=("spec", str(minimum.path[-1]).replace("min", "max")))
        return at_replicas(subject, least.ceiling, facts), (maximum,)
    return own, ()


def refusal(subject: Subject, facts: Facts) -> str:
    """Ends the problem of a pod that cannot get in. A stored fault is told again to whoever scales up."""
    old = subject.old and sum(each.wanted.pods for each in facts.workloads(subject.old))
    if old and sum(each.wanted.pods for each in facts.workloads(subject)) > old:
        return "so the API server refuses the pods that this adds"
    return "so the API server refuses the pod"


def under_scale(target: Subject, replicas: int, facts: Facts) -> Iterator[tuple[Subject, Sequence[Workload]]]:
    """A workload with its templates at this count, or each target of a Balancer at its share of it."""
    if target.kind != BALANCER:
        yield target, at_replicas(target, replicas, facts)
    elif shares := placement_of(target, replicas):
        for scaler in scalers_in(target):
            if isinstance(found := find_target(scaler, facts), Subject):
                yield found, at_replicas(found, shares[int(scaler.path[2])], facts)


def driven(scaler: Subject, facts: Facts) -> Iterator[Subject]:
    """The workloads whose count a scaler sets, be it through a Balancer."""
    for target in _targets(scaler, facts):
        below = _targets(target, facts) if target.kind == BALANCER else (target,)
        yield from (each for each in below if each.kind in facts.workload_kinds)


def _targets(scaler: Subject, facts: Facts) -> Iterator[Subject]:
    found = (find_target(each, facts) for each in scalers_in(scaler)[:MOST_BALANCER_TARGETS])
    return (each for each in found if isinstance(each, Subject))


def shown(resource: str, nanos: int) -> str:
    """An amount as a quantity, exact even where it is a fraction of a byte."""
    if nanos % NANO and resource != "cpu":
        # As it was most likely written: 0.3Gi.
        for suffix, size in (("Gi", NANO << 30), ("Mi", NANO << 20)):
            if nanos * 1000 % size == 0:
                return f"{Decimal(nanos * 1000 // size) / 1000}{suffix}"
    unit = "cpu" if nanos % NANO else resource
    return format_amount(unit, scheduler_units(unit, nanos))
