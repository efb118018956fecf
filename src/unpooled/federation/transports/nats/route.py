"""How a member reaches the hub."""

import ipaddress
import ssl
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

from unpooled.errors import InputError

_DEFAULT_PORTS = {"tls": 4222, "wss": 443}


@dataclass(frozen=True)
class Address:
    """Where a hub listens, with TLS (`tls`) or WebSocket over TLS (`wss`)."""

    scheme: str
    host: str
    port: int
    path: str = ""

    @classmethod
    def parse(cls, text: str) -> "Address":
        """Read tls://HOST:PORT or wss://HOST:PORT. A bare host means the former."""
        with suppress(ValueError):
            url = urlsplit(text if "://" in text else f"tls://{text}")
            plain = text.isprintable() and " " not in text and url.username is None
            if plain and url.scheme in _DEFAULT_PORTS and url.hostname:
                host = url.hostname.encode("idna").decode()
                return cls(url.scheme, host, url.port or _DEFAULT_PORTS[url.scheme], url.path)
        raise InputError(
            f"{text!r} is no address of a hub. Write tls://HOST:4222, or wss://HOST:443 for "
            "members whose firewall allows only HTTPS."
        )

    @property
    def authority(self) -> str:
        return f"[{self.host}]:{self.port}" if ":" in self.host else f"{self.host}:{self.port}"

    @property
    def is_loopback(self) -> bool:
        with suppress(ValueError):
            return ipaddress.ip_address(self.host).is_loopback
        return self.host == "localhost"

    def __str__(self) -> str:
        return f"{self.scheme}://{self.authority}{self.path}"


@dataclass(frozen=True)
class Hub:
    """A hub's addresses, in the order to try them, and the certificate that vouches for it.

    Without a certificate, the system's authorities do.
    """

    addresses: tuple[Address, ...]
    certificate: str | None = None


@dataclass(frozen=True)
class Route:
    """What one member's network needs. The other members do not know of it."""

    address: Address | None = None  # in place of the hub's own
    proxy: str | None = None  # in place of HTTPS_PROXY
    trust: Path | None = None  # the certificate of a proxy that inspects TLS

    def __post_init__(self) -> None:
        if self.proxy:
            proxy_url(self.proxy)

    def proxy_for(self, address: Address) -> str | None:
        """The URL of the proxy on the way to an address, if there is one."""
        from urllib.request import getproxies, proxy_bypass

        proxy = self.proxy
        if proxy is None and not (address.is_loopback or proxy_bypass(address.authority)):
            proxy = getproxies().get("https")
        return proxy_url(proxy) if proxy else None

    def tls(self, hub: Hub) -> ssl.SSLContext:
        """A context that accepts the hub and no other server."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        if hub.certificate is None:
            context.load_default_certs()
        else:
            context.load_verify_locations(cadata=hub.certificate)
        if self.trust is not None:
            try:
                context.load_verify_locations(self.trust)
            except OSError as error:
                raise InputError(f"{self.trust} is no certificate in PEM form.") from error
        return context


def proxy_url(text: str) -> str:
    """A proxy's address as a URL. It may hold a password, so messages never quote it."""
    full = text if "://" in text else f"http://{text}"
    with suppress(ValueError):
        url = urlsplit(full)
        if url.scheme in ("http", "https") and url.hostname and url.port != 0:
            return full
    raise InputError("The proxy's address must look like http://HOST:PORT.")
