"""Tells the words that name a topic from those that any talk about code is made of."""

import re

from bethink_support.agents.conversation import subject_of, terms_of
from bethink_support.terms import stem, telling_terms

_THINGS = frozenset(
    map(
        stem,
        """
        branch bug class command comment commit diff doc error example feature file folder function
        issue line logic merge message method module name note option output plan pr project repo
        request review rule task test text todo type value variable version
        """.split(),
    )
)
_ROUTINE = _THINGS | frozenset(
    map(
        stem,
        """
        adjust apply begin bump clean cleanup compare complete confirm continue correct create debug
        delete describe double edit ensure explain finish handle help implement improve include
        investigate list modify move open print proceed push put read redo refactor remove rename
        replace resolve revert rewrite show simplify start stop suggest summarize tell tidy tweak
        undo update verify write agree choose decide decision discuss remember settle
        approach chore detail fail failure feat feedback idea item misc part perf place point
        question reason result step stuff typo wip wording
        able above ahead already alright anyway bad below best better big break clear current
        different easy enough exist few fine happen hm hmm huh last later latest least left less
        lgtm little long lot main many minor miss nice nope nothing oh old otherwise possible
        previous probably proper real remain second sense several similar simple small soon sorry
        third three wait whole wonder wrong yep
        """.split(),
    )
)
# As in "this function", and the verb of "commit it".
_POINTED_AT = re.compile(
    r"\b(?:this|that|these|those|same)(?:\s+\w+){1,2}|\b\w+(?= (?:it\b|them\b|this\W*$|that\W*$))",
    re.IGNORECASE,
)
# Such as "Where do I work?", in which the commonest word is what is asked for.
_ABOUT_ONESELF = re.compile(
    r"\W*(?:what|where|when|which|who|how) (?:\w+ ){1,2}(?:i|my|we|our) "
    r"(?:(?!it\b|th)\w+\b\W*){1,3}",
    re.IGNORECASE,
)


def topic_of(text: str) -> frozenset[str]:
    """Empty for "Add modules" or "hm, wording"."""
    return frozenset(t for t in subject_of(text) - _ROUTINE if len(t) > 2 or not t.isdigit())


def topic_asked_for(query: str) -> frozenset[str]:
    """Empty for "refactor this function", but "how are branches named?" asks about branches."""
    topic = topic_of(query) or terms_of(_POINTED_AT.sub(" ", query)) & _THINGS
    if topic or not _ABOUT_ONESELF.fullmatch(query):
        return topic

    return frozenset(telling_terms(query))
