"""The hub's TLS key, and a certificate for it that the study file pins."""

import ipaddress
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import PrivateKeyTypes
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from unpooled.errors import InputError
from unpooled.study.stored import require_private, write_new

HUB_KEY_FILE = "hub.key"
_VALID = timedelta(days=3650)
_PEM = serialization.Encoding.PEM


def certify_hub(key_path: Path, hosts: Iterable[str]) -> str:
    """A self-signed certificate for the key at this path, which is made if there is none."""
    if not key_path.exists():
        new = ec.generate_private_key(ec.SECP256R1()).private_bytes(
            _PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        )
        write_new(key_path, new.decode(), secret=True)
    key = _read_key(key_path)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise InputError(f"{key_path} was not made by unpooled. Give its --certificate.")
    subject = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, "unpooled hub")])
    # Loopback is for members that reach the hub through a tunnel of their own.
    names = map(_general_name, dict.fromkeys([*hosts, "localhost", "127.0.0.1"]))
    now = datetime.now(UTC)
    certificate = (
        x509.CertificateBuilder(subject, subject, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + _VALID)
        .add_extension(x509.SubjectAlternativeName(names), critical=False)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), critical=False)
        .sign(key, hashes.SHA256())
    )
    return certificate.public_bytes(_PEM).decode()


def certificates_in(text: bytes, source: str) -> str:
    """The certificates in PEM text, without any key that stands beside them."""
    try:
        found = x509.load_pem_x509_certificates(text)
    except ValueError as error:
        raise InputError(f"{source} holds no certificate in PEM form.") from error
    return "".join(certificate.public_bytes(_PEM).decode() for certificate in found)


def check_pair(certificate: str, key_path: Path) -> None:
    """Refuse a key that is not the certificate's."""
    public = x509.load_pem_x509_certificate(certificate.encode()).public_key()
    if _read_key(key_path).public_key() != public:
        raise InputError(
            f"{key_path} does not belong to the hub's certificate. Give the {HUB_KEY_FILE} that "
            "was made with the study file, or your own --certificate with its key."
        )


def _read_key(path: Path) -> PrivateKeyTypes:
    try:
        key = serialization.load_pem_private_key(path.read_bytes(), None)
    except OSError as error:
        raise InputError(f"The hub's key {path} cannot be read: {error.strerror}.") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"{path} is no TLS key in PEM form without a password.") from error
    require_private(path)
    return key


def _general_name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
