"""Reads a thread: it marks what was overruled, and leaves out chores and withdrawn rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from bethink import Memory
from bethink.contracts.rules import Rule
from bethink_support.agents.conversation import (
    asks_where_we_were,
    is_chore,
    subject_of,
    terms_of,
)
from bethink_support.agents.options import options_in, untagged
from bethink_support.agents.thread_links import ThreadTurn
from bethink_support.agents.turns import parts_of_turn
from bethink_support.phrases import is_thanks
from bethink_support.sentences import sentences

# A sentence with this share of a rule's terms says that rule again.
_ECHO = 0.6
_STEP = re.compile(r"^(?=Failed:$|Changed: )", re.MULTILINE)
# No speaker can put words in another's mouth, as a line like one of our labels is indented.
_LIKE_A_LABEL = re.compile(
    r"^(?=(?:User(?:, earlier)?|Agent|Turned down|Corrected|(?:Not c|C)hosen|Later, .*|Earlier):)",
    re.M,
)


@dataclass
class Turn:
    memory: Memory
    prompt: str
    answer: str
    actions: str
    follows: str | None = None
    # The user turned the last answer down, or took one of its options.
    decides: bool = False
    chosen: str = ""
    # What the user later made of this turn's answer.
    is_turned_down: bool = False
    option_taken: int | None = None

    @property
    def opens(self) -> bool:
        return self.follows is None

    @property
    def stands(self) -> bool:
        """Its answer still holds. One that only offered options has had its use."""
        return not self.is_turned_down and bool(self.actions or not self.option_taken)

    @property
    def steps(self) -> list[str]:
        """Each failure with any fix, and the list of changed files."""
        return list(filter(None, _STEP.split(self.actions)))

    @property
    def fixes(self) -> list[str]:
        return [step for step in self.steps if "\nThen worked" in step]


def read_thread(thread: Sequence[ThreadTurn], rules: Sequence[Rule]) -> list[Turn]:
    turns = {each.memory.id: _read(each, rules) for each in thread}
    choosers: dict[str, Turn] = {}

    for each in thread:
        turn = turns[each.memory.id]
        if not (each.follows and (before := turns.get(each.follows))):
            continue

        before.is_turned_down |= each.rejects
        options = options_in(before.answer) if each.option else []
        if each.option and each.option <= len(options):
            if first_choice := choosers.get(each.follows):
                first_choice.chosen, first_choice.is_turned_down = "", True
            before.option_taken, turn.chosen = each.option, untagged(options[each.option - 1])
            choosers[each.follows] = turn

    return [turn for turn in turns.values() if not _is_aside(turn, rules)]


def without_rules(text: str, rules: Sequence[Rule]) -> str:
    if not rules:
        return text

    return "".join(s for s in sentences(text) if not any(_says(s, rule) for rule in rules)).strip()


def _says(sentence: str, rule: Rule) -> bool:
    words, terms, own = " ".join(sentence.split()), terms_of(sentence), terms_of(rule.content)
    if rule.content in words or (terms and words in rule.content):
        return True

    # One word in common is enough only if there is next to nothing else.
    shared = len(terms & own)
    return shared >= _ECHO * len(own) and shared >= min(max(len(terms) - 1, 1), 2)


def _read(turn: ThreadTurn, rules: Sequence[Rule]) -> Turn:
    memory, parts = turn.memory, parts_of_turn(turn.memory.content)
    stated_at = {rule.id: rule.stated_at for rule in rules}
    # The turn that replaces a rule may well name it.
    withdrawn = [
        rule
        for rule in rules
        if (rule.status == "dropped" and rule.session_id == memory.session_id)
        or (rule.replaced_by in stated_at and memory.timestamp < stated_at[rule.replaced_by])
    ]
    prompt, answer = (without_rules(text, withdrawn) for text in parts[:2])
    if parts.prompt and not subject_of(prompt) and prompt != parts.prompt:
        prompt, answer = "", answer if parts.actions else ""

    prompt, answer = (_LIKE_A_LABEL.sub(" ", text) for text in (prompt, answer))
    actions, decides = _LIKE_A_LABEL.sub(" ", parts.actions), bool(turn.rejects or turn.option)
    return Turn(memory, prompt, answer, actions, turn.follows, decides)


def _is_aside(turn: Turn, rules: Sequence[Rule]) -> bool:
    """A rule is given as one, so the turn that only states it adds nothing."""
    if turn.decides or turn.is_turned_down or turn.actions:
        return False
    if is_chore(turn.prompt) or asks_where_we_were(turn.prompt) or is_thanks(turn.prompt):
        return True

    own = [rule for rule in rules if rule.session_id == turn.memory.session_id]
    rest = without_rules(turn.prompt, own)
    return (rest != turn.prompt and not subject_of(rest)) or not (turn.prompt or turn.answer)
