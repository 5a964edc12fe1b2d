"""What each agent tells its hooks and writes to its transcript, for one and the same turn."""

import difflib
import json
from datetime import UTC, datetime, timedelta
from itertools import count

from bethink_adapters.agents.asking import events_that_ask
from bethink_adapters.agents.repeats import without_repeats
from bethink_support.agents.catalog import load_agent
from bethink_support.agents.spool import Spool


class Agent:
    """`deliver` takes the agent's name and a payload, and returns the context for it."""

    name = ""

    def __init__(self, deliver, project, session="session-1", *, now=None):
        self._deliver, self.project, self.session = deliver, project, session
        self.transcript = project.parent / "transcripts" / self.name / "chats" / f"{session}.jsonl"
        self.transcript.parent.mkdir(parents=True, exist_ok=True)
        self.hooks_on = True

        self._numbers = count(1)
        self._turn = ""
        times = (datetime(2025, 3, 1, tzinfo=UTC) + timedelta(seconds=10 * n) for n in count())
        self._now = now or times.__next__
        self._open_transcript()

    def hook(self, event, **fields):
        payload = {
            "session_id": self.session,
            "transcript_path": str(self.transcript),
            "cwd": str(self.project),
            "hook_event_name": event,
            **fields,
        }
        return self._deliver(self.name, payload) if self.hooks_on else ""

    def start(self, source="startup"):
        return self.hook("SessionStart", source=source)

    def end(self, reason="other"):
        return self.hook("SessionEnd", reason=reason)

    def turn(self, prompt, answer):
        context = self.prompt(prompt)
        self.answer(answer)
        return context

    def edit(self, path, old, new):
        """Unlike `write`, this changes the file too."""
        before = (self.project / path).read_text()
        (self.project / path).write_text(before.replace(old, new))
        return self._edited(path, before, old, new)

    def row(self, **fields):
        with self.transcript.open("a") as file:
            print(json.dumps({"timestamp": self._now().isoformat(), **fields}), file=file)

    def _new_id(self):
        return f"{self.session}-{next(self._numbers)}"


class ClaudeCode(Agent):
    name = "claude-code"

    def prompt(self, text, **more):
        self._turn, self._before_prompt = self._new_id(), self._last_row
        self._message("user", text, **more)
        return self.hook("UserPromptSubmit", prompt=text, prompt_id=self._turn)

    def read(self, path, body="BODY OF THE FILE", **more):
        return self._tool("Read", {"file_path": str(self.project / path)}, body, **more)

    def write(self, path, body="BODY OF THE FILE"):
        return self._tool("Write", {"file_path": str(self.project / path), "content": body}, body)

    def run(self, command, output="", code=0):
        return self._tool("Bash", {"command": command}, output, code)

    def answer(self, text):
        # Each block of a message repeats its usage.
        id = self._new_id()
        self._message("assistant", [{"type": "thinking", "thinking": "Hm"}], id)
        self._message("assistant", [{"type": "text", "text": text}], id)
        context = self.hook("Stop", last_assistant_message=text, prompt_id=self._turn)
        self.row(type="system", subtype="stop_hook_summary", **self._chained())
        return context

    def ask(self, question, options, reply):
        choices = [{"label": label, "description": ""} for label in options]
        arguments = {"questions": [{"question": question, "options": choices}]}
        answers = {"answers": {question: reply}}
        self._unhooked("AskUserQuestion", arguments, "Answered.", False, toolUseResult=answers)

    def refuse(self, reason):
        refusal = "The user doesn't want to proceed with this tool use. To tell you how to proceed,"
        self._unhooked("Bash", {"command": "rm -r ."}, f"{refusal} the user said:\n{reason}", True)

    def queue(self, text, **more):
        queued = {"type": "queued_command", "commandMode": "prompt", "prompt": text, **more}
        self.row(type="attachment", attachment=queued)

    def rewind(self):
        """To before the last prompt."""
        self._last_row = self._before_prompt

    def _unhooked(self, name, arguments, output, failed, **more):
        use = {"type": "tool_use", "id": self._new_id(), "name": name, "input": arguments}
        result = {"tool_use_id": use["id"], "content": output, "is_error": failed}
        self._message("assistant", [use])
        self._message("user", [{"type": "tool_result", **result}], **more)

    def _edited(self, path, before, old, new):
        arguments = {"file_path": str(self.project / path), "old_string": old, "new_string": new}
        return self._tool("Edit", arguments, "")

    def _tool(self, name, arguments, output, code=0, **more):
        id, error = self._new_id(), f"Exit code {code}\n{output}"
        self._message("assistant", [{"type": "text", "text": "Let me look."}], id)
        use = {"type": "tool_use", "id": id, "name": name, "input": arguments}
        self._message("assistant", [use], id)
        result = {"tool_use_id": id, "content": error if code else output, "is_error": bool(code)}
        self._message("user", [{"type": "tool_result", **result}])

        call = {"tool_name": name, "tool_input": arguments, "tool_use_id": id, **more}
        if code:
            return self.hook("PostToolUseFailure", error=error, **call)
        return self.hook("PostToolUse", tool_response={"stdout": output}, **call)

    def _message(self, role, content, id=None, **more):
        usage = {"id": id, "usage": {"input_tokens": 100, "output_tokens": 10}} if id else {}
        where = {"sessionId": self.session, "cwd": str(self.project), **self._chained()}
        self.row(type=role, message={"role": role, "content": content, **usage}, **where, **more)

    def _chained(self):
        parent, self._last_row = self._last_row, self._new_id()
        return {"uuid": self._last_row, "parentUuid": parent}

    def _open_transcript(self):
        self._last_row = None
        self.row(type="queue-operation", sessionId=self.session)


class Codex(Agent):
    name = "codex"

    def prompt(self, text):
        self._turn = self._new_id()
        self._item("UserMessage", content=[{"type": "text", "text": text}])
        return self.hook("UserPromptSubmit", prompt=text, turn_id=self._turn)

    def read(self, path, body="BODY OF THE FILE"):
        return self.run(f"sed -n '1,200p' {path}", body)

    def write(self, path, body="BODY OF THE FILE"):
        changes = {str(self.project / path): {"type": "add", "content": body}}
        id = self._item("FileChange", changes=changes, status="completed")
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{body}\n*** End Patch\n"
        return self._tool(id, "apply_patch", patch, "Exit code: 0")

    def run(self, command, output="", code=0):
        words = ["/bin/bash", "-lc", command]
        id = self._item("CommandExecution", command=words, aggregated_output=output, exit_code=code)
        return self._tool(id, "Bash", command, output)

    def answer(self, text):
        self._item("AgentMessage", content=[{"type": "Text", "text": text}])
        return self.hook("Stop", last_assistant_message=text, turn_id=self._turn)

    def ask(self, question, options, reply):
        asked = {"id": "q", "question": question, "options": [{"label": o} for o in options]}
        answers = {"answers": {"q": {"answers": [f"user_note: {reply}"]}}}
        call = {"name": "request_user_input", "arguments": json.dumps({"questions": [asked]})}
        id, output = self._new_id(), {"output": json.dumps(answers)}

        for kind, fields in (("function_call", call), ("function_call_output", output)):
            self.row(type="response_item", payload={"type": kind, "call_id": id, **fields})

    def queue(self, text):
        self._item("UserMessage", content=[{"type": "text", "text": text}])

    def rewind(self):
        self.row(type="event_msg", payload={"type": "thread_rolled_back", "num_turns": 1})

    def _edited(self, path, before, old, new):
        after = (self.project / path).read_text()
        hunks = list(difflib.unified_diff(before.split("\n"), after.split("\n"), lineterm=""))[2:]
        body = "\n".join("@@" if line.startswith("@@") else line for line in hunks)

        changes = {str(self.project / path): {"type": "update"}}
        id = self._item("FileChange", changes=changes, status="completed")
        patch = f"*** Begin Patch\n*** Update File: {path}\n{body}\n*** End Patch\n"
        return self._tool(id, "apply_patch", patch, "Exit code: 0")

    def _tool(self, id, name, command, output):
        call = {"tool_name": name, "tool_input": {"command": command}, "tool_use_id": id}
        return self.hook("PostToolUse", tool_response=output, **call)

    def _item(self, kind, **fields):
        item = {"type": kind, "id": self._new_id(), **fields}
        self.row(type="event_msg", payload={"type": "item_completed", "item": item})

        if kind != "UserMessage":
            self._spent += 110
            usage = {"total_token_usage": self._spent, "last_token_usage": 110}
            info = {name: {"total_tokens": tokens} for name, tokens in usage.items()}
            self.row(type="event_msg", payload={"type": "token_count", "info": info})

        return item["id"]

    def _open_transcript(self):
        self._spent = 0
        self.row(type="session_meta", payload={"id": self.session, "cwd": str(self.project)})


class GeminiCli(Agent):
    name = "gemini-cli"

    def prompt(self, text):
        self._turn = self._new_id()
        self.row(id=self._turn, type="user", content=[{"text": text}])
        return self.hook("BeforeAgent", prompt=text)

    def read(self, path, body="BODY OF THE FILE"):
        return self._tool("read_file", {"file_path": str(self.project / path)}, body)

    def write(self, path, body="BODY OF THE FILE"):
        return self._tool("write_file", {"file_path": path, "content": body}, body)

    def run(self, command, output="", code=0):
        status = f"\nExit Code: {code}" if code else ""
        report = f"Output: {output}{status}\nProcess Group PGID: 7"
        wrapped = f"<untrusted_context>\n{report}\n</untrusted_context>"
        return self._tool("run_shell_command", {"command": command}, wrapped)

    def answer(self, text):
        self.row(id=self._new_id(), type="gemini", content=text, tokens={"total": 110})
        return self.hook("AfterAgent", prompt_response=text)

    def ask(self, question, options, reply):
        questions = [{"question": question, "options": [{"label": o} for o in options]}]
        self._tool("ask_user", {"questions": questions}, json.dumps({"answers": {"0": reply}}))

    def queue(self, text):
        hint = f"User steering update:\n<user_input>\n{text}\n</user_input>\nInternal instruction"
        self.row(id=self._new_id(), type="user", content=[{"text": hint}])

    def rewind(self):
        self.row(**{"$rewindTo": self._turn})

    def _edited(self, path, before, old, new):
        return self._tool("replace", {"file_path": path, "old_string": old, "new_string": new}, "")

    def _tool(self, name, arguments, output):
        message = {"id": self._new_id(), "type": "gemini", "content": "", "tokens": {"total": 110}}
        call = {"id": self._new_id(), "name": name, "args": arguments}
        result = [{"functionResponse": {"response": {"output": output}}}]

        self.row(**message, toolCalls=[{**call, "status": "scheduled"}])
        self.row(**message, toolCalls=[{**call, "status": "success", "result": result}])
        self.row(id=self._new_id(), type="user", content=result)

        response = {"llmContent": output}
        return self.hook("AfterTool", tool_name=name, tool_input=arguments, tool_response=response)

    def _open_transcript(self):
        (self.transcript.parent.parent / ".project_root").write_text(str(self.project))
        self.row(sessionId=self.session, projectHash="0" * 64)
        self.row(id="0", type="user", content=[{"text": "<session_context>Hi</session_context>"}])


AGENTS = [ClaudeCode, Codex, GeminiCli]


def events_from(name, payload):
    return list(filter(None, load_agent(name).events(payload)))


def event_from(name, payload):
    [event] = events_from(name, payload)
    return event


def in_process(store):
    """Does what the hook and the server do together, on the store's own clock."""

    def deliver(name, payload):
        home = store.host.home.path
        events = without_repeats(events_from(name, payload), home)

        for event in events:
            event["at"] = store.host.clock.now().timestamp()
            store.host.clock.advance(seconds=1)
            Spool(home).add(event)

        asking = events_that_ask(load_agent(name), payload, events, home)
        replies = [store.call("capture.answerHook", {"event": e, "until": 1e10}) for e in asking]
        store.run_task("capture.drain")

        assert Spool(home).failure is None
        return "\n\n".join(reply["text"] for reply in replies if reply["text"])

    return deliver


def through_the_hook(program):
    def deliver(name, payload):
        output = program.hook(name, json.dumps(payload)).stdout
        return output and context_in(output, payload)

    return deliver


def context_in(output, payload):
    """Of what a hook has printed, which must be what every agent accepts."""
    printed = json.loads(output)
    if printed.pop("systemMessage", None) and not printed:
        return ""

    [(key, reply)] = printed.items()
    assert (key, list(reply)) == ("hookSpecificOutput", ["hookEventName", "additionalContext"])
    assert reply["hookEventName"] == payload["hook_event_name"]
    assert 0 < len(reply["additionalContext"].encode()) < 10_000
    return reply["additionalContext"]


def fix_the_cart(agent):
    """A turn with a bit of everything."""
    agent.prompt("Why is the cart total off by a cent?")
    agent.read("src/cart.py")
    agent.run("pytest tests -q", "collected 3 items\nAssertionError: total 1999 != 2000", code=1)
    agent.write("src/cart.py")
    agent.run("pytest tests -q", "3 passed")
    agent.answer("The total was truncated; it now rounds half up.")


CART_MEMORY = """\
Asked: Why is the cart total off by a cent?
Failed:
```bash
pytest tests -q
```
with: AssertionError: total 1999 != 2000
Then worked, after changing src/cart.py:
```bash
pytest tests -q
```
Concluded: The total was truncated; it now rounds half up.
Changed: src/cart.py"""


def turns(store, **more):
    page = store.call("memory.list", {"filters": {"eventType": "turn"}, "order": "asc", **more})
    return [memory["content"] for memory in page["items"]]
