"""Every fixture through the engine, with no server in between."""

from dataclasses import replace

import pytest

from tests.rules.cases import ALL_CASES, CASES
from tests.rules.stages import judge, mutate, validate
from tests.rules.verdicts import assert_findings, from_findings


@pytest.mark.parametrize("case", CASES + [case for case in ALL_CASES if case.needs == "nodes"], ids=str)
def test_admission(case):
    fixes, body = mutate(case)
    verdict = validate(replace(case, object=body))
    assert body == case.patched
    assert not any(finding.patch for finding in verdict)
    assert_findings(case, from_findings(fixes + verdict))

    if case.old is None and case.beside is None:
        assert_findings(case.from_a_file(), from_findings(judge(case)))
