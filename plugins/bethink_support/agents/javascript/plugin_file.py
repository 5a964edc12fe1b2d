"""For the agents that take a JavaScript plugin in place of hooks."""

import json

from bethink_support.agents.contract import MARK, OwnFile

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from bethink_support.agents.machine import Launch


def plugin_file(agent: str, folder: "Path", launch: "Launch") -> OwnFile:
    """The agent's script is in this folder, under its name, and runs the hook through `hook.js`."""
    from importlib.resources import files

    values = json.dumps({"hook": launch.hook, "variables": launch.variables})
    heading = f"// {MARK}, which replaces any change to it."
    scripts = (files(__package__) / f"{name}.js" for name in ("hook", agent))
    parts = [heading, f"const LAUNCH = {values};\n", *(s.read_text("utf-8") for s in scripts)]

    return OwnFile(folder / "bethink.js", "\n".join(parts))
