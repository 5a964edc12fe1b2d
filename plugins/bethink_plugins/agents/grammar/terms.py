"""Reduces a wording to the terms that say what it is about."""

import re

from bethink_plugins.agents.grammar.vocabulary import any_of, pattern

_WORD = re.compile(r"[\w@](?:[\w'+#./-]{0,80}[\w+#])?")
_FILLER = pattern(
    any_of(r"""
    a about actually after again all also always an and any anymore are as at avoid be been being but by can cannot could did do
    does doing don'?t each ensure ever every everywhere fine for forget forward from future going got has have here i(?:'\w+)? if in
    instead into is it(?:'?s)? just keep let'?s like longer make may me more moving must my need needs never no not now of ok(?:ay)?
    on only onwards? or our please pls prefer project quit rather remember repo repository codebase rule said should(?:n'?t)? so
    stop sure than that the their them then there these they this those time to told us use used uses using want was
    we(?:'\w+)? were what when whenever will with would you(?:'\w+)? your allowed stick switch over
    """)
)
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|ies|(?<!s)s|y)$")
_SILENT = re.compile(r"(?<=[a-z]{3})e$|(?<=([bdgmnpt]))\1$")


def terms(text: str) -> frozenset[str]:
    """The stems of the words, without those that only make a sentence an order."""
    words = _WORD.findall(text.lower().replace("\u2019", "'"))
    return frozenset(
        _SILENT.sub("", _ENDING.sub("", word)) for word in words if not _FILLER.fullmatch(word)
    )


# ruff: noqa: E501
