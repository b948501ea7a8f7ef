"""What a baseline of 20,000 findings adds to `draftmark check`.

Each contender is a whole run of `check .` on the same 200 files, with the text report going to a pipe. The
baseline lies in the checked folder, as it does in a repository, and the run without it has none there. One
input has a finding in each of 20,000 objects. The other packs them into 2,000 objects, so that reading the
manifests hides less of the cost.
"""

import compileall
import json
import shutil
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from hack import ROOT
from hack.bench import InvalidRun, Options, Row, at_most, interleave, run_once
from hack.bench.measure import Figures

FINDINGS = 20_000
_FILES = 200
_HEAD = """\
---
apiVersion: balancer.x-k8s.io/v1alpha1
kind: Balancer
metadata: {{name: web-{number}, namespace: shop}}
spec:
  replicas: 100
  selector:
    matchLabels: {{app: web-{number}}}
  policy:
    policyName: priority
    priorities:
      targetOrder: {names}
  targets:
"""
_TARGET = """\
    - name: {name}
      scaleTargetRef: {{apiVersion: apps/v1, kind: Deployment, name: web-{number}-{name}}}
      minReplicas: 5
      maxReplicas: 3
"""
_JOB = """\
---
apiVersion: batch/v1
kind: Job
metadata: {{name: load-{number}, namespace: etl}}
spec:
  completions: 3
  parallelism: 5
"""


def _balancer(number: int) -> str:
    names = [f"zone-{each}" for each in range(10)]
    targets = "".join(_TARGET.format(name=name, number=number) for name in names)
    return _HEAD.format(number=number, names=json.dumps(names)) + targets


def run(options: Options) -> Iterator[Row]:
    compileall.compile_dir(ROOT / "webhook", quiet=1)
    inputs = {
        "one in each object": [_JOB.format(number=number) for number in range(FINDINGS)],
        "ten in each object": [_balancer(number) for number in range(FINDINGS // 10)],
    }
    for title, manifests in inputs.items():
        print(f"baseline: {title}", file=sys.stderr)
        with tempfile.TemporaryDirectory(prefix="draftmark-bench-") as name:
            ours, plain = _measure(Path(name), manifests, options)
        what = f"{FINDINGS:,} findings, {title}"
        yield Row(f"{what}: time", "s", ours["seconds"], at_most(1.25), "no baseline", plain["seconds"])


def _measure(folder: Path, manifests: list[str], options: Options) -> list[Figures]:
    plain, recorded = folder / "plain", folder / "recorded"
    plain.mkdir()
    for file in range(_FILES):
        (plain / f"{file}.yaml").write_text("".join(manifests[file::_FILES]))
    shutil.copytree(plain, recorded)
    _check(recorded, "", "--write-baseline", "baseline.json")
    contenders = {
        "ours": partial(
            _check, recorded, f"nothing new, {FINDINGS:,} baselined.", "--baseline", "baseline.json"
        ),
        "plain": partial(_check, plain, f"objects: {FINDINGS:,} "),
    }
    return list(interleave(contenders, options.rounds).values())


def _check(folder: Path, expected: str, *args: str) -> Figures:
    usage = run_once(
        [Path(sys.executable).with_name("draftmark"), "check", ".", *args], ok=(0, 1), cwd=folder
    )
    if expected not in usage.stdout:
        raise InvalidRun(f"the report does not say {expected!r}: {usage.stdout[-600:]}")
    return usage.figures
