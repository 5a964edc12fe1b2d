"""Names the source of text that neither the user nor an agent gave to Bethink directly."""

import os
import re
from pathlib import Path

from bethink import ConflictError, Hit, Memory
from bethink_support.git import storable
from bethink_support.handover import sender_of

# It starts the id of a shared file's mirror.
SHARED_PREFIX = "shr"
# The same for a section of one of the project's documents, and the type of such a mirror.
SECTION_PREFIX = SECTION_TYPE = "doc"

_LONGEST_PLACE = 400
_SHORT_COMMIT = 12


def recorded_place(place: str | Path) -> str:
    """A file, and perhaps a line in it, as a value for `imported_from`."""
    home, text = os.path.expanduser("~/"), str(place)
    shortened = f"~/{text.removeprefix(home)}" if text.startswith(home) and home != "/" else text

    return re.sub(r"[\x00-\x1f\x7f]", "?", storable(shortened))[-_LONGEST_PLACE:]


def source_of(memory: Memory | Hit) -> str | None:
    """The note, file, commit or handover that it quotes. None if it was stored here."""
    if isinstance(memory, Hit):
        return memory.source
    if sender := sender_of(memory.owner):
        return f"{sender}'s export"
    if memory.origin not in ("import", "mirror"):
        return None
    if memory.origin == "mirror":
        return memory.source
    if memory.imported_from:
        return memory.imported_from
    if memory.source == "git" and (commit := memory.metadata.get("commit")):
        return f"commit {str(commit)[:_SHORT_COMMIT]}"

    return memory.source or "an unknown source"


def attribution(memory: Memory | Hit, longest: int = _LONGEST_PLACE) -> str:
    """The label to show with its text. Empty if it needs none."""
    if (source := source_of(memory)) is None:
        return ""

    shown = source if len(source) <= longest else f"\u2026{source[-longest:]}"
    return f"imported from {shown}" if memory.origin == "import" else f"from {shown}"


def only_repeats(id: str, source: str | None) -> ConflictError:
    """The refusal to change a mirror."""
    return ConflictError(f"{id} only repeats {source}; change or delete it there")


def is_third_party(memory: Memory | Hit) -> bool:
    """Whether anyone may have written it. Of the mirrors, only notes are known to be the user's."""
    return memory.origin == "import" or (memory.origin == "mirror" and not is_a_note(memory))


def is_a_note(memory: Memory | Hit) -> bool:
    """By its id, as a shared file chooses its own type."""
    return memory.origin == "mirror" and memory.id.startswith("note_")


def is_shared(memory: Memory | Hit) -> bool:
    return memory.origin == "mirror" and is_a_shared_id(memory.id)


def is_a_shared_id(id: str) -> bool:
    return id.startswith(f"{SHARED_PREFIX}_")


def is_a_section(memory: Memory | Hit) -> bool:
    return memory.origin == "mirror" and memory.id.startswith(f"{SECTION_PREFIX}_")
