import sys
from pathlib import Path

import click

from webhook.cli.connection import connection_options, credentials_from
from webhook.cli.options import config_option, rendering_options
from webhook.cli.reporting import write
from webhook.config_file.reading import load_config
from webhook.errors import UsageError
from webhook.estimate import json_output, text_output
from webhook.estimate.files import read_files
from webhook.estimate.forecast import forecast
from webhook.estimate.inventory import Inventory
from webhook.estimate.node_option import EXAMPLE, parse_node
from webhook.kube.values import INT32_MAX
from webhook.loader.neighbours import Rendering

_RENDERERS = {"text": text_output.render, "json": json_output.render}


@click.command()
@click.argument("paths", metavar="[PATH...]", nargs=-1)
@click.option(
    "--node", "nodes", multiple=True, metavar="SHAPE", help=f"A node shape, as in {EXAMPLE}. Repeats."
)
@click.option(
    "--upcoming",
    type=click.IntRange(0, INT32_MAX),
    default=0,
    metavar="N",
    help="Empty nodes that are already on their way.",
)
@click.option("--cluster", "use_cluster", is_flag=True, help="Read the cluster's workloads, pods and nodes.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Files or folders to leave out. Repeats.")
@rendering_options
@connection_options
@click.option(
    "-o",
    "--output",
    type=click.Choice(list(_RENDERERS)),
    default="text",
    show_default=True,
    help="The format.",
)
@config_option
def estimate(
    paths: tuple[str, ...],
    nodes: tuple[str, ...],
    upcoming: int,
    use_cluster: bool,
    exclude: tuple[str, ...],
    no_render: bool,
    values: tuple[str, ...],
    kubeconfig: Path | None,
    context: str | None,
    in_cluster: bool,
    namespace: str,
    output: str,
    config_file: Path | None,
) -> None:
    """Work out how many nodes the workloads need, now and with every autoscaler at its maximum.

    It reads files, folders or - (standard input). With --cluster it places the pods that controllers still
    want, on the existing nodes first, as if any files were applied. In files, -n is the namespace of
    objects that name none. Node shapes come from --node, else the config, else the cluster.

    Exit codes: 0 every pod fits some shape, 1 some pod fits none, 2 the job could not be done in full.
    """
    if not use_cluster and (kubeconfig or context or in_cluster):
        raise UsageError("--kubeconfig, --context and --in-cluster need --cluster; add it, or leave them out")
    if not (paths or use_cluster):
        raise UsageError("nothing to estimate; give files, folders or - (standard input), or --cluster")
    rendering = Rendering(not no_render, values)
    rendering.refuse_misuse(paths)
    config = load_config(config_file)
    shapes = tuple(map(parse_node, nodes)) or config.capacity.nodes
    inventory, file_namespace = Inventory(workload_kinds=config.workload_kinds), namespace or "default"
    if use_cluster:
        from webhook.cluster.client import Cluster
        from webhook.estimate.cluster import read_cluster

        credentials = credentials_from(kubeconfig, context, in_cluster)
        inventory = read_cluster(Cluster(credentials), namespace, config.workload_kinds)
        file_namespace = namespace or credentials.namespace()
    errors = read_files(inventory, paths, file_namespace, exclude, rendering) if paths else []
    result = forecast(inventory, shapes, upcoming, errors)
    # With nothing read, "0 nodes" would only mislead.
    if output == "json" or result.rows or result.splits or not errors:
        write(_RENDERERS[output](result))
    for failure in errors:
        click.echo(f"draftmark: {failure}", err=True)
    sys.exit(result.exit_code)
