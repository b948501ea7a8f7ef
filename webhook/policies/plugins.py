"""What the API server's admission plugins fill in from other objects, before a policy sees a new one."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from webhook.capacity.defaults import read_defaults
from webhook.capacity.requests import containers_of
from webhook.kube import kinds
from webhook.kube.default_class import default_among
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.kinds import Kind
from webhook.kube.paths import Path
from webhook.kube.values import Object, dig, mapping
from webhook.kube.variables import variables_in
from webhook.kube.volumes import CLASS_ANNOTATION
from webhook.objects.subject import Subject
from webhook.policies.defaults import as_created
from webhook.policies.model import Policy
from webhook.policies.pod_defaults import fill
from webhook.policies.requests import Request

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
    for defaults in map(read_defaults, limit_ranges):
        if resources := {key: amounts for key, amounts in defaults._asdict().items() if amounts}:
            for _, container in containers_of(mapping(pod.get("spec"))):
                fill(container, {"resources": resources})


def _pull_secrets(pod: Object, accounts: list[Object]) -> None:
    spec = mapping(pod.get("spec"))
    for account in accounts:
        if (
            dig(account, "metadata", "name") == spec.get("serviceAccountName")
            and "imagePullSecrets" in account
        ):
            spec.setdefault("imagePullSecrets", account["imagePullSecrets"])


def _default_class(changes: Kind, reads: Kind, field: str, legacy: str) -> _Plugin:
    """For an object that names no class in `field` or in the annotation `legacy`."""

    def apply(body: Object, classes: list[Object]) -> None:
        chosen = default_among(reads, classes)
        if chosen and dig(body, "metadata", "annotations", legacy) is None:
            mapping(body.get("spec")).setdefault(field, dig(chosen, "metadata", "name"))

    return _Plugin(changes, reads, [("spec", field)], apply)


_PLUGINS = (
    _Plugin(
        kinds.POD, kinds.LIMIT_RANGE, [("resources", "limits"), ("resources", "requests")], _limit_ranger
    ),
    _Plugin(kinds.POD, kinds.SERVICE_ACCOUNT, [("spec", "imagePullSecrets")], _pull_secrets),
    _default_class(kinds.CLAIM, kinds.STORAGE_CLASS, "storageClassName", CLASS_ANNOTATION),
    _default_class(kinds.INGRESS, kinds.INGRESS_CLASS, "ingressClassName", "kubernetes.io/ingress.class"),
)


class Plugins:
    """Only those that set a field which some policy may read. Files go before a cluster."""

    def __init__(self, policies: Sequence[Policy], stored: "Stored | None") -> None:
        self._stored = stored
        self._plugins = [
            plugin
            for plugin in _PLUGINS
            if any(policy.may_read(path) for policy in policies for path in plugin.paths)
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
