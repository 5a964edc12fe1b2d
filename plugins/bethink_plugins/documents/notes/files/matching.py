"""Works out which note each changed file belongs to."""

from collections.abc import Callable, Mapping

from bethink_plugins.documents.notes.files.formats import NoteFile
from bethink_plugins.documents.notes.files.state import SyncedFile

_EMPTY = NoteFile().content_hash
# Two files from one template are alike too, so nearly all of the old words have to remain.
_MIN_SIMILARITY = 0.9
_MOST_COMPARED = 50


def match_files(
    files: Mapping[str, NoteFile],
    synced: Mapping[str, SyncedFile],
    settled: set[str],
    content_of: Callable[[str], str],
) -> dict[str, str]:
    """For each path, its note's id. `settled` has the notes whose files have not changed.

    A copy of a file carries its id too, so a note goes to the file with the best claim.
    """
    at_path = {row.path: row.note for row in sorted(synced.values(), key=lambda row: row.stamp)}
    # An empty file is only taken for one that has just gone.
    unsettled = (row for row in synced.values() if row.note not in settled)
    by_content = {r.content_hash: r.note for r in unsettled if r.stamp or r.content_hash != _EMPTY}
    matched: dict[str, str] = {}
    taken = set(settled)

    def same_path_and_id(path: str, file: NoteFile) -> str | None:
        """With the id that it had, which in a copy is another note's."""
        id = at_path.get(path)
        return id if id and file.id and (file.id == id or synced[id].had("id", file.id)) else None

    def most_alike(file: NoteFile) -> str | None:
        gone = [row.note for row in synced.values() if row.stamp and row.note not in taken]
        likeness = {id: _similarity(file.content, content_of(id)) for id in gone[:_MOST_COMPARED]}
        best = max(likeness, key=likeness.__getitem__, default=None)
        return best if best and likeness[best] >= _MIN_SIMILARITY else None

    claims: list[Callable[[str, NoteFile], str | None]] = [
        same_path_and_id,
        lambda path, file: file.id,
        lambda path, file: at_path.get(path),
        lambda path, file: by_content.get(file.content_hash),
        lambda path, file: most_alike(file),
    ]

    for claim in claims:
        # The shortest name first, as a copy's is longer.
        for path in sorted(files.keys() - matched.keys(), key=lambda path: (len(path), path)):
            if (id := claim(path, files[path])) and id not in taken:
                matched[path] = id
                taken.add(id)

    return matched


def _similarity(new: str, old: str) -> float:
    words = set(old.split())
    return len(words.intersection(new.split())) / (len(words) or 1)
