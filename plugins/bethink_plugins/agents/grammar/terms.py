"""Reduces a wording to the terms that say what it is about."""

import re

from bethink_plugins.agents.grammar.vocabulary import cue, words

_WORD = re.compile(r"[\w@](?:[\w'+#./-]{0,80}[\w+#])?")
_FILLER = cue(
    words(r"""
    a about actually again all allowed also always an and anymore are as at avoid be been being
    but by can cannot codebase could did do does doing don'?t each emphasi[sz]e ensure entirely ever
    every everywhere fine for forget forward from future going got has have here i(?:'\w+)? if
    importance important in instead into is it(?:'?s)? just keep let'?s like longer make may me more
    moving must my needs? never no not now of ok okay on only onwards? or our over please pls prefer
    projects? quit rather refrain remember repo repository rules? said should(?:n'?t)? so stick stop
    stress sure switch than that the their them then there these they this those times? to told us
    use[ds]? using want was we(?:'\w+)? were what when whenever will with would you(?:'\w+)? your
    """)
)
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|ies|(?<!s)s|y)$")
_SILENT = re.compile(r"(?<=[a-z]{3})e$|(?<=([bdgmnpt]))\1$")


def terms(text: str) -> frozenset[str]:
    """The stems of the words, without those that only make a sentence an order."""
    found = _WORD.findall(text.lower().replace("\u2019", "'").replace(" any ", " "))
    return frozenset(
        _SILENT.sub("", _ENDING.sub("", word)) for word in found if not _FILLER.fullmatch(word)
    )
