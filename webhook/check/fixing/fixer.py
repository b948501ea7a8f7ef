"""Check, mend in memory and check again, until nothing more can be mended."""

import os
from collections import Counter
from collections.abc import Callable, Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from pathlib import Path

from webhook.check.fixing.answers import answer
from webhook.check.fixing.diff import unified_diff
from webhook.check.fixing.replace import replace_file
from webhook.check.fixing.splice import Edit, locate, splice
from webhook.check.run import Observer
from webhook.engine import Finding, Plan, Skipped
from webhook.errors import Failure
from webhook.kube.values import with_value
from webhook.loader.document import Document
from webhook.loader.manifests import documents_in
from webhook.loader.source import Source
from webhook.objects.subject import FileSubject
from webhook.output.report import Report
from webhook.rules.facts import Facts
from webhook.rules.model import Change, Stage

# One whole check, of the files with these contents in the place of what is on disk.
Run = Callable[[Mapping[str, bytes], Observer | None], Report]

# One fix can bring the next to light: `"5"` becomes 5, which is then lowered. No chain is as long as this.
_MOST_ROUNDS = 10
_NOT_PLAIN = "--fix leaves a value that is behind an anchor or alias, or is no plain scalar; mend it by hand"
_NOT_WHOLE = "--fix leaves a file that it cannot read whole; mend that first"
_ENCRYPTED = "--fix leaves a file that sops has signed; mend it with `sops edit`"


@dataclass
class _Wanted:
    """What one round would change in one file."""

    source: Source
    edits: dict[tuple[int, bool], Edit] = field(default_factory=dict)
    rules: set[str] = field(default_factory=set)


class Fixer:
    def __init__(self, run: Run, plan: Plan, rules: Container[str]) -> None:
        """It mends the findings of these rules only. Files go by their real paths, so a link stays a link."""
        self._run, self._rules = run, rules
        self._facts = Facts()
        self._facts.stage, self._facts.workload_kinds, self._facts.types = plan.contexts[Stage.CHECK]
        self._before: dict[str, bytes] = {}
        self._after: dict[str, bytes] = {}
        self._fixed: Counter[str] = Counter()
        self._wanted: dict[str, _Wanted] = {}
        self._left: dict[Skipped, None] = {}
        self._partly_read: set[str] = set()

    def fix(self) -> Report:
        """Rewrite the files. The report is of what remains."""
        report = self._mend_in_memory()[1]
        failures = []
        for path, content in list(self._after.items()):
            try:
                replace_file(path, self._before[path], content)
            except OSError as error:
                failures.append(Failure(f"cannot fix it: {error.strerror}", os.path.relpath(path)))
                del self._fixed[path]
        if failures:
            report = self._run({}, None)
        report.errors += failures
        report.skipped += self._left
        report.fixed = self._fixed.total()
        return report

    def diff(self) -> tuple[Iterator[bytes], Report]:
        """The lines of the patch, and the report of the files as they are."""
        report = self._mend_in_memory()[0]
        report.skipped += self._left
        changed = sorted(self._after.items())
        return (
            line for path, after in changed for line in unified_diff(path, self._before[path], after)
        ), report

    def _mend_in_memory(self) -> tuple[Report, Report]:
        """The first report and the last."""
        first = last = self._run(self._after, self._observe)
        self._partly_read.update(os.path.realpath(each.file) for each in first.errors if each.file)
        for _ in range(_MOST_ROUNDS):
            wanted, self._wanted = self._wanted, {}
            if not sum(self._mend(path, each) for path, each in wanted.items()):
                break
            last = self._run(self._after, self._observe)
        return first, last

    def _observe(self, document: Document, subject: FileSubject, findings: Sequence[Finding]) -> None:
        done = None
        for finding in findings:
            if finding.excuse or finding.rule not in self._rules:
                continue
            # The findings of a Balancer's weights share one long patch.
            if not (patch := answer(finding, subject, self._facts)) or patch is done:
                continue
            done, edits = patch, [edit for change in patch if (edit := locate(document, change))]
            if "sops" in document.body:
                self._left[Skipped(finding.rule, _ENCRYPTED)] = None
            elif len(edits) < len(patch):
                self._left[Skipped(finding.rule, _NOT_PLAIN)] = None
            else:
                wanted = self._wanted.setdefault(
                    os.path.realpath(document.file), _Wanted(document.text.source)
                )
                wanted.edits.update(((edit.colon, edit.change.is_new), edit) for edit in edits)
                wanted.rules.add(finding.rule)

    def _mend(self, path: str, wanted: _Wanted) -> bool:
        try:
            content = self._after.get(path) or Path(path).read_bytes()
        except OSError:
            content = b""
        edits = list(wanted.edits.values())
        mended = None if path in self._partly_read else splice(content, wanted.source.data, edits)
        if refusal := _NOT_WHOLE if mended is None else _refusal(content, mended, edits):
            self._left.update(dict.fromkeys(Skipped(rule, refusal) for rule in sorted(wanted.rules)))
        elif mended is not None:
            self._before.setdefault(path, content)
            self._after[path] = mended
            self._fixed[path] += len(edits)
        return not refusal


def _refusal(before: bytes, after: bytes, edits: Sequence[Edit]) -> str | None:
    """None if the new text reads as the old one does, but for exactly these changes."""
    changes: dict[int, list[Change]] = {}
    for edit in edits:
        changes.setdefault(edit.document, []).append(edit.change)
    for old, new in zip_longest(documents_in(before), documents_in(after)):
        if old is None or new is None:
            return _NOT_PLAIN
        if old.ignored_line:
            return _NOT_WHOLE
        expected = old.body
        for change in changes.pop(old.offset, ()):
            expected = with_value(expected, change.path, change.value)
        if new.body != expected:
            return _NOT_PLAIN
    return _NOT_PLAIN if changes else None
