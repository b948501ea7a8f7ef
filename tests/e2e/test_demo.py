"""`make run` shows what it promises, and leaves nothing behind however it ends."""

import os
import pty
import re
import select
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from hack import ROOT
from hack.cluster import NAMESPACE, wait_until
from hack.cluster.process import descendants
from hack.demo import EXAMPLES, show

DEMO = [sys.executable, "-m", "hack.demo"]
CTRL_C = b"\x03"

pytestmark = pytest.mark.usefixtures("new_plane")  # for its fetching of the tools


@contextmanager
def running(command, temp, **streams):
    with subprocess.Popen(command, cwd=ROOT, env=os.environ | {"TMPDIR": str(temp)}, **streams) as demo:
        try:
            yield demo
        finally:
            demo.kill()


def read_until(descriptor, text):
    output = bytearray()

    def seen():
        if select.select([descriptor], [], [], 0)[0]:
            chunk = os.read(descriptor, 65536)
            assert chunk, f"the demo ended early:\n{output.decode()}"
            output.extend(chunk)
        return text.encode() in output

    wait_until(seen, f"the demo to print {text!r}", timeout=180)
    return output.decode()


def alive(pids):
    """The names of those processes that still run."""
    names = []
    for pid in pids:
        try:
            name, state = re.match(r"\d+ \((.*)\) (\S)", Path(f"/proc/{pid}/stat").read_text()).groups()
        except OSError:
            continue
        if state != "Z":
            names.append(name)
    return names


def children_of(demo):
    children = descendants(demo.pid)
    assert {"etcd", "kube-apiserver"} <= set(alive(children))
    return children


def test_every_example_is_shown():
    assert {file.stem for file in (ROOT / "examples").glob("*.yaml")} == {each.file for each in EXAMPLES}


def test_without_the_webhook_only_the_good_example_behaves(plane):
    """So the rejections are ours, not the API server's, and the demo would notice if they stopped."""
    try:
        assert [example.file for example in EXAMPLES if show(plane, example)] == ["balancer-good"]
    finally:
        plane.kubectl("delete", "--ignore-not-found", "--wait=false", "-f", ROOT / "examples")


def test_without_a_terminal_it_shows_the_examples_and_cleans_up(tmp_path):
    with running(DEMO, tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as demo:
        output = read_until(demo.stdout.fileno(), "$ kubectl")
        children = children_of(demo)
        output += demo.communicate(timeout=120)[0].decode()
    assert demo.returncode == 0, output
    assert re.search(r"Warning: .*80% of 3 rounds up to 3.*\[pdb-blocks-drain\]", output)
    assert re.search(r"Warning +PdbBlocksDrain +PodDisruptionBudget/.*\[pdb-blocks-drain\]", output)
    assert "Ingress wiki gets no traffic through, for 1 reason" in output
    assert output.count("denied the request") == 3
    assert "job.batch/reindex created" in output
    assert "balancer.balancer.x-k8s.io/storefront created" in output
    assert "KUBECONFIG" not in output
    assert alive(children) == []
    assert list(tmp_path.iterdir()) == []


def test_on_a_terminal_it_stays_up_until_ctrl_c(tmp_path, tool):
    keyboard, terminal = pty.openpty()
    # Only a controlling terminal turns Ctrl-C into a signal.
    # A test run in the background has inherited an ignored SIGINT.
    login = (
        "import os, signal, sys; os.login_tty(0); signal.signal(signal.SIGINT, signal.SIG_DFL); "
        "os.execv(sys.argv[1], sys.argv[1:])"
    )
    with (
        open(keyboard, "wb", buffering=0) as keys,
        running([sys.executable, "-c", login, *DEMO], tmp_path, stdin=terminal) as demo,
    ):
        os.close(terminal)
        kubeconfig = re.search(r"KUBECONFIG=(\S+)", read_until(keyboard, "Ctrl-C"))[1]
        children = children_of(demo)
        kubectl = [tool("kubectl"), f"--kubeconfig={kubeconfig}", f"--cache-dir={Path(kubeconfig).parent}"]
        stored = subprocess.check_output([*kubectl, "get", "jobs,balancers", "-o", "name"], text=True)
        assert stored.split() == ["job.batch/reindex", "balancer.balancer.x-k8s.io/storefront"]

        config = """{"data": {"config.yaml": "enforce: false"}}"""
        subprocess.check_call([*kubectl, "-n", NAMESPACE, "patch", "configmap/draftmark", "--patch", config])
        denied = [*kubectl, "create", "--dry-run=server", "-f", ROOT / "examples/balancer-min-above-max.yaml"]
        wait_until(lambda: subprocess.run(denied, capture_output=True).returncode == 0, "the new config")

        keys.write(CTRL_C)
        assert demo.wait(60) == 0
    assert alive(children) == []
    assert list(tmp_path.iterdir()) == []


def test_no_process_survives_when_it_is_killed(tmp_path):
    with running(DEMO, tmp_path, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE) as demo:
        read_until(demo.stdout.fileno(), "$ kubectl")
        children = children_of(demo)
        demo.kill()
    assert wait_until(lambda: not alive(children), "the demo's children to end")
