"""Confines a command with bubblewrap: no network, and no writes outside its own folders."""

import os
import subprocess
from functools import cache
from pathlib import Path

from bethink.errors import UnavailableError
from bethink.home import Home
from bethink_support.processes.commands import find_program

_FLAGS = (
    "--unshare-all --die-with-parent --cap-drop ALL --ro-bind / / --dev /dev --proc /proc".split()
)


def sandbox_argv(home: Home, folder: Path, scratch: Path) -> list[str]:
    """The arguments to put before a command's own. It raises if there can be no sandbox."""
    if (program := find_program("bwrap", home)) is None:
        raise UnavailableError("A sandbox was asked for, and bubblewrap (bwrap) is not installed")
    _check(program)

    # A socket can be reached on a read-only disk too, so ours and the system's are covered up.
    private = {os.path.realpath(path) for path in ("/run", home.path, home.socket_path().parent)}
    covered = sorted(filter(os.path.isdir, private))

    # The deeper of two mounts has to come later.
    mounts = [(path, ["--tmpfs", path]) for path in covered]
    writable = map(os.path.realpath, (folder, scratch))
    mounts += [(path, ["--bind", path, path]) for path in writable if path not in covered]
    words = [word for _, mount in sorted(mounts) for word in mount]

    read_only = [word for path in covered for word in ("--remount-ro", path)]
    return [program, *_FLAGS, *words, *read_only, "--chdir", os.path.realpath(folder), "--"]


@cache
def _check(program: str) -> None:
    done = subprocess.run([program, *_FLAGS, "true"], capture_output=True, text=True, timeout=20)
    if done.returncode:
        reason = done.stderr.strip()
        raise UnavailableError(f"A sandbox was asked for, and cannot be made: {reason}")
