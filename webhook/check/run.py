"""One check: read the files, then judge each object among the others."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from webhook.check.reader import AppliedReader, FileReader
from webhook.engine import Engine, Finding, Skipped
from webhook.kube.values import Object, dig, text
from webhook.loader.manifests import Document, Loaded, PackedDocument, PassedOver
from webhook.objects.subject import FileSubject
from webhook.output.report import Entry, Report
from webhook.rules.facts import Facts
from webhook.rules.model import Stage

# It brings in the Kubernetes client, which most checks do without.
if TYPE_CHECKING:
    from webhook.check.applying import StoredObjects


class Check:
    def __init__(
        self, engine: Engine, namespace: str | None, is_complete: bool, stored: "StoredObjects | None"
    ) -> None:
        """`namespace` is for objects that name none. With `stored`, files are judged over a cluster."""
        self._engine, self._namespace, self._stored = engine, namespace, stored
        self._files = FileReader(engine.plan, is_complete or stored is not None)
        reader = AppliedReader(self._files, stored.reader, stored.defined) if stored else self._files
        self._facts = Facts(engine.config.capacity, reader)
        # The faults of stored objects, as told at files that seem to change nothing.
        self._bystanders: set[Entry] = set()
        plan = engine.plan
        self._waits_for_others = {
            kind
            for rule in plan.rules_of(Stage.CHECK)
            if rule.consults or rule.looks_up
            for kind in (*plan.reads(rule), *(plan.other_sides(rule) if stored else ()))
        }

    def run(self, everything: Iterable[Loaded]) -> Report:
        report = Report()
        # In the files' order: the findings of an object, or an object that waits for the second pass.
        queue: list[list[Entry] | tuple[PackedDocument, Object | None]] = []
        for loaded in everything:
            if isinstance(loaded, Document):
                report.objects += 1
                subject = self._subject(loaded)
                old = self._stored.stored_body(subject) if self._stored else None
                subject = self._applied(subject, old)
                self._files.add(subject)
                if subject.kind in self._waits_for_others or (self._stored and subject.owners):
                    queue.append((loaded.pack(), old))
                elif entries := list(self._judge(loaded, subject)):
                    queue.append(entries)
            elif isinstance(loaded, PassedOver):
                report.passed_over += 1
                report.passed_over_by_reason[loaded.reason] += 1
            else:
                report.errors.append(loaded)
        for waiting in queue:
            if isinstance(waiting, tuple):
                document = waiting[0].unpack()
                waiting = list(self._judge(document, self._applied(self._subject(document), waiting[1])))
            report.findings += waiting
        report.skipped = self._engine.skipped(self._facts, Stage.CHECK)
        if self._stored:
            report.findings = _once_each(report.findings, self._bystanders)
            report.errors += self._stored.failures()
            report.skipped += [
                Skipped("*", f"stored {kind.resource} could not be read, so those of the files count as new")
                for kind in sorted(self._stored.unreadable)
            ]
        return report

    def _subject(self, document: Document) -> FileSubject:
        subject = document.subject(self._namespace)
        if "status" in subject.body:  # The API server discards it: an exported, finished Job runs again.
            return subject.with_body(subject.body | {"status": None})
        return subject

    def _applied(self, subject: FileSubject, old: Object | None) -> FileSubject:
        return self._stored.as_applied(subject, old) if self._stored else subject

    def _judge(self, document: Document, subject: FileSubject) -> Iterator[Entry]:
        for finding in self._engine.judge(subject, self._facts):
            entry = _entry(finding, document, subject)
            if finding.is_retold and self._stored and self._stored.seems_unchanged(subject):
                self._bystanders.add(entry)
            yield entry


def _entry(finding: Finding, document: Document, subject: FileSubject) -> Entry:
    position = document.position(finding.path)
    if subject.kind.name == "Secret":  # Reports end up in CI logs.
        position = replace(position, source="")
    name = subject.name or text(dig(subject.body, "metadata", "generateName"))
    namespace = "" if subject.is_cluster_scoped else subject.namespace or ""
    return Entry(finding, subject.api_version, subject.kind.name, namespace, name, position=position)


def _once_each(entries: list[Entry], bystanders: set[Entry]) -> list[Entry]:
    """Several files may have a part in one fault of a stored object. It shows at the first that changes."""

    def fault(entry: Entry) -> tuple[str, str, str]:
        return entry.finding.rule, entry.namespace, entry.finding.problem

    chosen: dict[tuple[str, str, str], Entry] = {}
    for entry in sorted((each for each in entries if each.finding.is_retold), key=bystanders.__contains__):
        chosen.setdefault(fault(entry), entry)
    return [entry for entry in entries if not entry.finding.is_retold or chosen[fault(entry)] is entry]
