"""Reads a prompt as a reply: whether it turns the last answer down, or takes one of its options."""

import re

from bethink.contracts.distilling import Exchange
from bethink_support.agents.conversation import is_question, is_request, subject_of
from bethink_support.agents.options import is_recommendation, options_in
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
    r"(?:(?:absolutely|definitely|certainly|please|god|hell|but) )?"
    r"(?:no+|nope|nah|not|nein|non(?![\w-])|n\u00e3o|nee|nie|\u043d\u0435\u0442)\b"
    r"(?! (?:problem|worries|rush|bad|need|idea|further|errors|more changes|sure|now|yet|only))"
    r"(?!\W+(?:(?:i think )?(?:that|it|this)(?:'?s| is) (?:fine|ok|okay|good|(?:all|it)(?! \w))"
    r"|all good|(?:keep|leave) it\W*$))"
    r"|\u4e0d[\u5bf9\u5c0d\u8981\u884c\u662f]|\u3044\u3044\u3048|\u9055\u3046|\uc544\ub2c8",
    re.IGNORECASE,
)
# Agreement with a part of the answer, and then the objection.
_YES_BUT = re.compile(
    r"(?:[^.!?\n]{0,50}\b(?:is|are|'s|looks?) (?:right|fine|good|correct|close|ok|okay)\b"
    r"[^?\n]{0,120}?"
    r"|(?:right|fine|correct|close|almost|yes|sure|agreed)\b[^.?\n]{0,40}?)"
    r"\b(?:but|however|except)\b(?! (?:please )?(?:also|add|first|i(?:'m| was) \w+(?:ing|ous)))",
    re.IGNORECASE,
)
# These turn an answer down whatever else is said.
_VERDICT = re.compile(
    r"(?:wrong|instead(?! of)|scratch that|on second thought|rejected|terrible|bad idea"
    r"|(?:please )?(?:stop|wait|revert|undo|roll ?back|never ?mind)(?:\W*$|\W+no\b)"
    r"|(?:try|do it) (?:again|properly|right|something else|another|a different)|i disagree)"
    r"|[^.!?\n]{0,60}\b(?:(?:that|this|it)(?:'?s| is| was) (?:just |too |still )?(?:wrong|incorrect"
    r"|worse|hacky|overkill|not (?:it|right|what|the|how|a fix|going to|gonna|acceptable)"
    r"|an? (?:\w+ )?(?:hack|bad|mistake|workaround|band-?aid|kludge))"
    r"|(?:that|this|it) (?:broke|breaks|made it worse|(?:just |only )(?:hides|masks|papers))"
    r"|(?:did|does|wo)(?:n'?t| not) (?:work|help|fix|fly|scale)|same error|(?:fails|failing) again"
    r"|still (?:fail|broke|crash|happen|flak|hang|get|see|wrong|the same|does)(?!.*unrelated)"
    r"|i (?:said(?! thank)|told you|asked (?:you|for))|you misunderstood|i'?d rather|dead end"
    r"|(?<!we can )(?:revert|undo|roll back|abandon|scrap|drop) (?:that|this|it|your"
    r"|the (?:last|change))\b"
    r"|(?:don'?t|not|never) (?:like|want|do) (?:that|this|it)\b(?! yet)|instead\b(?! of)"
    r"|i don'?t think .{0,40}(?:right|correct|good|work))",
    re.IGNORECASE,
)
# These do so only if what they are against is something that the answer brought in.
_AGAINST = re.compile(
    r"(?:^(?:please |let'?s |(?:can|could) you )?(?:remove|revert|undo|drop|scrap|replace|avoid"
    r"|stop|get rid of|take(?=.{1,40} out\b)|never(?! mind)|actually\b(?!\W+(?:also|add|that))"
    r"|why did you|(?:don'?t|do not)(?! (?:forget|worry|bother|commit|push|merge))"
    r"|(?:use|do|make|put|keep|try|go with) .{1,80}?(?:, not| instead of| rather than| without))"
    r"|\b(?:(?:we|you) (?:can'?t|cannot|don'?t|do not|never|should ?n[o']?t)(?! need)"
    r"|i don'?t (?:want|like)|prefer .{1,40} over))"
    r"\b(?P<after>[^,.;!?]{1,80})"
    r"|(?:^|(?<=[,;] ))(?P<before>[^,.;!?]{1,60}) (?:(?:is|are) (?:not (?:an? |the |ok|accept|good)"
    r"|(?:the )?wrong|too |overkill|an? (?:\w+ )?(?:hack|bad|mistake|band-?aid|kludge))"
    r"|(?:just |only )?(?:hides|masks|papers over)\b)",
    re.IGNORECASE,
)
# What an answer did is at its start, and so is a prompt's reaction.
_GIST = 1000
_REACTION = 3
_SHORT = 10

_ORDINALS = {"first": 1, "1st": 1, "former": 1, "second": 2, "2nd": 2, "third": 3, "3rd": 3}
_ORDINALS |= {"fourth": 4, "fifth": 5, "last": -1, "latter": -1, "one": 1, "two": 2, "three": 3}
_TAKING = r"(?:go(?:ing)? (?:with|for)|take|do|use|pick|choose|prefer|like|try|implement|want)"
_CHOICE = re.compile(
    r"(?:\boption\s*|\b(?:approach|alternative|plan|number) (?!(?-i:a) \w)"
    rf"|(?:^|\b{_TAKING} )#)(?P<labelled>\d|[a-e]|one|two|three)\b"
    rf"|(?:^|\b{_TAKING} )(?P<bare>\d|[a-e])(?=\s*(?:$|[,.!;:)-]|please|but|and|then|it is))"
    r"|(?:^(?!\w+, )|\b(?:the|your) )"
    r"(?P<ordinal>first|1st|former|second|2nd|third|3rd|fourth|fifth|last|latter)"
    r"(?= (?:one|option|approach|way|idea|suggestion|please|is|sounds)\b|\s*(?:$|[,.!;]))",
    re.IGNORECASE,
)
_NOT_BEFORE = re.compile(r"(?:\bnot|n't|\bnever|instead of|than|\bover)(?: \w+){0,2} ?$", re.I)
_NOT_AFTER = re.compile(
    r"(?: one| option)? (?:is too|is not|isn't|won't|would|doesn't|needs)", re.I
)
_SEVERAL = re.compile(
    r"(?:,| and| &| ?\+) ?(?:option )?(?:\d|[b-e])(?:\W*$|[,.;]| and| please)", re.I
)
_LONGEST_CHOICE = 12


def without_assent(prompt: str) -> str:
    """ "OK, now..." leads to a new topic as often as to more of the last one."""
    return _OPENING.sub("", prompt[:2000].replace("\u2019", "'"), count=1)


def is_reply(prompt: str) -> bool:
    said = without_assent(prompt)
    return bool(_REPLY.match(said) or _NO.match(said))


def rejects(prompt: str, before: Exchange) -> bool:
    said, answer = without_assent(prompt), before.answer.strip()
    in_part = _YES_BUT.match(said) and "?" not in said
    if not (answer and (_NO.match(said) or in_part or _objects(said, before))):
        return False

    # A no to "Shall I also add a test?" leaves the rest of the answer standing.
    *statements, last = sentences(answer)
    if not (statements and is_question(last) and _NO.match(said)):
        return True

    about, offered = subject_of(said), subject_of(last)
    return len(about & subject_of("".join(statements)) - offered) > len(about & offered)


def _objects(said: str, before: Exchange) -> bool:
    # To be against what the agent only asked about is to answer its question.
    asked = "".join(filter(is_question, sentences(before.answer)))
    brought_in = subject_of(before.answer[:_GIST]) - subject_of(before.prompt) - subject_of(asked)

    for place, sentence in enumerate(sentences(said)[:_REACTION]):
        against = (found["after"] or found["before"] for found in _AGAINST.finditer(sentence))
        # Further on, "it doesn't work" may be about anything.
        is_verdict = _VERDICT.match(sentence) and (not place or len(subject_of(said)) <= _SHORT)
        is_asked = is_question(sentence) and not (is_request(sentence) or place == 0)
        if not is_asked and (is_verdict or any(brought_in & subject_of(each) for each in against)):
            return True

    return False


def option_taken(prompt: str, answer: str, *, is_fresh: bool) -> int | None:
    """By its number or place, or if the answer has just come, by words that only one has."""
    if not (options := options_in(answer)):
        return None

    said = without_assent(prompt)
    if re.match(r"1[.)].*\n\s*2[.)]", said):  # it answers point by point
        return None

    for sentence in (each for each in sentences(said) if not is_question(each)):
        for found in _CHOICE.finditer(sentence):
            if _NOT_BEFORE.search(sentence[: found.start()]) or (found["bare"] and not is_fresh):
                continue
            if _SEVERAL.match(sentence, found.end()):
                return None
            if not _NOT_AFTER.match(sentence, found.end()):
                return _number(found[found.lastgroup or 0].lower(), len(options))

    return _option_named(said, options, answer) if is_fresh else None


def _number(word: str, count: int) -> int | None:
    number = _ORDINALS.get(word) or (int(word) if word.isdigit() else ord(word) - ord("a") + 1)
    return count if number == -1 else number if 1 <= number <= count else None


def _option_named(said: str, options: list[str], answer: str) -> int | None:
    is_choosing = re.match(r"(?i)(?:let'?s )?(?:go with|go for|take|pick)\b", said)
    asks = any(is_question(each) or is_recommendation(each) for each in sentences(answer))
    was_asked = asks and len(said.split()) <= _LONGEST_CHOICE
    if is_question(said) or _NO.match(said) or _VERDICT.match(said) or _AGAINST.match(said):
        return None

    about = subject_of(re.split(r"[,.;]\s", said)[0])
    named = [number for number, each in enumerate(options, 1) if about <= subject_of(each)]
    return named[0] if about and len(named) == 1 and (is_choosing or was_asked) else None
