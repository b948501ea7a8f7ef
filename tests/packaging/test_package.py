"""The package as a user installs it: outside the checkout, with only its runtime dependencies."""

import os
import re
import subprocess
import sys
from importlib import metadata

import pytest

from hack import ROOT
from hack.cluster import HttpsClient, Process, free_port
from tests.objects import job, review
from webhook.cli.rules import explain
from webhook.rules.registry import RULES

# Nothing may lead Python back to the checkout, or git to its repository and its user's settings.
ISOLATED = {"PYTHONPATH": "", "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}


def run(*command, cwd):
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")} | ISOLATED
    result = subprocess.run(command, cwd=cwd, env=env, capture_output=True, text=True, timeout=600)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def link_runtime_dependencies(site_packages):
    """Ours are the locked versions already, and fetching them again would take most of these tests' time."""
    locked = re.findall(r"^([\w.-]+)==", (ROOT / "requirements.lock").read_text(), re.MULTILINE)
    entries = {
        file.parts[0]: installed.locate_file(file.parts[0])
        for name in locked
        for installed in metadata.distributions(name=name)
        for file in installed.files
        if file.parts[0] not in ("..", "__pycache__")
    }
    for name, target in entries.items():
        (site_packages / name).symlink_to(target)


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    """Holds a new environment, a repository with the working tree as its one commit, and a clone of it."""
    home = tmp_path_factory.mktemp("user")
    run(sys.executable, "-m", "venv", "--without-pip", "venv", cwd=home)
    run("git", "init", "--bare", "draftmark.git", cwd=home)
    git = ("git", f"--git-dir={home / 'draftmark.git'}", f"--work-tree={ROOT}")
    run(*git, "add", "--all", cwd=ROOT)
    run(*git, "-c", "user.name=test", "-c", "user.email=test@localhost", "commit", "-m", "Snapshot", cwd=ROOT)
    run("git", "clone", "draftmark.git", "clone", cwd=home)
    (site_packages,) = home.glob("venv/lib/*/site-packages")
    link_runtime_dependencies(site_packages)
    return home


@pytest.fixture(scope="module", params=["wheel", "git"])
def draftmark(request, home):
    """The installed command."""
    if request.param == "wheel":
        run(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir=dist", "./clone", cwd=home)
        (source,) = (home / "dist").iterdir()
    else:
        source = f"git+{(home / 'draftmark.git').as_uri()}"
    pip = (sys.executable, "-m", "pip", f"--python={home / 'venv/bin/python'}")
    run(*pip, "install", source, cwd=home)
    command = home / "venv/bin/draftmark"
    yield command
    run(*pip, "uninstall", "--yes", "draftmark", cwd=home)
    assert not command.exists()


def test_it_serves_a_verdict(draftmark, tmp_path):
    port = free_port()
    command = [draftmark, "serve", f"--bind=127.0.0.1:{port}"]
    server = Process(command, tmp_path / "serve.log", env=ISOLATED | {"TMPDIR": str(tmp_path)}, cwd=tmp_path)
    try:
        server.wait_ready((tmp_path / "certs/tls.crt").exists)
        with HttpsClient("127.0.0.1", port, tmp_path / "certs/ca.crt") as client:
            server.wait_ready(lambda: client.request("GET", "/readyz").ok)
            answer = client.request("POST", "/validate", review(job(parallelism="3"))).check()["response"]
    finally:
        server.stop()
    assert not answer["allowed"]
    assert answer["status"]["message"].endswith("[field-type]")


def test_it_explains_a_rule_with_its_examples(draftmark, tmp_path):
    shown = run(draftmark, "rules", RULES[0].id, cwd=tmp_path)
    assert shown.count("```yaml\n") == 2
    assert explain(RULES[0]) in shown


def test_kubectl_finds_it_as_a_plugin(draftmark, tool, tmp_path):
    shown = run("env", f"PATH={draftmark.parent}", tool("kubectl"), "draftmark", "rules", cwd=tmp_path)
    assert RULES[0].summary in shown


@pytest.mark.usefixtures("draftmark")
def test_it_holds_every_file_of_the_package(home):
    def files(package):
        paths = (path.relative_to(package) for path in package.rglob("*") if path.is_file())
        return {path for path in paths if path.suffix != ".pyc"}

    (installed,) = home.glob("venv/lib/*/site-packages/webhook")
    assert files(installed) == files(home / "clone/webhook")
