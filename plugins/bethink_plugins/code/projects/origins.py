"""A repository's origin, in a form that is the same for all of its clones."""

import os
import re
from functools import partial
from pathlib import Path

from bethink_plugins.code.projects.birth import birth_of
from bethink_support.caches import memoize
from bethink_support.git import Location, NoGitError, locate, read_text, run_git, storable

_URL = re.compile(r"\w[\w+.-]*://(?:[^/]*@)?+([^/:]++)(?::\d+)?/++([^?#]*+).*")
_SCP_STYLE = re.compile(r"(?:[^/@]*@)?([^/:]+):/*(?!/)(.+)")
_DNS_NAME = re.compile(r".+\.(?:[a-z]+|\d+)")
_LOCAL = "local:"
_MOST_HOPS = 5


def origin_of(location: Location, hops: int = _MOST_HOPS) -> str | None:
    """A clone of a folder has that folder's origin. None if it cannot be told at present."""
    common = location.common_dir
    try:
        url = _remote_url(common / "config", change_stamp(common / "config"))
    except NoGitError:
        return None

    if not url:
        return _local(common)
    if remote := normalise_remote(url):
        return remote

    base = common.parent if common.name == ".git" else common
    source = Path(os.path.realpath(base / os.path.expanduser(url.removeprefix("file://"))))
    cloned = locate(source.parent if source.name == ".git" else source)

    if cloned.git_dir and source in (cloned.root, cloned.git_dir):
        return origin_of(cloned, hops - 1) if hops else None

    # A bare repository stands for a server, whatever it was cloned from. So does a bundle.
    found = [path for path in (source, Path(f"{source}.git")) if os.path.exists(path)]
    if found:
        return _local(found[0])

    # Either the folder that it was cloned from has moved, or it has been pointed elsewhere.
    cloned_from = read_text(common / "logs/HEAD").partition("\n")[0].partition("clone: from ")[2]
    is_unchanged = cloned_from.removesuffix(".git") == url.removesuffix(".git")
    return None if is_unchanged else _LOCAL + storable(str(source))


def normalise_remote(url: str) -> str | None:
    """`host/path`, without credentials. None for a local folder."""
    if url.startswith("file:") or not (found := _URL.fullmatch(url) or _SCP_STYLE.fullmatch(url)):
        return None

    return f"{found[1]}/{found[2].rstrip('/').removesuffix('.git')}".lower()


def is_remote(origin: str | None) -> bool:
    return bool(origin) and not str(origin).startswith(_LOCAL)


def is_path(origin: str | None) -> bool:
    """A local repository is known by its birth, and by its path only where that cannot be read."""
    return str(origin).startswith(f"{_LOCAL}/")


def same_origin(one: str | None, other: str | None) -> bool:
    """An SSH alias, such as `github-work`, may stand for any real host."""
    if not (one and other):
        return False
    if one == other or not (is_remote(one) and is_remote(other)):
        return one == other

    hosts, _, paths = zip(one.partition("/"), other.partition("/"), strict=True)
    return paths[0] == paths[1] and sum(bool(_DNS_NAME.fullmatch(host)) for host in hosts) == 1


def change_stamp(*paths: Path) -> tuple[int, ...]:
    """Of files that git replaces when it changes them."""
    stats = [path.stat() for path in paths if os.path.exists(path)]
    return tuple(part for stat in stats for part in (stat.st_ctime_ns, stat.st_ino, stat.st_size))


def _local(repository: Path) -> str:
    return _LOCAL + (birth_of(repository) or storable(str(repository)))


@partial(memoize, size=1024)
def _remote_url(config: Path, stamp: tuple[int, ...]) -> str:
    """By the file's name, as git reads no config of a repository that it does not trust."""
    arguments = ["config", "--file", str(config), "-z", "--get-regexp", r"^remote\..*\.url$"]
    output = os.fsdecode(run_git(Path(config.anchor), *arguments, ok=(0, 1)))
    remotes = {key: url for key, _, url in (row.partition("\n") for row in output.split("\0"))}
    return remotes.get("remote.origin.url") or next(iter(remotes.values()))
