"""`serve --manage-certs`: running the rotation step against the cluster."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from typing import Protocol

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from webhook import log
from webhook.cluster.client import Cluster, path_of
from webhook.cluster.doorbell import Doorbell
from webhook.cluster.errors import ClusterError
from webhook.errors import UsageError
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.schema import STRING, Schema
from webhook.kube.values import Object, dig, mapping, mappings
from webhook.tls.issuing import KeyPair, make_authority, make_leaf
from webhook.tls.rotation import Leaf, Lifetimes, Observation, SignLeaf, WriteBundle, WriteSecret, step
from webhook.tls.secret import decode_bundle, decode_secret, encode_bundle, encode_secret
from webhook.tls.serving import UNTRUSTED

_SECRET = WELL_KNOWN["v1", "Secret"]
_CONFIGURATIONS = {
    kind: WELL_KNOWN["admissionregistration.k8s.io/v1", kind]
    for kind in ("MutatingWebhookConfiguration", "ValidatingWebhookConfiguration")
}
_HOOKS: Schema = {
    "metadata": {"resourceVersion": STRING},
    "webhooks": [{"clientConfig": {"caBundle": STRING}}],
}
_MOST_STEPS = 12
_POLL_SECONDS = 3.0
_UNREADY_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Managed:
    namespace: str
    # Of the Service and of both configurations. The Secret's is this with `-ca`.
    name: str
    lifetimes: Lifetimes = field(default_factory=Lifetimes)
    extra_hosts: tuple[str, ...] = ()

    @property
    def secret(self) -> str:
        return f"{self.name}-ca"

    @property
    def hosts(self) -> tuple[str, ...]:
        service = f"{self.name}.{self.namespace}.svc"
        return (service, f"{service}.cluster.local", *self.extra_hosts)


class Served(Protocol):
    """The PEM text that this replica serves. It outlives the worker that manages it."""

    def content(self) -> bytes: ...
    def publish(self, content: bytes) -> None: ...


def placeholder(managed: Managed) -> bytes:
    """A pair that nothing trusts, so that probes get an answer before there is a real one."""
    now, lifetime = datetime.now(UTC), timedelta(days=1)
    pair = make_leaf(make_authority(now, lifetime), managed.hosts, now, lifetime)
    return UNTRUSTED + pair.certificate_pem + pair.key_pem


class CertificateManager:
    def __init__(
        self, cluster: Cluster, managed: Managed, served: Served, on_failure: Callable[[], None]
    ) -> None:
        self._cluster = cluster
        self._managed = managed
        self._served = served
        self._on_failure = on_failure
        self._configurations: dict[str, Object] = {}
        self._last_error = ""
        # A hook that is new has no caBundle, and if it fails closed, refuses writes until it has.
        self._doorbell = Doorbell(cluster, _CONFIGURATIONS.values(), managed.name)

    def __call__(self) -> float:
        """Take the steps that are due, and wait until more may be. Returns no further pause."""
        try:
            self._converge()
            self._last_error = ""
        except UsageError as error:
            self._on_failure()
            if str(error) != self._last_error:
                log.warning("certificate rotation failed; serving the current certificate", error=str(error))
            self._last_error = str(error)
        self._doorbell.wait(self._poll_seconds())
        return 0

    def _poll_seconds(self) -> float:
        if self._served.content().startswith(UNTRUSTED):
            return _UNREADY_POLL_SECONDS
        return min(_POLL_SECONDS, self._managed.lifetimes.grace.total_seconds() / 3)

    def _converge(self) -> None:
        """Readiness changes only at the end, so a bundle that is mended at once takes no replica out."""
        seen = None
        try:
            for _ in range(_MOST_STEPS):
                now = datetime.now(UTC)  # Before the reads: a slow one must not lengthen a leaf's life.
                seen = Observation(self._read_bundles(), ())
                secret = self._read_secret(seen)
                seen = seen._replace(authorities=decode_secret(mapping(secret.get("data"))))
                action = step(seen, self._leaf(), now, self._managed.lifetimes)
                if action is None:
                    return
                try:
                    self._carry_out(action, secret, now)
                except ClusterError as error:
                    if error.status != 409:  # Another replica wrote first: read again.
                        raise
        finally:
            if seen is not None:
                self._mark(trusted=seen.can_serve(self._leaf(), datetime.now(UTC)))

    def _read_bundles(self) -> dict[str, list[tuple[x509.Certificate, ...]]]:
        # A deleted configuration is the operator's off switch, and is never made again.
        self._configurations = {
            kind: found
            for kind, resource in _CONFIGURATIONS.items()
            if (found := self._cluster.get(resource, "", self._managed.name, _HOOKS))
        }
        return {
            kind: [
                decode_bundle(dig(hook, "clientConfig", "caBundle"))
                for _, hook in mappings(found.get("webhooks"))
            ]
            for kind, found in self._configurations.items()
        }

    def _read_secret(self, seen: Observation) -> Object:
        secret = self._cluster.get(_SECRET, self._managed.namespace, self._managed.secret)
        if secret is None:
            self._stay_trusted(seen)
            where = f"{self._managed.namespace}/{self._managed.secret}"
            raise UsageError(f"the Secret {where} does not exist; apply the manifests again")
        return secret

    def _stay_trusted(self, seen: Observation) -> None:
        """With no Secret nothing can rotate, but the certificate in hand can be kept in the bundles."""
        leaf = self._leaf()
        for configuration, bundles in seen.bundles.items():
            if leaf and any(leaf.issuer not in bundle for bundle in bundles):
                self._patch_bundles(WriteBundle(configuration, (*bundles[0], leaf.issuer)))

    def _carry_out(self, action: WriteSecret | WriteBundle | SignLeaf, secret: Object, now: datetime) -> None:
        managed = self._managed
        if isinstance(action, WriteSecret):
            body = secret | {"data": mapping(secret.get("data")) | encode_secret(action.authorities)}
            self._cluster.request("PUT", path_of(_SECRET, managed.namespace, managed.secret), body=body)
            log.info("CA Secret written", authorities=len(action.authorities))
        elif isinstance(action, WriteBundle):
            self._patch_bundles(action)
            log.info("caBundle written", configuration=action.configuration, authorities=len(action.bundle))
        else:
            self._sign(action.authority, now)

    def _patch_bundles(self, action: WriteBundle) -> None:
        configuration, bundle = self._configurations[action.configuration], encode_bundle(action.bundle)
        # Naming the version that was read makes the API server answer 409 if it has changed.
        version = dig(configuration, "metadata", "resourceVersion")
        patch = [{"op": "replace", "path": "/metadata/resourceVersion", "value": version}]
        patch += [
            {"op": "add", "path": f"/webhooks/{index}/clientConfig/caBundle", "value": bundle}
            for index, _ in mappings(configuration.get("webhooks"))
        ]
        path = path_of(_CONFIGURATIONS[action.configuration], "", self._managed.name)
        self._cluster.request(
            "PATCH", path, body=patch, headers={"Content-Type": "application/json-patch+json"}
        )

    def _sign(self, authority: KeyPair, now: datetime) -> None:
        pair = make_leaf(authority, self._managed.hosts, now, self._managed.lifetimes.leaf)
        self._served.publish(
            pair.certificate_pem + authority.certificate.public_bytes(Encoding.PEM) + pair.key_pem
        )
        log.info("certificate issued", expires=pair.certificate.not_valid_after_utc)

    def _leaf(self) -> Leaf | None:
        chain = x509.load_pem_x509_certificates(self._served.content())
        return Leaf(*chain) if len(chain) == 2 else None

    def _mark(self, trusted: bool) -> None:
        content = self._served.content()
        if trusted == content.startswith(UNTRUSTED):
            self._served.publish(content.removeprefix(UNTRUSTED) if trusted else UNTRUSTED + content)
