"""The object that a selector which matches nothing most likely means."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import islice, product
from typing import NamedTuple

from webhook.kube.kinds import CRON_JOB, JOB, POD, SERVICE, WORKLOAD, Kind
from webhook.kube.names import is_misspelling, is_near_miss
from webhook.kube.schema import IN_LIST
from webhook.kube.selectors import Requirement, Selector, selects
from webhook.objects.lookups import SelectedBy, Selecting
from webhook.objects.reader import Coverage
from webhook.objects.references import Selection, Selects
from webhook.rules.facts import Facts
from webhook.rules.model import Stage, Subject
from webhook.text import listed, plain, quote

MOST_COMPARED = 200
_MOST_REQUIREMENTS = 8
# For each selector, how many near misses are tested for being in use.
_MOST_TRIED = 20
# With more objects of a kind in the namespace, a write is compared only with the first ones that were
# created and those that are named after it.
_FEW, FIRST_ONES = 12, 4
_USUAL_SUFFIXES = ("", "-headless", "-metrics", "-monitor", "-pdb", "-policy", "-service", "-svc")
# Unrelated labels share these values.
_FLAGS = frozenset(("", "true", "false", "yes", "no", "enabled", "disabled"))
# How a label falls short, from the likeliest mistake to the least.
_MISSPELT, _OTHER_KEY, _AFFIXED, _MISSING = range(4)
_OPERATOR_WORDS = ("operator", "controller-manager")
# These labels say what a pod is. Others, such as managed-by, may name its operator.
_OWN_NAME_KEYS = ("app", "name", "component", "control-plane")

Labels = Mapping[str, str]


class NearLabels(NamedTuple):
    owner: Subject
    remedy: str
    is_misspelt: bool = False


class _Candidate(NamedTuple):
    distance: int
    owner: Subject
    labels: Labels
    # Those of them that the selector could ask for.
    meant: Labels


def selectable_kinds(row: Selects, facts: Facts) -> frozenset[Kind]:
    """Without Pods, which not every reader has."""
    return facts.workload_kinds.kinds - {POD} if row.target == WORKLOAD else frozenset(row.targets)


def near_labels(
    selection: Selection, namespaces: Sequence[str], subject: Subject, facts: Facts
) -> NearLabels | None:
    """One that is one label short and that no other such object selects."""
    for namespace in namespaces:
        candidates = sorted(
            _one_label_short(selection, namespace, subject, facts),
            key=lambda each: (each.distance, each.owner.name != subject.name, each.owner.name),
        )
        for each in candidates[:_MOST_TRIED]:
            # A release's components differ by just a suffix or a label, so any use of one tells them apart.
            is_weak = each.distance >= _AFFIXED
            if is_weak and _only_serves_the_target(each.owner, selection.selector, subject):
                continue
            if not _is_taken(each.labels, None if is_weak else selection.row, namespace, subject, facts):
                pods = "the pods of " if selection.row.target == WORKLOAD else ""
                remedy = f"did you mean {_shown(each.meant)}, as on {pods}{each.owner.title}?"
                return NearLabels(each.owner, remedy, each.distance == _MISSPELT)
    if "" not in namespaces:
        return _in_its_own_namespace(selection, subject, facts)
    near = _service_of_such_pods(selection, subject, facts) if selection.row.target == SERVICE else None
    return near or _in_another_namespace(selection, subject, facts)


def nearly_selecting(written: Subject, facts: Facts, rows: Collection[Selects]) -> Iterator[Subject]:
    """The objects for whose selectors a new or relabelled object may be a near miss.

    No index key leads from a label to its misspelling, so in a large namespace only some are found.
    The others are held when they are created, and judged again as they settle.
    """
    all_labels = facts.wiring(written).labels
    if written.old is not None and facts.wiring(written.old).labels == all_labels:
        return
    its_rows = [row for row in facts.rows.to(written.kind) if row in rows]
    for kind in sorted(facts.rows.sources(its_rows)):
        names = facts.names(kind)
        if len(names) <= _FEW:
            found: Sequence[object] = facts.list(kind).items if names else ()
        else:
            alike = (written.name + suffix for suffix in _USUAL_SUFFIXES)
            chosen = dict.fromkeys([*islice(names, FIRST_ONES), *alike])
            found = [facts.get(kind, name) for name in chosen if name in names]
        for other in found:
            if isinstance(other, Subject) and _nearly_selects(other, all_labels, facts):
                yield other


def _nearly_selects(other: Subject, all_labels: Sequence[Labels], facts: Facts) -> bool:
    for selector in facts.wiring(other).selectors:
        for labels in all_labels:
            failing = [each for each in selector if not each.accepts(labels.get(each.key))]
            if len(failing) == 1 and (len(selector) > 1 or _nearest_label(failing[0], labels)):
                return True
    return False


def _one_label_short(
    selection: Selection, namespace: str, subject: Subject, facts: Facts
) -> Iterator[_Candidate]:
    selector, kinds = selection.selector, selectable_kinds(selection.row, facts)
    if selection.row.target == WORKLOAD and facts.stage is Stage.CHECK:
        kinds |= {POD}
    for failing in selector[:_MOST_REQUIREMENTS]:
        rest = tuple(each for each in selector if each is not failing)
        found = [*facts.list(kinds, SelectedBy(rest), MOST_COMPARED, namespace).items]
        if len(found) > MOST_COMPARED:
            found += _namesakes(subject.name, kinds, namespace, facts)
        for owner in found:
            for labels in () if facts.is_child(owner) else facts.wiring(owner).labels:
                if not selects(rest, labels):
                    continue
                kept = {each.key: labels[each.key] for each in rest if each.operator == "In"}
                if nearest := _nearest_label(failing, labels):
                    distance, key = nearest
                    yield _Candidate(distance, owner, labels, kept | {key: labels[key]})
                elif kept:
                    other = {failing.key: labels[failing.key]} if failing.key in labels else {}
                    yield _Candidate(_MISSING, owner, labels, kept | other)


def _namesakes(name: str, kinds: frozenset[Kind], namespace: str, facts: Facts) -> list[Subject]:
    found = (
        facts.get(kind, name, namespace) for kind in sorted(kinds) if name in facts.names(kind, namespace)
    )
    return [each for each in found if isinstance(each, Subject)]


def _only_serves_the_target(owner: Subject, selector: Selector, subject: Subject) -> bool:
    """A job or a test pod shares most labels with its application, and an operator with the pods it makes."""
    if owner.kind in (JOB, CRON_JOB, POD):
        return owner.name != subject.name
    asked = (value for key, value in _required_labels(selector).items() if key.endswith(_OWN_NAME_KEYS))
    meant = " ".join((subject.name, *asked))
    is_operator = any(word in owner.name for word in _OPERATOR_WORDS)
    return is_operator and not any(word in meant for word in _OPERATOR_WORDS)


def _nearest_label(requirement: Requirement, labels: Labels) -> tuple[int, str] | None:
    """The distance and key of the label with a slip in it, or with the right value under another key."""
    if requirement.operator != "In":
        return None
    found = []
    for wanted in sorted(requirement.values)[:_MOST_REQUIREMENTS]:
        if requirement.key in labels and is_near_miss(wanted, value := labels[requirement.key]):
            found.append((_MISSPELT if is_misspelling(wanted, value) else _AFFIXED, requirement.key))
        for key in (key for key, value in labels.items() if value == wanted):
            if is_misspelling(requirement.key, key):
                found.append((_MISSPELT, key))
            elif wanted.lower() not in _FLAGS:
                found.append((_OTHER_KEY, key))
    return min(found, default=None)


def _is_taken(labels: Labels, row: Selects | None, namespace: str, subject: Subject, facts: Facts) -> bool:
    """By a selector of this row, or of any. An empty one, as for denying by default, claims nothing."""
    # What a hint lacks is no gap in the verdict.
    others = facts.detached().list(subject.kind, Selecting(labels), _MOST_TRIED, namespace)
    return others.coverage is Coverage.BLIND or any(
        row in (None, each.row) and each.selector and selects(each.selector, labels)
        for other in (subject, *(each for each in others.items if not subject.is_same(each)))
        for each in facts.wiring(other).selections
    )


def _in_its_own_namespace(selection: Selection, subject: Subject, facts: Facts) -> NearLabels | None:
    kinds = selectable_kinds(selection.row, facts)
    for owner in facts.list(kinds, SelectedBy(selection.selector), 1).items:
        remedy = f"add {quote(subject.namespace)} to its namespaces, where it matches {owner.title}"
        return NearLabels(owner, remedy)
    return None


def _in_another_namespace(selection: Selection, subject: Subject, facts: Facts) -> NearLabels | None:
    """For a selector that could reach there: a match that nothing else selects.

    It is found by name, which is the subject's or the value of one of the labels.
    """
    is_peer = IN_LIST in selection.row.keys
    can_reach = is_peer or selection.row.namespaces is not None
    if not (subject.namespace and can_reach) or facts.keeps_to_its_namespace:
        return None
    values = islice(_required_labels(selection.selector).values(), _MOST_REQUIREMENTS)
    names = dict.fromkeys((subject.name, subject.name.rpartition("-")[0], *values))
    for kind, name in product(sorted(selectable_kinds(selection.row, facts)), filter(None, names)):
        for namespace in facts.namespaces_with(kind, name):
            owner = facts.get(kind, name, namespace)
            if not isinstance(owner, Subject) or not SelectedBy(selection.selector).matches(
                facts.wiring(owner)
            ):
                continue
            rivals = (Selecting(labels) for labels in facts.wiring(owner).labels)
            if not any(facts.detached().list(subject.kind, each, 1, namespace).items for each in rivals):
                meant = f"{owner.title} of namespace {quote(namespace)}"
                return NearLabels(
                    owner, f"did you mean {meant}? Then name that namespace in namespaceSelector"
                )
    return None


def _service_of_such_pods(selection: Selection, subject: Subject, facts: Facts) -> NearLabels | None:
    """The labels are in a Service's selector, and not on the Service."""
    wanted = _required_labels(selection.selector)
    for service in facts.list(SERVICE, Selecting(wanted), _MOST_TRIED).items if wanted else ():
        if not any(
            _is_taken(each, selection.row, "", subject, facts) for each in facts.wiring(service).labels
        ):
            remedy = (
                f"add {_shown(wanted)} to metadata.labels of {service.title}, as its selector does not count"
            )
            return NearLabels(service, remedy)
    return None


def _required_labels(selector: Selector) -> Labels:
    return {
        each.key: min(each.values) for each in selector if each.operator == "In" and len(each.values) == 1
    }


def _shown(labels: Labels) -> str:
    return listed(f"{plain(key)}={plain(value)}" for key, value in labels.items())
