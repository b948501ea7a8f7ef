"""Proxies and certificates."""

import base64
import ipaddress
import ssl
import subprocess
import sys
from datetime import UTC, datetime, timedelta

import pytest
import urllib3
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.kubeconfig.servers import Echo, Tunnel, serving
from webhook.cluster.client import Cluster
from webhook.cluster.errors import ClusterError
from webhook.cluster.login.credentials import Credentials

PEM = serialization.Encoding.PEM


@pytest.fixture
def proxy(desk):
    with serving(Tunnel) as server:
        server.target = desk.plane.host, desk.plane.port
        yield server


def test_proxy_url_gets_its_password_and_beats_no_proxy(desk, proxy, monkeypatch):
    monkeypatch.setenv("NO_PROXY", "*")
    desk.both_are(desk.write(cluster={"proxy-url": proxy.url.replace("//", "//me:p%40ss@")}))
    assert proxy.seen == ["Basic " + base64.b64encode(b"me:p@ss").decode()] * 2


def test_loopback_is_never_proxied_by_the_environment(desk, proxy, monkeypatch):
    for name in ("HTTPS_PROXY", "ALL_PROXY"):
        monkeypatch.setenv(name, proxy.url)
    desk.both_are(desk.write())
    assert proxy.seen == []


def test_another_server_is(desk, proxy, monkeypatch):
    """Only the proxy sees this name."""
    monkeypatch.setenv("https_proxy", proxy.url.removeprefix("http://"))
    file = desk.write(cluster={"server": "https://api.cluster.localhost", "tls-server-name": desk.plane.host})
    assert desk.we_are(file)["username"] == "admin"
    assert proxy.seen == [None]
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/8,other.localhost")
    assert Credentials(file).connect().pool.proxy.port == proxy.server_port
    monkeypatch.setenv("NO_PROXY", "*.cluster.localhost")
    assert Credentials(file).connect().pool.proxy is None


def test_a_kubeconfig_needs_no_kubernetes_package(desk):
    """Importing it would take a third of a short command's time."""
    flags = ["why", "namespace/default", "--kubeconfig", str(desk.write())]
    command = [sys.executable, "-X", "importtime", "-m", "webhook", *flags]
    result = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "urllib3" in imported and "kubernetes" not in imported


def write_old_chain(folder):
    """A CA and a certificate with no key identifiers, as older EKS and GKE clusters have."""
    folder.mkdir()
    keys = {name: ec.generate_private_key(ec.SECP256R1()) for name in ("ca", "tls")}
    address = x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))])
    for name, extension in (("ca", x509.BasicConstraints(ca=True, path_length=None)), ("tls", address)):
        now = datetime.now(UTC)
        builder = x509.CertificateBuilder(
            x509.Name.from_rfc4514_string("CN=ca"),
            x509.Name.from_rfc4514_string(f"CN={name}"),
            keys[name].public_key(),
            x509.random_serial_number(),
            now - timedelta(hours=1),
            now + timedelta(hours=1),
        )
        certificate = builder.add_extension(extension, name == "ca").sign(keys["ca"], hashes.SHA256())
        (folder / f"{name}.crt").write_bytes(certificate.public_bytes(PEM))
    key = keys["tls"].private_bytes(PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / "tls.key").write_bytes(key)
    return folder


@pytest.fixture
def old_server(desk):
    chain = write_old_chain(desk.folder / "old")
    with serving(Echo, chain, chain / "ca.crt") as server:
        yield {
            "server": server.url,
            "certificate-authority-data": None,
            "certificate-authority": "old/ca.crt",
        }


def echo(file):
    return Cluster(Credentials(file)).request("GET", "/").decode()


def test_a_ca_with_no_key_identifiers_is_accepted_and_still_checked(desk, old_server, monkeypatch):
    make = urllib3.util.create_urllib3_context

    def as_on_python_3_13(**options):
        context = make(**options)
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(urllib3.util, "create_urllib3_context", as_on_python_3_13)
    file = desk.write(cluster=old_server)
    assert desk.token in desk.kubectl("get", "--raw", "/", file=file)
    assert echo(file)["authorization"] == f"Bearer {desk.token}"

    write_old_chain(desk.folder / "other")
    for wrong in (
        {"certificate-authority": "other/ca.crt"},
        {"certificate-authority": None},
        {"tls-server-name": "other.localhost"},
    ):
        with pytest.raises(ClusterError, match=r"(?i)certificate|hostname"):
            echo(desk.write(cluster=old_server | wrong))
    assert echo(
        desk.write(cluster=old_server | {"certificate-authority": None, "insecure-skip-tls-verify": True})
    )


def test_a_client_certificate(desk, old_server):
    key = base64.b64encode((desk.folder / "old/tls.key").read_bytes()).decode()
    file = desk.write(user={"client-certificate": "old/tls.crt", "client-key-data": key}, cluster=old_server)
    assert echo(file) == {"authorization": None, "has_certificate": True}


def test_no_token_crosses_a_network_in_the_clear(desk):
    with serving(Echo) as proxy:
        file = desk.write(cluster={"server": "http://api.cluster.localhost", "proxy-url": proxy.url})
        assert desk.token not in desk.kubectl("get", "--raw", "/", file=file)
        assert echo(file)["authorization"] is None
