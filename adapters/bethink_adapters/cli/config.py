"""`bethink config` and `bethink plugins`. Neither opens the store."""

from typing import Any

import click

from bethink.errors import ConflictError
from bethink_adapters.cli.common import current_home, json_option
from bethink_adapters.cli.config_file import edited, load, write_checked
from bethink_adapters.cli.output import print_json, print_table, say

_TEMPLATE = """\
# Every key is optional. `bethink config` shows them all, with the values in force.

# storage = "sqlite"
# vectors = "sqlite-vec"
# embedder = "onnx"
# ranker = "contextual"
# shared = true
# enable = []
# disable = []

# [plugins.onnx]
# model = "Xenova/all-MiniLM-L6-v2"
"""


@click.group(invoke_without_command=True, epilog="Example: bethink config set shared false")
@json_option
@click.pass_context
def config(context: click.Context, as_json: bool) -> None:
    """Write, show and check the config. Alone, it shows it."""
    if context.invoked_subcommand is None:
        context.invoke(show, as_json=as_json)


@config.command(epilog="Example: bethink config show --json")
@json_option
def show(as_json: bool) -> None:
    """Print the config in force, with defaults and without secrets."""
    import tomlkit

    described = load(current_home()).describe_config()

    if as_json:
        print_json(described)
    else:
        say(tomlkit.dumps(_without_nulls(described)).rstrip())


@config.command(epilog="Example: bethink config check")
def check() -> None:
    """Load the config and its plugins, and report the first mistake."""
    home = current_home()
    load(home)
    say(f"{home.config_file} is valid" if home.config_file.exists() else "No file; defaults apply")


@config.command(epilog='Example: $EDITOR "$(bethink config path)"')
def path() -> None:
    """Print where the config file is."""
    say(str(current_home().config_file))


@config.command(epilog="Example: bethink config init")
def init() -> None:
    """Write a config file to start from."""
    home = current_home()
    if home.config_file.exists():
        raise ConflictError(f"{home.config_file} exists, and is left as it is")

    write_checked(home, _TEMPLATE)


@config.command("set", epilog="Example: bethink config set plugins.sqlite.fts false")
@click.argument("key")
@click.argument("value")
def set_value(key: str, value: str) -> None:
    """Set one KEY, keeping the file's comments. VALUE is TOML, or else a plain string."""
    home = current_home()
    write_checked(home, edited(home, {key: value}))


@click.command(epilog="Example: bethink plugins")
@json_option
def plugins(as_json: bool) -> None:
    """List the installed plugins, without loading any."""
    from bethink.loading import installed_plugins, load_config, selected_plugins

    home, installed = current_home(), installed_plugins()
    active = selected_plugins(load_config(home), home, set(installed))

    items = [
        {
            "name": name,
            "active": name in active,
            "package": f"{entry.dist.name} {entry.dist.version}" if entry.dist else entry.value,
        }
        for name in sorted(installed)
        for entry in installed[name]
    ]

    if as_json:
        print_json({"items": items, "next": None, "warnings": []})
    else:
        rows = [(i["name"], "on" if i["active"] else "off", i["package"]) for i in items]
        print_table(("name", "state", "package"), rows)


def _without_nulls(table: dict[str, Any]) -> dict[str, Any]:
    return {
        key: _without_nulls(value) if isinstance(value, dict) else value
        for key, value in table.items()
        if value is not None
    }
