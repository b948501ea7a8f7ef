"""The reader for one question. It reads only what is asked for, and notes what it may not."""

from collections.abc import Sequence
from datetime import UTC, datetime

from webhook.cluster.client import Cluster
from webhook.cluster.discovery import Discovery
from webhook.cluster.errors import ClusterError
from webhook.cluster.neighbours import as_subject
from webhook.cluster.snapshot import SnapshotReader
from webhook.engine import Engine, Finding, Plan
from webhook.kube.discovery import WELL_KNOWN, Resource
from webhook.kube.kinds import NODE, POD, SECRET, Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.schema import ANY, Schema, merge
from webhook.kube.values import Object, dig, text
from webhook.objects.kept_fields import with_metadata
from webhook.objects.reader import Absent, Unknown
from webhook.objects.subject import Subject
from webhook.rules.facts import Facts
from webhook.rules.model import Stage

_METADATA = ("labels", "annotations", "generation", "finalizers")
_SHOWN: Schema = {"metadata": dict.fromkeys(_METADATA, ANY), "spec": ANY, "status": ANY}
ENDPOINT_SLICE = Kind("discovery.k8s.io", "EndpointSlice")


class WhyReader(SnapshotReader):
    def __init__(self, cluster: Cluster, discovery: Discovery, engine: Engine) -> None:
        self._wants_nodes = False
        super().__init__(cluster, discovery, engine.plan, Stage.AUDIT)
        self.engine = engine
        self.now = datetime.now(UTC)
        self.unread: set[str] = set()
        self._facts = Facts(engine.config.capacity, self, self.now)

    def facts(self, subject: Subject) -> Facts:
        return self._facts.about(subject, self.engine.plan.contexts[Stage.AUDIT])

    def findings(self, subject: Subject) -> list[Finding]:
        """What an audit would say of it."""
        return [each for each in self.engine.verdict(subject, self._facts, Stage.AUDIT) if not each.excuse]

    def read_nodes(self) -> None:
        """There may be thousands, and they matter only once a pod is seen to wait for one."""
        if self.needs.nodes and not self._wants_nodes:
            self._wants_nodes = True
            self.shapes = self._read_shapes()
            self._facts = Facts(self.engine.config.capacity, self, self.now)
            if self.shapes is None:
                self.unread.add(NODE.resource)

    def get(self, kind: Kind, namespace: str | None, name: str) -> Subject | Absent | Unknown:
        """By name, unless its kind is listed already or only a listing is allowed."""
        place = kind, namespace or "", name
        if self._listed.get(place[:2]):
            return super().get(*place)
        if place not in self._fetched:
            self._fetched[place] = self._fetch(*place)
        found = self._fetched[place]
        return super().get(*place) if isinstance(found, Unknown) else found

    def every(self, kind: Kind, namespace: str) -> Sequence[Subject]:
        return self.list(frozenset((kind,)), namespace, None, None).items

    def can_list(self, kind: Kind, namespace: str) -> bool:
        return self._is_listed(kind, namespace)

    def all_names(self, resource: Resource, namespace: str) -> Sequence[str]:
        """For a "did you mean"."""
        bodies = self.query(resource, {"metadata": {}}, namespace) or ()
        return [text(dig(each, "metadata", "name")) for each in bodies]

    def pods_on(self, node: str, namespace: str) -> Sequence[Subject]:
        """In every namespace or, if the account may not see those, in this one."""
        pods, fields, on_node = WELL_KNOWN["v1", "Pod"], self.fields_of(POD), f"spec.nodeName={node}"
        try:
            bodies = [*self.cluster.list(pods, fields, fieldSelector=on_node)]
        except ClusterError as error:
            if error.status != 403:
                raise
            self.unread.add("pods of other namespaces")
            bodies = [*self.cluster.list(pods, fields, namespace, fieldSelector=on_node)]
        return [as_subject(pods, body) for body in bodies]

    def query(self, resource: Resource, fields: Schema, namespace: str) -> Sequence[Object] | None:
        """A listing that rules have no use for. None if it fails."""
        try:
            return [*self.cluster.list(resource, fields, namespace)]
        except ClusterError as error:
            self.record(resource.group_kind, error)
            return None

    def fields_of(self, kind: Kind) -> Schema:
        if kind == SECRET:
            return with_metadata({})
        shown = merge(_SHOWN, {"endpoints": ANY}) if kind == ENDPOINT_SLICE else _SHOWN
        return merge(shown, super().fields_of(kind), *_judged_fields(self.engine.plan, kind))

    def record(self, kind: Kind, error: ClusterError) -> None:
        if error.status == 403:
            self.unread.add(kind.resource)
        elif error.status not in (404, 405):
            self.failures[kind] = error

    def _read_shapes(self) -> tuple[NodeShape, ...] | None:
        return super()._read_shapes() if self._wants_nodes else ()

    def _load(self, kind: Kind, namespace: str) -> bool:
        resource = self.discovery.resolve_kind(kind)
        is_every_namespace = isinstance(resource, Resource) and resource.namespaced and not namespace
        return not is_every_namespace and super()._load(kind, namespace)


def _judged_fields(plan: Plan, kind: Kind) -> list[Schema]:
    reads = (plan.reads(rule) for rule in plan.rules_of(Stage.AUDIT) if not rule.checks_types)
    return [each[kind] for each in reads if kind in each]
