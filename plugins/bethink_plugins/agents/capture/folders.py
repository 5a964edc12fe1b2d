"""Which checkout a hook's event belongs to, wherever the agent has gone since it was asked."""

import os
from pathlib import Path

from bethink_plugins.agents.capture.events import HookEvent, Turn
from bethink_support.git import holds_everything, locate


def folder_of(event: HookEvent, turn: Turn | None) -> Path:
    """`turn` is the open turn that the event is part of."""
    launched, cwd = (Path(os.path.realpath(path)) for path in (event.folder, event.cwd))
    asked = Path(turn.folder) if turn and turn.folder else None
    own = asked or (cwd if holds_everything(launched) else launched)

    if event.kind in ("file_read", "file_write") and event.paths:
        cwd = Path(os.path.realpath(cwd / event.paths[0])).parent
    elif turn and event.kind != "command_run" and any(s.kind == "file_write" for s in turn.steps):
        return own  # where its edits are

    # Another worktree of the same repository is the same project, with code of its own.
    there = locate(cwd)
    return there.root if there.is_another_worktree_of(locate(own)) else own
