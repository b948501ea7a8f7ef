import os
from pathlib import Path

import click

from webhook.cli.options import FILE


@click.command()
@click.option("--out", type=FILE, metavar="DIR", required=True, help="Folder to write to; made if missing.")
@click.option(
    "--host", "hosts", metavar="NAME", multiple=True, required=True, help="A DNS name or IP. Repeats."
)
@click.argument("more_hosts", nargs=-1, metavar="[NAME]...")
def certs(out: Path, hosts: tuple[str, ...], more_hosts: tuple[str, ...]) -> None:
    """Write a CA and a serving certificate.

    The files are ca.crt, tls.crt and tls.key, good for a year. The API server expects the name
    draftmark.draftmark-system.svc.
    """
    from webhook.tls.files import write_certificates

    had_authority = os.path.exists(out / "ca.crt")
    write_certificates(out, hosts + more_hosts)
    click.echo(f"Wrote ca.crt, tls.crt and tls.key to {out}", err=True)
    if had_authority:
        click.echo(
            "This replaced the CA that was there. Whatever trusts the old one refuses the new certificate, "
            "so put the new ca.crt in each caBundle.",
            err=True,
        )
