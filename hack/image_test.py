"""Build the Dockerfile and get a verdict from the image, with no container engine and no registry.

The base image is a minimal Debian made by debootstrap, and buildah builds and runs in a chroot.
"""

import json
import os
import shutil
import ssl
import subprocess
import sys
import tempfile
from pathlib import Path

import yaml

from hack import ROOT
from hack.cluster import HttpsClient, Process, free_port, make_certs
from hack.cluster.tools import TOOLS

_PROGRAMS = ("apt-get", "buildah", "debootstrap")
_BASE, _IMAGE = "localhost/draftmark-base", "localhost/draftmark"
_HOST = "127.0.0.1"
_BAD_OBJECT, _BROKEN_RULE = ROOT / "examples/balancer-min-above-max.yaml", "balancer-bounds"
_RULE = {"apiGroups": ["*"], "apiVersions": ["*"], "operations": ["CREATE"], "resources": ["balancers"]}
_POLICY = {
    "apiVersion": "admissionregistration.k8s.io/v1",
    "kind": "ValidatingAdmissionPolicy",
    "metadata": {"name": "image-test"},
    "spec": {
        "matchConstraints": {"resourceRules": [_RULE]},
        "validations": [{"expression": "object.kind != 'Balancer'"}],
    },
}


class Failure(Exception):
    """Why the test could not run, or did not pass."""


def main() -> None:
    if missing := [name for name in _PROGRAMS if not shutil.which(name)]:
        raise Failure(f"needs {', '.join(missing)} on PATH; on Debian, apt install buildah debootstrap")
    if os.geteuid():
        raise Failure("needs root, for debootstrap and chroot")
    os.environ["BUILDAH_ISOLATION"] = "chroot"
    with tempfile.TemporaryDirectory(prefix="draftmark-image-") as name:
        folder = Path(name)
        # A store of its own, so that the machine's images are neither used nor changed.
        buildah = ["buildah", "--storage-driver=vfs", f"--root={folder}/store", f"--runroot={folder}/run"]
        _import_base(buildah)
        _build(buildah)
        _say(f"passed. The image answered: {_verdict(buildah, folder)}")


def _import_base(buildah: list[str]) -> None:
    container = _run(*buildah, "from", "scratch")
    _run(*buildah, "add", container, _debian_root(), "/")
    # The package index may be behind a proxy that only this machine's authorities vouch for.
    if authorities := ssl.get_default_verify_paths().cafile:
        inside = "/etc/ssl/certs/ca-certificates.crt"
        _run(*buildah, "copy", container, Path(authorities).resolve(), inside)
        _run(*buildah, "config", f"--env=PIP_CERT={inside}", container)
    _run(*buildah, "config", "--env=PATH=/usr/local/bin:/usr/bin:/bin", container)
    _run(*buildah, "commit", "--rm", container, _BASE)


def _debian_root() -> Path:
    """An archive of the release that this machine runs, from the mirror that it uses."""
    targets = _run("apt-get", "indextargets", "--format", "$(CODENAME) $(REPO_URI)", "Label: Debian")
    if not targets:
        raise Failure("apt knows no Debian mirror; run apt-get update, on Debian")
    release, mirror = min(targets.splitlines()).split()  # NAME sorts before NAME-updates.
    archive = TOOLS / f"debian-{release}.tar"
    if not archive.exists():
        _say(f"making a Debian {release} base in {TOOLS.name}/ (once, a few minutes)")
        TOOLS.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=TOOLS) as name:
            root, draft = Path(name, "root"), Path(name, archive.name)
            packages = "--include=python3,python3-venv,ca-certificates"
            _run("debootstrap", "--variant=minbase", packages, release, root, mirror)
            _run("tar", "-cf", draft, "-C", root, "--exclude=*.deb", "--exclude=./dev/*", ".")
            draft.replace(archive)
    return archive


def _build(buildah: list[str]) -> None:
    _say("building the Dockerfile")
    # With no value, buildah takes the argument from the environment, if it is there.
    arguments = [f"--build-arg=BASE={_BASE}", "--build-arg=PIP_INDEX_URL"]
    _run(*buildah, "build", "--pull-never", *arguments, f"--tag={_IMAGE}", ROOT)


def _verdict(buildah: list[str], folder: Path) -> str:
    """Run as a pod does: by the image's entrypoint, as its user, with only /tmp to write to."""
    container = _run(*buildah, "from", "--pull-never", _IMAGE)
    # `buildah run` cannot mount the root read-only. To any user but root, this is the same.
    _run("chmod", "-R", "a-w", _run(*buildah, "mount", container))
    if _run(*buildah, "run", container, "--", "id", "-u") == "0":
        raise Failure("the image runs as root")

    tmp, certs, port = folder / "tmp", folder / "certs", free_port(_HOST)
    tmp.mkdir()
    tmp.chmod(0o1777)
    make_certs(certs, _HOST)
    _run("chmod", "-R", "a+rX", certs)
    mounts = [f"--volume={tmp}:/tmp", f"--volume={certs}:/certs:ro", "--env=TMPDIR=/tmp"]
    entrypoint = json.loads(_run(*buildah, "inspect", container))["OCIv1"]["config"]["Entrypoint"]
    draftmark = [*buildah, "run", *mounts, container, "--", *entrypoint]
    _check_with_a_policy(draftmark, tmp)
    _say("serving from the image")
    serve = ["serve", f"--bind={_HOST}:{port}", "--tls-cert=/certs/tls.crt", "--tls-key=/certs/tls.key"]
    server = Process([*draftmark, *serve], folder / "image.log")
    try:
        with HttpsClient(_HOST, port, certs / "ca.crt") as client:
            server.wait_ready(lambda: client.request("GET", "/readyz").ok)
            return _denial(client)
    finally:
        server.stop(grace=10)


def _check_with_a_policy(draftmark: list[str], tmp: Path) -> None:
    """`serve` never loads the CEL library. `tmp` is the container's /tmp."""
    _say("checking a file against a policy in the image")
    for name, content in (("policy.json", json.dumps(_POLICY)), ("object.yaml", _BAD_OBJECT.read_text())):
        (tmp / name).write_text(content)
        (tmp / name).chmod(0o644)
    flags = ["--policies=/tmp/policy.json", "--rule=policy:*", "--fail-on=never", "--output=json"]
    report = json.loads(_run(*draftmark, "check", "/tmp/object.yaml", *flags))
    if [(each["rule"], each["outcome"]) for each in report["findings"]] != [("policy:image-test", "deny")]:
        raise Failure(f"expected a denial by the policy, and got {report}")


def _denial(client: HttpsClient) -> str:
    obj = yaml.safe_load(_BAD_OBJECT.read_text())
    group, version = obj["apiVersion"].split("/")
    kind = {"group": group, "version": version, "kind": obj["kind"]}
    request = {"uid": "image-test", "kind": kind, "operation": "CREATE", "object": obj}
    review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "request": request}
    response = client.request("POST", "/validate", review).check()["response"]
    if response["allowed"] or _BROKEN_RULE not in response["status"]["message"]:
        raise Failure(f"expected a denial by {_BROKEN_RULE}, and got {response}")
    return str(response["status"]["message"])


def _run(*command: str | Path) -> str:
    result = subprocess.run(command, capture_output=True, text=True)
    if result.returncode:
        raise Failure(f"{command[0]} failed:\n{result.stdout[-1500:]}{result.stderr[-1500:]}")
    return result.stdout.strip()


def _say(message: str) -> None:
    print(f"image-test: {message}", file=sys.stderr)


if __name__ == "__main__":
    try:
        main()
    except Failure as failure:
        _say(str(failure))
        sys.exit(1)
