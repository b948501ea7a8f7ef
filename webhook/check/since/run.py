"""Judge what the change can affect, before and after it, and keep the findings that are new or worse."""

import os
import tempfile
from collections import Counter
from collections.abc import Callable, Container, Hashable, Iterable, Sequence
from typing import NamedTuple

from webhook.check.sets import Judge
from webhook.check.since.earlier import Earlier
from webhook.check.since.git import Change
from webhook.check.since.mirror import Mirror
from webhook.check.since.removals import (
    Identity,
    Mentions,
    Objects,
    objects_of,
    removals,
    under_earlier_names,
)
from webhook.engine import Skipped
from webhook.errors import Failure
from webhook.loader.document import Document
from webhook.loader.files import Input, inputs
from webhook.loader.manifests import load_inputs
from webhook.loader.neighbours import Neighbours, Rendering, not_rendered
from webhook.loader.rendering.repository import Repository
from webhook.output.baseline import Baseline, compare, record
from webhook.output.examined import Scope
from webhook.output.identity import recorded
from webhook.output.report import Comparison, Entry, Report, count_by_place, merge_shared

# A set goes by the real path of its root. This is the one of the other files.
_OTHER_FILES = ""


class _Before(NamedTuple):
    report: Report
    objects: Objects
    is_rendered: bool


class _After(NamedTuple):
    neighbours: Neighbours
    objects: Objects


class Since:
    def __init__(self, judge: Judge, paths: Sequence[str], how: Rendering, rules: Container[str]) -> None:
        """Only the findings of these rules count as old or as mended."""
        self._judge, self._paths, self._how, self._rules = judge, paths, how, rules
        self._before: dict[str, _Before] = {}
        self._after: dict[str, _After] = {}
        self._added: set[Identity] = set()
        # Today's files that belong to no root.
        self._other_files: list[Input | Failure] = []

    def run(self, ref: str) -> Report:
        with tempfile.TemporaryDirectory(prefix="draftmark-") as scratch:
            change = Change(ref, self._paths, scratch)
            found = [*inputs([*filter(os.path.exists, self._paths)], self._judge.exclude)]
            today = Repository(found, self._paths, self._how)
            self._read_both(change, Mirror(os.path.join(scratch, "before"), change), today, found)
        lost = self._lost()
        gone = self._gone_for_all(lost, today)
        reports = {
            key: self._judge.one(each, removed=removals({**gone, **self._lost_by(key, lost)}, each))
            for key, (each, _) in self._after.items()
        }
        report = self._compared(reports)
        self._name_obstacles(report, ref)
        absent = (path for path in self._paths if not os.path.exists(path))
        report.errors += (Failure("it does not exist; correct the path", path) for path in absent)
        report.since = ref
        return report

    def _read_both(
        self, change: Change, mirror: Mirror, today: Repository, found: Sequence[Input | Failure]
    ) -> None:
        affected = [root for root in today.roots if change.touches(root.inputs)]
        for each in today.render(affected):
            self._keep_after(each)
        needed = {path for root in affected for path in root.inputs}
        files = {os.path.abspath(each.path) for each in found if isinstance(each, Input)}
        others = {
            each: os.path.realpath(each.path) for each in today.other_files() if isinstance(each, Input)
        }
        spelt = [os.path.abspath(each.path) for each in others]
        earlier = Earlier(mirror, change, self._paths, self._judge.exclude, self._how)
        with earlier.inside():
            repository, roots = earlier.restore(files, needed)
            for each in repository.render(roots):
                self._keep_before(each, mirror)
            were_others = earlier.real_paths(repository.other_files())
            are_taken_over = not were_others.isdisjoint(needed)
            are_changed = are_taken_over or change.touches([*were_others, *others.values(), *spelt])
            if are_changed:
                mirror.add(spelt)
                self._keep_before(Neighbours(load_inputs(earlier.repository().other_files())), mirror)
        # A file that a kustomization no longer lists is no longer deployed.
        listed = {mirror.original(path) for root in roots for path in root.inputs}
        self._other_files = [
            each for each, real in others.items() if real not in listed or change.covers(real)
        ]
        if are_changed:
            self._keep_after(Neighbours(load_inputs(self._other_files)))

    def _keep_before(self, neighbours: Neighbours, mirror: Mirror) -> None:
        key = mirror.original(neighbours.root.folder) if neighbours.root else _OTHER_FILES
        neighbours, objects = self._held(neighbours, mirror.original)
        self._before[key] = _Before(self._judge.one(neighbours), objects, not neighbours.obstacle)

    def _keep_after(self, neighbours: Neighbours) -> str:
        key = neighbours.root.folder if neighbours.root else _OTHER_FILES
        self._after[key] = _After(*self._held(neighbours, os.path.abspath))
        return key

    def _held(self, neighbours: Neighbours, real: Callable[[str], str]) -> tuple[Neighbours, Objects]:
        neighbours = neighbours._replace(loaded=[*neighbours.loaded])
        return neighbours, objects_of(neighbours, self._judge.namespace_in(neighbours), real)

    def _lost(self) -> dict[str, Objects]:
        """By set, the objects that it no longer has, and that have not moved to another."""
        self._added = {
            identity.anywhere
            for key, after in self._after.items()
            for identity in after.objects
            if key not in self._before or identity not in self._before[key].objects
        }
        lost: dict[str, Objects] = {}
        for key, before in self._before.items():
            after = self._after.get(key)
            if before.is_rendered and not (after and _is_partly_read(after.neighbours, before.report)):
                lost[key] = {
                    identity: document
                    for identity, document in before.objects.items()
                    if not (after and identity in after.objects) and identity.anywhere not in self._added
                }
        return lost

    def _lost_by(self, key: str, lost: dict[str, Objects]) -> Objects:
        """Under each name that a reference may use. A new root may be a deleted one that has moved."""
        own = lost.get(key, {})
        keys = [key] if key in self._before else [each for each in lost if each not in self._after]
        written = {each: it for old in keys for each, it in under_earlier_names(lost.get(old, {})).items()}
        if not written:
            return own
        objects = self._after[key].objects
        kept = {*objects, *under_earlier_names(objects), *self._added}
        return {**own, **{each: document for each, document in written.items() if each not in kept}}

    def _gone_for_all(self, lost: dict[str, Objects], today: Repository) -> dict[Identity, Document]:
        """The lost objects that no set has now. Unchanged sets that may use or have one are read for that."""
        gone = {
            identity: document
            for objects in lost.values()
            for identity, document in objects.items()
            if identity.namespace is not None
        }
        mentions = Mentions(gone, self._judge.namespace)
        users = [
            root for root in today.roots if root.folder not in self._after and mentions.are_in(root.inputs)
        ]
        unchanged = [*today.render(users)]
        other_files = (each.path for each in self._other_files if isinstance(each, Input))
        if _OTHER_FILES not in self._after and mentions.are_in(other_files):
            unchanged.append(Neighbours(load_inputs(self._other_files)))
        for key in map(self._keep_after, unchanged):
            neighbours, objects = self._after[key]
            self._before[key] = _Before(self._judge.one(neighbours), objects, not neighbours.obstacle)
        kept = {identity for after in self._after.values() for identity in after.objects}
        return {identity: document for identity, document in gone.items() if identity not in kept}

    def _compared(self, reports: dict[str, Report]) -> Report:
        """A root is compared with itself. All else is one lot, as objects may move among files and roots."""
        lasting = [key for key in reports if key in self._before and key != _OTHER_FILES]
        pairs = [(reports[key], self._before[key].report) for key in lasting]
        rest = _sum(report for key, report in reports.items() if key not in lasting)
        pairs.append((rest, _sum(each.report for key, each in self._before.items() if key not in lasting)))
        rules = {rule for pair in pairs for report in pair for rule in report.examined.rules}
        faults = self._count(entry for report, _ in pairs for entry in report.findings)
        mended: list[Entry] = []
        for after, before in pairs:
            after.examined.rules = rules
            mended += _take_out_old(after, before)
        report = _sum(after for after, _ in pairs)
        mended = [each for each in mended if each.finding.rule in self._rules]
        left, gone = self._count(report.findings), merge_shared(mended)
        report.grouping.of_object |= {each.subject: each.group for each in gone}
        report.comparison = Comparison(
            faults.total() - left.total(), [*map(recorded, gone)], [], faults - left
        )
        return report

    def _count(self, entries: Iterable[Entry]) -> Counter[tuple[str, str]]:
        return count_by_place(each for each in entries if each.finding.rule in self._rules)

    def _name_obstacles(self, report: Report, ref: str) -> None:
        obstacles = {}
        for key, ((_, root, obstacle), _) in self._after.items():
            if root and obstacle and key in self._before and self._before[key].is_rendered:
                report.errors.append(
                    Failure(f"it rendered at {ref} and no longer does: {obstacle}", root.file)
                )
            elif root and obstacle:
                obstacles[root.name] = obstacle
        report.skipped += (Skipped("*", sentence) for sentence in not_rendered(obstacles))


def _sum(reports: Iterable[Report]) -> Report:
    total = Report()
    for report in reports:
        total.add(report)
    return total


def _error_key(failure: Failure) -> tuple[str, str]:
    """The earlier files go by relative paths."""
    return os.path.relpath(failure.file or os.curdir), failure.message


def _is_partly_read(neighbours: Neighbours, before: Report) -> bool:
    """What is missing from it may then only be out of sight."""
    errors = {_error_key(each) for each in neighbours.loaded if isinstance(each, Failure)}
    return bool(neighbours.obstacle or errors - {*map(_error_key, before.errors)})


def _take_out_old(after: Report, before: Report) -> list[Entry]:
    """Leave in `after` only its new findings and errors. Returns the findings that are mended."""
    old_errors = {_error_key(each) for each in before.errors if each.file}
    after.skipped += (
        Skipped("*", f"unreadable before the change too: {each}")
        for each in after.errors
        if _error_key(each) in old_errors
    )
    after.errors = [each for each in after.errors if _error_key(each) not in old_errors]
    after.scope, records = Scope((os.curdir,)), record(before)
    mended = {*map(id, compare(after, Baseline(after.scope, records)).mended)}
    gone = [entry for entry, each in zip(before.findings, records, strict=True) if id(each) in mended]
    return _take_out_renamed(after, before, gone)


def _take_out_renamed(after: Report, before: Report, gone: list[Entry]) -> list[Entry]:
    """A rendered name may hold a version, a prefix or a random part. Returns what is still mended."""
    renamed: dict[Hashable, list[Entry]] = {}
    for each in gone:
        if each.rendered_by and not after.examined.copies[each.subject]:
            renamed.setdefault(_but_for_its_name(each), []).append(each)
    new, old = [], set()
    for each in after.findings:
        is_a_new_object = each.rendered_by and not before.examined.copies[each.subject]
        if is_a_new_object and (same := renamed.get(_but_for_its_name(each))):
            old.add(id(same.pop()))
        else:
            new.append(each)
    after.findings = new
    return [each for each in gone if id(each) not in old]


def _but_for_its_name(entry: Entry) -> Hashable:
    record = recorded(entry)
    file = os.path.relpath(entry.position.file) if entry.position else ""
    return file, entry.kind, entry.namespace, record.rule, record.path, record.key, record.size
