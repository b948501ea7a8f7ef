"""Asking the cluster whether the bearer of a token may get /metrics."""

import hashlib
import re
from time import monotonic
from typing import NamedTuple

import gevent
from cachetools import LRUCache, TTLCache

from webhook import log
from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.kube.values import Object, mapping
from webhook.token_bucket import TokenBucket

_TOKEN = re.compile(r"[\w.~+/=:-]{1,8192}", re.ASCII)
_ALLOWED_SECONDS = 60
_REFUSED_SECONDS = 10
_MOST_TOKENS = 256
# For each address and for all together: new tokens reviewed in a second, and at once after a lull.
_FOR_EACH, _FOR_ALL = (1, 5), (3, 15)
_MOST_ADDRESSES = 1024
# Well inside Prometheus's usual scrape timeout of 10 s.
_DEADLINE_SECONDS = 3


class _Grant(NamedTuple):
    is_allowed: bool
    until: float


class Scrapers:
    """Whatever cannot be confirmed is refused. Only a token's digest is kept."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        # Apart from the refused and outside the rate, so that made-up tokens cannot crowd a scraper out.
        self._known: LRUCache[bytes, _Grant] = LRUCache(_MOST_TOKENS)
        self._refused: TTLCache[bytes, bool] = TTLCache(_MOST_TOKENS, _REFUSED_SECONDS)
        self._reviews: dict[bytes, gevent.Greenlet] = {}
        self._all = TokenBucket(*_FOR_ALL)
        self._by_address: LRUCache[str, TokenBucket] = LRUCache(_MOST_ADDRESSES)
        self._last_error = ""

    def allows(self, token: str, address: str) -> bool:
        if not _TOKEN.fullmatch(token):
            return False
        digest = hashlib.sha256(token.encode()).digest()
        grant = self._known.get(digest)
        if grant and monotonic() < grant.until:
            return grant.is_allowed
        if digest in self._refused:
            return False
        if digest not in self._reviews:
            if not grant and not self._take_turn(address):
                return False
            self._reviews[digest] = gevent.spawn(self._review, token, digest)
        review = self._reviews[digest]
        review.join(_DEADLINE_SECONDS)
        return review.value is True

    def _take_turn(self, address: str) -> bool:
        now, own = monotonic(), self._by_address.setdefault(address, TokenBucket(*_FOR_EACH))
        if own.wait(now) > 0 or self._all.wait(now) > 0:
            return False
        own.take(now)
        self._all.take(now)
        return True

    def _review(self, token: str, digest: bytes) -> bool:
        try:
            is_allowed = self._ask(token)
        except ClusterError as error:
            self._report(str(error).replace(token, "TOKEN"))
            if digest in self._known:
                self._known[digest] = _Grant(False, monotonic() + _REFUSED_SECONDS)
            return False
        finally:
            del self._reviews[digest]
        self._last_error = ""
        if is_allowed:
            self._known[digest] = _Grant(True, monotonic() + _ALLOWED_SECONDS)
        else:
            self._known.pop(digest, None)
            self._refused[digest] = True
        return is_allowed

    def _ask(self, token: str) -> bool:
        identity = self._status("authentication.k8s.io/v1/tokenreviews", {"token": token})
        if identity.get("authenticated") is not True:
            return False
        user = mapping(identity.get("user"))
        access = {
            "user": user.get("username"),
            "uid": user.get("uid"),
            "groups": user.get("groups"),
            "extra": user.get("extra"),
            "nonResourceAttributes": {"path": "/metrics", "verb": "get"},
        }
        return self._status("authorization.k8s.io/v1/subjectaccessreviews", access).get("allowed") is True

    def _status(self, resource: str, spec: Object) -> Object:
        answer = self._cluster.request("POST", f"/apis/{resource}", body={"spec": spec})
        return mapping(answer.decode().get("status"))

    def _report(self, error: str) -> None:
        if error != self._last_error:
            log.warning("cannot review a scraper's token, so /metrics names no namespace", error=error)
        self._last_error = error
