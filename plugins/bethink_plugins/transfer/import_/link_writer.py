"""Makes the links that a source has, and removes those that it has no longer."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from bethink import IncomingLink, Memories
from bethink.contracts.memory import LinkEnds, NewLink
from bethink.contracts.transfer import Source
from bethink.errors import ConflictError, InvalidInputError, NotFoundError
from bethink.validation import check_json, convert
from bethink_plugins.transfer.import_.ledger import Ledger, LedgerEntry, LinkEntry, hashed
from bethink_plugins.transfer.import_.memory_writer import identity_in_file
from bethink_plugins.transfer.import_.sources import Origin
from bethink_plugins.transfer.import_.visit import Visit


@dataclass(eq=False)
class LinkWriter:
    source: Source
    visit: Visit
    ledger: Ledger
    memories: Callable[[], Memories]

    def write(self, item: IncomingLink, origin: Origin) -> bool:
        source = self._end("source", item.source, origin)
        target = self._end("target", item.target, origin)
        if not (source and target):
            return True
        if source.memory == target.memory:
            raise ConflictError("Both of the link's ends are one memory")

        identity = hashed([source.memory, target.memory, item.type, item.weight])
        if self.source.dry_run:
            return not self.ledger.find("", identity)

        ends = {"from": source.memory, "to": target.memory, "project": source.project}
        check_json(fields := ends | {"type": item.type, "weight": item.weight})
        link = convert(fields, NewLink)

        if is_new := self.ledger.mark(identity):
            try:
                self.memories().link(link, self.source.caller)
            except NotFoundError:
                raise ConflictError(
                    "One of its ends has been forgotten, or is in another project"
                ) from None

        self.ledger.put_link(LinkEntry(identity, origin.file, link.source, link.target, link.type))
        self.visit.links |= {identity, hashed([link.source, link.target, link.type])}
        return is_new

    def remove_lost(self) -> None:
        """Only between two records that are still in the source. It runs in a transaction."""
        if not self.visit.memories:
            return

        lost = [
            link
            for link in self.ledger.links()
            if link.identity not in self.visit.links
            and self.visit.memories.issuperset([link.source, link.target])
            and self.visit.speaks_for(link.file)
        ]
        for link in lost:
            self._remove(link)

    def _remove(self, link: LinkEntry) -> None:
        self.ledger.drop_link(link)
        self.ledger.unmark(link.identity)
        if hashed([link.source, link.target, link.type]) in self.visit.links:
            return  # only its weight has changed

        for project in self.visit.importers:
            ends = LinkEnds(source=link.source, target=link.target, type=link.type, project=project)
            with suppress(NotFoundError):  # it is another project's, or the user was quicker
                self.memories().unlink(ends, self.source.caller)

    def _end(self, which: str, name: str, origin: Origin) -> LedgerEntry | None:
        """None for one that only a dry run has stored."""
        for identity in (identity_in_file(name, origin.file), hashed(name)):
            entry = self.ledger.find_in(list(self.visit.importers), identity)
            if entry or identity in self.visit.imagined:
                return entry

        raise InvalidInputError(f"The link's {which} is not among what was imported")
