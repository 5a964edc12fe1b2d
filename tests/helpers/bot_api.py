"""A stand-in for Telegram's Bot API, on loopback."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from urllib.parse import parse_qsl

from tests.helpers.waiting import eventually

TOKEN = "12345:made-up-token"


class BotApi:
    def __init__(self):
        self.sent = []
        self._waiting = []
        self._numbers = count(1)
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.api = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, daemon=True).start()

    def stop(self):
        self._server.shutdown()
        self._server.server_close()

    def write(self, chat, text):
        self._waiting.append({"update_id": next(self._numbers), "message": _message(chat, text)})

    def ask(self, chat, text, replies=1):
        before = len(self.sent)
        self.write(chat, text)
        eventually(lambda: len(self.sent) >= before + replies and not self._waiting)
        return "".join(text for _, text in self.sent[before:])

    def answer(self, method, fields):
        if method == "getUpdates":
            while self._waiting and self._waiting[0]["update_id"] < int(fields.get("offset", 0)):
                self._waiting.pop(0)
            time.sleep(0.05)
            return 200, list(self._waiting)

        if method == "sendMessage":
            if not 0 < len(fields["text"].encode("utf-16-le")) <= 2 * 4096:
                return 400, "Bad Request: message is too long"
            self.sent.append((int(fields["chat_id"]), fields["text"]))
            return 200, _message(int(fields["chat_id"]), fields["text"])

        return 200, True


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        fields = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode()))
        _, bot, method = self.path.split("/")
        code, result = (
            self.server.api.answer(method, fields)
            if bot == f"bot{TOKEN}"
            else (401, "Unauthorized")
        )

        reply = {"ok": code == 200, "result" if code == 200 else "description": result}
        with suppress(ConnectionError):  # the bot has been stopped
            self.send_response(code)
            self.end_headers()
            self.wfile.write(json.dumps(reply).encode())

    def log_message(self, *arguments):
        pass


def _message(chat, text):
    sender = {"id": 7, "is_bot": False, "first_name": "Test"}
    return {
        "message_id": 1,
        "date": 1,
        "chat": {"id": chat, "type": "private"},
        "from": sender,
        "text": text,
    }
