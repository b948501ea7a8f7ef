"""Only declared fields are decoded, so a rule must not lean on those of another, which may be off."""

import json
from functools import cache

import pytest

from tests.between.build import budget, deployment
from tests.objects import review as review_of
from tests.rules.cases import CASES, CONFIGS
from tests.rules.reviews import review
from tests.rules.stages import Stored, subject
from webhook.admission.reading import reader_for
from webhook.config_file.reading import parse_config
from webhook.engine import Engine
from webhook.engine.allowance import Allowance
from webhook.rules.facts import Facts
from webhook.rules.model import Stage
from webhook.rules.registry import RULES_BY_ID


@cache
def engine_with_only(rule, config="default"):
    modes = {each: "warn" if each == rule else "off" for each in RULES_BY_ID}
    return Engine(parse_config(json.dumps(CONFIGS[config] | {"rules": modes}), config))


def decoded(engine, request):
    return reader_for(engine.plan).read(json.dumps(request).encode(), Allowance())[1]


def validate(engine, written, stored, trim):
    reader = Stored(engine.plan, stored, written.namespace or "fixtures", Stage.ADMISSION, trim)
    return engine.validate(written, Facts(engine.config.capacity, reader))


@pytest.mark.parametrize("rule", sorted({case.rule for case in CASES if case.expected}))
def test_a_rule_that_runs_alone_finds_what_it_would_in_whole_objects(rule):
    for case in (each for each in CASES if each.rule == rule and each.expected):
        engine = engine_with_only(rule, "capacity" if "capacity" in case.config else "default")
        stored = [*(case.beside or ()), *([case.old] if case.old else [])]
        in_whole_objects = validate(engine, subject(case), stored, trim=False)
        written = decoded(engine, review(case, case.object))
        assert validate(engine, written, stored, trim=True) == in_whole_objects, case


def test_a_scale_is_judged_by_a_rule_that_does_not_name_it():
    engine = engine_with_only("pdb-blocks-drain")
    scale = {"apiVersion": "autoscaling/v1", "kind": "Scale", "metadata": {"name": "web"}}
    request = review_of(
        scale | {"spec": {"replicas": 1}},
        scale | {"spec": {"replicas": 3}},
        subResource="scale",
        resource={"group": "apps", "version": "v1", "resource": "deployments"},
    )
    findings = validate(engine, decoded(engine, request), [deployment(3), budget(minAvailable=1)], trim=True)
    assert [each.rule for each in findings] == ["pdb-blocks-drain"]
