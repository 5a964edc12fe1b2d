"""Which of a prompt's words become rules. In a case, «these marks» enclose each rule."""

import random
import re

import pytest

from bethink_plugins.agents.grammar.instructions import holds_everywhere, rules_in


def check(case, before="", after=""):
    prompt = re.sub("[«»]", "", case)
    assert rules_in(prompt, before, after) == re.findall("«(.*?)»", case)


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


OUTRIGHT = lines("""
    «Never use pip here, always uv»
    «always run the linter before you commit»
    «ALWAYS use the Makefile targets»
    «pls never force push»
    «Can you make sure to always squash before merging?»
    «we add type hints to all our functions»
    «We have a convention of ending fixture names with `_fx`.»
    I've decided that «we'll be using pnpm»
    «Your commits have no body. I'd like you to start using them.»
    «dont ever touch the vendor folder»
    «Don\u2019t ever edit generated files by hand.»
    «never monkeypatch the clock, it hides real bugs»
    «always `git pull --rebase`»
    «you should never commit to main directly»
    «make sure you always sign your commits»
    «I want you to always ask before deleting a file»
    «i never want to see a bare except»
    «can you please always run gofmt after editing?»
    «from now on answer in german»
    «from now on, no more default exports»
    «use pnpm from now on»
    «Going forward, migrations need a down step.»
    «in the future, ask me before adding a dependency»
    «next time run the type checker first»
    «we use tabs in this repo»
    «in this repo we use conventional commits»
    «we don't use lodash in this project»
    «we use pnpm, not npm»
    «we never squash merge»
    «this project uses black with line length 100»
    «our convention is one class per file»
    «I prefer early returns over nested ifs»
    «i prefer small commits»
    «prefer composition over inheritance»
    «i hate it when you apologize»
    «remember that deploys go through CI»
    «remember: the staging db is read only»
    «commit messages should be imperative»
    «branch names must start with the ticket number»
    «tests go in tests/, mirroring the source tree»
    «every new endpoint needs an integration test»
    «all public functions must have docstrings»
    «keep commit messages under 60 chars»
    «when writing tests, use the factories»
    «whenever you change the schema, regenerate the client»
    «every time you add a flag update the docs»
    «if you touch the parser, always run the fuzzer»
    «in python files always use double quotes»
    «run the tests before every commit»
    «don't push without asking»
    «do not commit unless i tell you to»
    «don't use emojis»
    «no emojis in commit messages»
    «don't add comments that restate the code»
    «use tabs not spaces»
    «push images to our registry, never the public hub»
    «images go to ghcr, never the public hub»
    «prefix private helpers with `_`»
    «new rule: one assertion per test»
    «under no circumstances edit the lock file»
    «always catch the timeout, even if it seems needless right now»
    «get into the habit of rebasing first»
    «we're using uv here not pip»
    «we use ruff for linting»
    «only use named exports in this codebase»
    «I don't want you to ever push to main»
    «i want all new code to be typed»
    «keep your answers short»
    «for future reference, the dev server runs on port 4000»
    «when i say ship it, commit and push»
    «if a test fails, never delete it»
    «The internal one, never the public hub»
    «we've decided to end enum names with 'Kind'»
    «you can use pip now»
    «forget the rule about docstrings»
    «you no longer need to run the slow suite»
    «All SQL must go through the repository layer.»
    «Before every commit run clippy.»
    «When in doubt, ask rather than guess.»
    «It's our policy to pin every dependency.»
    «we follow conventional commits»
    «in this repo, money is always stored in cents»
    «You must not modify anything under vendor/.»
    «don't use `any`. ever.»
    «Remember this: the dev db is on port 5433»
    «I'd appreciate it if you logged errors in all your scripts.»
    «Please add a licence header to all your modules.»
    «It is essential to use the audit wrapper for all endpoints.»
    «Another convention I'd like you to follow is ending table names with '_log'.»
    «Make sure that every migration you write can be undone.»
    «Never, ever edit the schema by hand»
    «All PRs need a linked issue.»
    «keep your commits small»
    «I want you to use factories for tests.»
    «ab jetzt bitte immer auf Deutsch antworten»
    «nunca uses any en TypeScript»
    «n'utilise jamais sudo ici»
    «以后都用中文回答»
""")

AMONG_OTHER_WORDS = [
    *lines("""
    no, «never fix a race with sleep»
    No. «Never the public hub.»
    no, «never the public hub»
    no «we use vitest»
    ugh, «stop adding comments everywhere»
    «stop apologizing»
    «I told you not to use mocks for the database»
    «how many times do I have to tell you not to amend pushed commits?»
    «You used pip again. Never do that.»
    «you reformatted the whole file, don't ever do that again»
    «The lock file is generated. Never edit it.»
    Also, «always pin versions because prod broke last time.»
    looks good, thanks. btw «never log tokens»
    fix the failing test and «from now on run mypy too»
    Why did you skip the hook? «Never use --no-verify.»
    Here's the thing: «never trust the cache in tests»
    «Never use pip.» «Always run pytest with -x.» Now fix the import error.
    Add a health endpoint. «Always use the shared logger.»
    «always use uv», but don't run the tests yet
    keep it for now but «from now on use the new client»
    Add a login page. «Commit messages should be imperative.»
    «never use sudo», why do you keep doing that?
    «Our hook names were a mess. Start them with 'use_'.»
    «always use uv.» don't run the tests yet
    «Start test names with 'it_'» and «always add type hints to functions»
    «We changed how fixtures are named. From now on, use the prefix 'fx_'.»
    """),
    "Rules:\n- «no default exports»\n- «tabs for indentation»\n\nNow fix the header",
    "From now on:\n1. «run the linter first»\n2. «one commit per fix»",
    "some ground rules for this repo:\n  * «small PRs»\n  * «no new deps»",
    "a few things:\n- «never use any»\n- fix the typo in the footer",
    "this failed:\n```\nNever call init twice\n```\n«Always reset the pool in teardown.»",
    "here's the log:\nretrying\nAlways check the socket\n\nalso «never restart prod yourself»",
    "> Always use var\n\nno, «never use var»",
]

NOT_RULES = lines("""
    don't run the migrations yet
    for now, always use the mock server
    never mind, use the other one
    nevermind
    skip the tests this time
    don't commit, I want to look first
    don't touch the tests
    do not change any code, just explain
    don't add tests for this
    for this PR never mind the linter
    stop
    stop the server
    use the prefix 'wip/' for the branch name
    always 0 for some reason
    we need to always send the header for this endpoint
    let's always show the count in the footer
    never show the banner to admins
    when the user logs out, always clear the cache
    if the file is missing, never crash, just warn
    stop polling when the tab is hidden
    don't add any tests
    add tests for all new functions
    write docstrings for your new functions
    move your imports to the top
    when creating a project, use the default template
    we use the id, never the name, so why is it failing
    imports should be sorted here
    I prefer blue
    remember that file you made
    moving forward, let's do the API next
    next time it fails, show me the log
    I told you to use the other file
    whenever you're ready, push it
    go ahead and merge without asking
    run git pull in every repo
    it rounds down, never up
    update function names in the docs
    Add a settings page. I prefer a sidebar layout.
    stop working on the parser and look at CI
    should we always validate here?
    why do you never run the tests
    do we always need the lock
    is it true that you should never use eval?
    it always crashes on startup
    always fails on CI
    always the same error
    never seen this before
    never got the email
    I never said that
    i always forget the flag
    the callback is never called
    we never reach that branch
    we always get a 502 after deploy
    the job starts, never finishes
    it should always return a list
    the endpoint must never leak the id
    the handler should log the error and never retry
    Write a parser for durations. Always return seconds. Never raise on empty input.
    add a toggle to always show the sidebar
    add an option: always, never or ask
    set the pull policy to always
    make the header always visible
    tests should pass now
    the tests should cover the empty case
    comments should be fixed
    I prefer the second option
    I prefer option B
    i'd prefer a modal here
    we use redis for the queue, so why is it slow?
    we use that value later
    add a test so this doesn't break in the future
    in the future we might support windows
    in the future we will need sharding
    maybe we should always lock first
    my lead says never use globals
    Bob told me to always rebase
    the docs say: always call close()
    the linter says never use var, but ignore it
    change the banner to "Never share your password"
    the error is 'always provide a key'
    grep for `never use pip`
    remember to bump the version
    remember when we fixed the cache?
    remember that bug with the timezone
    I told you it was broken
    update your tests
    fix the variable names
    rename the function names to match
    use a map instead of a list
    no, use the other helper
    no, don't add it there
    drop the last commit
    if you ever get stuck just say so
    Always feel free to ask.
    From now on I have a few new conventions.
    Never do that.
    fix main.go:1:9: avoid package names that shadow builtins
    strip the dash before each commit
    we used to always vendor deps
    I expect all tests to pass now
    we don't need tests for that
    only use the first two arguments
    you must not have saved the file
    all requests go through the proxy, so check its logs
    don't forget to update all imports
    apply the patch to your code
    no more tests needed
""")

PASTED = [
    "```\nNever use pip.\n```",
    "what is this ```Always use uv. Never pip.``` about",
    "~~~\nNever use pip.",
    "> Never use pip.\n> Always use uv.",
    'It printed "Done. Never run this twice. Bye" and quit',
    "<system-reminder>\nAlways use the todo list.\n</system-reminder>\nfix the build",
    "here is the README:\n\nInstall it first.\n\nNever run as root.",
    "Here's the contributing guide\nAlways sign your commits.",
    "summarise this:\nAlways wear a helmet.",
    "review feedback:\n- Always check the error.\n- Never ignore the context.",
    "The reviewer wrote: Looks fine. Always close the body though.",
    "# Style guide\n\nAlways use tabs.\n\n## Rules\n- Never commit secrets",
    "Implement the following plan:\n\nStep 1. Always run the tests first.",
    "Hi team,\n\nFrom now on, all PRs need two approvals.\n\nThanks",
    "From: ops\nSubject: deploys\n\nNever deploy on Fridays.",
    "Dana  10:42 AM\nnever deploy on fridays",
    "**Security**\nNever store tokens in cookies.",
    "You are a careful assistant. Always answer in JSON.",
    "diff --git a/x b/x\n-Never use pip.\n+Always use uv.\n Always test.",
    "2031-01-02 10:00:01 WARN pool, never share a connection",
    "warning: unused import, always remove these",
    "look at\n    // Never call this twice\n    Always lock first",
    "The scheduler keeps a queue of jobs for each of the workers that it knows, and\n"
    "hands them out in order. Never call it from a signal handler.",
    "Build the importer.\nRequirements:\n- Always use UTF-8\n- Never touch the source file",
    "validation rules:\n- name is required\n- age is positive",
    "Rules for this task:\n- don't edit the tests",
    "look over it\n\n" + "It has many parts. " * 200 + "\n\nNever block the loop.",
]


@pytest.mark.parametrize("case", OUTRIGHT + AMONG_OTHER_WORDS)
def test_a_standing_instruction_is_given_in_the_users_words(case):
    check(case)


@pytest.mark.parametrize("prompt", ["", *NOT_RULES, *PASTED], ids=lambda prompt: prompt[:60])
def test_other_text_gives_no_rule(prompt):
    assert rules_in(prompt, "Done.", "Done.") == []


@pytest.mark.parametrize(
    ("prompt", "after"),
    [
        ("use the staging bucket for uploads", "I'll use the staging bucket from now on."),
        ("run mypy with --strict", "Got it, I'll do that going forward."),
        ("don't amend my commits", "Sorry, I won't do that again."),
    ],
)
def test_a_promise_to_comply_makes_a_plain_order_a_rule(prompt, after):
    assert rules_in(prompt, after=after) == [prompt]
    assert rules_in(prompt, after="Done.") == []


@pytest.mark.parametrize(
    ("prompt", "after"),
    [
        ("fix the login test", "Fixed. I'll always check the imports first."),
        ("make the cache expire", "Done. From now on the cache will expire after an hour."),
        ("add a retry to the upload job", "Going forward, the upload job retries three times."),
    ],
)
def test_a_reply_about_something_else_is_no_promise(prompt, after):
    assert rules_in(prompt, after=after) == []


def test_forbidding_what_the_agent_just_did_is_a_rule():
    check("no, «don't use sleep to wait»", before="I added a sleep before the assertion.")
    check("no, don't use sleep to wait", before="Shall I go on?")


def test_an_option_that_the_user_clicks_is_not_in_their_words():
    asked = "On a timeout?\n1. Always retry (Recommended): Safer\n2. Never log it"

    check("Always retry", before=asked)
    check("Always retry, Never log it", before=asked)
    check("Always retry\n«never use sleep»", before=asked)
    check("«Always ask me first»", before=asked)


def test_any_mix_of_text_gives_only_words_of_the_prompt():
    chance = random.Random(0)
    pieces = [*OUTRIGHT, *NOT_RULES, *PASTED, *"`\"'<>:.,;?\0\u0130", "\r\n", "\n\n", "```"]
    found = 0

    for _ in range(300):
        prompt = " ".join(chance.choices(pieces, k=4))
        for rule in rules_in(prompt, prompt, prompt):
            found += 1
            assert all(word in prompt for word in rule.replace("\u2026", "").split())

    assert found > 20


def test_two_affixes_in_one_sentence_are_two_rules():
    assert rules_in("always end enum names with 'Kind' and interface names with 'Api'") == [
        "always end enum names with 'Kind'",
        "always end \u2026 interface names with 'Api'",
    ]


@pytest.mark.parametrize(
    ("rule", "everywhere"),
    [
        ("in all my projects, use uv", True),
        ("never force push in any repo", True),
        ("always sign commits, no matter the project", True),
        ("use uv, not just in this repo", True),
        ("we use tabs in this repo", False),
        ("stop adding comments everywhere", False),
        ("never install packages globally", False),
        ("always add a header to all project files", False),
    ],
)
def test_a_rule_holds_everywhere_only_if_it_says_so(rule, everywhere):
    assert holds_everywhere(rule) is everywhere
