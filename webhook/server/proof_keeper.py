"""Keeping the proof in the registration, and knowing it. Each worker has its own keeper."""

import hmac
from collections.abc import Callable
from time import monotonic

import gevent
from gevent import Greenlet

from webhook import log
from webhook.cluster.client import Cluster, path_of
from webhook.cluster.errors import ClusterError
from webhook.install.proof import TOKEN, Registration, without_tokens
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.schema import ANY, STRING, Schema
from webhook.kube.values import Object, dig, mappings

_CONFIGURATION = WELL_KNOWN["admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration"]
_FIELDS: Schema = {
    "metadata": {"resourceVersion": STRING, "annotations": ANY, "managedFields": [{"manager": STRING}]},
    "webhooks": [{"failurePolicy": STRING, "rules": ANY, "clientConfig": {"url": STRING, "service": ANY}}],
}
_MANAGER = "draftmark-proof"
_POLL_SECONDS = 2.0
# However many callers guess at a token, the registration is read at most this often.
_PAUSE_SECONDS = 0.2
_LONGEST_WAIT_SECONDS = 1
_MOST_STEPS = 6


class ProofKeeper:
    def __init__(self, cluster: Cluster, name: str, report_missing: Callable[[bool], None] | None) -> None:
        """With no `report_missing`, the API server has another proof, and nothing is said."""
        self._cluster, self._name, self._report_missing = cluster, name, report_missing
        self.registration = Registration({})
        self.has_tried = False
        self._tried_at = float("-inf")
        self._checking: Greenlet | None = None
        self._told = ""

    def __call__(self) -> float:
        """Read and mend the registration. Returns the seconds until the next time."""
        self.check_soon().get()
        return _POLL_SECONDS

    def accepts(self, token: str) -> bool:
        if not TOKEN.fullmatch(token):
            return False
        # Another worker or replica may have written it a moment ago.
        asked_at = monotonic()
        while not self._knows(token):
            left = asked_at + _LONGEST_WAIT_SECONDS - monotonic()
            if self._tried_at >= asked_at or left <= 0:
                return False
            self.check_soon().join(left)
        return True

    def check_soon(self) -> Greenlet:
        """The check that is under way, or a new one."""
        if self._checking is None or self._checking.dead:
            self._checking = gevent.spawn(self._check)
        return self._checking

    def _knows(self, token: str) -> bool:
        return any(hmac.compare_digest(token, known) for known in self.registration.tokens)

    def _check(self) -> None:
        gevent.sleep(max(0, self._tried_at + _PAUSE_SECONDS - monotonic()))
        started = monotonic()
        try:
            self._converge()
            fault = self.registration.fault
        except ClusterError as error:
            # What was read before still holds.
            is_known = self.registration.tokens and not self.registration.fault
            fault = "" if is_known else without_tokens(str(error))
        finally:
            self._tried_at, self.has_tried = started, True
        if self._report_missing is None:
            return
        self._report_missing(bool(fault))
        if fault and fault != self._told:
            log.warning(
                "the API server has no proof, so rules see no other object; apply the manifests again",
                error=fault,
            )
        self._told = fault

    def _converge(self) -> None:
        for _ in range(_MOST_STEPS):
            stored = self._cluster.get(_CONFIGURATION, "", self._name, _FIELDS) or {}
            self.registration = Registration(stored)
            repairs = self.registration.repairs()
            if not (patch := repairs or _disowning(stored)):
                return
            try:
                self._patch(stored, patch)
                if repairs:
                    log.info("proof written", hooks=len(repairs))
            except ClusterError as error:
                if error.status != 409:  # Another wrote first: read again.
                    raise

    def _patch(self, stored: Object, patch: list[Object]) -> None:
        # Naming the version that was read keeps a token out of a hook that has been closed since.
        version = dig(stored, "metadata", "resourceVersion")
        self._cluster.request(
            "PATCH",
            path_of(_CONFIGURATION, "", self._name),
            {"fieldManager": _MANAGER},
            [{"op": "replace", "path": "/metadata/resourceVersion", "value": version}, *patch],
            {"Content-Type": "application/json-patch+json"},
        )


def _disowning(stored: Object) -> list[Object]:
    """While we own a path, a server-side apply that closes its hook, and so sets the path, conflicts."""
    for position, entry in mappings(dig(stored, "metadata", "managedFields")):
        if entry.get("manager") == _MANAGER:
            return [{"op": "remove", "path": f"/metadata/managedFields/{position}"}]
    return []
