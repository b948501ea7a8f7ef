"""The reader of one review: the watch first, and the API server for what the watch cannot say."""

import marshal
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress

from webhook.cluster.decoding import Decoder
from webhook.cluster.errors import ClusterError, OverMemoryLimit
from webhook.cluster.live.cluster import LiveCluster
from webhook.cluster.live.limits import is_excluded
from webhook.cluster.live.reads import LiveReads
from webhook.cluster.live.services import LiveKinds, LiveOwners
from webhook.cluster.live.watch import Turns
from webhook.cluster.neighbours import as_subject, selection
from webhook.cluster.undecoded import list_of
from webhook.engine.plan import NEVER_WATCHED
from webhook.kube.discovery import WELL_KNOWN, Unserved, is_built_in_group
from webhook.kube.kinds import POD, Kind
from webhook.kube.nodes import NodeShape
from webhook.kube.schema import Schema
from webhook.kube.values import Object
from webhook.objects.index import Index, IndexedObject, decoded_size
from webhook.objects.lookups import Query
from webhook.objects.owners import Owners, Target
from webhook.objects.reader import ABSENT, NOTHING, Absent, Coverage, Listing, Reader, Unknown, unlisted
from webhook.objects.served_kinds import ServedKinds
from webhook.objects.subject import Subject
from webhook.rules.model import Stage

# To confirm a warning, a kind is listed again only in a namespace that has no more of it than this.
_CHEAP_LISTING = 50
# After this many listings of some Pods, a review lists them all.
_MOST_SELECTIONS = 4
# The memory that one review's neighbours may take: decoded, and as they are kept when it lists them again.
_MOST_DECODED_BYTES, _MOST_LISTED_BYTES = 16 << 20, 4 << 20
# A namespace that takes no more than this in the index cannot decode to too much.
_SMALL_NAMESPACE_BYTES = 128 << 10
# One that takes more than this has used much of its share, so its reviews may decode half as much.
_LARGE_NAMESPACE_BYTES = 4 << 20
_BLIND = Reader()


class _Names(Collection[str]):
    """Only a loop over them takes a copy, as the watch goes on while a long review gives way."""

    def __init__(self, names: Collection[str]) -> None:
        self._names = names

    def __contains__(self, name: object) -> bool:
        return name in self._names

    def __iter__(self) -> Iterator[str]:
        return iter([*self._names])

    def __len__(self) -> int:
        return len(self._names)


class LiveReader(Reader):
    has_cluster = True

    def __init__(self, live: LiveCluster, on_unknown: Callable[[str, int], None]) -> None:
        self._live = live
        self._on_unknown = on_unknown
        self._mirror = live.mirror
        self._lazy_reads: LiveReads | None = None
        self._fetched: dict[tuple[Kind, str, str], Subject | Absent | Unknown] = {}
        self._fresh: dict[bool, Reader] = {}
        self._subject_kind: Kind | None = None
        self._namespace = ""
        self._is_excluded = False
        self._decoded: set[IndexedObject] = set()
        self._decoded_bytes = self._fetched_bytes = 0
        # The kinds of which this review had no room to read all that it needed.
        self.too_large: set[Kind] = set()

    @property
    def reads(self) -> LiveReads:
        """Most reviews make no request. The deadline runs from the first."""
        if self._lazy_reads is None:
            self._lazy_reads = LiveReads(self._live, self._on_unknown, self._namespace)
        return self._lazy_reads

    @property
    def kinds(self) -> ServedKinds:
        return LiveKinds(self._live, lambda: self.reads)

    @property
    def owners(self) -> Owners:
        return LiveOwners(self._live, lambda: self.reads)

    def seen_from(self, subject: Subject) -> Reader:
        """The API server sends nothing from an excluded namespace, so such a review is someone's probe."""
        self._subject_kind, self._namespace = subject.kind, subject.namespace or ""
        if is_excluded(self._namespace, self._live.excluded_namespaces):
            self._is_excluded = True
            self._on_unknown("excluded", 1)
            return _BLIND
        return self

    def get(self, kind: Kind, namespace: str | None, name: str) -> Subject | Absent | Unknown:
        place = kind, namespace or "", name
        if self._is_off_limits(place[1]):
            return Unknown(unlisted([kind]).why)
        if kind in self._mirror.synced:
            self._await(frozenset((kind,)), place[1])
            found = self._mirror.index.get(*place)
        else:
            found = self._live.objects.get((self._mirror.plan, *place))
        return found or self.fetch(*place)

    def list(
        self, kinds: frozenset[Kind], namespace: str | None, where: Query | None, limit: int | None
    ) -> Listing:
        mirror = self._mirror
        self._await(kinds, namespace or "")
        scope = namespace or ""
        is_large = mirror.memory.size_of(scope) > _SMALL_NAMESPACE_BYTES
        if (is_large and mirror.index.holds(kinds, scope)) or mirror.memory.kinds_left_out(scope):
            return self._list_with_care(kinds, scope, where, limit)
        if kinds <= mirror.synced or not (missing := kinds - mirror.synced - NEVER_WATCHED):
            found = mirror.index.find(kinds, scope, where, limit)
            return Listing(found) if found else NOTHING
        return Listing(mirror.index.find(kinds - missing, scope, where, limit)).join(unlisted(missing))

    def find(
        self, index: Index, kinds: frozenset[Kind], scope: str, where: Query | None, limit: int | None
    ) -> Listing:
        """Like `Index.find`, but it stops when the review has no room for more."""
        is_large = self._mirror.memory.size_of(scope) > _LARGE_NAMESPACE_BYTES
        room = _MOST_DECODED_BYTES // 2 if is_large else _MOST_DECODED_BYTES
        found = []
        for kind, _, entry in index.candidates(kinds, scope, where):
            subject = entry.decoded or index.decode(entry, kind, scope)
            if not index.matches(subject, where):
                continue
            if entry not in self._decoded:
                size = decoded_size(entry.content)
                if self._decoded_bytes + size > room:
                    self.too_large.add(kind)
                    return _without([kind])
                self._decoded.add(entry)
                self._decoded_bytes += size
            found.append(subject)
            if len(found) == limit:
                break
        return Listing(found)

    def over_memory_limit(self) -> Collection[Kind]:
        left_out = self._mirror.memory.kinds_left_out(self._namespace)
        return {*left_out, *self.too_large} if left_out else self.too_large

    def scopes(self, kinds: frozenset[Kind]) -> Collection[str]:
        return self._mirror.index.scopes(kinds)

    def may_hold(self, kinds: frozenset[Kind], namespace: str | None) -> bool:
        self._await(kinds, namespace or "")
        if self._mirror.index.holds(kinds, namespace or ""):
            return True
        return not kinds.isdisjoint(self._mirror.memory.kinds_left_out(namespace or ""))

    def names(self, kind: Kind, namespace: str | None) -> Collection[str]:
        return _Names(self._mirror.index.names(kind, namespace or ""))

    def namespaces_with(self, kind: Kind, name: str) -> Collection[str]:
        return _Names(self._mirror.index.scopes_with(kind, name))

    def node_shapes(self) -> tuple[NodeShape, ...]:
        return self._mirror.shapes

    def fresh(self, thorough: bool) -> Reader:
        if thorough not in self._fresh:
            self._fresh[thorough] = _FreshReader(self, self._live, thorough)
        return self._fresh[thorough]

    def catch_up(self, kind: Kind, namespace: str) -> None:
        self._mirror.expected.wait(namespace, frozenset((kind,)))

    def expect(self, subject: Subject) -> None:
        if self._is_excluded:
            return
        if subject.kind in self._mirror.unserved:  # Its CRD is newer than our discovery.
            self._live.rediscover()
        elif subject.name and subject.kind in self._mirror.synced:
            self._mirror.expected.add(subject.kind, subject.namespace or "", subject.name)

    def fields_of(self, kind: Kind) -> Schema:
        return self._mirror.plan.needs(Stage.ADMISSION).fields_of(kind)

    def fetch(self, kind: Kind, namespace: str, name: str) -> Subject | Absent | Unknown:
        """From the API server, once for the review."""
        place = kind, namespace, name
        if place not in self._fetched:
            found = self._fetched[place] = self._fetch(*place)
            if isinstance(found, Subject) and kind not in self._mirror.synced:
                with suppress(ValueError):  # It is larger than the whole cache.
                    self._live.objects[self._mirror.plan, *place] = found
        return self._fetched[place]

    def _fetch(self, kind: Kind, namespace: str, name: str) -> Subject | Absent | Unknown:
        resource = None if self._is_off_limits(namespace) else self.kinds.resolve_kind(kind)
        if isinstance(resource, Unserved):
            return ABSENT
        if resource is not None:
            target = Target(resource, namespace, name)
            found = self.reads.get_each([target], lambda _: self._read(kind, target))
            if target in found:
                return as_subject(resource, body) if (body := found[target]) else ABSENT
        return Unknown(unlisted([kind]).why)

    def _read(self, kind: Kind, target: Target) -> Object | None:
        fields = self.fields_of(kind)
        answer = self._live.cluster.undecoded(*target, fields)
        try:
            if self._fetched_bytes > _MOST_DECODED_BYTES:
                raise OverMemoryLimit
            body = Decoder(target.resource, fields)(answer.content) if answer else None
        except OverMemoryLimit:
            self.too_large.add(kind)
            raise
        self._fetched_bytes += decoded_size(marshal.dumps(body))
        return body

    def _list_with_care(
        self, kinds: frozenset[Kind], scope: str, where: Query | None, limit: int | None
    ) -> Listing:
        mirror = self._mirror
        left_out = kinds.intersection(mirror.memory.kinds_left_out(scope))
        missing = kinds - mirror.synced - NEVER_WATCHED
        listing = self.find(mirror.index, kinds - missing - left_out, scope, where, limit)
        if left_out:
            return listing.join(_without(left_out))
        return listing.join(unlisted(missing)) if missing else listing

    def _is_off_limits(self, namespace: str) -> bool:
        """A namespaced object can point only into its own namespace, or at what has none."""
        return namespace not in (self._namespace, "") and bool(self._namespace)

    def _await(self, kinds: frozenset[Kind], namespace: str) -> None:
        """Workloads that are written side by side do not wait for each other."""
        if self._mirror.expected.has_any(namespace, kinds):
            workloads = self._mirror.plan.workload_kinds
            is_workload = self._subject_kind is not None and self._subject_kind in workloads
            self._mirror.expected.wait(namespace, kinds - workloads.kinds if is_workload else kinds)


def _without(kinds: Collection[Kind]) -> Listing:
    """Blind even for a custom kind, as the namespace is known to have such objects."""
    return unlisted(kinds)._replace(coverage=Coverage.BLIND)


class _FreshReader(Reader):
    """Confirms a finding. What it cannot read again it takes from the watch, as doubtful."""

    has_cluster = True

    def __init__(self, cached: LiveReader, live: LiveCluster, thorough: bool) -> None:
        self._cached, self._live, self._thorough = cached, live, thorough
        self._index = Index(live.mirror.plan.rows)
        # For each listing that was tried, whether it succeeded.
        self._listed: dict[tuple[Kind, str, str], bool] = {}

    @property
    def kinds(self) -> ServedKinds:
        return self._cached.kinds

    def get(self, kind: Kind, namespace: str | None, name: str) -> Subject | Absent | Unknown:
        if self._thorough or kind in self._live.mirror.synced:
            return self._cached.fetch(kind, namespace or "", name)
        return self._cached.get(kind, namespace, name)

    def list(
        self, kinds: frozenset[Kind], namespace: str | None, where: Query | None, limit: int | None
    ) -> Listing:
        scope = namespace or ""
        wanted = frozenset(kind for kind in kinds if self._is_worth_listing(kind, scope))
        # Pods are many, so only those that the query may match are listed.
        narrow = where if sum(kind == POD for kind, *_ in self._listed) < _MOST_SELECTIONS else None
        keys = {kind: (kind, scope, selection(kind, narrow).get("labelSelector", "")) for kind in wanted}
        if untried := [kind for kind in sorted(wanted) if keys[kind] not in self._listed]:
            done = self._cached.reads.list_each(
                untried, lambda kind: self._load(kind, scope, narrow), may_wait=self._thorough
            )
            self._listed |= {keys[kind]: kind in done for kind in untried}
        listed = frozenset(kind for kind in wanted if self._listed[keys[kind]])
        listing = self._cached.find(self._index, listed, scope, where, limit)
        listing = listing.join(self._cached.list(kinds - listed, namespace, where, limit))
        if failed := wanted - listed:
            return listing.join(unlisted(failed)._replace(coverage=Coverage.DOUBTFUL))
        return listing

    def names(self, kind: Kind, namespace: str | None) -> Collection[str]:
        return self._cached.names(kind, namespace)

    def namespaces_with(self, kind: Kind, name: str) -> Collection[str]:
        return self._cached.namespaces_with(kind, name)

    def fresh(self, thorough: bool) -> Reader:
        return self._cached.fresh(thorough)

    def _is_worth_listing(self, kind: Kind, namespace: str) -> bool:
        mirror = self._live.mirror
        if kind in mirror.memory.kinds_left_out(namespace):
            return False
        if self._thorough:
            return kind == POD or kind not in NEVER_WATCHED
        is_watched = kind in mirror.synced and kind not in mirror.unserved
        return is_watched and len(mirror.index.names(kind, namespace)) <= _CHEAP_LISTING

    def _load(self, kind: Kind, namespace: str, where: Query | None) -> None:
        source = WELL_KNOWN if is_built_in_group(kind.group) else self._live.discovery
        if self._thorough and kind in self._live.mirror.unserved:
            source = self._cached.reads.discovery()
        resource = source.resolve_kind(kind) if source else None
        if resource is None:
            raise ClusterError("discovery has no answer")
        # With no namespace, the request would list every one.
        if isinstance(resource, Unserved) or (resource.namespaced and not namespace):
            return
        take_turns, decode = Turns(), Decoder(resource, self._cached.fields_of(kind))
        try:
            for item in list_of(self._live.cluster, decode, namespace, selection(kind, where)):
                self._index.put(as_subject(resource, decode(item.content)), namespace)
                if sum(self._index.sizes(namespace).values()) > _MOST_LISTED_BYTES:
                    raise OverMemoryLimit
                take_turns()
        except OverMemoryLimit:
            self._cached.too_large.add(kind)
            raise
