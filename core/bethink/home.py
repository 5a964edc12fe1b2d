"""Where Bethink keeps its files. Standard library only: the relay imports it at every start."""

import os
import stat
import sys
import zlib
from pathlib import Path
from typing import NamedTuple

from bethink.errors import ConfigError, StorageError

# sockaddr_un holds 104 bytes on macOS and 108 on Linux.
_LONGEST_SOCKET_PATH = 100

StrPath = str | os.PathLike[str]


class Home(NamedTuple):
    path: Path
    config_file: Path
    # A file that the user named must exist; the default one need not.
    config_is_named: bool = False

    @classmethod
    def find(cls, config: StrPath | None = None, path: StrPath | None = None) -> "Home":
        if path := path or os.environ.get("BETHINK_HOME"):
            data = settings = _absolute(path)
        else:
            data, settings = _platform_folders()

        if config := config or os.environ.get("BETHINK_CONFIG"):
            return cls(data, _absolute(config), config_is_named=True)

        return cls(data, _absolute(settings / "config.toml"))

    @property
    def log_file(self) -> Path:
        return self.path / "logs" / "bethink.log"

    @property
    def server_lock(self) -> Path:
        return self.path / "server.lock"

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.log_file.parent.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot use {self.path} as the home: {error.strerror}") from error

    def socket_path(self) -> Path:
        inside = self.path / "server.sock"
        name = os.fsencode(inside)
        if len(name) <= _LONGEST_SOCKET_PATH:
            return inside

        # Not TMPDIR: some agents strip it, and every client must arrive at the same path.
        folder = Path(f"/tmp/bethink-{os.getuid()}")
        folder.mkdir(mode=0o700, exist_ok=True)

        found = folder.lstat()
        if not stat.S_ISDIR(found.st_mode) or found.st_uid != os.getuid() or found.st_mode & 0o77:
            raise PermissionError(f"{folder} is not a private folder of this user")

        return folder / f"{zlib.crc32(name):08x}{zlib.adler32(name):08x}.sock"

    def read_config(self) -> str:
        """The text of the config file; empty when there is none."""
        try:
            data = self.config_file.read_bytes()
            return data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except UnicodeDecodeError as error:
            raise ConfigError(f"{self.config_file}: save this file as UTF-8 ({error})") from error
        except OSError as error:
            absent = isinstance(error, FileNotFoundError | NotADirectoryError)
            if absent and not self.config_is_named:
                return ""
            raise ConfigError(f"{self.config_file}: {error.strerror}") from error


def open_private(path: StrPath, flags: int) -> int:
    """Open a descriptor, creating the file for its owner alone. Also an `opener` for `open`."""
    return os.open(path, flags | os.O_CREAT, 0o600)


def _absolute(path: StrPath) -> Path:
    return Path(path).expanduser().resolve()


def _platform_folders() -> tuple[Path, Path]:
    """The folders for data and for the config."""
    if sys.platform == "darwin":
        folder = _absolute("~/Library/Application Support/bethink")
        return folder, folder

    data = os.environ.get("XDG_DATA_HOME") or "~/.local/share"
    settings = os.environ.get("XDG_CONFIG_HOME") or "~/.config"
    return _absolute(f"{data}/bethink"), _absolute(f"{settings}/bethink")
