"""Tells a home from others that share its database."""

import os

from bethink.home import Home
from bethink_support.files.atomic import write_atomically
from bethink_support.files.locks import file_lock


def home_id(home: Home) -> str:
    """A random id, which stays when the home is moved."""
    file = home.path / "id"

    if not file.exists():
        with file_lock(home.path / "id.lock"):
            if not file.exists():
                write_atomically(file, os.urandom(8).hex().encode())

    return file.read_text().strip()
