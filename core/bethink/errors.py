"""The one error family. Each class has a stable `code` that survives every transport."""

from collections.abc import Iterable


class BethinkError(Exception):
    """Anything that Bethink reports on purpose. The message is meant for the user."""

    code = "internal"


class InvalidInputError(BethinkError):
    code = "invalid_input"


class NotFoundError(BethinkError):
    code = "not_found"


class ConflictError(BethinkError):
    code = "conflict"


class ForbiddenError(BethinkError):
    code = "forbidden"


class ConfigError(BethinkError):
    code = "config"


class PluginError(BethinkError):
    code = "plugin"


class StorageError(BethinkError):
    code = "storage"


class UnavailableError(BethinkError):
    """A model, server or database cannot answer now, and may later."""

    code = "unavailable"


class DeadlineError(BethinkError):
    code = "deadline"


def error_from_code(code: str, message: str) -> BethinkError:
    kinds = {kind.code: kind for kind in reversed(BethinkError.__subclasses__())}
    return kinds.get(code, BethinkError)(message)


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about a wrong name: its likely spelling, or else the choices."""
    from difflib import get_close_matches

    known = sorted(choices)
    if close := get_close_matches(word, known, n=1):
        return f"; did you mean {close[0]}?"

    return f"; choose from {', '.join(known)}" if known else ""
