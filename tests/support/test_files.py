"""The atomic writer and the locks."""

import stat

import pytest
from filelock import Timeout

from bethink_support.files.atomic import write_atomically
from bethink_support.files.locks import file_lock


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


def test_a_file_keeps_its_mode_and_its_link_unless_it_is_new_or_private(tmp_path):
    (link := tmp_path / "link").symlink_to(file := tmp_path / "file")

    write_atomically(link, b"new")
    assert mode_of(file) == 0o600

    file.chmod(0o644)
    write_atomically(link, [b"in ", b"pieces"])
    assert (link.is_symlink(), file.read_bytes(), mode_of(file)) == (True, b"in pieces", 0o644)

    write_atomically(link, b"secret", private=True)
    assert mode_of(file) == 0o600


def test_a_write_that_fails_or_is_called_off_leaves_the_old_file_and_no_draft(tmp_path):
    (file := tmp_path / "file").write_bytes(b"old")

    def failing():
        yield b"half"
        raise OSError("full")

    with pytest.raises(OSError, match="full"):
        write_atomically(file, failing())

    assert not write_atomically(file, b"new", lambda: False)
    assert (file.read_bytes(), list(tmp_path.iterdir())) == (b"old", [file])


def test_a_lock_is_private_and_has_one_holder(tmp_path):
    with file_lock(path := tmp_path / "a.lock"), pytest.raises(Timeout):
        file_lock(path, timeout=0).acquire()

    with file_lock(path, timeout=0):
        assert mode_of(path) == 0o600


def test_a_lock_does_not_bring_a_deleted_folder_back(tmp_path):
    with pytest.raises(FileNotFoundError), file_lock(tmp_path / "deleted/a.lock"):
        pass

    assert not (tmp_path / "deleted").exists()
