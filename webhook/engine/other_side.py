"""The stored objects in which a write or a deletion can bring about a fault."""

from collections.abc import Iterable, Iterator
from functools import lru_cache

from webhook.engine.plan import NEVER_WATCHED
from webhook.engine.steps import Step
from webhook.kube.kinds import Kind
from webhook.kube.schema import covers
from webhook.kube.values import dig
from webhook.objects.lookups import Selecting, Targeting
from webhook.objects.references import Ref
from webhook.objects.updates import changes_of
from webhook.objects.wiring import Rows
from webhook.rules.facts import Facts
from webhook.rules.model import Rule, Stage, Subject


def can_harm_neighbours(step: Step, subject: Subject, facts: Facts) -> bool:
    """False where there are none, and for an update that changes nothing that the rule sees."""
    # In `check`, the other files are part of the change.
    if facts.stage is not Stage.ADMISSION:
        return True
    if not subject.is_update:
        # A rule that can deny must still learn which kinds it could not read.
        return not step.rule.only_warns_at_admission or facts.reader.may_hold(step.kinds, subject.namespace)
    is_harmless = step.rule.is_harmless
    for change in changes_of(subject):
        if covers(step.fields, change.path) and not (is_harmless and is_harmless(change)):
            return True
    return False


def neighbours_to_judge(step: Step, subject: Subject, facts: Facts) -> Iterable[Subject]:
    rule, old = step.rule, subject.old
    if rule.affected is None and not rule.references:
        found = [*facts.list(step.kinds - NEVER_WATCHED).items]
    else:
        found = [*_tied_to(subject, rule, facts)]
        # A write can also harm what it takes itself away from.
        if old is not None and not subject.view(_keeps_its_pods, old):
            found += _tied_to(old, rule, facts)
    # An object that a file holds is judged by itself.
    distinct = {(each.kind, each.name): each for each in found if each.origin is None}
    distinct.pop((subject.kind, subject.name), None)
    return distinct.values()


def users_of(
    deleted: Subject, rule: Rule, reported: Iterable[Kind], is_consulted: bool, facts: Facts
) -> Iterable[Subject]:
    """The objects in the facts' namespace that the rule may fault once this one is gone."""
    if rule.affected is None and not rule.references:
        found: Iterable[Subject] = facts.list(frozenset(reported) - NEVER_WATCHED).items
    else:
        found = (_tied_to if is_consulted else _tied_by_rows)(deleted, rule, facts)
    distinct = {(each.kind, each.name): each for each in found if not deleted.is_same(each)}
    return [distinct[name] for name in sorted(distinct)]


def _tied_to(subject: Subject, rule: Rule, facts: Facts) -> Iterator[Subject]:
    if rule.references:
        yield from _tied_by_rows(subject, rule, facts)
    if rule.affected is not None:
        yield from rule.affected(subject, facts)


def _tied_by_rows(subject: Subject, rule: Rule, facts: Facts) -> Iterator[Subject]:
    by_name, by_labels = _sources(rule, subject.kind, facts.rows)
    if by_name:
        yield from facts.list(by_name, Targeting(subject.name)).items
    if by_labels:
        for labels in facts.wiring(subject).labels:
            yield from facts.list(by_labels, Selecting(labels)).items


@lru_cache(maxsize=1024)
def _sources(rule: Rule, target: Kind, rows: Rows) -> tuple[frozenset[Kind], frozenset[Kind]]:
    """The kinds that point at this one under the rule's rows: by name, and by labels."""
    its_rows = [row for row in rows.to(target) if row in rule.references]
    return (
        rows.sources(row for row in its_rows if isinstance(row, Ref)),
        rows.sources(row for row in its_rows if not isinstance(row, Ref)),
    )


def _keeps_its_pods(new: Subject, old: Subject) -> bool:
    """Whether a workload has the same selector and pod labels as before, which is what others find it by."""
    before, after = old.spec, new.spec
    labels = dig(before, "template", "metadata", "labels")
    if labels is None or labels != dig(after, "template", "metadata", "labels"):
        return False
    return before.get("selector") == after.get("selector")
