"""docs/rollout.md, typed step by step into a shell that has a real cluster."""

import json
import os
import re
import subprocess
import sys
from datetime import UTC, datetime, timedelta
from functools import partial
from pathlib import Path

import pytest

from hack import ROOT
from hack.cluster import Webhook, identify, wait_until
from hack.cluster.install import NAME, NAMESPACE, PORT, managed_flags, wait_until_called
from tests.between.build import budget, deployment, inside
from tests.docs.pages import blocks, page, section
from tests.objects import job
from tests.scraping import scrape, scraper_account

CONFIG_MAP = identify("v1", "ConfigMap", NAME, NAMESPACE)
TEAMS = {"billing": "payments", "catalogue": "search"}
NEXT_YEAR = str(datetime.now(UTC).date() + timedelta(365))


@pytest.fixture
def webhook(guarded):
    """In place of the session's, one that follows a config file."""
    installed = guarded.api.get(CONFIG_MAP).check()["data"]
    guarded.webhook.stop()
    try:
        with Webhook(*managed_flags(guarded), config="", host=guarded.webhook.host, port=PORT) as webhook:
            wait_until_called(guarded)
            for name, team in TEAMS.items():
                guarded.api.create(
                    identify("v1", "Namespace") | {"metadata": {"name": name, "labels": {"team": team}}}
                ).check()
                ledger = budget("ledger", {"app": "ledger"}, minAvailable=2)
                for body in inside(name, deployment(3, "api"), deployment(2, "ledger")):
                    guarded.api.create(body).check()
                create = partial(guarded.api.create, *inside(name, ledger))
                wait_until(lambda create=create: create(dry_run=True).warnings, "the watch")
                create().check()
            yield webhook
    finally:
        guarded.webhook.start()
        guarded.api.patch(CONFIG_MAP, {"data": installed}).check()
        for name in TEAMS:
            guarded.api.delete(identify("v1", "Namespace", name))
        wait_until_called(guarded)


class Reader:
    """Someone who follows the page."""

    def __init__(self, plane, webhook, folder, kubectl):
        self.plane, self.webhook, self.folder, self.config = plane, webhook, folder, ""
        path = os.pathsep.join([str(kubectl.parent), str(Path(sys.executable).parent), os.defpath])
        self.env = {
            "PATH": path,
            "KUBECONFIG": str(plane.kubeconfig),
            "HOME": str(plane.dir),
            "PYTHONPATH": str(ROOT),
        }

    def run(self, script):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True, "timeout": 120}
        result = subprocess.run(["sh", "-ec", script], cwd=self.folder, env=self.env, **options)
        return result.returncode, result.stdout

    def must(self, script):
        status, output = self.run(script)
        assert status == 0, output
        return output

    def add_to_config(self, number):
        self.config += re.sub(r"\d{4}-\d\d-\d\d", NEXT_YEAR, step(number, "yaml"))
        (self.folder / "config.yaml").write_text(self.config)
        self.must(step(2))
        reloads = self.webhook.log.count("config reloaded")
        self.webhook.write_config(
            self.plane.api.get(CONFIG_MAP).check()["data"]["config.yaml"]
        )  # As the kubelet does.
        wait_until(lambda: self.webhook.log.count("config reloaded") > reloads, "the reload")

    def sees(self, number, status):
        command, _, shown = step(number, "console").partition("\n")
        code, output = self.run(command.removeprefix("$ "))
        # The page shows the default install. This one fails closed, where `advise` has the full verdict.
        output = output.replace('"advise.', '"validate.')
        assert (code, output.split()) == (status, shown.split()), output


def step(number, language="sh"):
    (heading,) = re.findall(rf"^## ({number}\. .*)", page("rollout"), re.MULTILINE)
    return blocks(section(page("rollout"), heading), language)[0]


def test_from_the_first_audit_to_one_enforced_team_with_one_exception(guarded, webhook, tmp_path, tool):
    reader = Reader(guarded, webhook, tmp_path, tool("kubectl"))

    def try_budget(namespace, app="api", name="api"):
        (body,) = inside(namespace, budget(name, {"app": app}, minAvailable=3))
        return guarded.api.create(body, dry_run=True)

    def parallelism(namespace):
        body = job(metadata={"namespace": namespace}, parallelism=5, completions=2)
        answer = guarded.api.create(body, dry_run=True)
        return answer.check()["spec"]["parallelism"], len(answer.warnings)

    assert "warn PodDisruptionBudget billing/ledger" in reader.must(step(1))
    assert "payments" in (tmp_path / "findings.html").read_text()

    reader.add_to_config(2)
    reader.sees(2, status=0)
    assert parallelism("billing") == (5, 1)

    # Dry runs are neither logged nor counted by namespace.
    (blocking,) = inside("billing", budget("api", {"app": "api"}, minAvailable=3))
    guarded.api.create(blocking).check()
    guarded.api.delete(blocking).check()
    lines = [json.loads(line) for line in webhook.log.splitlines() if '"msg":"warned"' in line]
    told = next(line for line in lines if (line["namespace"], line["name"]) == ("billing", "api"))
    assert told["user"] and told["findings"] == [
        {"rule": "pdb-blocks-drain", "path": "spec.minAvailable", "would": "deny"}
    ]
    series = 'draftmark_namespace_findings_total{namespace="billing",outcome="warn",rule="pdb-blocks-drain"}'
    # The ledger's budget is the other one.
    assert f"{series} 2.0" in scrape(webhook, guarded.token_for(NAMESPACE, scraper_account(guarded)))

    reader.add_to_config(4)
    assert try_budget("billing").ok
    reader.must(step(4))
    wait_until(lambda: all(try_budget("billing").status == 403 for _ in range(6)), "the label")
    reader.sees(4, status=1)
    assert parallelism("billing") == (2, 1)
    assert "would be denied" in "".join(try_budget("catalogue").warnings)
    assert reader.run(step(5))[0] == 1

    reader.add_to_config(5)
    assert "1 excepted" in reader.must(step(5))
    (ledger,) = inside("billing", budget("ledger", {"app": "ledger"}, minAvailable=2))
    guarded.api.delete(ledger).check()
    created = guarded.api.create(ledger)
    assert created.ok and not created.warnings
    assert try_budget("billing").status == 403

    status, output = reader.run(f"{step(5).strip()} -n catalogue -o json")
    report = json.loads(output)
    assert status == 1
    assert [(each["namespace"], each["outcome"]) for each in report["findings"]] == [("catalogue", "deny")]
    assert [(each["namespace"], each["until"]) for each in report["excepted"]] == [("billing", NEXT_YEAR)]

    reader.must("kubectl label namespace billing draftmark-")
    wait_until(lambda: all(try_budget("billing").ok for _ in range(6)), "the way back")
