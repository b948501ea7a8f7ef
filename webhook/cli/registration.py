import re
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

import click
import yaml

from webhook.cli.connection import cluster_options, credentials_from
from webhook.cli.options import config_option
from webhook.cli.reporting import write
from webhook.config import Config
from webhook.config_file.reading import load_config
from webhook.engine import Plan
from webhook.errors import UsageError
from webhook.install.registration import NAME, NAMESPACE, NONE_INSTALLED, Installed, configurations
from webhook.install.rights import bindings, roles
from webhook.kube.discovery import is_built_in_group
from webhook.text import printable, quote

if TYPE_CHECKING:
    from webhook.cluster.login.credentials import Credentials

# Kubernetes' own, though not in every version, and OpenShift's tokens, which are as private as Secrets.
_NOT_CUSTOM = (
    "internal.apiserver.k8s.io",
    "resource.k8s.io",
    "storagemigration.k8s.io",
    "oauth.openshift.io",
)


@click.command()
@config_option
@click.option(
    "-n",
    "--namespace",
    default=NAMESPACE,
    show_default=True,
    metavar="NAME",
    help="Where the webhook is installed.",
)
@click.option(
    "--fail-closed", is_flag=True, help="Refuse writes that need a verdict while no replica answers."
)
@click.option("--named-resources", is_flag=True, help="List the resources, with no wildcard.")
@click.option("--cert-manager", is_flag=True, help="Have cert-manager fill in the caBundles.")
@click.option(
    "--cluster", "use_cluster", is_flag=True, help="Add the right to read each installed custom kind."
)
@cluster_options
def registration(
    config_file: Path | None,
    namespace: str,
    fail_closed: bool,
    named_resources: bool,
    cert_manager: bool,
    use_cluster: bool,
    kubeconfig: Path | None,
    context: str | None,
    in_cluster: bool,
) -> None:
    """Print the webhook configurations and the RBAC that a config needs.

    They replace those of an install, so give the flags that match it. It changes nothing itself: pipe it
    to `kubectl apply -f -`.
    """
    if not use_cluster and (kubeconfig or context or in_cluster):
        raise UsageError("--kubeconfig, --context and --in-cluster need --cluster; add it, or leave them out")
    if not re.fullmatch("[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?", namespace):
        raise UsageError(f"-n {quote(namespace)} is no namespace; use lower-case letters, digits and dashes")
    # Every rule is on, so that modes can change with no new registration.
    plan = Plan.of(Config(workload_kinds=load_config(config_file).workload_kinds))
    installed = (
        _installed(credentials_from(kubeconfig, context, in_cluster)) if use_cluster else NONE_INSTALLED
    )
    hooks = configurations(
        plan, namespace, fail_closed=fail_closed, named=named_resources, installed=installed
    )
    if cert_manager:
        for each in hooks:
            each["metadata"]["annotations"]["cert-manager.io/inject-ca-from"] = f"{namespace}/{NAME}"
    # The rights come first, so that the webhook can read a kind by the time that it is sent.
    objects = [*roles(plan, installed), *bindings(namespace), *hooks]
    for each in objects:
        each["metadata"]["labels"] = {"app.kubernetes.io/name": NAME}
    write([as_yaml(objects)])


def _installed(credentials: "Credentials") -> Installed:
    from webhook.cluster.client import Cluster
    from webhook.cluster.discovery import discover

    discovery = discover(Cluster(credentials))
    for name in sorted(discovery.unavailable):
        click.echo(f"draftmark: {printable(name)} does not answer, so its kinds are left out", err=True)
    return {
        resource.group_kind: resource.plural
        for resource in discovery.preferred()
        if not is_built_in_group(group := resource.group_kind.group)
        and group not in _NOT_CUSTOM
        # What cannot be watched, such as a pod's metrics, is not stored, and so owns nothing.
        and "watch" in resource.verbs
    }


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: object) -> bool:
        return True

    def represent_scalar(self, tag: str, value: str, style: str | None = None) -> yaml.ScalarNode:
        return super().represent_scalar(tag, value, "|" if "\n" in value else style)


def as_yaml(documents: Iterable[object]) -> str:
    return yaml.dump_all(documents, Dumper=_Dumper, sort_keys=False, default_flow_style=None, width=110)
