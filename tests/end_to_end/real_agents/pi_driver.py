"""Takes pi through some steps in its RPC mode, and prints what it shows to the user."""

import json
import subprocess
import sys
from pathlib import Path


def take(pi, steps):
    def send(until, **command):
        print(json.dumps(command), file=pi.stdin, flush=True)
        wait_for(until)

    def wait_for(kind):
        while (event := json.loads(pi.stdout.readline()))["type"] != kind:
            assert "error" not in event, event
            if event.get("method") == "notify":
                print(event["message"])

        assert "error" not in event, event

    for step in steps:
        match step:
            case ["prompt", text]:
                send("agent_settled", type="prompt", message=text)
            case ["command", name, arguments]:
                send("agent_settled", type="prompt", message=f"/{name} {arguments}")
            case ["compact"]:
                send("response", type="compact")
            case ["queue", first, behaviour, second]:  # the first's command waits for the file
                send("tool_execution_start", type="prompt", message=first)
                send("response", type="prompt", message=second, streamingBehavior=behaviour)
                (Path.home() / "queued").touch()
                wait_for("agent_settled")


if __name__ == "__main__":
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.argv[1], "--mode", "rpc"], text=True, **pipes) as pi:
        take(pi, json.loads(sys.argv[2]))
        pi.communicate()
