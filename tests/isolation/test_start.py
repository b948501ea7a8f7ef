"""`--client-ca`, and starting on a config that does not load."""

import json
import re
import ssl
from datetime import UTC, datetime, timedelta
from http.client import HTTPSConnection

import pytest
import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization

from hack import ROOT
from hack.cluster import ControlPlane, Webhook, install, make_certs, wait_until
from tests.objects import assert_one_line_failure, config_map, draftmark, job, metric, review
from webhook.tls.issuing import make_authority

BAD = review(config_map(ownerReferences=[{}]))


def client_pair(file):
    """Writes a client's certificate and key, and returns their CA."""
    now, day = datetime.now(UTC), timedelta(days=1)
    authority = make_authority(now, day)
    name = x509.Name.from_rfc4514_string("CN=kube-apiserver")
    certificate = (
        x509.CertificateBuilder(authority.certificate.subject, name, authority.key.public_key(), 1)
        .not_valid_before(now - day)
        .not_valid_after(now + day)
        .add_extension(x509.ExtendedKeyUsage([x509.ExtendedKeyUsageOID.CLIENT_AUTH]), critical=False)
        .sign(authority.key, hashes.SHA256())
    )
    file.write_bytes(certificate.public_bytes(serialization.Encoding.PEM) + authority.key_pem)
    return authority.certificate_pem


def status_for(server, pair):
    """None if the handshake fails."""
    context = ssl.create_default_context(cafile=server.ca)
    context.load_cert_chain(pair)
    connection = HTTPSConnection(server.host, server.port, context=context, timeout=30)
    try:
        connection.request("POST", "/validate", json.dumps(BAD), {"Content-Type": "application/json"})
        return connection.getresponse().status
    except OSError:
        return None
    finally:
        connection.close()


def test_only_a_caller_with_a_certificate_from_the_client_ca_gets_a_review(tmp_path):
    first, second, ca = (tmp_path / name for name in ("first.pem", "second.pem", "client-ca.crt"))
    ca.write_bytes(client_pair(first))
    second_ca = client_pair(second)
    with Webhook("--client-ca", ca) as server:
        for route in ("/validate", "/mutate", "/%76alidate"):
            for content_type in ("application/json", "application/json; charset=utf-8"):
                assert server.post(route, BAD, content_type).status == 403
        assert all(server.get(path).ok for path in ("/healthz", "/readyz", "/metrics"))
        assert metric(server, 'draftmark_refused_requests_total{reason="certificate"}') == 6
        assert '"denied"' not in server.log

        assert (status_for(server, first), status_for(server, second)) == (200, None)
        (line,) = (line for line in map(json.loads, server.log.splitlines()) if line["msg"] == "denied")
        assert line["caller"] == "127.0.0.1"

        ca.write_bytes(second_ca)
        wait_until(lambda: status_for(server, second) == 200, "the new CA")
        assert status_for(server, first) is None


def test_an_api_server_that_is_set_up_as_the_manual_says_gets_its_reviews(tmp_path):
    manual = (ROOT / "docs" / "security.md").read_text().replace("/etc/kubernetes", str(tmp_path))
    blocks = {
        yaml.safe_load(each)["kind"]: each for each in re.findall("```yaml\n(.*?)```", manual, re.DOTALL)
    }
    (tmp_path / "admission.yaml").write_text(blocks["AdmissionConfiguration"])
    (tmp_path / "webhooks.kubeconfig").write_text(blocks["Config"])
    ca, pair = tmp_path / "client-ca.crt", tmp_path / "draftmark-client.crt"
    ca.write_bytes(client_pair(pair))
    pair.with_suffix(".key").symlink_to(pair)

    with ControlPlane(api_flags=[f"--admission-control-config-file={tmp_path / 'admission.yaml'}"]) as plane:
        server = install(plane, "--client-ca", ca, fail_closed=True)
        stored = plane.api.create(job(parallelism=5, completions=2), dry_run=True).check()
        assert stored["spec"]["parallelism"] == 2
        assert server.post("/validate", BAD).status == 403


@pytest.mark.parametrize(("file", "words"), [("nope.crt", "cannot read"), ("tls.key", "no certificate")])
def test_a_client_ca_that_does_not_load(tmp_path, file, words):
    flags = make_certs(tmp_path, "127.0.0.1")
    assert_one_line_failure(draftmark("serve", *flags, "--client-ca", tmp_path / file), file, words)


def test_a_pod_that_starts_on_a_typo_only_warns_until_it_is_mended():
    with Webhook("--survive-bad-config", config="profil: strict\n") as server:
        response = server.post("/validate", BAD).check()["response"]
        assert response["allowed"] and "[owner-fields]" in response["warnings"][0]
        assert (
            "patch" not in server.post("/mutate", review(job(parallelism=5, completions=2))).body["response"]
        )
        assert metric(server, "draftmark_config_fallback") == 1
        first = json.loads(server.log.splitlines()[0])
        assert first["level"] == "error" and "profil" in first["error"]

        server.write_config("profile: strict\n")
        wait_until(lambda: metric(server, "draftmark_config_fallback") == 0, "the mended config")
        assert not server.post("/validate", BAD).body["response"]["allowed"]
