"""Decides what of a stored memory may go into a repository, and under which name."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import msgspec

from bethink import InvalidInputError, Memory
from bethink.contracts.host import FilterText
from bethink_plugins.code.sharing import history
from bethink_plugins.code.sharing.file_format import MOST_ANCHORS, SharedFile, parse, render
from bethink_plugins.code.sharing.folder import FOLDER
from bethink_support.anchors import path_of
from bethink_support.files.names import slug
from bethink_support.files.text_files import UnreadableError, with_line_feeds
from bethink_support.secrets import redact

_WORDS_IN_A_NAME = 7
_LONGEST_NAME = 60


class Draft(NamedTuple):
    text: str
    # As it will be read back.
    file: SharedFile


@dataclass(eq=False)
class Drafter:
    """For one request."""

    root: Path
    # The project's other folders on this machine.
    checkouts: Sequence[str]
    author: str
    filter_text: FilterText
    warnings: list[str] = field(default_factory=list)

    def drafts(self, memories: Sequence[Memory]) -> dict[str, Draft]:
        """By id."""
        paths = {path_of(file) for memory in memories for file in memory.files}
        # No teammate has such a file, and its fingerprint could give a secret away.
        ignored = history.ignored(self.root, sorted(paths))
        return {memory.id: self._draft(memory, ignored) for memory in memories}

    def _draft(self, memory: Memory, ignored: frozenset[str]) -> Draft:
        content = memory.content
        if memory.value is not None:
            value = msgspec.json.format(msgspec.json.encode(memory.value)).decode()
            content += f"\n\n```json\n{value}\n```"

        files = [file for file in memory.files if path_of(file) not in ignored][:MOST_ANCHORS]
        if left := [file for file in memory.files if file not in files]:
            reason = "git ignores them" if len(files) < MOST_ANCHORS else "there are too many"
            self.warnings.append(f"Anchors of {memory.id} are left out, as {reason}: {left[0]}")

        file = SharedFile(
            id=memory.id,
            type=self.public(memory.event_type, memory),
            content=self.public(content, memory),
            author=self.public(memory.author or self.author, memory),
            day=memory.timestamp.astimezone().date(),
            summary=memory.summary and self.public(memory.summary, memory),
            tags=[self.public(tag, memory) for tag in memory.tags],
            files=files,
            anchors=memory.code.anchors if memory.code else [],
        )
        try:
            if "\0" in file.content:
                raise UnreadableError("it holds a NUL")
            return Draft(text := render(file), parse(text))
        except UnreadableError as error:
            raise InvalidInputError(f"{memory.id} cannot be a shared file: {error}") from None

    def public(self, text: str, memory: Memory) -> str:
        """Even with redaction off, as a commit cannot be taken back."""
        without_secrets = redact(self.filter_text(text).text)[0]
        if without_secrets != text:
            self.warnings.append(f"A secret in {memory.id} is redacted in its file")

        text = with_line_feeds(without_secrets)
        for top in sorted({str(self.root), *self.checkouts}, key=len, reverse=True):
            text = _without_folder(text, top, ".")

        return _without_folder(text, os.path.expanduser("~"), "~")


def new_path(root: Path, file: SharedFile) -> str:
    """The end of the id is random, so two people never choose one name."""
    first_sentence = re.split(r"(?<=\w)[.!?]\s|\n", (file.summary or file.content)[:1000].strip())[
        0
    ]
    words = slug(first_sentence).split("-")[:_WORDS_IN_A_NAME]
    name, random = "-".join(words)[:_LONGEST_NAME].strip("-_") or "memory", slug(file.id or "")
    short = f"{FOLDER}/{name}-{random[-6:]}.md"

    return f"{FOLDER}/{name}-{random}.md" if os.path.lexists(root / short) else short


def _without_folder(text: str, folder: str, name: str) -> str:
    if not os.path.isabs(folder) or folder == "/":
        return text

    whole = rf"(?:file://|(?<![\w./-])){re.escape(folder)}(?![\w-]|\.\w)"
    inside = re.sub(rf"{whole}/(?=[\w.])", "", text) if name == "." else text
    return re.sub(whole, name, inside)
