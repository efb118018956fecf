"""One connection to the hub, signed in with the member's identity key."""

import asyncio
import base64
import re
import ssl
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from urllib.parse import unquote, urlsplit

import aiohttp
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from nats.aio.client import Client
from nats.aio.transport import TcpTransport, Transport, WebSocketTransport
from nats.errors import Error as NatsError

from unpooled.errors import InputError
from unpooled.federation.transports.nats.nkeys import key_text
from unpooled.federation.transports.nats.route import Address

_DIAL_SECONDS = 20
_CLOSE_SECONDS = 1
_PROXY_REFUSALS = (401, 403, 405, 407)

# What a network or a server that is starting or stopping can cause.
PASSING = (OSError, EOFError, NatsError, aiohttp.ClientError, asyncio.LimitOverrunError)


class RefusedError(InputError):
    """The hub or a proxy said no, and would say so again."""


@dataclass(frozen=True)
class Way:
    """One way to the hub."""

    address: Address
    tls: ssl.SSLContext
    proxy: str | None


class _Client(Client):
    """nats-py knows no proxies, and takes a key only as a file. This one is handed both."""

    def __init__(self, transport: Transport, public_key: bytes) -> None:
        super().__init__()
        self._transport = transport
        self._public_nkey = key_text(public_key)

    async def _select_next_server(self) -> None:
        self._current_server = self._server_pool[0]
        self._transport_encrypted = isinstance(self._transport, WebSocketTransport)


class _Socket(TcpTransport):
    """A connection that is open already. NATS turns to TLS after the server's first line."""

    def __init__(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._io_reader, self._io_writer, self._writer = reader, writer, writer

    async def connect_tls(self, uri: object, ssl_context: ssl.SSLContext, *_: int) -> None:
        await self._writer.start_tls(ssl_context, server_hostname=str(uri))


@asynccontextmanager
async def connection(
    way: Way,
    identity: Ed25519PrivateKey,
    inbox: str,
    failed: Callable[[Exception], Awaitable[None]],
) -> AsyncIterator[Client]:
    """A client that does not reconnect. `failed` hears of whatever goes wrong with it."""
    async with AsyncExitStack() as cleanup:
        try:
            async with asyncio.timeout(_DIAL_SECONDS):
                dial = _websocket if way.address.scheme == "wss" else _socket
                client = _Client(await dial(way, cleanup), identity.public_key().public_bytes_raw())
                cleanup.push_async_callback(_close, client)
                await client.connect(
                    str(way.address),
                    tls=way.tls,
                    signature_cb=partial(_sign, identity),
                    inbox_prefix=inbox,
                    allow_reconnect=False,
                    connect_timeout=_DIAL_SECONDS,
                    error_cb=failed,
                    closed_cb=partial(failed, ConnectionError("the connection was closed")),
                    # The courier limits what is in flight. With limits of its own, the client
                    # would wait inside publish(), where it swallows cancellation.
                    pending_size=0,
                    flusher_queue_size=0,
                )
        except PASSING as error:
            if refusal := _refusal(error, way.address):
                raise refusal from error
            raise
        yield client


def _sign(identity: Ed25519PrivateKey, nonce: str) -> bytes:
    # The same key signs greetings and notices, which a hub must not get signed this way.
    if not re.fullmatch(r"[\w=+/-]{8,64}", nonce, re.ASCII):
        raise RefusedError("The hub asked for a signature that no NATS server asks for.")
    return base64.b64encode(identity.sign(nonce.encode()))


def _refusal(error: Exception, address: Address) -> RefusedError | None:
    if isinstance(error, ssl.SSLCertVerificationError | aiohttp.ClientConnectorCertificateError):
        cause = getattr(getattr(error, "certificate_error", error), "verify_message", "")
        return RefusedError(
            f"The server at {address} is not the study's hub: its certificate was refused "
            f"({cause}). Check that the hub runs with this study file. If your proxy inspects "
            "TLS, give its certificate with --trust."
        )
    if isinstance(error, aiohttp.ClientHttpProxyError) and error.status in _PROXY_REFUSALS:
        return _proxy_refusal(error.status, address)
    if isinstance(error, NatsError) and "authorization violation" in str(error).lower():
        return RefusedError(
            f"The hub at {address} does not know this member's key. Ask whoever runs it to "
            "restart it with this study file."
        )
    return None


def _proxy_refusal(status: int, address: Address) -> RefusedError:
    remedy = (
        "Give your name and password as in http://NAME:PASSWORD@HOST:PORT."
        if status in (401, 407)
        else "Ask for that address to be allowed, or for a hub at wss://HOST:443."
    )
    return RefusedError(f"The proxy refused the way to {address} (status {status}). {remedy}")


async def _socket(way: Way, cleanup: AsyncExitStack) -> Transport:
    host, port, secure = way.address.host, way.address.port, False
    if way.proxy:
        proxy = urlsplit(way.proxy)
        secure = proxy.scheme == "https"
        host, port = str(proxy.hostname), proxy.port or (443 if secure else 80)
    reader, writer = await asyncio.open_connection(host, port, ssl=secure or None)
    cleanup.callback(writer.transport.abort)
    if way.proxy:
        writer.write(_tunnel_request(way.proxy, way.address))
        answer = re.match(rb"HTTP/\S+ (\d{3})", await reader.readuntil(b"\r\n\r\n"))
        status = int(answer[1]) if answer else 0
        if status in _PROXY_REFUSALS:
            raise _proxy_refusal(status, way.address)
        if status != 200:
            raise ConnectionError(f"the proxy answered with status {status}")
    return _Socket(reader, writer)


def _tunnel_request(proxy: str, address: Address) -> bytes:
    lines = [f"CONNECT {address.authority} HTTP/1.1", f"Host: {address.authority}"]
    if (url := urlsplit(proxy)).username is not None:
        secret = unquote(f"{url.username}:{url.password or ''}").encode()
        lines.append(f"Proxy-Authorization: Basic {base64.b64encode(secret).decode()}")
    return "\r\n".join([*lines, "", ""]).encode()


async def _websocket(way: Way, cleanup: AsyncExitStack) -> Transport:
    transport = WebSocketTransport()
    cleanup.push_async_callback(transport._client.close)
    transport._ws = await transport._client.ws_connect(
        str(way.address), ssl=way.tls, proxy=way.proxy, max_msg_size=0
    )
    return transport


async def _close(client: Client) -> None:
    with suppress(*PASSING):
        async with asyncio.timeout(_CLOSE_SECONDS):
            await client.close()
