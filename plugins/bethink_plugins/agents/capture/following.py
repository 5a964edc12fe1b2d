"""Reads a live session's transcript a piece at a time, as its hooks fire."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from bethink import InvalidInputError
from bethink_plugins.agents.capture.events import HookEvent, Turn
from bethink_plugins.agents.capture.transcripts import READERS

log = logging.getLogger(__name__)


class Bookmark(NamedTuple):
    transcript: str = ""
    offset: int = 0
    last_counted: str = ""


@dataclass
class Reading:
    bookmark: Bookmark
    # Those that are new since the last answer.
    turns: list[Turn] = field(default_factory=list)
    # After a rewind, these two are all of the transcript's.
    rewound: list[Turn] = field(default_factory=list)
    standing: list[Turn] = field(default_factory=list)
    is_delegated: bool = False


def read_on(event: HookEvent, bookmark: Bookmark, *, is_open: bool) -> Reading:
    """Reads only if the event ends a turn, as a prompt does while another turn is open."""
    ends_a_turn = event.kind in ("answer", "end") or (event.kind == "prompt" and is_open)

    if (
        ends_a_turn
        and event.agent in READERS
        and event.transcript
        and os.path.isfile(event.transcript)
    ):
        try:
            return _read(Path(event.transcript), event, bookmark)
        except InvalidInputError as error:  # the hooks' own events still make the memory
            log.warning("%s", error)

    return Reading(bookmark)


def _read(path: Path, event: HookEvent, bookmark: Bookmark) -> Reading:
    transcript = READERS[event.agent](path)
    if str(path) == bookmark.transcript and bookmark.offset <= path.stat().st_size:
        transcript.offset, transcript.last_counted = bookmark.offset, bookmark.last_counted

    # A prompt leaves the bookmark, so that the next answer's reading starts with a whole turn.
    if event.kind == "prompt":
        return Reading(bookmark, transcript.turns())

    is_partial = transcript.offset > 0
    turns = standing = transcript.turns(event.transcript_size)
    bookmark = Bookmark(str(path), transcript.offset, transcript.last_counted)

    if is_partial and transcript.looks_back:
        transcript = READERS[event.agent](path)
        standing = transcript.turns(event.transcript_size)

    return Reading(bookmark, turns, transcript.rewound(), standing, transcript.is_delegated)
