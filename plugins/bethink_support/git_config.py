"""The config that git is run with, in place of the repository's and the user's.

A config can name programs for git to run, and can reshape its output. Each version of git adds
settings of both kinds, so none is switched off by name: git sees only those that are listed here.
"""

import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

LIST_SETTINGS = ("config", "--list", "--show-scope", "-z")

# How the repository and its files are stored. None of these names a program.
_FROM_ANY_CONFIG = re.compile(
    rb"core\.(repositoryformatversion|autocrlf|eol|filemode|symlinks|ignorecase|precomposeunicode"
    rb"|trustctime|checkstat|excludesfile|attributesfile|sparsecheckout|sparsecheckoutcone)"
    rb"|index\.sparse"
    rb"|extensions\.(?!worktreeconfig$|partialclone$)\w+"
)
# Only its filter can tell whether a file of git-lfs has changed.
_FROM_THE_USERS_CONFIG = re.compile(rb"safe\.directory|filter\..+\.(clean|process)|lfs\..+")
_REPOSITORY_SCOPES = (b"local", b"worktree")

# All that git reads in a repository's common folder, but for its config and its hooks.
_DATA = ("objects", "refs", "packed-refs", "reftable", "logs", "info", "shallow", "worktrees")


@contextmanager
def restricted_config(common_dir: Path, listing: bytes) -> Iterator[dict[str, str]]:
    """Gives the variables that hold git to it, and also any git that the user's filter starts.

    `listing` is what `LIST_SETTINGS` printed. No option makes git skip a repository's config, so it
    is given another common folder, with links to the real one's data.
    """
    with tempfile.TemporaryDirectory(prefix="bethink-git-") as folder:
        for name in _DATA:
            os.symlink(common_dir.absolute() / name, Path(folder, name))

        config = Path(folder, "config")
        config.write_bytes(b"".join(_allowed_entries(listing)))

        # It is the global config too, as git takes `safe.directory` from no repository's.
        yield {
            "GIT_COMMON_DIR": folder,
            "GIT_CONFIG_GLOBAL": str(config),
            "GIT_CONFIG_NOSYSTEM": "1",
        }


def _allowed_entries(listing: bytes) -> Iterator[bytes]:
    fields = listing.split(b"\0")

    for scope, setting in zip(fields[::2], fields[1::2], strict=False):
        key, has_value, value = setting.partition(b"\n")
        is_the_users = scope not in _REPOSITORY_SCOPES

        if _FROM_ANY_CONFIG.fullmatch(key) or (
            is_the_users and _FROM_THE_USERS_CONFIG.fullmatch(key)
        ):
            yield _entry(key, value if has_value else b"true")


def _entry(key: bytes, value: bytes) -> bytes:
    section, _, rest = key.partition(b".")
    subsection, _, name = rest.rpartition(b".")
    header = section + b" " + _quoted(subsection) if subsection else section

    return b"[%s]\n%s = %s\n" % (header, name, _quoted(value))


def _quoted(text: bytes) -> bytes:
    return b'"%s"' % re.sub(rb'(["\\])', rb"\\\1", text).replace(b"\n", rb"\n")
