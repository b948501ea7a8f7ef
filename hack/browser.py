"""A headless Chromium, driven over its DevTools pipe, for the tests and the picture of the HTML report."""

import base64
import fcntl
import json
import os
import select
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from hack.cluster import ToolUnavailable

_NAMES = (
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)
_FLAGS = (
    "--headless",
    "--remote-debugging-pipe",
    "--disable-gpu",
    "--disable-dev-shm-usage",
    "--hide-scrollbars",
    "--no-first-run",
    # It must reach no network, not even for its own updates.
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--no-proxy-server",
)
_KEY_CODES = {"Tab": 9, "Enter": 13, "ArrowDown": 40}
_PATIENCE = 120


def chromium() -> str:
    """The browser's path. As root on Debian, a missing one is installed."""
    if not _installed() and os.geteuid() == 0 and shutil.which("apt-get"):
        apt = ["apt-get", "--yes", "--quiet", "--option=DPkg::Lock::Timeout=300"]
        environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive"}
        with open(__file__) as lock:  # Test processes may get here together.
            fcntl.flock(lock, fcntl.LOCK_EX)
            for step in (["update"], ["install", "--no-install-recommends", "chromium", "fonts-liberation"]):
                result = subprocess.run([*apt, *step], env=environment, capture_output=True, text=True)
        if not _installed():
            raise ToolUnavailable(f"cannot install chromium: {' '.join(result.stderr.split())[-400:]}")
    if path := _installed():
        return path
    raise ToolUnavailable("no Chromium or Chrome on PATH; install one, or set CHROMIUM to its path")


def _installed() -> str | None:
    return next(filter(None, map(shutil.which, (os.environ.get("CHROMIUM", ""), *_NAMES))), None)


@contextmanager
def start(program: str) -> Iterator["Page"]:
    # Chromium has its pipe on descriptors 3 and 4, and will not start as root with its sandbox on.
    command = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >/dev/null', "sh", program, *_FLAGS]
    command += ["--no-sandbox"] if os.geteuid() == 0 else []
    with (
        tempfile.TemporaryDirectory(prefix="draftmark-browser-", ignore_cleanup_errors=True) as profile,
        subprocess.Popen(
            [*command, f"--user-data-dir={profile}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            bufsize=0,
            start_new_session=True,
        ) as process,
    ):
        try:
            yield Page(process)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


class Page:
    """One tab. `events` has what the browser has told of since the last `open`."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process, self._received, self._calls = process, bytearray(), 0
        self._session: dict[str, str] = {}
        self.events: list[dict[str, Any]] = []
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)
        for domain in ("Page", "Runtime", "Log", "Network"):
            self.call(f"{domain}.enable")
        self.call("Emulation.setFocusEmulationEnabled", enabled=True)

    def call(self, method: str, **params: object) -> Any:
        self._calls += 1
        request = {"id": self._calls, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        while (message := self._receive()).get("id") != self._calls:
            pass
        if "error" in message:
            raise RuntimeError(f"{method}: {message['error']}")
        return message["result"]

    def _receive(self) -> dict[str, Any]:
        pipe = self._process.stdout
        while b"\0" not in self._received:
            chunk = pipe.read(1 << 20) if select.select([pipe], [], [], _PATIENCE)[0] else b""
            if not chunk:
                raise RuntimeError(f"Chromium does not answer (exit code {self._process.poll()})")
            self._received += chunk
        text, _, self._received = self._received.partition(b"\0")
        message = json.loads(text)
        if "method" in message:
            self.events.append(message)
        return message

    def open(self, url: str, width: int = 1200, height: int = 800, scheme: str = "light") -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )
        self.call("Emulation.setEmulatedMedia", features=[{"name": "prefers-color-scheme", "value": scheme}])
        # Going only to another fragment would load nothing.
        for each in ("about:blank", url):
            self.events.clear()
            self.call("Page.navigate", url=each)
            while not self.told("Page.loadEventFired"):
                self._receive()

    def told(self, method: str) -> list[dict[str, Any]]:
        return [event["params"] for event in self.events if event["method"] == method]

    def evaluate(self, expression: str) -> Any:
        answer = self.call("Runtime.evaluate", expression=expression, returnByValue=True, awaitPromise=True)
        if "exceptionDetails" in answer:
            raise RuntimeError(answer["result"].get("description"))
        return answer["result"].get("value")

    def press(self, *keys: str) -> None:
        """Each is a character, or a key's name."""
        for key in keys:
            text = key if len(key) == 1 else "\r" * (key == "Enter")
            code = _KEY_CODES.get(key, 0)
            self.call(
                "Input.dispatchKeyEvent", type="keyDown", key=key, text=text, windowsVirtualKeyCode=code
            )
            self.call("Input.dispatchKeyEvent", type="keyUp", key=key, windowsVirtualKeyCode=code)

    def screenshot(self, file: Path) -> None:
        file.write_bytes(base64.b64decode(self.call("Page.captureScreenshot")["data"]))

    def pdf(self) -> bytes:
        return base64.b64decode(self.call("Page.printToPDF")["data"])
