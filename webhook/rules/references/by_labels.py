"""Selectors that match nothing."""

from collections.abc import Collection, Hashable, Iterator, Sequence
from typing import NamedTuple

from webhook.capacity.custom_workloads import UNFORESEEN_LABELS
from webhook.kube.kinds import POD, ROLLOUT, WORKLOAD
from webhook.kube.names import is_near_miss
from webhook.kube.schema import ANY, IN_LIST, merge, under
from webhook.kube.selectors import Requirement, Selector, read_labels, selects
from webhook.kube.values import dig
from webhook.objects.lookups import SelectedBy
from webhook.objects.reader import Coverage
from webhook.objects.references import EVERY_NAMESPACE, Selection, Selects
from webhook.rules.facts import Facts
from webhook.rules.model import Reads, Related, Stage, Subject, Violation
from webhook.rules.references.made import is_filled_by_a_release
from webhook.rules.references.near_labels import (
    FIRST_ONES,
    MOST_COMPARED,
    NearLabels,
    near_labels,
    selectable_kinds,
)
from webhook.text import listed, plain, quote

# A Rollout's new pods have these labels only until they are promoted.
_PASSING_LABELS = (
    ("spec", "strategy", "canary", "canaryMetadata", "labels"),
    ("spec", "strategy", "blueGreen", "previewMetadata", "labels"),
)
PASSING_LABELS: Reads = {ROLLOUT: merge(*(under(path, ANY) for path in _PASSING_LABELS))}

_POD_NAME = "statefulset.kubernetes.io/pod-name"
# Controllers add these to the pods, so a template does not show them.
_ADDED_LABELS = {
    "apps.kubernetes.io/pod-index",
    "batch.kubernetes.io/job-completion-index",
    "controller-revision-hash",
    "pod-template-hash",
    "rollouts-pod-template-hash",
    _POD_NAME,
    *UNFORESEEN_LABELS,
}
# A mesh, a Job's controller or the program itself may add these. Only the pods can tell.
_LIKELY_ADDED_PREFIXES = (
    "batch.kubernetes.io/",
    "controller-uid",
    "job-name",
    "linkerd.io/",
    "openbao-",
    "security.istio.io/",
    "service.istio.io/",
    "vault-",
)
_ELECTED_ROLES = frozenset(
    ("active", "follower", "leader", "master", "primary", "replica", "slave", "standby")
)
_MOST_NAMESPACES = 16


class LostMatch(NamedTuple):
    """The key of a fault whose evidence is the write. Later, the cluster alone does not show it to be one."""

    key: Hashable


def unmatched_selectors(
    subject: Subject, facts: Facts, rows: Collection[Selects], needs_evidence: bool = True
) -> Iterator[Violation]:
    """Of the subject's selectors under these rows. The empty one is meant to match whatever there is.

    Operators make pods that no template shows. So the evidence is a near miss, or the loss of the last match.
    """
    for selection in () if subject.is_deleting else facts.wiring(subject).selections:
        if not (selection.row in rows and selection.selector and _matches_nothing(selection, subject, facts)):
            continue
        if needs_evidence and _may_match_at_run_time(selection, subject, facts):
            continue
        for_templates = selection._replace(selector=_for_templates(selection.selector))
        near = near_labels(for_templates, namespaces_of(selection, subject), subject, facts)
        if EVERY_NAMESPACE in selection.namespaces:
            if near and _is_meant_among_all(near, selection, subject, facts):
                yield _unmatched(selection, near, subject, facts)
        elif lost := _last_match(selection, subject, facts):
            yield _lost(selection, lost, near, subject, facts)
        elif near or not needs_evidence:
            yield _unmatched(selection, near, subject, facts)
        elif facts.is_settling:  # The write that took the last match away is known by this key alone.
            yield _as_lost(_unmatched(selection, None, subject, facts))
        elif _is_new_among_many(subject, facts):  # When it settles, this stands only beside a near miss.
            yield _unmatched(selection, None, subject, facts)


def _is_new_among_many(subject: Subject, facts: Facts) -> bool:
    """Then the write of a near miss may not lead back to it."""
    is_created = facts.stage is Stage.ADMISSION and subject is facts.subject and not subject.is_update
    return is_created and len(facts.names(subject.kind)) >= FIRST_ONES


def namespaces_of(selection: Selection, subject: Subject) -> Sequence[str]:
    """Where to look for its matches, as far as that can be listed. The empty one is the subject's own."""
    named = selection.namespaces[:_MOST_NAMESPACES]
    places = ["" if each in (subject.namespace, EVERY_NAMESPACE) else each for each in named]
    # A file that names no namespace may be applied to any of them.
    return [*dict.fromkeys([*places, ""] if subject.namespace is None or not places else places)]


def _matches_nothing(selection: Selection, subject: Subject, facts: Facts) -> bool:
    if len(selection.namespaces) > _MOST_NAMESPACES:
        return False
    if EVERY_NAMESPACE in selection.namespaces and facts.has_cluster:
        return False
    return all(_matches_nothing_in(each, selection, facts) for each in namespaces_of(selection, subject))


def _is_meant_among_all(near: NearLabels, selection: Selection, subject: Subject, facts: Facts) -> bool:
    """A selector of every namespace may match outside the files, so only a namesake is a near miss."""
    if near.owner.name != subject.name and not is_near_miss(subject.name, near.owner.name):
        return False
    others = facts.reader.scopes(selectable_kinds(selection.row, facts))
    if len(others) > MOST_COMPARED:
        return False
    return all(_matches_nothing_in(each, selection, facts) for each in others)


def _matches_nothing_in(namespace: str, selection: Selection, facts: Facts) -> bool:
    target, selector = selection.row.target, selection.selector
    if is_filled_by_a_release(facts, namespace):
        return False
    if target != WORKLOAD:
        found = facts.list(target, SelectedBy(selector), 1, namespace)
        return not found.items and found.coverage <= Coverage.PARTIAL
    pods = facts.list(POD, SelectedBy(selector), 1, namespace)
    if pods.items or pods.coverage is Coverage.BLIND:
        return False
    for_templates = _for_templates(selector)
    kinds = selectable_kinds(selection.row, facts)
    for limit in (1, MOST_COMPARED):  # The first match nearly always settles it.
        templates = facts.list(kinds, SelectedBy(for_templates), limit, namespace)
        # An old ReplicaSet keeps labels that its Deployment has dropped.
        is_matched = not all(map(facts.is_child, templates.items)) and _may_have_the_name(selector, facts)
        if is_matched or templates.coverage is Coverage.BLIND:
            return False
        if not templates.items:
            break
    return not _selects_a_rollout_under_way(for_templates, facts)


def _for_templates(selector: Selector) -> Selector:
    return tuple(each for each in selector if each.key not in _ADDED_LABELS)


def _is_likely_added(requirement: Requirement) -> bool:
    is_role = "role" in requirement.key.lower() and not requirement.values.isdisjoint(_ELECTED_ROLES)
    return is_role or requirement.key.startswith(_LIKELY_ADDED_PREFIXES)


def _may_match_at_run_time(selection: Selection, subject: Subject, facts: Facts) -> bool:
    """Whether a template lacks only such labels as the one that an elected leader gives itself."""
    if selection.row.target != WORKLOAD or not any(map(_is_likely_added, selection.selector)):
        return False
    absent = Requirement("", "DoesNotExist", frozenset())
    written = tuple(
        absent._replace(key=each.key) if _is_likely_added(each) else each
        for each in _for_templates(selection.selector)
    )
    places = namespaces_of(selection, subject)
    return any(facts.list(WORKLOAD, SelectedBy(written), 1, each).items for each in places)


def _last_match(selection: Selection, subject: Subject, facts: Facts) -> Subject | None:
    """What the selector matched before the write under review, which may be to either side."""
    if facts.stage is Stage.AUDIT:
        return None
    if namespaces_of(selection, subject) == [""]:
        kinds, where = selectable_kinds(selection.row, facts), SelectedBy(_for_templates(selection.selector))
        if removed := facts.reader.removed(kinds, subject.namespace, where):
            return removed[0]
    earlier: Selection | None = selection
    if subject.is_same(facts.subject):
        stored = facts.wiring(subject.old).selections if subject.old else ()
        # In a list, the one that had this place may be another that has only moved.
        is_single = IN_LIST not in selection.row.keys
        candidates = (each for each in stored if each.row is selection.row and each.selector)
        earlier = next(
            (each for each in candidates if is_single or each.selector == selection.selector), None
        )
    if earlier is None or namespaces_of(earlier, subject) != [""]:
        return None
    before, kinds = facts.before(), selectable_kinds(selection.row, facts)
    if not _may_have_the_name(earlier.selector, before):
        return None
    found = before.list(kinds, SelectedBy(_for_templates(earlier.selector)), MOST_COMPARED).items
    return next((each for each in found if not facts.is_child(each)), None)


def _violation(selection: Selection, remedy: str, related: tuple[Related, ...], note: str = "") -> Violation:
    row = selection.row
    nothing = "no pod and no pod template" if row.target == WORKLOAD else f"no {row.target.name}"
    if EVERY_NAMESPACE in selection.namespaces:
        nothing += " in the input"
    elif selection.namespaces:
        nothing += f" in namespace {listed(map(quote, selection.namespaces), 'or')}"
    problem = f"{listed(map(str, selection.selector))} matches {nothing}{note}, so {row.consequence}"
    key = (row.path, *sorted(map(str, selection.selector))) if IN_LIST in row.keys else None
    return Violation(selection.path, problem, remedy, key=key, related=related, may_be_late=True)


def _unmatched(selection: Selection, near: NearLabels | None, subject: Subject, facts: Facts) -> Violation:
    if near is None:
        labelled = "workload's pods" if selection.row.target == WORKLOAD else selection.row.target.name
        return _violation(
            selection, f"copy the labels of the {labelled}, or delete the {subject.kind.name}", ()
        )
    violation = _violation(selection, near.remedy, (_at_labels(near.owner, facts),))
    return violation._replace(may_be_late=not near.is_misspelt)


def _lost(
    selection: Selection, lost: Subject, near: NearLabels | None, subject: Subject, facts: Facts
) -> Violation:
    what = f"the pods of {lost.title}" if selection.row.target == WORKLOAD else lost.title
    remedy = f"keep a match for it, or change or delete the {plain(subject.kind.name)}"
    related = [lost, near.owner] if near and not near.owner.is_same(lost) else [lost]
    violation = _violation(
        selection,
        near.remedy if near else remedy,
        tuple(_at_labels(each, facts) for each in related),
        f" (until now it selected {what})",
    )
    # By the time that a write has settled, its near miss may be gone.
    return violation if near and facts.stage is not Stage.ADMISSION else _as_lost(violation)


def _as_lost(violation: Violation) -> Violation:
    return violation._replace(key=LostMatch(violation.key))


def _at_labels(labelled: Subject, facts: Facts) -> Related:
    workloads = facts.workloads(labelled)
    return labelled.at(*workloads[0].labels_path) if workloads else labelled.at("metadata", "labels")


def _selects_a_rollout_under_way(selector: Selector, facts: Facts) -> bool:
    for rollout in facts.list(ROLLOUT, limit=MOST_COMPARED).items if facts.may_have(ROLLOUT) else ():
        for passing in filter(None, (read_labels(dig(rollout.body, *path)) for path in _PASSING_LABELS)):
            if any(selects(selector, {**pod, **passing}) for pod in facts.wiring(rollout).labels):
                return True
    return False


def _may_have_the_name(selector: Selector, facts: Facts) -> bool:
    """False if it asks for the pod `web-0` and no workload is named `web`."""
    asked = [
        name for each in selector if each.key == _POD_NAME and each.operator == "In" for name in each.values
    ]
    owners = [name.rpartition("-")[0] for name in asked]
    return not asked or any(
        name in facts.names(kind) or (kind, name) == (facts.subject.kind, facts.subject.name)
        for kind in facts.workload_kinds.scalable
        for name in owners
    )
