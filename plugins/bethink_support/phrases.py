"""What plugins must read alike: empty words and small talk."""

import re

STOP_WORDS = frozenset(
    """
    a about after again all also am an and any are as at be because been before being both but
    by can could did didn't do does doesn't doing don't during each for from had has have
    having he her here hers him his how i if in into is isn't it its just me might more most
    my no nor not now of on or other our ours she should so some such than that the their
    them then there these they this those to too us very was we were what when where whether
    which while who whom whose why will with would you your yours
    """.split()
)
_COURTESIES = frozenset(
    """
    hi hello hey hiya yo howdy good morning afternoon evening night day there how are you doing is
    it going what whats s up thanks thank thx ty cheers much so very lot great nice cool perfect
    awesome excellent job work well done bye goodbye see later tomorrow claude codex gemini again
    all for now that thats the help today hola hallo bonjour salut ciao gracias danke merci
    """.split()
)
_GO_AHEADS = frozenset(
    "ok okay yes yeah yep no nope sure please continue go on ahead do proceed next sounds".split()
)
_CLOSINGS = frozenset(
    """
    i we this was did everything need needed wanted exactly what just works worked helps helped
    helpful looks fixed makes sense got
    """.split()
)
_LONGEST_SMALL_TALK = 8
_LONGEST_QUESTION = 200
_ASKS_FOR_GUIDANCE = re.compile(
    r"\b(?:how (?:to|many|often|do|does|should|can|are|is)|(?:where|when) (?:do|does|should|can)"
    r"|(?:what|which) (?:\w++ ){0,3}(?:do|does|should)|what(?:['\u2019]s| is| are) (?:our"
    r"|the (?:\w++ )?(?:convention|guideline|policy|procedure|process|rule|step|way)s?))\b",
    re.IGNORECASE,
)


def is_courtesy(prompt: str) -> bool:
    """A greeting or thanks, and nothing else."""
    return _only(_COURTESIES, prompt)


def is_thanks(prompt: str) -> bool:
    """A courtesy with a few empty words after it, such as "thanks, that is all I needed"."""
    opening = re.match(r"(?:thank|hi|hello|hey|bye|cheers|great|perfect)", prompt.lower())
    return bool(opening) and "?" not in prompt and _only(_COURTESIES | _CLOSINGS, prompt)


def is_refusal(prompt: str) -> bool:
    """A no that gives no reason."""
    return is_small_talk(prompt) and bool(re.search(r"\b(?:no|nope)\b", prompt.lower()))


def is_go_ahead(prompt: str) -> bool:
    return is_small_talk(prompt) and not (is_courtesy(prompt) or is_refusal(prompt))


def is_small_talk(prompt: str) -> bool:
    """A courtesy, a go-ahead or a refusal: it names no subject."""
    return _only(_COURTESIES | _GO_AHEADS, prompt)


def asks_for_guidance(prompt: str) -> bool:
    """How something is done or what holds, as in "how do we tag a release"."""
    return len(prompt) <= _LONGEST_QUESTION and bool(_ASKS_FOR_GUIDANCE.search(prompt))


def _only(vocabulary: frozenset[str], prompt: str) -> bool:
    words = re.findall(r"\w+", prompt[:200].lower().replace("a lot", "lot"))
    return len(prompt) <= 200 and len(words) <= _LONGEST_SMALL_TALK and vocabulary.issuperset(words)
