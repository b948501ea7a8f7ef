"""What one pod template asks for, with the rest of its object let go."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from webhook.capacity.constraints import NodeConstraints
from webhook.capacity.neighbours import Neighbour
from webhook.capacity.replicas import Wanted
from webhook.capacity.requests import Amounts, is_extended
from webhook.capacity.stages import running_together
from webhook.capacity.workloads import Workload, WorkloadKind, WorkloadKinds
from webhook.estimate.unmodelled import unmodelled_in
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.owners import owner_references
from webhook.kube.paths import format_path
from webhook.kube.values import Object, dig, text
from webhook.kube.workloads import TEMPLATE_HASH_LABELS
from webhook.rules.pods.admitted import AdmittedPod
from webhook.text import plain


class Name(NamedTuple):
    kind: Kind
    namespace: str
    name: str
    # Tells apart the objects that have only a generateName.
    serial: int = 0

    def __str__(self) -> str:
        return f"{plain(self.kind.name)} {plain(self.namespace)}/{plain(self.name)}"


class Note(NamedTuple):
    """Something that the estimate leaves out, and the object that brings it in."""

    what: str
    about: Name | None = None


@dataclass(eq=False, slots=True)
class Demand:
    name: Name
    of: WorkloadKind
    # The path of its template, where the object has several.
    template: str
    wanted: Wanted
    # The pod as admission would create it.
    pod: AdmittedPod
    requests: Amounts
    constraints: NodeConstraints
    neighbour: Neighbour
    unmodelled: tuple[str, ...]
    # Its pods with every autoscaler at its maximum; None if no autoscaler drives it.
    most: int | None = None
    # How many pods admission lets it have, and why no more; None if that is all that it could want.
    allowed: int | None = None
    refusal: str = ""
    # Its stored pods that have a node, and those that wait for one.
    scheduled: int = 0
    waiting: int = 0
    # The nodes where one of its pods runs, or has run to its end.
    visited: set[str] = field(default_factory=set)
    # With a cluster: a file holds it, and gives it other pods than the stored ones.
    is_from_a_file: bool = False
    is_redeployed: bool = False

    @property
    def pending(self) -> int:
        return max(0, self.wanted.pods - self.scheduled)

    @property
    def existing(self) -> int:
        return self.scheduled + self.waiting

    @property
    def refused(self) -> int:
        """The pods that it wants and that cannot be created."""
        return 0 if self.allowed is None else max(0, self.wanted.pods - self.allowed)

    @property
    def refused_at_most(self) -> int:
        """Likewise with every autoscaler at its maximum."""
        return 0 if self.allowed is None else max(self.refused, (self.most or 0) - self.allowed)

    def to_place(self, at_most: bool) -> int:
        pods = max(self.wanted.pods, self.most or 0) if at_most else self.wanted.pods
        return max(0, min(pods, pods if self.allowed is None else self.allowed) - self.scheduled)

    def has_pods_like(self, other: "Demand") -> bool:
        return (self.requests, self.constraints, self.neighbour) == (
            other.requests,
            other.constraints,
            other.neighbour,
        )

    def want(self, pods: int) -> None:
        self.wanted = self.wanted._replace(pods=pods)


def read_demand(name: Name, workload: Workload, admitted: AdmittedPod, is_one_of_several: bool) -> Demand:
    requests = admitted.resources.on_a_node()
    return Demand(
        name,
        workload.of,
        format_path(workload.variant or workload.template_path) if is_one_of_several else "",
        workload.wanted,
        admitted,
        requests,
        # Many clusters add a toleration for each extended resource that a pod requests.
        workload.constraints().tolerating(filter(is_extended, requests)),
        workload.neighbour(name.namespace),
        tuple(unmodelled_in(workload)),
        workload.wanted.most,
    )


def keep_largest_stage(workloads: Sequence[Workload], demands: Sequence[Demand]) -> None:
    """Of stages that run in turn, count the one with the most devices, else CPU, else memory."""
    stages = running_together(workloads)
    if len(stages) == 1:
        return
    by_path = {each.template_path: demand for each, demand in zip(workloads, demands, strict=True)}

    def size(stage: Sequence[Workload]) -> tuple[int, int, int]:
        total: Counter[str] = Counter()
        for each in stage:
            for resource, amount in by_path[each.template_path].requests.items():
                total["devices" if is_extended(resource) else resource] += amount * each.wanted.pods
        return total["devices"], total["cpu"], total["memory"]

    largest = {each.template_path for each in max(stages, key=size)}
    for path, demand in by_path.items():
        if path not in largest and demand.wanted.pods:
            demand.want(0)
            demand.unmodelled += ("the jobs that run before or after a JobSet's largest stage",)


def controllers_of(name: Name, body: Object, workload_kinds: WorkloadKinds) -> tuple[Name, ...]:
    """The workloads that may stand for this object, the nearest first."""
    owner = next((each for each in owner_references(body) if each.is_controller), None)
    kind = next(filter(owner.is_of, workload_kinds.parents(name.kind)), None) if owner else None
    if owner is None or kind is None:
        return ()
    parent = Name(kind, name.namespace, owner.name)
    # `kubectl get deployments,pods` leaves out the ReplicaSet, whose name is its owner's plus a hash.
    for grandparent, label in TEMPLATE_HASH_LABELS.items() if kind == kinds.REPLICA_SET else ():
        if owner.name.endswith(suffix := "-" + text(dig(body, "metadata", "labels", label))):
            return parent, Name(grandparent, name.namespace, owner.name.removesuffix(suffix))
    return (parent,)
