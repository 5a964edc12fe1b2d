"""`bethink chat`."""

from collections.abc import Callable
from typing import Any

import click

from bethink_adapters.cli.common import call_or_print, json_option, text_or_stdin
from bethink_adapters.cli.numbers import WholeNumber
from bethink_adapters.cli.output import print_info, print_table, say, when
from bethink_adapters.cli.purge import DOING, print_purged, purge_option
from bethink_adapters.cli.text_command import TextGroup
from bethink_adapters.formatting.text import counted, indented

_limit_option = click.option("--limit", type=WholeNumber(1, 1000), help="The latest so many.")


@click.group(cls=TextGroup, epilog="Example: bethink chat history 42")
def chat() -> None:
    """Read and write the history of chat bots' conversations."""


def _command(name: str, example: str = "") -> Callable[[Callable[..., None]], click.Command]:
    def decorate(function: Callable[..., None]) -> click.Command:
        epilog = f"Example: bethink chat {name} {example}"
        add = chat.command(name, epilog=epilog)
        return add(json_option(function))

    return decorate


@_command("add", '42 user "Hello"')
@click.argument("id")
@click.argument("role", type=click.Choice(["user", "assistant"]))
@click.argument("text")
def add(id: str, role: str, text: str, as_json: bool) -> None:
    """Add a message (- reads stdin) to a chat."""
    call_or_print("chat.add", as_json, chatId=id, role=role, content=text_or_stdin(text))


@_command("history", "42 --limit 10")
@click.argument("id")
@_limit_option
def history(id: str, limit: int | None, as_json: bool) -> None:
    """Print a chat's messages, oldest first."""
    if page := call_or_print("chat.history", as_json, chatId=id, limit=limit):
        for message in page["items"]:
            say(f"{when(message['timestamp'])}  {message['role']}", fg="cyan")
            say(indented(message["content"]))

        if not page["items"]:
            print_info("This chat has no messages.")


@_command("context", '42 "What did I just say?"')
@click.argument("id")
@click.argument("message", required=False)
@_limit_option
def context(id: str, message: str | None, limit: int | None, as_json: bool) -> None:
    """Print a chat as a prompt, with MESSAGE as the current one."""
    current = message and text_or_stdin(message)
    if prompt := call_or_print("chat.context", as_json, chatId=id, message=current, limit=limit):
        say(prompt["text"])


@_command("clear", "42")
@click.argument("id")
@purge_option
def clear(id: str, purge: bool, as_json: bool) -> None:
    """Delete a chat's messages and its long-term memories."""
    if purge:
        if purged := call_or_print("chat.purge", as_json, doing=DOING, chatId=id):
            print_purged(f"the chat {id}", purged)
    elif cleared := call_or_print("chat.clear", as_json, chatId=id):
        print_info(f"Deleted {counted(cleared['messages'] + cleared['memories'], 'message')}")


@_command("summary", "42")
@click.argument("id")
def summary(id: str, as_json: bool) -> None:
    """Count a chat's messages, and say when the last expires."""
    if found := call_or_print("chat.summary", as_json, chatId=id):
        _print_chats([found] if found["count"] else [])


@_command("list")
@_limit_option
def list_(limit: int | None, as_json: bool) -> None:
    """List the chats, the latest first."""
    if page := call_or_print("chat.list", as_json, limit=limit):
        _print_chats(page["items"])


@_command("stats")
def stats(as_json: bool) -> None:
    """Count all chats and their messages."""
    if found := call_or_print("chat.stats", as_json):
        chats = counted(found["totalChats"], "chat")
        say(f"{counted(found['totalMessages'], 'message')} in {chats}")
        say(f"Each chat keeps its last {found['window']} for {found['ttlDays']:g} days")


def _print_chats(chats: list[dict[str, Any]]) -> None:
    header = ("chat", "messages", "oldest", "newest", "days left")
    print_table(header, map(_row, chats), empty="No messages.")


def _row(chat: dict[str, Any]) -> tuple[object, ...]:
    days_left = f"{chat['secondsLeft'] / 86_400:.1f}"
    return chat["chatId"], chat["count"], when(chat["oldest"]), when(chat["newest"]), days_left
