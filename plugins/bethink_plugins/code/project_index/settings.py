from pathspec import GitIgnoreSpec

from bethink import Settings

_VENDORED = (
    "__pycache__ bower_components build dist env node_modules Pods site-packages target"
    " third_party vendor vendored _vendor venv"
)


class IndexSettings(Settings, frozen=True):
    # Both in the syntax of `.gitignore`.
    ignore: tuple[str, ...] = ()
    priority: tuple[str, ...] = ()
    skip_folders: tuple[str, ...] = tuple(_VENDORED.split())
    watch: bool = True

    def __post_init__(self) -> None:
        GitIgnoreSpec.from_lines([*self.ignore, *self.priority])
