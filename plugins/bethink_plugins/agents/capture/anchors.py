"""Anchors a turn's memory to the code as it is when the turn ends."""

from collections.abc import Callable
from dataclasses import dataclass

from bethink import Caller
from bethink.contracts.code import Anchored, Anchoring, EditedLine
from bethink.contracts.host import FilterText
from bethink_plugins.agents.capture.events import HookEvent, Turn
from bethink_plugins.agents.capture.scope import CaptureScope
from bethink_support.agents.inserted import strip_inserted
from bethink_support.anchors import path_of


@dataclass(eq=False)
class TurnAnchorer:
    anchoring: Callable[[], Anchoring]
    scope: CaptureScope
    filter_text: FilterText

    def anchor(self, caller: Caller, event: HookEvent, turn: Turn | None) -> Anchored | None:
        """None if the event ends no turn. It runs git, so call it outside a transaction."""
        is_answer = event.kind == "answer"
        is_interrupted = turn is not None and event.kind in ("prompt", "end")
        if not (is_answer or is_interrupted):
            return None

        edits = _edits_of(turn) if turn else {}
        ended_at = turn.ended_at if turn and is_interrupted else event.time
        # A turn that edited is about its edits, whatever else it mentions on the way.
        text = self.filter_text(strip_inserted(event.text)).text if is_answer and not edits else ""

        files, code = self.anchoring().after_edits(caller, edits, text, ended_at)
        files = [file for file in files if self.scope.allows(path_of(file))]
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
