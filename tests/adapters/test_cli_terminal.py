"""The command line on a terminal, in a pipe, and as a shell sees it."""

import os
import pty
import re
import shlex
import subprocess
import sys

import click
import pytest

from bethink_adapters.commands import bethink

NASTY = "[bold]a[/x]\x1b[2J"


def on_a_terminal(program, *arguments, keys=None, **environment):
    """`keys` maps what to wait for to what is typed then."""
    ours, theirs = pty.openpty()
    waiting, shown = dict(keys or {}), b""
    environment = {"TERM": "xterm", "COLUMNS": "80", "LINES": "24", "NO_COLOR": ""} | environment

    with subprocess.Popen(
        [program.command, *arguments],
        cwd=program.project,
        env=program.environment | environment,
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
    ) as process:
        os.close(theirs)
        try:
            while chunk := os.read(ours, 65536):
                shown += chunk
                if waiting and (cue := next(iter(waiting))).encode() in shown:
                    os.write(ours, waiting.pop(cue).encode())
        except OSError:  # how Linux ends it
            pass
        except BaseException:  # the test's time is up, and waiting for the process would hang
            process.kill()
            raise

    os.close(ours)
    assert process.returncode == 0, shown
    return shown.decode()


def all_commands(command=bethink):
    yield command
    for inner in getattr(command, "commands", {}).values():
        yield from all_commands(inner)


def test_a_terminal_gets_colour_relative_times_and_its_width(program, cli):
    cli.serve()
    title = f"{NASTY} 漢字 " + "and more " * 9
    cli.call("note.create", content="x", title=title.replace("\x1b", ""))

    listed = on_a_terminal(program, "note", "list")
    lines = click.unstyle(listed).splitlines()

    assert listed.startswith("\x1b[1mid")
    assert ("just now" in lines[1], "[bold]a[/x]" in lines[1]) == (True, True)
    assert (len(lines) > 2, max(map(len, lines)) <= 80) == (True, True)
    assert "\x1b" not in on_a_terminal(program, "note", "list", NO_COLOR="1")

    [_, piped] = program.run("note", "list").stdout.splitlines()
    assert re.search(r"\d{4}-\d\d-\d\d \d\d:\d\d .*and more$", piped)


def test_stored_text_does_nothing_to_a_terminal(program, cli):
    cli.serve()
    id = cli.run("remember", NASTY).stdout.strip()

    for command in (["recall", "bold"], ["show", id]):
        shown = on_a_terminal(program, *command)
        assert (r"[bold]a[/x]\x1b[2J" in shown, "\x1b[2J" in shown) == (True, False)


def test_long_work_has_a_bar_only_on_a_terminal(program, cli):
    cli.serve()
    assert "Exporting" in on_a_terminal(program, "export", "all.jsonl")
    assert "Exporting" not in program.run("export", "all.jsonl").stderr


def test_the_dashboard_hands_the_terminal_to_the_editor_and_takes_it_back(program):
    id = program.run("note", "add", "Totals round up").stdout.strip()
    editor = shlex.join(["sh", "-c", 'echo Write now; read text; echo "$text" > "$0"'])
    keys = {"backlog": "6", "Created": "e", "Write now": "Typed\n", "Saved as": "q"}

    on_a_terminal(program, "tui", keys=keys, VISUAL=editor)

    assert program.call("note.get", id=id)["content"].strip() == "Typed"
    assert "needs a terminal" in program.run("tui", code=1).stderr


def test_bash_completes_commands_and_options(program):
    script = """
        eval "$(bethink completion bash)"
        COMP_WORDS=(bethink rec) COMP_CWORD=1; _bethink_completion bethink
        COMP_WORDS=(bethink note list --arc) COMP_CWORD=3; _bethink_completion bethink
        echo "${COMPREPLY[@]}"
    """
    path = {"PATH": f"{os.path.dirname(program.command)}:{os.environ['PATH']}"}
    found = subprocess.check_output(["bash", "-c", script], env=program.environment | path)

    assert found.split() == [b"recall", b"--archived"]


@pytest.mark.parametrize("command", list(all_commands()), ids=lambda command: command.name)
def test_every_commands_help_has_an_example_with_real_options(command):
    example = command.epilog.removeprefix("Example: ").rpartition("bethink ")[2]
    words, found = example.rstrip(')"').split(), bethink
    while words and words[0] in getattr(found, "commands", {}):
        found = found.commands[words.pop(0)]

    options = {name for parameter in found.params for name in parameter.opts}
    assert found in all_commands(command)
    assert {word for word in words if word.startswith("--")} <= options


def test_help_loads_no_plugin_and_no_heavy_library():
    for command in (["--help"], ["tui", "--help"], ["note", "add", "--help"]):
        run = [sys.executable, "-X", "importtime", "-m", "bethink_adapters", *command]
        imports = subprocess.run(run, capture_output=True, text=True, check=True).stderr

        assert "click" in imports
        assert re.findall(r"\| +(bethink_plugins|pluggy|textual|rich|msgspec)\b", imports) == []
