"""What one workload asks for, and what one real pod holds, with the rest of the object let go."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from webhook.capacity.constraints import NodeConstraints
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.neighbours import Neighbour
from webhook.capacity.replicas import Wanted
from webhook.capacity.requests import Amounts, pod_requests
from webhook.capacity.workloads import Workload
from webhook.estimate.unmodelled import unmodelled_in
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.owners import owner_references
from webhook.kube.values import Object, dig, text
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
    wanted: Wanted
    requests: Amounts
    constraints: NodeConstraints
    neighbour: Neighbour
    # The workloads that may stand for this one, the nearest first.
    controllers: tuple[Name, ...]
    unmodelled: tuple[str, ...]
    # Its pods that have a node.
    scheduled: int = 0
    # The nodes where one of its pods runs, or has run to its end.
    visited: set[str] = field(default_factory=set)

    @property
    def pending(self) -> int:
        return max(0, self.wanted.pods - self.scheduled)

    def has_pods_like(self, other: "Demand") -> bool:
        return (self.requests, self.constraints, self.neighbour) == (
            other.requests,
            other.constraints,
            other.neighbour,
        )

    def want(self, pods: int) -> None:
        self.wanted = self.wanted._replace(pods=pods)


class StoredPod(NamedTuple):
    name: Name
    controllers: tuple[Name, ...]
    # Empty until it is scheduled.
    node: str
    phase: str
    created: datetime
    is_terminating: bool
    requests: Amounts
    neighbour: Neighbour

    @property
    def has_ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


def read_demand(name: Name, workload: Workload) -> Demand:
    return Demand(
        name,
        workload.wanted,
        pod_requests(workload.pod_spec),
        workload.constraints(),
        workload.neighbour(name.namespace),
        controllers_of(name, workload.body),
        tuple(unmodelled_in(workload)),
    )


def controllers_of(name: Name, body: Object) -> tuple[Name, ...]:
    owner = next((each for each in owner_references(body) if each.is_controller), None)
    kind = owner and next(filter(owner.is_of, KNOWN_WORKLOADS.parents(name.kind)), None)
    if owner is None or kind is None:
        return ()
    parent = Name(kind, name.namespace, owner.name)
    # `kubectl get deployments,pods` leaves out the ReplicaSet, whose name is the Deployment's plus this.
    suffix = "-" + text(dig(body, "metadata", "labels", "pod-template-hash"))
    if kind == kinds.REPLICA_SET and owner.name.endswith(suffix):
        return parent, Name(kinds.DEPLOYMENT, name.namespace, owner.name.removesuffix(suffix))
    return (parent,)
