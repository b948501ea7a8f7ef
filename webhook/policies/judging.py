"""Holding objects against the policies, and making findings of the verdicts as the config says."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from typing import Generic, NamedTuple, TypeVar

from webhook.config import Config
from webhook.engine import Finding, Skipped
from webhook.engine.exceptions import Exceptions
from webhook.engine.settings import SettingsFinder
from webhook.kube.kinds import POD, Kind
from webhook.kube.paths import Path
from webhook.kube.values import mapping
from webhook.objects.subject import Subject
from webhook.output.examined import ObjectId
from webhook.output.report import PolicyTally, Report, title_of
from webhook.policies import requests
from webhook.policies.admitting import PASS, Admission, Breach, Candidate, Verdict, Verdicts, add_verdict
from webhook.policies.cel.protocol import LONGEST_MESSAGE
from webhook.policies.library import Library
from webhook.policies.model import Policy
from webhook.policies.surroundings import Surroundings
from webhook.rules.facts import Facts
from webhook.rules.model import Mode, Rule
from webhook.text import listed, printable

_Place = TypeVar("_Place")
_IDENTITY = ("name", "generateName", "uid", "ownerReferences")
_MOST_REASONS = 10
_MOST_EXAMPLES = 8
_MOST_ANCESTORS = 5
_LONGEST_LINE = 1000


class _Held(NamedTuple):
    """An object, with no more of it than what names it."""

    subject: Subject
    own: Verdicts
    of_pods: Verdicts

    def verdicts(self) -> Verdicts:
        """Its pods count where the server accepts the workload itself."""
        if not (self.own and self.of_pods):
            return self.own or self.of_pods
        both = dict(self.own)
        for policy, verdict in self.of_pods.items():
            if not both.get(policy, PASS).breaches:
                add_verdict(both, policy, verdict)
        return both


class Judging(Generic[_Place]):
    """One set of objects. A place is whatever the caller needs to point at an object again."""

    def __init__(self, library: Library, config: Config, surroundings: Surroundings) -> None:
        self._library, self._config = library, config
        self.admission = Admission(library, surroundings)
        self._held: list[tuple[_Held, _Place]] = []
        self._workloads: dict[tuple[str | None, Kind, str], list[_Held]] = {}
        # The config sets a mode over a binding's, so each policy is a rule with either default.
        self._rules = {
            mode: [Rule(policy.id, lambda subject, facts: (), mode, {}) for policy in library.policies]
            for mode in (Mode.DENY, Mode.WARN)
        }
        self._settings = {mode: SettingsFinder(config, rules) for mode, rules in self._rules.items()}
        self._exceptions = Exceptions(config.exceptions, self._rules[Mode.DENY])
        self._doubts: Counter[tuple[str, str]] = Counter()
        self._examples: dict[tuple[str, str], list[str]] = {}

    def is_about_pods_of(self, kind: Kind) -> bool:
        return kind != POD and kind in self._config.workload_kinds and bool(self._about_pods)

    @property
    def _about_pods(self) -> list[Candidate]:
        return self.admission.candidates(requests.PODS)

    def add(
        self,
        subject: Subject,
        place: _Place,
        request: Callable[[], requests.Request],
        candidates: Sequence[Candidate],
        unknown: Sequence[Path] = (),
        with_pods: bool = True,
    ) -> None:
        written = mapping(subject.body.get("metadata"))
        metadata = {key: value for key in _IDENTITY if (value := written.get(key))}
        held = _Held(
            Subject({"metadata": metadata}, subject.api_version, subject.kind, subject.namespace), {}, {}
        )
        self._held.append((held, place))
        if subject.kind != POD and subject.kind in self._config.workload_kinds:
            self._workloads.setdefault((subject.namespace, subject.kind, subject.name), []).append(held)
        if self._is_exempt(subject):
            return
        about_pods = self._about_pods if with_pods and self.is_about_pods_of(subject.kind) else []
        # A policy about everything has had its say on the workload, and often fits no Pod.
        if candidates:
            direct = {each.policy for each in candidates}
            about_pods = [
                each for each in about_pods if each.policy not in direct or each.policy.match.names_pods
            ]
        try:
            if candidates:
                self.admission.submit(request(), candidates, held.own)
            if about_pods:
                workloads = self._config.workload_kinds.read(subject.kind, subject.body)
                for pod in requests.of_templates(subject, workloads, unknown):
                    self.admission.submit(pod, about_pods, held.of_pods)
        except RecursionError:
            for each in (*candidates, *about_pods):
                add_verdict(held.own, each.policy, Verdict(doubt="the object is nested too deeply"))

    def places(self) -> list[_Place]:
        return [place for _, place in self._held]

    def conclude(
        self, report: Report, facts: Facts
    ) -> Iterator[tuple[Subject, _Place, list[Finding], set[str]]]:
        """Each object, its findings and the policies that left it open. It fills in the report's counts."""
        self._library.evaluator.finish()
        tallies = {policy: PolicyTally(policy.name) for policy in self._library.policies}
        ids = {policy.id for policy in tallies}
        for held, place in self._held:
            subject, findings = held.subject, []
            modes = {mode: each.find(subject, facts, False) for mode, each in self._settings.items()}
            off = modes[Mode.DENY].off
            unjudged = set(ids if self._is_exempt(subject) else off)
            for policy, verdict in self._own_verdicts(held).items():
                if off and policy.id in off:
                    continue
                if verdict is PASS:
                    tallies[policy].passed += 1
                    continue
                if verdict.doubt:
                    self._note_doubt(policy, verdict.doubt, subject)
                    unjudged.add(policy.id)
                tallies[policy].failed += bool(verdict.breaches)
                tallies[policy].not_judged += not verdict.breaches
                findings += [
                    _finding(policy, each, modes[each.mode].modes[policy.id]) for each in _once(verdict)
                ]
            if findings or unjudged:
                yield subject, place, self._exceptions.apply(findings, subject, facts), unjudged
        report.add_policies(tallies.values())
        for rule in self._rules[Mode.DENY]:
            if self._config.may_run(rule):
                report.examined.rules.add(rule.id)
            else:
                report.skipped.append(Skipped(rule.id, "off in the config"))
        noted = (Skipped(*each) for each in facts.trace.skipped if each[0] in ids or each[0] == "*")
        report.skipped = [*dict.fromkeys((*report.skipped, *self._library.skipped, *self._skipped(), *noted))]

    def _is_exempt(self, subject: Subject) -> bool:
        return bool(self._config.exempt) and self._config.exempt.cover(subject)

    def _own_verdicts(self, held: _Held) -> Verdicts:
        """Less those of a workload above it. A pod counts only for a fault that its template lacks."""
        verdicts = held.verdicts()
        if not (verdicts and held.subject.owners):
            return verdicts
        above = self._verdicts_above(held.subject)
        is_pod = held.subject.kind == POD
        return {
            policy: verdict
            for policy, verdict in verdicts.items()
            if policy not in above or (is_pod and verdict.breaches and not above[policy].breaches)
        }

    def _verdicts_above(self, subject: Subject) -> Verdicts:
        """For each policy, that of the topmost workload."""
        above: Verdicts = {}
        for _ in range(_MOST_ANCESTORS):
            owner = subject.controller
            if not (owner and self._config.workload_kinds.is_child(subject.kind, [owner])):
                break
            key = subject.namespace, Kind.of(owner.api_version, owner.kind), owner.name
            for parent in self._workloads.get(key, ()):
                above |= parent.verdicts()
                subject = parent.subject
        return above

    def _note_doubt(self, policy: Policy, reason: str, subject: Subject) -> None:
        key = policy.id, reason
        self._doubts[key] += 1
        if self._doubts[key] <= _MOST_EXAMPLES:
            namespace, kind, _, name = ObjectId.of(subject)
            self._examples.setdefault(key, []).append(title_of(kind, namespace, name))

    def _skipped(self) -> Iterator[Skipped]:
        reasons: Counter[str] = Counter()
        for (rule, reason), count in self._doubts.most_common():
            reasons[rule] += 1
            if reasons[rule] <= _MOST_REASONS:
                objects = listed(self._examples[rule, reason], total=count)
                yield Skipped(rule, f"{objects} not judged: {printable(reason)}")
            elif reasons[rule] == _MOST_REASONS + 1:
                yield Skipped(rule, "more objects are not judged, for other reasons")


def _once(verdict: Verdict) -> list[Breach]:
    """Several bindings or validations may say the same. A denial goes before a warning."""
    chosen: dict[object, Breach] = {}
    for breach in verdict.breaches:
        key = breach.message, breach.template
        if key not in chosen or breach.mode is Mode.DENY:
            chosen[key] = breach
    return [*chosen.values()]


def _finding(policy: Policy, breach: Breach, mode: Mode) -> Finding:
    message = printable(" ".join(breach.message.splitlines())[:_LONGEST_LINE])
    path: Path = ()
    key, remedy = "parameter", "create the parameter, or correct the binding"
    if breach.validation is not None:
        _, path, key = policy.validations[breach.validation]
        remedy = "change the object to meet the policy"
    if breach.template is not None:
        path = (*breach.template, *path)
        remedy = f"the policy is about its pods, so {remedy.replace('the object', 'the template')}"
    alias = breach.template, breach.validation
    finding = Finding(
        policy.id, mode, path or ("kind",), message, remedy, key=(breach.template, key), alias=alias
    )
    if message == breach.message:
        return finding
    lines = breach.message[:LONGEST_MESSAGE].split("\n")
    return finding._replace(verbatim="\n".join(map(printable, lines)))
