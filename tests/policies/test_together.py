"""Policies that are evaluated in one call have the outcomes that they have alone."""

import json
import random
from unittest.mock import patch

from tests.policies.objects import policy
from webhook.policies.cel import programs
from webhook.policies.cel.protocol import NO_PARAMS, Job
from webhook.policies.cel.running import Compiled
from webhook.policies.model import read_policy

SOUND = ["true", "object.a > 1", "object.a != 2 || object.b", "object.b ? object.a < 4 : true", "object.b"]
SOUND += ["object.list.all(each, each < 8)", "variables.twice < 8 // a comment", "params == null"]
SOUND += ["object.list.exists(each, each > 2)", "int(object.a) < 5", "object.?a.optMap(a, a < 5).value()"]
# These may give an error, or no boolean, or cannot be run.
DOUBTFUL = ["object.rare", "10 / object.a > 2", "request.userInfo.uid == ''", "object.list.unwrap() == []"]


def drawn_policy(rng):
    def expressions(count):
        return [{"expression": rng.choice(SOUND * 5 + DOUBTFUL)} for _ in range(count)]

    return policy(
        "a",
        variables=[{"name": "twice", "expression": "object.a * 2"}],
        matchConditions=expressions(rng.choice((0, 0, 1))),
        validations=expressions(rng.randint(1, 2)),
    )


def drawn_object(rng):
    body = {"a": rng.randint(0, 6), "b": rng.random() < 0.8, "list": rng.sample(range(10), 2)}
    return body | rng.choices([{"rare": True}, {"rare": 1}, {}], (50, 1, 1))[0]


def test_no_outcome_changes_and_fewer_programs_run_alone(monkeypatch):
    def outcomes(often):
        monkeypatch.setattr(programs, "_OFTEN", often)
        rng, loaded = random.Random(1), programs.Programs()
        for number in range(30):
            loaded.add(number, read_policy(drawn_policy(rng)).program)
        lists = [
            tuple((each, rng.choices((NO_PARAMS, b"{}"), (5, 1))[0]) for each in rng.sample(range(30), 12))
            for _ in range(5)
        ]
        jobs = [
            Job(json.dumps({"object": drawn_object(rng)}).encode(), rng.choice(lists)) for _ in range(300)
        ]
        with patch.object(Compiled, "run", autospec=True, side_effect=Compiled.run) as run:
            return [*map(loaded.run, jobs)], run.call_count

    (alone, runs), (together, fewer_runs) = outcomes(often=1_000), outcomes(often=2)
    assert together == alone
    assert fewer_runs < 0.8 * runs


def test_an_audit_annotation_that_fails_late_in_a_run_is_no_pass():
    loaded = programs.Programs()
    annotated = policy(
        "a",
        validations=[{"expression": "true"}],
        auditAnnotations=[{"key": "team", "valueExpression": "string(object.team)"}],
    )
    for number, each in enumerate((annotated, policy("b", validations=[{"expression": "true"}]))):
        loaded.add(number, read_policy(each).program)
    checks = ((0, NO_PARAMS), (1, NO_PARAMS))
    for _ in range(2 * programs._OFTEN):
        assert loaded.run(Job(b'{"object": {"team": "web"}}', checks)) == {}
    [(position, outcome)] = loaded.run(Job(b'{"object": {}}', checks)).items()
    assert position == 0
    assert outcome.doubt.startswith("auditAnnotations[0]")
