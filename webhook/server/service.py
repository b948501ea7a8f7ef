"""Putting the webhook together: its shared state, its background chores and its server."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import gevent

from webhook import log
from webhook.admission.metrics import Metrics
from webhook.admission.review import Reviewer
from webhook.admission.wire import decoder_for
from webhook.engine import Engine
from webhook.kube.nodes import Capacity
from webhook.loader.config_file import parse_config, read_config
from webhook.rules.facts import Facts
from webhook.server.app import create_app
from webhook.server.reloading import Reloader
from webhook.server.server import Address, Server, listen
from webhook.server.shared import Published, StartUp, private_folder, take_turn
from webhook.server.worker import Lifecycle
from webhook.tls.files import PairFiles, read_pair
from webhook.tls.serving import ServingCertificate

# These bring in the Kubernetes client, which a server with no cluster access does without.
if TYPE_CHECKING:
    from webhook.cluster.client import Cluster
    from webhook.tls.manager import Managed

# Something to do again and again. It returns the seconds until the next time, or infinity when it is done.
Chore = Callable[[], float]
_SECONDS_AFTER_A_BUG = 5
_LOADING_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Options:
    address: Address
    workers: int
    shutdown_delay: float
    config_file: Path | None
    certificate: "PairFiles | Managed"
    cluster: "Cluster | None"


def serve(options: Options) -> None:
    with private_folder() as folder:
        metrics = Metrics(folder, certificate_expiry=lambda: certificate.current().expiry)
        engine, config_chores = _follow_config(options.config_file, folder, metrics)
        certificate, certificate_chore = _follow_certificate(options, folder, metrics)
        start_up = StartUp(folder, options.workers if options.cluster else 0)
        facts, cluster_chores = _follow_cluster(options.cluster, engine, metrics, start_up)

        def start_chores() -> None:
            for chore in cluster_chores:
                gevent.spawn(_repeat, chore)
            gevent.spawn(_run_in_one_worker, folder / "lock", [*config_chores, certificate_chore])

        reviewer = Reviewer(engine.current, metrics, facts)
        lifecycle = Lifecycle(
            reviewer,
            lambda: certificate.current().context,
            start_chores,
            metrics.forget_worker,
            options.shutdown_delay,
        )
        app = create_app(
            reviewer,
            metrics,
            unready=lambda: (
                "shutting down" if lifecycle.draining else certificate.current().fault or start_up.fault
            ),
        )
        listener = listen(options.address)
        address = options.address._replace(port=listener.getsockname()[1])
        log.info("serving", url=f"https://{address}", workers=options.workers)
        Server(app, lifecycle, listener, options.workers, folder).run()


def _follow_config(
    file: Path | None, folder: Path, metrics: Metrics
) -> tuple[Published[Engine], list[Chore]]:
    def load(copy: Path) -> Engine:
        engine = Engine(parse_config(copy.read_bytes(), str(file)))
        decoder_for(engine.plan)  # Before the workers fork, and before a review waits for it.
        return engine

    engine = Published(folder / "config", load, read_config(file) if file else b"")
    if file is None:
        return engine, []
    return engine, [
        Reloader("config", partial(read_config, file), engine, metrics.config_reload_failures.inc)
    ]


def _follow_certificate(
    options: Options, folder: Path, metrics: Metrics
) -> tuple[Published[ServingCertificate], Chore]:
    source, on_failure = options.certificate, metrics.certificate_failures.inc
    publish = partial(Published, folder / "certificate", ServingCertificate)
    if isinstance(source, PairFiles):
        certificate = publish(read_pair(source))
        return certificate, Reloader("certificate", partial(read_pair, source), certificate, on_failure)

    from webhook.tls.manager import CertificateManager, placeholder

    assert options.cluster
    certificate = publish(placeholder(source))
    return certificate, CertificateManager(options.cluster, source, certificate, on_failure)


def _follow_cluster(
    cluster: "Cluster | None", engine: Published[Engine], metrics: Metrics, start_up: StartUp
) -> tuple[Callable[[Capacity], Facts], list[Chore]]:
    if cluster is None:
        return Facts, []

    from webhook.cluster.live_cluster import LiveCluster
    from webhook.cluster.live_reader import LiveReader

    live = LiveCluster(cluster, metrics, lambda: engine.current().plan)

    def facts(capacity: Capacity) -> Facts:
        return Facts(capacity, LiveReader(live, metrics.unknown_lookups), datetime.now(UTC))

    def report_loading() -> float:
        if not live.has_loaded:
            return _LOADING_POLL_SECONDS
        start_up.finish()
        return math.inf

    return facts, [live.follow, live.mirror.refresh_shapes, report_loading]


def _run_in_one_worker(lock_file: Path, chores: list[Chore]) -> None:
    while not take_turn(lock_file):
        gevent.sleep(1)
    for chore in chores:
        gevent.spawn(_repeat, chore)


def _repeat(chore: Chore) -> None:
    while True:
        try:
            pause = chore()
        except Exception as error:
            log.bug("a background task failed", error)
            pause = _SECONDS_AFTER_A_BUG
        if pause == math.inf:
            return
        gevent.sleep(pause)
