"""The wordings around an order: what leads up to it, and what makes it no order at all."""

from bethink_plugins.agents.grammar.duration import EVERYWHERE, FUTURE, PROJECT
from bethink_plugins.agents.grammar.terms import terms
from bethink_plugins.agents.grammar.vocabulary import NAMED_THING, VERB, cue, either, phrases, words

_INTERJECTION = words("""
    actually additionally again ah alright also and anyway argh besides btw but cool dude finally
    firstly fyi furthermore hey hmm+ however lastly moreover nah nope now oh ok okay plus ps
    secondly seriously so thanks then ugh well yeah yep yes
""")
_OPENER = either(r"""
    by the way | one (?:more|last|other) thing | \d\) | before i forget | just so you know
    (?:while|since) we're (?:at it|on the (?:topic|subject)) | for the record
    (?:i|we)(?:'ve| have) (?:decided|agreed) that(?= we)
    no+(?= (?:no|never|always|don'?t|stop|we|use)\b)
    (?:no+|first|next|second|good|great|right|sure|wait|wrong|important|note)
    ...(?= ?[,.!:\u2013\u2014-])
""")
_LEAD_IN = cue(rf"(?:[\s,:;!.*\u2013\u2014-]|{_INTERJECTION}|\b{_OPENER})*+")
CLAUSE_BREAK = cue(
    r"[,;:]\s(?:(?:which|and that) is to\s)? | \s[-\u2013]+\s | \u2014 | \s(?=(?:and|but|so)\s)"
)

# A clause that limits the order after it, and so belongs to the rule.
SCOPE = phrases(rf"""
    {FUTURE.pattern} | when(?:ever)? | if | unless | before | after | for | in | on | inside | under
    across | during | while | with | regarding | instead of | (?:every|each|any) ?time | globally
    as for | as a (?:\w+ )?practice
""")
SCOPE_WITHOUT_COMMA = cue(rf"""
    (?:{FUTURE.pattern}|{PROJECT.pattern}|{EVERYWHERE.pattern}) (?=\w)
    {SCOPE.pattern}(?: [\w'`./-]+){{1,8}}?(?<! i)(?<! it)(?<! you)(?<! they)(?<! to)(?<!ld)(?<!ll)
    ... (?=(?:we |please )?(?:always|never|make sure|remember to) {VERB})
    (?:whenever|(?:every|each|any) ?time) you \w+(?: [\w'`./-]+){{1,6}}? (?={VERB})
    (?:(?:before|after) (?:every|each|any) \w+|(?:for|in) (?:all|any) new code) (?={VERB})
""")

QUESTION = cue(r"""
    \?\W{0,9}$ | \uff1f | ^(?:why|how|what|which|who|where|is|are|does|did|should(?:n'?t)?|shall)\b
    ^(?:do|don'?t) (?:we|i|you(?! ever))\b | ^(?:can|could|would|will) (?:we|i|it)\b
    ^when (?:do|does|did|is|are|should)\b | \bso why\b
""")
ORDER_AS_QUESTION = cue(rf"""
    (?:{FUTURE.pattern},? )(?:can|could|would) you | how many times (?:do|have|must) i
    (?:[^,]{{1,60}}, )?(?:can|could|would) you (?:please )?{VERB} .{{0,80}}your {NAMED_THING} names
    (?:can|could|would) you (?:please |pls )?(?:make sure (?:to|you) |remember to )?
    ...(?:always|never|stop \w+ing|.{{1,200}} from now on)\b
""")
HEDGE = phrases(r"""
    maybe | perhaps | probably | might | i (?:wonder|guess|think(?! it's time)|feel|thought)
    not sure | what if
    would(?! (?:\w+ )?(?:like|prefer|rather|you|appreciate)| be \w+ if you)
    either | one option | alternatively
""")
REPORTED = phrases(r"""
    (?<!\bi )(?<!\bi've )(?:says?|said|told|tells|claims|wrote|recommends|suggests|insists|wants)
    according to | used to
""")
# A clause about what a program does, which the clauses after "and" or a comma carry on.
DESCRIPTION = cue(r"""
    (?:it|they|(?:the|this|that|these|those|my) (?:[\w'`./-]+ ){1,3}?)
    ... ?(?:should|must|will|can|needs? to|ha(?:s|ve) to|always|never|just|only)\b
    (?:i|they|it) (?:always|never|usually|often)\b(?! want)
""")
CORRECTION = cue(r"""
    (?:no+|nope|nah|(?:that'?s )?wrong|ugh|argh|again)\b | .{0,80}\byou (?:keep|.{1,60} again)\b
""")
PLEASANTRY = phrases(r"""
    hesitate | feel free | be afraid | reach out | worry | (?:any|have) questions | is key
    good luck | believe in | give up | keep up the
""")
_REASON = cue(r"""
    ,? (?:because|since|so that|as (?:it|this)|even (?:if|though|when)|for example|e\.g\.|such as)\W
    ,? (?:in order )?to (?:ensure|keep|help|maintain|make|avoid|improve|enhance|indicate|align
    ...|distinguish|differentiate|signify|denote)\b
    (?:,| -) (?:it|they|so|this|which|like)\b | ,? for (?:better|consistency)\b
""")
# An order whose object was named before it.
POINTS_BACK = cue(rf"""
    (?:{VERB}|\b(?:doing|using|like)) (?:it(?! an? )|them|so)\b
    (?:{VERB}|\b(?:doing|using|like)) (?:that|this|those|these)
    ...(?=\W*$|,| (?:again|from|in|to|way|one|files?|folder|command|mistake|pattern|style|going)\b)
""")

# The plainest cues of German, Spanish, Portuguese, French, Russian, Chinese and Japanese.
OTHER_LANGUAGES = cue(r"""
    (?:ab jetzt|ab sofort|von nun an) (?:bitte|immer|nie|nur|keine?)\b
    (?:bitte )?(?:verwende|benutze|nutze|schreibe?|antworte) (?:bitte )?(?:immer|nie(?:mals)?)\b
    de ahora en adelante | a partir de ahora | nunca (?:uses|hagas) | usa siempre | siempre usa\b
    de agora em diante | a partir de agora | (?:nunca|sempre) (?:use|faça)\b | use sempre
    dorénavant | à partir de maintenant | utilisez? toujours | n'utilisez? jamais
    впредь | отныне | (?:всегда|никогда не) \w+й(?:те)?\b
    从现在(?:开始|起) | 以后(?:都|请|不要|别) | 永远不要 | 今後は.*(?:ください|ないで)
""")


def after_lead_in(sentence: str, start: int = 0) -> int:
    lead_in = _LEAD_IN.match(sentence, start)
    return lead_in.end() if lead_in else start


def without_reason(sentence: str) -> str:
    """The "to keep" of "I want you to keep" starts no reason, as nothing has been said yet."""
    start = 0
    for reason in _REASON.finditer(sentence):
        if terms(sentence[start : reason.start()]):
            return sentence[: reason.start()]
        start = reason.start()

    return sentence
