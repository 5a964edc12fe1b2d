"""Makes one memory of a turn: what was asked and concluded, what changed, and what fixed what."""

import re
from typing import Any, NamedTuple

from bethink.agent_events import only_looks
from bethink.contracts.context import BLOCK_TAG, HEADING
from bethink.phrases import error_signatures, is_courtesy, is_small_talk
from bethink_plugins.capture.events import Step, Turn

_LONGEST_PROMPT = 600
_LONGEST_ANSWER = 2400
_FILES_NAMED = 12
_FAILURES_TOLD = 3
_STEPS_OF_A_FIX = 3
# After "yes" or "go on", a shorter answer says nothing that the next session could use.
_SHORTEST_LONE_ANSWER = 200

# Text that Bethink or the agent's own program put into the conversation.
_INSERTED_TAGS = (
    f"{BLOCK_TAG} hook_context session_context environment_context system-reminder state_snapshot"
    " task-notification command-name command-message local-command-stdout local-command-caveat"
    " user-prompt-submit-hook ide_opened_file ide_selection bash-input bash-stdout bash-stderr"
).split()
_INSERTED = re.compile(
    rf"(?:{HEADING}\s*)?(?:<|&lt;)({'|'.join(_INSERTED_TAGS)})(?:>|&gt;)"
    r".*?(?:(?:<|&lt;)/\1(?:>|&gt;)|\Z)"
    r"|</?command-args>|\[Request interrupted by user[^\]]*\]",
    re.DOTALL,
)
_RECAPS = (
    "This session is being continued from a previous conversation",
    "Another language model started to solve this problem",
    "<summary>",
    "/compact",
    "/compress",
)


class Failure(NamedTuple):
    step: Step
    # What came between it and the command that worked, and that command. Empty if none did.
    fix: list[Step]


def own_words(text: str) -> str:
    """Without what was inserted. Nothing is left of a compaction's recap."""
    text = _INSERTED.sub("", text).strip()
    return "" if text.startswith(_RECAPS) else text


def summarise(turn: Turn) -> dict[str, Any] | None:
    """Fields for `memory.capture`, or None if the turn taught nothing."""
    prompt, answer = own_words(turn.prompt or ""), own_words(turn.answer)
    changed = _changed_files(turn.steps)
    failures = _failures(turn.steps)
    fixed = [failure for failure in failures if failure.fix]

    if not (changed or fixed or _says_something(prompt, answer)):
        return None

    parts = [
        "" if is_small_talk(prompt) else f"Asked: {_shortened(prompt, _LONGEST_PROMPT)}",
        *map(_told, fixed),
        answer and f"Concluded: {_shortened(answer, _LONGEST_ANSWER)}",
        changed and f"Changed: {_listed(changed)}",
        *(_told(failure) for failure in failures if not failure.fix),
    ]
    signatures = [s for failure in fixed for s in error_signatures(failure.step.error)]

    return {
        "eventType": "turn",
        "content": "\n".join(part for part in parts if part),
        "files": changed[:100],
        "metadata": {"fixedErrors": signatures} if signatures else {},
    }


def _says_something(prompt: str, answer: str) -> bool:
    if is_courtesy(prompt):  # as is an empty one
        return False

    return len(answer) >= (_SHORTEST_LONE_ANSWER if is_small_talk(prompt) else 1)


def _changed_files(steps: list[Step]) -> list[str]:
    return list(dict.fromkeys(p for step in steps if step.kind == "file_write" for p in step.paths))


def _failures(steps: list[Step]) -> list[Failure]:
    """Each error once, at its last occurrence: what came after that is what fixed it."""
    acts = [step for step in steps if step.kind == "file_write" or not only_looks(step.text)]
    found: dict[tuple[str, ...], Failure] = {}

    for place, step in enumerate(acts):
        if step.failed and step.error:
            later = [other for other in acts[place + 1 :] if not other.failed]
            found[tuple(error_signatures(step.error))] = Failure(step, _fix_for(step, later))

    return sorted(found.values(), key=lambda failure: not failure.fix)[:_FAILURES_TOLD]


def _fix_for(failed: Step, later: list[Step]) -> list[Step]:
    """Up to the same command's success, or else to that of one that is mostly the same."""
    words = set(failed.text.split())

    def likeness(step: Step) -> float:
        theirs = set(step.text.split())
        return 2 * len(words & theirs) / (len(words) + len(theirs))

    for least in (1, 0.5):
        for place, step in enumerate(later):
            if step.kind == "command_run" and likeness(step) >= least:
                return later[: place + 1]

    return []


def _told(failure: Failure) -> str:
    told = f"Failed:\n{_fenced([failure.step])}\nwith: {failure.step.error}"
    if not failure.fix:
        return told

    commands = [step for step in failure.fix if step.kind == "command_run"][-_STEPS_OF_A_FIX:]
    edited = _changed_files(failure.fix)
    after = f", after changing {_listed(edited)}" if edited else ""

    return f"{told}\nThen worked{after}:\n{_fenced(commands)}"


def _fenced(commands: list[Step]) -> str:
    lines = "\n".join(step.text for step in commands)
    fence = "````" if "```" in lines else "```"
    return f"{fence}bash\n{lines}\n{fence}"


def _listed(files: list[str]) -> str:
    more = len(files) - _FILES_NAMED
    return ", ".join(files[:_FILES_NAMED]) + (f" and {more} more" if more > 0 else "")


def _shortened(text: str, limit: int) -> str:
    """The start and the end, where the point usually is. Each closes its own code fence."""
    if len(text) > limit:
        start, end = text[: limit * 2 // 3], text[-limit // 3 :]
        before_end = text[: -len(end)]
        closing = "\n```" if start.count("```") % 2 else ""
        opening = "```\n" if before_end.count("```") % 2 else ""
        text = f"{start}{closing}\n\u2026\n{opening}{end}"

    return f"\n{text}" if text.startswith("```") else text
