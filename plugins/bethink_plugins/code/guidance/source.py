"""Turns the files of guidance into mirrors, one for each section."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from bethink.contracts.host import FilterText
from bethink.contracts.mirrors import Tree
from bethink_plugins.code.guidance.listing import Lister
from bethink_plugins.code.guidance.sections import is_passed_over, sections_of
from bethink_support.attribution import SECTION_TYPE
from bethink_support.files.filtered_lines import filtered_in_place
from bethink_support.files.text_files import UnreadableError
from bethink_support.git import GitError
from bethink_support.tree_mirror.source import FileList, Parsed, Piece

# A file's sections are stored in one transaction.
_LONGEST_FILE, _MOST_SECTIONS = 1_000_000, 5000


@dataclass(eq=False)
class GuidanceSource:
    lister: Lister
    filter_text: FilterText

    def files(self, root: Path) -> FileList:
        try:
            return self.lister.files(root)
        except GitError as error:  # without its word on what is ignored, nothing is safe to read
            return FileList([], [root], {"the project's guidance": str(error)})

    def parse(self, root: Path, path: str, text: str) -> Parsed:
        """Its label is the number of its sections."""
        if is_passed_over(path, text):
            return Parsed([], "0")
        if len(text) > _LONGEST_FILE:
            raise UnreadableError(f"it has over {_LONGEST_FILE:,} characters")

        pieces = [
            Piece(
                name=section.name,
                event_type=SECTION_TYPE,
                content=section.text,
                summary=section.heading or None,
                line=section.line,
            )
            for section in sections_of(path, filtered_in_place(text, self.filter_text))
        ]
        if len(pieces) > _MOST_SECTIONS:
            raise UnreadableError(f"it has over {_MOST_SECTIONS:,} sections")

        return Parsed(pieces, str(len(pieces)))

    def has_had_files(self, project: str | None) -> bool:
        return False

    def finish(self, tree: Tree, labels: Mapping[str, str]) -> None:
        """No file depends on another."""
