"""`sharing.find`: the files of stored memories, which do not name them as a mirror does."""

from dataclasses import dataclass

from bethink import Caller, Filters, InProject, Listing, Page, Record
from bethink.contracts.memory import Names
from bethink_plugins.code.sharing.lookup import Lookup


class Find(InProject, kw_only=True):
    ids: Names


class Found(Record):
    id: str
    path: str
    # The memory has changed since it was shared, and sharing it again would update the file.
    outdated: bool


@dataclass(eq=False)
class Finder:
    lookup: Lookup

    def find(self, request: Find, caller: Caller) -> Page[Found]:
        if self.lookup.own_root(caller, request.project) is None:
            return Page(items=[])

        paths = self.lookup.paths(self.lookup.root(caller, request.project))
        ids = [id for id in request.ids if id in paths]
        outdated = self._outdated(ids, caller) if ids else set()
        return Page(items=[Found(id, paths[id], id in outdated) for id in ids])

    def _outdated(self, ids: list[str], caller: Caller) -> set[str]:
        listing = Listing(filters=Filters(ids=ids), limit=len(ids), include_tree=False)
        shares = self.lookup.shares.all()

        return {
            memory.id
            for memory in self.lookup.memories().list(listing, caller).items
            if memory.id in shares and not memory.private
            if shares[memory.id].checksum != memory.checksum
        }
