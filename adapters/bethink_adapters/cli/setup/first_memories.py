"""What `bethink setup` offers to read, so that the first session has something to remember."""

import shlex
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import click

from bethink.home import working_directory
from bethink_adapters.cli.output import print_info, say
from bethink_adapters.cli.project import index
from bethink_adapters.cli.setup.plan import this_machine
from bethink_adapters.cli.transfer import import_in_steps
from bethink_adapters.formatting.text import counted
from bethink_support.agents.contract import Agent
from bethink_support.git import holds_everything, locate


def offers(agents: list[Agent]) -> Iterator[tuple[str, Callable[[], object]]]:
    """Each question, and what to do on a yes."""
    for agent in agents:
        place = agent.transcripts(this_machine())
        if place and (place.is_file() or any(path.is_file() for path in place.rglob("*"))):
            yield f"Import {agent.title}'s old transcripts from {place}?", partial(_import, place)

    here = locate(Path(working_directory()))
    if here.git_dir and not holds_everything(here.root):
        run = partial(click.get_current_context().invoke, index, path=here.root)
        yield f"Index the files and commit messages of {here.root}?", run


def _import(place: Path) -> None:
    total = import_in_steps({"path": str(place), "format": "transcript"})
    stored = counted(total["stored"], "memory", "memories")
    say(f"{place}: {stored} stored, {total['known']:,} known already")

    if total["skipped"] or total["warnings"]:
        command = f"bethink import --format transcript --dry-run {shlex.quote(str(place))}"
        print_info(f"Not all of it was stored. To see why, run: {command}")
