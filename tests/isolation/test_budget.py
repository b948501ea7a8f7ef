"""No review takes more than its budget, and padding an object gets it past no cheap rule."""

import json
import sys

import pytest

from hack import ROOT
from hack.bench.measure import run_once
from hack.cluster import Webhook
from tests.between.build import balancer, changed, deployment, with_metadata
from tests.isolation.endless import ENDLESS
from tests.isolation.peers import MEBIBYTE, compact, peak_mb, with_deep_fields
from tests.objects import config_map, job, metric, review
from webhook.admission import slimming
from webhook.admission.reading import ReviewReader
from webhook.config import Config
from webhook.engine import Engine
from webhook.engine.allowance import Allowance
from webhook.kube.kinds import DEPLOYMENT
from webhook.server import meter

SHAPES = {"capacity": {"nodes": [{"name": "small", "allocatable": {"cpu": "4", "memory": "8Gi"}}]}}
BAD_SURGE = {"strategy": {"rollingUpdate": {"maxSurge": "5"}}}


@pytest.fixture(scope="module")
def server():
    with Webhook("--workers=1", config=SHAPES | {"profile": "strict"}) as server:
        yield server
        assert peak_mb(server) < 256


def ask(server, body, old=None, route="/validate"):
    answer = server.post(route, compact(review(body, old)))
    assert len(answer.content) < MEBIBYTE
    return answer.check()["response"]


def unchecked(response):
    return {each.rpartition("[")[2][:-1] for each in response.get("warnings", ()) if "(not checked)" in each}


def test_rules_that_never_end_are_stopped_and_named_while_the_others_judge(tmp_path):
    usage = run_once([sys.executable, "-m", "tests.isolation.endless", tmp_path], cwd=ROOT)
    seen = json.loads(usage.stdout)
    assert unchecked(seen["costly"]) == set(ENDLESS)
    assert seen["costly"]["auditAnnotations"]["denied"] == "owner-fields"
    assert len(seen["small"]) > 5 and all(
        each == {"uid": "review-1", "allowed": True} for each in seen["small"]
    )
    assert seen["seconds"] < 1 and usage.mb < 256


@pytest.mark.parametrize("filler", [{}, [[[[[[]]]]]], 0], ids=["mappings", "lists", "numbers"])
def test_a_body_full_of_empty_owners_is_still_denied(server, filler):
    owners = [{}, *[filler] * (6_900_000 // (len(compact(filler)) + 1))]
    response = ask(server, config_map(ownerReferences=owners))
    assert "[owner-fields]" in response["status"]["message"]
    assert "owner-fields" in unchecked(response)


def test_only_the_rules_that_read_the_padding_go_without(server):
    too_big = [{"name": "main", "resources": {"requests": {"cpu": "64"}}}]
    padded = changed(deployment(containers=too_big, tolerations=[{"key": "a"}] * 300_000), **BAD_SURGE)
    before = metric(server, 'draftmark_unchecked_total{rule="pod-fit"}')
    response = ask(server, padded)
    assert response["auditAnnotations"]["denied"] == "int-or-percent"
    assert "pod-fit" in unchecked(response) and "int-or-percent" not in unchecked(response)
    assert metric(server, 'draftmark_unchecked_total{rule="pod-fit"}') == before + 1


def test_padding_that_no_rule_reads_changes_nothing(server):
    plain = changed(deployment(), **BAD_SURGE)
    padded = changed(deployment(), **BAD_SURGE)
    padded["spec"]["template"]["spec"]["containers"][0]["args"] = ["a,b"] * 500_000
    padded = with_metadata(padded, managedFields=[{}] * 500_000)
    assert ask(server, padded) == ask(server, plain)


@pytest.mark.parametrize(("levels", "padding"), [(1_500, 0), (9_990, 0), (9_990, 500_000)])
def test_deep_nesting_changes_nothing(server, levels, padding):
    plain = changed(deployment(), **BAD_SURGE)
    deep = with_deep_fields(plain | {"padding": [0] * padding}, levels)
    body = compact(review(plain, object="OBJECT")).replace(b'"OBJECT"', deep)
    assert server.post("/validate", body).check()["response"] == ask(server, plain)


def test_a_padded_object_may_have_any_type_in_any_field(server):
    body = config_map(ownerReferences=[{}] * 500_000) | {
        "spec": {"template": "text", "selector": [0] * 500_000}
    }
    assert "[owner-fields]" in ask(server, body)["status"]["message"]


def test_half_a_surrogate_pair_gets_no_padded_object_past(server):
    plain = changed(deployment(), **BAD_SURGE)
    body = json.dumps(review(plain | {"data": ["\ud800" * 1_000_000, "\\udc00", *[0] * 200_000]})).encode()
    assert server.post("/validate", body).check()["response"] == ask(server, plain)
    assert peak_mb(server) < 180


def test_a_padded_job_is_still_clamped(server):
    padded = job(parallelism=5, completions=2)
    padded["spec"]["template"]["spec"]["tolerations"] = [{}] * 1_000_000
    assert "patch" in ask(server, padded, route="/mutate")


def test_a_stored_fault_that_is_cut_off_causes_no_denial(server):
    stored = config_map(ownerReferences=[*({"uid": str(number)} for number in range(100_000)), {}])
    response = ask(server, config_map(ownerReferences=[{}]), stored)
    assert response["allowed"] and "owner-fields" in unchecked(response)


@pytest.mark.parametrize(("count", "width"), [(220_000, 1), (8_000, 1), (200, 10_000)])
def test_a_patch_that_would_be_huge_is_a_warning(server, count, width):
    body = balancer()
    weights = {f"{number:0{width}}": "0%" for number in range(count)} | {"web": "100%"}
    body["spec"]["policy"]["proportions"]["targetProportions"] = weights
    response = ask(server, body, route="/mutate")
    assert "patch" not in response
    assert "[balancer-percent]" in response["warnings"][0]


@pytest.mark.parametrize("escaped", [True, False])
def test_a_long_string_with_an_emoji_is_not_decoded(server, escaped):
    body = balancer()
    body["spec"]["policy"]["proportions"]["targetProportions"] = {"😀" + "~/" * 3_400_000: "100%"}
    response = server.post("/mutate", json.dumps(review(body), ensure_ascii=escaped).encode()).check()
    assert "patch" not in response["response"]
    assert peak_mb(server) < 180  # With room for the watch of a large cluster.


def test_such_a_string_in_a_field_that_no_rule_reads_changes_nothing(server):
    plain = changed(deployment(), **BAD_SURGE)
    assert ask(server, plain | {"data": "😀" + "a" * 3_000_000}) == ask(server, plain)


def test_a_flood_of_one_rules_faults_hides_no_other_rules(server):
    body = with_metadata(changed(deployment(), **BAD_SURGE), ownerReferences=[{}] * 2_000)
    message = ask(server, body)["status"]["message"]
    assert "[int-or-percent]" in message and "more faults" in message


@pytest.mark.parametrize("field", [{"uid": "u" * MEBIBYTE}, {"userInfo": {"groups": ["g"] * 1_000_000}}])
def test_a_huge_envelope_is_refused(server, field):
    answer = server.post("/validate", compact(review(job(), **field)))
    assert answer.status == 400 and len(answer.content) < 200


def test_only_a_review_that_is_alone_decodes_a_large_body_unweighed(monkeypatch):
    decoder, tries = ReviewReader(Engine(Config()).plan).decoder(DEPLOYMENT), []
    plain_request = decoder.plain_request
    monkeypatch.setattr(decoder, "plain_request", lambda body: tries.append(body) or plain_request(body))
    body = compact(review(deployment() | {"padding": [0] * 200_000}))
    first, second = meter.Meter(), meter.Meter()
    requests = [slimming.large_request(body, decoder, budget) for budget in (first, second)]
    first.close(), second.close()
    assert tries.count(body) == 1 and requests[0].object == requests[1].object
    assert meter.Meter().is_alone()


@pytest.mark.parametrize("cpu", ["1", "1e0", "1GB"], ids=["usual", "unusual", "invalid"])
def test_a_large_body_whose_read_fields_fit_is_not_cut_whatever_its_types(cpu):
    variables = [{"name": f"A{at:x}", "value": "1"} for at in range(42_000)]
    container = {"name": "main", "env": variables, "resources": {"requests": {"cpu": cpu}}}
    body, allowance = compact(review(deployment(containers=[container]))), Allowance()
    _, subject = ReviewReader(Engine(Config()).plan).read(body, allowance)
    assert not allowance.cuts
    assert len(subject.spec["template"]["spec"]["containers"][0]["env"]) == len(variables)
