"""One check: read the files, then judge each object among the others."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

from webhook.check import patches
from webhook.check.applied_reader import AppliedReader
from webhook.check.backlog import Backlog, Batch, Queued, items_of
from webhook.check.reader import FileReader
from webhook.check.removal import Removal
from webhook.engine import Engine, Finding, Skipped
from webhook.kube.api_schemas import BUILT_IN_ONLY, Definitions, TargetApi
from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import CRD
from webhook.kube.paths import Path
from webhook.kube.values import Object, dig, text
from webhook.loader.document import Document, PackedDocument
from webhook.loader.manifests import Loaded, PassedOver
from webhook.objects.subject import FileSubject
from webhook.output.examined import Examined
from webhook.output.report import Entry, PassReason, Report
from webhook.rules.facts import Facts
from webhook.rules.model import Stage

# It brings in urllib3 and the logins, which most checks do without.
if TYPE_CHECKING:
    from webhook.check.applying import StoredObjects
    from webhook.check.policies import PolicyCheck


# It is told of each object that has findings.
Observer = Callable[[Document, FileSubject, Sequence[Finding]], None]
# From this many on, a second process helps to judge them.
_MANY_OBJECTS = 500
# Enough for the two to end at about the same time, and few enough that neighbours mostly stay together.
_SHARES = 32
_VALUE_FIELDS = frozenset(("data", "binaryData"))


class _Share(NamedTuple):
    """All that the second pass has learnt of some objects."""

    entries: list[Entry]
    examined: Examined
    skipped: dict[tuple[str, str], None]
    has_patches: bool


class Check:
    def __init__(
        self,
        engine: Engine,
        namespace: str | None,
        is_complete: bool,
        stored: "StoredObjects | None",
        is_unrendered: bool = False,
        removed: Iterable[Removal] = (),
        api: TargetApi = BUILT_IN_ONLY,
        policies: "PolicyCheck | None" = None,
        notes_objects: bool = True,
    ) -> None:
        """`namespace` is for objects that name none. With `stored`, files are judged over a cluster."""
        self._engine, self._namespace, self._stored = engine, namespace, stored
        self._files = FileReader(engine.plan, is_complete, stored is not None, is_unrendered)
        for removal in removed:
            self._files.remove(removal)
        reader = AppliedReader(self._files, stored.reader) if stored else self._files
        self._facts = Facts(engine.config.capacity, reader, datetime.now(UTC))
        self._definitions = Definitions()
        self._facts.api = replace(api, definitions=(self._definitions, *api.definitions))
        self._variables = self._files.variables
        self._variables.trace = self._facts.trace
        self._examined = Examined()
        self._examined.rules = {rule.id for rule in engine.rules(Stage.CHECK)}
        self._policies, self._notes_objects = policies, notes_objects
        self._has_patches = False
        self._observe: Observer | None = None
        # The faults of stored objects, as told at files that seem to change nothing.
        self._bystanders: set[Entry] = set()
        plan = engine.plan
        self._waits_for_others = {
            kind
            for rule in plan.rules_of(Stage.CHECK)
            if rule.consults or rule.looks_up
            for kind in (*plan.reads(rule), *(plan.other_sides(rule) if stored else ()))
        }

    def run(self, everything: Iterable[Loaded], observe: Observer | None = None) -> Report:
        report, self._observe = Report(examined=self._examined), observe
        # A client's connections and an observer's notes cannot be shared with another process.
        can_share = not (self._stored or observe)
        backlog = Backlog(may_compress=can_share)
        for loaded in everything:
            if isinstance(loaded, Document):
                if waiting := self._first_pass(loaded, report):
                    backlog.add(waiting)
                if self._policies:
                    self._policies.add(loaded)
            elif isinstance(loaded, PassedOver):
                if loaded.reason is PassReason.TEMPLATE:
                    self._files.add_template(loaded.file)
                report.passed_over += 1
                report.passed_over_by_reason[loaded.reason] += 1
                report.passed_over_at.append((loaded.file, loaded.line, loaded.reason))
            else:
                report.errors.append(loaded)
        judge = self._on_two_cores if can_share and backlog.count >= _MANY_OBJECTS else self._entries
        report.findings = judge(backlog.batches)
        report.skipped = [*map(self._variables.explained, self._engine.skipped(self._facts, Stage.CHECK))]
        report.skipped += [patches.SKIPPED] * self._has_patches
        for document, subject, findings in (
            self._policies.findings(report, self._facts) if self._policies else ()
        ):
            report.findings += self._placed(document, subject, findings)
        if self._stored:
            report.findings = _once_each(report.findings, self._bystanders)
            report.errors += self._stored.failures()
            report.skipped += [
                Skipped("*", f"stored {kind.resource} could not be read, so those of the files count as new")
                for kind in sorted(self._stored.unreadable)
            ]
            report.skipped += [
                Skipped("*", f"the CRD of {kind.resource} could not be read, so not all its fields are known")
                for kind in sorted(self._stored.api.unreadable)
            ]
        report.excepted = [entry for entry in report.findings if entry.finding.excuse]
        report.findings = [entry for entry in report.findings if not entry.finding.excuse]
        return report

    def _entries(self, queue: Sequence[Batch]) -> list[Entry]:
        judged = (self._second_pass(*each) if isinstance(each, tuple) else each for each in items_of(queue))
        return [entry for entries in judged for entry in entries]

    def _on_two_cores(self, queue: Sequence[Batch]) -> list[Entry]:
        from webhook.loader.ahead import in_batches, work_ahead

        entries: list[Entry] = []
        with work_ahead(self._share_of, in_batches(queue, len(queue) // _SHARES + 1)) as shares:
            for share in shares:
                entries += share.entries
                self._examined.merge(share.examined)
                self._facts.trace.skipped |= share.skipped
                self._has_patches |= share.has_patches
        return entries

    def _share_of(self, queue: Sequence[Batch]) -> _Share:
        """Its notes are kept apart, so that their order does not depend on which process took it, or when."""
        trace = self._facts.trace
        earlier = self._examined, trace.skipped
        self._examined, trace.skipped = Examined(), {}
        self._examined.rules = earlier[0].rules
        share = _Share(self._entries(queue), self._examined, trace.skipped, self._has_patches)
        self._examined, trace.skipped = earlier
        return share

    def _first_pass(self, document: Document, report: Report) -> Queued:
        variables, is_patch = document.variables(), document.is_patch
        subject = self._subject(document, variables)
        report.objects += 1
        if subject.namespace is None and document.text.source.is_surely_a_file:
            self._files.folders.note_file(document.file)
        report.exempt += self._engine.is_exempt(subject)
        if variables:
            self._variables.note_example(document, subject.kind, variables)
        old = None
        if not is_patch:
            old = self._stored.stored_body(subject) if self._stored else None
            subject = self._applied(subject, old)
            self._files.add(subject, variables)
            if subject.kind == CRD:
                self._definitions.add(subject.body)
        if (
            subject.kind in self._waits_for_others
            or not is_built_in_group(subject.kind.group)  # Its CRD may follow.
            or self._engine.config.reads_namespace_labels
            or (self._stored and subject.owners)
        ):
            return document.pack(), old
        return self._judge(document, subject, variables, is_patch)

    def _second_pass(self, packed: PackedDocument, old: Object | None) -> list[Entry]:
        document = packed.unpack()
        variables = document.variables()
        subject = self._applied(self._subject(document, variables), old)
        return self._judge(document, subject, variables, document.is_patch)

    def _subject(self, document: Document, variables: Mapping[Path, str]) -> FileSubject:
        subject = document.subject(self._namespace)
        if not subject.name:
            self._files.make_name(subject)
        if variables:
            subject = self._variables.masked(subject, variables)
        if "status" in subject.body:  # The API server discards it: an exported, finished Job runs again.
            return subject.with_body(subject.body | {"status": None})
        return subject

    def _applied(self, subject: FileSubject, old: Object | None) -> FileSubject:
        return self._stored.as_applied(subject, old) if self._stored else subject

    def _judge(
        self, document: Document, subject: FileSubject, variables: Mapping[Path, str], is_patch: bool
    ) -> list[Entry]:
        findings = self._judge_patch(subject) if is_patch else self._engine.verdict(subject, self._facts)
        if variables:
            findings = self._variables.certain(findings, subject, variables, self._facts)
        if self._notes_objects:
            unjudged = self._examined.rules if is_patch else self._engine.unjudged(subject, self._facts)
            self._examined.add(subject, unjudged)
        if not findings:
            return []
        entries = self._placed(document, subject, findings)
        if (
            self._stored
            and any(each.is_of_neighbour for each in findings)
            and self._stored.seems_unchanged(subject)
        ):
            self._bystanders.update(entry for entry in entries if entry.finding.is_of_neighbour)
        return entries

    def _placed(self, document: Document, subject: FileSubject, findings: list[Finding]) -> list[Entry]:
        if self._observe:
            self._observe(document, subject, findings)
        template = "" if document.text.locator else document.template
        return [_entry(finding, document, subject, template) for finding in findings]

    def _judge_patch(self, patch: FileSubject) -> list[Finding]:
        self._has_patches = True
        alone = Facts(
            self._engine.config.capacity, patches.OnlyNamespaces(self._facts.reader), self._facts.now
        )
        alone.api = self._facts.api
        judge = partial(self._engine.verdict, facts=alone)
        return patches.judge_patch(patch, judge, self._engine.plan.workload_kinds)


def _entry(finding: Finding, document: Document, subject: FileSubject, template: str) -> Entry:
    position = document.position(finding.path)
    has_values = subject.kind.name == "ConfigMap" and not _VALUE_FIELDS.isdisjoint(subject.body)
    is_in_values = "env" in finding.path[-3:] or "data" in finding.path or "stringData" in finding.path
    if subject.kind.name == "Secret" or has_values or is_in_values:  # Reports end up in CI logs.
        position = replace(position, source="")
    name = subject.name or text(dig(subject.body, "metadata", "generateName"))
    namespace = "" if subject.is_cluster_scoped else subject.namespace or ""
    return Entry(
        finding, subject.api_version, subject.kind.name, namespace, name, position=position, source=template
    )


def _once_each(entries: list[Entry], bystanders: set[Entry]) -> list[Entry]:
    """Several files may have a part in one fault of a stored object. It shows at the first that changes."""

    def fault(entry: Entry) -> tuple[str, str, str]:
        return entry.finding.rule, entry.namespace, entry.finding.problem

    chosen: dict[tuple[str, str, str], Entry] = {}
    for entry in sorted(
        (each for each in entries if each.finding.is_of_neighbour), key=bystanders.__contains__
    ):
        chosen.setdefault(fault(entry), entry)
    return [entry for entry in entries if not entry.finding.is_of_neighbour or chosen[fault(entry)] is entry]
