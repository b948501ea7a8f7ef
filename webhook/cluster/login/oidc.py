"""`auth-provider: oidc`. A refresh token may work only once, so its successor is saved for kubectl."""

import base64
import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote_plus

import urllib3

from webhook.cluster.login.kubeconfig import Found, Unusable, User, document
from webhook.cluster.login.saving import with_tokens
from webhook.cluster.login.transport import Route, basic_login, parse_url, pool_for
from webhook.kube.values import Object, dig, mapping, mappings, text

_WAY_ROUND = "run any kubectl command to renew it, or go through `kubectl proxy`"
# kubectl's own margin.
_EARLY_SECONDS = 10
_LOCK_SECONDS = 5
_ISSUER_SECONDS = 30


class IdToken:
    def __init__(self, user: Found[User], settings: dict[str, Any]) -> None:
        self._user = user
        self._token = text(settings.get("id-token"))

    def token(self) -> str:
        if not _is_good(self._token):
            try:
                with _locked(self._user.file):
                    self._token = self._renewed()
            except OSError as error:
                raise Unusable(
                    f"its auth-provider needs a new id-token, which cannot be saved ({error.strerror}); "
                    f"{_WAY_ROUND}"
                ) from None
        return self._token

    def _renewed(self) -> str:
        file = self._user.file
        content = document(file)
        users = dig(content, "users")
        own = (each for _, each in mappings(users) if text(each.get("name")) == self._user.name)
        settings = dig(next(own, None), "user", "auth-provider", "config")
        if not isinstance(settings, dict):
            raise Unusable("its auth-provider has no config")
        if not _is_good(text(settings.get("id-token"))):  # Another process may have renewed it.
            with file.open("r+b") as saved:  # Opened first, to spend nothing that cannot be saved.
                written = saved.read()
                tokens = _refreshed(settings)
                settings |= tokens
                saved.seek(0)
                saved.write(with_tokens(written, self._user.name, tokens, content))
                saved.truncate()
        return text(settings["id-token"])


def _is_good(token: str) -> bool:
    try:
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        return bool(claims["exp"] > time.time() + _EARLY_SECONDS)
    except (ValueError, LookupError, TypeError):
        return False


def _refreshed(settings: dict[str, Any]) -> dict[str, Any]:
    try:
        answer = _exchange(settings)
        cause = "the issuer refused"
    except (urllib3.exceptions.HTTPError, OSError, ValueError) as error:
        answer, cause = {}, type(error).__name__  # The text could quote the issuer's answer.
    if not text(answer.get("id_token")):
        raise Unusable(f"its auth-provider could not renew the id-token ({cause}); {_WAY_ROUND}")
    refresh_token = text(answer.get("refresh_token")) or settings["refresh-token"]
    return {"id-token": answer["id_token"], "refresh-token": refresh_token}


def _exchange(settings: dict[str, Any]) -> Object:
    """What the issuer gives for the refresh token. Empty if it refuses."""
    issuer, token = text(settings.get("idp-issuer-url")), text(settings.get("refresh-token"))
    authority = base64.b64decode(text(settings.get("idp-certificate-authority-data")))
    if not authority and (file := text(settings.get("idp-certificate-authority"))):
        authority = Path(file).read_bytes()

    def ask(method: str, url: str, **options: Any) -> Object:
        if parse_url(url, "its issuer's address").scheme != "https":
            raise Unusable("its auth-provider's issuer does not use https")
        pool = pool_for(Route(url, authority))
        response = pool.request(method, url, timeout=_ISSUER_SECONDS, retries=False, **options)
        return mapping(response.json()) if response.status == 200 else {}

    endpoint = text(
        ask("GET", f"{issuer.rstrip('/')}/.well-known/openid-configuration").get("token_endpoint")
    )
    if not (token and endpoint):
        return {}
    grant = {"grant_type": "refresh_token", "refresh_token": token}
    client_id, secret = text(settings.get("client-id")), text(settings.get("client-secret"))
    post = partial(ask, "POST", endpoint, encode_multipart=False)
    # As kubectl does: the client's login in a header, and then in the form for an issuer that wants it there.
    login = {"Authorization": basic_login(quote_plus(client_id), quote_plus(secret))}
    in_form = {"client_id": client_id} | ({"client_secret": secret} if secret else {})
    return post(fields=grant, headers=login) or post(fields=grant | in_form)


@contextmanager
def _locked(file: Path) -> Iterator[None]:
    """The lock that kubectl takes to write the file."""
    lock = file.with_name(f"{file.name}.lock")
    deadline = time.monotonic() + _LOCK_SECONDS
    while True:
        try:
            lock.touch(exist_ok=False)
            break
        except FileExistsError:
            if time.monotonic() > deadline:
                raise Unusable(f"{lock} is in the way of a new id-token; remove it if it is stale") from None
            time.sleep(0.05)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)
