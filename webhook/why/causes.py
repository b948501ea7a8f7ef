"""Of all the findings and symptoms in a tree, the deepest, each told once."""

from collections.abc import Hashable, Iterable

from webhook.engine import Finding
from webhook.kube.kinds import CLAIM, POD, Kind
from webhook.rules.model import Harm, Rule
from webhook.why.model import Cause, Item, Step, Symptom

# Such a fault keeps no other object from working.
_OF_ITS_OWN = (Harm.OWNERS, Harm.DRAINS, Harm.SCALING)
# The rules that foretell where a pod gets stuck.
_FORETOLD_BY = {
    Step.CREATION: ("limit-range",),
    Step.SCHEDULING: ("pod-fit", "pod-spread", "rollout-stuck", "claim-class"),
    Step.SETUP: ("container-start", "quantity-unit", "claim-shared"),
    Step.READINESS: ("port-unmatched",),
}
# The API server asks quotas last, so these account only for a refusal that names one.
_OF_QUOTAS = ("quota-fit", "rollout-stuck")
_STOPPING = frozenset(_OF_QUOTAS).union(*_FORETOLD_BY.values())


def causes_in(root: Item, rules: Iterable[Rule]) -> list[Cause]:
    search = _Search(root, rules)
    search.visit(root, None)
    return [*search.causes.values()]


class _Search:
    def __init__(self, root: Item, rules: Iterable[Rule]) -> None:
        self._root = root
        self._rules = {rule.id: rule for rule in rules}
        self._is_faulty: dict[Item, bool] = {}
        # A Job's CronJob, for one. Rules judge only the template there.
        self._makers: dict[Item, Item] = {}
        self.causes: dict[Hashable, Cause] = {}

    def visit(self, item: Item, parent: Item | None) -> bool:
        """Whether there is a cause in or below it."""
        if item in self._is_faulty:
            return self._is_faulty[item]
        self._is_faulty[item] = False  # So that a circle ends.
        if parent and parent.is_workload and item.is_workload:
            self._makers[item] = parent
        needed = [need.item for need in item.needs if need.is_required]
        # Pods come last, as a claim beside them may be what they wait for.
        below = [self.visit(each, item) for each in sorted(needed, key=lambda each: each.kind == POD)]
        # A workload's pods and claims are judged as a part of it.
        whole = parent if parent and item.kind in (POD, CLAIM) and parent.is_workload else item
        findings = [each for each in item.findings if self._matters(each, item)]
        for finding in findings:
            scope = None if _missing(finding) else whole
            self._tell((scope, finding.rule, finding.problem), item, whole, finding.message, finding.rule)
        is_faulty = any(below) or bool(findings)
        is_stopped = any(below) or any(self._may_stop(each, item) for each in findings)
        for symptom in sorted(item.symptoms, key=lambda each: each.step is Step.SUMMARY):
            if symptom.step is Step.SUMMARY and not symptom.reason and item.is_starting():
                continue
            if symptom.step is Step.SUMMARY:
                is_explained = is_stopped or (item.kind == POD and self._has_cause(whole))
                # With no reason it is our own count, which adds nothing to a finding.
                is_explained = is_explained or (is_faulty and not symptom.reason)
            else:
                is_explained = self._accounts_for(item, symptom) or self._accounts_for(whole, symptom)
            if not is_explained:
                # Several workloads may lack one Secret.
                place = item.namespace if symptom.is_about_a_secret else whole
                self._tell((place, symptom.likeness or symptom), item, whole, str(symptom))
            is_faulty = is_stopped = True
        self._is_faulty[item] = is_faulty
        return is_faulty

    def _matters(self, finding: Finding, item: Item) -> bool:
        rule = self._rules.get(finding.rule)
        if rule is None or item is self._root:
            return rule is not None
        if item.is_up:  # What may go wrong at its next rollout is not why something fails now.
            return bool(rule.references) and rule.harm not in _OF_ITS_OWN
        return rule.harm not in _OF_ITS_OWN

    def _may_stop(self, finding: Finding, item: Item) -> bool:
        """Whether it can be why a condition has failed. An env value in the wrong order cannot."""
        if item.is_workload:
            return finding.rule in _STOPPING or _missing(finding) is not None
        return self._rules[finding.rule].harm is not Harm.OWNERS

    def _has_cause(self, workload: Item) -> bool:
        rules = (self._rules[each.rule] for each in self._findings_about(workload))
        return any(rule.harm is Harm.PODS for rule in rules) or self._lacks_a_claim(workload)

    def _lacks_a_claim(self, item: Item) -> bool:
        return any(need.item.kind == CLAIM and self._is_faulty.get(need.item) for need in item.needs)

    def _accounts_for(self, item: Item, symptom: Symptom) -> bool:
        if symptom.step is Step.SCHEDULING and self._lacks_a_claim(item):
            return True
        return any(_foretells(each, symptom) for each in self._findings_about(item))

    def _findings_about(self, item: Item) -> list[Finding]:
        own = [each for each in item.findings if self._matters(each, item)]
        return own + self._findings_about(self._makers[item]) if item in self._makers else own

    def _tell(self, key: Hashable, item: Item, whole: Item, message: str, rule: str | None = None) -> None:
        if key not in self.causes:
            self.causes[key] = Cause(item, message, rule, item.count, None if whole is item else whole)
        elif (told := self.causes[key]).item is not item and told.item.kind == item.kind:
            if told.workload or item.kind == POD:
                told.count += item.count
            if told.workload is not whole:
                told.workload = None


def _missing(finding: Finding) -> tuple[Kind, list[str]] | None:
    """For a broken reference, the kind that it leads to, with the name and any key."""
    key = finding.key
    if isinstance(key, tuple) and key and isinstance(key[0], Kind):
        return key[0], [each for each in key[1:] if isinstance(each, str)]
    return None


def _foretells(finding: Finding, symptom: Symptom) -> bool:
    """The cluster's words are searched only for the objects that they name. In doubt, both are told."""
    said = symptom.message.lower()
    if missing := _missing(finding):
        kind, names = missing
        if kind.name.lower() in said and any(name.lower() in said for name in names):
            return True
    if symptom.step is Step.CREATION and finding.rule in _OF_QUOTAS:
        return "quota" in said
    # No rule knows of a Secret in a cluster.
    return finding.rule in _FORETOLD_BY.get(symptom.step, ()) and not symptom.is_about_a_secret
