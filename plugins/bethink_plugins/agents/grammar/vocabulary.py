"""The lists of words that the patterns share."""

import re


def any_of(words: str) -> str:
    """A pattern for any one of the words, each of which may be a pattern without spaces."""
    return rf"\b(?:{'|'.join(words.split())})\b"


def pattern(source: str) -> re.Pattern[str]:
    return re.compile(source, re.IGNORECASE)


# What a program does as it runs. Within a task, an order with one of these describes the program.
PROGRAM_VERB = any_of("""
    accept allow block cache call convert crash default display drop emit exceed exit fail fall fetch filter hide ignore
    load log overwrite parse print raise redirect reject render respond retry return round send show skip sort store throw
""")

VERB = rf"""(?:{PROGRAM_VERB}|{
    any_of('''
    add adhere adopt amend annotate answer append apply ask assume avoid be begin branch build bump capitali[sz]e catch
    change check choose cite clean comment commit confirm create declare decorate define delete deploy describe do document
    edit end ensure explain export favou?r finish fix follow force format give go group guess handle have implement import
    include incorporate indent inject install keep label leave limit link lint list make mark mention merge mock modify
    move name omit open pass pin place prefer prefix prepend preserve publish pull push put read rebase refactor reformat
    remove rename reply reuse review run save separate set sign speak specify spell split squash start stay stick suffix
    suggest summari[sz]e tag talk tell test touch treat type update use utili[sz]e validate verify wait work wrap write
    ''')
})"""

# The kinds of thing that a programmer names.
NAMED_THING = any_of("""
    arg(?:ument)?s? attributes? branch(?:es)? class(?:es)? columns? commits? components? constants? director(?:y|ies)
    endpoints? enums? exceptions? fields? files? fixtures? flags? folders? functions? helpers? hooks? interfaces? keys?
    methods? migrations? modules? packages? param(?:eter)?s? propert(?:y|ies) routes? structs? tables? tags? tests? types?
    var(?:iable)?s?
""")

# What conventions are about, named as a kind and not as one instance.
KIND_OF_WORK = any_of(r"""
    (?:commit|error|log)\smessages (?:pr|mr|pull\srequest)\s(?:titles|descriptions) pull\srequests prs
    (?:variable|function|method|class|argument|parameter|attribute|constant|branch|file|test|table|column|module)\snames
    annotations answers arguments attributes branches classes comments commits components constants dependencies deploys
    deployments docstrings emojis? endpoints filenames functions hints identifiers imports interfaces methods migrations
    modules parameters releases replies responses scripts secrets semicolons tests timestamps variables (?:your|our|new)\scode
""")

SOFTWARE = pattern(
    rf"{NAMED_THING}|{KIND_OF_WORK}|`|\w[_/]\w|\w\.[a-z]|\s--?\w|"
    + any_of(r"""
    api assert\w* async builds? changelog ci cod(?:e|ing) codebase commands? comment\w* committing config\w* css databases?
    db debug\w* decorators? dependency deploy\w* docker docs docstring errors? formatt\w+ git import(?:ing)? indent\w*
    install\w* json librar(?:y|ies) lines? lint\w* lock\s?files? log(?:s|ging)? main master merg\w+ mock\w* naming pr
    prefix\w* prod(?:uction)? push\w* python quer(?:y|ies) quotes readme rebas\w+ refactor\w* repo(?:sitory)? schemas?
    servers? shell spaces sql staging statements? strings? suffix\w* tabs typescript yaml camel\s?case snake\s?case
    """)
)
# ruff: noqa: E501
