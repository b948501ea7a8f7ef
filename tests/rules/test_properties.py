"""What holds for every object, however odd."""

import json
from dataclasses import replace

import pytest
from hypothesis import given, settings

from tests.rules.cases import CASES
from tests.rules.reviews import review
from tests.rules.stages import engine, facts, mutate, subject, validate
from tests.rules.strategies import AWKWARD, JUDGED, any_case, editable, fixable_case, scrambled, with_field
from webhook.admission.reading import reader_for
from webhook.engine.allowance import Allowance
from webhook.kube.conformance import conformance
from webhook.kube.schema import merge, mismatches
from webhook.rules.model import Stage

thorough = settings(max_examples=300)
_USUAL = ("default", "between-deny")


@pytest.fixture(params=[pytest.param(7, id="short"), pytest.param(1, id="long", marks=pytest.mark.soak)])
def awkward(request):
    """The values to try in the nth field. The short form takes every seventh, from a shifting start."""
    return lambda nth: AWKWARD[nth % request.param :: request.param]


def assert_fixes_settle(case):
    fixes, body = mutate(case)
    fixed = replace(case, object=body)
    assert bool(fixes) == (body != case.object)
    assert mutate(fixed) == ([], body)
    assert not {(fix.rule, fix.path) for fix in fixes} & {(left.rule, left.path) for left in validate(fixed)}
    return fixes


def assert_every_stage_answers(case):
    findings = mutate(case)[0]
    for stage in Stage:
        findings += engine(case.config).verdict(subject(case), facts(case, stage), stage)
    # The API server silently drops a warning that holds a control character.
    assert [str(finding) for finding in findings if not str(finding).isprintable()] == []


def assert_decoding_loses_nothing(case):
    """The webhook decodes only the fields that rules declare, so an undeclared read would go blind."""
    body = json.dumps(review(case, case.object)).encode()
    _, decoded = reader_for(engine(case.config).plan).read(body, Allowance())
    for phase in (engine(case.config).mutate, engine(case.config).validate):
        assert phase(decoded, facts(case)) == phase(subject(case), facts(case, trim=False))


@given(fixable_case())
def test_a_fix_applies_removes_its_violation_and_is_idempotent(case):
    assert assert_fixes_settle(case)


@thorough
@given(scrambled(fixable_case()))
def test_so_does_a_fix_beside_arbitrary_json(case):
    assert_fixes_settle(case)


@thorough
@given(scrambled(any_case()))
def test_an_unchanged_object_is_never_denied_or_patched(case):
    unchanged = replace(case, old=case.object)
    assert mutate(unchanged) == ([], case.object)
    assert {finding.outcome for finding in validate(unchanged)} <= {"warn"}


@thorough
@given(scrambled(any_case()))
def test_arbitrary_json_never_raises(case):
    assert_every_stage_answers(case)


@thorough
@given(scrambled(any_case()))
def test_the_projected_decode_gives_the_verdict_of_the_whole_object(case):
    assert_decoding_loses_nothing(case)


@pytest.mark.parametrize("kind", sorted({case.object["kind"] for case in CASES}))
def test_an_awkward_value_in_any_field_gets_one_verdict(kind, awkward):
    """Random edits reach a given field only by luck, so this visits each one."""
    cases = [case for case in CASES if case.object["kind"] == kind and case.config in _USUAL]
    holders = {path: case for case in cases for path in editable(case.object)}
    schema = merge(
        *(read for each, read in engine("default").plan.decoded.items() if each.name in (kind, "*"))
    )
    conforms = conformance(schema)
    for nth, (path, case) in enumerate(holders.items()):
        for value in awkward(nth):
            odd = replace(case, object=with_field(case.object, path, value))
            assert_every_stage_answers(odd)
            assert_decoding_loses_nothing(odd)
            assert conforms(odd.object) == (not any(mismatches(odd.object, schema)))


@pytest.mark.parametrize("kind", sorted({body["kind"] for case in JUDGED for body in case.beside or ()}))
def test_an_awkward_value_in_any_field_of_a_neighbour_gets_one_verdict(kind, awkward):
    holders = {
        path: (case, index)
        for case in JUDGED
        for index, body in enumerate(case.beside or ())
        if body["kind"] == kind
        for path in editable(body)
    }
    for nth, (path, (case, index)) in enumerate(holders.items()):
        for value in awkward(nth):
            beside = list(case.beside)
            beside[index] = with_field(beside[index], path, value)
            odd = replace(case, beside=tuple(beside))
            assert_every_stage_answers(odd)
            assert_decoding_loses_nothing(odd)


@pytest.mark.parametrize("case", [case for case in JUDGED if case.beside], ids=str)
def test_an_unchanged_object_is_not_denied_for_its_neighbours(case):
    assert {finding.outcome for finding in validate(replace(case, old=case.object))} <= {"warn"}
