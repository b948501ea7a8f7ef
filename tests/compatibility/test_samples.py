"""What the release wrote or accepted still opens whole."""

import json
from datetime import timedelta

import pytest

from hack.cluster import identify
from tests.compatibility import record_reports, stored
from tests.compatibility.release import COMMANDS, SAMPLES, sample
from tests.objects import draftmark
from webhook.config_file.reading import load_config
from webhook.tls.rotation import Lifetimes, Observation, SignLeaf, step
from webhook.tls.secret import decode_bundle, decode_secret, encode_secret

# Their wording may improve. Scripts go by the other fields.
PROSE = {"message", "reason", "what"}


def holds(today, released):
    """Whether every released field and item is still there, with its value. More may have come."""
    if isinstance(released, dict):
        return isinstance(today, dict) and all(
            key in today and (today[key] if key in PROSE else holds(today[key], value))
            for key, value in released.items()
        )
    if isinstance(released, list):
        return isinstance(today, list) and all(any(holds(each, item) for each in today) for item in released)
    return type(today) is type(released) and today == released


def assert_same_report(result, released):
    report = json.loads(result.stdout)
    for field, value in released["report"].items():
        assert holds(report[field], value), (field, report[field], value)
    known = released["report"].get("findings", [])
    added = [each for each in report.get("findings", []) if not any(holds(each, old) for old in known)]
    assert {each["outcome"] for each in added} <= {"warn"}
    assert result.returncode == released["exitCode"]


def attributes(value, like):
    """`value` as JSON, with the attributes that `like` has."""
    if isinstance(like, list):
        return [attributes(*pair) for pair in zip(value, like, strict=True)]
    if isinstance(like, dict):
        items = value if hasattr(value, "keys") else {key: getattr(value, key) for key in like}
        return {key: attributes(items[key], like.get(key)) for key in items}
    return value


def test_the_config_means_the_same():
    released = sample("config.json")
    assert attributes(load_config(SAMPLES / "config.yaml"), released) == released


@pytest.mark.parametrize("name", COMMANDS)
def test_a_json_report_keeps_every_field(name):
    assert_same_report(draftmark(*COMMANDS[name], cwd=SAMPLES), sample(name))


def test_the_ca_secret_loses_nothing():
    data = sample("ca-secret.json")["data"]
    retiring, signing = authorities = decode_secret(data)
    assert retiring.retires and not retiring.key
    assert signing.published and signing.key
    assert decode_bundle(data["ca.crt"]) == (retiring.certificate, signing.certificate)
    assert decode_secret(encode_secret(authorities))[0] == retiring


def test_a_new_replica_signs_with_that_ca_and_rewrites_nothing():
    data, lifetimes = sample("ca-secret.json")["data"], Lifetimes(leaf=timedelta(seconds=8))
    authorities = decode_secret(data)
    seen = Observation({"ValidatingWebhookConfiguration": [decode_bundle(data["ca.crt"])]}, authorities)
    # The time is the sample's own, so its certificates never expire for this test.
    action = step(seen, None, authorities[-1].published + lifetimes.grace, lifetimes)
    assert isinstance(action, SignLeaf)
    assert action.authority.certificate == authorities[-1].certificate


@pytest.fixture(scope="module")
def audited(new_plane):
    """A plane with the samples' objects, and `plane.sample(name)` with their new uids."""
    with new_plane(controller_manager=False) as plane:
        uids = stored.store(plane)

        def with_new_uids(name):
            text = (SAMPLES / name).read_text()
            for finding in sample((SAMPLES / name).with_name("audit.json"))["report"]["findings"]:
                text = text.replace(finding["uid"], uids[finding["name"]])
            return json.loads(text)

        plane.sample = with_new_uids
        yield plane


def audit(kubeconfig, *flags):
    return draftmark("audit", "--kubeconfig", kubeconfig, "-n", stored.NAMESPACE, "-o", "json", *flags)


@pytest.mark.parametrize("folder", [".", record_reports.COMMIT])
def test_the_json_of_an_audit_keeps_every_field(audited, folder):
    assert_same_report(audit(audited.kubeconfig), audited.sample(f"{folder}/audit.json"))


def test_the_baseline_of_an_audit_excuses_the_same(audited):
    result = audit(audited.kubeconfig, "--baseline", record_reports.FOLDER / "audit-baseline.json")
    report = json.loads(result.stdout)
    assert (report["baselined"], report["mended"], result.returncode) == (3, 0, 0)


def test_a_policy_report_keeps_its_results(audited):
    released = audited.sample(f"{record_reports.COMMIT}/policy-report.json")
    del released["metadata"]["resourceVersion"]
    uid = audited.api.create(released).check()["metadata"]["uid"]
    audit(audited.kubeconfig, "--write-reports")
    report = audited.api.get(stored.REPORT).check()
    audited.api.delete(report).check()
    assert report["metadata"]["uid"] == uid
    assert holds(report["results"], released["results"])


def test_a_policy_report_is_taken_over_with_the_results_that_the_scan_cannot_see(audited):
    namespace = ("-n", stored.NAMESPACE)
    audited.api.create(identify("v1", "ServiceAccount", "no-secrets", stored.NAMESPACE)).check()
    rights = ("--verb=*", "--resource=jobs,configmaps,reports.openreports.io")
    audited.kubectl("create", "role", "no-secrets", *namespace, *rights)
    account = f"--serviceaccount={stored.NAMESPACE}:no-secrets"
    audited.kubectl("create", "rolebinding", "no-secrets", *namespace, "--role=no-secrets", account)
    released = audited.sample("policy-report.json")
    del released["metadata"]["resourceVersion"]
    first, unseen, last = released["results"]
    mended = first | {"resources": [first["resources"][0] | {"name": "gone", "uid": "gone"}]}
    released["results"].append(mended)
    uid = audited.api.create(released).check()["metadata"]["uid"]

    result = audit(audited.kubeconfig_for(stored.NAMESPACE, "no-secrets"), "--write-reports")

    assert "1 updated" in result.stderr, result
    report = audited.api.get(stored.REPORT).check()
    assert unseen in report["results"]
    assert holds(report["results"], [first, last]) and not holds(report["results"], [mended])
    assert report["metadata"]["uid"] == uid
    for field in ("labels", "annotations"):
        assert holds(report["metadata"][field], released["metadata"][field])
