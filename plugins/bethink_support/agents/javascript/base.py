"""The base of the agents that take a JavaScript plugin in place of hooks."""

import json

from bethink_support.agents.claude_style import ClaudeStyleAgent
from bethink_support.agents.contract import MARK, OwnFile

TYPE_CHECKING = False

if TYPE_CHECKING:
    from pathlib import Path

    from bethink_support.agents.machine import Launch


class JavaScriptAgent(ClaudeStyleAgent):
    """Its script is in this folder, under its name, and runs the hook through `hook.js`."""

    def plugin(self, folder: "Path", launch: "Launch") -> OwnFile:
        from importlib.resources import files

        values = json.dumps({"hook": launch.hook, "variables": launch.variables})
        heading = f"// {MARK}, which replaces any change to it."
        scripts = (files(__package__) / f"{name}.js" for name in ("hook", self.name))
        parts = [heading, f"const LAUNCH = {values};\n", *(s.read_text("utf-8") for s in scripts)]

        return OwnFile(folder / "bethink.js", "\n".join(parts))
