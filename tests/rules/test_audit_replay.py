"""The fixtures that have neighbours or need an audit, each stored in a namespace of its own and audited."""

import json

import pytest

from tests.objects import draftmark
from tests.rules.cases import ALL_CASES, config_text
from tests.rules.live import LiveCluster
from tests.rules.verdicts import assert_findings, from_report
from tests.versions import can_be_stored

CASES = [
    case
    for case in ALL_CASES
    if can_be_stored(case.object, case.beside)
    if case.needs == "audit"
    or (
        case.beside is not None
        and case.needs not in ("check", "nodes")
        and case.is_plain_create
        and not case.refused
    )
]


@pytest.fixture(scope="module")
def audited(new_plane, tmp_path_factory):
    """The namespace of each case, and each config's findings. No controller changes what is stored."""
    file, findings = tmp_path_factory.mktemp("audit") / "config.yaml", {}
    with new_plane(controller_manager=False) as plane:
        live = LiveCluster(plane.api)
        namespaces = {str(case): plane.new_namespace() for case in CASES}
        for case in CASES:
            live.store(case, namespaces[str(case)])
        for config in {case.config for case in CASES}:
            file.write_text(config_text(config))
            result = draftmark("audit", "--kubeconfig", plane.kubeconfig, "--config", file, "-o", "json")
            report = json.loads(result.stdout)
            assert report["errors"] == []
            findings[config] = report["findings"]
    return namespaces, findings


@pytest.mark.parametrize("case", CASES, ids=str)
def test_in_an_audit(audited, case):
    namespaces, findings = audited
    found = [each for each in findings[case.config] if each["namespace"] == namespaces[str(case)]]
    case = case.from_a_file()
    assert_findings(case, from_report(case, found))
