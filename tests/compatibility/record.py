"""`python -m tests.compatibility.record` runs the released commit, and keeps what it writes as fixtures.

Only config.yaml, objects.yaml and unreadable.txt are its input. Run it to add a sample, never to mend a test.
"""

import dataclasses
import inspect
import json
import os
import re
import sys
import tempfile
from pathlib import Path

from hack.cluster import NAMESPACE, ControlPlane, Webhook, identify, wait_until
from hack.cluster.install import managed_flags
from tests.compatibility import stored
from tests.compatibility.release import COMMANDS, SAMPLES, Release
from tests.objects import draftmark


def keep(name, content):
    (SAMPLES / name).write_text(json.dumps(content, indent=1, default=dataclasses.asdict) + "\n")


def record_python(release):
    sys.path.insert(0, str(release.folder))
    from webhook.config_file.reading import load_config
    from webhook.engine import Engine

    assert Path(inspect.getfile(Engine)).is_relative_to(release.folder)
    keep("config.json", load_config(SAMPLES / "config.yaml"))
    manual = (release.folder / "docs/architecture.md").read_text()
    function, registry_line = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (SAMPLES / "example-rule.txt").write_text(f"{function}\n\nRULE = {registry_line}")


def record_commands(release):
    for name, command in COMMANDS.items():
        result = draftmark(*command, cwd=SAMPLES, env=os.environ | release.env)
        keep(name, {"exitCode": result.returncode, "report": json.loads(result.stdout)})


def record_audit(release, plane):
    stored.store(plane)
    flags = ("--kubeconfig", plane.kubeconfig, "-n", stored.NAMESPACE, "-o", "json", "--write-reports")
    result = draftmark("audit", *flags, env=os.environ | release.env)
    keep("audit.json", {"exitCode": result.returncode, "report": json.loads(result.stdout)})
    keep("policy-report.json", plane.api.get(stored.REPORT).check())


def record_secret(release, plane):
    """After a wipe, when it has every field of the layout: a CA with no key retires, and a new one signs."""
    from webhook.tls.secret import decode_secret

    secret = identify("v1", "Secret", "draftmark-ca", NAMESPACE)

    def with_a_retiring_ca():
        data = plane.api.get(secret).check().get("data", {})
        return any(each.retires for each in decode_secret(data)) and data

    release.apply_manifests(plane)
    with Webhook(*managed_flags(plane), "--leaf-lifetime=8", env=release.env):
        plane.api.patch(secret, {"data": None}).check()
        data = wait_until(with_a_retiring_ca, "the old CA to retire")
    keep("ca-secret.json", {"note": "A throwaway CA: nothing trusts this key.", "data": data})


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, ControlPlane() as control_plane:
        released = Release(Path(folder))
        record_python(released)
        record_commands(released)
        record_audit(released, control_plane)
        record_secret(released, control_plane)
