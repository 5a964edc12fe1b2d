"""Unwraps what the user typed from a client's prompt. A hook imports this, so it stays light."""

import json
import re

TYPE_CHECKING = False

if TYPE_CHECKING:
    from typing import Any

_REPLY_TAG = "send_user_message_question_reply>"


def codex_typed_text(prompt: str) -> str:
    """Without the editor's tabs and selection, and without the questions that it answers."""
    if prompt.lstrip().startswith("#") and "## My request" in prompt:
        prompt = re.split(r"(?m)^## My request(?: for Codex)?:", prompt)[-1]

    if not prompt.lstrip().startswith(f"<{_REPLY_TAG}"):
        return prompt

    replies, _, rest = prompt.partition(_REPLY_TAG)[2].partition(f"</{_REPLY_TAG}")
    try:
        return "\n".join(reply["answer"] for reply in json.loads(replies)) + rest
    except (ValueError, LookupError, TypeError):  # so the user typed the tag
        return prompt


def gemini_typed_text(prompt: str) -> str:
    """The prompt without what Gemini CLI adds: hooks' context, and the files that `@` names."""
    if prompt.startswith("<hook_context>"):
        prompt = prompt.partition("</hook_context>")[2] or prompt
    if hint := gemini_hint(prompt):
        return hint

    # The line that ends the files is not always there, and a file may hold it too.
    typed = prompt.partition("\n--- Content from referenced files ---")[0]
    if "@" not in typed:
        return prompt

    return typed.partition("\n<system_note>\nThe user has explicitly selected")[0]


def gemini_hint(prompt: str) -> str:
    """What the user typed while the agent was at work, if this is such a message."""
    heading, _, rest = prompt.partition(":\n<user_input>\n")
    is_a_hint = heading in ("User steering update", "User hints")
    return rest.rpartition("\n</user_input>")[0] if is_a_hint else ""


def worded_question(question: "dict[str, Any]") -> str:
    """One that an agent asks through a tool, with its options."""
    lines = [question.get("question") or question.get("header") or ""]

    for number, option in enumerate(question.get("options") or (), 1):
        parts = option["label"], option.get("description")
        lines.append(f"{number}. {': '.join(filter(None, parts))}")

    return "\n".join(lines)
