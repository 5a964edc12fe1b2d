"""Runs one agent once, against a model on loopback that follows a script.

This program runs in a network namespace that holds nothing but loopback. It reads its job from
stdin, and prints every request that the model received.
"""

import json
import subprocess
import sys
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from socketserver import ThreadingMixIn

from tests.end_to_end.real_agents.terminal import run_on_a_terminal

PORT = 8471


def event_stream(*events):
    lines = (f"event: {event['type']}\ndata: {json.dumps(event)}\n\n" for event in events)
    return "text/event-stream", "".join(lines)


def as_anthropic(step, id):
    if isinstance(step, str):
        block, delta = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}
    else:
        block = {"type": "tool_use", "id": f"toolu_{id}", "name": step[0], "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps(step[1])}

    usage = {"input_tokens": 50, "output_tokens": 5}
    message = {"id": f"msg_{id}", "type": "message", "role": "assistant", "model": "scripted"}
    ending = {"stop_reason": "end_turn" if isinstance(step, str) else "tool_use"}

    return event_stream(
        {"type": "message_start", "message": {**message, "content": [], "usage": usage}},
        {"type": "content_block_start", "index": 0, "content_block": block},
        {"type": "content_block_delta", "index": 0, "delta": delta},
        {"type": "content_block_stop", "index": 0},
        {"type": "message_delta", "delta": ending, "usage": usage},
        {"type": "message_stop"},
    )


def as_openai(step, id):
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "id": f"msg_{id}", "role": "assistant", "content": content}
    elif isinstance(step[1], dict):
        namespace, _, name = step[0].rpartition(".")
        call = {"namespace": namespace or None, "name": name, "arguments": json.dumps(step[1])}
        item = {"type": "function_call", "call_id": id, **call}
    else:
        item = {"type": "custom_tool_call", "call_id": id, "name": step[0], "input": step[1]}

    usage = {"input_tokens": 50, "output_tokens": 5, "total_tokens": 55}
    return event_stream(
        {"type": "response.created", "response": {"id": id}},
        {"type": "response.output_item.done", "item": item},
        {"type": "response.completed", "response": {"id": id, "usage": usage}},
    )


def as_chat_completion(step, id, streaming, read):
    if isinstance(step, str):
        message, reason = {"content": step}, "stop"
    else:
        function = {"name": step[0], "arguments": json.dumps(step[1])}
        call = {"index": 0, "id": f"call_{id}", "type": "function", "function": function}
        message, reason = {"tool_calls": [call]}, "tool_calls"

    key = "delta" if streaming else "message"
    choice = {"index": 0, key: {"role": "assistant", **message}, "finish_reason": reason}
    usage = {"prompt_tokens": read, "completion_tokens": 5, "total_tokens": read + 5}
    reply = json.dumps({"id": id, "model": "scripted", "choices": [choice], "usage": usage})

    if streaming:
        return "text/event-stream", f"data: {reply}\n\ndata: [DONE]\n\n"
    return "application/json", reply


def as_gemini(step, streaming, read):
    is_text = isinstance(step, str)
    part = {"text": step} if is_text else {"functionCall": {"name": step[0], "args": step[1]}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    usage = {"promptTokenCount": read, "totalTokenCount": read + 5}
    reply = json.dumps({"candidates": [candidate], "usageMetadata": usage})

    return ("text/event-stream", f"data: {reply}\n\n") if streaming else ("application/json", reply)


class Model(ThreadingMixIn, HTTPServer):
    daemon_threads = True

    def __init__(self, script, tokens_read):
        super().__init__(("127.0.0.1", PORT), Handler)
        self._script, self._read = iter(script), tokens_read
        self.requests = []

    def reply(self, path, body):
        # An agent also asks for titles and the like, and offers no tools then.
        is_the_work = "/responses" in path or bool(body.get("tools"))
        if "count" in path.lower():
            return "application/json", '{"input_tokens": 50, "totalTokens": 50}'

        if is_the_work:
            self.requests.append(json.dumps(body, ensure_ascii=False))
        step = next(self._script, "Done.") if is_the_work else "{}"

        if "/responses" in path:
            return as_openai(step, uuid.uuid4().hex)
        if "/chat/completions" in path:
            return as_chat_completion(step, uuid.uuid4().hex, body.get("stream"), self._read)
        if "/messages" in path:
            return as_anthropic(step, uuid.uuid4().hex)

        return as_gemini(step, "stream" in path, self._read)


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        kind, text = self.server.reply(self.path, body)

        self.send_response(200)
        self.send_header("Content-Type", kind)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, *arguments):
        pass


def run(job):
    options = {"cwd": job["folder"], "env": job["environment"]}
    if job.get("dialogue"):
        return run_on_a_terminal(job["command"], job["dialogue"], **options)

    done = subprocess.run(
        job["command"],
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=400,
        **options,
    )
    return done.returncode, done.stdout + done.stderr


def main():
    job = json.load(sys.stdin)
    links = json.loads(subprocess.check_output(["ip", "-json", "address", "show", "up"]))
    assert not any(links), "this namespace has a network"
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)

    model = Model(job["script"], job.get("tokens_read", 50))
    threading.Thread(target=model.serve_forever, daemon=True).start()

    code, output = run(job)
    json.dump({"code": code, "output": output, "requests": model.requests}, sys.stdout)


if __name__ == "__main__":
    main()
