"""Which commands count as failed, and which of their lines name the cause."""

import pytest

from bethink_support.agents.error_causes import error_signatures
from bethink_support.agents.events import tool_event
from tests.helpers.agents import turns


def error_of(command, output, failed):
    return tool_event("Bash", {"command": command}, output, failed).get("error", "")


@pytest.mark.parametrize(
    ("cause", "closing"),
    [
        ("a.py:3:1: F401 os is imported but unused", "Found 1 error.\nmake: *** [lint] Error 1"),
        (
            "F401 [*] `os` imported but unused",
            "error: Recipe `lint` failed on line 2 with exit code 1",
        ),
        ("3:7  error  'x' is never used  no-unused-vars", "1 problem\nnpm ERR! code ELIFECYCLE"),
        ("error[E0308]: mismatched types", "error: could not compile `shop` (lib)"),
        ("the lock file is out of date", 'task: Failed to run task "ci": exit status 1'),
        (
            "src/a.ts is not formatted",
            "error Command failed with exit code 1.\ninfo Visit the docs",
        ),
    ],
)
def test_the_error_is_the_cause_and_not_the_runners_closing_line(cause, closing):
    assert error_of("run lint", f"{cause}\n{closing}", True) == cause
    assert error_signatures(closing) == []


@pytest.mark.parametrize(
    ("command", "is_hidden"),
    [
        ("pytest 2>&1 | tail -n 30", True),
        ("cd app && pytest | sed -n 1,20p", True),
        ("pytest | tee out.log", True),
        ("pytest || true", True),
        ("pytest; echo done", True),
        ("pytest", False),
        ("pytest && echo done", False),
        ("cat out.log | tail", False),
        ("git log | head", False),
    ],
)
def test_output_decides_only_if_the_exit_code_is_hidden(command, is_hidden):
    error = "ValueError: no such cart"

    assert error_of(command, f"{error}\n1 failed", False) == (error if is_hidden else "")
    assert error_of(command, "test_errors.py ...\n3 passed, 0 failed", False) == ""


def test_a_failure_behind_a_pipe_is_kept_with_its_fix(store, agent):
    agent.prompt("Make the tests pass")
    agent.run("pytest 2>&1 | tail -30", "AssertionError: total 1999\n1 failed")
    agent.write("src/cart.py")
    agent.run("pytest -q", "1 passed")
    agent.answer("Rounded.")

    assert "with: AssertionError: total 1999\nThen worked, after changing" in turns(store)[0]


def test_a_heading_matches_only_with_its_cause(store, claude):
    def build(session, cause):
        return claude(session).run("sphinx-build docs out", f"Theme error:\n{cause}", code=2)

    agent = claude()
    agent.prompt("Build the docs")
    build("session-1", "no theme named 'furo' found")
    agent.run("pip install furo")
    agent.run("sphinx-build docs out")
    agent.answer("Installed the theme.")

    assert "Installed" not in build("other", "the template page.html is broken")
    assert "Installed" in build("same", "no theme named 'furo' found")
