"""A server that answers AdmissionReviews on loopback: its verdicts, and its figures under load."""

import base64
import json
import re
from dataclasses import dataclass, field
from pathlib import Path

from hack.bench.load import post_load
from hack.bench.measure import Figures, InvalidRun, PeakMemory, cpu_seconds, wait_until_idle
from hack.cluster import HttpsClient
from hack.cluster.api import Object

CONNECTIONS = 16
HOST = "127.0.0.1"


@dataclass(frozen=True)
class Verdict:
    allowed: bool
    rules: frozenset[str] = frozenset()
    patched: Object = field(default_factory=dict)  # the values written, by path


@dataclass
class Server:
    pid: int
    port: int
    prefix: str
    ca: Path

    def verdict(self, route: str, review: Object) -> Verdict:
        with HttpsClient(HOST, self.port, self.ca) as client:
            answer = client.request("POST", self.prefix + route, review)
        if answer.status != 200 or answer.body["response"]["uid"] != review["request"]["uid"]:
            raise InvalidRun(f"{self.prefix}{route} answered {answer}")
        response = answer.body["response"]
        messages = [response.get("status", {}).get("message", ""), *response.get("warnings", [])]
        patch = json.loads(base64.b64decode(response["patch"])) if "patch" in response else []
        return Verdict(
            response["allowed"],
            frozenset(re.findall(r" \[([a-z-]+)\]", " ".join(messages))),
            {step["path"]: step["value"] for step in patch},
        )

    def load(self, route: str, body: Path, seconds: int, memory: PeakMemory) -> Figures:
        start = cpu_seconds(self.pid)
        with memory:
            url = f"https://{HOST}:{self.port}{self.prefix}{route}"
            figures = post_load(url, body, seconds=seconds, connections=CONNECTIONS)
        wait_until_idle(self.pid)
        return {**figures, "cpu": (cpu_seconds(self.pid) - start) / figures["answers"] * 1e6}
