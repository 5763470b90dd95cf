"""What outgoing connections trust, and the proxy that they go through. See approvals/base/outgoing.py."""

from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import getproxies

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from django.core.exceptions import ImproperlyConfigured

from config import environment


def read_certificates(file: str) -> str:
    """As PEM. Windows exports a certificate as DER unless it is told otherwise."""
    try:
        raw = Path(file).expanduser().read_bytes()
        pem = b"-----BEGIN" in raw
        found = x509.load_pem_x509_certificates(raw) if pem else [x509.load_der_x509_certificate(raw)]
    except OSError as error:
        raise ImproperlyConfigured(f"DEPUTY_CA_FILE: cannot read {file}: {error.strerror}.") from None
    except ValueError:
        raise ImproperlyConfigured(f"DEPUTY_CA_FILE: {file} holds no certificate in PEM or DER form.") from None
    return "".join(certificate.public_bytes(Encoding.PEM).decode() for certificate in found)


def _is_proxy(value: str) -> bool:
    try:
        parts = urlsplit(value if "://" in value else f"http://{value}")
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


DEPUTY_CA_FILE = environment.text("DEPUTY_CA_FILE")
DEPUTY_CA_CERTIFICATES = DEPUTY_CA_FILE and read_certificates(DEPUTY_CA_FILE)

if (_system := environment.text("SSL_CERT_FILE")) and not Path(_system).is_file():
    raise ImproperlyConfigured(f"SSL_CERT_FILE: there is no file {_system}.")

_proxies = getproxies()
for _scheme in ("http", "https"):
    _name = _scheme if _scheme in _proxies else "all"
    # The value is not quoted, as it may hold a password.
    if _name in _proxies and not _is_proxy(_proxies[_name]):
        raise ImproperlyConfigured(
            f"{_name.upper()}_PROXY must be like http://proxy.example:3128, with any password percent-encoded."
        )
