"""What `bethink setup` offers to read, so that the first session has something to remember."""

import shlex
from pathlib import Path

from bethink.errors import NotFoundError
from bethink.home import working_directory
from bethink_adapters.cli.output import print_info, say
from bethink_adapters.cli.setup.plan import this_machine
from bethink_adapters.cli.transfer import import_in_steps
from bethink_adapters.formatting.text import counted
from bethink_support.agents.contract import Agent
from bethink_support.git import holds_everything, locate


def transcripts_of(agent: Agent) -> Path | None:
    """None if there are none yet."""
    place = agent.transcripts(this_machine())
    return place if place and (place.is_file() or any(place.rglob("*.json*"))) else None


def import_transcripts(place: Path) -> None:
    try:
        total = import_in_steps({"path": str(place), "format": "transcript"})
    except NotFoundError as error:  # the folder holds only other files
        print_info(str(error))
        return

    stored = counted(total["stored"], "memory", "memories")
    say(f"{place}: {stored} stored, {total['known']:,} known already")

    if unread := [each for each in total["skipped"] if not each["onPurpose"]]:
        command = f"bethink import --format transcript --dry-run {shlex.quote(str(place))}"
        print_info(f"Skipped {counted(len(unread), 'file')}. To see why, run: {command}")


def repository_here() -> Path | None:
    here = locate(Path(working_directory()))
    return here.root if here.git_dir and not holds_everything(here.root) else None
