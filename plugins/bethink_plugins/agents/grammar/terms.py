"""Reduces a wording to the terms that say what it is about."""

import re

from bethink_plugins.agents.grammar.vocabulary import cue, phrases, words

_WORD = re.compile(r"[\w@](?:[\w'+#./-]{0,80}[\w+#])?")
_FILLER = cue(
    words(r"""
    a about actually again all allowed also always an and anymore are as at avoid be been being
    but by can cannot codebase could did do does doing don'?t each emphasi[sz]e ensure entirely ever
    every everywhere fine for forget forward from future going got has have here i(?:'\w+)? if
    importance important in instead into is it(?:'?s)? just keep let'?s like longer may me more
    moving must my needs? never no not now of ok okay on only onwards? or our over please pls prefer
    projects? quit rather refrain remember repo repository rules? said should(?:n'?t)? so stick stop
    stress switch(?:ed)? than that the their them then there these they this those times? to told us
    use[ds]? using want was we(?:'\w+)? were what when whenever will with would you(?:'\w+)? your
    """)
)
_ENDING = re.compile(r"(?<=[a-z]{3})(?:ing|ed|ies|(?<!s)s|y)$")
_SILENT = re.compile(r"(?<=[a-z]{3})e$|(?<=([bdgmnpt]))\1$")
# One word for each thing that goes by several.
_SYNONYMS = [
    (phrases(others), word)
    for word, others in {
        "annotation": "type (?:hints?|annotations?) | annotated?",
        "answer": "repl(?:y|ies) | respond",
        "argument": "args? | param(?:eter)?s?",
        "database": "dbs?",
        "dependency": "deps",
        "double quotes": "double-quote[ds]?",
        "folder": "dirs? | director(?:y|ies)",
        "function": "funcs?",
        "lint": "linters?",
        "pr": "prs | (?:pull|merge) requests?",
        "single quotes": "single-quote[ds]?",
        "variable": "vars",
        "": "any(?= ) | (?:make|be) sure | directly | consistently | strictly",
    }.items()
]


def terms(text: str) -> frozenset[str]:
    """The stems of the words, without those that only make a sentence an order."""
    text = text.lower().replace("\u2019", "'")
    for others, word in _SYNONYMS:
        text = others.sub(word, text)

    found = (word for word in _WORD.findall(text) if not _FILLER.fullmatch(word))
    return frozenset(_SILENT.sub("", _ENDING.sub("", word)) for word in found)
