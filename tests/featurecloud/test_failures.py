"""A failure ends the run at every client, and the platform learns nothing private from it."""

import json
import time

import pytest

from tests.featurecloud.controller import conduct
from unpooled.errors import InputError, UnpooledError
from unpooled.featurecloud.config import read_plan
from unpooled.featurecloud.run import Run


def errors(clients):
    assert [client.state for client in clients] == ["error"] * len(clients)
    return [(client.out / "error.txt").read_text() for client in clients]


def test_a_bad_file_is_explained_at_its_site_only(labs, apps):
    data = labs[1] / "data.tsv"
    data.write_text(data.read_text().replace("sample_13", "Mrs Miller"))
    clients = apps(labs)
    traffic = conduct(clients)
    first, own, third = errors(clients)
    assert "Mrs Miller" in own
    assert "c1 stopped the run" in first
    assert "c1 stopped the run" in third
    public = [json.dumps(c.statuses) + c.shown() for c in clients] + [repr(traffic.payloads)]
    assert not any("Miller" in text for text in [*public, first, third])
    assert not any((client.out / "shared").exists() for client in clients)


@pytest.mark.parametrize(
    ("section", "message"),
    [
        ({"name": "lab_3"}, "lab_1 and lab_3 differ in 'keep': ['condition'] and []"),
        ({"analysis": "cluster", "settings": {"k": 2}}, "differ in 'analysis'"),
        ({"name": "LAB_1", "settings": {"keep": "condition"}}, "Two clients are named 'LAB_1'"),
    ],
)
def test_clients_that_disagree_are_all_told_how(section, message, labs, configure, apps):
    configure(labs[2], unpooled=section)
    clients = apps(labs)
    conduct(clients, unruly=True)
    assert all(message in text for text in errors(clients))


def test_two_sites_are_refused(labs, apps):
    clients = apps(labs[:2])
    conduct(clients)
    assert all("Two sites" in text for text in errors(clients))


def test_the_coordinator_fails_if_a_client_cannot_save(labs, apps, monkeypatch):
    save = Run._save

    def full_disk_at_one_site(run, record, plan):
        if plan.name == "lab_3":
            raise UnpooledError("No space is left.")
        save(run, record, plan)

    monkeypatch.setattr(Run, "_save", full_disk_at_one_site)
    clients = apps(labs)
    conduct(clients)
    assert "lab_3 stopped the run" in errors(clients[:1])[0]


def test_earlier_results_are_not_replaced(labs, apps):
    clients = apps(labs)
    clients[0].out.mkdir(parents=True)
    (clients[0].out / "report.txt").write_text("earlier")
    conduct(clients)
    assert "holds earlier results" in errors(clients)[0]
    assert (clients[0].out / "report.txt").read_text() == "earlier"


def finish_alone(client, payload=None):
    setup = {"id": client.id, "coordinator": True, "clients": [client.id, "a", "b"]}
    client.call("POST", "/setup", json.dumps(setup))
    if payload:
        client.call("POST", "/data?client=a", payload)
    deadline = time.monotonic() + 60
    while not client.poll()["finished"] and time.monotonic() < deadline:
        client.call("GET", "/data")
        time.sleep(0.01)
    return errors([client])[0]


def test_silence_ends_the_run(labs, apps):
    assert "Nothing came" in finish_alone(*apps(labs[:1], timeout=0.05))


def test_another_apps_payload_ends_the_run(labs, apps):
    assert "same version" in finish_alone(*apps(labs[:1]), b"\x80\x04 not a parcel")


def test_the_api_refuses_what_is_not_in_the_contract(labs, apps):
    (client,) = apps(labs[:1])
    assert not client.poll()["available"]
    assert client.call("POST", "/setup", "{}")[0] == 400
    assert client.call("POST", "/setup", '{"id":"a","coordinator":true,"clients":["b"]}')[0] == 400
    assert client.call("POST", "/data", b"x")[0] == 400
    setup = '{"id":"a","coordinator":true,"clients":["a"],"coordinatorID":"a"}'
    assert [client.call("POST", "/setup", setup)[0] for _ in range(2)] == [200, 200]
    assert client.call("POST", "/setup", setup.replace('"a"', '"b"'))[0] == 409


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, "has no config.yml"),
        ("another_app: {}", "neither an 'unpooled' section"),
        ("unpooled: [", "not valid YAML"),
        ("unpooled: {format: 2, new: 1}", "newer unpooled"),
        ("unpooled: {keep: condition}", "go under 'settings'"),
        ("unpooled: {position: first}", "position"),
        ("unpooled: {analysis: corect}", "Did you mean 'correct'"),
        ("unpooled: {analysis: cluster}", "cluster needs -k"),
        ("unpooled: {analysis: pseudobulk}", "on its own"),
        ("unpooled: {name: ../up}", "cannot be the name"),
        ("unpooled: {data: gone.h5ad}", "does not exist"),
    ],
)
def test_a_bad_config_is_explained(text, message, labs):
    config = labs[0] / "config.yml"
    config.write_text(text) if text else config.unlink()
    with pytest.raises(InputError, match=message):
        read_plan(labs[0], "c0")
