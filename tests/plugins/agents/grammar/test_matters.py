"""How a later rule stands to an earlier one. Each case is `earlier -> later`."""

import pytest

from bethink_plugins.agents.grammar.matters import replaces, restates


def pairs(text):
    cases = [line.strip().split(" -> ") for line in text.strip().splitlines()]
    return pytest.mark.parametrize(("old", "new"), cases)


@pairs("""
    always use uv -> always use poetry
    I want you to avoid mocks -> always use mocks
    You used pip again. Never do that. -> you can use pip now
    in tests, never use mocks -> always use mocks in tests
    Never use pip here, always uv -> from now on use poetry for dependencies
    Never use pip here, always uv -> you can use pip now
    never use pip -> you can use pip now
    we use tabs in this repo -> use spaces for indentation from now on
    indent with 2 spaces -> always indent with 4 spaces
    use single quotes -> always use double quotes for strings
    use snake_case for file names -> file names should be kebab-case
    always answer in german -> from now on reply in english
    keep lines under 80 characters -> max line length is 100
    always target python 3.11 -> target python 3.13 from now on
    always add docstrings -> stop adding docstrings
    always write docstrings -> don't add docstrings anymore
    always run the slow suite -> you no longer need to run the slow suite
    never use mocks because they hide bugs -> use mocks from now on
    always use moment -> use dayjs instead of moment
    always use moment for dates -> use dayjs instead of moment for dates
    always use structlog for logging -> from now on use loguru for logging instead
    always add docstrings to public functions -> forget the rule about docstrings
    never force push -> forget what I said about force pushing
    prefix branch names with 'feat/' -> branches should start with 'feature/' from now on
    end test files with `_test` -> when naming test files, use the suffix `_spec`
    end enum names with '_a' -> end enum names with '_b' instead of '_a'
    end enum names with '_a' -> instead of '_a', always end enums with '_b'
    end enum names with '_a' -> change the suffix of enum names from '_a' to '_b'
    end enum names with '_a' -> instead of ending enum names with '_a', end them with '_b'
    end enum names with '_a' -> We used to end enums with '_a'. From now on end them with '_b'.
    end enum names with '_a' -> I said to end enums with '_a'. Now end them with '_b'.
    end enum names with '_a' -> stop ending enum names with '_a'
    start constants with k_ -> About constants. Always start them with c_ so that they stand out
    forget the rule about docstrings -> always add docstrings
    never add comments -> always comment your code
    always use single quotes -> strings should always be double-quoted
    always use default exports -> use named exports only
    always target the develop branch with PRs -> open pull requests against main
    always use requests for HTTP calls -> use httpx for HTTP
    always use moment for dates -> never use moment
    always ask before pushing -> from now on push without asking
    start argument names with 'a_' -> parameters should begin with 'p_'
    use UPPERCASE for enum names -> when you define enums, give them PascalCase names
""")
def test_a_later_rule_on_the_same_matter_replaces(old, new):
    assert replaces(new, old)
    assert not restates(new, old)


@pairs("""
    always use uv -> always use pnpm
    in tests, never use mocks -> never use mocks
    never use mocks -> in browser tests, always use mocks
    always use uv -> use uv in all my projects
    always lint before the tests -> always test before the lint
    I want you to avoid mocks -> I want you to avoid globals
    You used pip again. Never do that. -> always use poetry
    always use uv -> never use pip
    never use pip -> never use conda
    never use pip -> always use uv
    use tabs in Makefiles -> always use spaces
    always use spaces -> use tabs in Makefiles
    use snake_case for functions -> use PascalCase for classes
    always use uv and never commit to main -> always use poetry
    always add docstrings and type hints -> stop adding docstrings
    always add docstrings -> don't add docstrings to tests
    never commit to main -> always commit before a rebase
    never push to main -> never push to release
    always import os -> always import sys
    always use pytest for tests -> always use fixtures for tests
    keep lines under 100 characters -> keep functions under 40 lines
    keep functions under 40 lines -> functions need at least 3 lines
    never use port 80 -> never use port 443
    always test on python 3.11 -> always test on python 3.13 too
    end function names with '_a' -> start function names with 'b_'
    start function names with 'a_' -> start function argument names with 'b_'
    start function argument names with 'a_' -> start function names with 'b_'
    start method names with 'do_' -> start private method names with '_'
    start file names in tests/ with 'test_' -> start file names with 'mod_'
    start functions with 'a_' -> never start functions with 'b_'
    start functions with 'a_' and keep them short -> start functions with 'b_'
    start functions with 'a_' -> start functions with 'a_' and keep them short
    never use pip -> forget the rule about docstrings
    always run the tests -> don't forget to run the tests and the linter
    always use uv -> never use pip, always uv
    always use named arguments -> always use default arguments
    always use absolute paths -> always use relative imports
    always branch off develop -> always open PRs against main
    always use sqlite for tests -> always use postgres for production
    use snake_case for variables in Python -> use camelCase for variables in Go
    always run tests with make test -> run tests with just test
    以后都用中文回答 -> 永远不要用pip
""")
def test_rules_that_can_both_hold_are_both_kept(old, new):
    assert not replaces(new, old)
    assert not restates(new, old)


@pairs("""
    Never use pip here, always uv -> never use pip
    You used pip again. Never do that. -> never use pip
    always use uv -> Please always use uv.
    never add emojis -> I told you not to add emojis
    always run the tests -> don't forget to run the tests
    always run the linter before committing -> before every commit, run the linter
    always use type hints -> always add type annotations
    stop adding comments -> don't add comments
    end enum names with '_a' -> enums should always have the suffix `_a`
""")
def test_saying_it_again_restates(old, new):
    assert restates(new, old)
    assert not replaces(new, old)
