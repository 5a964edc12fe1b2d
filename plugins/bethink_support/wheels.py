"""The dependencies that an install lacks on a platform for which they have no wheel."""

from functools import cache
from importlib.util import find_spec

from bethink.errors import UnavailableError


def is_installed(module: str) -> bool:
    return find_spec(module) is not None


@cache
def has_parser() -> bool:
    """Asked for every source file."""
    return is_installed("ast_grep_py")


def require_wheel(module: str, missing_on: str, cure: str) -> None:
    if not is_installed(module):
        raise UnavailableError(
            f"{module} is not installed, as it has no wheel for {missing_on}. {cure}"
        )
