"""The ServiceMonitor, the alerts and the dashboard, held to promtool and to the metrics that are exported."""

import base64
import json
import os
import re
import socket
import ssl
import subprocess
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path

import pytest
import yaml

import hack.promtool
from hack.cluster import NAMESPACE, ToolUnavailable, identify, wait_until
from tests.docs.pages import page
from tests.objects import job

CASES = yaml.safe_load(Path(__file__).with_name("alert_cases.yaml").read_text())
EVERYTHING = {"serviceMonitor": True, "alerts": True, "dashboard": True, "labels": {"release": "watcher"}}


@pytest.fixture(scope="module")
def objects(chart):
    return chart(monitoring=EVERYTHING)


@pytest.fixture(scope="module")
def alerts(objects):
    (group,) = objects["PrometheusRule", "draftmark"]["spec"]["groups"]
    return group["rules"]


@pytest.fixture(scope="module")
def targets(objects):
    dashboard = json.loads(objects["ConfigMap", "draftmark-dashboard"]["data"]["draftmark.json"])
    return [target for panel in dashboard["panels"] for target in panel["targets"]]


@pytest.fixture
def promtool(tmp_path):
    """Runs it in a folder where rules.yaml holds these rules."""
    try:
        program = hack.promtool.promtool()
    except ToolUnavailable as error:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(str(error))

    def run(rules, *args):
        (tmp_path / "rules.yaml").write_text(yaml.safe_dump({"groups": [{"name": "a", "rules": rules}]}))
        result = subprocess.run([program, *args], cwd=tmp_path, capture_output=True, text=True, timeout=120)
        assert result.returncode == 0, result.stdout + result.stderr

    return run


def test_each_alert_fires_for_its_fault_alone(alerts, promtool, tmp_path):
    assert CASES["faults"].keys() == {rule["alert"] for rule in alerts}

    def case(series, firing):
        expected = [{"labels": f'{{alertname="{name}"}}', "value": 1} for name in firing]
        query = 'count by (alertname) (ALERTS{alertstate="firing"})'
        return {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [{"expr": query, "eval_time": "30m", "exp_samples": expected}],
        }

    healthy = CASES["healthy"]
    tests = [case(healthy, []), *(case(healthy | series, [name]) for name, series in CASES["faults"].items())]
    (tmp_path / "tests.yaml").write_text(yaml.safe_dump({"rule_files": ["rules.yaml"], "tests": tests}))
    promtool(alerts, "test", "rules", "tests.yaml")


def test_the_dashboards_queries_parse(targets, promtool):
    queries = [target["expr"].replace("$__rate_interval", "5m") for target in targets]
    promtool(
        [{"record": f"q{n}", "expr": query} for n, query in enumerate(queries)],
        "check",
        "rules",
        "rules.yaml",
    )


def test_every_metric_and_label_that_they_name_is_exported(alerts, targets):
    """Another test holds the manual's table to what the server exports."""
    rows = re.findall(r"^\| `(draftmark_\w+)` \|([^|]*)\|", page("operations"), re.MULTILINE)
    exported = {name: set(re.findall(r"`(\w+)`", labels)) for name, labels in rows}
    exported["draftmark_review_duration_seconds_bucket"] = exported["draftmark_review_duration_seconds"] | {
        "le"
    }
    uses = [(rule["expr"], json.dumps(rule["annotations"])) for rule in alerts]
    uses += [(target["expr"], target["legendFormat"]) for target in targets]
    for query, text in uses:
        grouped = set(re.findall(r"\w+", " ".join(re.findall(r"by \((.*?)\)", query))))
        for name in re.findall(r"draftmark_\w+", query):
            assert grouped | set(re.findall(r'(\w+)=~?"', query)) <= exported[name], query
        assert set(re.findall(r"\{\{ ?(?:\$labels\.)?(\w+) ?\}\}", text)) <= grouped, query


def test_the_manual_names_the_alerts_that_need_the_api_servers_metrics(alerts):
    assert re.findall(r"`(Draftmark\w+)`", page("operations")) == [
        rule["alert"] for rule in alerts if "apiserver_" in rule["expr"]
    ]


def test_all_three_take_the_labels(objects):
    labelled = {kind for (kind, _), obj in objects.items() if obj["metadata"]["labels"].get("release")}
    assert labelled == {"ServiceMonitor", "PrometheusRule", "ConfigMap"}
    assert objects["ConfigMap", "draftmark-dashboard"]["metadata"]["labels"]["grafana_dashboard"] == "1"


def test_the_service_monitor_leads_to_the_metrics(objects, guarded):
    monitor = objects["ServiceMonitor", "draftmark"]["spec"]
    (endpoint,) = monitor["endpoints"]
    selector = ",".join(f"{key}={value}" for key, value in monitor["selector"]["matchLabels"].items())
    (service,) = guarded.api.list("v1", "Service", NAMESPACE, labelSelector=selector)
    (port,) = (each["port"] for each in service["spec"]["ports"] if each["name"] == endpoint["port"])
    source = endpoint["tlsConfig"]["ca"]["secret"]
    secret = guarded.api.get(identify("v1", "Secret", source["name"], NAMESPACE)).check()
    trusted = ssl.create_default_context(cadata=base64.b64decode(secret["data"][source["key"]]).decode())
    name = endpoint["tlsConfig"]["serverName"]
    credentials = endpoint["authorization"]["credentials"]
    for kind in ("ServiceAccount", "ClusterRoleBinding", "Secret"):
        guarded.api.create(objects[kind, "draftmark-metrics"]).check()
    holder = identify("v1", "Secret", credentials["name"], NAMESPACE)
    data = wait_until(lambda: guarded.api.get(holder).check().get("data"), "the token")
    bearer = {"Authorization": f"Bearer {base64.b64decode(data[credentials['key']]).decode()}"}
    guarded.api.create(
        job(metadata={"namespace": guarded.new_namespace()}, parallelism=5, completions=2)
    ).check()
    with closing(HTTPConnection(name)) as connection:
        plain = socket.create_connection((service["spec"]["clusterIP"], port), timeout=30)
        connection.sock = trusted.wrap_socket(plain, server_hostname=name)
        connection.request("GET", endpoint["path"], headers=bearer)
        assert b"\ndraftmark_namespace_findings_total{" in connection.getresponse().read()
