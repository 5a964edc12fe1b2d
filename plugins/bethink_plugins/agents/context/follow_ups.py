"""Finds what to search for when a prompt, such as "fix it up", has no topic of its own."""

from collections.abc import Sequence

from bethink import Memory
from bethink_support.agents.conversation import is_chore
from bethink_support.agents.turns import parts_of_turn
from bethink_support.phrases import is_courtesy, is_refusal, is_small_talk, is_thanks
from bethink_support.topics import topic_asked_for, topic_of

_READ = 400


def has_a_topic(prompt: str) -> bool:
    return bool(topic_asked_for(prompt)) and not (is_small_talk(prompt) or is_thanks(prompt))


def goes_on_with_the_work(prompt: str) -> bool:
    ends_it = is_courtesy(prompt) or is_thanks(prompt) or is_refusal(prompt) or is_chore(prompt)
    return not (ends_it or topic_of(prompt))


def work_in_hand(turns: Sequence[Memory]) -> str:
    """From a session's latest turns, the newest first: the agent's last words, and the task."""
    for turn in turns:
        prompt, answer, _ = parts_of_turn(turn.content)
        text = f"{prompt[:_READ]}\n{answer[-_READ:]}".strip()
        if topic_of(text) and not is_chore(prompt):
            return text

    return ""
