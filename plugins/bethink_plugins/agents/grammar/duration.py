"""The wordings that show how long an order holds, and where."""

from bethink_plugins.agents.grammar.vocabulary import KIND_OF_WORK, NAMED_THING, cue, phrases

FROM_NOW_ON = phrases(r"""
    from (?:now|here) on(?:wards?| out)? | from (?:this point|today) (?:on|forward)\w* | henceforth
    (?:going|moving) forwards? | starting (?:from )?(?:now|today) | as a (?:general )?rule
    from today(?=,) | as of (?:now|today)(?=,? (?:i want|i'd|please|use))
""")
FUTURE = phrases(rf"""
    {FROM_NOW_ON.pattern} | in (?:the )?future | for (?:the )?future(?: reference)?
    next time(?! it)
""")
# In "add a test so that it works in the future", the future is the purpose of a single task.
PURPOSE = phrases(r"(?:so|in case|because|to|if|that|for)\b.{1,120}(?:future|next time)")
HABIT = phrases(r"""
    (?:whenever|(?:every|each|any) ?time) you(?!'re| are| can| get| have| want| like)
    when(?:ever)? i say | at all times | (?<=, )(?:ever|always)(?=\W*$) | ever again
    ^in general(?=,) | ^as a (?:\w+ )?practice
    under any circumstances | ^(?:when|if) in doubt | in (?:anything|everything) you
    ^(?:before|after) (?:every|each|any) (?:commit|push|change|edit|pr|merge|release|task)
    (?:run|check|lint|test|format|update|pull|rebase|ask)\b.{0,80} (?:before|after)
    ... (?:every|each|any) (?:commit|push|change|edit|pr|merge|release|task)
    (?:don'?t|not|no) .{1,80} without (?:asking|my (?:ok|approval|permission))
    unless i (?:ask|say|tell|explicitly) | (?:wherever|whenever) (?:possible|we can)
""")
EVERYWHERE = phrases(r"""
    (?:in|for|across|on|to) (?:all|every|any|each) (?:of )?(?:my |our )?(?:other )?
    ...(?:projects?|repos?|repositor(?:y|ies)|codebases?)(?! (?:files?|folders?|settings))
    (?:whatever|whichever|no matter (?:the|which|what)|regardless of(?: the)?) (?:project|repo)
    not (?:just|only) (?:here|in this (?:project|repo)) | across (?:my )?(?:projects|repos)
    ^globally | global rule | everywhere i work
""")
PROJECT = phrases(r"""
    (?:in|for|on|across|throughout) (?:this|our) (?:repo(?:sitory)?|project|code ?base|team)
    in (?:your|our) (?:projects|code) | around here
""")
ONE_OFF = phrases(r"""
    yet | for now | right now | this (?:time|once) | just once | in this case | temporarily
    (?<!starting )(?<!from )today(?!,? i)
    tonight | tomorrow | (?:for|at) the moment | for the time being
    until (?:i|we)(?:'m|'re|'ve) | while (?:i|we)(?:'m|'re)? | for the rest of (?:this|the)
    (?:for|in|on|during) this (?:one|task|pr|change|fix|session|chat|conversation|run|step|commit)
    (?:for|in|on|during) this (?:ticket|refactor|review|branch|test|function|method|feature|demo)
    for this (?!repo|project|code|team|reason)\w+ | (?:do|start with) .{1,60} next(?=\W*$)
""")

# An order about a whole kind of thing outlasts the task, and one that points at something does not.
GENERIC = phrases(rf"""
    (?:in|into|for|to|on|names of|keep) (?:all (?:of )?)?(?:your|our|future) (?!new )
    ...(?:\w+ )?{KIND_OF_WORK} | use \S+(?: \S+)? for {KIND_OF_WORK}(?=\W*$)
    (?:in|throughout|(?<=s )to) (?:all )?your code | all your {KIND_OF_WORK}
    keep (?:your )?(?:answers|replies|responses) | when (?:naming|committing|you commit)
    when (?:you(?:'re)? )?(?:nam|writ|creat|defin|declar|add|work)(?:e|ing)?
    ... (?:\w+ )?{KIND_OF_WORK}
    (?<!the )(?<!er ){NAMED_THING} names | (?<!the )commit messages
    ^for (?:all )?(?!the )(?:\w+ )?{KIND_OF_WORK}(?=,) | ^(?:for|in) (?:all|any) new code
    (?:{KIND_OF_WORK}|{NAMED_THING}|code)(?: that)? you (?:write|create|define|work on)
""")
# These may be those of the task, as in "add docstrings to all functions", unless the user insists.
EVERY_ONE = phrases(rf"""
    (?:all|every|each)(?: of)?(?: your| our)? (?!the )(?:\w+ )?
    ...(?:{KIND_OF_WORK}|{NAMED_THING}|script)
    ...(?! (?:in|of|under|from|that|we|(?:to )?pass)\b(?! your| \w*case))
    (?:in|for|to|on|with) {KIND_OF_WORK} | your {KIND_OF_WORK}
""")
PARTICULAR = phrases(r"""
    (?:this|these|those)(?!:| (?:repo|repository|project|code ?base|team|way|helps|will|point)\b)
    above | below | line \d+ | option \w | go back | rename | existing
    ^(?:please |(?:remember|don'?t forget) to )?
    ...(?:update|fix|change|check|review|list|show|print|remove|clean|refactor|explain)
""")
DEFINITE = cue(r"(?:(?!that )\S+ ){1,5}?(?:the|that(?! \w+ \w)|it|them|any|here)\b")
TASK = cue(r"""
    (?:(?:please|let'?s|(?:can|could) (?:you|we)|i (?:want|need)(?: you)? to) )*
    ...(?:(?:add|build|create|implement|write|design) (?:an?|the|support)
    ...|(?:change|update|refactor|rewrite|fix) (?:the|this))\b
""")
# How the work is done, which is no detail of the task in hand.
PROCESS = phrases(r"""
    commits? | prs? | pull requests | branch(?:es)? | deploy\w* | ci | releases | tabs | docstrings
    conventions?
""")
NAMING = phrases(rf"""
    (?<!the ){NAMED_THING} names? | naming conventions? | their names
    nam(?:e|ing) (?:your |our )?{KIND_OF_WORK}
""")

# A whole sentence that makes the one before it stand, as in "Don't use sudo. Ever."
EMPHASIS = cue(rf"(?:ever|always|remember that|{FROM_NOW_ON.pattern})[.!]*$")

# In "fix it, and from now on run the linter", what is true of one side is not of the other.
NEW_STATEMENT = cue(rf"""
    (?<=, )(?=why |(?:ok|okay|got it|understood)\?)
    (?<=\s)(?=\d\) )
    (?<=\s)(?=(?:and|but) {FUTURE.pattern},? \w)
    (?:(?<=; )|(?<=, )(?=and )|(?<=\s)(?=but ))(?=.*{ONE_OFF.pattern})
""")

_I_WILL = "i(?:'ll| will| won'?t)"
# The agent's side: it took the order for a standing one.
PROMISE = phrases(rf"""
    {FUTURE.pattern},? {_I_WILL} | {_I_WILL} .{{0,160}}{FUTURE.pattern}
    i(?:'ll| will) (?:always|never|remember) | (?:won'?t|will not) (?:do|happen|use).{{0,40}} again
    i(?:'ll| will) (?:make sure|be sure) to(?= .{{0,120}}(?:{KIND_OF_WORK}|my code))
""")

RULES_HEADING = cue(rf"""
    (?:[\w',]+ ){{0,8}}(?:rules?|conventions|preferences|remember|{FUTURE.pattern})
    ...(?:,? [\w']+){{0,6}}:$
""")
TASK_HEADING = phrases(r"""
    (?:requirements?|spec|criteria|constraints|steps|tasks?|todo|behaviou?r|should|must)(?=:$)
    (?:business|validation|game|parsing|matching|lint|firewall|pricing) rules
    (?:implement|add|with) (?:these|the following) rules
""")
