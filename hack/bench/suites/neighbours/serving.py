"""`serve` with the shipped account in the large cluster: while it loads, under reviews, and idle."""

import contextlib
import json
import re
import sys
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

from hack.bench import InvalidRun, Options, PeakMemory, Row, at_most, interleave
from hack.bench.measure import cpu_seconds
from hack.bench.reviews import job_review
from hack.bench.server import HOST, Server, Verdict
from hack.bench.suites.neighbours.cluster import FEW, MANY, LargeCluster
from hack.bench.suites.neighbours.scenarios import Scenario
from hack.cluster import NAMESPACE, HttpsClient, Webhook, make_certs, wait_until
from hack.cluster.install import NAME

# A third of the time that the API server waits for a hook.
SLOWEST_MS = 1000
LOADING_SECONDS = 300
IDLE_ROUNDS = 10
ROUTE = "/validate"


def measure(
    cluster: LargeCluster, scenarios: Sequence[Scenario], most_mb: int, options: Options
) -> Iterator[Row]:
    folder = cluster.plane.dir / "serving"
    # A fixed certificate, since keeping its own would add API calls that no review causes.
    flags = [*make_certs(folder, HOST), "--kubeconfig", str(cluster.plane.kubeconfig_for(NAMESPACE, NAME))]
    webhook = Webhook("--trust-callers", *flags, "--workers=2", host=HOST, ca=folder / "ca.crt")
    size = f"{cluster.nodes:,} nodes, {cluster.workloads:,} {cluster.population.noun}"
    print(f"serving {size}", file=sys.stderr)
    with ExitStack() as stack, ThreadPoolExecutor(1) as pool:
        started = pool.submit(stack.enter_context, webhook)
        wait_until(lambda: started.done() or _is_alive(webhook), "the server to answer")
        server = Server(webhook.pid, webhook.port, "", folder / "ca.crt")
        with PeakMemory(webhook.pid, interval=0.1) as memory:
            yield from _while_loading(webhook, server, size)
        started.result()
        loaded = len(cluster.requests())
        for scenario in scenarios:
            yield from _timed(scenario, cluster, server, memory, options)
        with memory:
            yield _idle(webhook, IDLE_ROUNDS * options.seconds)
        lists = [each for each in cluster.requests()[loaded:] if _lists_a_whole_kind(each)]
        yield Row("once loaded: lists of a whole kind", "calls", len(lists), at_most(0))
        yield Row(
            "namespaces over the watch's budget", "", _gauge(webhook, "namespaces_over_budget"), at_most(0)
        )
        yield Row("the watch's memory, in one worker", "MB", _gauge(webhook, "bytes") / 1e6)
        yield Row(f"{size}: peak memory, two workers", "MB", memory.mb, at_most(most_mb))


def _is_alive(webhook: Webhook) -> bool:
    with contextlib.suppress(OSError), HttpsClient(webhook.host, webhook.port, webhook.ca) as client:
        return client.request("GET", "/healthz").ok
    return False


def _is_synced(webhook: Webhook) -> bool:
    gauges = re.findall(r"^draftmark_watch_synced\{.*\} (\S+)$", webhook.get("/metrics").text, re.MULTILINE)
    return set(map(float, gauges)) == {1}


def _gauge(webhook: Webhook, name: str) -> float:
    (value,) = re.findall(rf"^draftmark_watch_{name} (\S+)$", webhook.get("/metrics").text, re.MULTILINE)
    return float(value)


def _lists_a_whole_kind(request: dict[str, str]) -> bool:
    return request["verb"] == "list" and "/namespaces/" not in request["requestURI"]


def _while_loading(webhook: Webhook, server: Server, size: str) -> Iterator[Row]:
    """Each review has a connection of its own, so that both workers get some."""
    review, clamped = job_review(parallelism=50), {"/spec/parallelism": 8}
    began, times = time.perf_counter(), []
    while not _is_synced(webhook):
        if time.perf_counter() - began > LOADING_SECONDS:
            raise InvalidRun(f"the watches are not synced after {LOADING_SECONDS} s: {webhook.log[-500:]}")
        for _ in range(10):
            sent = time.perf_counter()
            if server.verdict("/mutate", review).patched != clamped:
                raise InvalidRun("a Job was not clamped while the server loaded")
            times.append(1e3 * (time.perf_counter() - sent))
            time.sleep(0.02)
    if not times:
        raise InvalidRun("the server had loaded before the first review")
    yield Row(f"{size}: loading", "s", time.perf_counter() - began)
    yield Row("while loading: slowest small review", "ms", max(times), at_most(SLOWEST_MS))


def _timed(
    scenario: Scenario, cluster: LargeCluster, server: Server, memory: PeakMemory, options: Options
) -> Iterator[Row]:
    title = f"{scenario.kind} among {cluster.counts[MANY]:,}"
    print(title, file=sys.stderr)
    contenders = {}
    for namespace in (MANY, FEW):
        body = cluster.plane.dir / f"review-{namespace}.json"
        body.write_text(
            json.dumps(_checked_review(scenario, cluster, server, namespace), separators=(",", ":"))
        )
        contenders[namespace] = partial(server.load, ROUTE, body, options.seconds, memory)
    interleave(contenders, rounds=1)  # to warm up
    before = len(cluster.requests())
    many, few = interleave(contenders, options.rounds).values()
    calls = [each for each in cluster.requests()[before:] if _serves_a_review(each)]
    yield Row(
        f"{title}: CPU each", "µs", many["cpu"], at_most(1.5), f"among {cluster.counts[FEW]}:", few["cpu"]
    )
    yield Row(f"{title}: API calls", "calls", len(calls), at_most(0))


def _serves_a_review(request: dict[str, str]) -> bool:
    """Anything but renewing a watch, or the regular read of discovery."""
    return request["verb"] != "watch" and "objectRef" in request


def _checked_review(
    scenario: Scenario, cluster: LargeCluster, server: Server, namespace: str
) -> dict[str, object]:
    sound, faulty = (scenario.review(cluster, namespace, each) for each in (False, True))
    verdicts = [server.verdict(ROUTE, review) for review in (sound, faulty)]
    if verdicts != [Verdict(True), Verdict(True, frozenset({scenario.rule}))]:
        raise InvalidRun(f"{scenario.kind} in {namespace}: the verdicts are {verdicts}")
    return sound


def _idle(webhook: Webhook, seconds: int) -> Row:
    print(f"idle for {seconds} s", file=sys.stderr)
    before = cpu_seconds(webhook.pid)
    time.sleep(seconds)
    return Row("idle: share of one core", "%", 100 * (cpu_seconds(webhook.pid) - before) / seconds)
