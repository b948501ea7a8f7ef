"""One worker's background task. A review only leaves names here, so it never waits for any of this."""

from collections import Counter
from collections.abc import Callable, Hashable, Sequence
from functools import cache, partial
from time import monotonic

import gevent
from gevent.event import Event

from webhook import log
from webhook.admission.decisions import Decision, DecisionLog
from webhook.admission.metrics import Metrics
from webhook.admission.settling import events
from webhook.admission.settling.suspects import Lead, Place, Suspect, Write, uid_of
from webhook.admission.settling.waiting import Waiting
from webhook.capacity.declared import Capacity
from webhook.cluster.client import Cluster
from webhook.cluster.decoding import Decoder
from webhook.cluster.errors import ClusterError, OverMemoryLimit
from webhook.cluster.neighbours import as_subject
from webhook.engine import Engine, Finding
from webhook.engine.allowance import Allowance
from webhook.kube.discovery import Unserved
from webhook.kube.kinds import EVERY_KIND
from webhook.kube.schema import Schema, merge
from webhook.kube.values import Object, dig, items, mapping
from webhook.objects.kept_fields import with_metadata
from webhook.rules.facts import Facts
from webhook.rules.model import Subject

# One at a time in each namespace, so that slow Events there hold up no other.
_MOST_AT_ONCE = 8
# Of one object's faults that a rule gives the same key.
_MOST_ALIKE = 10
_POLL_SECONDS = 0.1
# Even with no delay asked for, the API server needs a moment to store the write.
_LEAST_SECONDS = 0.5
_POST_SECONDS = 3
# The pause before each further attempt, when the API server fails.
_RETRY_SECONDS = (2, 15, 60)


class Settler:
    def __init__(
        self,
        cluster: Cluster,
        engine: Callable[[], Engine],
        facts: Callable[[Capacity], Facts],
        allowance: Callable[[], Allowance],
        metrics: Metrics,
        seconds: float,
        posts_events: bool,
    ) -> None:
        self._cluster, self._engine, self._facts, self._allowance = cluster, engine, facts, allowance
        self._metrics = metrics
        self._seconds, self._posts_events = seconds, posts_events
        self._waiting = Waiting(partial(metrics.settled, "dropped"))
        # By namespace, the faults that are being judged.
        self._busy: dict[str, int] = {}
        self._has_news = Event()
        self._log = DecisionLog()

    def expect(self, suspect: Suspect) -> None:
        if not self._posts_events:  # Then only the log and the metrics are left, and they have what was told.
            suspect = suspect._replace(leads=frozenset(each for each in suspect.leads if each.is_held))
        if suspect.leads:
            if not self._waiting.faults:
                self._has_news.set()
            self._waiting.add(suspect, monotonic() + max(self._seconds, _LEAST_SECONDS))

    def __call__(self) -> float:
        """A chore: start on what is due."""
        self._has_news.clear()
        while len(self._busy) < _MOST_AT_ONCE:
            if (suspect := self._waiting.take(monotonic(), self._busy.__contains__)) is None:
                break
            self._busy[suspect.place.namespace] = len(suspect.leads)
            gevent.spawn(self._attend, suspect)
        self._metrics.settling.set(self._waiting.faults + sum(self._busy.values()))
        self._has_news.wait(_POLL_SECONDS if self._waiting.faults else None)
        return 0

    def _attend(self, suspect: Suspect) -> None:
        try:
            self._settle(suspect)
        except Exception as error:
            self._metrics.settled("unjudged", len(suspect.leads))
            log.bug("settling failed", error)
        finally:
            del self._busy[suspect.place.namespace]
            self._has_news.set()

    def _settle(self, suspect: Suspect) -> None:
        engine = self._engine()
        fields = (engine.plan.decoded.get(kind, {}) for kind in (suspect.place.kind, EVERY_KIND))
        try:
            subject = self._read(suspect.place, with_metadata(merge(*fields)), engine)
        except ClusterError as error:
            if not (_may_pass(error) and self._retry(suspect, suspect.leads)):
                self._metrics.settled("unjudged", len(suspect.leads))
            return
        if subject is None or subject.is_deleting:
            self._metrics.settled("mended", len(suspect.leads))
            return
        facts, allowance = self._facts(engine.config.capacity), self._allowance()
        try:
            findings = engine.standing(subject, {each.rule for each in suspect.leads}, facts, allowance)
        finally:
            allowance.close()
        unknown = facts.trace.undecided.union(each.rule for each in findings if each.is_unchecked)
        unfound = suspect.leads - self._tell(suspect, subject, findings, engine)
        unjudged = frozenset(each for each in unfound if each.rule in unknown)
        self._metrics.settled("mended", len(unfound - unjudged))
        if changed := suspect.changed_leads(unfound, findings):
            self.expect(suspect._replace(leads=changed))
        if unjudged and not self._retry(suspect, unjudged):
            self._metrics.settled("unjudged", len(unjudged))

    def _tell(
        self, suspect: Suspect, subject: Subject, findings: Sequence[Finding], engine: Engine
    ) -> set[Lead]:
        """Returns the leads whose faults stand."""
        rules = {rule.id: rule for rule in engine.plan.rules}
        was_stored = cache(partial(self._was_stored, suspect.write, engine))
        seen: Counter[Hashable] = Counter()
        standing: set[Lead] = set()
        failed: dict[Lead, Finding] = {}
        news: list[Finding] = []
        for finding in findings:
            if finding.is_unchecked or (lead := suspect.lead_to(finding)) is None:
                continue
            standing.add(lead)
            seen[lead] += 1
            if seen[lead] > _MOST_ALIKE:
                self._metrics.settled("dropped")
                continue
            outcome = "off"
            if self._posts_events:
                rule = rules[finding.rule]
                name = events.name_of(finding, subject, engine.plan.reads(rule), seen[lead])
                event = events.event_for(name, finding, rule, subject)
                outcome = self._post(event, suspect.write.time if lead.is_new else None, was_stored)
                self._metrics.settled(outcome)
            if outcome in ("failed", "timeout"):
                failed[lead] = finding
            # On a later attempt, the Event that is there may be the one whose answer came too late.
            elif lead.is_held and outcome != "mended" and (outcome != "duplicate" or suspect.attempts):
                news.append(finding)
        if failed and not self._retry(suspect, frozenset(failed)):
            news += (finding for lead, finding in failed.items() if lead.is_held)
        if news:
            self._record(suspect, news)
        return standing

    def _record(self, suspect: Suspect, held: list[Finding]) -> None:
        """The metrics and the log line that a told warning has at once."""
        (kind, namespace, name), write = suspect.place, suspect.write
        self._metrics.findings(held, namespace)
        decision = Decision(write.uid, write.operation, kind.name, namespace, name, write.user, write.caller)
        self._log.warn(decision, held, held=True)

    def _post(self, event: Object, began: float | None, was_stored: Callable[[], bool]) -> str:
        """Returns the outcome, as the metric has it."""
        try:
            with gevent.Timeout(_POST_SECONDS, False):
                return "posted" if events.post(self._cluster, event, began, was_stored) else "duplicate"
        except ClusterError as error:
            causes = items(dig(error.body, "details", "causes"))
            if any(mapping(each).get("reason") == "NamespaceTerminating" for each in causes):
                return "mended"
            return "failed" if _may_pass(error) else "refused"
        return "timeout"

    def _was_stored(self, write: Write, engine: Engine) -> bool:
        """A create that is refused because the object exists makes that object's old faults look new."""
        if write.operation != "CREATE":
            return True
        stored = self._read(write.place, {}, engine)
        return stored is not None and uid_of(stored) == write.object_uid

    def _read(self, place: Place, fields: Schema, engine: Engine) -> Subject | None:
        """In the preferred version, which is the one that `kubectl events --for` asks for."""
        resource = self._facts(engine.config.capacity).reader.kinds.resolve_kind(place.kind)
        if resource is None:
            raise ClusterError("discovery has no answer")
        if isinstance(resource, Unserved):
            return None
        answer = self._cluster.undecoded(resource, place.namespace, place.name, fields)
        return as_subject(resource, Decoder(resource, fields)(answer.content)) if answer else None

    def _retry(self, suspect: Suspect, leads: frozenset[Lead]) -> bool:
        if suspect.attempts == len(_RETRY_SECONDS):
            return False
        due = monotonic() + _RETRY_SECONDS[suspect.attempts]
        self._waiting.add(suspect._replace(leads=leads, attempts=suspect.attempts + 1), due)
        return True


def _may_pass(error: ClusterError) -> bool:
    return not isinstance(error, OverMemoryLimit) and (error.status in (0, 401, 429) or error.status >= 500)
