"""Chat history: the latest messages of each conversation, for bots."""

from collections.abc import Iterator
from functools import partial

from bethink import (
    Eraser,
    Exported,
    Host,
    Loader,
    Memories,
    Migration,
    Purges,
    Settings,
    Storage,
    Table,
    Task,
    Timekeeper,
    hookimpl,
)
from bethink.operations import Forwarding, Operation
from bethink_plugins.documents.chat.eraser import erasers
from bethink_plugins.documents.chat.long_term import ChatArchive
from bethink_plugins.documents.chat.messages import ChatSettings, MessageTable
from bethink_plugins.documents.chat.requests import IncomingMessage
from bethink_plugins.documents.chat.schema import MESSAGES, MIGRATION
from bethink_plugins.documents.chat.service import ChatService


@hookimpl
def bethink_settings() -> type[Settings]:
    return ChatSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield from (MIGRATION, MESSAGES.add_checksums())


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield MESSAGES


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield from (Purges, Timekeeper)


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    chats = ChatService(_messages(host))
    of = partial(Operation.of, forwarding=Forwarding(filter_fields=("query", "message")))

    yield of(chats.add, "chat.add", "write", "Add one message to a chat.")
    yield of(chats.exchange, "chat.exchange", "write", "Add a message and its answer together.")
    yield of(chats.clear, "chat.clear", "write", "Delete all of a chat.", repeatable=True)
    yield of(chats.purge, "chat.purge", "admin", "Clear a chat, and leave no trace.")
    yield of(chats.history, "chat.history", "read", "List a chat's messages, oldest first.")
    yield of(chats.context, "chat.context", "read", "Lay a chat out as a prompt.")
    yield of(chats.recall, "chat.recall", "read", "Search what has left a chat's window.")
    yield of(chats.summary, "chat.summary", "read", "Count a chat's messages and its time left.")
    yield of(chats.listing, "chat.list", "read", "List the chats, the latest first.")
    yield of(chats.stats, "chat.stats", "read", "Count all chats and their messages.")


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    yield Task(name="chat.sweep", run=_messages(host).sweep, every_seconds=600, at_start=True)


@hookimpl
def bethink_erasers() -> Iterator[Eraser]:
    return erasers()


@hookimpl
def bethink_export(host: Host) -> Iterator[Exported]:
    return (Exported("chatMessage", message) for message in _messages(host).all())


@hookimpl
def bethink_loaders(host: Host) -> Iterator[Loader]:
    yield Loader("chatMessage", IncomingMessage, _messages(host).load)


def _messages(host: Host) -> MessageTable:
    archive = ChatArchive(lambda: host.use(Memories))
    storage, timekeeper = host.use(Storage), host.use(Timekeeper)
    settings, purges = host.settings(ChatSettings), host.use(Purges)
    return MessageTable(storage, host.clock, timekeeper, settings, archive, purges)
