"""Owners, from a scan that knows where every uid lives."""

from collections.abc import Sequence

from webhook.audit.confirm import Rereader
from webhook.audit.cycles import find_cycles
from webhook.audit.scan import Scan
from webhook.cluster.errors import ClusterError
from webhook.kube.discovery import Resource
from webhook.objects.owners import PRESENT, UNKNOWN, Lookup, Owners, Presence, Target


class ScannedOwners(Owners):
    def __init__(self, rereader: Rereader) -> None:
        # How many lookups could not tell whether the owner exists, and how many found it gone.
        self.unknown_owners = 0
        self.missing_owners = 0
        # How many lookups found the uid on an object outside the namespace under review.
        self.foreign_holders = 0
        self._namespace = ""
        self._hides_foreign = False
        # Why the owners of each kind could not be read.
        self.unreadable: dict[Resource, ClusterError] = {}
        self._rereader = rereader
        self._places: dict[str, Target] = {}
        self._cycles: dict[str, frozenset[str]] = {}

    def learn(self, scanned: Scan) -> None:
        self._places, self._cycles = scanned.places, find_cycles(scanned.reachable_owners())

    def begin(self, namespace: str, hides_foreign: bool = False) -> None:
        """Call it before each verdict. With `hides_foreign`, no answer names another namespace's object."""
        self._namespace, self._hides_foreign = namespace, hides_foreign
        self.unknown_owners = self.missing_owners = self.foreign_holders = 0

    def find(self, wanted: Sequence[tuple[Target, str]]) -> Sequence[Lookup]:
        lookups = [self._find(target, uid) for target, uid in wanted]
        self.unknown_owners += lookups.count(UNKNOWN)
        self.missing_owners += len(lookups) - lookups.count(UNKNOWN) - lookups.count(PRESENT)
        return lookups

    def cycle_of(self, uid: str) -> frozenset[str]:
        return self._cycles.get(uid, frozenset())

    def _find(self, target: Target, uid: str) -> Lookup:
        holder = self._places.get(uid)
        if holder and holder[1:] == target[1:] and holder.resource.group_kind == target.resource.group_kind:
            return PRESENT
        if holder and holder.namespace != self._namespace:
            self.foreign_holders += 1
            if self._hides_foreign:
                holder = None
        try:
            metadata = self._rereader.metadata(target)
        except ClusterError as error:
            if holder and holder.resource.kind != target.resource.kind:
                return Lookup(Presence.ABSENT, holder)  # The uid is another object's, so no read is needed.
            self.unreadable[target.resource] = error
            return UNKNOWN
        if metadata is not None and metadata.get("uid") == uid:
            return PRESENT
        return Lookup(Presence.ABSENT if metadata is None else Presence.REPLACED, holder)
