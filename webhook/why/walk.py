"""The tree around one object: down the reference rows to what it needs, and up them to what uses it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from webhook.engine import Finding
from webhook.kube import kinds
from webhook.kube.discovery import Resource, is_built_in_group
from webhook.kube.kinds import CLAIM, POD, SECRET, SERVICE, WORKLOAD, Kind
from webhook.kube.names import MADE_BY_CONTROLLERS
from webhook.kube.selectors import selects
from webhook.kube.values import dig, mappings, text, with_field
from webhook.objects.lookups import SelectedBy
from webhook.objects.reader import Absent
from webhook.objects.references import Link, Selection
from webhook.objects.subject import Subject
from webhook.rules.references.by_labels import namespaces_of
from webhook.why import pods, status, workloads
from webhook.why.events import Events, uid_of
from webhook.why.model import Item, Need, Step, Symptom, with_likeness
from webhook.why.reader import ENDPOINT_SLICE, WhyReader

_DEEPEST = 24
_Key = tuple[Kind, str, str]


class Walk:
    def __init__(self, reader: WhyReader, namespace: str) -> None:
        """`namespace` is where the users of a cluster-scoped object are looked for."""
        self._reader, self._namespace = reader, namespace
        self._events = Events(reader)
        self._workload_kinds = reader.engine.plan.workload_kinds
        self._items: dict[_Key, Item] = {}
        self._ownerships: dict[str, workloads.Ownership] = {}

    def tree(self, subject: Subject) -> Item:
        root = self._visit(subject, 0, stands_alone=True)
        root.users = self._users(subject, {_key(subject)}, 0)
        return root

    # What an object needs.

    def _visit(self, subject: Subject, depth: int, stands_alone: bool = False) -> Item:
        if _key(subject) in self._items:
            return self._items[_key(subject)]
        item = self._items[_key(subject)] = self._described(subject, stands_alone)
        if depth >= _DEEPEST:
            item.state = ", ".join(filter(None, (item.state, "followed no further")))
            return item
        made, wiring = self._made_by(subject), self._reader.facts(subject).wiring(subject)
        item.is_workload = bool(made.pods) or (subject.kind in self._workload_kinds and subject.kind != POD)
        needs = [Need(each.item) for each in pods.grouped(made.pods, self._events)]
        needs += [Need(self._visit(each, depth + 1)) for each in made.workloads]
        for selection in wiring.selections:
            needs += self._selected(selection, subject, depth + 1)
        for link in wiring.links:
            if (link.kind, link.name) not in MADE_BY_CONTROLLERS:  # Every pod has some of those.
                needs.append(self._linked(link, subject, depth + 1))
        for pod in [subject] if subject.kind == POD else made.pods:
            needs += [Need(self._named(CLAIM, item.namespace, name, depth + 1)) for name in self._claims(pod)]
        required = {need.item for need in needs if need.is_required}
        item.needs = [Need(each, each in required) for each in dict.fromkeys(need.item for need in needs)]
        return item

    def _linked(self, link: Link, subject: Subject, depth: int) -> Need:
        # A class has done its work once the claim is bound.
        is_spent = subject.kind == CLAIM and bool(subject.spec.get("volumeName"))
        item = self._named(link.kind, link.namespace or subject.namespace or "", link.name, depth)
        return Need(item, link.is_required and not is_spent)

    def _named(self, kind: Kind, namespace: str, name: str, depth: int) -> Item:
        resource = self._reader.discovery.resolve_kind(kind)
        api_version, is_placed = kind.group, True
        if isinstance(resource, Resource):
            kind, api_version = resource.group_kind, resource.api_version
            namespace = namespace if resource.namespaced else ""
            is_placed = bool(namespace) or not resource.namespaced
        # Even a Secret's metadata can hold its data, in the annotation that `kubectl apply` writes.
        found = self._reader.get(kind, namespace, name) if is_placed and kind != SECRET else None
        if isinstance(found, Subject):
            return self._visit(found, depth)
        unseen = Item(api_version, kind, namespace, name, is_absent=isinstance(found, Absent))
        unseen.state = "does not exist" if unseen.is_absent else "not read"
        return self._items.setdefault((kind, namespace, name), unseen)

    def _claims(self, pod: Subject) -> Iterator[str]:
        """Those that a controller makes for each pod stand in no template."""
        yield from (link.name for link in self._reader.facts(pod).wiring(pod).links if link.kind == CLAIM)
        for _, volume in mappings(pod.spec.get("volumes")):
            if volume.get("ephemeral"):
                yield f"{pod.name}-{text(volume.get('name'))}"

    def _selected(self, selection: Selection, subject: Subject, depth: int) -> Iterator[Need]:
        # A policy works whatever becomes of the pods that it covers.
        is_required = subject.kind != kinds.NETWORK_POLICY
        facts, where = self._reader.facts(subject), SelectedBy(selection.selector)
        for place in namespaces_of(selection, subject):
            if selection.row.target != WORKLOAD:
                found = facts.list(selection.row.target, where, namespace=place).items
                yield from (Need(self._visit(each, depth), is_required) for each in found)
                continue
            found = [*filter(self._has_or_wants_pods, facts.list(WORKLOAD, where, namespace=place).items)]
            needs = [*self._behind(found, self._ownership(place or subject.namespace or ""), depth)]
            # One that is scaled to nothing, as the last of a blue-green pair is, holds no other up.
            are_all_idle = all(need.item.is_idle for need in needs)
            for item, is_selected in needs:
                yield Need(item, is_required and is_selected and (are_all_idle or not item.is_idle))

    def _behind(self, found: Sequence[Subject], ownership: workloads.Ownership, depth: int) -> Iterator[Need]:
        """Selected pods stand for their workload, unless only some are selected, such as the primary."""
        selected = {_key(each) for each in found}
        tops: dict[_Key, Subject] = {}
        members: dict[_Key, list[Subject]] = defaultdict(list)
        for each in found:
            top = ownership.top(each)
            tops[_key(top)] = top
            members[_key(top)].append(each)
        single = [top for top in tops.values() if top.kind == POD]
        for key, top in sorted(tops.items()):
            if top.kind != POD:
                is_whole = key in selected or selected.issuperset(map(_key, ownership.made_by(top).pods))
                yield Need(self._visit(top, depth), is_whole)
                single += [] if is_whole else [each for each in members[key] if each.kind == POD]
        for first, alike in pods.grouped(single, self._events):
            item = self._visit(first, depth, stands_alone=True)
            item.count = alike.count
            yield Need(item)

    def _has_or_wants_pods(self, subject: Subject) -> bool:
        """Jobs and old ReplicaSets often share the labels. They count only through a pod that is there."""
        if subject.kind == POD:
            return pods.is_live(subject)
        is_batch = subject.kind == kinds.JOB or self._workload_kinds[subject.kind].is_scheduled
        return not (is_batch or self._reader.facts(subject).is_child(subject))

    # What uses it.

    def _users(self, subject: Subject, seen: set[_Key], depth: int) -> list[Item]:
        found = {_key(each): each for each in self._using(subject) if _key(each) not in seen}
        seen |= found.keys()
        items = []
        for key in sorted(found):
            item = self._described(found[key])
            item.users = self._users(found[key], seen, depth + 1) if depth < _DEEPEST else []
            items.append(item)
        return items

    def _using(self, subject: Subject) -> Iterator[Subject]:
        facts, namespace = self._reader.facts(subject), subject.namespace or self._namespace
        if subject.controller:
            owner = self._ownership(namespace).top(subject)
            if owner is not subject:
                yield owner
                return
            yield from self._operators_object(subject)
        labels = facts.wiring(subject).labels
        for kind in sorted(facts.rows.sources(facts.rows.to(subject.kind))):
            # Those of a cluster-scoped kind grow with the whole cluster.
            if subject.namespace and not facts.is_namespaced(kind):
                continue
            for other in self._reader.every(kind, namespace if facts.is_namespaced(kind) else ""):
                wiring = facts.wiring(other)
                if any(_names(link, other, subject) for link in wiring.links):
                    if other.kind == POD or not facts.is_child(other):
                        yield self._ownership(namespace).top(other) if other.controller else other
                elif any(
                    subject.kind in selection.row.target_kinds(self._workload_kinds)
                    and "" in namespaces_of(selection, other)
                    and any(selects(selection.selector, each) for each in labels)
                    for selection in wiring.selections
                ):
                    yield other

    def _operators_object(self, subject: Subject) -> Iterator[Subject]:
        """Its controller, if that is of a custom kind, such as the database that a StatefulSet runs."""
        owner = subject.controller
        if owner is None:
            return
        kind = Kind.of(owner.api_version, owner.kind)
        if not is_built_in_group(kind.group):
            is_namespaced = self._reader.facts(subject).is_namespaced(kind)
            found = self._reader.get(kind, subject.namespace if is_namespaced else "", owner.name)
            if isinstance(found, Subject) and uid_of(found) == owner.uid:
                yield found

    # One object.

    def _described(self, subject: Subject, stands_alone: bool = False) -> Item:
        item, made = Item.of(subject, state=status.phase_shown(subject)), self._made_by(subject)
        if subject.kind == POD:
            item.state, item.symptoms = pods.state_of(subject), pods.symptoms_of(subject, self._events)
            item.is_up = not item.symptoms
        else:
            item.symptoms += (
                with_likeness(each, subject)
                for each in status.symptoms_of(subject, self._events, stands_alone)
            )
            if subject.kind in self._workload_kinds:
                workloads.describe(item, subject, made, self._reader, self._events)
            elif subject.kind == SERVICE:
                self._count_endpoints(item, subject)
                if status.waits_for_an_address(subject):
                    item.state = ", ".join(filter(None, (item.state, "no external address")))
        item.symptoms += status.stuck_deletion(subject, self._reader.now)
        its_pods = [subject] if subject.kind == POD else [*made.pods]
        for child in made.workloads:  # A CronJob is judged for the pods of its Jobs.
            its_pods += self._made_by(child).pods
        if any(pods.phase_of(pod) == "Pending" and not pod.spec.get("nodeName") for pod in its_pods):
            self._reader.read_nodes()
        item.findings = self._findings(subject, stands_alone)
        return item

    def _findings(self, subject: Subject, stands_alone: bool) -> list[Finding]:
        findings = self._reader.findings(subject)
        if stands_alone and self._reader.facts(subject).is_child(subject):
            # Rules leave a pod to its controller, whose template may have changed since.
            alone = subject.with_body(with_field(subject.body, ("metadata", "ownerReferences"), []))
            findings += [each for each in self._reader.findings(alone) if each not in findings]
        return findings

    def _count_endpoints(self, item: Item, service: Subject) -> None:
        readiness = self._readiness_of_endpoints(service)
        if readiness is None:
            return
        item.state, item.is_up = f"{sum(readiness):,} of {len(readiness):,} endpoints ready", any(readiness)
        if not item.is_up:
            lacks = "none of its endpoints is ready" if readiness else "it has no endpoints"
            item.symptoms.append(Symptom(Step.SUMMARY, "", lacks, is_in_state=True))

    def _readiness_of_endpoints(self, service: Subject) -> Sequence[bool] | None:
        """A selected pod counts even before it has an address. None if unknown, or if it needs none."""
        facts, namespace = self._reader.facts(service), service.namespace or ""
        if (selector := facts.wiring(service).selector) is not None:
            if not self._reader.can_list(POD, namespace):
                return None
            takes_all = service.spec.get("publishNotReadyAddresses") is True
            return [
                pods.is_ready(pod) or (takes_all and pods.phase_of(pod) == "Running")
                for pod in facts.list(POD, SelectedBy(selector)).items
                if pods.is_live(pod)
            ]
        if service.spec.get("type") == "ExternalName" or not self._reader.can_list(ENDPOINT_SLICE, namespace):
            return None
        return [
            dig(endpoint, "conditions", "ready") is not False
            for each in self._reader.every(ENDPOINT_SLICE, namespace)
            if dig(each.body, "metadata", "labels", "kubernetes.io/service-name") == service.name
            for _, endpoint in mappings(each.body.get("endpoints"))
        ]

    def _made_by(self, subject: Subject) -> workloads.Made:
        """An operator's own kind may make workloads too."""
        may_make = subject.kind in self._workload_kinds or not is_built_in_group(subject.kind.group)
        if subject.kind == POD or not (may_make and subject.namespace):
            return workloads.Made([], [])
        return self._ownership(subject.namespace).made_by(subject)

    def _ownership(self, namespace: str) -> workloads.Ownership:
        if namespace not in self._ownerships:
            self._ownerships[namespace] = workloads.Ownership(self._reader, namespace)
        return self._ownerships[namespace]


def _key(subject: Subject) -> _Key:
    return subject.kind, subject.namespace or "", subject.name


def _names(link: Link, source: Subject, target: Subject) -> bool:
    is_there = not target.namespace or (link.namespace or source.namespace) == target.namespace
    return is_there and link.name == target.name and target.kind.goes_by(link.kind)
