"""An error matches an earlier fix by its cause.

failures.jsonl has the output of real programs, labelled by cause, and what version 0.1 kept of it.
"""

import json
from itertools import combinations
from pathlib import Path

import pytest

from bethink_support.agents.error_causes import cause_of, error_signatures
from bethink_support.agents.errors import error_lines
from bethink_support.agents.events import tool_event
from tests.helpers.agents import ClaudeCode, in_process
from tests.helpers.stores import everything_stored

LINES = Path(__file__).with_name("failures.jsonl").read_text().splitlines()
FAILURES = [json.loads(line) for line in LINES]
# Of these, version 0.1 kept only a heading.
LOST = ("c-link", "docker-flag", "git-behind", "git-hook", "node-eq", "pt-assert3", "pt-assert4")
LOST += ("pt-fixture", "py-assert", "py-syntax", "rs-eq", "rs-panic", "rs-type", "ut-", "go-test")
LOST += ("go-undef", "npm-nopkg")


def kept(output):
    return tool_event("Bash", {"command": "run"}, f"Exit code 1\n{output}", True)["error"]


def is_same(one, other):
    return bool(set(error_signatures(kept(one))) & set(error_signatures(kept(other))))


def test_real_errors_match_exactly_if_their_cause_is_the_same():
    signed = [(f["cause"], set(error_signatures(kept(f["output"])))) for f in FAILURES]

    assert [cause for cause, signatures in signed if not signatures] == []
    assert [
        (one, other)
        for (one, ours), (other, theirs) in combinations(signed, 2)
        if bool(ours & theirs) != (one == other)
    ] == []


@pytest.mark.parametrize(
    "heading",
    [
        "Exit code 1",
        "Command failed",
        "Error: Command failed: npm run build",
        "Traceback (most recent call last):",
        "npm ERR! code ELIFECYCLE\nnpm ERR! errno 1\nnpm ERR! Failed at the build script.",
        "error: could not compile `shop` (lib) due to 1 previous error",
        "make: *** [Makefile:2: all] Error 1",
        "AssertionError",
        "tests/test_cart.py:3: AssertionError",
        "error: subprocess-exited-with-error",
        "Deployment failed",
        'ERROR: failed to solve: process "make" did not complete successfully: exit code: 2',
    ],
)
def test_a_heading_is_no_cause(heading):
    locked, full = "the lock file is out of date", "no space left on device"

    assert (cause_of(heading), error_signatures(heading)) == ("", [])
    for layout in ("{0}\n{1}", "{1}\n{0}"):
        assert not is_same(layout.format(heading, locked), layout.format(heading, full))
        assert is_same(layout.format(heading, locked), locked)


@pytest.mark.parametrize(
    "line", ["FAILED test_cart.py::test_total", "--- FAIL: TestTotal (0.00s)", "E   assert False"]
)
def test_that_a_test_failed_is_no_cause(line):
    assert error_signatures(line) == []


@pytest.mark.parametrize(
    ("layout", "one", "other"),
    [
        ("Error: Request failed with status code {}", "404", "500"),
        ("Error: Cannot find module '{}/core'", "@babel", "@angular"),
        ("#8 0.412 E: Unable to locate package {}\n#8 DONE\n  5 | RUN apt install", "jq", "fd"),
        (
            "java.lang.IllegalStateException: no context\nCaused by: a.BException: {}",
            "no port",
            "no db",
        ),
        ("expect(received).toBe(expected)\nExpected: 5\nReceived: {}", "undefined", "7"),
    ],
)
def test_a_detail_tells_errors_apart(layout, one, other):
    assert is_same(layout.format(one), layout.format(one))
    assert not is_same(layout.format(one), layout.format(other))


def test_the_names_of_many_tests_do_not_crowd_out_the_cause():
    names = "\n".join(f"--- FAIL: Test{letter} (0.00s)" for letter in "ABCDE")
    output = f"{names}\npanic: assignment to entry in nil map"

    assert cause_of(error_lines(output, any_line=True)) == "assignment to entry in nil map"


def output_of(cause, place=0):
    return [failure["output"] for failure in FAILURES if failure["cause"] == cause][place]


def test_an_agent_is_given_the_fix_of_the_same_cause_alone(claude):
    agent = claude()
    agent.prompt("Get the script going")
    agent.run("python a.py", output_of("py-key", -1), code=1)
    agent.write("a.py")
    agent.run("python a.py")
    agent.answer("Gave every item a default.")

    assert "a default" not in claude("other").run("python a.py", output_of("py-zero"), code=1)
    assert "a default" in claude("same").run("pytest", output_of("py-key", 1), code=1)


def test_what_the_first_release_stored_is_matched_by_its_cause(store):
    causes = {}
    for n, failure in enumerate(FAILURES):
        command = f"```bash\n{failure['command']}\n```"
        content = f"Asked: Job {n}\nFailed:\n{command}\nwith: {failure['storedBy01']}\n"
        turn = {"eventType": "turn", "content": f"{content}Then worked:\n{command}"}
        turn |= {"origin": "hook", "metadata": {"fixedErrors": failure["signedBy01"]}}
        causes[store.call("memory.capture", turn)["id"]] = failure["cause"]

    def causes_given(output):
        ids = store.call("context.inject", {"error": kept(output)})["ids"]
        return {causes[id] for id in ids}

    given = [(failure["cause"], causes_given(failure["output"])) for failure in FAILURES]
    assert [(cause, found) for cause, found in given if found - {cause}] == []
    assert [cause for cause, found in given if not (found or cause.startswith(LOST))] == []


@pytest.mark.parametrize("excluded", ["test_a.py", "other.py"])
def test_a_statement_of_an_excluded_file_is_not_quoted(start, excluded):
    store = start(f'plugins.capture.exclude_paths = ["{excluded}"]')
    agent = ClaudeCode(in_process(store), store.project)

    agent.prompt("Run the tests")
    agent.run("pytest", output_of("pt-assert4"), code=1)
    agent.answer("One of them fails.")

    assert ("assert paid" in everything_stored(store)) == (excluded == "other.py")


@pytest.mark.parametrize(
    ("message", "one", "same", "other"),
    [
        ("Error: connect ECONNREFUSED {}", "127.0.0.1:5432", "::1:5432", "127.0.0.1:6379"),
        ("Error: Cannot find module '{}'", "lodash/fp", "lodash", "date-fns/fp"),
    ],
)
def test_a_port_and_a_package_are_part_of_the_cause(message, one, same, other):
    one, same, other = (error_signatures(message.format(each)) for each in (one, same, other))

    assert one == same != other


@pytest.mark.parametrize("compared", ["1999 != 2000", "total 1999 != 2000"])
def test_long_numbers_that_unittest_compares_are_a_cause(compared):
    assert cause_of(f"AssertionError: {compared}") == compared
    assert cause_of("AssertionError: 1 != 2") == ""
