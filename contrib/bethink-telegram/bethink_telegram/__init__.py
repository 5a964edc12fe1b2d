"""A Telegram bot that remembers its conversations."""

from collections.abc import Iterator

from bethink import Host, Settings, Transport, hookimpl
from bethink_telegram.settings import TelegramSettings


@hookimpl
def bethink_settings() -> type[Settings]:
    return TelegramSettings


@hookimpl
def bethink_transports(host: Host) -> Iterator[Transport]:
    # Only the server needs the Telegram library, which is slow to import.
    from bethink_telegram.bot import Bot

    yield Transport("telegram", Bot(host).serve, on_demand=False)
