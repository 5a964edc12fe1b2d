from bethink import Settings
from bethink_support.files.path_patterns import check_patterns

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
        check_patterns([*self.ignore, *self.priority])
