"""From objects to the pods that are wanted: each counted once, and Balancers' placements applied."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from webhook.capacity.balancers import Balancer, read_balancer
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.neighbours import Neighbour
from webhook.capacity.placement import Placement, Share
from webhook.capacity.requests import Amounts, pod_requests
from webhook.estimate.demand import Demand, Name, Note, StoredPod, controllers_of, read_demand
from webhook.estimate.unmodelled import unmodelled_kind
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.selectors import Selector, equalities, read_selector, selects
from webhook.kube.values import Object, dig, mapping, text

# These start a pod's successor only once it is gone, so the two never need room at once.
_REPLACE_IN_PLACE = (kinds.POD, kinds.STATEFUL_SET, kinds.KRUISE_STATEFUL_SET, *KNOWN_WORKLOADS.daemons)
# These replace their pods when the template changes.
_ROLL_OUT = {*KNOWN_WORKLOADS.scalable, *KNOWN_WORKLOADS.daemons} - {
    kinds.REPLICA_SET,
    kinds.REPLICATION_CONTROLLER,
}


class Split(NamedTuple):
    name: Name
    balancer: Balancer
    placement: Placement


@dataclass
class Inventory:
    """Add the cluster's objects first, if any, then those of files. Then call `settle`, once."""

    # When the cluster was read; None with no cluster.
    now: datetime | None = None
    # The namespace that the cluster was read for; empty for all.
    scope: str = ""
    nodes: list[NodeShape] = field(default_factory=list)
    pods: list[StoredPod] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    demands: dict[Name, Demand] = field(default_factory=dict)
    splits: list[Split] = field(default_factory=list)
    _balancers: dict[Name, Balancer] = field(default_factory=dict)
    _selectors: dict[Name, Selector] = field(default_factory=dict)
    _from_files: set[Name] = field(default_factory=set)
    # The stored workloads to which a file gives other pods.
    _redeployed: set[Name] = field(default_factory=set)
    # One copy of what the replicas of a workload have in common.
    _amounts: dict[frozenset[tuple[str, int]], Amounts] = field(default_factory=dict)
    _neighbours: dict[Neighbour, Neighbour] = field(default_factory=dict)

    @property
    def out_of_scope(self) -> set[Name]:
        """Other namespaces' DaemonSets, which are here only for their share of each node."""
        return {name for name in self.demands if self.scope not in ("", name.namespace)} - self._from_files

    def add(self, kind: Kind, namespace: str, body: Object, is_stored: bool = False) -> None:
        """It takes the place of an earlier object of its name, as on apply. Raises Unplaceable."""
        name = Name(kind, namespace, text(dig(body, "metadata", "name")))
        if not name.name:
            generated = text(dig(body, "metadata", "generateName"))
            name = Name(kind, namespace, generated, len(self._from_files) + 1)
        if kind == kinds.BALANCER:
            self._balancers[name] = read_balancer(body)
        elif workloads := KNOWN_WORKLOADS.read(kind, body):
            workload = workloads[0]
            if is_stored and dig(body, "metadata", "deletionTimestamp"):
                workload = workload._replace(wanted=workload.wanted._replace(pods=0, is_finished=True))
            earlier, demand = self.demands.get(name), read_demand(name, workload)
            if earlier and kind in _ROLL_OUT and not earlier.has_pods_like(demand):
                self._redeployed.add(name)
            self.demands[name] = demand
        else:
            self.notes += [Note(what, name)] if (what := unmodelled_kind(kind, body)) else []
            return
        if self.now and kind in (*KNOWN_WORKLOADS.scalable, kinds.BALANCER):
            read = equalities if kind == kinds.REPLICATION_CONTROLLER else read_selector
            self._selectors[name] = read(mapping(dig(body, "spec", "selector")))
        if name in self._from_files:
            self.notes.append(Note("an earlier object of the same name (the last one counts)", name))
        if not is_stored:
            self._from_files.add(name)

    def add_stored_pod(self, body: Object) -> None:
        metadata, spec = mapping(body.get("metadata")), mapping(body.get("spec"))
        name = Name(kinds.POD, text(metadata.get("namespace")), text(metadata.get("name")))
        requests = pod_requests(spec)
        neighbour = KNOWN_WORKLOADS.read(kinds.POD, body)[0].neighbour(name.namespace)
        pod = StoredPod(
            name,
            controllers_of(name, body),
            text(spec.get("nodeName")),
            text(dig(body, "status", "phase")),
            datetime.fromisoformat(metadata["creationTimestamp"]),
            bool(metadata.get("deletionTimestamp")),
            self._amounts.setdefault(frozenset(requests.items()), requests),
            self._neighbours.setdefault(neighbour, neighbour),
        )
        self.pods.append(pod)
        if self.scope in ("", name.namespace) and not (pod.node or pod.has_ended or pod.is_terminating):
            self.add(kinds.POD, name.namespace, body, is_stored=True)

    def settle(self) -> None:
        self._apply_balancers()
        roots = {name: self._root(name, demand.controllers) for name, demand in self.demands.items()}
        if self.now:
            self._count_running_jobs(roots)
            self._count_real_pods()
        self.demands = {name: demand for name, demand in self.demands.items() if roots[name] is demand}

    def _root(self, name: Name, controllers: Iterable[Name]) -> Demand | None:
        """The workload that counts for this object. No kind can be its own ancestor, so this ends."""
        for controller in controllers:
            if parent := self.demands.get(controller):
                return self._root(controller, parent.controllers)
        return self.demands.get(name)

    def _count_real_pods(self) -> None:
        waiting: dict[Demand, list[Demand]] = defaultdict(list)
        replaced = set[Name]()
        for pod in sorted(self.pods, key=lambda pod: pod.created):
            if (root := self._root(pod.name, pod.controllers)) is None:
                continue
            if not pod.node:
                if pod.name in self.demands and root.name not in self._from_files:
                    waiting[root].append(self.demands[pod.name])
                continue
            if self._files_remove_a_pod_of(root):
                replaced.add(pod.name)
                continue
            if root.wanted.per_node:
                root.visited.add(pod.node)
            if not pod.has_ended and (not pod.is_terminating or root.name.kind in _REPLACE_IN_PLACE):
                root.scheduled += 1
        self.pods = [pod for pod in self.pods if pod.name not in replaced]
        for root, pods in waiting.items():
            # A real pod shows what admission adds to the template: default requests, sidecars, tolerations.
            newest = pods[-1]
            larger = {
                name: size for name, size in newest.requests.items() if size > root.requests.get(name, 0)
            }
            root.requests = {**root.requests, **larger}
            if not root.wanted.per_node:
                root.constraints = newest.constraints
                if len(pods) > root.pending:
                    self.notes.append(Note("waiting pods beyond the replicas, as in a rollout", root.name))

    def _files_remove_a_pod_of(self, root: Demand) -> bool:
        """Its room is then free: the files give the workload other pods, or fewer than were counted."""
        return root.name in self._redeployed or (
            root.name in self._from_files and root.name.kind in KNOWN_WORKLOADS.scalable and not root.pending
        )

    def _count_running_jobs(self, roots: dict[Name, Demand | None]) -> None:
        """A CronJob's runs may overlap, and they go on when it is suspended."""
        running = Counter[Demand]()
        for name, job in self.demands.items():
            root = roots[name]
            if name.kind == kinds.JOB and root and root is not job and not root.wanted.per_node:
                running[root] += job.wanted.pods
        for root, pods in running.items():
            root.want(max(root.wanted.pods, pods))

    def _apply_balancers(self) -> None:
        by_namespace: dict[str, list[StoredPod]] = defaultdict(list)
        for pod in self.pods:
            by_namespace[pod.name.namespace].append(pod)
        splits = {}
        for name in self._parents_first():
            balancer, targets = self._balancers[name], dict(self._targets(name))
            shares = {
                target: self._with_pods(share, balancer, targets[target], by_namespace[name.namespace])
                for target, share in balancer.shares.items()
            }
            balancer = balancer._replace(shares=shares)
            splits[name] = Split(name, balancer, balancer.place())
            for target, pods in splits[name].placement.replicas.items():
                self._scale(targets[target], pods)
        self.splits = [splits[name] for name in self._balancers]

    def _scale(self, target: Name, pods: int) -> None:
        if target in self._balancers:
            self._balancers[target] = self._balancers[target]._replace(replicas=pods)
        elif target.kind in KNOWN_WORKLOADS.scalable and target in self.demands:
            if not self.demands[target].wanted.is_finished:
                self.demands[target].want(pods)
        else:
            self.notes.append(Note("the pods of a Balancer's target that was not found", target))

    def _targets(self, name: Name) -> Iterator[tuple[str, Name]]:
        for target, (kind, workload) in self._balancers[name].workloads.items():
            yield target, Name(kind, name.namespace, workload)

    def _parents_first(self) -> list[Name]:
        """A Balancer can be another's target."""
        graph = {name: [target for _, target in self._targets(name)] for name in self._balancers}
        try:
            return [name for name in TopologicalSorter(graph).static_order() if name in graph][::-1]
        except CycleError as error:
            self.notes.append(Note("Balancers that target each other", error.args[1][0]))
            return list(graph)

    def _with_pods(self, share: Share, balancer: Balancer, target: Name, pods: list[StoredPod]) -> Share:
        """The controller finds a target's pods by its selector, whoever owns them."""
        timeout, selector = balancer.startup_timeout, self._selectors.get(target)
        if self.now is None or timeout is None or not selector:
            return share
        own = [
            pod
            for pod in pods
            if pod.phase in ("Running", "Pending") and selects(selector, dict(pod.neighbour.labels))
        ]
        waits = ((self.now - pod.created).total_seconds() for pod in own if pod.phase == "Pending")
        return share._replace(total=len(own), stuck=sum(wait > timeout for wait in waits))
