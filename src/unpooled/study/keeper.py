"""A script that runs a command until its own input ends, as it does when its parent dies.

It then deletes the folder that is its first argument, unless that is empty.
"""

import os
import shutil
import signal
import subprocess
import sys
from threading import Event, Thread


def _keep(folder: str, command: list[str]) -> int:
    child, ended = subprocess.Popen(command, stdin=subprocess.DEVNULL), Event()

    def end(*_: object) -> None:
        ended.set()
        child.terminate()

    signal.signal(signal.SIGINT, end)
    signal.signal(signal.SIGTERM, end)
    Thread(target=lambda: end(os.read(sys.stdin.fileno(), 1)), daemon=True).start()
    status = child.wait()
    if folder and ended.is_set():
        shutil.rmtree(folder, ignore_errors=True)
    return status


if __name__ == "__main__":
    sys.exit(_keep(sys.argv[1], sys.argv[2:]))
