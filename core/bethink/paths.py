"""Where the home is. On plain strings, as a hook cannot spare the time to import pathlib."""

import os
import re
import stat
import sys
import zlib

# sockaddr_un holds 104 bytes on macOS and 108 on Linux.
_LONGEST_SOCKET_PATH = 100

VARIABLE = r"\$\{(\w+)\}"

CAUSES_VARIABLE = "BETHINK_CAUSES"


def find_paths(config: str | None = None, home: str | None = None) -> tuple[str, str, bool]:
    """The home, the config file, and whether the user named that file."""
    if home := home or os.environ.get("BETHINK_HOME"):
        data = settings = _absolute(home)
    else:
        data, settings = _platform_folders()

    if config := config or os.environ.get("BETHINK_CONFIG"):
        return data, _absolute(config), True

    return data, _absolute(os.path.join(settings, "config.toml")), False


def variables_in(config_text: str) -> dict[str, str]:
    """This process's values for the variables that a config names."""
    names = re.findall(VARIABLE, config_text) if "${" in config_text else []
    return {name: os.environ[name] for name in names if name in os.environ}


def socket_path(home: str) -> str:
    inside = os.path.join(home, "server.sock")
    name = os.fsencode(inside)
    if len(name) <= _LONGEST_SOCKET_PATH:
        return inside

    # Not TMPDIR: some agents strip it, and every client must arrive at the same path.
    folder = f"/tmp/bethink-{os.getuid()}"
    os.makedirs(folder, mode=0o700, exist_ok=True)

    found = os.lstat(folder)
    if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o77:
        raise PermissionError(f"{folder} is not a private folder of this user")

    return f"{folder}/{zlib.crc32(name):08x}{zlib.adler32(name):08x}.sock"


def open_private(path: str | os.PathLike[str], flags: int) -> int:
    """Open a descriptor, creating the file for its owner alone. Also an `opener` for `open`."""
    return os.open(path, flags | os.O_CREAT, 0o600)


def _absolute(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))


def _platform_folders() -> tuple[str, str]:
    """The folders for data and for the config."""
    if sys.platform == "darwin":
        folder = _absolute("~/Library/Application Support/bethink")
        return folder, folder

    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    settings = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return _absolute(f"{data}/bethink"), _absolute(f"{settings}/bethink")


def inherited_causes() -> tuple[str, ...]:
    """The user hooks that have started this process. See `bethink.causes`."""
    if CAUSES_VARIABLE in os.environ:
        return tuple(os.environ[CAUSES_VARIABLE].split())

    # A hook's script may have cleared the environment; on Linux, its ancestors still show it.
    pid, wanted = os.getppid(), f"\0{CAUSES_VARIABLE}=".encode()

    try:
        while pid > 1:
            with open(f"/proc/{pid}/environ", "rb") as file:
                if found := (b"\0" + file.read()).partition(wanted)[2]:
                    return tuple(os.fsdecode(found.partition(b"\0")[0]).split())
            with open(f"/proc/{pid}/stat", "rb") as file:
                pid = int(file.read().rpartition(b")")[2].split()[1])
    except OSError:  # another user's, or no Linux
        pass

    return ()
