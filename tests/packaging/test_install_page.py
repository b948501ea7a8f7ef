"""The examples and the values in docs/install.md."""

import os
import re
import subprocess
import sys

import yaml

from hack import ROOT
from hack.cluster import NAMESPACE
from tests.packaging.manifests import CHART, MANIFESTS

PAGE = (ROOT / "docs/install.md").read_text()
(KUSTOMIZATION,) = re.findall(r"```yaml\n(.*?)```", PAGE, re.DOTALL)


def test_the_kustomization_combines_the_overlays_as_the_chart_does(chart, kustomize, tmp_path):
    relative = os.path.relpath(MANIFESTS, tmp_path)
    (tmp_path / "kustomization.yaml").write_text(KUSTOMIZATION.replace("../manifests", relative))
    built = kustomize(tmp_path)
    del built["Namespace", NAMESPACE]
    built["ConfigMap", "draftmark"]["data"]["config.yaml"] += "\n"  # Kustomize trims an inline patch.
    image, config = {"repository": "registry.example.com/draftmark"}, {"enforce": False}
    switches = {name: {"enabled": True} for name in ("certManager", "namedResources")}
    assert built == chart(image=image, config=config, failurePolicy="Fail", **switches)


def test_the_values_to_look_at_first_exist():
    values = yaml.safe_load((CHART / "values.yaml").read_text())
    names = re.findall(r"`(.*?)`", PAGE.partition("Look first at")[2].partition("\n\n")[0])
    assert names and set(names) <= set(values)


def test_the_line_for_bash_completes_a_command():
    (line,) = re.findall(r"`(eval .*bash_source.*?)`", PAGE)
    typed = (
        'COMP_WORDS=(draftmark regi); COMP_CWORD=1; _draftmark_completion draftmark; echo "${COMPREPLY[@]}"'
    )
    env = os.environ | {"PATH": os.pathsep.join([os.path.dirname(sys.executable), os.defpath])}
    result = subprocess.run(
        ["bash", "-c", f"{line}; {typed}"], env=env, capture_output=True, text=True, timeout=120
    )
    assert (result.stdout, result.stderr) == ("registration\n", "")
