"""Of a ConfigMap only the keys are kept, and of a cluster's Secrets nothing."""

import json
import marshal

import pytest

from tests.between.live import Namespace, silence, warning
from tests.storage.build import VALUE, config_map, reading
from webhook.admission.reading import reader_for
from webhook.cluster.decoding import Decoder
from webhook.config import Config
from webhook.engine import Plan
from webhook.install.rights import roles
from webhook.kube.discovery import WELL_KNOWN
from webhook.kube.kinds import CONFIG_MAP, SECRET
from webhook.rules.model import Stage

PLAN = Plan.of(Config())


def as_applied(value):
    body = config_map("settings") | {"data": {"password": value}, "binaryData": {"logo": value}}
    body["metadata"]["annotations"] = {"kubectl.kubernetes.io/last-applied-configuration": json.dumps(body)}
    return body


@pytest.mark.parametrize("stage", [Stage.ADMISSION, Stage.AUDIT])
@pytest.mark.parametrize("value", [VALUE, VALUE + "{}," * 300_000], ids=["small", "a megabyte of JSON"])
def test_what_is_read_from_a_cluster_has_keys_and_no_values(stage, value):
    decode = Decoder(WELL_KNOWN["v1", "ConfigMap"], PLAN.needs(stage).fields_of(CONFIG_MAP))
    kept = decode(json.dumps(as_applied(value)).encode())
    assert (kept["data"], kept["binaryData"]) == ({"password": ""}, {"logo": ""})
    assert VALUE.encode() not in marshal.dumps(kept)


def test_a_review_keeps_no_value():
    body, decoder = as_applied(VALUE), reader_for(PLAN).decoder(CONFIG_MAP)
    request = {"uid": "1", "object": body, "oldObject": body}
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    decoded = decoder.request(json.dumps(review).encode())
    assert decoded.object["data"] == decoder.old_body(decoded)["data"] == {"password": ""}


def test_no_secret_is_needed_or_granted():
    assert not any(SECRET in PLAN.needs(stage).fields for stage in (Stage.ADMISSION, Stage.AUDIT))
    assert not any("secrets" in rule["resources"] for role in roles(PLAN) for rule in role["rules"])


def test_a_large_config_map_is_judged_from_either_side(guarded):
    shop = Namespace(guarded)
    settings = config_map("settings")
    settings["data"]["dashboard"] = "{}," * 250_000
    shop.store(settings)
    told = warning(shop.create(reading("configMap", "settings", "pasword")), "pod-reference")
    assert 'did you mean "password"?' in told and VALUE not in told
    shop.store(reading("configMap", "settings", "password"))
    told = warning(shop.patch(settings, {"data": {"password": None}}), "pod-reference")
    assert 'Deployment "web"' in told and VALUE not in told
    silence(shop.patch(settings, {"data": {"dashboard": None}}))
