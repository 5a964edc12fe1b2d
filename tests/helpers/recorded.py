"""What real agents have sent and stored, with /project in place of their folder."""

import json
from pathlib import Path

from tests.helpers.agents import in_process
from tests.helpers.repositories import write

_FOLDER = Path(__file__).parents[1] / "adapters/agents/recorded"


def recorded(name, project):
    [file] = _FOLDER.glob(name)
    return file.read_text().replace("/project", str(project))


def replay(store, agent):
    """The payloads of the turn that `CART_MEMORY` sums up. Returns the context for each."""
    write(store.project, {"src/cart.py": "def total(cents):\n    return round(cents)\n"})
    lines = recorded(f"{agent}-*-payloads.jsonl", store.project).splitlines()
    return [in_process(store)(agent, json.loads(line)) for line in lines]


def launch_in(plugin):
    """The command and variables that `setup` has put into a JavaScript plugin."""
    return json.loads(plugin.read_text().partition("const LAUNCH = ")[2].partition(";\n")[0])
