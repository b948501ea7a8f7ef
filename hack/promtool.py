"""Prometheus' rule checker. conda-forge has none, so it comes from Debian."""

import shutil
import subprocess
import tempfile
from pathlib import Path

from hack.cluster.tools import TOOLS, ToolUnavailable

# Newer releases give it a package of its own.
_PACKAGES = ("promtool", "prometheus")


def promtool() -> Path:
    """The one on the path, or else our own copy, fetched on first use."""
    if found := shutil.which("promtool"):
        return Path(found)
    ours = TOOLS / "promtool"
    if not ours.exists():
        _fetch(ours)
    return ours


def _fetch(target: Path) -> None:
    """It is only unpacked: installing the package would start a server."""
    if not shutil.which("apt-get"):
        raise ToolUnavailable("promtool is not on the path, and there is no apt-get to fetch it")
    TOOLS.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(dir=TOOLS) as name:
        folder = Path(name)
        # With package lists of its own, apt needs no root and takes none of the system's locks.
        (folder / "lists/partial").mkdir(parents=True)
        apt = ("apt-get", "-o", f"Dir::State::Lists={folder / 'lists'}", "-o", f"Dir::Cache={folder}")

        def run(*command: str | Path) -> subprocess.CompletedProcess[str]:
            return subprocess.run(command, cwd=folder, capture_output=True, text=True, timeout=600)

        run(*apt, "update")
        for package in _PACKAGES:
            if (result := run(*apt, "download", package)).returncode == 0:
                result = run("dpkg-deb", "--extract", *folder.glob("*.deb"), folder)
                break
        if result.returncode:
            raise ToolUnavailable(f"cannot fetch promtool: {' '.join(result.stderr.split())[-400:]}")
        (folder / "usr/bin/promtool").replace(target)
