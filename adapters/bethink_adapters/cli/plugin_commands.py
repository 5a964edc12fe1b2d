"""The commands that third-party plugins add through `bethink_commands`."""

from collections.abc import Collection

import click

from bethink.errors import BethinkError, PluginError
from bethink_adapters.cli.common import current_home, open_client
from bethink_adapters.cli.output import warn

_BUILT_IN_PACKAGES = ("bethink_plugins.", "bethink_adapters.")


def plugin_commands(context: click.Context, built_in: Collection[str]) -> dict[str, click.Command]:
    """A faulty config or plugin gives a warning, so that `--help` still works."""
    if "plugin_commands" not in context.meta:
        context.meta["plugin_commands"] = commands = dict[str, click.Command]()

        try:
            with context.scope(cleanup=False):
                declared = _declared()
        except BethinkError as error:
            declared = []
            warn([f"The plugins' commands are missing: {error}"])

        for command in declared:
            if command.name in built_in or command.name in commands:
                warn([f"A plugin's command is left out, as the name {command.name} is taken"])
            else:
                commands[str(command.name)] = command

    return dict(context.meta["plugin_commands"])


def _declared() -> list[click.Command]:
    home = current_home()
    if not (home.config_is_named or home.config_file.exists()):  # only a config enables one
        return []

    from bethink.loading import Plugins

    # The built-in plugins add none, and importing them would take most of a second.
    plugins = Plugins(home, only=lambda entry: not entry.module.startswith(_BUILT_IN_PACKAGES))
    commands = plugins.hooks.collect("bethink_commands", connect=open_client)

    for command in commands:
        if not isinstance(command, click.Command):
            raise PluginError(f"bethink_commands gave {command!r}, which is not a click command")

    return commands
