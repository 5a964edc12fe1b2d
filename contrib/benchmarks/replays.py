"""What the replays share: a project with a past, and new sessions in it through the real hook."""

import json
import re
import shutil
import subprocess
import tempfile
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import fill
from contenders import Bethink
from hooks import Agent

# Messages, each with a `role` (user or assistant) and a `text`.
Chat = list[dict[str, str]]


class Project:
    def __init__(self, top: Path, filled: Path | None) -> None:
        if filled:
            shutil.copytree(filled, top / "home")

        self.store = Bethink(top / "repository", home=top / "home")
        # The replays measure what is given, and not how fast.
        self.store.environment["BETHINK_HOOK_SECONDS"] = "60"
        self._top = top
        self._git("init", "--initial-branch", "main")

        if filled:
            self.store.run("remember", "A first note, which makes the project")
            self.store.run("project", "merge", fill.PROJECT)

    def commit(self, at: datetime, message: str, files: dict[str, str]) -> None:
        for name, text in files.items():
            (file := self.store.folder / name).parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text)

        self._git("add", "--", *files)
        self._git("commit", "--allow-empty", "--allow-empty-message", "-m", message, at=at)

    def import_chats(self, chats: Iterable[tuple[datetime, Chat]]) -> None:
        """Each as a transcript of Claude Code that began at that time."""
        folder = Path(tempfile.mkdtemp(dir=self._top))

        for began, chat in chats:
            where = {"sessionId": str(uuid.uuid4()), "cwd": str(self.store.folder)}
            with (folder / f"{where['sessionId']}.jsonl").open("w") as file:
                for minute, message in enumerate(chat):
                    row = _transcript_row(message, began + timedelta(minutes=minute))
                    print(json.dumps(row | where), file=file)

        self.store.run("import", str(folder))

    def freeze(self) -> None:
        """Finish the background work, and keep one new session from helping the next."""
        self.store.run("recall", "load the model")
        while any(
            n for k, n in self.store.call("system.status").items() if k.startswith("pending")
        ):
            time.sleep(1)

        self.store.run("capture", "pause")

    def given(self, prompt: str, file: str | None = None) -> list[str]:
        """To a new session: at its start, for the prompt, and for reading the file."""
        agent = Agent(self.store)
        agent.session = str(uuid.uuid4())
        events = {"SessionStart": {"source": "startup"}, "UserPromptSubmit": {"prompt": prompt}}
        if file:
            read = {"file_path": str(self.store.folder / file)}
            events["PostToolUse"] = {"tool_name": "Read", "tool_input": read}

        replies = (json.loads(agent.hook(*event) or "{}") for event in events.items())
        return [r.get("hookSpecificOutput", {}).get("additionalContext", "") for r in replies]

    def _git(self, *arguments: str, at: datetime | None = None) -> None:
        who = {"NAME": "dev", "EMAIL": "dev@example.com", "DATE": at.isoformat() if at else ""}
        variables = {f"GIT_{r}_{k}": v for r in ("AUTHOR", "COMMITTER") for k, v in who.items()}
        environment = {**self.store.environment, **variables, "GIT_CONFIG_GLOBAL": "/dev/null"}

        command = ["git", *arguments]
        subprocess.run(
            command, cwd=self.store.folder, env=environment, capture_output=True, check=True
        )


@contextmanager
def new_project(filled: Path | None = None) -> Iterator[Project]:
    """`filled` is a home from fill.py, whose memories the project starts with."""
    with tempfile.TemporaryDirectory() as top:
        project = Project(Path(top).resolve(), filled)
        try:
            yield project
        finally:
            project.store.run("stop")


def days_ago(days: float) -> datetime:
    return datetime.now(UTC).replace(microsecond=0) - timedelta(days=days)


def exchange(prompt: str, answer: str) -> Chat:
    return [{"role": "user", "text": prompt}, {"role": "assistant", "text": answer}]


def found(patterns: list[str], texts: list[str]) -> list[bool]:
    """Whether each pattern is in the texts, read without their headings and quotation marks."""
    lines = (line for text in texts for line in text.splitlines() if not line.startswith("###"))
    prose = " ".join(word for line in lines for word in line.removeprefix(">").split())
    return [re.search(pattern, prose, re.IGNORECASE) is not None for pattern in patterns]


def size(texts: list[str]) -> int:
    return sum(len(text.encode()) for text in texts)


def _transcript_row(message: dict[str, str], at: datetime) -> dict[str, object]:
    id, role = str(uuid.uuid4()), message["role"]
    content = message["text"] if role == "user" else [{"type": "text", "text": message["text"]}]
    body = {"id": id, "role": role, "content": content}
    return {"type": role, "uuid": id, "timestamp": at.isoformat(), "message": body}
