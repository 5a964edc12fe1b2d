from typing import Annotated

from msgspec import Meta

from bethink import Settings
from bethink_support.files.path_patterns import check_patterns


class GuidanceSettings(Settings, frozen=True):
    # In the syntax of `.gitignore`.
    ignore: tuple[str, ...] = ()
    # For each working tree.
    max_bytes: Annotated[int, Meta(ge=0)] = 5_000_000
    max_files: Annotated[int, Meta(ge=0)] = 2000

    def __post_init__(self) -> None:
        check_patterns(self.ignore)
