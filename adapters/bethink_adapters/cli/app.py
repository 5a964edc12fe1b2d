"""The command group. Commands import what they need when they run, so that --help is quick."""

import io
import sys
from typing import Any

import click

from bethink.errors import BethinkError
from bethink.version import VERSION
from bethink_adapters.cli import (
    backends,
    capture,
    chats,
    completion,
    config,
    curation,
    demo,
    doctor,
    editing,
    executions,
    freshness,
    maintenance,
    markdown,
    memories,
    notes,
    project,
    purge,
    rules,
    sessions,
    setup,
    sharing,
    system,
    tokens,
    transfer,
    user_hooks,
    why,
)
from bethink_adapters.cli.plugin_commands import plugin_commands
from bethink_adapters.formatting.text import safe

_SECTIONS = {
    "Memories": "demo remember recall list show edit mute unmute forget purge tui",
    "Code": "index check diff confirm share unshare files project",
    "Agents": "setup rule capture sessions why inject mcp",
    "Notes, chats and jobs": "note markdown chat run jobs hooks",
    "Care of the data": "doctor backup restore export import maintenance quarantine reindex move",
}


class _Group(click.Group):
    def get_command(self, context: click.Context, name: str) -> click.Command | None:
        return self.commands.get(name) or plugin_commands(context, self.commands).get(name)

    def list_commands(self, context: click.Context) -> list[str]:
        return sorted([*self.commands, *plugin_commands(context, self.commands)])

    def format_commands(self, context: click.Context, formatter: click.HelpFormatter) -> None:
        added = plugin_commands(context, self.commands)
        commands = {**self.commands, **added}

        sections = {title: names.split() for title, names in _SECTIONS.items()}
        sections["The server and its config"] = sorted(
            set(self.commands).difference(*sections.values())
        )
        if added:
            sections["From plugins"] = sorted(added)

        for title, names in sections.items():
            with formatter.section(title):
                formatter.write_dl([(n, commands[n].get_short_help_str(200)) for n in names])

    def invoke(self, context: click.Context) -> Any:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(errors="backslashreplace")  # a locale may lack a character

        try:
            return super().invoke(context)
        except BethinkError as error:
            raise click.ClickException(safe(str(error))) from error


@click.group(
    cls=_Group,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog='Example: bethink recall "how do we store money?"',
)
@click.version_option(VERSION, message="bethink %(version)s")
def bethink() -> None:
    """Local-first, long-term memory for AI agents."""


for command in (
    demo.demo,
    memories.remember,
    memories.recall,
    memories.show,
    curation.list_,
    editing.edit,
    curation.mute,
    curation.unmute,
    memories.forget,
    purge.purge,
    memories.inject,
    freshness.check,
    freshness.diff,
    freshness.confirm,
    sharing.share,
    sharing.unshare,
    project.index,
    project.files,
    project.project,
    notes.note,
    markdown.markdown,
    chats.chat,
    executions.run,
    executions.jobs,
    user_hooks.hooks,
    setup.setup,
    rules.rule,
    capture.capture,
    sessions.sessions,
    why.why,
    tokens.token,
    system.call,
    system.status,
    system.stop,
    transfer.export,
    transfer.import_,
    maintenance.backup,
    maintenance.restore,
    maintenance.maintenance,
    maintenance.quarantine,
    doctor.doctor,
    backends.reindex,
    backends.move,
    config.config,
    config.plugins,
    completion.completion,
):
    bethink.add_command(command)
