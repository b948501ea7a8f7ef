"""A cluster's own pods, and what they leave of each workload to place."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from datetime import datetime
from typing import Any, NamedTuple, TypeVar

from webhook.capacity.constraints import NodeConstraints, read_constraints
from webhook.capacity.neighbours import Neighbour
from webhook.capacity.requests import Amounts, pod_requests
from webhook.capacity.workloads import WorkloadKinds
from webhook.estimate.demand import Demand, Name, Note, controllers_of
from webhook.kube import kinds
from webhook.kube.owners import owner_references
from webhook.kube.values import Object, dig, mapping, text

_T = TypeVar("_T")
# These start a pod's successor only once it is gone, so the two never need room at once.
_REPLACE_IN_PLACE = (kinds.POD, kinds.STATEFUL_SET, kinds.KRUISE_STATEFUL_SET)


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
    # The nodes that it could move to. None if it belongs to its node, as a DaemonSet's does.
    constraints: NodeConstraints | None

    @property
    def has_ended(self) -> bool:
        return self.phase in ("Succeeded", "Failed")


class StoredPods:
    def __init__(self) -> None:
        self.pods: list[StoredPod] = []
        # One copy of what the replicas of a workload have in common.
        self._shared: dict[Hashable, Any] = {}

    def add(self, body: Object, workload_kinds: WorkloadKinds) -> StoredPod:
        metadata, spec = mapping(body.get("metadata")), mapping(body.get("spec"))
        name = Name(kinds.POD, text(metadata.get("namespace")), text(metadata.get("name")))
        requests = pod_requests(spec)
        neighbour = workload_kinds.read(kinds.POD, body)[0].neighbour(name.namespace)
        per_node = (kinds.NODE, kinds.BROADCAST_JOB, *workload_kinds.daemons)
        stays = any(
            owner.is_controller and any(map(owner.is_of, per_node)) for owner in owner_references(body)
        )
        constraints = None if stays else read_constraints(spec | {"nodeName": None})
        pod = StoredPod(
            name,
            controllers_of(name, body, workload_kinds),
            text(spec.get("nodeName")),
            text(dig(body, "status", "phase")),
            datetime.fromisoformat(metadata["creationTimestamp"]),
            bool(metadata.get("deletionTimestamp")),
            self._share(frozenset(requests.items()), requests),
            self._share(neighbour, neighbour),
            self._share(constraints, constraints),
        )
        self.pods.append(pod)
        return pod

    def _share(self, key: Hashable, value: _T) -> _T:
        shared: _T = self._shared.setdefault(key, value)
        return shared


def count_stored_pods(
    pods: Sequence[StoredPod],
    owners: Callable[[StoredPod], Sequence[Demand]],
    as_demand: Callable[[StoredPod], Demand | None],
    notes: list[Note],
) -> list[StoredPod]:
    """Count each pod for one of its `owners`' templates. Returns the pods that the files do not remove."""
    waiting: dict[Demand, list[StoredPod]] = defaultdict(list)
    removed = set[Name]()
    for pod in sorted(pods, key=lambda pod: pod.created):
        if not (templates := owners(pod)):
            continue
        demand = templates[0] if len(templates) == 1 else _likeliest(pod, templates)
        if not pod.node:
            if demand.is_redeployed:
                removed.add(pod.name)
            elif not (pod.has_ended or pod.is_terminating):
                waiting[demand].append(pod)
        # The files replace this pod or scale it away, so its room on the node is free.
        elif demand.is_redeployed or (demand.is_from_a_file and demand.of.scale and not demand.pending):
            removed.add(pod.name)
        else:
            _count_scheduled(pod, demand)
    for demand, unscheduled in waiting.items():
        demand.waiting = len(unscheduled)
        if not demand.is_from_a_file and (newest := as_demand(unscheduled[-1])):
            _learn_from(newest, demand)
            if not demand.wanted.per_node and demand.waiting > demand.pending:
                notes.append(Note("waiting pods beyond the replicas, as in a rollout", demand.name))
    return [pod for pod in pods if pod.name not in removed]


def _likeliest(pod: StoredPod, templates: Sequence[Demand]) -> Demand:
    """A pod does not name its template. Its labels tell best, then its size, then who still lacks a pod."""
    labels = {*pod.neighbour.labels}

    def likeness(demand: Demand) -> tuple[int, bool, bool]:
        own = demand.neighbour.labels
        return len(own) if labels.issuperset(own) else -1, demand.requests == pod.requests, demand.pending > 0

    return max(templates, key=likeness)


def _count_scheduled(pod: StoredPod, demand: Demand) -> None:
    if demand.wanted.per_node:
        demand.visited.add(pod.node)
    in_place = demand.name.kind in _REPLACE_IN_PLACE or demand.of.is_daemon
    if not pod.has_ended and (in_place or not pod.is_terminating):
        demand.scheduled += 1


def _learn_from(pod: Demand, demand: Demand) -> None:
    """A real pod shows what admission adds to the template: sidecars, tolerations, overhead."""
    larger = {name: size for name, size in pod.requests.items() if size > demand.requests.get(name, 0)}
    demand.requests = {**demand.requests, **larger}
    if not demand.wanted.per_node:
        demand.constraints = pod.constraints
