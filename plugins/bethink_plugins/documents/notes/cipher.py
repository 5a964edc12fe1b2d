"""Encrypts notes with Fernet, under a key that stays in a file."""

from __future__ import annotations

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bethink import StorageError, UnavailableError
from bethink_support.files import text_files
from bethink_support.files.atomic import write_atomically

if TYPE_CHECKING:
    from cryptography.fernet import Fernet


class LockedError(UnavailableError):
    """The key is missing or wrong."""


@dataclass(eq=False)
class Cipher:
    key_file: Path

    def create_key(self) -> None:
        from cryptography.fernet import Fernet

        try:
            write_atomically(self.key_file, Fernet.generate_key() + b"\n")
        except OSError as error:
            raise StorageError(f"Cannot write {self.key_file}: {error.strerror}") from error

    def key(self) -> str:
        self._fernet()  # a damaged key must not be handed out as a good copy
        return self._read_key()

    def _read_key(self) -> str:
        try:
            return text_files.read(self.key_file)[0].strip()
        except text_files.UnreadableError as error:
            raise LockedError(f"Cannot read the notes' key, {self.key_file}: {error}") from error

    def seal(self, data: bytes) -> bytes:
        return self._fernet().encrypt(data)

    def open(self, token: bytes) -> bytes:
        from cryptography.fernet import InvalidToken

        try:
            return self._fernet().decrypt(token)
        except InvalidToken:
            raise LockedError(
                f"The key in {self.key_file} does not open this note, or its text is damaged"
            ) from None

    def _fernet(self) -> Fernet:
        from cryptography.fernet import Fernet

        try:
            return Fernet(self._read_key())
        except ValueError:
            raise LockedError(f"{self.key_file} does not hold a key") from None
