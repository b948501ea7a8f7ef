"""What controllers will make of the objects in the files, and which is therefore not absent."""

import re
from collections.abc import Callable, Collection, Iterator

from webhook.kube.addons import CERTIFICATE, EXTERNAL_SECRET, HELM_RELEASE
from webhook.kube.kinds import CONFIG_MAP, SECRET, SERVICE, Kind
from webhook.kube.paths import parse_keys
from webhook.kube.schema import reach
from webhook.kube.values import dig, items, mapping, text
from webhook.objects.subject import Subject

_OWN_NAME = "metadata.name"
# For each kind, what it makes in its own namespace, and the fields that name that. The first one set counts.
_MAKES: dict[Kind, tuple[tuple[Kind, ...], tuple[str, ...]]] = {
    CERTIFICATE: ((SECRET,), ("spec.secretName",)),
    EXTERNAL_SECRET: ((SECRET,), ("spec.target.name", _OWN_NAME)),
    Kind("bitnami.com", "SealedSecret"): ((SECRET,), (_OWN_NAME,)),
    Kind("isindir.github.com", "SopsSecret"): ((SECRET,), ("spec.secretTemplates[].name",)),
    Kind("objectbucket.io", "ObjectBucketClaim"): ((SECRET, CONFIG_MAP), (_OWN_NAME,)),
    Kind("onepassword.com", "OnePasswordItem"): ((SECRET,), (_OWN_NAME,)),
    Kind("secrets.hashicorp.com", "VaultStaticSecret"): ((SECRET,), ("spec.destination.name",)),
    Kind("secrets-store.csi.x-k8s.io", "SecretProviderClass"): (
        (SECRET,),
        ("spec.secretObjects[].secretName",),
    ),
}
_INGRESS = Kind("networking.k8s.io", "Ingress")
_ISSUERS = ("cert-manager.io/issuer", "cert-manager.io/cluster-issuer", "kubernetes.io/tls-acme")
_SERVING_SECRETS = [f"service.{each}.openshift.io/serving-cert-secret-name" for each in ("alpha", "beta")]
# Labels and annotations that ask a controller to add keys to a ConfigMap or Secret.
_ASKS_FOR_KEYS = frozenset(
    (
        "config.openshift.io/inject-trusted-cabundle",
        "kubernetes.io/service-account.name",
        "reflector.v1.k8s.emberstack.com/reflects",
        "replicator.v1.mittwald.de/replicate-from",
        "secret-generator.v1.mittwald.de/autogenerate",
        "secret-generator.v1.mittwald.de/type",
        "service.alpha.openshift.io/inject-cabundle",
        "service.beta.openshift.io/inject-cabundle",
    )
)
# Those that ask a controller to copy it to other namespaces.
_ASKS_FOR_COPIES = frozenset(
    (
        "kubed.appscode.com/sync",
        "reflector.v1.k8s.emberstack.com/reflection-allowed",
        "replicator.v1.mittwald.de/replicate-to",
        "replicator.v1.mittwald.de/replicate-to-matching",
    )
)
# The flags by which thanos-receive-controller and kube-webhook-certgen are told what to make.
_MAKING_FLAG = re.compile(r"--(configmap-generated-name|secret-name)=([\w.-]+)")
_DESTINATIONS = {
    HELM_RELEASE: "spec.targetNamespace",
    Kind("argoproj.io", "Application"): "spec.destination.namespace",
    Kind("argoproj.io", "ApplicationSet"): "spec.template.spec.destination.namespace",
}


class Makers:
    """Scopes are those of the `FileReader`."""

    def __init__(self) -> None:
        # The scopes that a chart or an application is installed in. They may hold anything.
        self.filled: set[str] = set()
        self._names: dict[tuple[Kind, str], dict[str, None]] = {}

    def add(self, subject: Subject, scope_of: Callable[[str | None], str]) -> None:
        if subject.kind in _DESTINATIONS:
            if destination := _names_at(subject, _DESTINATIONS[subject.kind]):
                self.filled.add(scope_of(destination[0]))
            elif subject.kind == HELM_RELEASE:
                self.filled.add(scope_of(subject.namespace))
        for kind, name in _made_of(subject):
            self._names.setdefault((kind, scope_of(subject.namespace)), {})[name] = None

    def names(self, kind: Kind, scope: str) -> Collection[str]:
        """The objects that a controller makes or adds keys to."""
        return self._names.get((kind, scope), ())


def is_copied(subject: Subject) -> bool:
    return not _ASKS_FOR_COPIES.isdisjoint(_marks(subject))


def _made_of(subject: Subject) -> Iterator[tuple[Kind, str]]:
    if subject.kind in _MAKES:
        kinds, fields = _MAKES[subject.kind]
        names = next(filter(None, (_names_at(subject, field) for field in fields)), [])
        yield from ((kind, name) for kind in kinds for name in names)
    elif subject.kind == _INGRESS and any(key in _marks(subject) for key in _ISSUERS):
        yield from ((SECRET, name) for name in _names_at(subject, "spec.tls[].secretName"))
    elif subject.kind == SERVICE:
        marks = _marks(subject)
        yield from ((SECRET, text(marks[key])) for key in _SERVING_SECRETS if key in marks)
    elif subject.kind in (CONFIG_MAP, SECRET):
        # An empty Secret is there for a job, an operator or a person to fill.
        is_empty = subject.kind == SECRET and not (subject.body.get("data") or subject.body.get("stringData"))
        if is_empty or not _ASKS_FOR_KEYS.isdisjoint(_marks(subject)):
            yield subject.kind, subject.name
    elif subject.kind.name in ("Deployment", "Job"):
        for argument in _arguments(subject):
            if flag := _MAKING_FLAG.fullmatch(argument):
                if flag[1] != "secret-name":
                    yield CONFIG_MAP, flag[2]
                elif subject.kind.name == "Job":
                    yield SECRET, flag[2]


def _arguments(workload: Subject) -> list[str]:
    containers = items(dig(workload.body, "spec", "template", "spec", "containers"))
    return [text(each) for container in containers for each in items(dig(container, "args"))]


def _marks(subject: Subject) -> dict[str, object]:
    labels, annotations = (mapping(dig(subject.body, "metadata", each)) for each in ("labels", "annotations"))
    return {**labels, **annotations}


def _names_at(subject: Subject, field: str) -> list[str]:
    return [name for _, name in reach(subject.body, parse_keys(field)) if text(name)]
