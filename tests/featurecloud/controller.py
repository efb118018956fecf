"""A stand-in for FeatureCloud's controller and relay, which checks the contract as it goes."""

import json
import random
import re
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from http.client import HTTPConnection
from pathlib import Path

STATUS_KEYS = {
    *("available", "finished", "message", "progress", "state"),
    *("destination", "smpc", "dp", "memo"),
}


@dataclass
class Client:
    id: str
    out: Path
    api: int
    page: int
    statuses: list = field(default_factory=list)

    def call(self, method, path, body=None, port=None):
        connection = HTTPConnection("127.0.0.1", port or self.api, timeout=60)
        try:
            connection.request(method, path, body)
            response = connection.getresponse()
            return response.status, response.read()
        finally:
            connection.close()

    def poll(self):
        status = json.loads(self.call("GET", "/status")[1])
        assert set(status) == STATUS_KEYS
        assert len(status["message"]) <= 40
        assert 0 <= status["progress"] <= 1
        assert status["state"] == "running" or (status["state"] == "error" and status["finished"])
        assert (status["smpc"], status["dp"]) == (None, None)
        assert not (status["finished"] and status["available"])
        self.statuses.append(status)
        return status

    @property
    def finished(self):
        return bool(self.statuses) and self.statuses[-1]["finished"]

    @property
    def state(self):
        return self.statuses[-1]["state"]

    def shown(self):
        return self.call("GET", "/", port=self.page)[1].decode()


@contextmanager
def app_processes(inputs, out):
    """An app process for each input folder, on loopback. Ids do not sort as clients are listed."""
    with ExitStack() as stack:
        processes = {}
        for number, folder in enumerate(inputs):
            client = f"{99 - number}ab"
            command = [sys.executable, "-m", "unpooled", "featurecloud", "--input", folder]
            command += ["--output", out / client, "--api-port", "0", "--page-port", "0"]
            process = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
            processes[client] = stack.enter_context(process)
            stack.callback(process.terminate)
        yield [
            Client(client, out / client, *_ports(process)) for client, process in processes.items()
        ]


def _ports(process):
    return map(int, re.findall(rb"port (\d+)", process.stdout.readline()))


@dataclass
class Traffic:
    payloads: list = field(default_factory=list)
    polls: int = 0  # rounds of polling in which something was carried
    saved_first: list | None = None  # who had results when the coordinator finished


def conduct(clients, *, coordinator=0, unruly=False, interval=0.002, seconds=120):
    """Set the clients up and carry their payloads until all have finished.

    An unruly platform lists the clients in another order for each participant, starts one late,
    and delays, reorders and repeats payloads.
    """
    chance, traffic, under_way = random.Random(0), Traffic(), []
    leader, waiting = clients[coordinator], list(clients)
    deadline = time.monotonic() + seconds
    while not all(client.finished for client in clients):
        assert time.monotonic() < deadline, [client.statuses[-1:] for client in clients]
        while waiting and not (unruly and len(waiting) == 1 and not traffic.payloads):
            client = waiting.pop(0)
            listed = clients[::-1] if unruly and client is not leader else clients
            _set_up(client, leader, listed)
        collected = [each for client in clients for each in _collect(client, leader, clients)]
        if leader.finished and traffic.saved_first is None:
            traffic.saved_first = [each.id for each in clients if (each.out / "shared").exists()]
        traffic.payloads += [payload for _, _, payload in collected]
        traffic.polls += bool(collected)
        under_way += collected * (2 if unruly else 1)
        if unruly:
            chance.shuffle(under_way)
        for _ in range(chance.randint(0, len(under_way)) if unruly else len(under_way)):
            recipient, path, payload = under_way.pop(0)
            assert recipient.call("POST", path, payload)[0] == 200
        time.sleep(interval)
    return traffic


def _set_up(client, leader, listed):
    setup = {"id": client.id, "coordinator": client is leader, "clients": [c.id for c in listed]}
    assert client.call("POST", "/setup", json.dumps(setup))[0] == 200


def _collect(client, leader, clients):
    """Nothing is taken from a client that has said that it is finished."""
    if client.finished or not (status := client.poll())["available"]:
        return []
    payload = client.call("GET", "/data")[1]
    if status["destination"] is not None:
        recipients = [other for other in clients if other.id == status["destination"]]
    else:
        recipients = [c for c in clients if c is not leader] if client is leader else [leader]
    assert payload
    assert recipients
    return [(c, f"/data?client={client.id}&memo={status['memo']}", payload) for c in recipients]
