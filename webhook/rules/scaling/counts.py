"""How many pods a workload runs once its scalers have had their say."""

from collections.abc import Sequence
from operator import attrgetter
from typing import NamedTuple

from webhook.capacity.balancers import Unplaceable, read_balancer
from webhook.capacity.replicas import pod_count
from webhook.capacity.workloads import Workload
from webhook.kube.values import INT32_MAX, dig, items, mapping, text, with_field
from webhook.objects.reader import Coverage
from webhook.objects.workload_ref import is_retired, with_referred_templates
from webhook.rules.facts import Facts
from webhook.rules.model import Related, Subject
from webhook.rules.scaling.scalers import AUTOSCALERS, PIN_PATH, Scaler, scalers_of
from webhook.rules.scaling.subresource import REPLICAS, scale_field

# Far beyond any real Balancer. Past it, a review would be slow for the sake of a warning.
MOST_BALANCER_TARGETS = 2_000


class Fewest(NamedTuple):
    """An object's pod templates, each with the fewest pods that it is left with."""

    workloads: Sequence[Workload]
    # The scalers that decide the count, the nearest first, each at its field. None if the object does.
    set_by: tuple[Related, ...] = ()
    coverage: Coverage = Coverage.WHOLE
    # The maximum of its own autoscaler, if it has one.
    ceiling: int = INT32_MAX

    @property
    def is_pinned(self) -> bool:
        """A paused ScaledObject sets the count."""
        return bool(self.set_by) and self.set_by[-1].path == PIN_PATH


def fewest(subject: Subject, facts: Facts) -> Fewest:
    """Its autoscaler's minimum but at least 1, else KEDA's pause, else its Balancer share, else its own."""
    return facts.once(_fewest, subject)


def _fewest(subject: Subject, facts: Facts) -> Fewest:
    own = facts.workloads(subject)
    if subject.kind not in facts.workload_kinds.scalable:
        return Fewest(own)
    if is_retired(subject, facts):
        return Fewest(at_replicas(subject, 0, facts))
    scalers, coverage = scalers_of(subject, facts)
    if autoscaler := _lowest_autoscaler(scalers):
        if not (autoscaler.raises_zero or any(workload.wanted.pods for workload in own)):
            return Fewest(own)
        minimum = autoscaler.holder.at(*autoscaler.minimum_path)
        return Fewest(
            at_replicas(subject, autoscaler.minimum, facts), (minimum,), coverage, autoscaler.maximum
        )
    return _placed(subject, scalers[0], coverage, facts) if scalers else Fewest(own, (), coverage)


def ceiling(subject: Subject, facts: Facts) -> int:
    """No scaler gives it more replicas than this. 0 if it has none."""
    if subject.kind not in facts.workload_kinds.scalable:
        return 0
    scalers = scalers_of(subject, facts).items
    autoscaler = _lowest_autoscaler(scalers)
    return autoscaler.maximum if autoscaler else INT32_MAX if scalers else 0


def at_replicas(subject: Subject, replicas: int, facts: Facts) -> Sequence[Workload]:
    """The object's pod templates, as they would be if it were scaled to this."""
    path = scale_field(subject.kind, facts)
    if dig(subject.body, *path) == replicas:
        return facts.workloads(subject)
    body = with_field(subject.body, path, replicas)
    return with_referred_templates(facts.workload_kinds.read(subject.kind, body), facts)


def _lowest_autoscaler(scalers: Sequence[Scaler]) -> Scaler | None:
    """One that runs overrides the count at which KEDA has paused."""
    found = [each for each in scalers if each.is_autoscaler] or [
        each for each in scalers if each.pin is not None
    ]
    return found[0] if len(found) == 1 else min(found, key=attrgetter("minimum"), default=None)


def _placed(subject: Subject, target: Scaler, coverage: Coverage, facts: Facts) -> Fewest:
    balancer = target.holder
    set_by, replicas = [balancer.at(*REPLICAS)], pod_count(dig(balancer.body, *REPLICAS), 0)
    above = scalers_of(balancer, facts, AUTOSCALERS)
    autoscaler = _lowest_autoscaler(above.items)
    if autoscaler and (replicas or autoscaler.raises_zero):
        replicas = autoscaler.minimum
        set_by.append(autoscaler.holder.at(*autoscaler.minimum_path))
    placement = facts.once(_placement, balancer, replicas)
    if placement is None:
        return Fewest(facts.workloads(subject), tuple(set_by), Coverage.BLIND)
    share = placement[int(target.path[2])]
    return Fewest(at_replicas(subject, share, facts), tuple(set_by), max(coverage, above.coverage))


def _placement(balancer: Subject, replicas: int, facts: Facts) -> list[int] | None:
    return placement_of(balancer, replicas)


def placement_of(subject: Subject, replicas: int) -> list[int] | None:
    """The replicas of each target, in their order. None if the controller could not place them."""
    targets = items(subject.spec.get("targets"))
    if len(targets) > MOST_BALANCER_TARGETS:
        return None
    try:
        placed = read_balancer(subject.body)._replace(replicas=replicas).place().replicas
    except Unplaceable:
        return None
    return [placed.get(text(mapping(target).get("name")), 0) for target in targets]
