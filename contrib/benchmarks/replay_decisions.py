"""Whether a past decision reaches the session that needs it, among other chats and commits.

The set is a JSON object with `decoys` (chats), `commits` (`at`, `message`, `files`) and `topics`.
A topic has a `prompt` about a `symbol` in a `module`, and regular expressions for its decision
(`facts`). That comes as a `chat`, as a `commit` message, and perhaps `amended`, in two chats.
"""

import argparse
import json
import shutil
from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path
from statistics import mean

from replays import Chat, Project, days_ago, exchange, found, new_project, size

# "commit" is last, as it changes the repository.
_FORMS = ("none", "chat", "buried", "amended", "commit")
EVERY_NTH_PROMPT = 5


def source_of(module: str, topics: list[dict], changed: str = "") -> str:
    """Code that defines the topics' symbols in a module."""

    def definition(name: str) -> str:
        value = 2 if name == changed else 1
        return f"{name} = {value}" if name.isupper() else f"def {name}(x):\n    return x * {value}"

    return "\n\n\n".join(definition(t["symbol"]) for t in topics if t["module"] == module) + "\n"


def add_noise(project: Project, data: dict) -> None:
    for number, commit in enumerate(data["commits"]):
        files = dict.fromkeys(commit["files"], f"version = {number}\n")
        project.commit(datetime.fromtimestamp(commit["at"], UTC), commit["message"], files)

    modules = {t["module"]: source_of(t["module"], data["topics"]) for t in data["topics"]}
    project.commit(days_ago(200), "Add modules", modules)

    project.store.run("index")
    project.import_chats((days_ago(age), chat) for age, chat in enumerate(data["decoys"], start=1))


def add_decisions(project: Project, form: str, topics: list[dict], decoys: list[Chat]) -> None:
    chats = []

    for place, topic in reversed(list(enumerate(topics))):
        age, module = 10.5 + 7 * place, topic["module"]

        if form == "chat":
            chats.append((days_ago(age), topic["chat"]))
        elif form == "buried":
            chats.append((days_ago(age), bury(topic, *decoys[2 * place : 2 * place + 2])))
        elif form == "amended":
            chats += zip((days_ago(age + 30), days_ago(age)), topic["amended"], strict=True)
        elif form == "commit":  # and a day later, the commit that breaks it
            decided = source_of(module, topics, topic["symbol"])
            project.commit(days_ago(age), topic["commit"], {module: decided})
            breaking = f"perf: simplify {Path(module).stem}"
            project.commit(days_ago(age - 1), breaking, {module: source_of(module, topics)})

    if chats:
        project.import_chats(chats)
    if form == "commit":
        project.store.run("index")


def bury(topic: dict, before: Chat, after: Chat) -> Chat:
    """Between other work, and without its closing recap if the rest has the whole decision."""
    chat = topic["chat"]
    recap = max(place for place, message in enumerate(chat) if message["role"] == "assistant")
    if all(found(topic["facts"], [message["text"] for message in chat[:recap]])):
        chat = [*chat[:recap], {"role": "assistant", "text": "Done."}]

    return before[:4] + chat + after[:4] + exchange("ok commit it", "Committed.")


def with_only_the_noise(project: Project, forms: list[str]) -> Iterator[str]:
    """Puts the home back as it is now, before each form."""
    home = project.store.home
    project.freeze()
    project.store.run("capture", "resume")
    project.store.run("stop")
    saved = shutil.copytree(home, home.with_name("noise"), ignore=shutil.ignore_patterns("*.sock"))

    for form in forms:
        yield form
        project.store.run("stop")
        shutil.rmtree(home)
        shutil.copytree(saved, home)


def report(form: str, played: list[tuple[dict, list[str]]], *, show: bool) -> None:
    if show:
        for topic, texts in played:
            print(f"=== {form}: {topic['symbol']}", *texts, sep="\n")

    whole = sum(all(found(topic["facts"], texts)) for topic, texts in played)
    answered = sum(bool(texts[1]) for _, texts in played)
    print(
        f"{form:8} whole decision in {whole} of {len(played)}; context for {answered} prompts;"
        f" {mean(size(texts) for _, texts in played):.0f} bytes a session"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", type=Path)
    parser.add_argument("--only", nargs="+", choices=_FORMS, default=_FORMS)
    parser.add_argument(
        "--prompts", type=Path, help="a JSON array of unrelated prompts, for `none`"
    )
    parser.add_argument("--home", type=Path, help="from fill.py: add its memories to the project")
    parser.add_argument("--show", action="store_true", help="print what each session is given")
    arguments = parser.parse_args()
    data = json.loads(arguments.set.read_bytes())

    with new_project(arguments.home) as project:
        add_noise(project, data)

        for form in with_only_the_noise(project, [f for f in _FORMS if f in arguments.only]):
            topics = [topic for topic in data["topics"] if topic["amended"] or form != "amended"]
            add_decisions(project, form, topics, data["decoys"])
            project.freeze()

            played = [(topic, project.given(topic["prompt"], topic["module"])) for topic in topics]
            report(form, played, show=arguments.show)

            if form == "none" and arguments.prompts:
                prompts = json.loads(arguments.prompts.read_bytes())[::EVERY_NTH_PROMPT]
                answered = sum(bool(project.given(prompt)[1]) for prompt in prompts)
                print(f"context for {answered} of {len(prompts)} unrelated prompts")


if __name__ == "__main__":
    main()
