"""A script that runs a command until its own input ends, as it does when its parent dies."""

import os
import subprocess
import sys
from threading import Thread


def _keep(command: list[str]) -> int:
    child = subprocess.Popen(command, stdin=subprocess.DEVNULL)

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        child.terminate()

    Thread(target=watch, daemon=True).start()
    try:
        return child.wait()
    except KeyboardInterrupt:
        child.terminate()
        return child.wait()


if __name__ == "__main__":
    sys.exit(_keep(sys.argv[1:]))
