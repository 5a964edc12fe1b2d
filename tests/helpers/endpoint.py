"""An OpenAI-compatible endpoint on loopback, with the real model behind it."""

import json
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

KEY = "sk-made-up-key"


class Seen(NamedTuple):
    body: dict
    authorization: str | None
    at: float


class Endpoint(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self, model):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.model = model
        self.requests = []
        # Each is a status, headers and a body, and answers one request instead of the model.
        self.scripted = []
        self.transform = lambda vector: vector
        self.answering = threading.Event()
        self.answering.set()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def config(self, **more):
        url = f"http://127.0.0.1:{self.server_port}/v1"
        settings = {"url": url, "model": "mini", "api_key": KEY, **more}
        lines = [f"plugins.openai.{name} = {json.dumps(v)}" for name, v in settings.items()]
        return "\n".join(['embedder = "openai"', *lines, ""])

    def stop(self):
        self.answering.set()
        self.shutdown()
        self.server_close()

    def answer(self, body):
        if self.scripted:
            return self.scripted.pop(0)
        if not all(text.strip() and len(text) < 8000 for text in body["input"]):
            return 400, {}, '{"error": {"message": "an input is empty or too long"}}'

        # Not of unit length and not in order, as the API allows.
        vectors = [self.transform(3 * e.vector) for e in self.model.embed(body["input"])]
        data = [{"index": i, "embedding": vector.tolist()} for i, vector in enumerate(vectors)]
        return 200, {}, json.dumps({"object": "list", "data": data[::-1]})


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(Seen(body, self.headers["Authorization"], time.monotonic()))
        self.server.answering.wait()

        found = self.path in ("/v1/embeddings", "/v1/embeddings?version=1")
        status, headers, text = self.server.answer(body) if found else (404, {}, "no such route")

        self.send_response(status)
        for name, value in {**headers, "Content-Length": len(text.encode())}.items():
            self.send_header(name, str(value))
        with suppress(ConnectionError):  # the client has stopped waiting
            self.end_headers()
            self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass
