"""Answering one review. Flask and the shortcut in front of it both call `Reviewer.answer`."""

import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from time import perf_counter
from typing import Any, Literal

from msgspec import Struct

from webhook import log
from webhook.admission.decisions import Decision, DecisionLog
from webhook.admission.decoding import BadReview, Request
from webhook.admission.metrics import Metrics
from webhook.admission.reading import reader_for
from webhook.admission.settling.suspects import Suspect, Write, place_of, suspects_of, uid_of
from webhook.admission.wire import encode_response, with_bounded_patch
from webhook.capacity.declared import Capacity
from webhook.engine import Engine, Finding
from webhook.engine.allowance import Allowance
from webhook.engine.deletion_warning import once_for_each_rule
from webhook.engine.deletions import Deletion
from webhook.kube.values import dig, text
from webhook.rules.facts import Facts
from webhook.rules.model import Mode, Stage, Subject
from webhook.text import plain

Phase = Literal["mutate", "validate"]
# A patch is some ten times the text that it mends, so a body of this size cannot give one that is too large.
_NO_LARGE_PATCH = 16 << 10
# The API server shows only the denial that comes first, and that of the call with the proof says more.
_HEAD_START_SECONDS = 0.1


class Caller(Struct, frozen=True):
    """Who sent a review."""

    address: str
    # It has proved to be the API server, or needs no proof. Only then do rules see the cluster.
    is_trusted: bool
    # It came through the hook that fails closed, and the same write also arrives through an open one.
    is_repeat: bool = False

    @property
    def may_have_effects(self) -> bool:
        """Whether anything may follow in the cluster, such as an Event. True for one call of a write."""
        return self.is_trusted and not self.is_repeat


_THIS_PROCESS = Caller("", is_trusted=True)


class _Verdict(Struct, frozen=True):
    content: bytes
    request: Request[Any]
    subject: Subject | None = None
    # Those that the writer is told.
    findings: Sequence[Finding] = ()
    suspects: Sequence[Suspect] = ()


class Reviewer:
    def __init__(
        self,
        engine: Callable[[], Engine],
        metrics: Metrics,
        facts: Callable[[Capacity], Facts] = Facts,
        allowance: Callable[[], Allowance] = Allowance,
        untrusted_facts: Callable[[Capacity], Facts] = Facts,
        settle: Callable[[Suspect], None] = lambda _: None,
    ) -> None:
        """`engine` gives the one for the current config, and `facts` and `allowance` those for one review."""
        self._engine = engine
        self._metrics = metrics
        self._facts, self._untrusted_facts = facts, untrusted_facts
        self._allowance = allowance
        self._settle = settle
        self._log = DecisionLog()

    def answer(
        self, phase: Phase, body: bytes | bytearray, caller: Caller = _THIS_PROCESS
    ) -> tuple[int, bytes]:
        """The HTTP status, with an AdmissionReview if it is 200 and one line of text otherwise."""
        started = perf_counter()
        try:
            outcome, content = self._review(phase, body, caller)
            status = 200
        except BadReview as error:
            status, outcome, content = 400, "invalid", f"{error}\n".encode()
        except Exception as error:
            # Neither allow nor deny: the registration's failurePolicy decides.
            log.bug("review failed", error, phase=phase)
            status, outcome, content = 500, "error", b"internal error; see the webhook's log\n"
        self._metrics.review(phase, outcome, perf_counter() - started)
        if caller.is_repeat and outcome == "denied":
            time.sleep(_HEAD_START_SECONDS)
        return status, content

    def _review(self, phase: Phase, body: bytes | bytearray, caller: Caller) -> tuple[str, bytes]:
        """An open allowance can pause a review at any line, so what reviews share changes after that."""
        allowance = self._allowance()
        try:
            verdict = self._judge(phase, body, caller, allowance)
        finally:
            allowance.close()
        return self._act_on(verdict, phase, caller), verdict.content

    def _judge(self, phase: Phase, body: bytes | bytearray, caller: Caller, allowance: Allowance) -> _Verdict:
        engine = self._engine()
        request, subject = reader_for(engine.plan).read(body, allowance)
        if subject is None:
            return _Verdict(encode_response(request.uid, (), may_deny=False), request)
        facts = (self._facts if caller.is_trusted else self._untrusted_facts)(engine.config.capacity)
        if engine.config.exceptions and facts.now is None:
            facts.now = datetime.now(UTC)
        if request.operation == "DELETE":
            orphans = request.options is not None and request.options.propagation_policy == "Orphan"
            deletion = Deletion(subject, orphans)
            findings = engine.deletion(deletion, facts, allowance) if phase == "validate" else []
        elif phase == "validate":
            findings = engine.validate(subject, facts, allowance)
            if findings and caller.is_repeat and not caller.is_trusted:
                findings = _without_blind_warnings(findings, engine)
        else:
            findings = engine.mutate(subject, facts, allowance)
            findings = findings if len(body) < _NO_LARGE_PATCH else with_bounded_patch(findings)
        suspects: Sequence[Suspect] = ()
        may_be_stored = phase == "validate" and caller.may_have_effects and not request.dry_run
        if may_be_stored and not (findings and any(each.outcome is Mode.DENY for each in findings)):
            facts.reader.expect(subject)
            if findings:
                its_facts = facts.about(subject, engine.plan.contexts[Stage.ADMISSION])
                suspects = suspects_of(_write(request, subject, its_facts, caller), subject, findings)
        if findings:
            findings = [each for each in findings if not each.is_held]
            findings = once_for_each_rule(findings) if request.operation == "DELETE" else findings
        content = encode_response(request.uid, findings, may_deny=phase == "validate")
        return _Verdict(content, request, subject, findings, suspects)

    def _act_on(self, verdict: _Verdict, phase: Phase, caller: Caller) -> str:
        """Settle, count and log. Returns the outcome, as the metric has it."""
        request, subject, findings = verdict.request, verdict.subject, verdict.findings
        for suspect in verdict.suspects:
            self._settle(suspect)
        if subject is None or not findings:
            return "allowed"
        if caller.is_repeat:  # The other call counts and logs.
            return "denied" if any(each.outcome is Mode.DENY for each in findings) else "warned"
        # What /mutate only warns of, /validate finds again.
        self._metrics.findings(
            (each for each in findings if phase == "validate" or each.outcome is not Mode.WARN),
            "" if subject.is_cluster_scoped else subject.namespace or "",
            bool(request.dry_run),
        )
        decisive, outcome = (Mode.DENY, "denied") if phase == "validate" else (Mode.FIX, "patched")
        if reasons := [finding for finding in findings if finding.outcome is decisive]:
            self._log.write(outcome, _decision(request, subject, caller), reasons)
            return outcome
        if phase == "validate" and not request.dry_run:
            self._log.warn(_decision(request, subject, caller), findings)
        return "warned"


def _without_blind_warnings(findings: list[Finding], engine: Engine) -> list[Finding]:
    """The call with the proof may word these better, and the API server would show both."""
    blinded = {rule.id for rule in engine.plan.rules if rule.consults or rule.looks_up}
    return [each for each in findings if each.outcome is Mode.DENY or each.rule not in blinded]


def _decision(request: Request[Any], subject: Subject, caller: Caller) -> Decision:
    return Decision(
        request.uid or "",
        request.operation or "",
        subject.kind.name,
        subject.namespace or "",
        subject.name or text(dig(subject.body, "metadata", "generateName")),
        subject.user,
        caller.address,
        caller.is_trusted,
        bool(request.dry_run),
    )


def _write(request: Request[Any], subject: Subject, facts: Facts, caller: Caller) -> Write:
    return Write(
        request.uid or "",
        request.operation or "",
        plain(subject.user),
        caller.address,
        time.time(),
        place_of(subject, facts),
        uid_of(subject),
    )
