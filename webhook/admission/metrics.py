"""Prometheus metrics, summed over the workers. Every label has a bounded number of values."""

import os
import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import datetime
from functools import cache
from pathlib import Path

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest, values
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector, mark_process_dead
from prometheus_client.registry import Collector

from webhook.engine import Finding
from webhook.kube.kinds import Kind
from webhook.rules.registry import RULES

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
_OUTCOMES = {
    "mutate": ("allowed", "warned", "patched", "invalid", "error"),
    "validate": ("allowed", "warned", "denied", "invalid", "error"),
}
_UNKNOWN_REASONS = ("forbidden", "timeout", "error", "limit", "discovery", "excluded")
_REFUSAL_REASONS = ("busy", "certificate")
_SETTLED = ("posted", "duplicate", "mended", "dropped", "unjudged", "refused", "failed", "timeout")
MOST_NAMESPACES = 200
_OTHER_NAMESPACES = "_other"
_NAMESPACE = re.compile("[a-z0-9-]{1,63}")
_BUCKETS = (0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.25, 1, 2.5)

# The library asks at every count, and a system call would take as long as the counting.
_process_id = cache(os.getpid)
os.register_at_fork(after_in_child=_process_id.cache_clear)


class Metrics:
    def __init__(self, folder: Path, certificate_expiry: Callable[[], datetime]) -> None:
        # Each process counts in a file of its own there, and a dead worker's counts stay.
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = str(folder)
        values.ValueClass = values.MultiProcessValue(_process_id)  # type: ignore[no-untyped-call]
        self._registry = CollectorRegistry()
        MultiProcessCollector(self._registry, str(folder))  # type: ignore[no-untyped-call]
        self._registry.register(_Expiry(certificate_expiry))

        reviews = _counter("reviews", "Reviews answered.", "phase", "outcome")
        seconds = Histogram(
            "draftmark_review_duration_seconds",
            "Time from a review's last byte to its answer.",
            ["phase"],
            registry=None,
            buckets=_BUCKETS,
        )
        self._by_outcome = {
            (phase, outcome): (reviews.labels(phase, outcome), seconds.labels(phase))
            for phase, outcomes in _OUTCOMES.items()
            for outcome in outcomes
        }
        self._findings = cache(_counter("findings", "Findings reported.", "rule", "outcome").labels)
        by_namespace = _counter(
            "namespace_findings", "Findings by namespace.", "namespace", "rule", "outcome"
        )
        self._namespace_findings = cache(by_namespace.labels)
        self._namespaces = _NamespaceLabels(folder / "namespaces")
        unknown = _counter("unknown_lookups", "Lookups in the cluster that gave no answer.", "reason")
        self._unknown = {reason: unknown.labels(reason) for reason in _UNKNOWN_REASONS}
        self._unchecked = _counter("unchecked", "Times that a rule passed a review's budget.", "rule")
        for rule in RULES:  # An alert on the increase needs the series before the first time.
            self._unchecked.labels(rule.id)
        refused = _counter("refused_requests", "Requests that were turned away with no review.", "reason")
        self._refused = {reason: refused.labels(reason) for reason in _REFUSAL_REASONS}
        events = _counter("events", "Faults that were to be judged again, by what came of it.", "outcome")
        self._settled = {outcome: events.labels(outcome) for outcome in _SETTLED}
        self.settling = Gauge(
            "draftmark_settling_faults",
            "Faults that wait to be judged again, or are being judged.",
            registry=None,
            multiprocess_mode="livesum",
        )
        self.config_fallback = Gauge(
            "draftmark_config_fallback",
            "1 while no config has loaded since the start, so that every rule only warns.",
            registry=None,
            multiprocess_mode="mostrecent",
        )
        self.proof_missing = Gauge(
            "draftmark_proof_missing",
            "1 while the registration lacks the API server's proof, so that rules see no other object.",
            registry=None,
            multiprocess_mode="livemax",
        )
        self.config_reload_failures = _counter("config_reload_failures", "Changed configs that did not load.")
        self.certificate_failures = _counter(
            "certificate_failures", "Changed pairs that did not load, and rotation steps that failed."
        )
        self._folder = folder
        self._synced = Gauge(
            "draftmark_watch_synced",
            "1 if every worker has listed this kind and is watching it.",
            ["kind"],
            registry=None,
            multiprocess_mode="livemin",
        )
        self._watch_bytes = Gauge(
            "draftmark_watch_bytes",
            "The memory that the watched objects take, in the worker that holds most.",
            registry=None,
            multiprocess_mode="livemax",
        )
        self._left_out = Gauge(
            "draftmark_watch_namespaces_over_budget",
            "Namespaces in which a kind takes too much memory to be watched.",
            registry=None,
            multiprocess_mode="livemax",
        )
        self._lists = _counter("watch_lists", "Times that a worker listed a watched kind in full.", "kind")
        self._watch_failures = _counter("watch_failures", "Lists and watches that failed.", "kind", "reason")

    def review(self, phase: str, outcome: str, seconds: float) -> None:
        counter, histogram = self._by_outcome[phase, outcome]
        counter.inc()
        histogram.observe(seconds)

    def findings(self, findings: Iterable[Finding], namespace: str = "", is_dry_run: bool = False) -> None:
        counts: dict[tuple[str, str, bool], int] = {}
        for each in findings:
            key = each.rule, each.outcome, each.is_unchecked
            counts[key] = counts.get(key, 0) + 1
        for (rule, outcome, is_unchecked), count in counts.items():
            if is_unchecked:
                self._unchecked.labels(rule).inc(count)
            else:
                self._findings(rule, outcome).inc(count)
                if not is_dry_run:
                    self._namespace_findings(self._namespaces.label(namespace), rule, outcome).inc(count)

    def settled(self, outcome: str, count: int = 1) -> None:
        self._settled[outcome].inc(count)

    def refused(self, reason: str) -> None:
        self._refused[reason].inc()

    def unknown_lookups(self, reason: str, count: int) -> None:
        self._unknown[reason].inc(count)

    def watch_synced(self, kind: Kind, synced: bool) -> None:
        self._synced.labels(kind.resource).set(synced)

    def watch_listed(self, kind: Kind) -> None:
        self._lists.labels(kind.resource).inc()

    def watch_failed(self, kind: Kind, reason: str) -> None:
        self._watch_failures.labels(kind.resource, reason).inc()

    def watch_memory(self, size: int, namespaces_left_out: int) -> None:
        self._watch_bytes.set(size)
        self._left_out.set(namespaces_left_out)

    def forget_worker(self, pid: int) -> None:
        """Its counts stay, and its gauges go."""
        mark_process_dead(pid, str(self._folder))  # type: ignore[no-untyped-call]

    def render(self, with_namespaces: bool) -> bytes:
        return generate_latest(self._registry if with_namespaces else _WithoutNamespaces(self._registry))


def _counter(name: str, description: str, *labels: str) -> Counter:
    return Counter(f"draftmark_{name}_total", description, labels, registry=None)


class _NamespaceLabels:
    """The first namespaces with a finding get a label of their own. The workers agree through a folder."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(exist_ok=True)
        self._folder = folder
        self._known: set[str] = set()

    def label(self, namespace: str) -> str:
        if namespace not in self._known and self._has_room() and _NAMESPACE.fullmatch(namespace):
            with suppress(OSError):
                self._known = set(os.listdir(self._folder))
                if self._has_room():
                    (self._folder / namespace).touch()
                    self._known.add(namespace)
        return namespace if namespace in self._known or not namespace else _OTHER_NAMESPACES

    def _has_room(self) -> bool:
        return len(self._known) < MOST_NAMESPACES


class _WithoutNamespaces(Collector):
    def __init__(self, source: Collector) -> None:
        self._source = source

    def collect(self) -> Iterable[Metric]:
        for family in self._source.collect():
            if not any("namespace" in sample.labels for sample in family.samples):
                yield family


class _Expiry(Collector):
    def __init__(self, expiry: Callable[[], datetime]) -> None:
        self._expiry = expiry

    def collect(self) -> Iterable[GaugeMetricFamily]:
        yield GaugeMetricFamily(
            "draftmark_certificate_expiry_timestamp_seconds",
            "When the certificate being served expires.",
            self._expiry().timestamp(),
        )
