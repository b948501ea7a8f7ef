"""`field-type` grows with what the rules read. An upgrade must not start to deny for that."""

import pytest

from tests.compatibility.field_types import ANY_KIND, declared_fields, outcomes
from tests.compatibility.release import sample
from webhook.capacity.known_workloads import KNOWN_WORKLOADS
from webhook.config import Config
from webhook.engine import Engine
from webhook.rules.model import Mode
from webhook.rules.reads import expand
from webhook.rules.registry import RULES

RELEASED = sample("field-type.json")
TODAY = declared_fields(
    expand(reads, KNOWN_WORKLOADS) for rule in RULES for reads in (rule.reads, rule.consults, rule.looks_up)
)
KINDS = sorted(RELEASED.keys() | TODAY.keys())
# The newer kinds repeat the pod template many times. These hold it in a mapping, in a list and in a map.
SAMPLE = {"argoproj.io/Rollout", "batch.volcano.sh/Job", "kubeflow.org/TFJob"}
NEWER_WORKLOADS = {f"{kind.group}/{kind.name}" for kind in KNOWN_WORKLOADS.recent}
IN_DEPTH = [kind for kind in KINDS if kind in SAMPLE or kind not in NEWER_WORKLOADS]


def findings(config, kind):
    """The outcome by field and value, over every field that was or is declared."""
    engine = Engine(config)
    fields = {
        field for table in (RELEASED, TODAY) for key in (kind, ANY_KIND) for field in table.get(key, ())
    }
    return {
        (field, value): outcome
        for field in fields
        for value, outcome in outcomes(engine, kind, field).items()
    }


def denied(found):
    return {case for case, outcome in found.items() if outcome == "deny"}


@pytest.mark.parametrize(
    ("kind", "profile"), [*((kind, "strict") for kind in KINDS), *((kind, "default") for kind in IN_DEPTH)]
)
def test_it_denies_just_what_the_release_did(kind, profile):
    released = RELEASED[ANY_KIND] | RELEASED.get(kind, {})
    expected = {(field, value) for field, values in released.items() for value in values.split()}
    assert denied(findings(Config(profile), kind)) == expected


def test_it_denies_the_newer_fields_too_once_the_config_names_it():
    newer = 0
    for kind in IN_DEPTH:
        by_default = findings(Config(), kind)
        assert denied(findings(Config(rules={"field-type": Mode.DENY}), kind)) == by_default.keys(), kind
        newer += len(by_default) - len(denied(by_default))
    assert newer
