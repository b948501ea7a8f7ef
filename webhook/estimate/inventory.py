"""From objects to the pods that are wanted: each counted once, at the replicas that its scalers give it."""

import marshal
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from webhook.capacity.balancers import Balancer, read_balancer
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.capacity.placement import Share
from webhook.capacity.replicas import pod_count
from webhook.capacity.workloads import Workload, WorkloadKinds
from webhook.estimate.admission import LIMITING_KINDS, Admission
from webhook.estimate.demand import Demand, Name, Note, controllers_of, keep_largest_stage, read_demand
from webhook.estimate.scaling import Range, Scalable, Scaling, Split
from webhook.estimate.stored_pods import StoredPod, StoredPods, count_stored_pods
from webhook.estimate.unmodelled import unmodelled_kind
from webhook.kube import kinds
from webhook.kube.kinds import Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.selectors import Selector, selects
from webhook.kube.values import Object, dig, mappings, text, with_field
from webhook.objects.subject import Subject
from webhook.objects.wiring import Rows, Wiring
from webhook.output.report import PassReason
from webhook.rules.scaling.scalers import AUTOSCALERS, scalers_in
from webhook.text import plain

REPEATED = "an earlier object of the same name (the last one counts)"
# These keep their pods when the template changes.
_NO_ROLLOUT = (kinds.REPLICA_SET, kinds.REPLICATION_CONTROLLER)


class _Kept(NamedTuple):
    """A workload, packed until all are known. Most of a cluster's are children, and are never unpacked."""

    content: bytes
    controllers: tuple[Name, ...]


class ClusterRead(NamedTuple):
    """When a cluster was read, and for which namespace: empty for all."""

    at: datetime
    namespace: str = ""


@dataclass
class Inventory:
    """Add the cluster's objects first, if any, then those of files. Then call `settle`, once."""

    # None if there are only files.
    cluster: ClusterRead | None = None
    workload_kinds: WorkloadKinds = KNOWN_WORKLOADS
    nodes: list[NodeShape] = field(default_factory=list)
    notes: list[Note] = field(default_factory=list)
    stored_pods: StoredPods = field(default_factory=StoredPods)
    # `settle` fills these three. `pods` are the stored ones that the files leave.
    demands: list[Demand] = field(default_factory=list)
    splits: list[Split] = field(default_factory=list)
    pods: list[StoredPod] = field(default_factory=list)
    _workloads: dict[Name, _Kept] = field(default_factory=dict)
    # The stored workloads whose place a file takes.
    _replaced: dict[Name, _Kept] = field(default_factory=dict)
    _scalables: dict[Name, Scalable] = field(default_factory=dict)
    _balancers: dict[Name, Balancer] = field(default_factory=dict)
    _autoscalers: dict[Name, Subject] = field(default_factory=dict)
    _pod_templates: dict[Name, Object] = field(default_factory=dict)
    # The Deployments that a Rollout takes over and scales down.
    _retired: set[Name] = field(default_factory=set)
    # The controllers of each stored Pod that controls a workload, as a LeaderWorkerSet's leader does.
    _leaders: dict[Name, tuple[Name, ...]] = field(default_factory=dict)
    # The controllers in which no pod template is found. What they control counts for itself.
    _opaque: set[Name] = field(default_factory=set)
    passed_over: Counter[PassReason] = field(default_factory=Counter)
    _admission: Admission = field(default_factory=Admission)
    _selectors: dict[Name, Selector | None] = field(default_factory=dict)
    _from_files: set[Name] = field(default_factory=set)

    def is_in_scope(self, name: Name) -> bool:
        """Other namespaces' DaemonSets are here only for their share of each node."""
        return self._was_asked_for(name.namespace) or name in self._from_files or name not in self._workloads

    def _was_asked_for(self, namespace: str) -> bool:
        return self.cluster is None or self.cluster.namespace in ("", namespace)

    def add(self, kind: Kind, namespace: str, body: Object, is_stored: bool = False) -> None:
        """It takes the place of an earlier object of its name, as on apply. Raises Unplaceable."""
        name = Name(kind, namespace, text(dig(body, "metadata", "name")))
        if not name.name:
            generated = text(dig(body, "metadata", "generateName"))
            name = Name(kind, namespace, generated, len(self._from_files) + 1)
        subject = Subject(body, text(body.get("apiVersion")), kind, namespace)
        if kind in self.workload_kinds:
            self._add_workload(name, subject, is_stored)
        elif kind == kinds.BALANCER:
            self._balancers[name] = read_balancer(body)
            self._add_scalable(name, subject, ("spec", "replicas"), is_stored)
        elif kind == kinds.POD_TEMPLATE:
            self._pod_templates[name] = body
        elif kind in AUTOSCALERS:
            self._autoscalers[name] = subject
        elif kind in LIMITING_KINDS:
            self._admission.add(subject, is_stored)
        else:
            self.notes += [Note(what, name)] if (what := unmodelled_kind(kind, body)) else []
            return
        if name in self._from_files:
            self.notes.append(Note(REPEATED, name))
        if not is_stored:
            self._from_files.add(name)

    def add_stored_pod(self, body: Object) -> None:
        pod = self.stored_pods.add(body, self.workload_kinds)
        if self._was_asked_for(pod.name.namespace) and not (pod.node or pod.has_ended or pod.is_terminating):
            self.add(kinds.POD, pod.name.namespace, body, is_stored=True)

    def settle(self) -> None:
        ranges = self._scale()
        parents = {parent for kept in self._workloads.values() for parent in kept.controllers}
        self._leaders = {pod.name: pod.controllers for pod in self.stored_pods.pods if pod.name in parents}
        self._opaque = {
            name
            for name in parents
            if name in self._workloads
            and self.workload_kinds[name.kind].may_lack_templates
            and not self._read(name, self._workloads[name])
        }
        roots = {name: self._root(name, kept.controllers) for name, kept in self._workloads.items()}
        demands = {name: self._demands(name, ranges.get(name)) for name in roots if roots[name] == name}
        self.demands = [demand for parts in demands.values() for demand in parts]
        for demand in self.demands:
            if demand.name in self._retired:
                demand.most = None
                demand.want(0)
        if self.cluster:
            self._count_running_jobs(roots, demands)
            self._count_stored_pods(demands)
        staying = {pod.name for pod in self.pods}
        removed = [pod for pod in self.stored_pods.pods if pod.name not in staying and not pod.has_ended]
        self._admission.hold_back(self.demands, removed)

    def _add_workload(self, name: Name, subject: Subject, is_stored: bool) -> None:
        body = subject.body
        if not is_stored and subject.is_deleting:  # An export, which would be created anew.
            body = with_field(body, ("metadata", "deletionTimestamp"), None)
        if name in self._workloads and name not in self._from_files:
            self._replaced[name] = self._workloads[name]
        self._workloads[name] = _Kept(marshal.dumps(body), controllers_of(name, body, self.workload_kinds))
        self.notes += [
            Note(f"the pods at {plain(path)}, where there is no pod template", name)
            for path in self.workload_kinds.unmodelled(name.kind, body)
        ]
        if scale := self.workload_kinds[name.kind].scale:
            self._add_scalable(name, subject, scale, is_stored)

    def _add_scalable(self, name: Name, subject: Subject, path: tuple[str, ...], is_stored: bool) -> None:
        replicas, earlier = pod_count(dig(subject.body, *path), 1), self._scalables.get(name)
        stored = replicas if is_stored else earlier.stored if earlier else None
        self._scalables[name] = Scalable(replicas, stored)
        if self.cluster and subject.controller is None:
            self._selectors[name] = Wiring(subject, Rows(self.workload_kinds)).selector

    def _scale(self) -> dict[Name, Range]:
        scaling = Scaling(self._scalables, self._workloads.keys(), self.notes)
        for name, autoscaler in self._autoscalers.items():
            for scaler in scalers_in(autoscaler):
                scaling.apply_autoscaler(scaler, name.namespace)
        by_namespace: dict[str, list[StoredPod]] = defaultdict(list)
        for pod in self.stored_pods.pods if self._balancers else ():
            by_namespace[pod.name.namespace].append(pod)
        self.splits = scaling.apply_balancers(
            self._balancers,
            lambda share, balancer, target: self._with_pods(
                share, balancer, target, by_namespace[target.namespace]
            ),
        )
        return scaling.ranges

    def _with_pods(self, share: Share, balancer: Balancer, target: Name, pods: list[StoredPod]) -> Share:
        """The controller finds a target's pods by its selector, whoever owns them."""
        timeout, selector = balancer.startup_timeout, self._selectors.get(target)
        if self.cluster is None or timeout is None or not selector:
            return share
        own = [
            pod
            for pod in pods
            if pod.phase in ("Running", "Pending") and selects(selector, dict(pod.neighbour.labels))
        ]
        waits = ((self.cluster.at - pod.created).total_seconds() for pod in own if pod.phase == "Pending")
        return share._replace(total=len(own), stuck=sum(wait > timeout for wait in waits))

    def _root(self, name: Name, controllers: Iterable[Name]) -> Name | None:
        """The workload that counts for this object."""
        root, seen = name if name in self._workloads else None, {name}
        while parent := next(
            (each for each in controllers if each in self._workloads or each in self._leaders), None
        ):
            if parent in seen or parent in self._opaque:
                break
            seen.add(parent)
            kept = self._workloads.get(parent)
            root, controllers = (parent, kept.controllers) if kept else (root, self._leaders[parent])
        return root

    def _read(self, name: Name, kept: _Kept, replicas: int | None = None) -> list[Workload]:
        body = marshal.loads(kept.content)
        if replicas is not None:
            body = with_field(body, self.workload_kinds[name.kind].scale, replicas)
        own = self.workload_kinds.read(name.kind, body)
        workloads = [each for workload in own for each in self._with_template(workload, name.namespace)]
        if dig(body, "metadata", "deletionTimestamp"):
            return [
                each._replace(wanted=each.wanted._replace(pods=0, is_finished=True)) for each in workloads
            ]
        return workloads

    def _with_template(self, workload: Workload, namespace: str) -> list[Workload]:
        """A Rollout may take its template from another object."""
        if (ref := workload.workload_ref) is None:
            return [workload]
        source = Name(ref.kind, namespace, ref.name)
        kept = self._workloads.get(source)
        body = marshal.loads(kept.content) if kept else self._pod_templates.get(source)
        if body is None:
            self.notes.append(Note("the pods of a Rollout whose workloadRef was not found", source))
            return []
        self._retired |= {source} if ref.scales_down else set()
        return [workload.with_template_of(body)]

    def _demands(self, name: Name, scaled: Range | None = None, kept: _Kept | None = None) -> list[Demand]:
        """One for each pod template."""
        kept = kept or self._workloads[name]
        workloads = self._read(name, kept, scaled.now if scaled else None)
        demands = [
            read_demand(name, each, self._admission.admit(each, name.namespace), len(workloads) > 1)
            for each in workloads
        ]
        keep_largest_stage(workloads, demands)
        # A stored ReplicaFailure counts only with no files, since a file may mend its cause.
        if demands and not self._from_files:
            demands[0].refusal = _replica_failure(workloads[0].body)
        if scaled and scaled.most is not None:
            for demand, at_most in zip(demands, self._read(name, kept, scaled.most), strict=False):
                demand.most = at_most.wanted.pods
        return demands

    def _count_running_jobs(self, roots: dict[Name, Name | None], demands: dict[Name, list[Demand]]) -> None:
        """A CronJob's runs may overlap, and they go on when it is suspended."""
        running: dict[Name, int] = defaultdict(int)
        for name, root in roots.items():
            if name.kind == kinds.JOB and root and self.workload_kinds[root.kind].is_scheduled:
                running[root] += sum(each.wanted.pods for each in self._read(name, self._workloads[name]))
        for root, pods in running.items():
            for demand in demands.get(root, [])[:1]:
                demand.want(demand.wanted.pods if demand.wanted.per_node else max(demand.wanted.pods, pods))

    def _count_stored_pods(self, demands: dict[Name, list[Demand]]) -> None:
        for name in demands.keys() & self._from_files:
            row, stored = self.workload_kinds[name.kind], self._replaced.get(name)
            rolls_out = stored is not None and (row.scale or row.is_daemon) and name.kind not in _NO_ROLLOUT
            earlier = self._demands(name, kept=stored) if rolls_out else []
            for demand in demands[name]:
                demand.is_from_a_file = True
                demand.is_redeployed = bool(earlier) and not any(map(demand.has_pods_like, earlier))

        def owners(pod: StoredPod) -> list[Demand]:
            root = self._root(pod.name, pod.controllers)
            return demands.get(root, []) if root else []

        def as_demand(pod: StoredPod) -> Demand | None:
            return self._demands(pod.name)[0] if pod.name in self._workloads else None

        self.pods = count_stored_pods(self.stored_pods.pods, owners, as_demand, self.notes)


def _replica_failure(body: Object) -> str:
    """What a stored workload's controller says when the API server refuses its pods."""
    for _, condition in mappings(dig(body, "status", "conditions")):
        if condition.get("reason") == "FailedCreate" and condition.get("status") == "True":
            return plain(text(condition.get("message")) or "its controller reports FailedCreate")
    return ""
