"""One worker's copy of the kinds that the rules consult, and whether each can be trusted."""

from collections.abc import Hashable
from time import monotonic

import gevent
from cachetools import TTLCache
from gevent import Greenlet
from gevent.event import Event

from webhook.capacity.shapes import NODE_FIELDS, collapse, read_node
from webhook.capacity.workloads import WorkloadKinds
from webhook.cluster.client import Cluster
from webhook.cluster.discovery import Discovery
from webhook.cluster.live.memory import WatchMemory
from webhook.cluster.live.watch import Turns, Watch, WatchMetrics
from webhook.engine import Plan
from webhook.engine.plan import NEVER_WATCHED
from webhook.kube.discovery import WELL_KNOWN, Resource, Unserved, is_built_in_group
from webhook.kube.kinds import NODE, Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.schema import Schema
from webhook.objects.index import Index
from webhook.rules.model import Stage

# For a write that we admitted to show in the watch. Then, if it has not, how long not to wait again.
_EXPECTED_SECONDS = 0.1
_IMPATIENT_SECONDS = 2
_MOST_EXPECTED = 1_000
_OLDEST_SHAPES_SECONDS = 30
_RELOAD_SECONDS = 1


class Mirror:
    def __init__(self, cluster: Cluster, metrics: WatchMetrics, plan: Plan) -> None:
        self.plan = plan
        self.index = Index(plan.rows)
        self.memory = WatchMemory(self.index)
        # The kinds of which the index has all but what `memory` left out. One that is not served has none.
        self.synced: frozenset[Kind] = frozenset()
        self.unserved: frozenset[Kind] = frozenset()
        # The last known ones stay while the watch is broken, as they can only warn.
        self.shapes: tuple[NodeShape, ...] = ()
        self.expected = ExpectedWrites()
        self._cluster, self._metrics = cluster, metrics
        self._watches: dict[Kind, tuple[Watch, Greenlet]] = {}
        self._wanted: dict[Kind, Schema] = {}
        self._nodes_changed = False
        self._has_shapes = False

    @property
    def has_tried(self) -> bool:
        """Whether every watch has listed its kind or failed to."""
        awaits_shapes = NODE in self.synced and not self._has_shapes
        return all(watch.has_tried for watch, _ in self._watches.values()) and not awaits_shapes

    def follow(self, plan: Plan, discovery: Discovery | None) -> None:
        """Watch what this plan needs, of what the cluster serves. Watches that are right already go on."""
        needs = plan.needs(Stage.ADMISSION)
        wanted = {kind: needs.fields_of(kind) for kind in sorted(needs.listed - NEVER_WATCHED)}
        wanted |= {NODE: NODE_FIELDS} if needs.nodes else {}
        for kind in self._wanted.keys() - wanted.keys():
            self._stop(kind)
            self._metrics.watch_synced(kind, True)  # Nothing waits for it any more.
        # The index files a workload under its templates' labels, so it must start again if those move.
        for kind, _ in _template_places(self.index.rows.workload_kinds) ^ _template_places(
            plan.workload_kinds
        ):
            self._stop(kind)
        self.plan, self._wanted, self.index.rows = plan, wanted, plan.rows
        for kind, schema in wanted.items():
            source = WELL_KNOWN if is_built_in_group(kind.group) else discovery
            self._keep(kind, source.resolve_kind(kind) if source else None, schema)

    def refresh_shapes(self) -> float:
        """Off the request path. Returns the seconds until the next time."""
        began, take_turns = monotonic(), Turns()
        if NODE in self.memory.kinds_left_out(""):
            self._has_shapes = self._nodes_changed = True
        elif (self._nodes_changed or not self._has_shapes) and NODE in self.synced:
            self._nodes_changed, nodes = False, []
            for _, name in self.index.places(NODE):
                nodes += [read_node(body)] if (body := self.index.body(NODE, "", name)) else []
                take_turns()
            self.shapes, self._has_shapes = collapse(nodes), True
        # Thousands of nodes are dear to group, and seldom gain a new shape.
        return min(max(0.1, 50 * (monotonic() - began)), _OLDEST_SHAPES_SECONDS)

    def reload_left_out(self) -> float:
        """Bring back what may fit in memory by now. Returns the seconds until the next time."""
        began = monotonic()
        for kind, namespace, left_out in self.memory.worth_trying():
            if kind in self.synced:
                self._watches[kind][0].reload(namespace, left_out)
        # Half the time at most, however many namespaces keep changing.
        return max(_RELOAD_SECONDS, monotonic() - began)

    def report_memory(self) -> float:
        self._metrics.watch_memory(self.memory.total, self.memory.namespaces_left_out)
        return _RELOAD_SECONDS

    def _keep(self, kind: Kind, resolved: Resource | Unserved | None, schema: Schema) -> None:
        if kind in self._watches:
            watch = self._watches[kind][0]
            if watch.schema == schema and (resolved is None or resolved == watch.resource):
                return
        self._stop(kind)
        self._on_synced(kind, isinstance(resolved, Unserved))
        if isinstance(resolved, Unserved):
            self.unserved |= {kind}
        elif resolved is not None:
            watch = Watch(
                self._cluster, resolved, schema, self.memory, self._metrics, self._on_synced, self._on_event
            )
            self._watches[kind] = watch, gevent.spawn(watch.run)

    def _stop(self, kind: Kind) -> None:
        self.synced -= {kind}
        self.unserved -= {kind}
        if kind in self._watches:
            watch, task = self._watches.pop(kind)
            watch.stop()
            task.kill(block=False)
            self.memory.clear(kind)

    def _on_synced(self, kind: Kind, is_synced: bool) -> None:
        self.synced = self.synced | {kind} if is_synced else self.synced - {kind}
        self._metrics.watch_synced(kind, is_synced)

    def _on_event(self, kind: Kind, namespace: str, name: str, has_changed: bool) -> None:
        self._nodes_changed |= has_changed and kind == NODE
        self.expected.arrived(kind, namespace, name)


def _template_places(workload_kinds: WorkloadKinds) -> set[tuple[Kind, Hashable]]:
    return {
        (row.kind, (each.within, each.path, each.only_with, *each.labels.items()))
        for row in workload_kinds
        for each in row.templates
    }


class ExpectedWrites:
    """An apply's next object can come before the watch shows its last, so a review waits a moment."""

    def __init__(self) -> None:
        # By namespace and kind, the last admitted write: its name, its deadline and its arrival.
        self._writes: dict[str, dict[Kind, tuple[str, float, Event]]] = {}
        self._impatient = TTLCache[str, bool](_MOST_EXPECTED, _IMPATIENT_SECONDS)

    def add(self, kind: Kind, namespace: str, name: str) -> None:
        if len(self._writes) > _MOST_EXPECTED:  # Every lookup reads it, and a plain dict is the quickest.
            del self._writes[next(iter(self._writes))]
        if namespace not in self._impatient:
            writes = self._writes.setdefault(namespace, {})
            # A review may be waiting for the write that this one follows.
            arrival = writes[kind][2] if kind in writes else Event()
            writes[kind] = name, monotonic() + _EXPECTED_SECONDS, arrival

    def arrived(self, kind: Kind, namespace: str, name: str) -> None:
        writes = self._writes.get(namespace, {})
        if kind in writes and writes[kind][0] == name:
            writes.pop(kind)[2].set()

    def has_any(self, namespace: str, kinds: frozenset[Kind]) -> bool:
        return not kinds.isdisjoint(self._writes.get(namespace, ()))

    def wait(self, namespace: str, kinds: frozenset[Kind]) -> None:
        writes = self._writes.get(namespace, {})
        for kind, write in [each for each in writes.items() if each[0] in kinds]:
            _, deadline, arrival = write
            left = deadline - monotonic()
            # A write that we admit may still be refused, and reviews can come with no write at all.
            if left > 0 and not arrival.wait(left):
                self._impatient[namespace] = True
            if writes.get(kind) is write:
                del writes[kind]
