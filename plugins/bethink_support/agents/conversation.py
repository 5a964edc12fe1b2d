"""What plugins must read alike in a conversation: its subjects, chores and reversals."""

import math
import re
from collections.abc import Set
from functools import cache, lru_cache

from bethink_support.languages.detection import is_english
from bethink_support.languages.words import OF_ANY_CODE
from bethink_support.phrases import is_small_talk
from bethink_support.sentences import sentences
from bethink_support.terms import stem, telling_terms

_EMPTY = frozenset(
    map(
        stem,
        """
        actually add always another anything around ask back bit can't come concluded done else even
        every exactly find first get give go good great hey instead keep know let like look make
        maybe mean much need never new next off ok okay one only out over own please pretty quick
        rather really right same say see seem since something sound still sure take thank thing
        think through time try two under up use want way well without won't work yeah yes yet
        """.split(),
    )
)
# Words that any talk about code has, and that therefore tell no subject from another.
_OF_ANY_CODE = frozenset(
    map(stem, "call case change check code file fix function issue problem py run src test".split())
)
_READ = 4000

_CHORE = re.compile(
    r"\W*(?:(?:ok(?:ay)?|now|then|and|please|just|also|great|thanks|good|nice|looks good|lgtm|yes"
    r"|go ahead|(?:can|could) you|git|let'?s)\W+)*"
    r"(?:commit|push|pull|stage|stash|amend|rebase|merge|squash|lint|format|ship it|git \w+"
    r"|(?:open|create|make|write) (?:a|the) (?:commit|pr|pull request)"
    r"|(?:show (?:me )?the )?(?:status|diff)\W*$"
    r"|(?:re-?)?run (?:all )?(?:of )?(?:the )?(?:\w*tests?|suite|linter|lint|formatter|build))"
    r"(?:\W+(?:it|this|that|these|them|the|all|everything|changes?|work|and|then|push|commit|to"
    r"|again|now|please|thanks|for|me|up|origin|main|master|branch|what|we|have|so|far|too|a|with"
    r"|good|short|message|open|create|pr|pull|request|run|tests?|lint|code|into|feature))*\W*",
    re.IGNORECASE,
)
_WE = r"(?:we|i|you)"
_WHERE_WERE_WE = re.compile(
    r"(?:\W*(?:ok(?:ay)?|so|hi|hey|hello|(?:good )?morning|claude|alright|right|now|and|please"
    r"|let'?s|(?:can|could) (?:you|we)|(?:remind|tell) me(?: of)?|do you remember|i forg[eo]t)\b)*"
    r"\W*"
    rf"(?:(?:(?:continue|resume|carry on|pick (?:it |this |things )?up)(?: from)? )?"
    rf"where(?:'d| were| was| are| am| did| had| do)? (?:{_WE}|things)(?! work\b)"
    r"(?: (?:were|was|are|le(?:ave|ft)|stop|stopped|stand|g[eo]t|end|ended))?"
    rf"|what (?:(?:were|was|are|am|have) {_WE}|{_WE} (?:were|was|are))(?: been| last)?"
    r" (?:doing|working on|up to|in the middle of)"
    rf"|what (?:(?:did|have) {_WE} (?:do|done|get done|work on) (?:last|yesterday|so far|on \w+day)"
    rf"|was the last thing {_WE} (?:did|worked on)|remains)"
    r"|what(?:'?s| is) (?:still )?(?:left|next|remaining|open|to do|the (?:current )?status)"
    r"|(?:continue|resume|carry on|pick up) (?:from )?(?:yesterday|last)|catch me up"
    r"|(?:bring|get) me up to speed|(?:give me )?(?:a )?(?:quick )?(?:recap|status update)"
    r"|summari[sz]e (?:the |our )?(?:last|previous) session)"
    r"(?:\W+(?:at|off|up|to|do|things|it|this|that|with|of|on|in|the|our|work|project|here|now|again"
    r"|last|time|week|night|session|\w+day|morning|evening|before|lunch|weekend|exactly|please))*\W*",
    re.IGNORECASE,
)
_REVERSAL = re.compile(
    r"\b(?:instead|no longer|any ?more|after all|actually|on second thoughts?|scratch that"
    r"|chang\w+ (?:of plans?|(?:my|our) minds?|(?:it|that|this|the [\w -]{1,40}) to)|mistake"
    r"|(?:switch|mov|migrat)\w* (?:[\w-]+ ){0,5}(?:to|from|off|away)|replac\w+|revert\w*|revers\w+"
    r"|revis\w+|amend\w*|supersed\w+|undo|(?:roll\w*|go|going) back|drop\w*|abandon\w*|scrap\w*"
    r"|ditch\w*|rip\w* (?:\w+ )?out|swap\w*|stop using|rather than|get rid of"
    r"|was wrong|(?:did|does)(?:n'?t| not) work|new (?:rule|plan))\b",
    re.IGNORECASE,
)
_REQUEST = re.compile(r"\W*(?:can|could|would|will) (?:you|we)\b", re.IGNORECASE)
_PLEASANTRY = re.compile(
    r"\W*(?:let me know|feel free|happy to|hope th|see you|have a (?:good|great|nice)|good luck"
    r"|(?:you(?:'re| are) (?:\w+ )?(?:right|welcome)|(?:good|great) (?:catch|point|question|call)"
    r"|perfect|great|excellent|sure|sounds good)\W*$)",
    re.IGNORECASE,
)


def terms_of(text: str) -> frozenset[str]:
    """The stems of the words that mean something."""
    return _terms_of(text[:_READ])


@lru_cache(maxsize=2048)
def _terms_of(text: str) -> frozenset[str]:
    found = telling_terms(text)
    return frozenset(term for term in found if len(term) > 1 or not term.isascii()) - _EMPTY


def subject_of(text: str) -> frozenset[str]:
    return _subject_of(text[:_READ])


@lru_cache(maxsize=2048)
def _subject_of(text: str) -> frozenset[str]:
    subject = _terms_of(text) - _OF_ANY_CODE
    return subject if is_english(text) else subject - _of_any_code_in_other_languages()


@cache
def _of_any_code_in_other_languages() -> frozenset[str]:
    return frozenset(telling_terms(OF_ANY_CODE))


def likeness(one: Set[str], other: Set[str]) -> float:
    """The cosine of two subjects."""
    return len(one & other) / math.sqrt(len(one) * len(other) or 1)


def is_chore(prompt: str) -> bool:
    """Routine that says nothing about the work, such as "commit and push"."""
    return len(prompt) <= 100 and bool(_CHORE.fullmatch(prompt))


def says_nothing(prompt: str) -> bool:
    return is_small_talk(prompt) or is_chore(prompt) or asks_where_we_were(prompt)


def asks_where_we_were(prompt: str) -> bool:
    said = sentences(prompt.replace("\u2019", "'")) if len(prompt) <= 120 else []
    return any(map(_WHERE_WERE_WE.fullmatch, said))


def reverses_something(text: str) -> bool:
    return bool(_REVERSAL.search(text[:_READ].replace("\u2019", "'")))


def is_question(sentence: str) -> bool:
    return sentence.rstrip(" \n*_)\"'").endswith(("?", "\uff1f"))


def is_request(sentence: str) -> bool:
    """Such as "Could you rename it?", which is a question only in form."""
    return bool(_REQUEST.match(sentence))


def is_pleasantry(sentence: str) -> bool:
    """Of an agent's, such as "Let me know if you need more"."""
    return len(sentence) <= 120 and bool(_PLEASANTRY.match(sentence.replace("\u2019", "'")))
