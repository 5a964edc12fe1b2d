"""The handoff: what was being worked on, what is done, and what is still to do."""

import re
from collections.abc import Iterator, Sequence
from functools import lru_cache

from bethink.contracts.rules import Rule
from bethink_plugins.agents.context.passages import Passage, Sentence, unwrapped
from bethink_plugins.agents.context.thread_text import Turn, without_rules
from bethink_support.agents.conversation import (
    is_pleasantry,
    is_question,
    is_request,
    reverses_something,
    says_nothing,
    subject_of,
)
from bethink_support.agents.turns import parts_of_turn
from bethink_support.anchors import path_of
from bethink_support.sentences import is_code, sentences

_TASK = re.compile(
    r"\b(?:add|build|change|clean|convert|create|debug|delete|design|finish|fix|implement"
    r"|investigate|migrate|move|optimi[sz]e|plan|port|refactor|remove|rename|replace|rewrite"
    r"|set up|speed up|split|start|switch|update|upgrade|work on|continue)\b|\w[_/]\w|`",
    re.IGNORECASE,
)
_LEAD_IN = re.compile(
    r"^(?:\W|(?:ok(?:ay)?|now|please|let'?s|(?:i|we) (?:need|want)(?: you)? to|help me)\b)*", re.I
)
_ASKS = re.compile(
    r"\W*(?:what|why|how|which|where|when|who|is|are|does|did|explain|tell me|remind me)\b", re.I
)
_INVESTIGATES = re.compile(r"\W*(?:why|how should|look|review|check|find)\b", re.IGNORECASE)
_NAMES_A_FILE = re.compile(r"\w/[\w-]{1,80}\.[a-z]{1,4}\b")
_OURS = re.compile(r"\w[_/]\w|\b(?:we|our|here|this)\b", re.IGNORECASE)
_TRIVIAL = re.compile(
    r"\b(?:typos?|whitespace|reformat|formatting|lint(?:er|ing)?|gitignore|bump the version)\b",
    re.I,
)
_GENERAL_KNOWLEDGE = re.compile(
    r"\bhow (?:do|can|would) (?:i|you|one)\b|\bhow to\b|\bremind me\b|\bunrelated\b"
    r"|\b(?:shortcut|hotkey|key ?binding|keystroke|weather|joke|lunch|difference between)\b",
    re.IGNORECASE,
)
_TO_DO = re.compile(
    r"\bto-?dos?\b|\[ \]|\b(?:still|left|yet) to (?:do|be|\w+)\b|\b(?:is|are|'s) left\b|^\W*left\b"
    r"|\bstill (?:need|ha(?:ve|s) to|missing|open|pending|fail|use|broken)|^\W*remaining\b"
    r"|\bremain(?:s|ing)? (?:to|work|steps?|tasks?|items?|open|is|are)\b"
    r"|\b(?:only|what) (?:\S+ ){0,6}remains?\b"
    r"|\bnot (?:\w+ ){0,3}yet\b|n't (?:\w+ ){1,6}yet\b|\bnot (?:done|started|implemented)\b"
    r"|\b(?:i|we) have(?:n't| not) (?!changed|touched|modified|altered|seen|found)|n't get to\b"
    r"|\bnext steps?\b|^\W*next(?:[,:]| up| i\b| we\b)|\b(?:is|are|comes?) next\b|\boutstanding\b"
    r"|\bfollow-?ups?\b|\btomorrow\b(?!')|\bnext (?:time|week|session)\b|\bon monday\b"
    r"|\bunfinished\b|^\W*(?:pending|what's (?:left|next)|open items)\b",
    re.IGNORECASE,
)
_NOTHING_TO_DO = re.compile(r"\b(?:nothing|no \w+|none)\b[\w ]{0,20}(?:left|remain|to do)", re.I)
_LIST_ITEM = re.compile(r"\s*(?:[-*\u2022]|\d+[.)])\s(?:\[[ x]\] )?")
_HEADING = re.compile(r"#.*|\*\*[^*]+\*\*|.*:\**")
_CLAUSE_END = re.compile(r"(?<=;)\s+")

_UNANSWERED = "Finish this, as the session ended before its answer"

_FILES_NAMED = 8
_SENTENCES_OF_A_TASK = 3
_SENTENCES_OF_AN_ANSWER = 3
_LATEST = 4
_TURNS_OF_A_TO_DO = 30
# A later sentence with this share of an open item's terms reports it done.
_COVERED = 0.5


def is_work(thread: Sequence[Turn]) -> bool:
    """As against a question in passing."""
    return any(
        turn.actions
        or turn.decides
        or _is_task(turn.prompt)
        or (_NAMES_A_FILE.search(turn.answer) and _INVESTIGATES.match(turn.prompt))
        or (_OURS.search(turn.prompt) and any(_open_items(turn.answer)))
        for turn in thread
    )


def is_only_talk(thread: Sequence[Turn]) -> bool:
    """Nothing was done or ordered, and no list of what is left was made."""
    opening = sentences(thread[0].prompt)[:_SENTENCES_OF_A_TASK]
    is_ordered = any(_TASK.match(_LEAD_IN.sub("", each)) or is_request(each) for each in opening)
    items = (item for turn in thread[-_LATEST:] for item in _open_items(turn.answer))
    return not (is_ordered or any(t.actions for t in thread) or any(map(_LIST_ITEM.match, items)))


def is_trivial(thread: Sequence[Turn]) -> bool:
    return all(len(turn.prompt) <= 60 and _TRIVIAL.search(turn.prompt) for turn in thread)


def leaves_work(turn: str) -> bool:
    return any(_open_items(parts_of_turn(turn).answer))


def is_off_topic(thread: Sequence[Turn]) -> bool:
    is_general = _GENERAL_KNOWLEDGE.search(thread[0].prompt) and not _OURS.search(thread[0].prompt)
    return bool(is_general) and not any(turn.actions for turn in thread)


def handoff(
    thread: Sequence[Turn], afterwards: Sequence[Turn], rules: Sequence[Rule]
) -> list[Passage]:
    """`afterwards` has the later turns, which may report work done or say what comes next."""
    prompts = [without_rules(turn.prompt, rules) for turn in thread]
    asked = [text for text in prompts if subject_of(text) and not says_nothing(text)]
    to_do = _still_open(thread[-_TURNS_OF_A_TO_DO:], afterwards)
    task, result = ("Working on", "Done") if is_work(thread) else ("Asked", "Concluded")

    decisions = [
        Passage("Chosen" if turn.chosen else "User", _leading(turn.chosen or prompt, 6))
        for turn, prompt in zip(thread, prompts, strict=True)
        if turn.chosen or (turn.decides and subject_of(prompt))
    ]
    standing = [turn for turn in thread if turn.stands]
    # The answers to questions on the way report no work.
    worked = [turn for turn in standing if turn.actions or "?" not in turn.prompt] or standing[-1:]
    worked = worked[-_LATEST:]
    done = [
        Sentence(_as_sentence(text), 4 + 4 * (place + 1) / len(worked) - number)
        for place, turn in enumerate(worked)
        for number, text in enumerate(_reported(turn.answer)[:_SENTENCES_OF_AN_ANSWER])
    ]
    if not (thread[-1].answer or thread[-1].is_turned_down) and asked[-1:] == prompts[-1:]:
        to_do += sentences(asked[-1])[:_SENTENCES_OF_A_TASK] if asked[1:] else [_UNANSWERED]

    files = list(dict.fromkeys(path_of(f) for turn in standing[::-1] for f in turn.memory.files))
    items = dict.fromkeys(map(_as_sentence, to_do))
    return [
        Passage(task, _leading(asked[0] if asked else "", 9)),
        *decisions[-_LATEST:],
        Passage(result, done),
        *(Passage("", [Sentence(fix, 3)]) for turn in standing for fix in turn.fixes),
        Passage("Changed", [Sentence(", ".join(files[:_FILES_NAMED]), 6)]),
        Passage("To do", [Sentence(text, 8.5) for text in items]),
    ]


def without_results(passages: Sequence[Passage]) -> list[Passage]:
    """For work on another branch, where what was done does not hold in this checkout."""
    return [passages[0], passages[-1]]


def current_task(prompt: str) -> Passage:
    return Passage("Now working on", _leading(prompt, 10))


def _is_task(prompt: str) -> bool:
    said = sentences(prompt)[:_SENTENCES_OF_A_TASK]
    asks = any((is_question(each) or _ASKS.match(each)) and not is_request(each) for each in said)
    return any(map(_TASK.match if asks else _TASK.search, said))


def _leading(text: str, worth: float) -> list[Sentence]:
    prose = [sentence for sentence in unwrapped(text) if not is_code(sentence)]
    return [Sentence(each, worth - 2 * n) for n, each in enumerate(prose[:_SENTENCES_OF_A_TASK])]


def _still_open(thread: Sequence[Turn], afterwards: Sequence[Turn]) -> list[str]:
    items: list[str] = []

    for place, turn in enumerate([*thread, *afterwards]):
        if not turn.stands:
            continue

        is_own = place < len(thread)
        stated = list(_open_items(turn.answer)) if is_own else []
        # A new account of what is left replaces the last one.
        if stated or (is_own and _NOTHING_TO_DO.search(turn.answer)):
            items = []
        if not is_own and _ends(turn.prompt, thread[0].prompt):
            items = []
        if items and (is_own or turn.actions):
            done = subject_of(" ".join(_reported(turn.answer)))
            about = [(item, subject_of(_TO_DO.sub("", item))) for item in items]
            items = [item for item, own in about if len(own & done) < _COVERED * len(own)]

        items += stated
        if not turn.actions and turn.memory.session_id == thread[-1].memory.session_id:
            items += (item for item in _open_items(turn.prompt) if subject_of(_TO_DO.sub("", item)))

    return items


def _ends(prompt: str, task: str) -> bool:
    """Whether a later prompt has the task finished or given up."""
    is_final = reverses_something(prompt) or re.search(r"(?i)\b(?:finish|complete)\b", prompt)
    return bool(is_final) and len(subject_of(prompt) & subject_of(task)) >= 2


def _open_items(text: str) -> Iterator[str]:
    return (clause for clause, is_open in _clauses(text) if is_open)


def _reported(answer: str) -> list[str]:
    return [clause for clause, is_open in _clauses(answer) if not is_open and subject_of(clause)]


@lru_cache(maxsize=128)
def _clauses(text: str) -> list[tuple[str, bool]]:
    """Each with whether it names work that is left. So do the items under "Still to do:"."""
    found: list[tuple[str, bool]] = []
    under_heading = is_first = False

    for sentence in unwrapped(text.replace("\u2019", "'")):
        is_prose = not (is_code(sentence) or sentence.startswith(("|", "---")))
        if not is_prose or is_question(sentence) or is_pleasantry(sentence):
            continue

        if _HEADING.fullmatch(sentence.strip()):
            under_heading = is_first = _names_open_work(sentence)
        elif is_first or (under_heading and _LIST_ITEM.match(sentence)):
            is_first = False
            found.append((sentence, True))
        else:
            under_heading = under_heading and not sentence.endswith("\n\n")
            clauses = _CLAUSE_END.split(sentence)
            opens = next((n for n, each in enumerate(clauses) if _names_open_work(each)), None)
            parts = [(clauses[:opens], False), (clauses[opens:] if opens is not None else [], True)]
            found += ((" ".join(part), is_open) for part, is_open in parts if part)

    return found


def _names_open_work(text: str) -> bool:
    return bool(_TO_DO.search(text)) and not _NOTHING_TO_DO.search(text)


def _as_sentence(text: str) -> str:
    """For a line of running text, so without the marks of a list."""
    item = _LIST_ITEM.match(text)
    text = " ".join(text[item.end() if item else 0 :].split())
    text = re.sub(r"(?i)^\W*(?:still |left )?to[ -]?do[^\w:]*+:\W*\s", "", text).rstrip(";")
    return f"{text} " if text.endswith((".", "!", "?", "\u3002")) else f"{text}. "
