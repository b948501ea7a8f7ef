"""`check --complete` agrees with what a real control plane did with random objects."""

import json

import pytest

from tests.between.build import inside, stream
from tests.between.reports import found, within
from tests.objects import draftmark
from tests.vectors import cases, each_case


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    """One run, with each case in a namespace of its own."""
    file = tmp_path_factory.mktemp("vectors") / "all.yaml"
    every = cases("evictions") + cases("autoscalers")
    file.write_text(stream(*(body for case in every for body in inside(case["id"], *case["objects"]))))
    return json.loads(draftmark("check", "--complete", "-o", "json", file).stdout)


def selects(selector, labels):
    operators = {
        "Exists": lambda term: term["key"] in labels,
        "NotIn": lambda term: labels.get(term["key"]) not in term["values"],
    }
    return (
        selector is not None
        and selector.get("matchLabels", {}).items() <= labels.items()
        and all(operators[term["operator"]](term) for term in selector.get("matchExpressions", []))
    )


@each_case("evictions")
def test_evictions(report, case):
    specs = {body["metadata"]["name"]: body.get("spec", {}) for body in case["objects"]}
    # Only workloads that have pods were asked for an eviction.
    covering = {
        workload: {
            name
            for name in case["budgets"]
            if selects(specs[name].get("selector"), specs[workload]["template"]["metadata"]["labels"])
        }
        for workload in case["eviction"]
    }
    exhausted = {name for name, status in case["budgets"].items() if status["disruptionsAllowed"] == 0}
    blocking = {name for names in covering.values() for name in names & exhausted}
    overlapping = {
        name
        for workload, answer in case["eviction"].items()
        if answer == "several budgets"
        for name in covering[workload]
    }
    assert bool(blocking or overlapping) == any(answer != "evicted" for answer in case["eviction"].values())
    ours = within(report, case["id"])
    # A pod wakes only one of its budgets, so the recorded status of an overlapping one may be stale.
    assert set(found(ours, "pdb-blocks-drain")) - overlapping == blocking - overlapping
    assert found(ours, "pdb-overlap") == sorted(overlapping)


@each_case("autoscalers")
def test_autoscalers(report, case):
    def stopped_by(*reasons):
        return sorted(name for name, state in case["autoscalers"].items() if state["reason"] in reasons)

    ours = within(report, case["id"])
    assert found(ours, "scale-target") == stopped_by("FailedGetScale")
    assert found(ours, "scale-metrics") == stopped_by(
        "FailedGetResourceMetric", "FailedGetContainerResourceMetric"
    )
    # The controller stops one of two rivals, whichever it happens to see second.
    assert found(ours, "scale-conflict") == (
        sorted(case["autoscalers"]) if stopped_by("AmbiguousSelector") else []
    )
