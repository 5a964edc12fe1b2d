"""Tells the words that name a topic from those that any talk about code is made of."""

from bethink_support.agents.conversation import subject_of
from bethink_support.terms import stem

_ROUTINE = frozenset(
    map(
        stem,
        """
        adjust apply begin bump clean cleanup commit compare complete confirm continue correct
        create debug delete describe double edit ensure explain finish handle help implement
        implementation improve include investigate list merge modify move open print proceed push
        put read redo refactor remove rename replace resolve revert review rewrite show simplify
        start stop suggest summarize tell tidy tweak undo update verify write
        approach branch bug chore class command comment detail diff doc docs error example fail
        failure feat feature feedback fine folder idea item line logic message method misc module
        name note option output part perf place plan point pr project question reason repo request
        result step stuff task todo tests text type typo value variable version wip wording
        above able again ahead already alright anyway bad below best better big break clear current
        currently different easy enough exist few happen hm hmm huh last later latest
        least left less little long lot main many minor miss nice nothing oh old otherwise possible
        previous probably proper properly real remain second several similar simple small soon
        sorry third three wait whole wonder wrong yep nope
        """.split(),
    )
)


def topic_of(text: str) -> frozenset[str]:
    """Empty for "fix it up", "refactor this function" or "Add modules"."""
    return frozenset(term for term in subject_of(text) - _ROUTINE if not term.isdigit())
