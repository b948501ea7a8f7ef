"""OPA, by default serving our rules for Jobs as they are written in opa.rego."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from hack.cluster import HttpsClient, Process, tool

OPA_PREFIX = "/v0/data/draftmark"
_JOB_RULES = Path(__file__).with_suffix(".rego")


@contextmanager
def opa_server(
    certificates: Path, host: str, port: int, sources: Sequence[Path] = (_JOB_RULES,)
) -> Iterator[int]:
    """Gives its process id. `sources` are rules and data. It logs no decision."""
    # OPA reads its pair again at every write in that folder, such as a line of another server's log.
    own = Path(tempfile.mkdtemp(dir=certificates))
    certificate, key = (shutil.copy(certificates / name, own) for name in ("tls.crt", "tls.key"))
    flags = [
        f"--addr={host}:{port}",
        f"--tls-cert-file={certificate}",
        f"--tls-private-key-file={key}",
        "--log-level=error",
        "--skip-version-check",
    ]
    process = Process([tool("opa"), "run", "--server", *flags, *sources], certificates / "opa.log")
    try:
        with HttpsClient(host, port, certificates / "ca.crt") as client:
            process.wait_ready(lambda: client.request("GET", "/health").ok)
        yield process.pid
    finally:
        process.stop()
