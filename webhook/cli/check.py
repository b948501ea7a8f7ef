import atexit
import gc
import os
import re
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING

import click

from webhook.check.definitions import DefinitionsInFiles
from webhook.check.sets import Judge
from webhook.cli.connection import cluster_options, credentials_from
from webhook.cli.options import config_option, rendering_options
from webhook.cli.policies import load_policies, policy_options
from webhook.cli.reporting import Reporting, reporting_options, write
from webhook.config import Config
from webhook.engine import Engine
from webhook.errors import UsageError
from webhook.kube.api_schemas import TargetApi
from webhook.kube.removed_apis import OLDEST_MINOR
from webhook.loader.files import STDIN
from webhook.loader.manifests import NO_OBJECT
from webhook.loader.neighbour_sets import neighbour_sets
from webhook.loader.neighbours import Rendering
from webhook.output.examined import Scope
from webhook.output.report import PassReason, Report
from webhook.text import printable, quote

if TYPE_CHECKING:
    from webhook.cluster.client import Cluster


def _minor(version: str) -> int:
    """As kubectl and managed clusters write it too: v1.33.2-eks-1."""
    if not (found := re.fullmatch(r"v?1\.([0-9]{1,3})(\.[0-9]+)?([-+].*)?", version)):
        raise click.BadParameter(f"{quote(version)} is no Kubernetes version; write one such as 1.33")
    return int(found[1])


@click.command()
@click.argument("paths", metavar="PATH...", nargs=-1, required=True)
@config_option
@click.option(
    "--config-from-cluster", is_flag=True, help="With --cluster, use the installed webhook's config."
)
@policy_options
@reporting_options
@click.option("-n", "--namespace", metavar="NAME", help="The namespace of objects that name none.")
@click.option("--exclude", metavar="PATTERN", multiple=True, help="Files or folders to leave out. Repeats.")
@rendering_options
@click.option("--since", metavar="REF", help="Report only what is new or worse than at this git ref.")
@click.option(
    "--kubernetes-version",
    "minor",
    metavar="1.N",
    callback=lambda context, option, value: None if value is None else _minor(value),
    help=f"The release that the files are for. Default: the cluster's, else 1.{OLDEST_MINOR}.",
)
@click.option("--allow-empty", is_flag=True, help="Finding no object is not an error.")
@click.option("--complete", is_flag=True, help="The input is rendered, and is all that its namespaces hold.")
@click.option("--fix", is_flag=True, help="Rewrite the files, mending what has one right answer.")
@click.option(
    "--diff", is_flag=True, help="Print what --fix would change as a patch, and the report to stderr."
)
@click.option(
    "--cluster", "use_cluster", is_flag=True, help="Judge the files as if applied over the cluster."
)
@cluster_options
def check(
    paths: tuple[str, ...],
    config_file: Path | None,
    config_from_cluster: bool,
    policy_paths: tuple[str, ...],
    cluster_policies: bool,
    reporting: Reporting,
    namespace: str | None,
    exclude: tuple[str, ...],
    no_render: bool,
    values: tuple[str, ...],
    since: str | None,
    minor: int | None,
    allow_empty: bool,
    complete: bool,
    fix: bool,
    diff: bool,
    use_cluster: bool,
    kubeconfig: Path | None,
    context: str | None,
    in_cluster: bool,
) -> None:
    """Run the rules on files.

    A PATH is a file, a folder or - (standard input), and is read as kubectl reads it. A folder's
    kustomizations and charts are rendered. An object that is not in the files is unknown, unless you give
    --complete or --cluster. With --cluster it only reads.
    """
    if not use_cluster and (kubeconfig or context or in_cluster):
        raise UsageError("--kubeconfig, --context and --in-cluster need --cluster; add it, or leave them out")
    if complete and use_cluster:
        raise UsageError("--complete does not go with --cluster, which shows what else exists; give one")
    if config_from_cluster and (config_file or not use_cluster):
        raise UsageError("--config-from-cluster needs --cluster, and does not go with --config")
    if cluster_policies and not use_cluster:
        raise UsageError("--cluster-policies needs --cluster; add it, or give --policies PATH")
    rendering = Rendering(not no_render, values)
    rendering.refuse_misuse(paths)
    has_baseline = bool(reporting.baseline or reporting.write_baseline)
    if since is not None:
        _refuse_beside_since(paths, fix or diff or has_baseline)
    if fix or diff:
        _refuse_what_cannot_be_fixed(paths, fix, diff)
    atexit.register(gc.freeze)  # Spares a last search for cycles.
    config, cluster, stored = _load(config_file) if config_file else Config(), None, None
    if use_cluster:
        from webhook.cluster.client import Cluster

        credentials = credentials_from(kubeconfig, context, in_cluster)
        cluster, namespace = Cluster(credentials), namespace or credentials.namespace()
    engine = Engine(_installed(cluster) if cluster and config_from_cluster else config)
    if cluster:
        from webhook.check.applying import StoredObjects

        stored = StoredObjects(cluster, engine.plan)
    if minor is None and stored:
        minor = stored.api.minor()
    api = TargetApi(
        OLDEST_MINOR if minor is None else minor,
        # --since renders too little to meet every CRD.
        () if since is None else (DefinitionsInFiles(paths, exclude),),
        stored.api.schema if stored else None,
    )
    library, policies = load_policies(policy_paths, cluster if cluster_policies else None), None
    reporting = reporting.with_policies(library.ids if library else ())
    if library:
        from webhook.check.policies import policy_checks

        policies = policy_checks(library, cluster, engine.config)
    judge = Judge(
        engine,
        namespace,
        complete,
        exclude,
        reporting.group_by,
        cluster,
        stored,
        api,
        policies,
        notes_objects=has_baseline or since is not None,
    )
    rendering = rendering._replace(namespace=namespace, minor=minor)

    def run() -> Report:
        report = judge.all(neighbour_sets(paths, exclude, rendering))
        has_objects = report.objects or report.passed_over_by_reason[PassReason.LOCAL_CONFIG]
        if not (has_objects or report.errors or allow_empty):
            report.errors.append(NO_OBJECT)
        return report

    scope = Scope(paths, exclude, (namespace,) if namespace else ())
    if since is not None:
        from webhook.check.since.run import Since

        reporting.finish(Since(judge, paths, rendering, reporting.rules).run(since), scope, engine.config)
    if not (fix or diff):
        reporting.finish(run(), scope, engine.config)
    from webhook.check.fixing.fixer import Fixer

    fixer = Fixer(judge, reporting.rules, paths, rendering.is_on)
    if fix:
        reporting.finish(fixer.fix(run), scope, engine.config)
    patch, report = fixer.diff(run)
    _print_patch(patch)
    with redirect_stdout(sys.stderr):
        reporting.finish(report, scope, engine.config)


def _load(config_file: Path) -> Config:
    from webhook.config_file.reading import load_config
    from webhook.config_file.value import ConfigValue

    return load_config(config_file, ConfigValue.fail)


def _installed(cluster: "Cluster") -> Config:
    from webhook.audit.installed import installed_config
    from webhook.config_file.reading import parse_config
    from webhook.config_file.value import ConfigValue
    from webhook.install.registration import NAME, NAMESPACE

    return parse_config(*installed_config(cluster, NAME, NAMESPACE), on_slip=ConfigValue.fail)


def _refuse_beside_since(paths: Iterable[str], has_another_mode: bool) -> None:
    if has_another_mode:
        raise UsageError("--since does not go with --fix, --diff or a baseline; run them apart")
    for path in filter(_is_stream, paths):
        raise UsageError(f"--since needs files in git, and {path} is a stream; give their folder")


def _is_stream(path: str) -> bool:
    return path == STDIN or (os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path)))


def _refuse_what_cannot_be_fixed(paths: Iterable[str], fix: bool, diff: bool) -> None:
    if fix and diff:
        raise UsageError("--diff does not go with --fix: it shows the change and leaves the files; give one")
    for path in filter(_is_stream, paths):
        raise UsageError(f"--fix and --diff need files, and {path} is a stream; save it to a file first")


def _print_patch(lines: Iterable[bytes]) -> None:
    """Byte for byte, except to a terminal."""
    if sys.stdout.isatty():
        write(printable(line.decode(errors="replace").rstrip("\r\n")) + "\n" for line in lines)
        return
    try:
        click.echo(b"".join(lines), nl=False)
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it again as it exits.
        raise UsageError(f"cannot write the patch: {error.strerror}") from None
