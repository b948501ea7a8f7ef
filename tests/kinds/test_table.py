"""Each kind of workload has the pods that its controller would make."""

import json
from pathlib import Path

import msgspec
import pytest
import yaml
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.between.build import autoscaler, budget, changed, deployment, owned, target
from tests.kinds.build import DECLARED, SMALL_NODES, WEB, custom, found, messages, pods
from webhook.admission.reading import reader_for
from webhook.cli.main import draftmark
from webhook.config_file.reading import parse_config
from webhook.engine import Engine
from webhook.kube.discovery import is_built_in_group
from webhook.kube.kinds import Kind
from webhook.kube.paths import format_path
from webhook.kube.projection import projection
from webhook.kube.schema import trimmed
from webhook.kube.values import with_value
from webhook.objects.kept_fields import basics_of
from webhook.rules.facts import Facts
from webhook.rules.model import Subject

FIXTURES = Path(__file__).with_name("fixtures")
TABLE = yaml.safe_load((FIXTURES / "kinds.yaml").read_text())
CASES = [
    pytest.param(name, case, id=f"{name}, {index}")
    for name, row in TABLE.items()
    for index, case in enumerate(row["cases"])
]
ENGINE = Engine(parse_config(json.dumps(DECLARED | SMALL_NODES), "config"))
KINDS = ENGINE.config.workload_kinds
each_kind = pytest.mark.parametrize("name", TABLE)


def kind_of(name):
    return Kind.of(*name.split())


def body_of(name, case=None, **pod):
    case = case or TABLE[name]["cases"][0]
    template = pods(**pod)
    written = json.dumps(case["spec"]).replace('"POD"', json.dumps(template))
    resources = template["spec"]["containers"][0]["resources"]
    spec = json.loads(written.replace('"RESOURCES"', json.dumps(resources)))
    return custom(name, **spec) | ({"status": case["status"]} if "status" in case else {})


def counted(workload):
    wanted = workload.wanted
    count = "finished" if wanted.is_finished else "each node" if wanted.per_node else wanted.pods
    return format_path(workload.template_path), count


def test_every_custom_kind_has_fixtures():
    assert {kind for kind in KINDS.kinds if not is_built_in_group(kind.group)} == set(map(kind_of, TABLE))


@pytest.mark.parametrize(("name", "case"), CASES)
def test_its_pods_in_a_file_in_a_review_and_as_a_neighbour(name, case):
    body, kind = body_of(name, case), kind_of(name)
    expected = [*case["pods"].items()] if isinstance(case["pods"], dict) else [*map(tuple, case["pods"])]
    decoded = msgspec.json.decode(
        json.dumps(body), type=projection(reader_for(ENGINE.plan).decoder(kind).schema)
    )
    for seen in (body, decoded, trimmed(body, basics_of(kind, KINDS))):
        workloads = KINDS.read(kind, seen | {"metadata": body["metadata"]})
        assert [*map(counted, workloads)] == expected
        if workloads and not workloads[0].is_partial:
            assert workloads[0].labels().items() >= (WEB | case.get("labels", {})).items()
            assert workloads[-1].wanted.most == case.get("most")


@each_kind
def test_a_sound_object_has_no_finding(judge, name):
    assert judge(body_of(name), config=DECLARED | SMALL_NODES, flags=["--complete"])["findings"] == []


@each_kind
@pytest.mark.parametrize(("rule", "cpu"), [("pod-fit", "4"), ("field-type", "1GB")])
def test_a_mode_means_the_same_in_every_kind_but_a_declared_one(judge, name, rule, cpu):
    def outcomes(**config):
        report = judge(body_of(name, cpu=cpu), config=DECLARED | SMALL_NODES | config)
        return [finding.split()[0] for finding in found(report, rule)]

    templates = len(TABLE[name]["cases"][0]["pods"])
    wanted = ["warn" if KINDS[kind_of(name)].is_declared else "deny"] * templates
    assert outcomes(profile="strict") == outcomes(rules={rule: "deny"}) == wanted


@each_kind
def test_what_it_makes_is_not_judged_again(name):
    owner = body_of(name)
    for child in TABLE[name]["makes"]:
        assert KINDS.is_child(kind_of(child), Subject.of(owned(custom(child), owner)).owners), child


def test_a_groups_stateful_sets_are_not_counted_twice(judge):
    groups = body_of("leaderworkerset.x-k8s.io/v1 LeaderWorkerSet")
    leaders = owned(custom("apps/v1 StatefulSet", replicas=3, template=pods()), groups)
    leader = owned(custom("v1 Pod", "web-0", **pods()["spec"]), leaders)
    workers = owned(custom("apps/v1 StatefulSet", "web-0", replicas=3, template=pods()), leader)
    for each in (leaders, workers):
        each["spec"]["selector"] = {"matchLabels": WEB}
    report = judge(groups, leaders, leader, workers, budget(minAvailable=12))
    assert "12 of 12 pods must stay" in messages(report, "pdb-blocks-drain")


def test_an_autoscaler_counts_a_leader_worker_set_in_groups_and_measures_its_leaders(judge):
    name = "leaderworkerset.x-k8s.io/v1 LeaderWorkerSet"
    groups = custom(
        name, leaderWorkerTemplate={"size": 4, "leaderTemplate": pods(), "workerTemplate": pods("")}
    )
    scaler = autoscaler(2, of=target("web", *reversed(name.split())))
    report = judge(groups, scaler, budget(minAvailable=8), flags=["--complete"])
    assert "8 of 8 pods must stay" in messages(report, "pdb-blocks-drain")
    assert found(report, "scale-metrics") == []


def test_a_budget_selects_by_a_label_that_the_controller_adds(judge):
    cluster = body_of("ray.io/v1 RayCluster")
    report = judge(cluster, budget(labels={"ray.io/node-type": "head"}, minAvailable=1))
    assert "1 of 1 pod must stay" in messages(report, "pdb-blocks-drain")
    assert "no scale" in messages(judge(cluster, budget(maxUnavailable=1)), "pdb-blocks-drain")


def test_the_reported_leader_worker_set_fits_no_node(check):
    config = check.write("config.yaml", SMALL_NODES)
    report = check.report(FIXTURES / "leader-worker-set.yaml", "--config", config)
    assert found(report, "pod-fit") == ["warn LeaderWorkerSet spec.leaderWorkerTemplate.workerTemplate.spec"]


def test_the_reported_leader_worker_set_is_two_pods_in_an_estimate():
    flags = [str(FIXTURES / "leader-worker-set.yaml"), "--node", "cpu=4,memory=16Gi", "-o", "json"]
    answer = json.loads(CliRunner().invoke(draftmark, ["estimate", *flags]).stdout)
    assert [row["replicas"] for row in answer["workloads"]] == [2]
    assert answer["estimates"][0]["nodes"] == 2


@pytest.mark.parametrize(
    ("subset", "fits"),
    [
        ({}, False),
        ({"tolerations": [{"key": "pool", "operator": "Exists"}]}, True),
        ({"patch": {"spec": {"tolerations": [{"operator": "Exists"}]}}}, True),
        ({"patch": {"spec": {"tolerations": [{"operator": "Exists"}], **pods("4")["spec"]}}}, False),
        (
            {
                "tolerations": [{"operator": "Exists"}],
                "nodeSelectorTerm": {
                    "matchExpressions": [{"key": "zone", "operator": "In", "values": ["b"]}]
                },
            },
            False,
        ),
    ],
)
def test_a_subset_alters_the_template(judge, subset, fits):
    node = {
        "allocatable": {"cpu": 2},
        "labels": {"zone": "a"},
        "taints": [{"key": "pool", "effect": "NoSchedule"}],
    }
    body = changed(body_of("apps.kruise.io/v1alpha1 UnitedDeployment"), topology={"subsets": [subset]})
    assert (found(judge(body, config={"capacity": {"nodes": [node]}}), "pod-fit") == []) == fits


def scaled_beside_web(judge, other):
    """The conflicts of two autoscalers: one on the Deployment `web`, and one on this workload."""
    scaler = autoscaler(name="other", of=target("other", other["kind"], other["apiVersion"]))
    return found(judge(deployment(), autoscaler(), other, scaler), "scale-conflict")


@pytest.mark.parametrize(
    "selector",
    [
        {},
        {"app": "other"},
        {"matchLabels": {"app": 2}},
        {"matchExpressions": [{"key": "app", "operator": "NotIn"}]},
        {"matchExpressions": [{"key": "app", "operator": "NotIn", "values": [2]}]},
    ],
)
def test_a_broken_selector_selects_no_neighbour(judge, selector):
    assert scaled_beside_web(judge, changed(deployment(name="other"), selector=selector)) == []


def test_a_plain_selector_can_select_a_neighbour(judge):
    name, labels = "apps.openshift.io/v1 DeploymentConfig", {"app": "other"}
    other = custom(name, "other", replicas=1, selector=labels, template=pods(labels=labels))
    assert scaled_beside_web(judge, other) == []
    assert len(scaled_beside_web(judge, changed(other, selector=WEB))) == 2


def places(value, path=()):
    steps = value.items() if isinstance(value, dict) else enumerate(value) if isinstance(value, list) else ()
    return [path, *(each for step, item in steps for each in places(item, (*path, step)))]


@settings(max_examples=400)
@given(
    st.sampled_from(CASES),
    st.sampled_from([None, True, -1, 1.5, 10**30, "x", [], [[]], {}, {"a": 1}]),
    st.data(),
)
def test_junk_in_any_field_is_judged_and_never_denied_in_a_declared_kind(case, junk, data):
    body = body_of(*case.values)
    path = data.draw(st.sampled_from([each for each in places(body) if each[:1] in (("spec",), ("status",))]))
    subject = Subject.of(with_value(body, path, junk))
    outcomes = {finding.outcome for finding in ENGINE.verdict(subject, Facts(ENGINE.config.capacity))}
    assert outcomes <= {"warn"} or not KINDS[subject.kind].is_declared
