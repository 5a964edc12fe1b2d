"""The English wordings that give an order, and those that show how long it holds."""

from bethink_plugins.agents.grammar.vocabulary import (
    KIND_OF_WORK,
    PROGRAM_VERB,
    VERB,
    any_of,
    pattern,
)

LEAD_IN = pattern(
    r"(?:[\s,:;!.*\u2013\u2014-]|"
    + any_of(r"""
    actually additionally again ah alright also and anyway argh besides btw but by\sthe\sway cool finally first(?:ly)? fyi
    furthermore good great hey hmm+ however lastly moreover nah next no+(?=\s*[,.!:\u2013\u2014-]|\s(?:no|never|always|don'?t|stop|we|use)\b)
    nope now oh ok(?:ay)? one\s(?:more|last|other)\sthing plus ps right second(?:ly)? seriously so sure thanks then ugh wait(?=,)
    well wrong yeah yep yes (?:important|note)(?=:)
    """)
    + ")*+"
)
CLAUSE_BREAK = pattern(r"[,;:]\s|\s[-\u2013]+\s|\u2014|\s(?=(?:and|but|so)\s)")

_FUTURE = r"""
    from\s(?:now|here)\son(?:wards?|\sout)? from\sthis\spoint\s(?:on|forward)\w* (?:going|moving)\sforwards? henceforth
    in\s(?:the\s)?future for\s(?:the\s)?future(?:\sreference)? as\sa\s(?:general\s)?rule next\stime starting\s(?:now|today)
"""
FUTURE = pattern(any_of(_FUTURE))
HABIT = pattern(
    any_of(r"""
    (?:whenever|(?:every|each|any)\s?time)\s(?:you|we|i) (?:before|after|with|on)\s(?:every|each|any)\s(?:commit|push|change|edit|pr|merge|release|task)
    at\sall\stimes ever(?:\sagain)? under\s(?:any|no)\scircumstances without\sasking unless\si\s(?:ask|say|tell|explicitly)
    (?:wherever|whenever)\s(?:possible|(?:we|you)\scan) in\sgeneral
    """)
)
EVERYWHERE = pattern(
    r"\b(?:in|for|across|on|to)\s(?:all|every|any|each)\s(?:of\s)?(?:my\s|our\s)?(?:other\s)?"
    r"(?:projects?|repos?|repositor(?:y|ies)|codebases?)\b|\bacross (?:projects|repos)\b"
    r"|\b(?:whatever|whichever|no matter (?:the|which|what)|regardless of(?: the)?) (?:project|repo)\b"
    r"|\bnot (?:just|only) (?:here|in this (?:project|repo))\b|^globally\b|\bglobal rule\b|\beverywhere I work\b"
)
PROJECT = pattern(
    r"\b(?:in|for|on|across|throughout) (?:this|our) (?:repo(?:sitory)?|project|code\s?base|team|monorepo)\b"
)
ONE_OFF = pattern(
    any_of(r"""
    yet for\snow right\snow this\s(?:time|once) (?<!starting\s)today tonight tomorrow for\sthe\s(?:moment|time\sbeing)
    at\sthe\smoment temporar(?:y|ily) in\sthis\scase just\sonce until\s(?:i|we)(?:'\w+)?\s(?!say|ask|tell|approve|confirm)\w+
    (?:for|in|on|during)\sthis\s(?:one|task|pr|change|fix|session|chat|conversation|run|step|commit|ticket|refactor|review|branch)
    """)
)
HEDGE = pattern(
    any_of(
        r"maybe perhaps probably might i\s(?:wonder|guess|think|feel) not\ssure what\sif would(?!\s(?:like|prefer|rather))"
    )
)
REPORTED = pattern(
    any_of(
        r"(?<!\bi\s)(?<!\bi've\s)(?:says|said|told|tells|claims|wrote|recommends|suggests|insists) according\sto"
    )
)
QUESTION = pattern(
    r"\?\W{0,9}$|^(?:why|how|what|which|who|where|is|are|does|did|should(?:n'?t)?|shall|do (?:we|you|i)|don'?t (?:we|you)"
    r"|(?:can|could|would|will) (?:we|i|it)|when (?:do|does|did|is|are|should))\b"
)

_NOT = r"(?:don'?t|do not)"
_PLEASE = r"(?:(?:please|pls|plz|just|also|only),? )*"
_ASKING = (
    r"(?:(?:i|we)(?:'d| would)? (?:also |really )?(?:want|like|need|expect|ask|prefer|require)(?: that)? (?:you|us)(?: to)?"
    r"|(?:you|we)(?:'ll| will)? (?:should|must|need to|have to|are to)|you(?:'ll| will)|let'?s|try to|(?:can|could|would) you"
    r"|(?:make sure|be sure|ensure|remember|don'?t forget)(?: to| that)?(?: you| we| they)?"
    r"|it(?:'s| is) (?:\w+ )?(?:important|essential|crucial|vital|mandatory)(?: to| that you| that we)"
    r"|[\w' ]{0,40}(?:rule|practice|convention|policy|standard|guideline|habit|requirement)[\w' ]{0,40} is (?:to|that(?: you| we)?))"
)
_OPENING = rf"{_PLEASE}(?:{_ASKING} {_PLEASE}){{0,3}}"
# After "always" or "never", these start a report with its subject left out, as in "always fails on CI".
_REPORT = any_of(r"""
    \w+[^\Wsu]s \w+[^\We]ed \w{3,}ing a an the this that it been seen got gotten had heard knew thought said saw was were did
    done ran went came made took found felt meant understood has is mind before again ever on in at so too true false
    happy good nice glad here there remember\sthat know have\sto seem get see end\sup or and
""")

POLITE_ORDER = pattern(
    rf"(?:can|could|would) you {_PLEASE}(?:always|never|stop \w+ing)\b|.{{0,40}}(?:can|could) you.{{0,200}}{FUTURE.pattern}"
)
ABSOLUTE = pattern(
    rf"(?:{_OPENING}|we (?=\w+ {VERB}))\**(?:always|never(?: ever)?|{_NOT} (?:you )?ever)\**,? (?:{VERB}|(?!{_REPORT})[\w`'\"])"
)
ORDER = pattern(
    rf"{_OPENING}(?:(?:{_NOT}|not|never|always) (?:to )?)?{VERB}(?! (?:is|are|was|were|fails?|failed)\b)|{_OPENING}no (?:more )?\w"
)
REQUEST = pattern(rf"{_PLEASE}{_ASKING} ")
PROHIBITION = pattern(rf"{_OPENING}(?:{_NOT}|avoid|no) ")
STOP = pattern(
    rf"{_OPENING}(?:(?:stop|quit) (?!\w*thing|working|running the|trying|looking|searching|investigating|waiting)\w{{2,}}ing\b|no more \w)"
)
REPEATED = pattern(
    r"(?:(?:as|like) )?i(?:'ve| have)? (?:already |just )?(?:told you|keep telling you|asked you (?:not|never|to stop)|said(?=,? (?:never|always|no )))"
    r"|how many times (?:do|have|must) i|for the (?:last|\w+th|third) time"
)
REMINDER = pattern(
    rf"{_PLEASE}(?:(?:remember|keep in mind|bear in mind)(?: that\b| this:|[:,]| (?=we |i |our ))"
    r"|(?:(?:new|house|ground|general|global|project|standing|one) )?(?:rule|convention|policy)(?: of thumb)?:) ?(?=\S)"
)
CUSTOM = pattern(
    rf"we (?:(?:only|all|now|generally|usually|{_NOT}|no longer) )?(?:use|prefer|follow|name|indent|deploy|squash|rebase|pin|write|keep|put|commit|push|require|allow|do|prefix|mock)\b"
    r"|(?:this|our) (?:repo|project|codebase|team) (?:only )?(?:uses|follows|requires|prefers)\b"
    r"|(?:our|the) (?:\w+ ){0,2}(?:convention|policy|rule|standard|style) (?:here )?is\b"
)
PREFERENCE = pattern(
    r"i (?:(?:really|generally|usually|always|much|strongly|personally|also) )?prefer (?!(?:the|this|that|it|option|your|yours|\d|[a-d])\b)"
    r"|i (?:hate|dislike|don'?t like|can'?t stand) (?:it )?when you|i (?:never|always|don'?t ever) want\b|my preference is"
    rf"|{_PLEASE}(?:prefer|favou?r) .{{1,80}} (?:over|to) "
)
WISH = pattern(rf"(?:i|we)(?:'d| would| {_NOT})? (?:want|like|expect|need|require|prefer)\b")
_MUST = r"(?:should|must|ha(?:ve|s) to|needs? to|(?:is|are) to|shall)(?:n'?t)?"
OBLIGATION = pattern(rf"(?:[\w'`./-]+ ){{1,7}}?(?:{_MUST}|will|go(?:es)?|needs?|gets?|is|are)\b")
CONVENTION = pattern(
    rf"(?:(?:all|our|your|new|any|public|private|unit|integration|database|db|python) ){{0,3}}{KIND_OF_WORK}"
    rf"(?: (?:here|in this \w+))? (?:{_MUST}|(?:always |never |only )?(?:go|live|belong) (?:in|into|through|under|via|next|to))\b"
    rf"(?! (?:now |still |all )?(?:pass|work|fail|run|be (?:fine|ok|green|passing|fixed|done|there|updated|removed|working)))"
    rf"|(?:every|each|any) (?:new \w+|pr|commit|pull request|public \w+|bug ?fix) (?:{_MUST}|needs|gets|requires)\b"
)
EXCLUSION = pattern(
    r"(?:,|\s[-\u2013\u2014]|\sand|^)\s?never (?:the|a|an|on|in|to|from|with|via|directly|by)\b|, never [\w`'\"]+\W*$"
)
WITHDRAWAL = pattern(
    rf"{_PLEASE}(?:(?:forget|drop|scrap|ignore|disregard|cancel) (?:about )?(?:the|that|my|what i said)\b.{{0,40}}\b(?<=rule|bout)\b"
    rf"|(?:you|we) (?:no longer (?:need|have) to|{_NOT} (?:need|have) to .{{1,120}}any ?more)"
    r"|(?:(?:you|we) (?:can|may)|it'?s (?:ok(?:ay)?|fine) to|feel free to) (?:now )?use .{1,60}\b(?:now|again|after all)\W*$)"
)

# What shows that an order is about a kind of thing, and what ties it to the work in hand.
GENERIC = pattern(
    rf"\b(?:(?:all|any) (?:of )?)?(?:your|new|future) (?:\w+ )?(?:{KIND_OF_WORK}|code\b)"
    r"|\bwhen(?:ever)? (?:you(?:'re)? )?(?:nam|writ|creat|defin|declar|add|commit|cod)(?:e|t?ing)?\b(?! (?:the|this|that|it)\b)"
    r"|\b(?:variable|function|method|class|argument|parameter|attribute|constant|branch) names\b|\bcommit messages\b"
    r"|\bnaming conventions?\b|\bbefore (?:you )?(?:commit|push)(?:t?ing)?\b(?=.*\balways)"
)
PARTICULAR = pattern(
    r"\b(?:this|these|those)\b(?! (?:repo|project|code\s?base|team|way|helps|will|point))|\b(?:above|below|line \d+|option \w)\b"
)
ABOUT_PROGRAM = pattern(rf"{_OPENING}(?:we )?(?:always|never) {PROGRAM_VERB}")
TASK = pattern(
    r"(?:(?:please|let'?s|(?:can|could) (?:you|we)|i (?:want|need)(?: you)? to) )*"
    r"(?:(?:add|build|create|implement|write|make|design) (?:an?|the|support)|(?:change|update|refactor|rewrite|fix) (?:the|this))\b"
)
DANGLING = pattern(
    r"\b(?:do(?:ing)?|use|using|touch|run|edit|change|call|commit|push|import|include|add|like|follow|apply|implement|make) "
    r"(?:(?:that|this)(?=\W*$|,| (?:again|from|in|to|way|one|file|folder|command|mistake|convention|change|pattern|style|going)\b)|it\b|them\b|so\b)"
)
CORRECTION = pattern(
    r"(?:no+|nope|nah|wrong|ugh|argh|again|stop)\b|.{0,80}\byou (?:keep|always|\w+ed .{0,60}again)\b"
)
PROMISE = pattern(
    rf"{FUTURE.pattern}|\bi(?:'ll| will) (?:always|never|remember|keep (?:that|this|it) in mind|stick (?:to|with))"
    r"|\b(?:won'?t|will not) .{0,60}\bagain\b|\bfuture (?:code|work|commits|changes)\b"
)
RULES_HEADING = pattern(
    rf"(?:[\w',]+ ){{0,8}}(?:rules|conventions|preferences|remember(?: these)?|always|never|{FUTURE.pattern})(?:,? [\w']+){{0,6}}:\W*$"
)
TASK_HEADING = pattern(
    r".{0,80}\b(?:requirements?|spec|criteria|constraints|steps|tasks?|todo|behaviou?r|should|must|(?:business|validation|game) rules):\W*$"
)
FROM_NOW_ON = pattern(r"\bfrom (?:now|here|this point)\b|\b(?:going|moving) forward|\bhenceforth")
PURPOSE = pattern(
    r"\b(?:so|in case|because|to (?:avoid|prevent)|if|that we can)\b.{0,120}in (?:the )?future"
)
SCOPE = pattern(
    rf"{FUTURE.pattern}|(?:when(?:ever)?|if|unless|before|after|for|in|on|inside|under|across|during|while|with|regarding|(?:every|each|any) ?time)\b"
)
UNMARKED_SCOPE = pattern(
    rf"(?:{FUTURE.pattern}|{PROJECT.pattern}|{EVERYWHERE.pattern}) (?=\w)"
    rf"|(?:{SCOPE.pattern})(?: [\w'`./-]+){{1,8}}?(?<! i)(?<! it)(?<! you)(?<! they) (?=(?:we |please )?(?:always|never) {VERB})"
)
# ruff: noqa: E501
