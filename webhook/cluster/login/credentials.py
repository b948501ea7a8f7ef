"""From a kubeconfig or a pod's service account to an authenticated connection."""

import base64
import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import SplitResult, quote

import msgspec
import urllib3

from webhook.cluster.login import kubeconfig, transport
from webhook.cluster.login.exec_plugin import Plugin
from webhook.cluster.login.kubeconfig import ClusterEntry, Found, Selection, Unusable, User
from webhook.cluster.login.oidc import IdToken
from webhook.cluster.login.transport import Route
from webhook.errors import UsageError

_POD_NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
_EXEC_EXTENSION = "client.authentication.k8s.io/exec"


class Connection(NamedTuple):
    pool: urllib3.PoolManager
    # The headers that say who asks. It may renew a token, and raises UsageError if that fails.
    identity: Callable[[], list[tuple[str, str]]]
    # The kubeconfig's context; "" in a pod.
    context: str
    # With no user or password.
    server: str


class _Login(NamedTuple):
    authorization: Callable[[], str] = str
    certificate_and_key: bytes = b""


@dataclass(frozen=True)
class Credentials:
    """Where they come from. With none of these set, KUBECONFIG or ~/.kube/config, as for kubectl."""

    kubeconfig: Path | None = None
    context: str | None = None
    in_cluster: bool = False

    def connect(self) -> Connection:
        """Makes no request of the cluster. The connection stays with the context that it begins with."""
        with self._explained():
            if self.in_cluster:
                context, user, (route, login) = "", User(), _of_the_pod()
            else:
                chosen = self._select()
                context, user, (route, login) = chosen.context, chosen.user.entry, _of_the_context(chosen)
            pool = transport.pool_for(route, login.certificate_and_key)
            fixed = _impersonation(user)

        def identity() -> list[tuple[str, str]]:
            with self._explained():
                authorization = login.authorization().strip()
                if not re.fullmatch("[ -~]*", authorization):
                    raise Unusable("its token holds a line break or another character that no token has")
            return [*fixed, ("Authorization", authorization)] if authorization else fixed

        identity()  # So that a bad token is a failure to start.
        return Connection(pool, identity, context, route.server)

    def namespace(self) -> str:
        """Where kubectl would put an object that names no namespace."""
        with self._explained():
            if self.in_cluster:
                return _POD_NAMESPACE.read_text().strip() or "default"
            return self._select().namespace

    @property
    def _files(self) -> str:
        return os.pathsep.join(map(str, kubeconfig.files_for(self.kubeconfig)))

    def _select(self) -> Selection:
        files = kubeconfig.files_for(self.kubeconfig)
        if not any(map(os.path.exists, files)):
            raise UsageError(
                f"there is no kubeconfig at {self._files}; give --kubeconfig FILE or --in-cluster"
            )
        return kubeconfig.select(files, self.context)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (Unusable, OSError) as error:
            source = (
                "the pod's service account (is this running in a cluster?)"
                if self.in_cluster
                else f"the kubeconfig {self._files}"
            )
            raise UsageError(f"cannot use {source}: {error}") from None


def _of_the_pod() -> tuple[Route, _Login]:
    # Only here, as importing it takes longer than all the requests of a short command.
    from kubernetes import client, config

    settings = client.Configuration()
    try:
        config.load_incluster_config(settings)
    except config.ConfigException as error:
        raise Unusable(str(error)) from None

    def authorization() -> str:
        """The client reads the token's file again each minute."""
        try:
            return str(settings.get_api_key_with_prefix("BearerToken"))
        except config.ConfigException as error:
            raise Unusable(str(error)) from None

    return Route(settings.host, Path(settings.ssl_ca_cert).read_bytes()), _Login(authorization)


def _of_the_context(chosen: Selection) -> tuple[Route, _Login]:
    cluster = chosen.cluster.entry
    if not (cluster.server or "").startswith(("https://", "http://")):
        raise Unusable("its cluster has no https:// server")
    server = transport.parse_url(cluster.server or "", "its server")
    route = Route(
        transport.without_login(server),
        _content(
            chosen.cluster,
            "certificate-authority",
            cluster.certificate_authority,
            cluster.certificate_authority_data,
        ),
        bool(cluster.insecure_skip_tls_verify),
        cluster.tls_server_name,
        cluster.proxy_url,
    )
    if server.scheme == "http" and (cluster.proxy_url or not transport.is_loopback(server)):
        return route, _Login()  # No credential crosses a network in the clear.
    return route, _login(chosen, route, server)


def _login(chosen: Selection, route: Route, server: SplitResult) -> _Login:
    found, user = chosen.user, chosen.user.entry
    certificate = _content(found, "client-certificate", user.client_certificate, user.client_certificate_data)
    key = _content(found, "client-key", user.client_key, user.client_key_data)
    pair = certificate and certificate + b"\n" + key
    if token := _static_token(found):
        return _Login(lambda: f"Bearer {token}", pair)
    if user.username or user.password:
        return _Login(lambda: transport.basic_login(user.username, user.password), pair)
    if provider := user.auth_provider:
        if provider.name != "oidc":
            raise Unusable("its auth-provider is not oidc, the only one left in kubectl; use an exec plugin")
        id_token = IdToken(found, provider.config or {})
        return _Login(lambda: f"Bearer {id_token.token()}", pair)
    if user.exec and not pair:
        command = user.exec.command
        plugin = Plugin(
            user.exec,
            str(found.path(command)) if os.sep in command else command,
            _for_a_plugin(chosen.cluster.entry, route) if user.exec.provide_cluster_info else None,
        )
        issued = plugin.issued
        if issued.client_certificate_data:
            pair = f"{issued.client_certificate_data}\n{issued.client_key_data}".encode()
        return _Login(lambda: (token := plugin.token()) and f"Bearer {token}", pair)
    return _Login(lambda: transport.login_in(server), pair)


def _static_token(user: Found[User]) -> str:
    """The file comes first, as it may have been rotated."""
    token, file = user.entry.token or "", user.entry.token_file
    if not file or (token and not user.path(file).exists()):
        return token
    if token := _content(user, "tokenFile", file, None).decode("latin-1").strip() or token:
        return token
    raise Unusable("its tokenFile is empty")


def _content(found: Found[Any], field: str, file: str | None, data: str | None) -> bytes:
    try:
        return base64.b64decode(data) if data else found.path(file).read_bytes() if file else b""
    except ValueError:
        raise Unusable(f"its {field}-data is not base64") from None
    except OSError as error:  # No name is given: people paste the secret itself into these fields.
        raise Unusable(f"its {field} cannot be read: {error.strerror}") from None


def _for_a_plugin(cluster: ClusterEntry, route: Route) -> dict[str, Any]:
    shown: dict[str, Any] = msgspec.to_builtins(
        msgspec.structs.replace(
            cluster,
            certificate_authority=None,
            certificate_authority_data=base64.b64encode(route.authority).decode() or None,
            extensions=None,
        )
    )
    own = (each.extension for each in cluster.extensions or () if each.name == _EXEC_EXTENSION)
    return shown | {"config": next(own, None)}


def _impersonation(user: User) -> list[tuple[str, str]]:
    headers = [("Impersonate-Uid", user.as_uid)] if user.as_uid else []
    headers += [("Impersonate-Group", group) for group in user.as_groups or ()]
    for key, values in (user.as_user_extra or {}).items():
        headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
    if user.as_user:
        headers.append(("Impersonate-User", user.as_user))
    elif headers:
        raise Unusable("its as-uid, as-groups and as-user-extra need a user in `as`")
    # Header values are sent as Latin-1, and the API server reads UTF-8.
    return [(name, value.encode().decode("latin-1")) for name, value in headers]
