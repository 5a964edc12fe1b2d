"""The files that git has seen renamed, in recent history and in the index."""

from bethink_plugins.code.git.repository.repository import Repository

# A file that was renamed before these is still found by its content.
_COMMITS_READ = 1000
_LOG = "log -z --format= --name-status --find-renames --ignore-missing --no-walk --diff-filter=R"


class Renames:
    def __init__(self, repository: Repository) -> None:
        self._repository = repository
        self._read_up_to: str | None = None
        self._committed: dict[str, str] = {}

    def later_names(self, path: str) -> list[str]:
        renames = self._all()
        names = [path]

        while (name := renames.get(names[-1])) and name not in names:
            names.append(name)

        return names[1:]

    def earlier_names(self, path: str) -> list[str]:
        renames = self._all()
        names = [path]

        for name in names:
            names += [old for old, new in renames.items() if new == name and old not in names]

        return names[1:]

    def _all(self) -> dict[str, str]:
        head, known = self._repository.head().commit, self._read_up_to

        if head and head != known:
            unread = [head, f"^{known}"] if known else [head]
            options = ("--ignore-missing", "--no-merges", f"--max-count={_COMMITS_READ}")
            commits = self._repository.run("rev-list", *options, *unread, "--").split() or [head]
            fields = self._repository.run(*_LOG.split(), "--stdin", stdin=commits).split("\0")
            newest_first = list(zip(fields[1::3], fields[2::3], strict=False))
            self._committed = self._committed | dict(reversed(newest_first))
            self._read_up_to = head

        return self._committed | self._repository.changes().renamed
