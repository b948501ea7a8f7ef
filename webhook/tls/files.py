"""Certificates on disk."""

from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import NamedTuple

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives import serialization

from webhook.errors import UsageError
from webhook.files import write_atomically
from webhook.tls.issuing import make_authority, make_leaf

_LIFETIME = timedelta(days=365)
_LARGEST_FILE = 1 << 20


class PairFiles(NamedTuple):
    certificate: Path
    key: Path


def write_certificates(folder: Path, hosts: Sequence[str]) -> None:
    """A new CA and a pair for these hosts, good for a year. The CA's key is not kept."""
    now = datetime.now(UTC)
    authority = make_authority(now, _LIFETIME)
    leaf = make_leaf(authority, hosts, now, _LIFETIME)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        write_atomically(folder / "ca.crt", authority.certificate_pem, 0o644)
        write_atomically(folder / "tls.key", leaf.key_pem)
        write_atomically(folder / "tls.crt", leaf.certificate_pem, 0o644)
    except OSError as error:
        raise UsageError(f"cannot write certificates to {folder}: {error.strerror}") from None


def read_pair(files: PairFiles) -> bytes:
    """The chain and its key as one PEM text, if they are whole, belong together and are in date."""
    certificate_file, key_file = files
    chain_pem, key_pem = _read(certificate_file), _read(key_file)
    try:
        chain = x509.load_pem_x509_certificates(chain_pem)
    except ValueError:
        chain = []
    if not chain or len(chain) != chain_pem.count(b"-----BEGIN CERT"):
        raise UsageError(f"{certificate_file} is not a whole PEM certificate")
    try:
        # The pair is compared below, and this check takes long on an RSA key.
        key = serialization.load_pem_private_key(key_pem, None, unsafe_skip_rsa_key_validation=True)
    except (ValueError, TypeError, UnsupportedAlgorithm):
        raise UsageError(f"{key_file} is not a whole, unencrypted PEM private key") from None
    if key.public_key() != chain[0].public_key():
        raise UsageError(f"{key_file} is not the key of {certificate_file}")
    if (expiry := chain[0].not_valid_after_utc) < datetime.now(UTC):
        raise UsageError(f"{certificate_file} expired on {expiry:%Y-%m-%d %H:%M} UTC; replace it")
    pem = serialization.Encoding.PEM
    plain_key = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return b"".join(certificate.public_bytes(pem) for certificate in chain) + plain_key


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(_LARGEST_FILE)
    except OSError as error:
        raise UsageError(f"cannot read {path}: {error.strerror}") from None
