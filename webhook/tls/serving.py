"""The certificate being served."""

import ssl
from datetime import UTC, datetime
from pathlib import Path

from cryptography import x509

from webhook.errors import UsageError

# PEM readers skip text before the first block, so this line can mark a pair as not yet trusted.
UNTRUSTED = b"untrusted\n"


class ServingCertificate:
    def __init__(self, pem_file: Path) -> None:
        """`pem_file` holds the chain and the key."""
        content = pem_file.read_bytes()
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.minimum_version = ssl.TLSVersion.TLSv1_2
        self.context.set_alpn_protocols(["http/1.1"])
        try:
            self.context.load_cert_chain(pem_file)
        except ssl.SSLError as error:
            raise UsageError(f"TLS cannot use this certificate: {error.reason or error}") from None
        self.expiry = x509.load_pem_x509_certificate(content).not_valid_after_utc
        self._trusted = not content.startswith(UNTRUSTED)

    @property
    def fault(self) -> str | None:
        """Why the API server would refuse it."""
        if not self._trusted:
            return "the certificate is not trusted yet"
        return "the certificate has expired" if self.expiry < datetime.now(UTC) else None
