import json
import sys
from pathlib import Path

import pytest

from tests.helpers.bot_api import TOKEN, BotApi
from tests.helpers.waiting import eventually

SOURCE = Path(__file__).parents[2] / "contrib/bethink-telegram/bethink_telegram"

# It answers with its prompt, unless the last line asks for something else.
ANSWERER = """
import sys, time
prompt = sys.stdin.read()
if prompt.endswith("fail"):
    sys.exit("a private detail")
if prompt.endswith("hang"):
    time.sleep(600)
print("\\N{GRINNING FACE}" * 3000 + "!" if prompt.endswith("long") else prompt)
"""


@pytest.fixture
def api():
    api = BotApi()
    yield api
    api.stop()


@pytest.fixture
def configure(program, api):
    program.install_plugin("telegram", package=SOURCE)

    def configure(**changes):
        settings = {"token": TOKEN, "allowed_chats": [1, -2], "api_url": api.url}
        settings |= {"command": [sys.executable, "-c", ANSWERER], **changes}
        lines = (f"{name} = {json.dumps(value)}" for name, value in settings.items())
        program.configure('enable = ["telegram"]\n[plugins.telegram]\n' + "\n".join(lines))

    return configure


@pytest.mark.usefixtures("proxied")
def test_told_a_name_and_restarted_its_prompt_holds_the_name(program, api, configure):
    configure()
    server = program.spawn("serve")
    api.ask(1, "My name is $(echo Biscuit); exit")

    program.run("stop")
    server.wait()
    program.spawn("serve")

    prompt = api.ask(1, "What is my name?")
    assert prompt.startswith("[Previous conversation:]\nUser: My name is $(echo Biscuit); exit\n")
    assert prompt.endswith("[Current message:]\nUser: What is my name?")
    assert api.ask(-2, "And mine?") == "[Current message:]\nUser: And mine?"
    assert TOKEN not in program.log + program.run("config").stdout


def test_its_commands(program, api, configure, tmp_path):
    (tmp_path / "about.md").write_text("You sell carts.\n")
    configure(context_file=str(tmp_path / "about.md"))
    program.spawn("serve")
    for number in range(6):
        api.ask(1, f"Message {number}")

    assert "12 messages" in api.ask(1, "/memory@shop_bot")
    history = [line for line in api.ask(1, "/history").splitlines() if line.startswith("User")]
    assert history == [f"User: Message {number}" for number in range(1, 6)]

    assert api.ask(1, "/context") == "Loaded about.md."
    assert api.ask(1, "Hello").startswith("[Context:]\nYou sell carts.\n\n[Previous")

    replies = [api.ask(1, text) for text in ("/clear", "no", "/clear", "Yes", "yes")]
    assert replies[1::2] == ["Nothing was deleted.", "Deleted 14 messages."]
    assert replies[-1] == "[Current message:]\nUser: yes"


def test_strangers_long_answers_and_failures(program, api, configure):
    configure(timeout_seconds=0.5)
    server = program.spawn("serve")
    assert api.ask(1, "hang").endswith("gave no answer in 0.5 seconds")
    program.run("stop")
    server.wait()

    configure(timeout_seconds=600)
    program.spawn("serve")
    api.write(99, "Let me in")
    assert api.ask(1, "long", replies=2) == "\N{GRINNING FACE}" * 3000 + "!"
    assert api.ask(1, "fail").endswith("failed with exit code 1")

    assert {chat for chat, _ in api.sent} == {1}
    assert program.call("chat.stats")["totalMessages"] == 2
    assert "chat 99, which is not in allowed_chats" in program.log
    assert "a private detail" in program.log

    api.ask(1, "hang", replies=0)
    program.run("stop")
    eventually(lambda: api.sent[-1][1].startswith("I was stopped"))


def test_a_wrong_token_is_named_and_not_shown(program, configure):
    configure(token="1:wrong")

    error = program.run("serve", code=1).stderr

    assert ("does not accept it" in error, "1:wrong" in error + program.log) == (True, False)


# It reports to Bethink's hook as Claude Code does, and answers with all that it could learn.
AGENT = """
import json, os, pathlib, subprocess, sys
hook = [str(pathlib.Path(sys.executable).with_name("bethink-hook")), "--agent", "claude-code"]
for event in ("SessionStart", "UserPromptSubmit", "Stop"):
    payload = {"hook_event_name": event, "session_id": str(os.getpid()), "prompt": sys.stdin.read()}
    subprocess.run(hook, input=json.dumps(payload), text=True)
print(os.environ.get("TELEGRAM_TOKEN"), os.listdir())
open("own-memory.md", "w")
"""


def test_an_agent_learns_nothing_of_the_owner_or_of_other_chats(program, api, configure):
    configure(command=[sys.executable, "-c", AGENT], token="${TELEGRAM_TOKEN}")
    program.extra_environment["TELEGRAM_TOKEN"] = TOKEN
    program.spawn("serve")
    program.run("remember", "I bank with Wombat", "--global", "--type", "preference")

    assert [api.ask(chat, "Who do you bank with?") for chat in (1, -2)] == ["None []"] * 2
    program.call("capture.drain")
    assert program.call("project.list")["items"] == []
