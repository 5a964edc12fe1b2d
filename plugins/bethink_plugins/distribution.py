"""The plugins that Bethink runs with when the config does not choose. See `Distribution`."""

from msgspec.structs import replace

from bethink.config import Config
from bethink_support.logs import log_to_file

__all__ = ["OPTIONAL_AREAS", "default_plugins", "log_to_file", "with_backends"]

OPTIONAL_AREAS = {"execution": "executions"}

# Policies that are due run in this order, so a backup comes before anything expires.
_DEFAULT_PLUGINS = """
    system timekeeper scheduler purge projects memory redaction git project-index sharing guidance
    notes markdown chat
    sessions grammar rules distilling context capture
    hooks tokens metrics export import importers doctor
    maintenance backup rescore tiers expiry compress optimize reclaim
    server mcp tui
""".split()
# In a team, search is on the server, which has not got this machine's files.
_READ_LOCAL_FILES = ("markdown", "sharing", "guidance")


def with_backends(config: Config) -> Config:
    storage, vectors = config.storage or "sqlite", config.vectors

    if storage in ("sqlite-vec", "chroma"):  # short for SQLite with these vectors
        if vectors not in ("", storage):
            raise ValueError(
                f'storage = "{storage}" contradicts vectors = "{vectors}"; set storage = "sqlite"'
            )
        storage, vectors = "sqlite", storage

    return replace(
        config,
        storage=storage,
        vectors=vectors or ("pgvector" if storage == "postgres" else "sqlite-vec"),
        # In a team, nothing is searched on this machine.
        embedder="none" if _is_team(config) else config.embedder or "onnx",
        ranker=config.ranker or "contextual",
    )


def default_plugins(config: Config) -> list[str]:
    if _is_team(config):
        return [*(name for name in _DEFAULT_PLUGINS if name not in _READ_LOCAL_FILES), "team"]

    return list(_DEFAULT_PLUGINS)


def _is_team(config: Config) -> bool:
    return "team" in config.plugins and "team" not in config.disable
