"""What the hub admits and holds, and the ways to it."""

import asyncio
import stat
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from tests.network.consortium import succeed
from tests.network.wires import Proxy
from unpooled.data.simulate import simulate_bulk
from unpooled.errors import InputError
from unpooled.federation.ledger import read_ledger
from unpooled.federation.transports.nats import connection as connecting
from unpooled.federation.transports.nats.chunks import LETTER_LIMIT
from unpooled.federation.transports.nats.connection import RefusedError, Way, connection
from unpooled.federation.transports.nats.mailbox import _cause
from unpooled.federation.transports.nats.room import Room, tag
from unpooled.federation.transports.nats.route import Address, Route
from unpooled.study import hub as hubs
from unpooled.study.certificates import certify_hub
from unpooled.study.study_file import study_text


def as_client(consortium, secret, act):
    """Sign in at the test's hub, and `act` with a client and the queue of the hub's complaints."""
    hub, own = consortium.study.hub, tag(secret.public_key().public_bytes_raw())

    async def session():
        way, complaints = Way(hub.addresses[0], Route().tls(hub), None), asyncio.Queue()
        async with connection(way, secret, Room("test").inbox(own), complaints.put) as client:
            return await asyncio.wait_for(act(client, complaints), 60)

    return asyncio.run(session())


def test_the_hub_refuses_an_unknown_key(convened):
    with pytest.raises(RefusedError, match="does not know this member's key"):
        as_client(convened(), Ed25519PrivateKey.generate(), None)


def test_the_hub_keeps_each_member_to_its_own_place_and_size(convened):
    consortium, room = convened(), Room("test")
    own, second, third = (tag(member.public_key) for member in consortium.study.members)

    async def act(client, complaints):
        for subject in [
            room.post(third, second, "frame"),
            room.pulse(third, second),
            room.delete_consumer(second),
            room.create_consumer(second, 1)[0],
            f"$JS.API.STREAM.PURGE.{room.stream}",
        ]:
            await client.publish(subject)
            assert "permissions violation for publish" in str(await complaints.get())
        await client.subscribe(room.deliveries(second))
        assert "permissions violation for subscription" in str(await complaints.get())
        await client.jetstream().add_stream(**room.create_stream()[1] | {"max_age": 600})
        subject = room.post(third, own, "frame")
        return [(await client.request(subject, bytes(n), 60)).data for n in (9, LETTER_LIMIT + 1)]

    small, oversized = as_client(consortium, consortium.identity("lab_1").secret, act)
    assert b"error" not in small
    assert b"exceeds maximum" in oversized


def test_a_hub_gets_no_signature_on_a_text_of_its_choice():
    with pytest.raises(RefusedError):
        connecting._sign(Ed25519PrivateKey.generate(), "unpooled notice\0anything")


def test_the_hubs_words_bring_no_control_characters_to_a_terminal():
    assert _cause(ConnectionError("it reports: \x1b[2Jfull\r\n")) == "it reports: [2Jfull"


def test_the_store_holds_no_feature_name_or_value(convened):
    study = simulate_bulk(36, 40)
    consortium = convened(study.sites)
    consortium.run()
    consortium.hub.kill()
    store = consortium.folder / "hub-store"
    held = b"".join(path.read_bytes() for path in store.rglob("*.blk"))
    ledgers = [read_ledger(consortium.out(name) / "ledger.jsonl") for name in consortium.names]
    # The server has not yet wiped what was delivered, so this is the whole study's traffic.
    assert len(held) > sum(entry.bytes for ledger in ledgers for entry in ledger)
    assert b"lab_2" in held
    for text in ["protein_", "sample_", "control", "condition"]:
        assert text.encode() not in held
    assert not any(np.float64(value).tobytes() in held for value in study.pooled.values.flat)
    assert stat.S_IMODE(store.stat().st_mode) == 0o700
    assert "connections on 127.0.0.1:" in consortium.hub.output


def test_members_come_by_websocket_and_through_proxies(convened):
    consortium = convened()
    websocket = ["--hub", f"wss://127.0.0.1:{consortium.ports['wss']}"]
    with Proxy(consortium.ports["tls"], "me:s@cret") as tls, Proxy(consortium.ports["wss"]) as web:
        consortium.run(
            lab_1=websocket,
            lab_2=["--proxy", f"http://me:s%40cret@127.0.0.1:{tls.port}"],
            # This proxy forbids the first address, as most do; the second is then tried.
            lab_3=["--proxy", f"127.0.0.1:{web.port}"],
        )
    assert min(tls.sent, web.sent) > 5000
    assert consortium.largest_difference() < 1e-9


def test_a_proxy_that_wants_a_password_is_reported_without_the_wrong_one(planned):
    consortium = planned()
    with Proxy(consortium.ports["tls"], "me:right") as proxy:
        member = consortium.join("lab_1", "--proxy", f"http://me:wrong@127.0.0.1:{proxy.port}")
        assert member.wait() == 2
    assert "status 407" in member.output
    assert "wrong" not in member.output


def test_the_proxy_comes_from_the_environment_unless_it_is_excepted(monkeypatch):
    monkeypatch.setenv("https_proxy", "127.0.0.1:3128")
    monkeypatch.setenv("no_proxy", "near.example")
    far, near, here = map(Address.parse, ["wss://far.example", "near.example", "localhost"])
    assert Route().proxy_for(far) == "http://127.0.0.1:3128"
    assert Route().proxy_for(near) is Route().proxy_for(here) is None
    assert Route(proxy="").proxy_for(far) is None


def rewritten(consortium, **changes):
    path = consortium.folder / "other.toml"
    path.write_text(study_text(replace(consortium.study, **changes), consortium.folder))
    return path


def test_another_certificate_is_refused_unless_the_member_trusts_it(convened):
    consortium = convened()
    folder, hub = consortium.folder, consortium.study.hub
    other = replace(hub, certificate=certify_hub(folder / "other.key", []))
    file = rewritten(consortium, hub=other)
    member = consortium.join("lab_1", file=file)
    assert member.wait() == 2
    assert member.output.count("is not the study's hub") == 2
    trust = "--trust", folder / "hub-store" / "certificate.pem"
    succeed([consortium.join(name, *trust, file=file) for name in consortium.names])


def test_a_hub_of_another_study_is_reported(convened):
    consortium = convened()
    member = consortium.join("lab_1", file=rewritten(consortium, name="other"))
    assert member.wait() == 2
    assert "serves another study than 'other'" in member.output


def test_different_study_files_stop_members_before_any_data_is_used(convened):
    consortium = convened()
    members = [
        consortium.join("lab_1"),
        consortium.join("lab_2", file=rewritten(consortium, min_samples=4)),
    ]
    for name, member in zip(consortium.names, members, strict=False):
        assert member.wait() == 2
        assert "different study files" in member.output
        ledger = read_ledger(consortium.out(name) / "ledger.jsonl")
        assert {entry.name for entry in ledger} == {"notice", "pulse"}
    consortium.run()


def test_the_printed_account_fits_an_existing_server(planned, cli, nats_server):
    consortium = planned()
    printed = cli("hub", consortium.file, "--print-config").output
    assert printed.count('"nkey"') == 3
    (configuration := consortium.folder / "existing.conf").write_text("jetstream {}\n" + printed)
    subprocess.run([nats_server, "-t", "-c", configuration], check=True, capture_output=True)


def test_a_second_hub_and_a_wrong_key_are_refused(convened):
    consortium = convened()
    folder = consortium.folder
    with pytest.raises(InputError, match="Another hub may be running"):
        hubs.prepare_hub(consortium.study, hubs.HubSetup(folder / "hub.key", folder / "second"))
    certify_hub(folder / "other.key", [])
    with pytest.raises(InputError, match="does not belong to the hub's certificate"):
        hubs.prepare_hub(consortium.study, hubs.HubSetup(folder / "other.key", folder / "second"))


def test_the_hub_can_listen_behind_a_forwarded_port(planned, nats_server):
    consortium, (port,) = planned(), hubs.free_ports(1)
    hub = consortium.start("hub", consortium.file, "--wss-port", port)
    hub.wait_for(f"wss://127.0.0.1:{port}")


def test_a_missing_server_comes_with_the_way_to_get_it(planned, cli, monkeypatch):
    monkeypatch.setattr(hubs.shutil, "which", lambda *_, **__: None)
    result = cli("hub", planned().file)
    assert result.exit_code == 1
    assert "apt install nats-server" in result.output
