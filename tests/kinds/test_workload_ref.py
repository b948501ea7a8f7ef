"""A Rollout that takes its pod template from another object."""

import pytest

from hack.cluster import identify
from tests.between.build import autoscaler, budget, deployment, target
from tests.kinds.build import (
    ROLLOUT,
    SMALL_NODES,
    WEB,
    borrower,
    found,
    lender,
    messages,
    pods,
    rollout,
)

BLOCKS = "pdb-blocks-drain"
FRONT = {"tier": "front"}
SELECTING = {"selector": {"matchLabels": WEB}}


def test_its_pods_are_those_of_the_template(judge):
    assert "warn Rollout spec.workloadRef" in found(
        judge(borrower(), lender(cpu="4"), config=SMALL_NODES), "pod-fit"
    )
    assert judge(borrower(), lender(), config=SMALL_NODES)["findings"] == []


def test_an_autoscaler_measures_them(judge):
    for cpu, expected in (("", 1), ("1", 0)):
        report = judge(borrower(), lender(cpu=cpu), autoscaler(of=ROLLOUT))
        assert len(found(report, "scale-metrics")) == expected


@pytest.mark.parametrize("selector", [{}, SELECTING])
@pytest.mark.parametrize("labels", [WEB, FRONT])
def test_a_budget_counts_them_by_any_label_of_the_template(judge, selector, labels):
    objects = borrower(3, **selector), lender(), deployment(1, "other", labels)
    assert "4 of 4 pods must stay" in messages(judge(*objects, budget(labels=labels, minAvailable=4)), BLOCKS)
    assert found(judge(*objects, budget(labels=labels, minAvailable=3)), BLOCKS) == []


def test_a_budget_that_excludes_a_label_of_the_template_does_not(judge):
    keep = budget(minAvailable=3)
    keep["spec"]["selector"]["matchExpressions"] = [{"key": "tier", "operator": "DoesNotExist"}]
    assert found(judge(borrower(3, **SELECTING), lender(), keep), BLOCKS) == []


@pytest.mark.parametrize(("scale_down", "total"), [("never", 5), ("onsuccess", 3), ("progressively", 3)])
def test_a_deployment_that_is_scaled_down_does_not_count(judge, scale_down, total):
    report = judge(borrower(3, scale_down), lender(2), budget(minAvailable=total))
    assert f"{total} of {total} pods must stay" in messages(report, BLOCKS)


def test_a_pod_template_lends_too(judge):
    source = identify("v1", "PodTemplate", "source") | {"template": pods("4", WEB | FRONT)}
    body = rollout(3, workloadRef=target("source", "PodTemplate", "v1"), **SELECTING)
    report = judge(body, source, budget(labels=FRONT, minAvailable=3), config=SMALL_NODES)
    assert "3 of 3 pods must stay" in messages(report, BLOCKS)
    assert found(report, "pod-fit") == ["warn Rollout spec.workloadRef"]


def test_without_the_lender_only_the_selector_is_known(judge):
    objects = borrower(3, **SELECTING), autoscaler(3, of=ROLLOUT), budget(minAvailable=3)
    report = judge(*objects, config=SMALL_NODES)
    assert {each["rule"] for each in report["findings"]} == {BLOCKS, "scale-replicas"}
    assert "pod-fit" in {each["rule"] for each in report["skipped"]}


@pytest.mark.parametrize(
    ("strategy", "field"), [("canary", "stableMetadata"), ("blueGreen", "activeMetadata")]
)
@pytest.mark.parametrize("make", [rollout, borrower])
def test_a_budget_selects_by_the_labels_of_settled_pods(judge, make, strategy, field):
    stable = {"role": "stable"}
    labelled = make(3, strategy={strategy: {field: {"labels": stable}}})
    report = judge(labelled, lender(), budget(labels=stable, minAvailable=3))
    assert "3 of 3 pods" in messages(report, "pdb-blocks-drain")
