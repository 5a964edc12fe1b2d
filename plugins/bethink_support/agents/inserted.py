"""Takes out of a prompt or an answer what a program has put there."""

import re
from bisect import bisect_left

from bethink.contracts.context import BLOCK_TAG, HEADING, RULES_HEADING, RULES_TAG

# Text that Bethink, the agent's own program or another agent put into the conversation.
_INSERTED_TAGS = (
    f"{BLOCK_TAG} {RULES_TAG} hook_context session_context environment_context system-reminder"
    " state_snapshot task-notification command-message local-command-stdout local-command-stderr"
    " local-command-caveat user-prompt-submit-hook ide_opened_file ide_selection ide_diagnostics"
    " bash-input bash-stdout bash-stderr bash-notification teammate-message cross-session-message"
    " agent-message agent-notification scheduled-task subagent_notification user_instructions"
    " user_shell_command turn_aborted hook_prompt codex_internal_context codex_delegation"
    " in-app-browser-context system_notification"
).split()
_OURS = rf"(?:{HEADING}|{RULES_HEADING})\s*"
_TAG = rf"({'|'.join(_INSERTED_TAGS)})"
_OPENING = re.compile(rf"(?:{_OURS})?(?:<|&lt;){_TAG}(?: (?:(?!&lt;)[^<>])*)?(?:>|&gt;)")
_CLOSING = re.compile(rf"(?:<|&lt;)/{_TAG}(?:>|&gt;)")
_CUT_SHORT = re.compile(
    rf"{_OURS}(?:<|&lt;)(?:{BLOCK_TAG}|{RULES_TAG}).*|\[Request interrupted by user[^\][]*\]",
    re.DOTALL,
)
# How Claude Code's transcript spells a slash command, which its hook gives as it was typed.
_COMMAND_TAG = re.compile(r"(?:(?<!\s)\s++)?</?command-(?:name|args)>\s*")
# Whole messages that no person wrote: a compaction's recap, or word from a machine.
_NOBODYS = re.compile(
    r"This session is being continued from a previous conversation"
    r"|Another language model started to solve this problem"
    r"|(?:Another Claude|A peer) session sent a message|Stop hook feedback:"
    r"|# AGENTS\.md instructions\b|Background execution update:|System: Please continue\."
    r"|You have not yet marked the task as complete using the task_complete tool\."
    r"|(?:<analysis>|<summary>).*</summary>$|/comp(?:act|ress)(?:\s|$)",
    re.DOTALL,
)


def strip_inserted(text: str) -> str:
    """The text without what programs inserted. Nothing is left of a compaction's recap."""
    text = _COMMAND_TAG.sub(" ", _CUT_SHORT.sub("", _without_blocks(text))).strip()
    return "" if _NOBODYS.match(text) else text


def _without_blocks(text: str) -> str:
    """Each runs from its tag to the next one that closes it. A tag that is never closed stays."""
    closings: dict[str, list[re.Match[str]]] = {}
    for closing in _CLOSING.finditer(text):
        closings.setdefault(closing[1], []).append(closing)

    kept, start = [], 0
    for opening in _OPENING.finditer(text):
        own = closings.get(opening[1], [])
        place = bisect_left(own, opening.end(), key=re.Match.start)

        if opening.start() >= start and place < len(own):
            kept.append(text[start : opening.start()])
            start = own[place].end()

    return "".join([*kept, text[start:]])
