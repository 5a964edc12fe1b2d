"""The lists of words that the patterns share, and the notation in which patterns are written."""

import re


def words(source: str) -> str:
    """A pattern for any one of the words, which are separated by white space."""
    return rf"\b(?:{'|'.join(source.split())})\b"


def either(source: str) -> str:
    """A pattern with one alternative on each line, or several with ` | ` between them.

    A line that starts with `...` continues the line before it.
    """
    lines = re.sub(r"\n *\.\.\.", "", source).strip().splitlines()
    return f"(?:{'|'.join(line.strip().replace(' | ', '|') for line in lines)})"


def cue(source: str) -> re.Pattern[str]:
    """Like `either`, compiled to ignore case."""
    return re.compile(either(source), re.IGNORECASE)


def phrases(source: str) -> re.Pattern[str]:
    """Like `cue`, for whole words only."""
    return cue(rf"\b{either(source)}\b")


# What a program does as it runs. Within a task, an order with one of these describes the program.
PROGRAM_VERB = words("""
    accept allow block cache call convert crash default display drop emit exceed exit fail fall
    fetch filter hide ignore load log overwrite parse print raise redirect reject render respond
    retry return round send show skip sort store throw trim
""")
_WORK_VERB = words("""
    add address adhere adopt amend annotate answer append apply ask assume avoid be begin branch
    build bump capitali[sz]e catch change check choose cite clean comment commit confirm create
    declare decorate define delete deploy describe do document edit end ensure explain export
    favou?r finish fix focus follow force format give go group guess handle hardcode have implement
    import include incorporate indent inject install keep label leave limit link lint list make mark
    mention merge mock modify move name nest omit open pass pin place prefer prefix prepend preserve
    provide publish pull push put read rebase refactor reformat refrain remove rename reply reuse
    review rewrite run save separate set sign speak specify spell split squash start stay stick
    suffix suggest summari[sz]e switch tag talk tell test touch treat type update use utili[sz]e
    validate verify wait work wrap write
""")
VERB = f"(?:{PROGRAM_VERB}|{_WORK_VERB})"

# The kinds of thing that a programmer names.
NAMED_THING = words("""
    args? arguments? attributes? branch(?:es)? class(?:es)? columns? commits? components? constants?
    director(?:y|ies) endpoints? enums? exceptions? fields? files? fixtures? flags? folders?
    functions? helpers? hooks? interfaces? methods? migrations? modules? packages? params?
    parameters? propert(?:y|ies) routes? structs? tables? tags? tests? types? vars? variables?
""")

# What conventions are about, named as a kind and not as one instance.
KIND_OF_WORK = phrases(rf"""
    {NAMED_THING} names | (?:commit|error|log) messages | (?:pr|mr) (?:titles|descriptions)
    pull requests | prs | type hints | env(?:ironment)? var(?:iable)?s | (?:your|our|new) code
    annotations | answers | arguments | attributes | branches | classes | comments | commits
    components | constants | dependencies | deploys | deployments | docstrings | emojis?
    endpoints | filenames | functions | identifiers | imports | interfaces | methods | migrations
    mocks | modules | parameters | releases | replies | responses | scripts | secrets
    semicolons | styles | tests | timestamps | variables
""").pattern

_SOFTWARE_WORD = words(r"""
    api assert\w* async builds? changelog ci cod(?:e|ing) codebase commands? comment\w* committing
    config\w* css databases? db debug\w* decorators? dependency deploy\w* docker docs docstring
    errors? formatt\w+ git import(?:ing)? indent\w* install\w* json librar(?:y|ies) lines? lint\w*
    lockfiles? log(?:s|ging)? main master merg\w+ mock\w* naming pr prefix\w* prod(?:uction)?
    push\w* python quer(?:y|ies) quotes readme rebas\w+ refactor\w* repo(?:sitory)? schemas?
    servers? shell spaces sql staging statements? strings? suffix\w* tabs typescript yaml
""")
SOFTWARE = cue(rf"{NAMED_THING} | {KIND_OF_WORK} | {_SOFTWARE_WORD} | ` | \w[_/.]\w | \s--?\w")
