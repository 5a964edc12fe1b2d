"""Takes opencode's server through some steps, as its terminal interface would, and prints toasts.

It runs beside the scripted model, in the namespace that has only loopback.
"""

import json
import subprocess
import sys
import threading
from contextlib import suppress
from http.client import IncompleteRead
from urllib.request import Request, urlopen

SERVER = "http://127.0.0.1:8472"
MODEL = {"providerID": "scripted", "modelID": "scripted"}


def post(path, **body):
    request = Request(
        SERVER + path, json.dumps(body).encode(), {"Content-Type": "application/json"}
    )
    return json.load(urlopen(request))


def watch(events):
    with suppress(IncompleteRead):
        for line in events:
            event = json.loads(line[5:]) if line.startswith(b"data:") else {}
            if event.get("type") == "tui.toast.show":
                print(event["properties"]["message"], flush=True)
            elif event.get("type") == "question.asked":
                [question] = event["properties"]["questions"]
                last = question["options"][-1]["label"]
                post(f"/question/{event['properties']['id']}/reply", answers=[[last]])


def take(steps):
    session, reply = f"/session/{post('/session')['id']}", None
    threading.Thread(target=watch, args=[urlopen(f"{SERVER}/event")], daemon=True).start()

    for step in steps:
        match step:
            case ["prompt", text]:
                reply = post(f"{session}/message", parts=[{"type": "text", "text": text}])
            case ["command", name, arguments]:
                post(f"{session}/command", command=name, arguments=arguments)
            case ["compact" | "compact and go on" as how]:
                post(f"{session}/summarize", **MODEL, auto=how != "compact")
            case ["undo"]:
                post(f"{session}/revert", messageID=reply["info"]["parentID"])

    post("/global/dispose")


if __name__ == "__main__":
    command = [sys.argv[1], "serve", "--port", SERVER.rpartition(":")[2]]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            next(line for line in server.stdout if "listening" in line)
            take(json.loads(sys.argv[2]))
        finally:
            server.terminate()
