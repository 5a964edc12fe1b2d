"""The formats of transcripts. Files that are named for a version were written by that client."""

import json
from pathlib import Path

import pytest

from tests.helpers.agents import turns

_FOLDER = Path(__file__).with_name("transcripts")
_TOTAL = (
    "Asked: Why is the total off?\nConcluded: The total is off because the discount is truncated"
    " before tax is added; round it half up in cart.py."
)
_POSTGRES = "Asked: Which SQL database should we use?\nConcluded: We use PostgreSQL from now on."


def fixed(prompt, command, error, file, answer):
    block = f"```bash\n{command}\n```"
    return (
        f"Asked: {prompt}\nFailed:\n{block}\nwith: {error}\nThen worked, after changing {file}:\n"
        f"{block}\nConcluded: {answer}\nChanged: {file}"
    )


_LIMITS = fixed(
    "Why does the check fail?",
    "python3 -c \"open('limits.txt')\"",
    "FileNotFoundError: [Errno 2] No such file or directory: 'limits.txt'",
    "limits.txt",
    "It needs a limits file.",
)
_EXPECTED = {
    "claude-choice.jsonl": [
        "Asked: Set up the release job\nConcluded: Which registry?",
        "Asked: The internal one, never the public hub\nConcluded: Done.\nChanged: src/cart.py",
    ],
    "claude-queued.jsonl": [
        "Asked: Tidy up the cart module",
        "Asked: Never rename total(), the mobile app calls it\n"
        "Concluded: Understood. The module is tidy.",
    ],
    "claude-refusal.jsonl": [
        "Asked: Why is the build slow?",
        "Asked: Is it safe to drop the cache folder instead?\nConcluded: Yes, that is safe.",
    ],
    "claude-no-response.jsonl": [_TOTAL],
    "claude-rewind.jsonl": [_POSTGRES],
    "claude-piped.jsonl": [
        fixed(
            "Make the tests pass",
            "go test ./... 2>&1 | tail -30",
            "--- FAIL: TestTotal (0.00s)\ncart_test.go:9: got 1999, want 2000",
            "src/cart.py",
            "Rounded half up.",
        )
    ],
    "claude-lint.jsonl": [
        fixed(
            "Make the linter pass",
            "mise run lint",
            "cart.go:12:2: the result of Close is not checked (errcheck)",
            "src/cart.py",
            "Checked the result of Close.",
        )
    ],
    "claude-teammate.jsonl": [],
    "claude-2.1.358.jsonl": [
        "Asked: Set up the release job\n"
        "Concluded: Which registry?\n1. Hub: about Hub\n2. Quay: about Quay",
        'Asked: The "internal" one, never the public hub\n'
        "Concluded: How often?\n1. Daily: about Daily\n2. Weekly: about Weekly",
        "Asked: Weekly\non Mondays",
        "Asked: Keep it in ci/",
        "Asked: Never rename total()\nConcluded: The job is set up.",
        "Asked: Which SQL database?\nConcluded: PostgreSQL.",
        "Asked: Which port?\nConcluded: 5432.",
    ],
    "codex-guardian.jsonl": [],
    "codex-ide.jsonl": [_TOTAL],
    "codex-legacy.jsonl": [_TOTAL],
    "codex-0.46.0.jsonl": [_LIMITS],
    "codex-0.144.0.jsonl": [_LIMITS],
    "gemini-rewind.jsonl": [_POSTGRES],
    "gemini-set.jsonl": [_TOTAL],
    "gemini-json.json": [_TOTAL],
}


def text_of(name):
    return (_FOLDER / name).read_text()


def imported(store, text, name="transcript.jsonl"):
    path = store.project.parent / "chats" / name
    path.parent.mkdir(exist_ok=True)
    (store.project.parent / ".project_root").write_text(str(store.project))
    path.write_text(text.replace("/home/dev/shop", str(store.project)))

    result = store.call("store.import", {"path": str(path)})
    assert all(each["onPurpose"] for each in result["skipped"])
    assert "unreadable" not in str(result["warnings"])
    return result["stored"]


@pytest.mark.parametrize("name", _EXPECTED)
def test_a_transcript_gives_the_users_words_once(store, name):
    counts = [imported(store, text_of(name), name) for _ in range(2)]

    assert turns(store) == _EXPECTED[name]
    assert counts == [len(_EXPECTED[name]), 0]


@pytest.mark.parametrize("order", [("parent", "child"), ("child", "parent")], ids="-".join)
def test_a_fork_shares_its_first_turns(store, order):
    for name in order * 2:
        imported(store, text_of(f"codex-fork-{name}.jsonl"))

    assert turns(store) == [_TOTAL, "Asked: Which test covers it?\nConcluded: test_total does."]


def test_the_oldest_codex_format_has_no_envelopes_or_times(store):
    header, *rows = map(json.loads, text_of("codex-0.46.0.jsonl").splitlines())
    items = [row["payload"] for row in rows if row["type"] == "response_item"]
    again = [{"type": "message", "role": "user", "content": [{"text": "Never commit it"}]}]
    rows = [{"id": "old", "timestamp": header["timestamp"], "instructions": None}, *items, *again]

    imported(store, "".join(f"{json.dumps(row)}\n" for row in rows))

    assert turns(store) == [_LIMITS, "Asked: Never commit it"]


def test_a_subagents_file_of_gemini_cli_is_passed_over(store):
    imported(store, text_of("gemini-set.jsonl").replace('"h"', '"h", "kind": "subagent"'))

    assert turns(store) == []


def test_a_transcript_with_no_prompt_that_can_be_read_fails(cli, tmp_path):
    text = text_of("codex-legacy.jsonl").replace("_message", "_novelty")
    (folder := tmp_path / "sessions").mkdir()
    (folder / "new.jsonl").write_text(text.replace("/home/dev/shop", str(cli.project)))

    by_name = cli.run("import", folder / "new.jsonl", code=1)
    in_a_folder = cli.run("import", folder, code=1)

    assert "new.jsonl: no prompt was found" in by_name.stderr
    assert "new.jsonl: no prompt was found" in in_a_folder.stderr
