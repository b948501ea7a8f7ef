"""Each kustomization or chart is judged by itself, and its findings point back into the repository."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from webhook.check.definitions import with_definitions_first
from webhook.check.groups import Groups
from webhook.check.removal import Removal
from webhook.check.run import Check, Observer
from webhook.engine import Engine, Finding, Skipped
from webhook.kube.api_schemas import BUILT_IN_ONLY, Definitions, TargetApi
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path
from webhook.kube.values import dig, text, value_at
from webhook.loader.document import Document
from webhook.loader.files import exclusion
from webhook.loader.kustomize import CONTENT_HASH
from webhook.loader.neighbours import Neighbours, not_rendered
from webhook.objects.subject import Origin, Related, Subject
from webhook.output.report import Entry, Report

if TYPE_CHECKING:
    from webhook.check.applying import StoredObjects
    from webhook.check.policies import PolicyCheck
    from webhook.cluster.client import Cluster


@dataclass(frozen=True)
class Judge:
    """What holds for every set of one run."""

    engine: Engine
    # For objects that name none.
    namespace: str | None = None
    is_complete: bool = False
    exclude: Sequence[str] = ()
    group_by: str = ""
    cluster: "Cluster | None" = None
    stored: "StoredObjects | None" = None
    api: TargetApi = BUILT_IN_ONLY
    # It is given a set's default namespace.
    policies: "Callable[[str | None], PolicyCheck] | None" = None
    # Only a baseline and --since ask which objects were examined, and by which rules.
    notes_objects: bool = True

    def all(self, sets: Iterable[Neighbours]) -> Report:
        report, obstacles, definitions = Report(), {}, Definitions()
        judge = replace(self, api=replace(self.api, definitions=(definitions,)))
        reports = {}
        for place, each in with_definitions_first(sets, definitions):
            reports[place] = judge.one(each)
            if each.root and each.obstacle:
                obstacles[place] = each.root.name, each.obstacle
        for place in sorted(reports):
            report.add(reports[place])
        reasons = dict(obstacles[place] for place in sorted(obstacles))
        report.skipped += (Skipped("*", sentence) for sentence in not_rendered(reasons))
        return report

    def namespace_in(self, neighbours: Neighbours) -> str | None:
        return self.namespace or (neighbours.root.namespace if neighbours.root else None)

    def one(
        self, neighbours: Neighbours, observe: Observer | None = None, removed: Sequence[Removal] = ()
    ) -> Report:
        loaded, root, obstacle = neighbours
        namespace = self.namespace_in(neighbours)
        policies = self.policies(namespace) if self.policies else None
        check = Check(
            self.engine,
            namespace,
            self.is_complete,
            self.stored,
            bool(obstacle),
            removed,
            self.api,
            policies,
            self.notes_objects,
        )
        groups = Groups(self.group_by, namespace, self.cluster)
        if root is None:
            report = check.run(groups.noting(loaded), observe)
        else:
            loaded = [*loaded]
            sources = _Sources(each for each in loaded if isinstance(each, Document))
            report = check.run(groups.noting(loaded), observe or sources.note)
            is_excluded, rendered_by = exclusion(self.exclude), () if obstacle else (root.name,)
            for entries in (report.findings, report.excepted):
                kept = (each for each in entries if not (each.position and is_excluded(each.position.file)))
                entries[:] = [sources.traced(each, rendered_by) for each in kept]
        if gone := {(each.subject.kind, each.subject.name) for each in removed}:
            report.findings = [_without_related(entry, gone) for entry in report.findings]
        groups.fill(report)
        return report


def _without_related(entry: Entry, gone: set[tuple[Kind, str]]) -> Entry:
    """A removed object has no place to point at."""
    kept = (each for each in entry.finding.related if each.origin or (each.kind, each.name) not in gone)
    return replace(entry, finding=entry.finding._replace(related=tuple(kept)))


class _Sources:
    """Where the objects of one output come from."""

    def __init__(self, documents: Iterable[Document]) -> None:
        self._documents = [*documents]
        self._by_origin: Mapping[tuple[str, int], Document] | None = None
        self._names = {
            text(dig(each.body, "metadata", key)) for each in self._documents for key in ("name", "namespace")
        }
        # By the identity of a finding, the value that it is about.
        self._values: dict[int, Hashable] = {}
        self._seen: Counter[Hashable] = Counter()

    def note(self, document: Document, subject: Subject, findings: Sequence[Finding]) -> None:
        for finding in findings:
            value = scalar_at(document.body, finding.path)
            # Each overlay may have a prefix and a namespace of its own.
            self._values[id(finding)] = None if value in self._names else value

    def traced(self, entry: Entry, rendered_by: tuple[str, ...]) -> Entry:
        finding, position = entry.finding, entry.position
        related = tuple(map(self._in_repository, finding.related))
        fault = (
            (position.file, position.line, position.column) if position else None,
            (entry.kind, finding.rule, finding.outcome, finding.excuse, finding.size),
            self._values.get(id(finding)),
            frozenset(each.origin for each in related),
        )
        self._seen[fault] += 1  # Two findings of one output are two faults.
        return replace(
            entry,
            finding=finding._replace(related=related, key=_without_hashes(finding.key)),
            rendered_by=rendered_by,
            shared_as=(fault, self._seen[fault]),
        )

    def _in_repository(self, other: Related) -> Related:
        if self._by_origin is None:
            self._by_origin = {(each.file, each.line): each for each in self._documents}
        if not (other.origin and (document := self._by_origin.get((other.origin.file, other.origin.line)))):
            return other
        position = document.position()
        return other._replace(origin=Origin(position.file, position.line))


def _without_hashes(key: Hashable) -> Hashable:
    if isinstance(key, tuple):
        return tuple(map(_without_hashes, key))
    return CONTENT_HASH.sub("", key) if type(key) is str else key


def scalar_at(value: object, path: Path) -> Hashable:
    """None for anything else."""
    value = value_at(value, path)
    return value if isinstance(value, Hashable) else None
