"""One chat: what each message and command does. It knows nothing of Telegram."""

from functools import partial
from typing import Any

import anyio

from bethink import Host
from bethink_telegram import command
from bethink_telegram.settings import TelegramSettings

_HELP = "Write to me, or use /memory, /history, /clear or /context."
_LONGEST_CONTEXT = 200_000


class Conversation:
    def __init__(self, host: Host, chat_id: int) -> None:
        self._host = host
        self._settings = host.settings(TelegramSettings)
        self._id = f"telegram:{chat_id}"
        # Agents keep their own memory and transcripts by folder.
        self._own_folder = host.home.path / "telegram" / f"chat{chat_id}"
        self._context = ""
        # Who has been asked to confirm /clear.
        self._clearing: set[int] = set()

    async def reply_to(self, text: str, sender: int) -> str:
        if sender in self._clearing:
            self._clearing.remove(sender)
            if text.strip().lower() == "yes":
                return await self._clear()
            if not text.startswith("/"):
                return "Nothing was deleted."

        match text.split()[0].partition("@")[0]:
            case "/memory":
                return await self._describe()
            case "/history":
                history = await self._call("chat.context", limit=10)
                return str(history.text.partition("\n")[2] or "There is no history yet.")
            case "/clear":
                self._clearing.add(sender)
                return 'Reply "yes" to delete the history of this chat.'
            case "/context":
                return await self._load_context()
            case "/start" | "/help":
                return _HELP
            case _:
                return await self._answer(text)

    async def _answer(self, text: str) -> str:
        settings, home = self._settings, self._host.home
        prompt = self._context + (await self._call("chat.context", message=text)).text
        folder = home.named_path(settings.folder) if settings.folder else self._own_folder
        environment = command.environment_without(settings.token)

        reply = await command.answer(
            settings.command, prompt, folder, environment, settings.timeout_seconds
        )
        await self._call("chat.exchange", user=text, assistant=reply)
        return reply

    async def _describe(self) -> str:
        summary = await self._call("chat.summary")
        if not summary.count:
            return "I remember no messages of this chat."

        return (
            f"I remember {summary.count} messages since {summary.oldest:%Y-%m-%d %H:%M} UTC."
            f" The last expires in {summary.seconds_left / 86_400:.1f} days."
        )

    async def _clear(self) -> str:
        self._context = ""
        cleared = await self._call("chat.clear")
        return f"Deleted {cleared.messages + cleared.memories} messages."

    async def _load_context(self) -> str:
        if not self._settings.context_file:
            return "No context_file is configured."

        path = self._host.home.named_path(self._settings.context_file)
        try:
            data = await anyio.Path(path).read_bytes()
            text = data.decode("utf-16" if data[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
        except OSError as error:
            return f"Cannot read {path.name}: {error.strerror}"
        except UnicodeDecodeError:
            return f"Cannot read {path.name}: save it as UTF-8"

        if len(text) > _LONGEST_CONTEXT:
            return f"{path.name} is too long: the limit is {_LONGEST_CONTEXT:,} characters"

        self._context = f"[Context:]\n{text.strip()}\n\n"
        return f"Loaded {path.name}."

    async def _call(self, operation: str, **request: Any) -> Any:
        call = partial(
            self._host.call, operation, {"chatId": self._id, **request}, self._host.caller()
        )
        return await anyio.to_thread.run_sync(call)
