"""The chart takes the configs that the webhook takes, and refuses at install those that it would refuse."""

import json
import re
from datetime import date

import pytest
import yaml

from tests.packaging.manifests import CHART, parse
from webhook.config_file.reading import parse_config
from webhook.errors import UsageError

WRITTEN = """
enforce: off
rules: {"*": warn, "pdb-*": deny, owner-controller: off, "balancer-p?rcent": fix}
overrides:
  - namespaces: ["shop-*", "2024", "team-[!a-c]?"]
    namespaceLabels: {stage: production, example.com/version: "1.10"}
    enforce: true
    profile: strict
    rules: {"scale-[ct]*": off}
exceptions:
  - rule: pdb-*
    namespace: billing
    kind: PodDisruptionBudget
    name: "ledger:v1.[0-9]*"
    reason: "one instance: moved by hand"
    until: 2027-03-31
  - {rule: pod-fit, reason: a tool made this date a time, until: 2028-02-29T00:00:00Z}
exempt: {users: [velero]}
capacity:
  nodes:
    - {allocatable: {cpu: 3.5, memory: 16Gi, example.com/gpu: 1}, taints: [{key: gpu, effect: NoSchedule}]}
workloads:
  - apiVersion: example.com/v1
    kind: Pipeline
    pods: [{each: spec.stages, template: template, replicas: workers}]
references:
  - {apiVersion: example.com/v1, kind: Pipeline, name: spec.login, to: {apiVersion: v1, kind: Secret}}
"""
KIND = "apiVersion: example.com/v1, kind: A"


@pytest.fixture
def rendered(helm, tmp_path):
    """The ConfigMap's file for a config, which Helm gets as YAML and not as JSON."""

    def render(config):
        indented = "".join(f"  {line}\n" for line in config.splitlines())
        (tmp_path / "values.yaml").write_text(f"config:\n{indented}")
        objects = parse(helm("template", CHART, f"--values={tmp_path / 'values.yaml'}").stdout)
        return objects["ConfigMap", "draftmark"]["data"]["config.yaml"]

    return render


def test_a_config_means_the_same_after_helm(rendered):
    text = rendered(WRITTEN)
    before, after = parse_config(WRITTEN, "written"), parse_config(text, "rendered")
    for field in ("enforce", "rules", "overrides", "exceptions", "capacity"):
        assert getattr(after, field) == getattr(before, field)
    assert after.workload_kinds.kinds == before.workload_kinds.kinds
    assert [str(each["until"]) for each in yaml.safe_load(text)["exceptions"]] == ["2027-03-31", "2028-02-29"]
    assert after.exceptions[0].excuse.until == date(2027, 3, 31)


def test_the_schema_has_exactly_the_keys_that_the_reader_takes():
    schema, config = json.loads((CHART / "values.schema.json").read_text()), yaml.safe_load(WRITTEN)

    def compare(part, value, path):
        if "$ref" in part:
            part = schema["definitions"][part["$ref"].rpartition("/")[2]]
        if "items" in part:
            return compare(part["items"], value and value[0], path)
        if "properties" not in part:
            return 0
        assert value, f"add {path} to WRITTEN"
        assert part["additionalProperties"] is False, path
        value["stray"] = 1
        with pytest.raises(UsageError, match='unknown key "stray"') as caught:
            parse_config(yaml.safe_dump(config), "config")
        del value["stray"]
        assert set(str(caught.value).partition("use one of ")[2].split(", ")) == set(part["properties"]), path
        return 1 + sum(
            compare(each, value.get(key), f"{path}.{key}") for key, each in part["properties"].items()
        )

    assert compare(schema["properties"]["config"], config, "config") >= 9


@pytest.mark.parametrize(
    ("config", "named"),
    [
        ("enforce: maybe", "enforce"),
        ('rules: {"pbd-*": deny}', 'unknown rule "pbd-*"'),
        ('rules: {"pdb-*": on}', "unknown mode true"),
        ("overrides: [{enforce: true}]", "overrides"),
        ("overrides: [{namespaceLabels: {}}]", "overrides[0]: it matches every namespace"),
        ("overrides: [{namespaces: [Shop]}]", "namespaces"),
        ('overrides: [{namespaceLabels: {stage: "prod*"}}]', "stage"),
        ("overrides: [{namespaces: [a], rules: {pod-fit: fix}}]", "overrides[0].rules.pod-fit: unknown mode"),
        ('overrides: [{namespaces: ["shop-[ab"]}]', "namespaces"),
        ('overrides: [{namespaceLabels: {"my stage": prod}}]', "my stage"),
        ("exceptions: [{rule: pod-fit}]", "reason"),
        ("exceptions: [{rule: pod-fit, reason: a, kind: PDB}]", '"PDB" is not a kind'),
        ('exceptions: [{rule: pod-fit, reason: a, name: "api|web"}]', "name"),
        (f"references: [{{{KIND}, name: a, to: {{apiVersion: v1, kind: Secrets}}}}]", "no kind Secrets"),
        ("exceptions: [{rule: pod-fits, reason: a}]", 'exceptions[0].rule: unknown rule "pod-fits"'),
        ("exceptions: [{rule: pod-fit, reason: a, kind: deployment}]", "kind"),
        ("exceptions: [{rule: pod-fit, reason: a, until: 31.3.2027}]", "until"),
        ('exceptions: [{rule: pod-fit, reason: a, until: "2027-02-30"}]', '"2027-02-30" is not a date'),
        (f"workloads: [{{{KIND}, pods: []}}]", "pods"),
        (f'workloads: [{{{KIND}, pods: [{{template: "spec.a[0]"}}]}}]', "template"),
        (f"workloads: [&a {{{KIND}, pods: [{{template: a}}]}}, *a]", "A of example.com is there twice"),
        (f"workloads: [{{{KIND}, pods: [{{template: metadata.a}}]}}]", "own metadata"),
        (f"workloads: [{{{KIND}, scale: b, pods: [{{template: a}}]}}]", "workloads[0].scale"),
        (f"workloads: [{{{KIND}, pods: [{{template: a.b, replicas: a}}]}}]", "overlap"),
        (f"workloads: [{{{KIND}, pods: [{{each: a, template: b}}, {{template: a.c}}]}}]", "overlap"),
        (
            "workloads: [{apiVersion: apps.kruise.io/v1, kind: CloneSet, pods: [{template: a}]}]",
            "known already",
        ),
        ("workloads: [{apiVersion: node.k8s.io/v1, kind: A, pods: [{template: a}]}]", "Kubernetes' own"),
        ("workloads: [{apiVersion: v1, kind: A, pods: [{template: a}]}]", "apiVersion"),
        ('workloads: [{apiVersion: example.com/v1, kind: "A\'", pods: [{template: a}]}]', "kind"),
        ("capacity: {nodes: [{name: a}]}", "allocatable"),
        ("capacity: {nodes: [{allocatable: {memory: 16GB}}]}", "memory"),
        ("capacity: {nodes: [{allocatable: {cpus: 4}}]}", "cpus"),
        ("capacity: {nodes: [&a {name: big, allocatable: {cpu: 4}}, *a]}", "big is there twice"),
    ],
)
def test_both_refuse(rendered, config, named):
    with pytest.raises(UsageError):
        parse_config(config, "config")
    with pytest.raises(RuntimeError, match=re.escape(named)):
        rendered(config)


def test_patterns_whose_order_matters_are_refused_since_helm_loses_it(rendered):
    with pytest.raises(RuntimeError, match="both set pdb-blocks-drain"):
        rendered('rules: {"pdb-*": deny, "*-drain": warn}')
    assert "pdb-*" in rendered('rules: {"pdb-*": deny, "*-drain": warn, pdb-blocks-drain: warn}')
