"""`check --cluster`: what applying an object of a file would do to the stored one."""

from webhook.check.installed_api import InstalledApi
from webhook.cluster.by_name import ObjectsByName
from webhook.cluster.client import Cluster
from webhook.cluster.discovery import discover
from webhook.cluster.errors import ClusterError
from webhook.cluster.snapshot import SnapshotReader
from webhook.engine import Plan
from webhook.errors import Failure
from webhook.kube.discovery import Resource
from webhook.kube.kinds import EVERY_KIND, Kind
from webhook.kube.schema import trimmed
from webhook.kube.values import Object, dig, mapping, with_field
from webhook.kube.variables import is_variable
from webhook.objects.owners import Target
from webhook.objects.subject import FileSubject
from webhook.rules.model import Stage
from webhook.rules.reads import merge_reads

# Past this many reads of one kind in one namespace, listing it is cheaper.
_MOST_SINGLE_READS = 20


class StoredObjects:
    """It only reads."""

    def __init__(self, cluster: Cluster, plan: Plan) -> None:
        self.reader = SnapshotReader(cluster, discover(cluster), plan, Stage.CHECK)
        self.api = InstalledApi(cluster, self.reader.kinds)
        # The kinds whose stored objects could not be read, so that the files' are judged as new.
        self.unreadable: set[Kind] = set()
        self._plan = plan
        self._fields = merge_reads([*map(plan.reads, plan.rules_of(Stage.CHECK)), self.reader.needs.fields])
        self._objects = ObjectsByName(cluster, _MOST_SINGLE_READS)

    def failures(self) -> list[Failure]:
        return [
            Failure(f"cannot read {kind.resource}: {error}") for kind, error in self.reader.failures.items()
        ]

    def stored_body(self, subject: FileSubject) -> Object | None:
        """The stored object that this one would replace, in the same version."""
        resource = self.reader.kinds.resolve(subject.api_version, subject.kind.name)
        if not isinstance(resource, Resource):
            return None
        is_judged = subject.kind in self._fields or subject.owners
        if not (is_judged and subject.name) or is_variable(subject.name) or is_variable(subject.namespace):
            return None
        namespace = (subject.namespace or "") if resource.namespaced else ""
        fields = self._fields.get(resource.group_kind) or self._fields[EVERY_KIND]
        try:
            return self._objects.get(Target(resource, namespace, subject.name), fields, namespace)
        except ClusterError as error:
            self.reader.record(subject.kind, error)
            self.unreadable.add(subject.kind)
            return None

    def as_applied(self, subject: FileSubject, stored: Object | None) -> FileSubject:
        """As an update if it is stored. It keeps its status, and its count if the file leaves that out."""
        resource = self.reader.kinds.resolve_kind(subject.kind)
        if isinstance(resource, Resource) and not resource.namespaced and not subject.is_cluster_scoped:
            subject.namespace = ""
        if stored is None:
            return subject
        kinds, body = self._plan.workload_kinds, subject.body | {"status": stored.get("status")}
        count = kinds[subject.kind].scale if subject.kind in kinds else ()
        inherits = bool(count) and dig(body, *count) is None and dig(stored, *count) is not None
        if inherits:
            body = with_field(body, count, dig(stored, *count))
        body = body | {"metadata": {"uid": dig(stored, "metadata", "uid")} | mapping(body.get("metadata"))}
        update = subject.replacing(stored, body)
        update.inherited = (count,) if inherits else ()
        return update

    def seems_unchanged(self, update: FileSubject) -> bool:
        """Whether each field that rules read and the file sets is stored already. It may still remove one."""
        fields = self._fields.get(update.kind) or self._fields[EVERY_KIND]
        return update.old is not None and _is_within(trimmed(update.body, fields), update.old.body)


def _is_within(written: object, stored: object) -> bool:
    if type(written) is dict and type(stored) is dict:
        return all(_is_within(value, stored.get(key)) for key, value in written.items())
    if type(written) is list and type(stored) is list:
        return len(written) == len(stored) and all(map(_is_within, written, stored))
    return written is None or written == stored or str(written) == stored
