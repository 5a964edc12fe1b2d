"""Starts background processes. A hook imports this, so it stays light."""

import os
import sys


def spawn_detached(module: str, *arguments: str) -> None:
    """Run one of our modules in a process that outlives this one, and holds none of its streams."""
    streams = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_RDWR, 0) for number in range(3)]
    # -P keeps the working directory off the import path.
    command = [sys.executable, "-P", "-m", module, *arguments]
    # A group of its own. The Pythons of conda and uv are built without posix_spawn's setsid.
    os.posix_spawn(sys.executable, command, os.environ, file_actions=streams, setpgroup=0)
