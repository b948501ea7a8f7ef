import stat

from click.testing import CliRunner
from cryptography import x509

from tests.objects import assert_one_line_failure, draftmark
from webhook.cli.rules import rules
from webhook.rules.registry import RULES


def test_certs_writes_a_chain_for_names_and_addresses(tmp_path):
    out = tmp_path / "new" / "certs"
    assert draftmark("certs", "--out", out, "--host", "hook.localhost", "--host", "::1").returncode == 0
    leaf, authority = (
        x509.load_pem_x509_certificate((out / name).read_bytes()) for name in ("tls.crt", "ca.crt")
    )
    leaf.verify_directly_issued_by(authority)
    names = leaf.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    assert [str(name.value) for name in names] == ["hook.localhost", "::1"]
    assert stat.S_IMODE((out / "tls.key").stat().st_mode) == 0o600


def test_certs_says_when_it_replaces_a_ca(tmp_path):
    first, second = (draftmark("certs", "--out", tmp_path, "--host", "localhost") for _ in range(2))
    assert "replaced" not in first.stderr
    assert (second.returncode, second.stdout) == (0, "") and "replaced the CA" in second.stderr


def test_certs_refuses_a_bad_host_or_folder(tmp_path):
    assert_one_line_failure(draftmark("certs", "--out", tmp_path, "--host", "a b"), '"a b"')
    (tmp_path / "file").touch()
    assert_one_line_failure(
        draftmark("certs", "--out", tmp_path / "file", "--host", "localhost"), "cannot write"
    )


def test_rules_lists_and_explains_every_rule():
    listing = CliRunner().invoke(rules).output
    for rule in RULES:
        assert f"\n{rule.id} " in listing
        explained = CliRunner().invoke(rules, [rule.id]).output
        assert all(part in explained for part in (rule.summary, "Bad:", "Good:"))


def test_an_unknown_rule_gets_a_suggestion():
    assert_one_line_failure(draftmark("rules", "job-paralelism"), 'did you mean "job-parallelism"')
