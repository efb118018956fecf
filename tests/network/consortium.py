"""A study on loopback, with its keys, its data, its hub and its members' processes."""

import shutil
import signal
from dataclasses import replace
from itertools import count

import numpy as np
import pandas as pd

import unpooled
from tests.network.processes import Command
from unpooled.data.simulate import write_sites
from unpooled.settings import make_settings
from unpooled.study.hub import LOOPBACK, free_ports
from unpooled.study.identity import make_identity, read_card, read_identity
from unpooled.study.study_file import create_study

HUB = "hub"


class Consortium:
    """`sites` holds tables or paths by name, and `steps` each analysis with its settings."""

    def __init__(self, folder, sites, steps, *, assistants=(), **more):
        self.folder, self.file = folder, folder / "study.toml"
        tables = {name: table for name, table in sites.items() if hasattr(table, "features")}
        self.data = sites | dict(zip(tables, write_sites(tables, folder / "data"), strict=True))
        self.names = [*sites, *assistants]
        members = [
            replace(read_card(make_identity(name, folder)[1]), has_data=name in sites)
            for name in self.names
        ]
        self.ports = dict(zip(["tls", "wss"], free_ports(2), strict=True))
        self.study = create_study(
            self.file,
            name="test",
            members=members,
            steps=[make_settings(*step) for step in steps],
            addresses=[f"{scheme}://{LOOPBACK}:{port}" for scheme, port in self.ports.items()],
            trial=self.data,
            **more,
        )
        self.hub = None
        self._commands, self._numbers = [], count()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for command in self._commands:
            command.kill()

    def identity(self, name):
        return read_identity(self.folder / f"{name}.key")

    def out(self, name):
        return self.folder / "out" / name

    def start(self, *arguments, **plan):
        log = self.folder / f"{next(self._numbers)}.log"
        self._commands.append(Command(log, arguments, **plan))
        return self._commands[-1]

    def start_hub(self, file=None):
        self.hub = self.start("hub", file or self.file)
        self.hub.wait_for("Server is ready")

    def joining(self, name, file=None, out=None):
        """The arguments with which a member joins."""
        data = [self.data[name]] if name in self.data else []
        own = ["--key", self.folder / f"{name}.key", "--out", out or self.out(name), "--yes"]
        return ["join", file or self.file, *data, *own]

    def join(self, name, *options, file=None, out=None, **plan):
        return self.start(*self.joining(name, file, out), *options, **plan)

    def run(self, **options):
        """Have every member join, with the options given under its name, and finish."""
        members = {name: self.join(name, *options.get(name, [])) for name in self.names}
        succeed(members.values())
        return members

    def run_with_crash(self, victim, phase, *, lose_store=False):
        """Kill and restart a member at a phase of its own, or the hub at one of the first's."""
        watcher = self.names[0] if victim == HUB else victim
        members = {name: self.join(name) for name in self.names if name != watcher}
        pid = self.hub.pid if victim == HUB else None
        members[watcher] = self.join(watcher, kill_at=phase, victim=pid)
        killed = self.hub if victim == HUB else members[victim]
        assert killed.wait() == -signal.SIGKILL, killed.output
        if victim == HUB:
            if lose_store:
                shutil.rmtree(self.folder / "hub-store")
            self.start_hub()
        else:
            self.assert_nothing_half_written(victim)
            members[victim] = self.join(victim)
        succeed(members.values())
        return members

    def assert_nothing_half_written(self, name):
        """Whatever users can see of a step is all of it."""
        for step in self.study.steps:
            seen = self.study.folder(step, self.out(name))
            if files := _files(seen / "shared") | _files(seen / "sites" / name):
                trial = self.study.folder(step, self.trial())
                assert files == _files(trial / "shared") | _files(trial / "sites" / name)

    def trial(self):
        """The folder with the local trial's results."""
        if not (self.folder / "trial").exists():
            unpooled.run(self.file, out=self.folder / "trial")
        return self.folder / "trial"

    def largest_difference(self):
        """From the local trial's tables, as a share of a column's largest value. Text is equal."""
        largest = []
        for step in self.study.steps:
            trial = self.study.folder(step, self.trial())
            for name in self.data:
                own = self.study.folder(step, self.out(name))
                assert [path.name for path in (own / "sites").iterdir()] == [name]
                for part in ("shared", f"sites/{name}"):
                    assert _files(own / part) == _files(trial / part)
                    tables = (trial / part).glob("*.tsv")
                    largest += [_difference(own / part / path.name, path) for path in tables]
        return max(largest)


def succeed(commands):
    for command in commands:
        assert command.wait() == 0, command.output
        assert "Traceback" not in command.output, command.output


def _files(folder):
    return {(folder.name, path.name) for path in folder.glob("*")}


def _difference(path, expected_path):
    got, expected = (pd.read_csv(each, sep="\t") for each in (path, expected_path))
    numbers = expected.select_dtypes("number").columns
    pd.testing.assert_frame_equal(got.drop(columns=numbers), expected.drop(columns=numbers))
    assert got[numbers].isna().equals(expected[numbers].isna())
    shares = (got[numbers] - expected[numbers]).abs().max() / expected[numbers].abs().max()
    return float(np.nan_to_num(shares.to_numpy(float)).max(initial=0))
