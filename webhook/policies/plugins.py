"""What the API server's admission plugins fill in from other objects, before a policy sees a new one."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from webhook.kube import kinds
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path
from webhook.kube.values import Object, dig, items, mapping, mappings, text
from webhook.kube.variables import variables_in
from webhook.objects.subject import Subject
from webhook.policies.defaults import as_created
from webhook.policies.model import Policy
from webhook.policies.pod_defaults import fill
from webhook.policies.requests import Request
from webhook.rules.storage.volumes import DEFAULT_CLASS_MARKS

if TYPE_CHECKING:
    from webhook.policies.stored import Stored


class _Plugin(NamedTuple):
    changes: Kind
    reads: Kind
    # The fields that it may set.
    paths: list[Path]
    # It is given the object to change, and all that it reads in the object's namespace.
    apply: Callable[[Object, list[Object]], None]


def _limit_ranger(pod: Object, limit_ranges: list[Object]) -> None:
    containers = [*items(dig(pod, "spec", "containers")), *items(dig(pod, "spec", "initContainers"))]
    for limit_range in limit_ranges:
        for _, limit in mappings(dig(limit_range, "spec", "limits")):
            for key, source in (("limits", "default"), ("requests", "defaultRequest")):
                if limit.get("type") == "Container" and (amounts := mapping(limit.get(source))):
                    for _, container in mappings(containers):
                        fill(container, {"resources": {key: amounts}})


def _pull_secrets(pod: Object, accounts: list[Object]) -> None:
    spec = mapping(pod.get("spec"))
    for account in accounts:
        if (
            dig(account, "metadata", "name") == spec.get("serviceAccountName")
            and "imagePullSecrets" in account
        ):
            spec.setdefault("imagePullSecrets", account["imagePullSecrets"])


def _default_class(field: str, marks: list[str], legacy: str) -> Callable[[Object, list[Object]], None]:
    """The newest marked class, for an object that names none in `field` or in the annotation `legacy`."""

    def apply(body: Object, classes: list[Object]) -> None:
        marked = [
            each["metadata"]
            for each in classes
            if any(dig(each, "metadata", "annotations", mark) == "true" for mark in marks)
        ]
        if marked and dig(body, "metadata", "annotations", legacy) is None:
            # One from a file has no time yet, and will be the newest.
            newest = max(marked, key=lambda each: text(each.get("creationTimestamp")) or "9999")
            mapping(body.get("spec")).setdefault(field, newest.get("name"))

    return apply


_PLUGINS = (
    _Plugin(
        kinds.POD, kinds.LIMIT_RANGE, [("resources", "limits"), ("resources", "requests")], _limit_ranger
    ),
    _Plugin(kinds.POD, kinds.SERVICE_ACCOUNT, [("spec", "imagePullSecrets")], _pull_secrets),
    _Plugin(
        kinds.CLAIM,
        kinds.STORAGE_CLASS,
        [("spec", "storageClassName")],
        _default_class("storageClassName", DEFAULT_CLASS_MARKS, "volume.beta.kubernetes.io/storage-class"),
    ),
    _Plugin(
        kinds.INGRESS,
        kinds.INGRESS_CLASS,
        [("spec", "ingressClassName")],
        _default_class(
            "ingressClassName", ["ingressclass.kubernetes.io/is-default-class"], "kubernetes.io/ingress.class"
        ),
    ),
)


class Plugins:
    """Only those that set a field which some policy may read. Files go before a cluster."""

    def __init__(self, policies: Sequence[Policy], stored: "Stored | None") -> None:
        self._stored = stored
        self._plugins = [
            plugin
            for plugin in _PLUGINS
            if any(policy.reads.covers(path) for policy in policies for path in plugin.paths)
        ]
        self.kinds_read = {plugin.reads for plugin in self._plugins}
        # By kind and namespace, then by name.
        self._written: dict[tuple[Kind, str | None], dict[str, Object]] = {}
        self._found: dict[tuple[Kind, str | None], list[Object] | None] = {}

    def add(self, subject: Subject) -> None:
        if subject.kind in self.kinds_read:
            self._written.setdefault((subject.kind, subject.namespace), {})[subject.name] = subject.body
            self._found.clear()

    def admit(self, request: Request) -> Request:
        """It changes the request's body."""
        if request.is_stored:
            return request
        for plugin in self._plugins:
            if plugin.changes == request.resource.group_kind:
                key = plugin.reads, request.namespace
                if key not in self._found:
                    self._found[key] = self._find(*key)
                if (others := self._found[key]) is None:
                    request = request._replace(unknown=(*request.unknown, *plugin.paths))
                elif others:
                    plugin.apply(request.body, others)
        return request

    def _find(self, kind: Kind, namespace: str | None) -> list[Object] | None:
        """None if they cannot be read."""
        resource = next(each for each in WELL_KNOWN.named(kind.name) if each.group_kind == kind)
        namespace = namespace if resource.namespaced else ""
        found: dict[str, Object] = {}
        if self._stored and namespace is not None:
            if (stored := self._stored.objects(resource, namespace, "")) is None:
                return None
            found = {each["metadata"]["name"]: each for each in stored}
        for place in (None, namespace):
            for name, body in self._written.get((kind, place), {}).items():
                if variables_in({key: value for key, value in body.items() if key != "metadata"}):
                    return None
                found[name] = as_created(kind, body)
        return [*found.values()]
