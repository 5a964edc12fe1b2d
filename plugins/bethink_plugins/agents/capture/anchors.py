"""Has the code of a turn read as the turn ends."""

from datetime import UTC, datetime

from bethink import Caller, Host
from bethink.contracts.code import Anchored, Anchoring, EditedLine
from bethink_plugins.agents.capture.events import HookEvent, Turn
from bethink_plugins.agents.capture.scope import Scope
from bethink_plugins.agents.capture.summary import own_words
from bethink_support.anchors import path_of


def anchor_turn(host: Host, caller: Caller, event: HookEvent, turn: Turn | None) -> Anchored | None:
    """None if the event ends no turn. This runs git, so call it before opening a transaction."""
    is_answer = event.kind == "answer"
    is_interrupted = turn is not None and event.kind in ("prompt", "end")
    if not ((is_answer or is_interrupted) and host.provides(Anchoring)):
        return None

    edits = _edits_of(turn) if turn else {}
    ended_at = turn.ended_at if turn and is_interrupted else datetime.fromtimestamp(event.at, UTC)
    # A turn that edited is about its edits, whatever else it mentions on the way.
    text = host.filter_text(own_words(event.text)).text if is_answer and not edits else ""

    files, code = host.use(Anchoring).after_edits(caller, edits, text, ended_at)
    files = [file for file in files if host.use(Scope).allows(path_of(file))]
    if code:
        code.anchors = [anchor for anchor in code.anchors if anchor.target in files]

    return Anchored(files, code)


def _edits_of(turn: Turn) -> dict[str, list[EditedLine]]:
    edits: dict[str, list[EditedLine]] = {}

    for step in (step for step in turn.steps if step.kind == "file_write"):
        for path in step.paths:
            edits.setdefault(path, [])
        for edit in step.edits:
            edits[edit.path] += edit.lines

    return edits
