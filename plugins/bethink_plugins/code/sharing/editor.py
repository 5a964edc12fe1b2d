"""`sharing.edit`."""

from dataclasses import dataclass

from bethink import Caller, ConflictError, InProject, InvalidInputError, Result
from bethink.contracts.memory import Content
from bethink.operations import Name
from bethink_plugins.code.sharing import folder
from bethink_plugins.code.sharing.file_format import parse, with_content
from bethink_plugins.code.sharing.lookup import Lookup
from bethink_plugins.code.sharing.sharer import Sharer
from bethink_support.attribution import is_shared
from bethink_support.files.text_files import UnreadableError
from bethink_support.tree_mirror.source import read_inside


class EditRequest(InProject, kw_only=True):
    verbatim = frozenset({"id"})

    id: Name
    content: Content


class Edited(Result, kw_only=True):
    path: str


@dataclass(eq=False)
class FileEditor:
    lookup: Lookup
    sharer: Sharer

    def edit(self, request: EditRequest, caller: Caller) -> Edited:
        """The front matter stays as it is written."""
        root = self.lookup.root(caller, request.project)
        memory = self.lookup.memory(request.id, caller)
        if not is_shared(memory) or self.lookup.is_of_a_folder_above(memory, caller):
            raise InvalidInputError(f"{memory.id} is no shared file of this repository")
        if "\0" in request.content:
            raise InvalidInputError("A shared file cannot hold a NUL")

        drafter, path = self.sharer.drafter(root, caller), memory.source or ""
        content = drafter.public(request.content, memory).strip("\n").rstrip()
        try:
            text, form = read_inside(root, path)
            parse(rewritten := with_content(text, content))
        except UnreadableError as error:
            raise ConflictError(f"{path} would be unreadable, as {error}") from None

        folder.write(root, path, rewritten, form)
        return Edited(path=path, warnings=drafter.warnings)
