"""`make run` in a fresh clone of the last commit, with empty download caches."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from hack import ROOT
from hack.bench import InvalidRun, Options, Row, at_most, interleave
from hack.bench.measure import Figures

MOST_ROUNDS = 3
_INHERITED = ("KUBEBUILDER_ASSETS", "MAKEFLAGS", "PYTHONPATH")


def run(options: Options) -> Iterator[Row]:
    print("first_run: make run", file=sys.stderr)
    (figures,) = interleave({"ours": _first_run}, min(options.rounds, MOST_ROUNDS)).values()
    yield Row("make run, to the first verdict", "s", figures["verdict"], at_most(45))
    yield Row("  of which installing and fetching", "s", figures["installed"])


def _first_run() -> Figures:
    with tempfile.TemporaryDirectory(prefix="draftmark-bench-") as name:
        clone, caches = Path(name, "clone"), Path(name, "caches")
        subprocess.run(["git", "clone", "--quiet", ROOT, clone], check=True, capture_output=True)
        env = {key: value for key, value in os.environ.items() if key not in _INHERITED}
        env |= {key: str(caches / key) for key in ("PIP_CACHE_DIR", "RATTLER_CACHE_DIR")}
        seen: dict[str, float] = {}
        began = time.perf_counter()
        with subprocess.Popen(
            ["make", "run"], cwd=clone, env=env, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True
        ) as make:
            for line in make.stdout or ():
                for figure, sign in (("installed", "Starting etcd"), ("verdict", "Warning:")):
                    if sign in line:
                        seen.setdefault(figure, time.perf_counter() - began)
    if make.returncode or len(seen) < 2:
        raise InvalidRun(f"make run exited with {make.returncode}")
    return seen
