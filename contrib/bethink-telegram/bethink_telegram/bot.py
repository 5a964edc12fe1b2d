"""Takes messages from Telegram, and sends the replies."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from datetime import timedelta

import anyio
import httpx
import telegram
from telegram.constants import ChatAction, MessageLimit
from telegram.error import InvalidToken, RetryAfter, TelegramError
from telegram.request import HTTPXRequest

from bethink import BethinkError, ConfigError, Host, proxy_for
from bethink_telegram.command import CommandError
from bethink_telegram.conversation import Conversation
from bethink_telegram.settings import TelegramSettings

log = logging.getLogger("bethink.telegram")

_POLL_SECONDS = 30
_RETRY_SECONDS = 5
_SENDING_TRIES = 3


def _connection(url: str) -> HTTPXRequest:
    """Given a transport, httpx leaves the environment's proxies alone."""
    return HTTPXRequest(httpx_kwargs={"transport": httpx.AsyncHTTPTransport(proxy=proxy_for(url))})


class Bot:
    def __init__(self, host: Host) -> None:
        self._settings = settings = host.settings(TelegramSettings)
        self._api = telegram.Bot(
            settings.token,
            base_url=f"{settings.api_url.rstrip('/')}/bot",
            request=_connection(settings.api_url),
            get_updates_request=_connection(settings.api_url),
        )
        self._chats = {id: Conversation(host, id) for id in settings.allowed_chats}
        # A chat's messages are answered in order, and no chat waits for another.
        self._turns: dict[int, anyio.Lock] = defaultdict(anyio.Lock)

        # It would log each address, and those hold the token.
        logging.getLogger("httpx").setLevel(logging.WARNING)

    async def serve(self) -> None:
        offset = 0

        async with anyio.create_task_group() as answers:
            while (updates := await self._updates(offset)) is not None:
                for update in updates:
                    offset = update.update_id + 1
                    if update.message and update.message.text and update.message.text.strip():
                        answers.start_soon(self._handle, update.message)

        raise ConfigError("plugins.telegram.token: Telegram does not accept it")

    async def _updates(self, offset: int) -> tuple[telegram.Update, ...] | None:
        """None if the token is refused."""
        try:
            return await self._api.get_updates(
                offset, timeout=_POLL_SECONDS, allowed_updates=["message"]
            )
        except InvalidToken:
            return None
        except TelegramError as error:
            log.warning("Cannot fetch messages: %s", self._without_token(error))
            await anyio.sleep(_RETRY_SECONDS)
            return ()

    async def _handle(self, message: telegram.Message) -> None:
        id, sender = message.chat_id, message.from_user.id if message.from_user else 0
        if id not in self._chats:
            log.warning("Ignored a message from the chat %d, which is not in allowed_chats", id)
            return

        try:
            await self._answer(id, sender, message.text or "")
        except anyio.get_cancelled_exc_class():
            # Telegram does not deliver it again, and running its command twice could do harm.
            with anyio.move_on_after(2, shield=True), suppress(TelegramError):
                await self._api.send_message(id, "I was stopped before I could answer. Ask again.")
            raise

    async def _answer(self, id: int, sender: int, text: str) -> None:
        async with self._turns[id]:
            try:
                with suppress(TelegramError):  # only a nicety
                    await self._api.send_chat_action(id, ChatAction.TYPING)
                reply = await self._chats[id].reply_to(text, sender)
            except (CommandError, BethinkError) as error:
                log.error(
                    "Cannot answer the chat %d: %s %s", id, error, getattr(error, "detail", "")
                )
                reply = f"Sorry: {error}"

            for part in parts_of(reply):
                await self._send(id, part)

    async def _send(self, id: int, text: str) -> None:
        for _ in range(_SENDING_TRIES):
            try:
                await self._api.send_message(id, text)
                return
            except TelegramError as error:
                log.error("Cannot reply to the chat %d: %s", id, self._without_token(error))
                wait = error.retry_after if isinstance(error, RetryAfter) else _RETRY_SECONDS
                await anyio.sleep(wait.total_seconds() if isinstance(wait, timedelta) else wait)

    def _without_token(self, error: Exception) -> str:
        return str(error).replace(self._settings.token, "TOKEN")


def parts_of(text: str) -> Iterator[str]:
    """Each within Telegram's limit in UTF-16 units, and cut after a line or word if possible."""
    while text := text.lstrip("\n"):
        units = text.encode("utf-16-le")[: 2 * MessageLimit.MAX_TEXT_LENGTH]
        part = units.decode("utf-16-le", "ignore")

        if len(part) < len(text):
            ends = (part.rfind(gap, len(part) // 2) + 1 for gap in "\n ")
            part = part[: next(filter(None, ends), None)]

        text = text[len(part) :]
        if part.strip():
            yield part
