"""Reads a prompt as a reply: whether it turns the last answer down, or takes one of its options."""

import re

from bethink_support.agents.conversation import is_question, options_in, subject_of
from bethink_support.sentences import sentences

_ASSENT = (
    r"ok(?:ay)?|alright|all right|great|good|nice|cool|perfect|thanks?(?: you)?|got it|i see"
    r"|makes sense|hm+|ah+|oh+|ugh|well|so|now|sorry"
)
_OPENING = re.compile(rf"(?:\W*(?:{_ASSENT})\b)*\W*", re.IGNORECASE)
_REPLY = re.compile(
    r"(?:yes|yep|yeah|yup|sure|right|exactly|correct|agreed|indeed|fine|close|almost|but|and|then"
    r"|also|only|just|except|because|both|neither|either|same|still|again|that|those|it|its|they"
    r"|this (?:is|was|works|one|looks)|why(?: not| did| is that|\W*$)|what (?:about|if)|how about"
    r"|do (?:it|that|both)|go (?:with|for|ahead)|sounds|one more|keep)\b",
    re.IGNORECASE,
)
_NO = re.compile(
    r"(?:(?:absolutely|definitely|certainly|please|god|hell) )?"
    r"(?:no+|nope|nah|not)\b(?! (?:problem|worries|rush|bad))",
    re.IGNORECASE,
)
# Agreement with a part of the answer, and then the objection.
_YES_BUT = re.compile(
    r"(?:[^.!?\n]{0,50}\b(?:right|fine|good|correct|close|ok|okay|almost|yes|sure|agreed)\b)"
    r"[^?\n]{0,120}?(?:[,.;-] |\b)(?:but|however|except)\b",
    re.IGNORECASE,
)
_OBJECTION = re.compile(
    r"(?:wait|wrong|actually|instead|stop|revert|undo|scratch that|never ?mind|on second thought"
    r"|(?:please )?(?:don'?t|do not|never)|we (?:can'?t|cannot|don'?t|never))\b"
    r"|[^.!?\n]{0,60}\b(?:(?:that|this|it)(?:'s| is| was) (?:wrong|incorrect|worse"
    r"|not (?:it|right|what|the|how|a fix)|a (?:hack|bad|mistake|workaround))"
    r"|(?:did|does|wo)(?:n'?t| not) (?:work|help|fix)|same error"
    r"|still (?:fail|broke|crash|happen|flak|hang|get|see|wrong|the same|does)"
    r"|(?:that|this|it) (?:broke|breaks|made it worse)|i (?:said|told you|asked (?:you|for))"
    r"|(?:revert|undo|roll back|abandon|scrap) (?:that|this|it|the)|drop (?:that|this|it)\b"
    r"|(?:don'?t|do not) (?:like|want|do) (?:that|this|it)|dead end|instead\b(?! of)|i'?d rather)",
    re.IGNORECASE,
)

_ORDINALS = {"first": 1, "1st": 1, "former": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3}
_ORDINALS |= {"fourth": 4, "fifth": 5, "last": -1, "latter": -1, "one": 1, "two": 2, "three": 3}
_TAKING = r"(?:go(?:ing)? (?:with|for)|take|do|use|pick|choose|prefer|like|try|implement|want)"
_CHOICE = re.compile(
    r"(?:\b(?:option|approach|alternative|plan|number)\s*|#)(?P<labelled>\d|[a-e]|one|two|three)\b"
    rf"|(?:^|\b{_TAKING} )(?P<bare>\d|[a-e])(?=\s*(?:$|[,.!;:)-]|please|but|and|then|it is))"
    r"|(?:^|\b(?:the|your) )"
    r"(?P<ordinal>first|1st|former|second|2nd|third|3rd|fourth|fifth|last|latter)"
    r"(?= (?:one|option|approach|way|idea|suggestion|please|is|sounds)\b|\s*(?:$|[,.!;]))",
    re.IGNORECASE,
)
_NOT_BEFORE = re.compile(r"(?:\bnot|n't|\bnever|instead of|than|\bover)(?: \w+){0,2} ?$", re.I)
_NOT_AFTER = re.compile(
    r"(?: one| option)? (?:is too|is not|isn't|won't|would|doesn't|needs)", re.I
)
_LONGEST_CHOICE = 12


def without_assent(prompt: str) -> str:
    """ "OK, now..." leads to a new topic as often as to more of the last one."""
    return _OPENING.sub("", prompt[:2000].replace("\u2019", "'"), count=1)


def is_reply(prompt: str) -> bool:
    said = without_assent(prompt)
    return bool(_REPLY.match(said) or _NO.match(said))


def rejects(prompt: str, answer: str) -> bool:
    said = without_assent(prompt)
    in_part = _YES_BUT.match(said) and "?" not in said
    if not (answer and (_NO.match(said) or _OBJECTION.match(said) or in_part)):
        return False

    # A no to "Shall I also add a test?" leaves the rest of the answer standing.
    *statements, last = sentences(answer)
    if not (statements and is_question(last) and _NO.match(said)):
        return True

    about, offered = subject_of(said), subject_of(last)
    return len(about & subject_of("".join(statements)) - offered) > len(about & offered)


def option_taken(prompt: str, answer: str, *, is_fresh: bool) -> int | None:
    """By its number or place, or if the answer has just come, by words that only one has."""
    if not (options := options_in(answer)):
        return None

    said = without_assent(prompt)
    for sentence in (each for each in sentences(said) if not is_question(each)):
        for found in _CHOICE.finditer(sentence):
            if _NOT_BEFORE.search(sentence[: found.start()]) or (found["bare"] and not is_fresh):
                continue
            if not _NOT_AFTER.match(sentence, found.end()):
                return _number(found[found.lastgroup or 0].lower(), len(options))

    return _option_named(said, options, answer) if is_fresh else None


def _number(word: str, count: int) -> int | None:
    number = _ORDINALS.get(word) or (int(word) if word.isdigit() else ord(word) - ord("a") + 1)
    return count if number == -1 else number if 1 <= number <= count else None


def _option_named(said: str, options: list[str], answer: str) -> int | None:
    is_choosing = re.match(r"(?i)(?:let'?s )?(?:go with|go for|take|pick)\b", said)
    was_asked = any(map(is_question, sentences(answer))) and len(said.split()) <= _LONGEST_CHOICE
    if is_question(said) or _NO.match(said) or _OBJECTION.match(said):
        return None

    about = subject_of(re.split(r"[,.;]\s", said)[0])
    named = [number for number, each in enumerate(options, 1) if about <= subject_of(each)]
    return named[0] if about and len(named) == 1 and (is_choosing or was_asked) else None
