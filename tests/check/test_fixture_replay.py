"""Every fixture that a file can express, through `check`. The replays of admission expect the same."""

import json

import pytest
import yaml

from tests.rules.cases import ALL_CASES, config_text
from tests.rules.verdicts import assert_findings, from_report, seen

CASES = [case for case in ALL_CASES if case.needs in (None, "check") and case.is_plain_create]


class QuotingDumper(yaml.CSafeDumper):
    """PyYAML leaves strings such as `y` and `1e3` bare, and to kubectl those are no strings."""


QuotingDumper.add_representer(
    str, lambda dumper, text: dumper.represent_scalar("tag:yaml.org,2002:str", text, style='"')
)


@pytest.mark.parametrize("case", [case for case in CASES if case.beside is None], ids=str)
def test_through_check(check, case):
    texts = {
        "a.yaml": yaml.dump(case.object, Dumper=QuotingDumper),
        "b.json": json.dumps(case.object, indent=2),
    }
    files = [check.write(name, text) for name, text in texts.items()]
    report = check.report(*files, "--config", check.write("config", config_text(case.config)))

    case = case.from_a_file()
    assert (report["objects"], report["errors"], report["exit"]) == (2, [], int(not case.allowed))
    for file in files:
        found = [finding for finding in report["findings"] if finding["file"] == file]
        assert_findings(case, [seen(f["outcome"], "{path}: {message} [{rule}]".format(**f)) for f in found])


@pytest.mark.parametrize("case", [case for case in CASES if case.beside is not None], ids=str)
def test_among_its_neighbours(check, case):
    config = check.write("config", config_text(case.config))
    bodies = [case.object, *case.beside]
    case = case.from_a_file()
    for ordered in (bodies, bodies[::-1]):
        report = check(yaml.dump_all(ordered, Dumper=QuotingDumper), "--complete", "--config", config)
        denies = any(finding["outcome"] == "deny" for finding in report["findings"])
        assert (report["objects"], report["errors"], report["exit"]) == (len(bodies), [], int(denies))
        assert_findings(case, from_report(case, report["findings"]))
