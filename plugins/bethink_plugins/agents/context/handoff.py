"""The handoff: what was being worked on, what is done, and what is still to do."""

import re
from collections.abc import Iterator, Sequence

from bethink.contracts.rules import Rule
from bethink_plugins.agents.context.passages import Passage, Sentence
from bethink_plugins.agents.context.thread_text import Turn, without_rules
from bethink_support.agents.conversation import is_question, says_nothing, subject_of
from bethink_support.anchors import path_of
from bethink_support.sentences import is_code, sentences

_TASK = re.compile(
    r"\b(?:add|build|change|clean|convert|create|debug|delete|design|finish|fix|implement"
    r"|investigate|migrate|move|optimi[sz]e|plan|port|refactor|remove|rename|replace|rewrite"
    r"|set up|speed up|split|start|switch|update|upgrade|work on)\b|\w[_/]\w|`",
    re.IGNORECASE,
)
_ASKS = re.compile(
    r"\W*(?:what|why|how|which|where|when|who|is|are|does|did|explain|tell me|remind me)\b", re.I
)
_ASKS_FOR_WORK = re.compile(r"\W*(?:can|could|would|will) (?:you|we)\b", re.IGNORECASE)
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
    r"|\bhave(?:n't| not)\b|\bnext steps?\b|^\W*next\b|\b(?:is|are|comes?) next\b|\boutstanding\b"
    r"|\bfollow-?ups?\b|\btomorrow\b|\bnext (?:time|week|session)\b|\bon monday\b|\bunfinished\b",
    re.IGNORECASE,
)
_NOTHING_TO_DO = re.compile(r"\b(?:nothing|no \w+|none)\b[\w ]{0,20}(?:left|remain|to do)", re.I)
_LIST_ITEM = re.compile(r"\s*(?:[-*\u2022]|\d+[.)])\s")
_CLAUSE_END = re.compile(r"(?<=;)\s+")

_FILES_NAMED = 8
_SENTENCES_OF_A_TASK = 3
_SENTENCES_OF_AN_ANSWER = 3
# A later sentence with this share of an open item's terms reports it done.
_COVERED = 0.5


def is_work(thread: Sequence[Turn]) -> bool:
    """As against a question in passing."""
    return any(
        turn.actions or turn.decides or _is_task(turn.prompt) or any(_open_items(turn.answer))
        for turn in thread
    )


def is_off_topic(thread: Sequence[Turn]) -> bool:
    is_general = _GENERAL_KNOWLEDGE.search(thread[0].prompt) and not re.search(
        r"\w[_/]\w|\b(?:we|our|here|this)\b", thread[0].prompt
    )
    return bool(is_general) and not any(turn.actions for turn in thread)


def handoff(
    thread: Sequence[Turn], afterwards: Sequence[Turn], rules: Sequence[Rule]
) -> list[Passage]:
    """`afterwards` has the session's later turns, in which the user may say what comes next."""
    prompts = [without_rules(turn.prompt, rules) for turn in thread]
    asked = [text for text in prompts if subject_of(text) and not says_nothing(text)]
    to_do = _still_open([*thread, *afterwards])
    task, result = ("Working on", "Done") if is_work(thread) else ("Asked", "Concluded")
    passages = [Passage(task, _leading(asked[0] if asked else "", 9))]

    for turn, prompt in zip(thread, prompts, strict=True):
        if turn.chosen or (turn.decides and subject_of(prompt)):
            label = "Chosen" if turn.chosen else "User"
            passages.append(Passage(label, _leading(turn.chosen or prompt, 6)))

    standing = [turn for turn in thread if not (turn.is_turned_down or turn.option_taken)]
    # The answers to questions on the way report no work.
    worked = [turn for turn in standing if turn.actions or "?" not in turn.prompt] or standing[-1:]
    done = [
        Sentence(f"{text.strip()} ", 4 + 4 * (place + 1) / len(worked) - number)
        for place, turn in enumerate(worked)
        for number, text in enumerate(_reported(turn.answer)[:_SENTENCES_OF_AN_ANSWER])
    ]
    if not (thread[-1].answer or thread[-1].is_turned_down) and len(asked) > 1:
        to_do += sentences(asked[-1])[:_SENTENCES_OF_A_TASK] if prompts[-1] == asked[-1] else []

    files = list(dict.fromkeys(path_of(f) for turn in standing[::-1] for f in turn.memory.files))
    items = (_LIST_ITEM.sub("", text, count=1).strip() for text in dict.fromkeys(to_do))
    return [
        *passages,
        Passage(result, done),
        *(Passage("", [Sentence(fix, 3)]) for turn in standing for fix in turn.fixes),
        Passage("Changed", [Sentence(", ".join(files[:_FILES_NAMED]), 6)]),
        Passage("To do", [Sentence(f"{_as_sentence(text)} ", 8.5) for text in items]),
    ]


def without_results(passages: Sequence[Passage]) -> list[Passage]:
    """For work on another branch, where what was done does not hold in this checkout."""
    return [passages[0], passages[-1]]


def current_task(prompt: str) -> Passage:
    return Passage("Now working on", _leading(prompt, 10))


def _is_task(prompt: str) -> bool:
    said = sentences(prompt)[:_SENTENCES_OF_A_TASK]
    asks = any(
        (is_question(each) or _ASKS.match(each)) and not _ASKS_FOR_WORK.match(each) for each in said
    )
    return any(map(_TASK.match if asks else _TASK.search, said))


def _leading(text: str, worth: float) -> list[Sentence]:
    prose = [sentence for sentence in sentences(text) if not is_code(sentence)]
    return [Sentence(each, worth - 2 * n) for n, each in enumerate(prose[:_SENTENCES_OF_A_TASK])]


def _still_open(turns: Sequence[Turn]) -> list[str]:
    items: list[str] = []

    for turn in turns:
        if turn.is_turned_down or turn.option_taken:
            continue

        stated, done = list(_open_items(turn.answer)), subject_of(" ".join(_reported(turn.answer)))
        # A new account of what is left replaces the last one.
        if stated or _NOTHING_TO_DO.search(turn.answer):
            items = []

        about = [(item, subject_of(_TO_DO.sub("", item))) for item in items]
        items = [item for item, own in about if len(own & done) < _COVERED * len(own)] + stated
        if not turn.actions:
            items += (item for item in _open_items(turn.prompt) if subject_of(_TO_DO.sub("", item)))

    return items


def _open_items(text: str) -> Iterator[str]:
    return (clause for clause, is_open in _clauses(text) if is_open)


def _reported(answer: str) -> list[str]:
    return [clause for clause, is_open in _clauses(answer) if not is_open and subject_of(clause)]


def _clauses(text: str) -> Iterator[tuple[str, bool]]:
    """Each with whether it names work that is left. So do the items under "Still to do:"."""
    under_heading = False

    for sentence in sentences(text.replace("\u2019", "'")):
        if is_code(sentence) or is_question(sentence):
            continue

        is_heading = sentence.rstrip("* \n").endswith(":") or sentence.startswith("#")
        if is_heading:
            under_heading = _names_open_work(sentence)
        elif under_heading and _LIST_ITEM.match(sentence):
            yield sentence, True
        else:
            under_heading = under_heading and not sentence.endswith("\n\n")
            clauses = _CLAUSE_END.split(sentence)
            opens = next((n for n, each in enumerate(clauses) if _names_open_work(each)), None)
            parts = [(clauses[:opens], False), (clauses[opens:] if opens is not None else [], True)]
            yield from ((" ".join(part), is_open) for part, is_open in parts if part)


def _names_open_work(text: str) -> bool:
    return bool(_TO_DO.search(text)) and not _NOTHING_TO_DO.search(text)


def _as_sentence(text: str) -> str:
    text = re.sub(r"(?i)^\W*(?:still |left )?to[ -]?do\W*:\W*\s", "", text)
    return text if text.endswith((".", "!")) else f"{text}."
