"""`make run`: apply examples/ with real kubectl, to a real API server that Draftmark guards."""

import os
import shlex
import signal
import subprocess
import sys
import textwrap
import time
from dataclasses import dataclass

from hack import ROOT
from hack.cluster import ControlPlane, ToolUnavailable, Webhook, identify, install, tool, wait_until
from hack.cluster.install import NAME, NAMESPACE
from hack.cluster.process import local_environment


@dataclass(frozen=True)
class Example:
    title: str
    file: str
    rule: str | None  # the rule that kubectl's output names; with none, it holds no warning either
    accepted: bool
    stored: tuple[str, str] | None = None  # a field, and its value when read back
    says: str = ""  # words that kubectl's output must hold


EXAMPLES = (
    Example(
        "A budget that would block every drain is warned about",
        "budget-blocks-drain",
        "pdb-blocks-drain",
        True,
        says="80% of 3",
    ),
    Example(
        "So is an autoscaler that can measure nothing", "autoscaler-measures-nothing", "scale-metrics", True
    ),
    Example("So are pods that a quota would refuse", "quota-refuses-pods", "quota-fit", True, says="4 of 10"),
    Example(
        "So is a renamed port that a Service still asks for",
        "renamed-port",
        "port-unmatched",
        True,
        says='is no port of Deployment "shop"',
    ),
    Example("So is a claim whose class does not exist", "claim-without-class", "claim-class", True),
    Example("A Balancer with crossed bounds is rejected", "balancer-min-above-max", "balancer-bounds", False),
    Example("A bad percentage is rejected", "broadcastjob-bad-percent", "int-or-percent", False),
    Example("A bad controller reference is rejected", "configmap-bad-controller", "owner-fields", False),
    Example(
        "A Job is stored with its parallelism clamped",
        "job-parallelism-above-completions",
        "job-parallelism",
        True,
        stored=(".spec.parallelism", "3"),
    ),
    Example("A good Balancer is accepted", "balancer-good", None, True),
)


def show(plane: ControlPlane, example: Example) -> bool:
    """Apply one example, and say whether it behaved as its title claims."""
    file = os.path.relpath(ROOT / "examples" / f"{example.file}.yaml")
    print(f"\n{bold(example.title)}")
    status, output = kubectl(plane, "apply", "-f", file)
    behaved = (status == 0) == example.accepted
    behaved &= f"[{example.rule}]" in output if example.rule else "Warning" not in output
    behaved &= example.says in output
    if example.stored:
        field, value = example.stored
        behaved &= kubectl(plane, "get", "-f", file, "-o", f"jsonpath={{{field}}}") == (0, value)
    return behaved


def show_event(plane: ControlPlane) -> bool:
    print(f"\n{bold('A fault that stays becomes an Event, for those who deploy with no terminal')}")
    command = ("events", "--types", "Warning", "--for", "pdb/web")
    wait_until(lambda: "[pdb-blocks-drain]" in plane.kubectl(*command).stdout, "the Event")
    return "PdbBlocksDrain" in kubectl(plane, *command)[1]


def show_deletion(plane: ControlPlane) -> bool:
    print(f"\n{bold('Deleting what is still in use is warned about, and never denied')}")
    status, output = kubectl(plane, "delete", "deployment", "api")
    return status == 0 and 'still used by HorizontalPodAutoscaler "api"' in output


def show_why(plane: ControlPlane) -> bool:
    print(f"\n{bold('Ask why something does not work')}")
    print("  $ draftmark why ingress/wiki")
    command = [sys.executable, "-m", "webhook", "why", "ingress/wiki", f"--kubeconfig={plane.kubeconfig}"]
    wait_until(lambda: plane.api.list("v1", "Pod", "default", labelSelector="app=wiki"), "the pods")
    result = subprocess.run(command, capture_output=True, text=True, env=local_environment(), timeout=120)
    print(textwrap.indent(result.stderr + result.stdout, "  "), end="")
    return result.returncode == 1 and "[claim-class]" in result.stdout


def kubectl(plane: ControlPlane, *args: str) -> tuple[int, str]:
    print(f"  $ kubectl {shlex.join(args)}")
    result = plane.kubectl(*args, check=False)
    output = result.stderr + result.stdout
    for line in output.splitlines():
        print(f"  {line}")
    return result.returncode, output


def bold(text: str) -> str:
    return f"\033[1m{text}\033[0m" if sys.stdout.isatty() and not os.environ.get("NO_COLOR") else text


def deliver_config(plane: ControlPlane, webhook: Webhook) -> None:
    """What the kubelet does for a pod that mounts the ConfigMap."""
    answer = plane.api.get(identify("v1", "ConfigMap", NAME, NAMESPACE))
    if answer.ok:
        config = answer.check().get("data", {}).get("config.yaml", "")
        if config != webhook.config_file.read_text():
            webhook.write_config(config)


def stay_up(plane: ControlPlane, webhook: Webhook) -> None:
    try:
        print(f"\n{bold('The cluster is still up. To try it, in another terminal:')}")
        print(f"  export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}")
        print(f"  alias kubectl={shlex.quote(str(tool('kubectl')))}")
        print("  kubectl get jobs,balancers")
        print("It has no nodes, so pods stay Pending. Ctrl-C stops it and removes everything.")
        while True:
            deliver_config(plane, webhook)
            time.sleep(1)
    except KeyboardInterrupt:
        print("\nStopping.")


def run() -> int:
    tool("kube-apiserver")  # so that a first fetch reports before we do
    print("Starting etcd, kube-apiserver and kube-controller-manager on loopback...")
    with ControlPlane() as plane:
        plane.install_crds()
        plane.start_controller_manager()
        print("Applying manifests/ and starting draftmark serve behind its Service...")
        webhook = install(plane, "--settle", "1", config="")
        wrong = [example.file for example in EXAMPLES if not show(plane, example)]
        if not show_event(plane):
            wrong.append("the Event")
        if not show_deletion(plane):
            wrong.append("the deletion")
        if not show_why(plane):
            wrong.append("why")
        if wrong:
            print(f"\nThese examples did not behave as described: {', '.join(wrong)}", file=sys.stderr)
            return 1
        print(f"\nAll {len(EXAMPLES)} examples behaved as described.")
        if sys.stdin.isatty() and sys.stdout.isatty():
            stay_up(plane, webhook)
    return 0


def main() -> int:
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    for signum in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(signum, lambda signum, _: sys.exit(128 + signum))
    try:
        return run()
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    except (ToolUnavailable, RuntimeError, TimeoutError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
