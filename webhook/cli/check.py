from pathlib import Path

import click

from webhook.check.groups import Groups
from webhook.check.run import Check
from webhook.cli.connection import cluster_options, credentials_from
from webhook.cli.options import config_option
from webhook.cli.reporting import Reporting, reporting_options
from webhook.engine import Engine
from webhook.errors import UsageError
from webhook.loader.config_file import load_config
from webhook.loader.manifests import NO_OBJECT, load
from webhook.output.coverage import Scope


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@config_option
@reporting_options
@click.option("-n", "--namespace", metavar="NAME", help="The namespace of objects that name none.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Files or folders to leave out. Repeats.")
@click.option("--allow-empty", is_flag=True, help="Finding no object is not an error.")
@click.option("--complete", is_flag=True, help="The input is rendered, and is all that its namespaces hold.")
@click.option(
    "--cluster", "use_cluster", is_flag=True, help="Judge the files as if applied over the cluster."
)
@cluster_options
def check(
    paths: tuple[str, ...],
    config_file: Path | None,
    reporting: Reporting,
    namespace: str | None,
    exclude: tuple[str, ...],
    allow_empty: bool,
    complete: bool,
    use_cluster: bool,
    kubeconfig: Path | None,
    context: str | None,
    in_cluster: bool,
) -> None:
    """Run the rules on files.

    A PATH is a file, a folder or - (standard input), and is read as kubectl reads it. An object that is not
    in the files is unknown, unless you give --complete or --cluster. With --cluster it only reads.
    """
    if not use_cluster and (kubeconfig or context or in_cluster):
        raise UsageError("--kubeconfig, --context and --in-cluster need --cluster; add it, or leave them out")
    if complete and use_cluster:
        raise UsageError("--complete does not go with --cluster, which shows what else exists; give one")
    engine, cluster, stored = Engine(load_config(config_file)), None, None
    if use_cluster:
        from webhook.check.applying import StoredObjects
        from webhook.cluster.client import Cluster

        credentials = credentials_from(kubeconfig, context, in_cluster)
        cluster = Cluster(credentials)
        stored = StoredObjects(cluster, engine.plan)
        namespace = namespace or credentials.namespace()
    groups = Groups(reporting.group_by, namespace, cluster)
    report = Check(engine, namespace, complete, stored).run(groups.noting(load(paths, exclude)))
    groups.fill(report)
    if not (report.objects or report.errors or allow_empty):
        report.errors.append(NO_OBJECT)
    reporting.finish(report, Scope(paths, exclude, (namespace,) if namespace else ()))
