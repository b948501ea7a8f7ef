import sys
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from webhook.cli.connection import checked_namespace, cluster_options, credentials_from
from webhook.cli.options import config_option
from webhook.cli.policies import load_policies, policy_options
from webhook.cli.reporting import Reporting, reporting_options
from webhook.config_file.reading import load_config, parse_config
from webhook.config_file.value import ConfigValue
from webhook.engine import Engine
from webhook.errors import UsageError
from webhook.output.examined import Scope
from webhook.text import printable

if TYPE_CHECKING:
    from webhook.audit.scan import Progress

_BAR_WIDTH = 24


def _namespaces(context: click.Context, option: click.Parameter, names: tuple[str, ...]) -> tuple[str, ...]:
    """An empty name means all, as for kubectl."""
    checked = {checked_namespace(context, option, name) for name in names}
    return () if "" in checked else tuple(sorted(checked))


@click.command()
@cluster_options
@click.option(
    "-n",
    "--namespace",
    "namespaces",
    metavar="NAME",
    multiple=True,
    callback=_namespaces,
    help="Only this namespace. Repeats.",
)
@click.option("-A", "--all-namespaces", is_flag=True, hidden=True, expose_value=False)
@click.option("--write-reports", is_flag=True, help="Keep the findings in the cluster, as policy reports.")
@policy_options
@reporting_options
@config_option
@click.option("--config-from-cluster", is_flag=True, help="Use the config of the installed webhook.")
def audit(
    kubeconfig: Path | None,
    context: str | None,
    in_cluster: bool,
    namespaces: tuple[str, ...],
    write_reports: bool,
    policy_paths: tuple[str, ...],
    cluster_policies: bool,
    reporting: Reporting,
    config_file: Path | None,
    config_from_cluster: bool,
) -> None:
    """Run the rules on what a cluster already stores.

    It reads every kind that the account may list, custom resources included, and names those it may not.
    """
    if config_file and config_from_cluster:
        raise UsageError("--config-from-cluster does not go with --config; give one or the other")
    from webhook.audit import reports
    from webhook.audit.cluster_id import cluster_id
    from webhook.audit.exceptions import unused_exceptions
    from webhook.audit.installed import installed_config
    from webhook.audit.several import one_report, run_audits
    from webhook.cluster.client import Cluster
    from webhook.cluster.declared_kinds import obstacles
    from webhook.install.registration import NAME, NAMESPACE

    config = load_config(config_file, ConfigValue.fail)
    cluster = Cluster(credentials_from(kubeconfig, context, in_cluster))
    if config_from_cluster:
        config = parse_config(*installed_config(cluster, NAME, NAMESPACE), on_slip=ConfigValue.fail)
    library, policies = load_policies(policy_paths, cluster if cluster_policies else None), None
    reporting = reporting.with_policies(library.ids if library else ())
    if library:
        from webhook.audit.policies import PolicyAudit

        policies = PolicyAudit(library, cluster, config)
    with _progress_bar() as progress:
        audits = run_audits(cluster, Engine(config), namespaces, progress, reporting.group_by, policies)
    for obstacle in obstacles(cluster, audits[0].discovery, config.workload_kinds, NAME, audits[0].namespace):
        click.echo(f"warning: {obstacle}", err=True)
    if write_reports:
        click.echo(reports.write_reports(cluster, *audits), err=True)
    clusters = (cluster_id(cluster),) if reporting.baseline or reporting.write_baseline else ()
    report = one_report(audits)
    today = datetime.now(UTC).date()
    report.unused_exceptions = unused_exceptions(config.exceptions, report, namespaces, today)
    reporting.finish(report, Scope(namespaces=namespaces, clusters=clusters), config)


@contextmanager
def _progress_bar() -> Iterator["Progress"]:
    def draw(line: str) -> None:
        if sys.stderr.isatty():
            click.echo(f"\r\x1b[K{line}", nl=False, err=True, color=True)

    def show(done: int, total: int, kind: str, objects: int) -> None:
        bar = ("#" * (_BAR_WIDTH * done // total)).ljust(_BAR_WIDTH, "-")
        draw(f"[{bar}] {done}/{total} kinds, {objects:,} objects: {printable(kind)[:20]}")

    try:
        yield show
    finally:
        draw("")
