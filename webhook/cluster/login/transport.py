"""The way to the API server: proxy and TLS, set up as kubectl does."""

import ipaddress
import logging
import os
import ssl
import tempfile
import warnings
from typing import Any, NamedTuple
from urllib.parse import SplitResult, unquote, urlsplit

import urllib3

from webhook.cluster.login.kubeconfig import Unusable

_POOLED_CONNECTIONS = 16


class Route(NamedTuple):
    # With no user or password.
    server: str
    # PEM. With none, the system's.
    authority: bytes = b""
    is_insecure: bool = False
    server_name: str | None = None
    proxy_url: str | None = None


def pool_for(route: Route, certificate_and_key: bytes = b"") -> urllib3.PoolManager:
    warnings.simplefilter("ignore", urllib3.exceptions.InsecureRequestWarning)  # The kubeconfig asked for it.
    logging.getLogger("urllib3").setLevel(logging.ERROR)
    proxy = _proxy_for(route)
    verification = ssl.CERT_NONE if route.is_insecure else ssl.CERT_REQUIRED
    authority = route.authority.decode("ascii", "ignore") or None
    options: dict[str, Any] = {
        "maxsize": _POOLED_CONNECTIONS,
        # A pooled connection may have been closed by the server. Callers decide on any other retry.
        "retries": urllib3.Retry(1, redirect=False, respect_retry_after_header=False),
        "cert_reqs": verification,
        # For an https:// proxy. The server is verified by the context below.
        "ca_cert_data": authority,
    }
    if route.server_name:
        options["server_hostname"] = route.server_name
    if route.server.startswith("https:"):
        options["ssl_context"] = _tls_context(verification, authority, certificate_and_key)
    if proxy is None:
        return urllib3.PoolManager(**options)
    login = {"Proxy-Authorization": login_in(proxy)} if proxy.username else None
    return urllib3.ProxyManager(without_login(proxy), proxy_headers=login, **options)


def parse_url(url: str, field: str) -> SplitResult:
    """No message quotes the URL, which may hold a password."""
    try:
        parts = urlsplit(url)
        if parts.hostname and parts.port != 0 and "@" not in parts.path + parts.query + parts.fragment:
            return parts
    except ValueError:
        pass
    raise Unusable(f"{field} is not a URL such as https://HOST:PORT")


def without_login(url: SplitResult) -> str:
    return f"{url.scheme}://{url.netloc.rpartition('@')[2]}{url.path.rstrip('/')}"


def basic_login(user: str | None, password: str | None) -> str:
    headers = urllib3.make_headers(basic_auth=f"{user or ''}:{password or ''}".encode().decode("latin-1"))
    return headers["authorization"]


def login_in(url: SplitResult) -> str:
    return basic_login(unquote(url.username), unquote(url.password or "")) if url.username else ""


def is_loopback(url: SplitResult) -> bool:
    try:
        return ipaddress.ip_address(url.hostname or "").is_loopback
    except ValueError:
        return url.hostname == "localhost"


def _proxy_for(route: Route) -> SplitResult | None:
    server = urlsplit(route.server)
    field, url = "proxy-url", route.proxy_url
    if not url:
        field = f"{server.scheme.upper()}_PROXY"
        url = _variable(field)
        if not url or is_loopback(server) or _is_in_no_proxy(route.server):
            return None
        url = url if "://" in url else f"http://{url}"
    proxy = parse_url(url, field)
    if proxy.scheme not in ("http", "https"):
        raise Unusable(
            f"{field} is a {proxy.scheme}:// proxy, and only http:// and https:// are supported; run "
            "`kubectl proxy` and use a kubeconfig whose server is the address that it prints"
        )
    return proxy


def _is_in_no_proxy(server: str) -> bool:
    if not (exempt := _variable("NO_PROXY")):
        return False
    # Slow to import, but the standard library's matcher knows no address ranges.
    from kubernetes.client.rest import should_bypass_proxies

    return bool(should_bypass_proxies(server, exempt.replace("*.", ".")))


def _variable(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.lower(), "")


def _tls_context(
    verification: ssl.VerifyMode, authority: str | None, certificate_and_key: bytes
) -> ssl.SSLContext:
    context = urllib3.util.create_urllib3_context(cert_reqs=verification)
    # As in Go. Python 3.13 would refuse a CA with no key identifiers, which older EKS and GKE clusters have.
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    try:
        if authority:
            context.load_verify_locations(cadata=authority)
        else:
            context.load_default_certs()
    except ssl.SSLError:
        raise Unusable("its certificate-authority is not a PEM certificate") from None
    if certificate_and_key:
        with tempfile.NamedTemporaryFile(buffering=0) as file:  # `ssl` takes a key only from a file.
            file.write(certificate_and_key)
            try:
                context.load_cert_chain(file.name, password="")
            except ssl.SSLError:
                raise Unusable("its client-certificate and client-key are no unencrypted PEM pair") from None
    return context
