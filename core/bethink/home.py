"""Where Bethink keeps its files. It stays light, as the relay imports it at every start."""

import os
from pathlib import Path
from typing import NamedTuple

from bethink.errors import ConfigError, StorageError, UnavailableError
from bethink.paths import find_paths, socket_path

StrPath = str | os.PathLike[str]


class Home(NamedTuple):
    path: Path
    config_file: Path
    # A file that the user named must exist; the default one need not.
    config_is_named: bool = False

    @classmethod
    def find(cls, config: StrPath | None = None, path: StrPath | None = None) -> "Home":
        data, config_file, is_named = find_paths(
            os.fspath(config) if config else None, os.fspath(path) if path else None
        )
        return cls(Path(data), Path(config_file), is_named)

    @property
    def log_file(self) -> Path:
        return self.path / "logs" / "bethink.log"

    @property
    def server_lock(self) -> Path:
        return self.path / "server.lock"

    @property
    def backups(self) -> Path:
        return self.path / "backups"

    @property
    def recovery_notice(self) -> Path:
        """Says what a recovery may have lost, until `bethink doctor --fix` has run."""
        return self.path / "recovery-notice"

    @property
    def damage_mark(self) -> Path:
        """It is there from when the database shows damage until a process has opened it anew."""
        return self.path / "database-damaged"

    def notice(self) -> str | None:
        """What the recovery notice says, if there is one."""
        try:
            return self.recovery_notice.read_text(encoding="utf-8")
        except (FileNotFoundError, NotADirectoryError):
            return None

    def named_path(self, written: str) -> Path:
        """A path from the config, which may start with `~` or be relative to the config file."""
        return Path(os.path.abspath(self.config_file.parent / os.path.expanduser(written)))

    def create(self) -> None:
        try:
            self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.log_file.parent.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise StorageError(f"Cannot use {self.path} as the home: {error.strerror}") from error

    def socket_path(self) -> Path:
        return Path(socket_path(str(self.path)))

    def read_config(self) -> str:
        """The text of the config file; empty when there is none."""
        try:
            data = self.config_file.read_bytes()
        except OSError as error:
            absent = isinstance(error, FileNotFoundError | NotADirectoryError)
            if absent and not self.config_is_named:
                return ""
            raise ConfigError(f"{self.config_file}: {error.strerror}") from error

        import webencodings

        try:
            return str(webencodings.decode(data, "utf-8", "strict")[0])
        except UnicodeDecodeError as error:
            raise ConfigError(f"{self.config_file}: save this file as UTF-8 ({error})") from error


def working_directory() -> str:
    try:
        return os.getcwd()
    except FileNotFoundError:
        raise UnavailableError("The working directory no longer exists") from None
