"""The course of `bethink setup`: find the agents, show the changes, ask, and make them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import click

from bethink.errors import BethinkError, suggest
from bethink.home import Home
from bethink.hook_calls import blame
from bethink_adapters.cli.common import open_client
from bethink_adapters.cli.config_file import load
from bethink_adapters.cli.output import print_info, say, warn
from bethink_adapters.cli.progress import wait_until_indexed
from bethink_adapters.cli.project import index
from bethink_adapters.cli.setup import first_memories
from bethink_adapters.cli.setup.plan import Change, Connection, this_machine
from bethink_support.agents.catalog import agent_names, load_agent
from bethink_support.agents.contract import Agent

_Plan = tuple[Connection, list[Change]]


@dataclass
class Setup:
    home: Home
    yes: bool
    dry_run: bool
    remove: bool
    _failed: list[str] = field(default_factory=list)

    def run(self, name: str | None) -> None:
        if name is not None and name not in (names := agent_names()):
            raise click.UsageError(f"No agent is called {name}{suggest(name, names)}")
        if not self.remove:
            load(self.home)

        plans = self._plans(name)
        if self.dry_run:
            for change in (change for _, changes in plans for change in changes):
                say(change.difference())
        elif name or self.remove or self._agrees_to(plans):
            done = [plan for plan in plans if self._apply(plan[0])]
            if done and not self.remove:
                self._finish(done, with_offers=name is None)

        if self._failed:
            raise SystemExit(1)

    def _plans(self, name: str | None) -> list[_Plan]:
        plans = []

        for each in [name] if name else agent_names():
            with self._going_on_without(each):
                connection = Connection(load_agent(each), self.home)
                if name or self.remove or connection.agent.is_installed(this_machine()):
                    plans.append((connection, connection.changes(remove=self.remove)))

        if self.remove and not (self._failed or any(changes for _, changes in plans)):
            print_info(f"{name} is not connected" if name else "No agent is connected")
        elif not (plans or self._failed):
            raise click.ClickException(
                "No agent was found. To connect one all the same, run `bethink setup NAME`"
                f" with one of {', '.join(agent_names())}"
            )

        for connection, changes in plans:
            if not (changes or self.remove):
                print_info(f"{connection.agent.name} is connected already")

        return plans

    def _agrees_to(self, plans: list[_Plan]) -> bool:
        if not (waiting := [(connection, changes) for connection, changes in plans if changes]):
            return True

        for connection, changes in waiting:
            say(f"{connection.agent.title} ({connection.agent.name})", bold=True)
            for change in changes:
                say(
                    f"  {'create' if change.old is None else 'change'} {change.path}: {change.what}"
                )

        which = f"these {len(waiting)} agents" if len(waiting) > 1 else waiting[0][0].agent.title
        if (answer := self._ask(f"Connect {which}?")) is None:
            raise click.ClickException("No answer came, so nothing was changed. Add --yes to agree")
        if not answer:
            print_info("Nothing was changed. `bethink setup NAME` connects one agent.")

        return answer

    def _apply(self, connection: Connection) -> bool:
        with self._going_on_without(connection.agent.name):
            for change in connection.apply(remove=self.remove):
                print_info(f"{'Removed' if change.new is None else 'Wrote'} {change.path}")

        return connection.agent.name not in self._failed

    def _finish(self, plans: list[_Plan], *, with_offers: bool) -> None:
        client = open_client(background=True)
        if client.call("system.status")["embedder"]["state"] not in ("ready", "off"):
            print_info("Fetching the model, if it is not here yet")
        if reason := wait_until_indexed(client, backlog=False):
            warn([f"{reason}. Search is by keyword only until it is there."])

        agents = [connection.agent for connection, _ in plans]
        if with_offers:
            self._offer_first_memories(agents)

        for agent, (_, changes) in zip(agents, plans, strict=True):
            with self._going_on_without(agent.name):
                warn(f"{problem}. {advice}." for problem, advice in agent.left_out(this_machine()))
            if changes:
                print_info(f"Restart {agent.title}. {agent.next_step}".strip())

    def _offer_first_memories(self, agents: list[Agent]) -> None:
        for agent in agents:
            with self._going_on_without(agent.name):
                place = first_memories.transcripts_of(agent)
                if place and self._ask(f"Import {agent.title}'s old transcripts from {place}?"):
                    first_memories.import_transcripts(place)

        root = first_memories.repository_here()
        if root and self._ask(f"Index the files and commit messages of {root}?"):
            click.get_current_context().invoke(index, path=root)

    def _ask(self, question: str) -> bool | None:
        """None if nobody is there to answer."""
        try:
            return self.yes or click.confirm(question, default=True, err=True)
        except click.Abort as abort:
            if not isinstance(abort.__context__, EOFError):
                raise KeyboardInterrupt from None  # `blame` would take an Abort for a fault

            click.echo(err=True)
            return None

    @contextmanager
    def _going_on_without(self, name: str) -> Iterator[None]:
        """One agent's broken file need not keep the others from being connected."""
        try:
            with blame(name, "take part in the set-up"):
                yield
        except BethinkError as error:
            print_info(f"Error: {error}", fg="red")
            self._failed.append(name)
