"""What the chart renders: the same as kustomize, and what each value asks for."""

import json
import re
import tomllib

import pytest

from hack import ROOT
from hack.cluster import NAMESPACE
from tests.packaging.manifests import (
    CERT_MANAGER,
    CHART,
    FAIL_CLOSED,
    MANIFESTS,
    NAMED,
    containers,
    hooks,
    pods,
)
from webhook.config_file.reading import load_config
from webhook.rules.model import Mode

WITH_CERT_MANAGER = {"certManager": {"enabled": True}}


@pytest.mark.parametrize(
    ("folder", "values"),
    [
        (MANIFESTS, {}),
        (CERT_MANAGER, WITH_CERT_MANAGER),
        (FAIL_CLOSED, {"failurePolicy": "Fail"}),
        (NAMED, {"namedResources": {"enabled": True}}),
    ],
    ids=["base", "cert-manager", "fail-closed", "named-resources"],
)
def test_the_chart_equals_kustomize(chart, kustomize, folder, values):
    expected = kustomize(folder)
    del expected["Namespace", NAMESPACE]  # Helm needs it to exist beforehand.
    assert chart(**values) == expected


@pytest.mark.parametrize("values", [{}, WITH_CERT_MANAGER], ids=["own-ca", "cert-manager"])
@pytest.mark.parametrize("namespace", ["policy", "2024", "no"])
def test_the_release_namespace_replaces_the_default_everywhere(chart, namespace, values):
    moved = json.dumps(list(chart(**values).values())).replace(NAMESPACE, namespace)
    assert list(chart(namespace, **values).values()) == json.loads(moved)


def test_with_events_off_it_has_no_right_to_post_and_no_side_effects(chart):
    on, off = chart(), chart(events=False, settleSeconds=300)
    rights_on, rights_off = (each["ClusterRole", "draftmark"]["rules"] for each in (on, off))
    assert [rule for rule in rights_on if rule not in rights_off] == [
        {"apiGroups": ["events.k8s.io"], "resources": ["events"], "verbs": ["create"]}
    ]
    assert {hook["sideEffects"] for hook in hooks(off)} == {"None"}
    (container,) = off["Deployment", "draftmark"]["spec"]["template"]["spec"]["containers"]
    assert {"--no-events", "--settle=300"} <= set(container["args"])


def test_rendering_is_deterministic(helm):
    assert helm("template", CHART).stdout == helm("template", CHART).stdout


def test_helm_finds_nothing_to_warn_of(helm):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART).stdout


def test_the_chart_and_its_image_have_the_package_version(chart):
    version = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert f"\nversion: {version}\n" in (CHART / "Chart.yaml").read_text()
    assert {container["image"] for container in containers(chart())} == {f"draftmark:{version}"}


@pytest.mark.parametrize(
    ("image", "expected"),
    [
        ({"tag": "1.10"}, "team/draftmark:1.10"),
        ({"tag": "1.10", "digest": f"sha256:{'a' * 64}"}, f"team/draftmark@sha256:{'a' * 64}"),
    ],
    ids=["tag", "digest"],
)
def test_both_pods_take_the_image(chart, image, expected):
    objects = chart(image={"repository": "team/draftmark", "pullPolicy": "Always", **image})
    assert [(c["image"], c["imagePullPolicy"]) for c in containers(objects)] == [(expected, "Always")] * 2


def test_both_pods_take_placement_and_metadata(chart):
    shared = {
        "imagePullSecrets": [{"name": "login"}],
        "nodeSelector": {"kubernetes.io/os": "linux", "pool": "system"},
        "tolerations": [{"key": "system", "operator": "Exists"}],
    }
    labels = {"team": "platform", "app.kubernetes.io/component": "other"}
    objects = chart(**shared, podLabels=labels, podAnnotations={"inject": "false"})
    for pod, component in zip(pods(objects), ("webhook", "audit"), strict=True):
        assert shared.items() <= pod["spec"].items()
        selector = {"app.kubernetes.io/name": "draftmark", "app.kubernetes.io/component": component}
        assert pod["metadata"] == {"labels": labels | selector, "annotations": {"inject": "false"}}


def test_a_terminating_replica_stays_ready_through_its_shutdown_delay(chart):
    server = containers(chart())[0]
    (delay,) = (int(arg.partition("=")[2]) for arg in server["args"] if arg.startswith("--shutdown-delay"))
    probe = server["readinessProbe"]
    # The first probe can fail at once.
    assert (probe["failureThreshold"] - 1) * probe["periodSeconds"] >= delay


def test_containers_run_in_the_images_group_and_leave_the_user_open(chart):
    (group,) = re.findall(r"^USER \d+:(\d+)", (ROOT / "Dockerfile").read_text(), re.MULTILINE)
    for pod in pods(chart()):
        assert not {"runAsUser", "runAsGroup"} & pod["spec"]["securityContext"].keys()
        assert [each["securityContext"]["runAsGroup"] for each in pod["spec"]["containers"]] == [int(group)]


def test_the_audit_takes_only_node_affinity(chart):
    term = {"matchExpressions": [{"key": "pool", "operator": "Exists"}]}
    required = "requiredDuringSchedulingIgnoredDuringExecution"
    nodes = {"nodeAffinity": {required: {"nodeSelectorTerms": [term]}}}
    affinity = nodes | {"podAntiAffinity": {required: [{"topologyKey": "kubernetes.io/hostname"}]}}
    assert [pod["spec"]["affinity"] for pod in pods(chart(affinity=affinity))] == [affinity, nodes]


def test_the_audit_runs_policies_on_request(chart):
    config = {"rules": {"policy:pinned": "warn"}, "exceptions": [{"rule": "policy:*", "reason": "a trial"}]}
    objects = chart(audit={"policies": True}, config=config)
    assert "--cluster-policies" in containers(objects)[1]["args"]
    assert "--cluster-policies" not in containers(chart())[1]["args"]
    assert "policy:pinned" in objects["ConfigMap", "draftmark"]["data"]["config.yaml"]


def test_sizes_and_schedule(chart):
    audit = {"schedule": "*/5 * * * *", "resources": {"limits": {"memory": "4Gi"}}}
    objects = chart(replicaCount=5, workers=3, resources={"limits": {"memory": "2Gi"}}, audit=audit)
    assert objects["Deployment", "draftmark"]["spec"]["replicas"] == 5
    assert objects["CronJob", "draftmark-audit"]["spec"]["schedule"] == "*/5 * * * *"
    assert [c["resources"]["limits"]["memory"] for c in containers(objects)] == ["2Gi", "4Gi"]
    assert "--workers=3" in containers(objects)[0]["args"]


@pytest.mark.parametrize(
    ("name", "has_quota"), [("", False), ("high", False), ("system-node-critical", True)]
)
def test_only_a_system_priority_class_brings_a_quota(chart, name, has_quota):
    objects = chart(priorityClassName=name)
    assert pods(objects)[0]["spec"].get("priorityClassName", "") == name
    assert (("ResourceQuota", "draftmark") in objects) == has_quota


@pytest.mark.parametrize(
    ("excluded", "expected"),
    [(["a"], ["a", "policy"]), (["policy", "a"], ["policy", "a"]), (None, ["policy"])],
)
def test_the_hooks_always_leave_out_their_own_namespace(chart, excluded, expected):
    for hook in hooks(chart("policy", excludedNamespaces=excluded, timeoutSeconds=7)):
        assert hook["namespaceSelector"]["matchExpressions"][0]["values"] == expected
        assert hook["timeoutSeconds"] == (1 if hook["name"].startswith("deletion.") else 7)


def test_the_webhook_can_read_the_rendered_config(chart, tmp_path):
    config = {
        "profile": "strict",
        "rules": {"job-parallelism": "warn", "owner-controller": False, "pod-fit": "off"},
        "exempt": {"namespaces": ["*-sandbox"]},
        "capacity": {"maxNodesPerWorkload": 2_000_000},
    }
    file = tmp_path / "config.yaml"
    file.write_text(chart(config=config)["ConfigMap", "draftmark"]["data"]["config.yaml"])
    read = load_config(file)
    assert (read.profile, read.exempt.namespaces) == ("strict", ("*-sandbox",))
    assert read.capacity.max_nodes_per_workload == 2_000_000
    assert read.rules == {"job-parallelism": Mode.WARN, "owner-controller": Mode.OFF, "pod-fit": Mode.OFF}


def test_extra_rules_are_added_to_their_own_role(chart):
    get, both = ({"apiGroups": ["a"], "resources": ["b"], "verbs": v} for v in (["get"], ["get", "list"]))
    before, after = chart(), chart(extraRules=[get], audit={"extraRules": [both]})
    for role, rule in (("draftmark", get), ("draftmark-audit", both)):
        assert after["ClusterRole", role]["rules"] == [*before["ClusterRole", role]["rules"], rule]


def test_turning_the_audit_off_removes_all_of_it_and_nothing_else(chart):
    expected = {(kind, name): obj for (kind, name), obj in chart().items() if "audit" not in name}
    assert chart(audit={"enabled": False}) == expected


def test_the_serving_pair_descends_from_a_ca_that_keeps_its_key(chart):
    objects = chart(**WITH_CERT_MANAGER)
    certificates = {
        o["spec"]["secretName"]: o["spec"] for o in objects.values() if o["kind"] == "Certificate"
    }

    def issuer_of(certificate):
        return objects[certificate["issuerRef"]["kind"], certificate["issuerRef"]["name"]]["spec"]

    (mounted,) = (volume["secret"] for volume in pods(objects)[0]["spec"]["volumes"] if "secret" in volume)
    root = certificates[issuer_of(certificates[mounted["secretName"]])["ca"]["secretName"]]
    assert (root["isCA"], root["privateKey"]["rotationPolicy"]) == (True, "Never")
    assert issuer_of(root) == {"selfSigned": {}}


def test_an_issuer_of_your_own_replaces_the_charts(chart):
    issuer = {"kind": "ClusterIssuer", "name": "internal"}
    objects = chart(certManager={"enabled": True, "issuerRef": issuer})
    (certificate,) = (obj for obj in objects.values() if obj["apiVersion"] == "cert-manager.io/v1")
    assert certificate["spec"]["issuerRef"] == issuer


def test_the_port_moves_only_the_pods_end(chart):
    peers = [{"ipBlock": {"cidr": "127.0.0.0/28"}}]
    objects = chart(port=10250, networkPolicy={"enabled": True, "from": peers})
    server = containers(objects)[0]
    assert "--bind=[::]:10250" in server["args"]
    assert server["ports"] == [{"name": "https", "containerPort": 10250}]
    assert objects["Service", "draftmark"]["spec"]["ports"] == [
        {"name": "https", "port": 8443, "targetPort": "https"}
    ]
    assert {hook["clientConfig"]["service"]["port"] for hook in hooks(objects)} == {8443}
    policy = objects["NetworkPolicy", "draftmark"]["spec"]
    assert policy["podSelector"] == objects["Deployment", "draftmark"]["spec"]["selector"]
    assert policy["ingress"] == [{"ports": [{"protocol": "TCP", "port": 10250}], "from": peers}]


def test_on_the_hosts_network_an_upgrade_needs_no_spare_node(chart):
    objects = chart(hostNetwork=True)
    assert [pod["spec"].get("hostNetwork") for pod in pods(objects)] == [True, None]
    assert objects["Deployment", "draftmark"]["spec"]["strategy"]["rollingUpdate"]["maxSurge"] == 0


def test_both_configurations_take_annotations(chart):
    objects = chart(webhookAnnotations={"admissions.enforcer/disabled": None, "a": "b"}, **WITH_CERT_MANAGER)
    expected = {"a": "b", "cert-manager.io/inject-ca-from": f"{NAMESPACE}/draftmark"}
    assert [each["metadata"]["annotations"] for each in objects.values() if "webhooks" in each] == [
        expected,
        expected | {"draftmark/proof": "path"},
    ]


@pytest.mark.parametrize("source", ["configMap", "secret"])
def test_the_client_ca_is_mounted_where_the_flag_points(chart, source):
    pod = pods(chart(clientCA={source: "callers", "key": "bundle.pem"}))[0]["spec"]
    mount, volume = pod["containers"][0]["volumeMounts"][-1], pod["volumes"][-1]
    assert f"--client-ca={mount['mountPath']}/bundle.pem" in pod["containers"][0]["args"]
    assert mount["name"] == volume["name"]
    assert volume[source].pop("items") == [{"key": "bundle.pem", "path": "bundle.pem"}]
    assert [*volume[source].values()] == ["callers"]


def test_nothing_is_looked_up_for_a_namespace_that_is_never_sent(chart):
    args = containers(chart("policy", excludedNamespaces=["kube-system", "a"], **WITH_CERT_MANAGER))[0][
        "args"
    ]
    assert [arg for arg in args if "namespace" in arg] == [
        "--namespace=policy",
        "--exclude-namespace=a",
        "--include-namespace=kube-node-lease",
    ]


def test_optional_values_can_be_null(chart):
    names = "imagePullSecrets resources config extraRules priorityClassName nodeSelector tolerations affinity"
    objects = chart(**dict.fromkeys([*names.split(), "podLabels", "podAnnotations", "webhookAnnotations"]))
    assert not {"nodeSelector", "priorityClassName"} & set(pods(objects)[0]["spec"])
    assert containers(objects)[0]["resources"] == {}


def test_the_first_releases_values_still_render(chart):
    """`helm upgrade --reuse-values` gives the chart none of its newer defaults."""
    newer = dict.fromkeys(
        ["port", "hostNetwork", "namedResources", "clientCA", "networkPolicy", "monitoring"]
    )
    assert chart(**newer, flowSchema=None) == chart(flowSchema={"enabled": False})

    switched_on = {"flowSchema": {"enabled": True}, "clientCA": {"secret": "callers"}}
    alone = {"flowSchema": {"enabled": True, "shares": None}, "clientCA": {"secret": "callers", "key": None}}
    assert chart(**alone) == chart(**switched_on)


@pytest.mark.parametrize(
    ("values", "named"),
    [
        ({"replicas": 3}, "replicas"),
        ({"failurePolicy": "fail"}, "failurePolicy"),
        ({"timeoutSeconds": 31}, "timeoutSeconds"),
        ({"image": {"tag": 1.10}}, "tag"),
        ({"excludedNamespaces": ["sandbox-*"]}, "excludedNamespaces"),
        ({"certManager": {"issuerRef": {"kind": "ClusterIssuer"}}}, "name"),
        ({"port": 443}, "port"),
        ({"namedResources": {"extra": [{"apiGroups": ["*"], "resources": ["a"]}]}}, "apiGroups"),
        ({"clientCA": {"configMap": "a", "secret": "b"}}, "give one or the other"),
        ({"networkPolicy": {"enabled": True}}, "networkPolicy.from is empty"),
        ({"networkPolicy": {"enabled": True, "from": [{}]}, "hostNetwork": True}, "host's network"),
        ({"config": {"exemt": {}}}, "exemt"),
        ({"config": {"rules": {"job-paralelism": "warn"}}}, 'unknown rule "job-paralelism"'),
        ({"config": {"rules": {"pod-fit": "fix"}}}, 'pod-fit: unknown mode "fix"; use one of off, warn'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_value_is_refused_by_name(chart, values, named):
    with pytest.raises(RuntimeError, match=re.escape(named)):
        chart(**values)
