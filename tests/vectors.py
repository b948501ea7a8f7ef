"""Other projects' right answers, if a developer keeps them beside the checkout. They are not ours."""

import json
import os

import pytest

from hack import ROOT

FOLDER = ROOT.parent / "shared" / "vectors"


def cases(name):
    """The cases of one file. If it is absent the test is skipped, or fails in CI."""
    file = FOLDER / f"{name}.json"
    if not file.exists():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"there is no {file}")
    return json.loads(file.read_text())["cases"]


def each_case(name):
    """Runs a test on each `case` of one file."""
    if (FOLDER / f"{name}.json").exists():
        return pytest.mark.parametrize("case", cases(name), ids=lambda case: case["id"])
    # Skipping or failing while tests are collected would take the module's other tests with it.
    return lambda test: lambda: cases(name)
