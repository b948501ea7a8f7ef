import locale
import sys
from pathlib import Path

import click

from webhook.cli.connection import checked_namespace, cluster_options, credentials_from
from webhook.cli.options import config_option
from webhook.config_file.reading import load_config
from webhook.config_file.value import ConfigValue
from webhook.engine import Engine
from webhook.errors import UsageError
from webhook.text import printable, quote


@click.command()
@click.argument("words", metavar="KIND/NAME", nargs=-1, required=True)
@cluster_options
@click.option(
    "-n",
    "--namespace",
    default="",
    metavar="NAME",
    callback=checked_namespace,
    help="Default: the context's.",
)
@click.option(
    "-o",
    "--output",
    type=click.Choice(["text", "json"]),
    default="text",
    show_default=True,
    help="The format.",
)
@config_option
def why(
    words: tuple[str, ...],
    kubeconfig: Path | None,
    context: str | None,
    in_cluster: bool,
    namespace: str,
    output: str,
    config_file: Path | None,
) -> None:
    """Say why an object does not work, or a node cannot be drained.

    Kinds are spelt as for kubectl. It only reads. Exit codes: 0 no cause, 1 a cause, 2 an error.
    """
    parts = "/".join(words).split("/")
    if len(parts) != 2 or not all(parts):
        raise UsageError(f"{quote(' '.join(words))} is not one KIND/NAME, such as deployment/web")
    from webhook.cluster.client import Cluster
    from webhook.why import json_output, text_output
    from webhook.why.run import ask

    engine = Engine(load_config(config_file, ConfigValue.fail))
    credentials = credentials_from(kubeconfig, context, in_cluster)
    answer = ask(Cluster(credentials), engine, parts[0], parts[1], namespace or credentials.namespace())
    if output == "json":
        click.echo(json_output.render(answer))
    else:
        can_draw = sys.stdout.isatty() and locale.getencoding().upper() == "UTF-8"
        shown = text_output.render(answer, text_output.UNICODE if can_draw else text_output.ASCII)
        click.echo(shown.encode(sys.stdout.encoding, "backslashreplace"))
    for error in answer.errors:
        click.echo(f"draftmark: {printable(error)}", err=True)
    sys.exit(2 if answer.errors else 1 if answer.causes else 0)
