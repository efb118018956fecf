"""The hub: nats-server, configured for one study."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from unpooled.errors import InputError, UnpooledError
from unpooled.federation.transports.nats.nkeys import key_text
from unpooled.federation.transports.nats.room import Room, tag
from unpooled.study.certificates import check_pair
from unpooled.study.studies import Study

LOOPBACK = "127.0.0.1"
_START_SECONDS = 60
_SLOW_LINK = "2m"


@dataclass(frozen=True)
class HubSetup:
    """What only the hub's machine knows. `certificate` is needed if the study does not pin it."""

    key: Path
    store: Path
    listen: str = LOOPBACK
    certificate: Path | None = None
    ports: Mapping[str, int] = field(default_factory=dict)  # by scheme, behind a forwarded port


def find_server() -> str:
    """The nats-server program. Debian keeps it where only root's PATH looks."""
    folders = [os.environ.get("PATH", os.defpath), str(Path(sys.executable).parent), "/usr/sbin"]
    if program := shutil.which("nats-server", path=os.pathsep.join(folders)):
        return program
    raise UnpooledError(
        "nats-server 2.9 or newer is needed, and was not found. Install it with `sudo apt install "
        "nats-server` or `brew install nats-server`, or put the program from "
        "https://github.com/nats-io/nats-server/releases on your PATH."
    )


def account_configuration(study: Study) -> str:
    """The part of a server's configuration that admits the study's members, each to its place."""
    study.meeting_place()
    room = Room(study.name)
    users = [
        {"nkey": key_text(key), "permissions": room.permissions(tag(key))}
        for member in study.members
        if (key := member.public_key)
    ]
    return _configuration({"accounts": {room.stream: {"jetstream": "enabled", "users": users}}})


def prepare_hub(study: Study, setup: HubSetup) -> list[str]:
    """Write the server's configuration into its store, and return the command that starts it."""
    program, hub, store = find_server(), study.meeting_place(), setup.store.absolute()
    ports = _ports(study, setup)
    try:
        certificate = setup.certificate.read_text("ascii") if setup.certificate else hub.certificate
        if certificate is None:
            raise InputError("This study pins no certificate. Give the hub's with --certificate.")
        check_pair(certificate, setup.key)
        for port in ports.values():
            _check_free(setup.listen, port)
        store.mkdir(mode=0o700, parents=True, exist_ok=True)
        (store / "certificate.pem").write_text(certificate, encoding="ascii")
        server = _configuration(_server(setup, ports, store))
        (store / "nats.conf").write_text(server + account_configuration(study), encoding="utf-8")
    except (OSError, ValueError) as error:
        raise InputError(f"The hub cannot be set up: {error}") from error
    return [program, "--config", str(store / "nats.conf")]


@contextmanager
def running_hub(
    study: Study, key: Path, store: Path, listen: str = LOOPBACK, *, temporary: Path | None = None
) -> Iterator[None]:
    """A hub for the block. Neither it nor the folder `temporary` outlives this process."""
    command, log = prepare_hub(study, HubSetup(key, store, listen)), store / "nats.log"
    keeper = [sys.executable, "-I", "-S", str(Path(__file__).with_name("keeper.py"))]
    keeper += [str(temporary or ""), *command]
    with (
        log.open("wb") as output,
        subprocess.Popen(keeper, stdin=subprocess.PIPE, stderr=output) as process,
    ):
        deadline = time.monotonic() + _START_SECONDS
        while b"Server is ready" not in (text := log.read_bytes()):
            if process.poll() is not None or time.monotonic() > deadline:
                last = log.read_text(errors="replace").splitlines()[-1:] if text else []
                raise UnpooledError(" ".join(["nats-server did not start.", *last]))
            time.sleep(0.005)
        yield


def free_ports(count: int) -> list[int]:
    """Ports on loopback that nothing listens on just now."""
    with ExitStack() as stack:
        taken = [stack.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in taken]


def _ports(study: Study, setup: HubSetup) -> dict[str, int]:
    ports = dict(setup.ports)
    for address in study.meeting_place().addresses:
        ports.setdefault(address.scheme, address.port)
    if len(set(ports.values())) < len(ports):
        raise InputError("The hub's tls:// and wss:// addresses need different ports.")
    return ports


def _server(setup: HubSetup, ports: dict[str, int], store: Path) -> dict[str, Any]:
    tls = {"cert_file": str(store / "certificate.pem"), "key_file": str(setup.key.absolute())}
    tls["timeout"] = "20s"
    server: dict[str, Any] = {
        # The server insists on a port of the plain kind; if unused, it is a random one on loopback.
        "host": setup.listen if "tls" in ports else LOOPBACK,
        "port": ports.get("tls", -1),
        "tls": tls,
        "authorization": {"timeout": 20},
        "write_deadline": _SLOW_LINK,
        "jetstream": {"store_dir": str(store)},
    }
    if "wss" in ports:
        listener = {"host": setup.listen, "port": ports["wss"], "handshake_timeout": "20s"}
        server["websocket"] = listener | {"tls": tls}
    return server


def _configuration(settings: dict[str, Any]) -> str:
    """NATS reads JSON values."""
    entries = (f"{k}: {json.dumps(v, indent=2, ensure_ascii=False)}\n" for k, v in settings.items())
    return "".join(entries)


def _check_free(host: str, port: int) -> None:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        raise InputError(
            f"The hub cannot listen on {host}, port {port}: {cause}. "
            "Another hub may be running, and ports below 1024 need special rights."
        ) from error
