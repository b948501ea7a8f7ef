"""`draftmark serve` beside OPA, each answering the same AdmissionReviews over TLS with the same rules."""

import json
import sys
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from hack.bench import InvalidRun, Options, PeakMemory, Row, at_least, at_most, interleave
from hack.bench.opa import OPA_PREFIX, opa_server
from hack.bench.reviews import OWNER, job_review
from hack.bench.server import HOST, Server, Verdict
from hack.cluster import Webhook, free_port
from hack.cluster.api import Object

MEMORY_LIMIT_MB = 128


@dataclass(frozen=True)
class Case:
    name: str
    route: str
    review: Object
    verdict: Verdict
    speedup: float
    p99_ratio: float | None = None
    memory_ratio: float | None = None


CASES = (
    Case("allowed", "/validate", job_review(), Verdict(True), speedup=5, p99_ratio=1),
    Case(
        "denied",
        "/validate",
        job_review(owners=[OWNER | {"apiVersion": "batch"}]),
        Verdict(False, frozenset({"owner-fields"})),
        speedup=3,
    ),
    Case(
        "patched",
        "/mutate",
        job_review(parallelism=50),
        Verdict(True, frozenset({"job-parallelism"}), {"/spec/parallelism": 8}),
        speedup=3,
    ),
    # Last, so that the memory which it leaves in use counts against no other case.
    Case("allowed", "/validate", job_review(variables=7900), Verdict(True), speedup=15, memory_ratio=0.2),
)

# Not timed. They show that the Rego does the work that our rules do.
OTHER_REVIEWS = (
    job_review(owners=[]),
    job_review(owners=[OWNER | {"name": ""}]),
    job_review(owners=[OWNER | {"controller": False}]),
    job_review(owners=[OWNER | {"blockOwnerDeletion": False}]),
    job_review(owners=[OWNER, OWNER | {"name": "other", "uid": "other"}]),
    job_review(owners=[OWNER, OWNER | {"name": "other", "controller": False}]),
    job_review(parallelism="3"),
    job_review(parallelism=50, completions=0),
    job_review(parallelism=50, managedBy="example.com/queue"),
)


def run(options: Options) -> Iterator[Row]:
    with ExitStack() as stack:
        webhook = stack.enter_context(Webhook("--workers", "2", host=HOST))
        ours = Server(webhook.pid, webhook.port, "", webhook.dir / "ca.crt")
        port = free_port(HOST)
        opa = Server(stack.enter_context(opa_server(webhook.dir, HOST, port)), port, OPA_PREFIX, ours.ca)
        _check_verdicts(ours, opa)
        peak = 0.0
        for case in CASES:
            rows, memory = _measure(case, ours, opa, webhook.dir / "review.json", options)
            peak = max(peak, memory)
            yield from rows
        yield Row("peak memory, two workers", "MB", peak, at_most(MEMORY_LIMIT_MB))


def _check_verdicts(ours: Server, opa: Server) -> None:
    for case in CASES:
        for name, server in (("Draftmark", ours), ("OPA", opa)):
            if (verdict := server.verdict(case.route, case.review)) != case.verdict:
                raise InvalidRun(f"{case.name}: {name} gave {verdict}, not {case.verdict}")
    for number, review in enumerate(OTHER_REVIEWS):
        for route in ("/validate", "/mutate"):
            mine, theirs = ours.verdict(route, review), opa.verdict(route, review)
            if mine != theirs:
                raise InvalidRun(f"OTHER_REVIEWS[{number}] on {route}: Draftmark gave {mine}, OPA {theirs}")


def _measure(case: Case, ours: Server, opa: Server, body: Path, options: Options) -> tuple[list[Row], float]:
    """The rows, and our peak memory."""
    size = body.write_text(json.dumps(case.review, separators=(",", ":")))
    title = f"{size / 1e6:.1f} MB" if size > 1e5 else f"{size / 1e3:.1f} KB"
    title += f" Job {case.name}"
    print(f"serve: {title}", file=sys.stderr)
    servers = {"ours": ours, "opa": opa}
    memory = {name: PeakMemory(server.pid) for name, server in servers.items()}
    # Reviews under way when a round ends are not counted, which would wrong a slow server in a short round.
    seconds = options.seconds * (3 if size > 1e5 else 1)
    contenders = {
        name: partial(server.load, case.route, body, seconds, memory[name])
        for name, server in servers.items()
    }
    interleave(contenders, rounds=1)  # to warm up
    medians = interleave(contenders, options.rounds)
    mine, theirs = medians["ours"], medians["opa"]
    rows = [
        Row(f"{title}: reviews", "/s", mine["rate"], at_least(case.speedup), "OPA", theirs["rate"]),
        Row(f"{title}: CPU each", "µs", mine["cpu"], None, "OPA", theirs["cpu"]),
    ]
    if case.p99_ratio:
        rows.append(Row(f"{title}: p99", "ms", mine["p99"], at_most(case.p99_ratio), "OPA", theirs["p99"]))
    if case.memory_ratio:
        most = at_most(case.memory_ratio)
        rows.append(Row(f"{title}: peak memory", "MB", memory["ours"].mb, most, "OPA", memory["opa"].mb))
    return rows, memory["ours"].mb
