"""Works out which note each changed file belongs to."""

from collections.abc import Callable, Mapping

from bethink_plugins.notes.files.formats import NoteFile
from bethink_plugins.notes.files.ledger import Agreed, content_hash

_LEAST_LIKENESS = 0.6
_MOST_COMPARED = 50


def match_files(
    files: Mapping[str, NoteFile],
    agreed: Mapping[str, Agreed],
    settled: set[str],
    content_of: Callable[[str], str],
) -> dict[str, str]:
    """For each path, its note's id. `settled` has the notes whose files have not changed.

    A copy of a file carries its id too, so a note goes to the file with the best claim.
    """
    at_path = {row.path: row.note for row in sorted(agreed.values(), key=lambda row: row.stamp)}
    by_content = {row.content_hash: row.note for row in agreed.values() if row.note not in settled}
    matched: dict[str, str] = {}
    taken = set(settled)

    def most_alike(file: NoteFile) -> str | None:
        gone = [row.note for row in agreed.values() if row.stamp and row.note not in taken]
        likeness = {id: _likeness(file.content, content_of(id)) for id in gone[:_MOST_COMPARED]}
        best = max(likeness, key=likeness.__getitem__, default=None)
        return best if best and likeness[best] >= _LEAST_LIKENESS else None

    claims: list[Callable[[str, NoteFile], str | None]] = [
        lambda path, file: file.id if file.id == at_path.get(path) else None,
        lambda path, file: file.id,
        lambda path, file: at_path.get(path),
        lambda path, file: by_content.get(content_hash(file)) if file.content else None,
        lambda path, file: most_alike(file),
    ]

    for claim in claims:
        # The shortest name first, as a copy's is longer.
        for path in sorted(files.keys() - matched.keys(), key=lambda path: (len(path), path)):
            if (id := claim(path, files[path])) and id not in taken:
                matched[path] = id
                taken.add(id)

    return matched


def _likeness(one: str, other: str) -> float:
    words, others = set(one.split()), set(other.split())
    return 2 * len(words & others) / (len(words) + len(others) or 1)
