"""The wordings with which a clause gives an order. Each is matched at the start of the clause."""

from bethink_plugins.agents.grammar.vocabulary import (
    KIND_OF_WORK,
    NAMED_THING,
    PROGRAM_VERB,
    SOFTWARE,
    VERB,
    cue,
    either,
    words,
)

_NOT = "(?:don'?t|do not)"
_MUST = r"(?:should|must|ha(?:ve|s) to|needs? to|are to|shall)(?:n'?t)?"
_PLEASE = r"(?:(?:please|pls|plz|just|also|only|simply|now|consistently),? ){0,3}"
_NORM = "(?:rule|practice|convention|policy|standard|guideline|habit|requirement|instruction)s?"
_INSISTING = either(rf"""
    it(?:'s| is) (?:\w+ )?(?:important|essential|crucial|vital|mandatory)
    ... (?:to|for you to|that(?: you| we)?)
    (?:it|there)(?:'s| is) (?:\w+ ){{0,3}}{_NORM} (?:(?:for you )?to|that(?: you| we)?)
    i(?: \w+)?(?: want(?:ed)? to|(?:'d| would)(?: \w+)? like to)? (?:\w+ )?(?:stress|emphasi[sz]e)
    ... (?:the (?:importance|use) of|that(?: you| we)?)
    (?:[\w' ]{{0,40}}{_NORM}[\w' ]{{0,50}}|(?:one|another) [\w' ]{{0,20}}thing [\w' ]{{1,40}})
    ... is(?: to| that(?: you| we)?|(?= \w+ing\b))
    (?:an? )?(?:\w+ )?reminder to | i(?:'d)?(?: \w+){{0,3}} remind you (?:to|that)
    (?:always )?(?:remember|don'?t forget) to | let'?s make sure to
    (?:i|we) (?:\w+ )?(?:expect|require|encourage|insist)(?: that)?(?: you)?(?: to)?
""")
_ASKING = either(rf"""
    (?:i|we)(?:'d| would|'ll|(?:'m| am) going to)? (?:also |really |now |just |\w+ly )?
    ...(?:want|like|need|ask|prefer|recommend|suggest|advise)(?: that)?
    ... (?:you|us|everyone)(?: to)?
    (?:i(?:'d| would) (?:\w+ )?(?:appreciate|prefer|like)(?: it)?|it(?:'d| would) be \w+)
    ... if you(?: could| would)?
    (?:you|we)(?:'ll| will)? {_MUST} | let'?s | try to | (?:can|could|would) you | {_INSISTING}
    (?:always )?(?:make sure|be sure|ensure|remember|don'?t forget|(?:keep|bear) in mind)
    ...(?: to| that)?(?: you| we)?
""")
_OPENING = rf"{_PLEASE}(?:{_ASKING} {_PLEASE}){{0,3}}"
# After "always" or "never", these begin a report with no subject, as in "always fails on CI".
_REPORT = words(r"""
    \d+ \w+[^\Wsu]s \w+[^\We]ed \w{2,}ing a an the this that it been seen got gotten had heard knew
    thought said saw was were did done ran went came made took found felt meant understood mind
    before again ever on in at so too true false null empty zero happy good nice glad here there
    know have\sto seem get see end\sup or and as vs
""")
_LINK = words("""
    when whenever with without from after before unless until since because while about into inside
    under across during maybe also then only just like what where have both even than not you
""")
# Any word that takes an object is a verb, as in "regenerate the client".
_ANY_VERB = rf"(?:{VERB}|(?!{_REPORT}|{_LINK})\w{{4,}}(?<!ly)(?= (?:the|an?|your) ))"

# These say by themselves that the order stands.
ABSOLUTE = cue(rf"""
    {_OPENING}\**(?:always|never(?:,? ever)*|{_NOT} (?:you )?ever)\**
    ... (?!have to|end up|remember that)
    ...(?:{VERB}|(?!{_REPORT})[\w`'"]+(?! (?:is|means|mode|option|flag)\b)\b|[`'"])
    we (?:always|never) (?!have|set|read|put|run into){VERB} | {_INSISTING} (?:always|never) \w+ing
    [\w' ]{{0,60}}(?:{_NORM}|importance) of (?:always|never) \w+ing
    i don'?t want you to ever | i (?:never|always|don'?t ever) want\b
    i (?:hate|dislike|don'?t like) (?:it )?when you
    {_OPENING}(?:get in(?:to)? the|make (?:it )?a) (?:habit|rule|point) (?:of|to)\b
    [\w' ]{{0,60}}\b(?:i|we) (?:want|expect)[\w' ]{{0,60}} the habit of \w+ing\b
    under no circumstances | you(?:'re| are) (?:not|never) allowed to
    you must(?: not|n'?t) (?!have)
""")
STOP = cue(rf"""
    {_OPENING}(?:stop|quit) (?!\w*thing|working|trying|looking|searching|investigating|waiting)
    ...\w{{2,}}ing\b(?! (?:the|this|that|these|those|on|now|when|if|after)\b(?!\W*$))
    {_PLEASE}no more (?:\w+ )?{KIND_OF_WORK}(?! (?:needed|left|are|to|fail))
""")
REPEATED = cue(r"""
    (?:as |like )?i(?:'ve| have)? (?:already |just )?(?:told|asked) you
    ...(?: (?:before|already|twice|\w+ times))?(?:[,:]? (?:not to|to not|never|to stop|don'?t|no|we)
    ...|[,:]? (?:to )?(?:always|use(?! the| that| it)))\b
    i keep telling you | i said,? (?:never|always) | how many times (?:do|have|must) i
""")
WITHDRAWAL = cue(rf"""
    {_PLEASE}(?:forget|scrap|disregard) (?:about )?(?:the|that|my) [^,;]{{0,40}}\brule\b
    {_PLEASE}(?:forget|scrap|disregard|ignore) (?:what i (?:said|told you)|my rule) about
    you no longer (?:need|have) to | you {_NOT} (?:need|have) to .{{1,120}}any ?more
    (?:you (?:can|may)|it'?s (?:ok|okay|fine) to) (?:now use|use .{{1,60}} (?:now|again)\W*$)
""")
# The end of a contrast, as in "it rounds down, never up".
FRAGMENT = cue(rf"(?:always|never) (?!ever|{_ANY_VERB})")
ABOUT_PROGRAM = cue(rf"{_OPENING}(?:we )?(?:always|never) (?:\w+ly )?{PROGRAM_VERB}")
# These are about the program even where no task is set.
BEHAVIOUR = cue(rf"""
    (?:if|when(?:ever)?) (?:the user|a user|users|someone)\b
    (?:(?:if|when) (?!you|we|i )[^,]+, |let'?s |we need to )(?:always|never) {PROGRAM_VERB}
    (?:always|never) (?:show|display|hide|render|redirect|emit|return) the (?!diff|plan|command)
""")

# These state a convention, unless they are part of setting a task.
PREFERENCE = cue(rf"""
    i (?:\w+ly |always |much |also )?prefer (?!(?:the|that|it|your|yours|to keep|not to|\w)\b)
    ...(?=.*(?:\b(?:over|to|you)\b|{SOFTWARE.pattern}))
    {_PLEASE}(?:prefer|favou?r) .{{1,80}} (?:over|to) \w | my preference is (?!the|option)
""")
CONVENTION = cue(rf"""
    (?:(?:all|our|your|new|any|public|private|unit|integration|database|db) ){{0,3}}{KIND_OF_WORK}
    ...(?: here| in this \w+)? (?:{_MUST}|need(?= an? )
    ...|(?:always |never |only )?(?:go|live|belong)
    ...(?= (?:in|into|through|under|via|next|to)\b))\b
    ...(?! (?:now (?!start|end|begin)\w+|still|already|also|have been)\b)
    ...(?!.* here\W*$)
    ...(?! (?:all )?(?:pass|work|fail|run\W*$|be (?:fine|ok|green|\w+ing|done|there|fixed|updated)))
    (?:every|each|any) (?:new \w+|pr|pull request|public \w+|bug ?fix) (?:{_MUST}|needs|gets)\b
    (?:\w+ ){{1,3}}(?:go(?:es)?|lives?|belongs?) .{{1,60}}, never \w
    {_PLEASE}i(?:'d like| would like| want) you to start using\b
    i want all (?:\w+ )?{KIND_OF_WORK} to
    (?:i|we)(?:'ve| have)? (?:require|expect|decided|agreed) (?:that )?(?:all|every)
    ... (?:\w+ )?(?:{KIND_OF_WORK}|{NAMED_THING})(?! (?:to|will) pass)
    our (?:\w+ ){{0,2}}(?:convention|policy|rule|style) is\b
    it(?:'s| is) our {_NORM} (?:to|that)\b
    all (?:new )?(?:\w+ ){{1,2}}{_MUST} (?:go (?:through|via)|live in)\b
    the (?:convention|rule) here is\b | (?:the|our) \w+(?: \w+)?, never (?:the|an?) \w
    (?:this|our) (?:repo|project|codebase|team) (?:only )?(?:uses|follows|requires|prefers)\b
""")
REMINDER = cue(rf"""
    {_PLEASE}(?:always )?remember
    ...(?: that (?!time|bug|error|issue|\w+ (?:you|we|i) )| this: |: |,? (?=we |i |our ))
    (?:note )?for (?:future reference|the future)[,:] \w
    (?:(?:new|house|ground|general|global|project|standing|one) )?(?:rule|convention): \S
    (?:i|we)(?: also)? have (?:an?|one|another) (?:\w+ ){{0,2}}(?:rule|convention|guideline)
    ...(?: for you)?: {VERB}
""")


# These need other evidence that they stand.
ORDER = cue(rf"""
    {_OPENING}(?:(?:{_NOT}|not|never|always) (?:to )?)?{_ANY_VERB}
    ...(?! (?:is|are|was|were|has|will|fails?|failed)\b)
    {_PLEASE}(?:no|{_NOT}) \w | {_PLEASE}{_ASKING} (?!talk|discuss)\w
""")
PROHIBITION = cue(rf"""
    {_OPENING}(?:(?:{_NOT}|not) (?:use|add|put|include|leave|mention|mock|hardcode)|avoid|refrain)\b
    no (?:\w+ )?{KIND_OF_WORK}(?: in \w+(?: \w+)?| please| pls)\W*$
""")
INSISTENCE = cue(rf"{_OPENING}{_INSISTING}")
CUSTOM = cue(rf"""
    we(?:'re| are|(?:'ll| will)(?: now)? be) (?:now )?using\b
    we have an? (?:\w+ ){{0,2}}{_NORM} (?:of \w+ing|to|that|where)\b
    we(?: will|'ll|'re| are|(?:'ve| have)? decided to)?(?: now| be)?
    ... (?:start|end)(?:ing)?\b.* with\b
    we (?:(?:only|all|now|generally|usually|{_NOT}|no longer) )?(?:use|prefer|follow|name|indent
    ...|deploy|squash|rebase|pin|write|keep|put|commit|push|publish|require|allow|do|prefix|mock)\b
""")
RESTRICTION = cue(rf"""
    we (?:only|{_NOT}|no longer|follow) (?!need|have) | {_PLEASE}only (?:ever )?use\b
""")
PRACTICE = cue(rf"we (?:also |now )?(?!have|read|put|set){VERB}")
PLAN = cue(r"we\b | let'?s")
USING = cue(rf"{_OPENING}(?:use|prefer|stick)\b")
WISH = cue(rf"""
    (?:i|we)(?:'d| would| {_NOT})? (?:also |now )?(?:want|like|expect|need|require|prefer)\b
    ...(?! to (?:talk|discuss|mention|introduce|know|understand|update you|tell you))
""")
TAKING_UP = cue(rf"{_PLEASE}{_ASKING} (?:start|begin) \w+ing\b")
OBLIGATION = cue(rf"""
    (?!it |this |that )(?:[\w'`./-]+ ){{1,7}}?(?:{_MUST}|go(?:es)?|needs?|gets?)\b
    (?:(?:all|every|our|your) (?:\w+ ){{1,3}}?|(?:\w+ )?{KIND_OF_WORK} )
    ...(?:is|are|will|live|{VERB})\b
""")
# A fact about a whole kind of thing, as in "money is always stored in cents".
INVARIANT = cue(r"(?!it |the |this |that )(?:\w+ ){1,3}(?:is|are) (?:always|never) \w")
EXCLUSION = cue(r"""
    (?:.{1,80}(?:,| [-\u2013\u2014]| and) )?never (?:the|an?|on|in|to|from|with|via|directly|by)\b
    .{1,80}, never [\w`'"]+(?: \w+)?\W*$
""")
