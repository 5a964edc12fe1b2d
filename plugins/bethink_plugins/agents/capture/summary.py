"""Makes one memory of a turn: what was asked and concluded, what changed, and what fixed what."""

import re
from itertools import chain
from typing import NamedTuple

from bethink import Capture
from bethink_plugins.agents.capture.events import Step, Turn
from bethink_support import phrases
from bethink_support.agents.error_causes import error_signatures
from bethink_support.agents.events import is_read_only
from bethink_support.agents.inserted import strip_inserted
from bethink_support.agents.turns import TURN_TYPE, labelled

_FILES_NAMED = 12
_FAILURES_DESCRIBED = 3
_STEPS_OF_A_FIX = 3
# After "yes" or "go on", a shorter answer says nothing that the next session could use.
SHORTEST_LONE_ANSWER = 80

_OUTPUT_FILTERS = re.compile(r" 2>&1|(?:\|\s*(?:tail|head|tee|grep|true)|;\s*echo)\b.*")
_SLASH_COMMAND = re.compile(r"/[\w:-]+(?:\s|$)")


class Failure(NamedTuple):
    step: Step
    # What came between it and the command that worked, and that command. Empty if none did.
    fix: list[Step]


def takes_up(turn: Turn, prompt: str) -> bool:
    """Whether a prompt only lets an unanswered turn go on, as "continue" or a machine's does."""
    is_waiting = not turn.answer and bool(strip_inserted(turn.prompt or ""))
    return is_waiting and (phrases.is_go_ahead(prompt) or not strip_inserted(prompt))


def summarise(turn: Turn) -> Capture | None:
    """The memory to store, or None if the turn taught nothing."""
    prompt, answer = strip_inserted(turn.prompt or ""), strip_inserted(turn.answer)
    changed = _changed_files(turn.steps)
    failures = _failures([*turn.lead_up, *turn.steps])
    fixed = [failure for failure in failures if failure.fix and failure.fix[-1] in turn.steps]
    unfixed = [failure for failure in failures if not failure.fix and failure.step in turn.steps]

    if not (changed or fixed or _is_informative(turn, prompt, answer)):
        return None

    parts = [
        prompt and labelled("Asked", prompt),
        *map(_describe_failure, fixed),
        answer and labelled("Concluded", answer),
        changed and labelled("Changed", _listed(changed)),
        *map(_describe_failure, unfixed),
    ]
    signatures = [s for failure in fixed for s in error_signatures(failure.step.error)]
    content = "\n".join(part for part in parts if part)
    metadata = {"fixedErrors": signatures} if signatures else {}

    return Capture(event_type=TURN_TYPE, content=content, files=changed[:100], metadata=metadata)


def _is_informative(turn: Turn, prompt: str, answer: str) -> bool:
    if turn.asks or (turn.interjected and prompt):
        return True

    # An agent also goes on by itself, as when a background task reports.
    unprompted = not turn.prompt or turn.prompt.startswith("<task-notification>")
    if phrases.is_courtesy(prompt) and not unprompted:  # an empty one is a courtesy too
        return False

    if phrases.is_refusal(prompt):
        return True
    if phrases.is_small_talk(prompt) or phrases.is_thanks(prompt):
        return len(answer) >= SHORTEST_LONE_ANSWER

    # A command that the model never answered, such as /model, was for the agent's program.
    return bool(answer) or not (turn.answer or _SLASH_COMMAND.match(prompt))


def _changed_files(steps: list[Step]) -> list[str]:
    return list(dict.fromkeys(p for step in steps if step.kind == "file_write" for p in step.paths))


def _failures(steps: list[Step]) -> list[Failure]:
    """Each error once, at its last occurrence: what came after that is what fixed it."""
    actions = [step for step in steps if step.kind == "file_write" or not is_read_only(step.text)]
    found: dict[tuple[str, ...], Failure] = {}

    for place, step in enumerate(actions):
        if step.failed and step.error:
            later = [other for other in actions[place + 1 :] if not other.failed]
            same = tuple(error_signatures(step.error) or [step.error])
            found[same] = Failure(step, _fix_for(step, later))

    return sorted(found.values(), key=lambda failure: not failure.fix)[:_FAILURES_DESCRIBED]


def _fix_for(failed: Step, later: list[Step]) -> list[Step]:
    """The steps until the command succeeded as it was, or with other flags or a launcher."""

    def gist(step: Step) -> list[str]:
        """Without flags, what filters its output, and the 3 of python3."""
        command = _OUTPUT_FILTERS.sub("", step.text)
        words = [word for word in command.split() if not word.startswith("-")]
        return [w.rstrip("0123456789.") if w.startswith(("py", "pip")) else w for w in words]

    commands = [(place, step) for place, step in enumerate(later) if step.kind == "command_run"]
    same = (place for place, step in commands if step.text == failed.text)
    varied = (place for place, step in commands if gist(step)[-len(gist(failed)) :] == gist(failed))

    return later[: next(chain(same, varied), -1) + 1]


def _describe_failure(failure: Failure) -> str:
    text = f"Failed:\n{_fenced([failure.step])}\nwith: {failure.step.error}"
    if not failure.fix:
        return text

    commands = [step for step in failure.fix if step.kind == "command_run"][-_STEPS_OF_A_FIX:]
    edited = _changed_files(failure.fix)
    after = f", after changing {_listed(edited)}" if edited else ""

    return f"{text}\nThen worked{after}:\n{_fenced(commands)}"


def _fenced(commands: list[Step]) -> str:
    lines = "\n".join(step.text for step in commands)
    fence = "````" if "```" in lines else "```"
    return f"{fence}bash\n{lines}\n{fence}"


def _listed(files: list[str]) -> str:
    more = len(files) - _FILES_NAMED
    return ", ".join(files[:_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")
