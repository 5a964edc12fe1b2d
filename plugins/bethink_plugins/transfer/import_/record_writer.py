"""Hands a record of an export or of a chat to the plugin that loads its type."""

from dataclasses import dataclass

from bethink import InvalidInputError, Loader, Projects
from bethink.contracts.transfer import IncomingRecord, Source
from bethink.operations import Name
from bethink.validation import convert
from bethink_plugins.transfer.import_.ledger import Ledger, hashed


@dataclass(eq=False)
class RecordWriter:
    source: Source
    ledger: Ledger
    projects: Projects
    loaders: dict[str, Loader]
    is_team_client: bool

    def write(self, item: IncomingRecord) -> bool:
        if self.is_team_client:
            raise InvalidInputError("A team's store takes such records only on its server")
        if (loader := self.loaders.get(item.type)) is None:
            raise InvalidInputError(
                f"No active plugin takes the type {item.type}; enable it, and import again"
            )
        if not isinstance(data := item.data, dict):
            raise InvalidInputError("Its data is no object")

        if item.type == "project" and self.source.project:
            return False
        if item.identity and not self.ledger.mark(hashed(item.identity)):
            return False

        if project := data.get("project"):
            name = self.source.project or convert(project, Name, prefix="project")
            data = data | {"project": self.projects.ensure(self.source.caller, name)}
            if self.source.project and "workspace" in data:  # which stays in its own project
                data["workspace"] = None

        return loader.load(convert(data, loader.kind))

    def finish(self) -> list[str]:
        """Gives warnings."""
        return [text for each in self.loaders.values() if each.finish for text in each.finish()]
