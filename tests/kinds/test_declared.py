"""Kinds that the config declares."""

import pytest
import yaml

from tests.between.build import autoscaler, budget, changed, target
from tests.docs.pages import blocks, page, section
from tests.kinds.build import DECLARED, SMALL_NODES, custom, found, messages, pipeline, pods, rollout

ENTRY = "workloads:\n  - apiVersion: example.com/v1\n    kind: Pipeline\n"
PODS = f"{ENTRY}    pods:\n"
MALFORMED_PATHS = ["spec..template", ".spec", "spec.", "''", "'spec.a[0]'", "'spec.*.b'", "a b", "a'b", "[a]"]


@pytest.mark.parametrize(
    ("config", "line", "words"),
    [
        *((f"{PODS}      - template: {path}", 5, "pods[0].template") for path in MALFORMED_PATHS),
        (f"{PODS}      - template: t\n        each: spec.stages[]", 6, "is not a path"),
        (f"{PODS}      - template: spec.t\n        replicas: $.spec.n", 6, "is not a path"),
        (f"{PODS}      - template: spec.t\n        replica: spec.n", 6, "replicas"),
        (f"{PODS}      - replicas: spec.n", 5, "template is missing"),
        (f"{PODS}      - template: metadata.t", 5, "metadata"),
        (f"{PODS}      - {{template: spec.t, replicas: spec}}", 5, "overlap"),
        (f"{PODS}      - {{template: spec.t, replicas: spec.t.spec.containers}}", 5, "overlap"),
        (f"{PODS}      - template: spec.t\n      - template: spec.t", 6, "overlap"),
        (f"{PODS}      - template: spec.a.b\n      - {{each: spec.a, template: t}}", 6, "overlap"),
        (f"{PODS}      - template: spec.t\n    scale: spec.n", 6, "`replicas` paths"),
        (f"{PODS}      - template: spec.t\n    plural: Pipelines", 6, "lower case"),
        (f"{PODS}      - template: spec.t\n{PODS[11:]}      - template: spec.u", 6, "declared twice"),
        (ENTRY, 2, "pods is missing"),
        (f"{ENTRY}    pods: []", 4, "list 1 to 20"),
        (PODS.replace("example.com/v1", "v1") + "      - template: t", 2, "custom resource"),
        (PODS.replace("example.com", "node.k8s.io") + "      - template: t", 2, "Kubernetes itself"),
        (PODS.replace("Pipeline", "Pipe'line") + "      - template: t", 3, "is not a kind"),
        (
            PODS.replace("example.com", "apps.kruise.io").replace("Pipeline", "CloneSet")
            + "      - template: t",
            3,
            "known already",
        ),
    ],
)
def test_a_mistake_is_exit_2_with_its_line(check, config, line, words):
    result = check.run(check.write("file.yaml", pipeline()), "--config", check.write("config.yaml", config))
    assert result.exit_code == 2
    assert f"config.yaml:{line}:" in result.output and words in result.output


def test_the_manuals_entry_is_the_one_that_is_tested():
    assert yaml.safe_load(blocks(section(page("workloads"), "Declare a kind"), "yaml")[0]) == DECLARED


def test_without_the_entry_it_has_no_pods(judge):
    assert judge(pipeline(cpu="4"), config=SMALL_NODES)["findings"] == []


@pytest.mark.parametrize(
    ("spec", "paths"),
    [
        ({}, []),
        ({"stages": []}, []),
        ({"stages": None}, ["spec.stages[].template"]),
        ({"stages": [{"template": pods()}, {"workers": 2}]}, ["spec.stages[].template"]),
        ({"driver": {"template": pods()["spec"]}}, ["spec.driver.template"]),
    ],
)
def test_a_path_that_finds_nothing_is_named(judge, spec, paths):
    report = judge(changed(pipeline(), **spec), config=DECLARED)
    reasons = {each["reason"] for each in report["skipped"] if "not modelled" in each["reason"]}
    assert reasons == {f"not modelled: a Pipeline has no pod template at {path}" for path in paths}


def test_a_budget_and_the_node_budget_count_its_pods(judge):
    config = DECLARED | {"capacity": SMALL_NODES["capacity"] | {"maxNodesPerWorkload": 5}}
    report = judge(pipeline(8, cpu="3"), budget(minAvailable=8), config=config)
    assert "8 of 8 pods must stay" in messages(report, "pdb-blocks-drain")
    assert found(report, "node-budget") == ["warn Pipeline spec.stages[0].workers"]


@pytest.mark.parametrize("others", [[], [{"template": "spec.helper", "replicas": "spec.helpers"}]])
def test_an_autoscaler_sets_the_count_behind_its_scale(judge, others):
    entry = {"apiVersion": "example.com/v1", "kind": "Pool", "scale": "spec.size" if others else None}
    config = {"workloads": [entry | {"pods": [{"template": "spec.pod", "replicas": "spec.size"}, *others]}]}
    scaler = autoscaler(2, of=target("web", "Pool", "example.com/v1"))
    report = judge(
        custom("example.com/v1 Pool", size=9, pod=pods()), scaler, budget(minAvailable=2), config=config
    )
    assert "2 of 2 pods must stay" in messages(report, "pdb-blocks-drain")
    assert found(report, "scale-replicas") == ["warn Pool spec.size"]


def test_a_declaration_replaces_what_is_known_of_a_recent_kind(judge):
    entry = {"apiVersion": "argoproj.io/v1", "kind": "Rollout", "pods": [{"template": "spec.template"}]}
    report = judge(rollout(3), budget(minAvailable=1), config={"workloads": [entry]})
    assert "1 of 1 pod must stay" in messages(report, "pdb-blocks-drain")
