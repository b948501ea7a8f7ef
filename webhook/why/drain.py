"""What would hang or stop the drain of a node now."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from enum import Enum, auto

from webhook.kube.kinds import DAEMON_SET, POD_DISRUPTION_BUDGET
from webhook.kube.selectors import read_labels
from webhook.kube.values import dig, integer, items, mapping, mappings, text
from webhook.objects.lookups import Selecting
from webhook.objects.subject import Subject
from webhook.text import counted, listed, plain, quote
from webhook.why import pods, status
from webhook.why.events import Events
from webhook.why.model import Cause, Item, Need, Step, Symptom
from webhook.why.reader import WhyReader

# The API server refuses more evictions that the budget's controller has yet to confirm.
_MOST_DISRUPTED = 2_000
# With this taint, pods are deleted without a word from the kubelet.
_OUT_OF_SERVICE = "node.kubernetes.io/out-of-service"
# The eviction API refuses nothing for it, so it is no cause until a deletion is overdue.
_SILENT = Symptom(
    Step.SUMMARY,
    "",
    "its kubelet does not answer, so evicted pods will not end; bring the node back or, once it is shut "
    f"down, taint it {_OUT_OF_SERVICE}:NoExecute",
)


class Refusal(Enum):
    OVERLAP = auto()
    # The budget's status is not up to date.
    STALE = auto()
    EXHAUSTED = auto()


def refusal(pod: Subject, budgets: Sequence[Subject]) -> Refusal | None:
    """The eviction API's answer for a pod under these budgets. Like it, this trusts their status."""
    if not budgets or pods.phase_of(pod) == "Pending" or not pods.is_live(pod):
        return None
    if len(budgets) > 1:
        return Refusal.OVERLAP
    (budget,) = budgets
    if not pods.is_ready(pod):
        if budget.spec.get("unhealthyPodEvictionPolicy") == "AlwaysAllow":
            return None
        if _count(budget, "currentHealthy") >= _count(budget, "desiredHealthy") > 0:
            return None
    # A controller that cannot count the pods never catches up, and has said why.
    is_behind = _count(budget, "observedGeneration") < (
        integer(dig(budget.body, "metadata", "generation")) or 0
    )
    if is_behind or len(mapping(dig(budget.body, "status", "disruptedPods"))) > _MOST_DISRUPTED:
        return Refusal.EXHAUSTED if _failure(budget) else Refusal.STALE
    return None if _count(budget, "disruptionsAllowed") > 0 else Refusal.EXHAUSTED


class Drain:
    def __init__(self, reader: WhyReader) -> None:
        self._reader, self._events = reader, Events(reader)

    def obstacles(self, node: Item, stored: Subject | None, on_node: Sequence[Subject]) -> list[Cause]:
        """It also puts the budgets and the pods below the node. `stored` is None if it cannot be read."""
        drained = [pod for pod in on_node if not _is_left_alone(pod)]
        causes = self._overdue(drained)
        if stored is not None and _is_silent(stored) and not all(map(pods.is_finished, drained)):
            node.symptoms.append(_SILENT)
        budgets: dict[tuple[str, str], Subject] = {}
        covered: dict[tuple[str, str], list[Subject]] = defaultdict(list)
        others: dict[str, list[Subject]] = defaultdict(list)
        for pod in on_node:
            its_budgets = () if _is_left_alone(pod) else self._budgets_of(pod)
            for budget in its_budgets:
                budgets[budget.namespace or "", budget.name] = budget
                covered[budget.namespace or "", budget.name].append(pod)
            if not its_budgets:
                others[self._fate(pod)].append(pod)
        for key in sorted(budgets):
            item = self._budget_item(budgets[key], covered[key])
            node.needs.append(Need(item))
            causes += self._refusals(item, budgets[key], covered[key])
        node.needs += [Need(Item.of(alike[0], len(alike), fate)) for fate, alike in sorted(others.items())]
        return causes

    def _overdue(self, drained: Sequence[Subject]) -> list[Cause]:
        """A drain waits until each pod that it evicts is gone."""
        alike: dict[Hashable, Cause] = {}
        for pod in drained:
            finalizers = items(dig(pod.body, "metadata", "finalizers"))
            for symptom in status.stuck_deletion(pod, self._reader.now):
                cause = Cause(Item.of(pod), f"the drain waits for it to end, but {symptom}", count=0)
                alike.setdefault((pod.namespace, *finalizers), cause).count += 1
        return [*alike.values()]

    def _budgets_of(self, pod: Subject) -> Sequence[Subject]:
        where = Selecting(read_labels(dig(pod.body, "metadata", "labels")))
        return self._reader.list(frozenset((POD_DISRUPTION_BUDGET,)), pod.namespace, where, None).items

    def _fate(self, pod: Subject) -> str:
        if _is_left_alone(pod):
            return "left alone by a drain"
        if pod.is_deleting:
            return "Terminating"
        if not self._reader.can_list(POD_DISRUPTION_BUDGET, pod.namespace or ""):
            return "budgets not read"
        if refusal(pod, self._budgets_of(pod)):
            return f"{pods.state_of(pod)}, eviction refused"
        flags = []
        if not pods.is_finished(pod):
            has_data = any("emptyDir" in volume for _, volume in mappings(pod.spec.get("volumes")))
            flags = ["--force"] * (not pod.controller) + ["--delete-emptydir-data"] * has_data
        return f"can be evicted, with {listed(flags)}" if flags else "can be evicted"

    def _budget_item(self, budget: Subject, covered: Sequence[Subject]) -> Item:
        item = Item.of(budget, state=f"allows {counted(_count(budget, 'disruptionsAllowed'), 'disruption')}")
        by_fate = defaultdict(list)
        for pod in covered:
            by_fate[self._fate(pod)].append(pod)
        for fate, alike in sorted(by_fate.items()):
            for _, group in pods.grouped(alike, self._events):
                group.state = fate
                item.needs.append(Need(group))
        return item

    def _refusals(self, item: Item, budget: Subject, covered: Sequence[Subject]) -> list[Cause]:
        refused: dict[Refusal, list[Subject]] = defaultdict(list)
        for pod in covered:
            if why := refusal(pod, self._budgets_of(pod)):
                refused[why].append(pod)
        if refused:
            item.findings = self._reader.findings(budget)
        causes = []
        for why, its_pods in refused.items():
            rule = "pdb-overlap" if why is Refusal.OVERLAP else "pdb-blocks-drain"
            finding = next((each for each in item.findings if each.rule == rule), None)
            if why is Refusal.OVERLAP:
                reason = self._overlap(budget, its_pods)
            else:
                reason = _shortage(budget, why, its_pods, finding.message if finding else "")
            names = listed(plain(pod.name) for pod in its_pods)
            message = f"it refuses to evict {'Pods' if its_pods[1:] else 'Pod'} {names}: {reason}"
            causes.append(Cause(item, message, finding.rule if finding else None))
        return causes

    def _overlap(self, budget: Subject, refused: Sequence[Subject]) -> str:
        others = {each.name for pod in refused for each in self._budgets_of(pod)} - {budget.name}
        return (
            f"PodDisruptionBudget {listed(map(quote, sorted(others)))} selects the same, and no pod under "
            "two budgets can be evicted; narrow a selector, or delete one of them"
        )


def _shortage(budget: Subject, why: Refusal, refused: Sequence[Subject], finding: str) -> str:
    unready = sum(not pods.is_ready(pod) for pod in refused)
    allow = "set spec.unhealthyPodEvictionPolicy: AlwaysAllow"
    counts = status.budget_counts(budget)
    if why is Refusal.STALE:
        problem, remedy = "its controller has not caught up with it", "wait, or look at that controller"
    elif _failure(budget):
        problem, remedy = _failure(budget), "give it a whole number as minAvailable, or narrow its selector"
    elif _count(budget, "currentHealthy") < _count(budget, "expectedPods"):
        problem, remedy = counts, "mend the pods that are missing or not ready, or loosen the budget"
    else:
        problem, remedy = counts, "add a replica, or loosen the budget"
    if unready == len(refused):
        return f"{problem}; {allow}, so that pods which are not ready may go"
    told = finding or f"{problem}; {remedy}"
    return f"{told}; for the {unready:,} not ready, {allow}" if unready else told


def _failure(budget: Subject) -> str:
    condition = pods.condition_of(budget, "DisruptionAllowed")
    if condition.get("reason") != "SyncFailed":
        return ""
    return str(Symptom(Step.SUMMARY, "SyncFailed", text(condition.get("message"))))


def _is_silent(node: Subject) -> bool:
    if any(taint.get("key") == _OUT_OF_SERVICE for _, taint in mappings(node.spec.get("taints"))):
        return False
    return pods.condition_of(node, "Ready").get("status") == "Unknown"


def _is_left_alone(pod: Subject) -> bool:
    """`kubectl drain` evicts neither a static pod nor a DaemonSet's."""
    is_static = dig(pod.body, "metadata", "annotations", "kubernetes.io/config.mirror") is not None
    return is_static or (pod.controller is not None and pod.controller.kind == DAEMON_SET.name)


def _count(budget: Subject, field: str) -> int:
    return integer(dig(budget.body, "status", field)) or 0
