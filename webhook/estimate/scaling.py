"""The replicas that autoscalers and Balancers give each object, at either end of their range."""

from collections import defaultdict
from collections.abc import Callable, Container, Iterator, Mapping
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from webhook.capacity.balancers import Balancer
from webhook.capacity.placement import Placement, Share
from webhook.capacity.replicas import pod_count
from webhook.estimate.demand import Name, Note
from webhook.kube.kinds import SCALED_OBJECT, Kind
from webhook.kube.values import dig, integer
from webhook.rules.scaling.scalers import Scaler

_NOT_FOUND = "the pods of an autoscaler's target that was not found"
_UNSCALABLE = "the range of an autoscaler whose target has no known scale subresource"


class Split(NamedTuple):
    name: Name
    balancer: Balancer
    placement: Placement


class Range(NamedTuple):
    now: int
    # None unless an autoscaler can raise it.
    most: int | None = None


class Scalable(NamedTuple):
    """What an object says of its own count."""

    replicas: int
    # With a cluster, that of the stored object.
    stored: int | None


class Scaling:
    def __init__(
        self, scalables: Mapping[Name, Scalable], workloads: Container[Name], notes: list[Note]
    ) -> None:
        """Apply the autoscalers first, then the Balancers."""
        self.ranges: dict[Name, Range] = {}
        self._scalables, self._workloads, self._notes = scalables, workloads, notes
        self._kinds: dict[str, set[Kind]] = defaultdict(set)
        for name in scalables:
            self._kinds[name.name].add(name.kind)

    def apply_autoscaler(self, scaler: Scaler, namespace: str) -> None:
        target = self._find(scaler.kind, namespace, scaler.name)
        if target not in self._scalables:
            self._notes.append(Note(_UNSCALABLE if target in self._workloads else _NOT_FOUND, target))
            return
        own, is_keda = self._scalables[target], scaler.holder.kind == SCALED_OBJECT
        if not scaler.is_autoscaler:  # It is paused: at a count, or wherever the target stands.
            held = own.stored if scaler.pin is None else scaler.pin
            if held is not None:
                self.ranges.setdefault(target, Range(held))
            return
        fewest = pod_count(dig(scaler.holder.body, *scaler.minimum_path), 0 if is_keda else 1)
        if not own.replicas and fewest and not is_keda:
            return  # A HorizontalPodAutoscaler leaves a workload that is at 0 alone.
        most = scaler.maximum
        idle = integer(scaler.holder.spec.get("idleReplicaCount"))
        if idle is not None and own.stored == idle:
            self.ranges[target] = Range(idle, max(idle, most))
            return
        # With several autoscalers on one target, take the lowest minimum and the highest maximum.
        if (rival := self.ranges.get(target)) is not None and rival.most is not None:
            fewest, most = min(fewest, rival.now), max(most, rival.most)
        self.ranges[target] = Range(max(fewest, min(own.stored or 0, most)), most)

    def apply_balancers(
        self, balancers: Mapping[Name, Balancer], with_pods: Callable[[Share, Balancer, Name], Share]
    ) -> list[Split]:
        """`with_pods` adds what a cluster shows of a target's pods."""
        splits = {}
        for name in self._parents_first(balancers):
            balancer, targets = balancers[name], dict(self._targets(name, balancers[name]))
            replicas, most = self.ranges.get(name) or Range(balancer.replicas)
            at_most = {} if most is None else balancer._replace(replicas=most).place().replicas
            shares = {key: with_pods(share, balancer, targets[key]) for key, share in balancer.shares.items()}
            balancer = balancer._replace(replicas=replicas, shares=shares)
            splits[name] = Split(name, balancer, balancer.place())
            for key, pods in splits[name].placement.replicas.items():
                if targets[key] in self._scalables:
                    self.ranges[targets[key]] = Range(pods, max(pods, at_most[key]) if at_most else None)
                else:
                    self._notes.append(
                        Note("the pods of a Balancer's target that was not found", targets[key])
                    )
        return [splits[name] for name in balancers]

    def _find(self, written: Kind, namespace: str, name: str) -> Name:
        kind = next((each for each in self._kinds.get(name, ()) if each.goes_by(written)), written)
        return Name(kind, namespace, name)

    def _targets(self, name: Name, balancer: Balancer) -> Iterator[tuple[str, Name]]:
        for key, (kind, workload) in balancer.workloads.items():
            yield key, self._find(kind, name.namespace, workload)

    def _parents_first(self, balancers: Mapping[Name, Balancer]) -> list[Name]:
        """A Balancer can be another's target."""
        graph = {
            name: [target for _, target in self._targets(name, each)] for name, each in balancers.items()
        }
        try:
            return [name for name in TopologicalSorter(graph).static_order() if name in graph][::-1]
        except CycleError as error:
            self._notes.append(Note("Balancers that target each other", error.args[1][0]))
            return list(graph)
