"""`unpooled` commands as real processes, which can pull the plug at an exact phase of a study.

They are forked from a server that has the imports done, which saves a second for each.
"""

import multiprocessing
import os
import signal
from pathlib import Path

_PRELOADED = [
    "pytest",
    "unpooled.cli",
    "unpooled.federation.crypto.solver",
    "unpooled.report",
    "unpooled.study.joining",
    "unpooled.study.study_file",
    *(f"unpooled.study.steps.{name}" for name in ("correct", "programs", "cluster", "classify")),
]
PATIENCE = 300  # seconds; only a test that hangs gets there

_forking = multiprocessing.get_context("forkserver")
_forking.set_forkserver_preload(_PRELOADED)


class Command:
    """A running command. At the phase `kill_at` it sends `sign` to `victim`, or else to itself."""

    def __init__(self, log: Path, arguments, kill_at=None, victim=None, sign=signal.SIGKILL):
        self._log = log
        log.write_text("")
        plan = log, list(map(str, arguments)), kill_at, victim, sign
        self._process = _forking.Process(target=_run, args=plan)
        self._process.start()
        self.pid = self._process.pid

    @property
    def output(self):
        return self._log.read_text()

    @property
    def running(self):
        return self._process.is_alive()

    @property
    def phases(self):
        """The phases that it has passed."""
        lines = self.output.splitlines()
        return [line.removeprefix("phase ") for line in lines if line.startswith("phase ")]

    def wait(self):
        """Its exit status."""
        self._process.join(PATIENCE)
        assert not self.running, f"It hangs:\n{self.output}"
        return self._process.exitcode

    def wait_for(self, text):
        for _ in range(PATIENCE * 100):
            running = self.running
            if text in self.output:
                return
            assert running, f"It ended without saying {text!r}:\n{self.output}"
            self._process.join(0.01)
        raise AssertionError(f"It never said {text!r}:\n{self.output}")

    def kill(self):
        self._process.kill()
        self._process.join()


def _run(log, arguments, kill_at, victim, sign):
    from unpooled.cli import main

    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    os.dup2(descriptor, 1)
    os.dup2(descriptor, 2)
    signal.signal(signal.SIGINT, signal.default_int_handler)
    passed = set()

    def reach(phase):
        if phase not in passed:
            passed.add(phase)
            print(f"phase {phase}", flush=True)
            if phase == kill_at:
                os.kill(victim or os.getpid(), sign)

    _mark_phases(reach)
    main(arguments)


def _mark_phases(reach):
    """A phase is a message about to be sent, or a stage of putting results on disk."""
    from unpooled.federation.ledger import Ledger
    from unpooled.study import saving
    from unpooled.study.journal import Journal

    step, openers = None, {}

    def around(owner, name, before=None, after=None):
        inner = getattr(owner, name)

        def marked(*arguments, **keywords):
            if before and (phase := before(*arguments)):
                reach(phase)
            result = inner(*arguments, **keywords)
            if after and (phase := after(*arguments)):
                reach(phase)
            return result

        setattr(owner, name, marked)

    def sending(ledger, entries):
        nonlocal step
        step, exchange, name = entries[0].step, entries[0].exchange, entries[0].name
        if name in ("pulse", "notice", "greeting", "finished", "stop"):
            return f"{step}/{name}"
        # An exchange of the sealed solver has many messages.
        first = openers.setdefault((step, exchange), name) == name
        return f"{step}/exchange {exchange}" + ("" if first else f" {name}")

    def stage(name):
        return lambda journal, step, *_: f"{step.name}/{name}"

    around(Ledger, "record", after=sending)
    around(saving, "write_artifact", after=lambda *_: f"{step}/writing")
    around(Journal, "save", stage("written"), stage("saved"))
    around(Journal, "finish", stage("agreed"), stage("published"))
    around(Journal, "_publish", stage("publishing"))
