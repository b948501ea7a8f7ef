"""What LimitRanges add to the wanted pods, and how many of those pods LimitRanges and quotas let in."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from webhook.capacity.limit_ranges import LIMIT_RANGE_FIELDS
from webhook.capacity.quotas import PODS, QUOTA_FIELDS, Cap, Quota, read_quota
from webhook.capacity.workloads import Workload
from webhook.estimate.demand import Demand
from webhook.estimate.stored_pods import StoredPod
from webhook.kube.kinds import LIMIT_RANGE, RESOURCE_QUOTA
from webhook.kube.quantity import MILLI, NANO
from webhook.kube.values import text
from webhook.objects.reader import Listing
from webhook.objects.subject import Subject
from webhook.rules.model import Reads
from webhook.rules.pods.admitted import AdmittedPod
from webhook.text import listed, plain, quote

FIELDS: Reads = {LIMIT_RANGE: LIMIT_RANGE_FIELDS, RESOURCE_QUOTA: QUOTA_FIELDS}
LIMITING_KINDS = tuple(FIELDS)


@dataclass
class _Room:
    """What is left of one entry of a quota."""

    title: str
    quota: Quota
    cap: Cap
    free: int
    # `free` already leaves out the stored pods.
    counts_stored: bool


class Admission:
    def __init__(self) -> None:
        # By namespace and name.
        self._limit_ranges: dict[str, dict[str, Subject]] = defaultdict(dict)
        self._quotas: dict[str, dict[str, Quota]] = defaultdict(dict)

    def add(self, subject: Subject, is_stored: bool) -> None:
        namespace = subject.namespace or ""
        if subject.kind == LIMIT_RANGE:
            self._limit_ranges[namespace][subject.name] = subject
            return
        quota, earlier = read_quota(subject.body), self._quotas[namespace].get(subject.name)
        # A file's status is discarded on apply, and the stored one stays.
        self._quotas[namespace][subject.name] = (
            quota if is_stored else quota._replace(used=earlier.used if earlier else {})
        )

    def admit(self, workload: Workload, namespace: str) -> AdmittedPod:
        return AdmittedPod(workload.pod_spec, Listing([*self._limit_ranges.get(namespace, {}).values()]))

    def hold_back(self, demands: Sequence[Demand], removed: Sequence[StoredPod]) -> None:
        """Set each demand's `allowed`. Of workloads that share a quota, the earlier get theirs first."""
        rooms = {namespace: [*self._rooms(namespace, removed)] for namespace in self._quotas}
        under = {each: _covering(each, rooms.get(each.name.namespace, ())) for each in demands}
        for demand in demands:
            demand.refusal = demand.refusal or _refusal(demand, under[demand])
            if demand.refusal:
                demand.allowed = demand.existing
        counted = [each for each in demands if under[each] and not each.wanted.per_node]
        for demand in counted:
            for room in under[demand]:
                room.free -= (
                    0 if room.counts_stored else demand.existing * room.cap.taken_by(demand.pod.resources)
                )
        for demand in counted:
            _take(demand, demand.existing, demand.wanted.pods, under[demand])
        for demand in counted:  # Autoscalers grow into what is left.
            _take(demand, max(demand.existing, demand.wanted.pods), demand.most or 0, under[demand])

    def _rooms(self, namespace: str, removed: Sequence[StoredPod]) -> Iterator[_Room]:
        leaving = [pod for pod in removed if pod.name.namespace == namespace]
        for name, quota in self._quotas[namespace].items():
            for cap in quota.caps if quota.is_known else ():
                # We keep no stored pod's limits, so we cannot tell how much a removed pod frees.
                if not (leaving and cap.side == "limits"):
                    used = max(0, quota.used.get(cap.name, 0) - sum(_held(pod, cap) for pod in leaving))
                    yield _Room(
                        f"ResourceQuota {quote(name)}", quota, cap, cap.hard - used, cap.name in quota.used
                    )


def _held(pod: StoredPod, cap: Cap) -> int:
    return pod.requests.get(PODS if cap.side == PODS else cap.resource, 0) * (
        MILLI if cap.resource == "cpu" else NANO
    )


def _covering(demand: Demand, rooms: Sequence[_Room]) -> list[_Room]:
    spec = demand.pod.written
    return [
        each
        for each in rooms
        if each.quota.covers(spec, demand.pod.resources, text(spec.get("priorityClassName")))
    ]


def _refusal(demand: Demand, rooms: Sequence[_Room]) -> str:
    """Why not even one more pod can be created, whatever room there is."""
    if demand.pod.ranges and demand.pod.is_refused:
        ranges = listed(each.title for each in demand.pod.limit_ranges)
        return f"{ranges} refuses the pod; `draftmark check` says why"
    for room in rooms:
        for container, cap in room.quota.unmet_demands(demand.pod.resources):
            return f"{room.title} demands {plain(cap.name)}, which container {quote(container.name)} lacks"
    return ""


def _take(demand: Demand, start: int, end: int, rooms: Sequence[_Room]) -> None:
    """Grow the demand from `start` pods to `end`, as far as the quotas allow."""
    if demand.allowed is not None or end <= start:
        return
    needs = [(room, amount) for room in rooms if (amount := room.cap.taken_by(demand.pod.resources))]
    pods = end - start
    for room, amount in needs:
        if (fitting := max(0, room.free // amount)) < pods:
            pods, demand.allowed = fitting, start + fitting
            demand.refusal = f"the {plain(room.cap.name)} of {room.title} is used up after {demand.allowed:,}"
    for room, amount in needs:
        room.free -= pods * amount
