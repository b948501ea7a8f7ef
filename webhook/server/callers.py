"""Asking callers for a certificate."""

import ssl
from pathlib import Path

from webhook.errors import UsageError
from webhook.server.shared import Published
from webhook.tls.serving import ServingCertificate


def read_client_ca(file: Path) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise UsageError(f"cannot read --client-ca {file}: {error.strerror}") from None


def check_client_ca(original: Path, copy: Path) -> None:
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_verify_locations(copy)
    except ssl.SSLError:
        raise UsageError(f"--client-ca {original} holds no certificate in PEM form") from None


class VerifyingContext:
    """The TLS context for the current certificate and the current client CA."""

    def __init__(self, certificate: Published[ServingCertificate], client_ca: Published[None]) -> None:
        self._certificate, self._client_ca = certificate, client_ca
        self._versions = (0, 0)

    def __call__(self) -> ssl.SSLContext:
        if (versions := (self._certificate.version, self._client_ca.version)) != self._versions:
            # A new one each time, as a context cannot forget a CA.
            context = ServingCertificate(self._certificate.file).context
            context.load_verify_locations(self._client_ca.file)
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            # Probes and scrapes bring no certificate. The worker refuses such a caller everything else.
            context.verify_mode = ssl.CERT_OPTIONAL
            self._context, self._versions = context, versions
        return self._context
