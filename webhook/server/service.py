"""Putting the webhook together: its shared state, its background chores and its server."""

import math
import ssl
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import gevent

from webhook import log
from webhook.admission.metrics import Metrics
from webhook.admission.reading import reader_for
from webhook.admission.review import Reviewer
from webhook.admission.settling.suspects import Suspect
from webhook.capacity.declared import Capacity
from webhook.config_file.reading import parse_config, read_config
from webhook.config_file.value import ConfigValue
from webhook.engine import Engine
from webhook.errors import UsageError
from webhook.install.registration import NAME
from webhook.rules.facts import Facts
from webhook.rules.registry import RULES
from webhook.server.app import create_app
from webhook.server.callers import VerifyingContext, check_client_ca, read_client_ca
from webhook.server.meter import Meter
from webhook.server.reloading import Reloader
from webhook.server.server import Address, Server, listen
from webhook.server.shared import Published, StartUp, private_folder, take_turn
from webhook.server.trust import Trust
from webhook.server.worker import Lifecycle
from webhook.tls.files import PairFiles, read_pair
from webhook.tls.serving import ServingCertificate

# These bring in urllib3 and the logins, which a server with no cluster access does without.
if TYPE_CHECKING:
    from webhook.cluster.client import Cluster
    from webhook.tls.manager import Managed

# Something to do again and again. It returns the seconds until the next time, or infinity when it is done.
Chore = Callable[[], float]
_SECONDS_AFTER_A_BUG = 5
_LOADING_POLL_SECONDS = 0.05
# Without the user's modes and exemptions, any denial or patch could be one that they had turned off.
_ONLY_WARNINGS = ("rules:\n" + "".join(f"  {rule.id}: warn\n" for rule in RULES)).encode()


@dataclass(frozen=True)
class Options:
    address: Address
    workers: int
    shutdown_delay: float
    config_file: Path | None
    certificate: "PairFiles | Managed"
    cluster: "Cluster | None"
    client_ca: Path | None = None
    # Those that the registration never sends.
    excluded_namespaces: frozenset[str] = frozenset()
    survives_bad_config: bool = False
    # Of the webhook configurations.
    name: str = NAME
    trusts_callers: bool = False
    settle_seconds: float = 60
    posts_events: bool = True


class _ClusterAccess(NamedTuple):
    facts: Callable[[Capacity], Facts] = Facts
    untrusted_facts: Callable[[Capacity], Facts] = Facts
    chores_of_each_worker: Sequence[Chore] = ()
    chores_of_one: Sequence[Chore] = ()
    settle: Callable[[Suspect], None] = lambda _: None


def serve(options: Options) -> None:
    with private_folder() as folder:
        metrics = Metrics(folder, certificate_expiry=lambda: certificate.current().expiry)
        engine, config_chores = _follow_config(options, folder, metrics)
        certificate, certificate_chore = _follow_certificate(options, folder, metrics)
        tls_context, client_ca_chores = _follow_client_ca(options.client_ca, certificate, folder, metrics)
        start_up = StartUp(folder, options.workers if options.cluster else 0)
        trust = _trust(options, metrics)
        access = _follow_cluster(options, engine, metrics, start_up, trust)
        single_chores = [*config_chores, certificate_chore, *client_ca_chores, *access.chores_of_one]

        def start_chores() -> None:
            for chore in access.chores_of_each_worker:
                gevent.spawn(_repeat, chore)
            gevent.spawn(_run_in_one_worker, folder / "lock", single_chores)

        reviewer = Reviewer(
            engine.current, metrics, access.facts, Meter, access.untrusted_facts, access.settle
        )
        lifecycle = Lifecycle(
            reviewer,
            trust,
            tls_context,
            start_chores,
            metrics.forget_worker,
            metrics.refused,
            options.shutdown_delay,
        )
        app = create_app(
            reviewer,
            metrics,
            unready=lambda: (
                "shutting down" if lifecycle.draining else certificate.current().fault or start_up.fault
            ),
            trust=trust,
            may_see_namespaces=_scraper_test(options),
        )
        listener = listen(options.address)
        address = options.address._replace(port=listener.getsockname()[1])
        log.info("serving", url=f"https://{address}", workers=options.workers)
        Server(app, lifecycle, listener, options.workers, folder).run()


def _log_slip(entry: ConfigValue, message: str) -> None:
    log.warning("the config has a slip", error=entry.placed(message))


def _follow_config(options: Options, folder: Path, metrics: Metrics) -> tuple[Published[Engine], list[Chore]]:
    file = options.config_file

    def load(copy: Path) -> Engine:
        engine = Engine(parse_config(copy.read_bytes(), str(file), _log_slip))
        reader_for(engine.plan)  # Before the workers fork, and before a review waits for it.
        return engine

    on_success = partial(metrics.config_fallback.set, 0)
    try:
        engine = Published(folder / "config", load, read_config(file) if file else b"")
        on_success()
    except UsageError as error:
        if not options.survives_bad_config:
            raise
        message = "the config does not load, so every rule only warns until it is mended"
        log.write("error", message, {"error": str(error)})
        engine = Published(folder / "config", load, _ONLY_WARNINGS)
        metrics.config_fallback.set(1)
    if file is None:
        return engine, []
    return engine, [
        Reloader("config", partial(read_config, file), engine, metrics.config_reload_failures.inc, on_success)
    ]


def _follow_client_ca(
    file: Path | None, certificate: Published[ServingCertificate], folder: Path, metrics: Metrics
) -> tuple[Callable[[], ssl.SSLContext], list[Chore]]:
    if file is None:
        return lambda: certificate.current().context, []
    client_ca = Published(folder / "client-ca", partial(check_client_ca, file), read_client_ca(file))
    reloader = Reloader(
        "client CA", partial(read_client_ca, file), client_ca, metrics.certificate_failures.inc
    )
    return VerifyingContext(certificate, client_ca), [reloader]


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


def _trust(options: Options, metrics: Metrics) -> Trust:
    if options.cluster is None or options.trusts_callers:
        return Trust()

    from webhook.server.proof_keeper import ProofKeeper

    needs_token = options.client_ca is None
    keeper = ProofKeeper(options.cluster, options.name, metrics.proof_missing.set if needs_token else None)
    return Trust(not needs_token, keeper)


def _scraper_test(options: Options) -> Callable[[str, str], bool]:
    if options.cluster is None or options.trusts_callers:
        return lambda token, address: options.trusts_callers

    from webhook.cluster.scrapers import Scrapers

    return Scrapers(options.cluster).allows


def _follow_cluster(
    options: Options, engine: Published[Engine], metrics: Metrics, start_up: StartUp, trust: Trust
) -> _ClusterAccess:
    if options.cluster is None:
        return _ClusterAccess()

    from webhook.admission.settling.settler import Settler
    from webhook.cluster.declared_kinds import ObstacleLog
    from webhook.cluster.live.blind_reader import BlindReader
    from webhook.cluster.live.cluster import LiveCluster
    from webhook.cluster.live.reader import LiveReader

    live = LiveCluster(options.cluster, metrics, lambda: engine.current().plan, options.excluded_namespaces)

    def facts(capacity: Capacity) -> Facts:
        return Facts(capacity, LiveReader(live, metrics.unknown_lookups), datetime.now(UTC))

    def report_loading() -> float:
        if not live.has_loaded or (trust.keeper and not trust.keeper.has_tried):
            return _LOADING_POLL_SECONDS
        start_up.finish()
        return math.inf

    settler = Settler(
        options.cluster, engine.current, facts, Meter, metrics, options.settle_seconds, options.posts_events
    )
    chores: list[Chore] = [live.follow, live.mirror.refresh_shapes, report_loading, settler]
    chores += [live.mirror.reload_left_out, live.mirror.report_memory]
    if trust.keeper:
        chores.append(trust.keeper)
    untrusted_facts = partial(Facts, reader=BlindReader(live))
    return _ClusterAccess(facts, untrusted_facts, chores, [ObstacleLog(live, options.name)], settler.expect)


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
