"""Objects by kind, namespace and what rules look up. The watch, the audit and `check` each fill one."""

import marshal
from collections import deque
from collections.abc import Collection, Iterable, Iterator
from itertools import chain, islice
from sys import getsizeof, intern

from webhook.kube.kinds import Kind
from webhook.kube.values import Object
from webhook.objects.lookups import Choices, Query, keys_of, selector_choices
from webhook.objects.subject import Origin, Subject
from webhook.objects.wiring import Rows, Wiring

# Objects are kept as bytes, in a fifth of the room. The most recently read stay decoded, in this much memory.
_DECODED_BYTES = 6 << 20
# What Python adds to each stored object, and to each bucket.
_ENTRY_BYTES, _BUCKET_BYTES = 128, 512
# Working out the keys of a larger object would hold up the watch, so every lookup takes it as a candidate.
_LARGEST_KEYED_BYTES = 64 << 10
# A lookup with a limit seldom takes more candidates than this.
_FIRST_CANDIDATES = 128


def decoded_size(marshalled: bytes) -> int:
    """About the memory that a Subject takes. A mapping is 2 bytes here, and up to 184 once decoded."""
    mappings, lists, strings = map(marshalled.count, b"{[z")  # The codes that marshal gives them.
    return 1_000 + 2 * len(marshalled) + 184 * mappings + 64 * (lists + strings)


def _key_size(key: object) -> int:
    parts = key if isinstance(key, tuple | frozenset) else ()
    return getsizeof(key) + sum(map(_key_size, parts))


class IndexedObject:
    __slots__ = ("api_version", "content", "decoded", "origin")

    def __init__(self, subject: Subject) -> None:
        self.api_version = intern(subject.api_version)
        self.content = marshal.dumps(subject.body)
        self.origin: Origin | None = subject.origin
        self.decoded: Subject | None = None


class Bucket:
    """The objects of one kind in one namespace. A key is a hash, so what it finds must still be matched."""

    __slots__ = ("_names", "entries", "held_bytes", "unkeyed", "waiting")

    def __init__(self) -> None:
        # Of all that the two tables point at: objects, their names, keys, and each key's names.
        self.held_bytes = 0
        self.entries: dict[str, IndexedObject] = {}
        self.unkeyed: tuple[str, ...] = ()
        # Those that get their keys when the bucket is next searched.
        self.waiting: list[tuple[str, IndexedObject]] = []
        # Most keys find one object, and a string takes far less room than a collection.
        self._names: dict[int, str | dict[str, None]] = {}

    @property
    def size(self) -> int:
        """The bytes of memory that it takes, keys included."""
        return _BUCKET_BYTES + self.held_bytes + getsizeof(self.entries) + getsizeof(self._names)

    def link(self, name: str, wiring: Wiring) -> None:
        # One requirement is enough to find a selector by, and the rarest keeps the lookups short.
        rarest = [min(selector_choices(each), key=self._count) for each in wiring.selectors]
        for key in chain(keys_of(wiring), *rarest):
            found = self._names.get(key)
            if found is None:
                self._names[key] = name
                self.held_bytes += _key_size(key)
            elif isinstance(found, dict):
                before = getsizeof(found)
                found[name] = None
                self.held_bytes += getsizeof(found) - before
            elif found != name:
                self._names[key] = {found: None, name: None}
                self.held_bytes += getsizeof(self._names[key])

    def unlink(self, name: str, wiring: Wiring) -> None:
        of_selectors = (keys for each in wiring.selectors for keys in selector_choices(each))
        for key in chain(keys_of(wiring), *of_selectors):
            found = self._names.get(key)
            if isinstance(found, dict):
                found.pop(name, None)
            if found == name or found == {}:
                del self._names[key]
                self.held_bytes -= _key_size(key) + (getsizeof(found) if found == {} else 0)

    def candidates(self, choices: Choices) -> Iterator[str]:
        """The names under the keys of the narrowest choice. With no choice, all names.

        They are copied, as a long review pauses between objects and the watch goes on. A lookup that
        stops early does not pay for a copy of them all.
        """
        first = [*islice(self._under(choices), _FIRST_CANDIDATES)]
        given = dict.fromkeys(first)
        yield from given
        if len(first) == _FIRST_CANDIDATES:
            yield from (name for name in dict.fromkeys(self._under(choices)) if name not in given)

    def _under(self, choices: Choices) -> Iterable[str]:
        if not choices:
            return self.entries
        keys = choices[0] if len(choices) == 1 else min(choices, key=self._count)
        found = [each for key in keys if (each := self._names.get(key)) is not None]
        found += self.unkeyed
        return chain.from_iterable([each if isinstance(each, dict) else (each,) for each in found])

    def _count(self, keys: Iterable[int]) -> int:
        found = (self._names.get(key, ()) for key in keys)
        return sum(1 if isinstance(each, str) else len(each) for each in found)


class _Scopes:
    """By name, the scopes that have an object of one kind. Most have one, kept as a string to save room."""

    def __init__(self) -> None:
        self._by_name: dict[str, str | dict[str, None]] = {}

    def of(self, name: str) -> Collection[str]:
        found = self._by_name.get(name, ())
        return (found,) if isinstance(found, str) else found

    def add(self, name: str, scope: str) -> None:
        found = self._by_name.setdefault(name, scope := intern(scope))
        if isinstance(found, dict):
            found[scope] = None
        elif found != scope:
            self._by_name[name] = {found: None, scope: None}

    def remove(self, name: str, scope: str) -> None:
        found = self._by_name[name]
        if isinstance(found, dict) and len(found) > 1:
            del found[scope]
        else:
            del self._by_name[name]


class Index:
    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        self._buckets: dict[str, dict[Kind, Bucket]] = {}
        self._decoded: deque[tuple[IndexedObject, int]] = deque()
        self._decoded_bytes = 0
        # Only for the kinds that `scopes_with` has been asked about.
        self._scopes: dict[Kind, _Scopes] = {}

    def put(self, subject: Subject, scope: str) -> bool:
        """Store the body as it is, so trim it first. False if that changes nothing."""
        if (entry := self.entry(subject.kind, scope, subject.name)) is not None:
            # Comparing would hold a large object decoded twice.
            if len(entry.content) <= _LARGEST_KEYED_BYTES and marshal.loads(entry.content) == subject.body:
                return False
            self.remove(subject.kind, scope, subject.name)
        self.add(subject, scope)
        return True

    def add(self, subject: Subject, scope: str, keys_can_wait: bool = False) -> IndexedObject:
        """Like `put`, but an earlier object of this name can still be found by its own keys.

        Keys can wait for a search, which may never come, if nothing is removed and no review is held up.
        """
        buckets = self._buckets.setdefault(scope, {})
        bucket = buckets.get(subject.kind) or buckets.setdefault(subject.kind, Bucket())
        entry = bucket.entries[subject.name] = IndexedObject(subject)
        if subject.kind in self._scopes:
            self._scopes[subject.kind].add(subject.name, scope)
        bucket.held_bytes += _ENTRY_BYTES + getsizeof(subject.name) + len(entry.content)
        if len(entry.content) > _LARGEST_KEYED_BYTES:
            bucket.unkeyed += (subject.name,)
        elif keys_can_wait:
            bucket.waiting.append((subject.name, entry))
        else:
            bucket.link(subject.name, subject.view(Wiring, self.rows))
        return entry

    def remove(self, kind: Kind, scope: str, name: str) -> None:
        if (entry := self.entry(kind, scope, name)) is None:
            return
        buckets = self._buckets[scope]
        if len(entry.content) > _LARGEST_KEYED_BYTES:
            buckets[kind].unkeyed = tuple(each for each in buckets[kind].unkeyed if each != name)
        else:
            buckets[kind].unlink(name, self._wiring(entry, kind))
        del buckets[kind].entries[name]
        self._forget_scope(kind, scope, (name,))
        buckets[kind].held_bytes -= _ENTRY_BYTES + getsizeof(name) + len(entry.content)
        if not buckets[kind].entries:
            del buckets[kind]
        if not buckets:
            del self._buckets[scope]

    def drop(self, kind: Kind, scope: str) -> None:
        """Forget all objects of a kind in one scope."""
        self._forget_scope(kind, scope, self.names(kind, scope))
        buckets = self._buckets.get(scope, _NO_BUCKETS)
        if buckets.pop(kind, None) and not buckets:
            del self._buckets[scope]

    def sizes(self, scope: str) -> dict[Kind, int]:
        """The bytes of memory that each kind takes in a scope."""
        return {kind: bucket.size for kind, bucket in self._buckets.get(scope, _NO_BUCKETS).items()}

    def places(self, kind: Kind) -> list[tuple[str, str]]:
        """The scope and name of every object of a kind."""
        return [(scope, name) for scope in self._buckets for name in self.names(kind, scope)]

    def scopes_with(self, kind: Kind, name: str) -> Collection[str]:
        """Those that have an object of this name. The first question about a kind files all its names."""
        if kind not in self._scopes:
            scopes = _Scopes()
            for scope, its_name in self.places(kind):
                scopes.add(its_name, scope)
            self._scopes[kind] = scopes
        return self._scopes[kind].of(name)

    def scopes(self, kinds: frozenset[Kind]) -> list[str]:
        return [scope for scope in self._buckets if self.holds(kinds, scope)]

    def holds(self, kinds: frozenset[Kind], scope: str) -> bool:
        return not kinds.isdisjoint(self._buckets.get(scope, _NO_BUCKETS))

    def names(self, kind: Kind, scope: str) -> Collection[str]:
        bucket = self._buckets.get(scope, _NO_BUCKETS).get(kind)
        return bucket.entries.keys() if bucket else ()

    def entry(self, kind: Kind, scope: str, name: str) -> IndexedObject | None:
        bucket = self._buckets.get(scope, _NO_BUCKETS).get(kind)
        return bucket.entries.get(name) if bucket else None

    def get(self, kind: Kind, scope: str, name: str) -> Subject | None:
        entry = self.entry(kind, scope, name)
        return self.decode(entry, kind, scope) if entry else None

    def body(self, kind: Kind, scope: str, name: str) -> Object | None:
        """For one pass over many objects, which should not push the others out of the decoded ones."""
        entry = self.entry(kind, scope, name)
        return marshal.loads(entry.content) if entry else None

    def find(
        self, kinds: frozenset[Kind], scope: str, where: Query | None, limit: int | None
    ) -> list[Subject]:
        found: list[Subject] = []
        if not self.holds(kinds, scope):
            return found
        for kind, _, entry in self.candidates(kinds, scope, where):
            subject = entry.decoded or self.decode(entry, kind, scope)
            if self.matches(subject, where):
                found.append(subject)
                if len(found) == limit:
                    break
        return found

    def candidates(
        self, kinds: frozenset[Kind], scope: str, where: Query | None
    ) -> Iterator[tuple[Kind, str, IndexedObject]]:
        """Every object that matches, and a few that do not."""
        choices: Choices | None = None
        for kind, bucket in [*self._buckets.get(scope, _NO_BUCKETS).items()]:
            if kind in kinds:
                choices = choices or (where.choices() if where is not None else [])
                if choices and bucket.waiting:
                    for name, waiting in bucket.waiting:
                        bucket.link(name, self._wiring(waiting, kind))
                    bucket.waiting.clear()
                for name in bucket.candidates(choices):
                    if entry := bucket.entries.get(name):
                        yield kind, name, entry

    def matches(self, subject: Subject, where: Query | None) -> bool:
        return where is None or where.matches(subject.view(Wiring, self.rows))

    def decode(self, entry: IndexedObject, kind: Kind, namespace: str | None) -> Subject:
        if entry.decoded is not None:
            return entry.decoded
        subject = entry.decoded = Subject(marshal.loads(entry.content), entry.api_version, kind, namespace)
        subject.origin = entry.origin
        size = decoded_size(entry.content)
        self._decoded.append((entry, size))
        self._decoded_bytes += size
        while self._decoded_bytes > _DECODED_BYTES:
            oldest, size = self._decoded.popleft()
            oldest.decoded = None
            self._decoded_bytes -= size
        return subject

    def _forget_scope(self, kind: Kind, scope: str, names: Iterable[str]) -> None:
        for name in names if kind in self._scopes else ():
            self._scopes[kind].remove(name, scope)

    def _wiring(self, entry: IndexedObject, kind: Kind) -> Wiring:
        stored = Subject(marshal.loads(entry.content), entry.api_version, kind, None)
        return Wiring(stored, self.rows)


_NO_BUCKETS: dict[Kind, Bucket] = {}
