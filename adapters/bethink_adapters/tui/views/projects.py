"""Projects, with their files and the health of their index."""

from collections.abc import Iterable

from rich.text import Text
from textual.binding import Binding
from textual.widget import Widget

from bethink import Client, NotFoundError, Page
from bethink.contracts.project import Project
from bethink.contracts.project_index import ProjectFile, ProjectHealth, ProjectSummary, Scanned
from bethink_adapters.formatting.text import counted, relative
from bethink_adapters.tui.rendering import cell, fields, line, row
from bethink_adapters.tui.widgets.paged_list import PagedList, Source
from bethink_adapters.tui.widgets.pane import Browser, UseProject

_NO_PROJECTS = (
    "No projects yet.\n\nThe first memory in a repository makes one. Press s to index the folder"
    " that the dashboard was started in."
)
_NO_FILES = (
    "Its files are not indexed. Run `bethink index` in its folder, or press s if that is here."
)


class Projects(Browser[Project]):
    TITLE = "Projects"
    REFRESH_SECONDS = 10
    WITHOUT_AN_ITEM = ("scan",)
    BINDINGS = [
        Binding("u", "use", "Use", tooltip="Show this project in every view"),
        Binding(
            "s", "scan", "Scan here", tooltip="Index the files of the folder that this runs in"
        ),
    ]

    def __init__(self, client: Client, project: str | None) -> None:
        super().__init__(client, project)
        self._files: PagedList[ProjectFile] = PagedList("Files, by importance")

    def beside(self) -> Iterable[Widget]:
        return [self.detail.add_class("summary"), self._files]

    def source(self) -> Source[Project]:
        return Source(
            fetch=lambda cursor: self.ask(Page[Project], "project.list"),
            row=lambda project: row(line(project.name), line(_place_of(project), "dim")),
            if_empty=_NO_PROJECTS,
        )

    async def describe(self, item: Project) -> None:
        async def files(cursor: str | None) -> Page[ProjectFile]:
            request = {"project": item.id, "cursor": cursor, "limit": 100}
            try:
                return await self.ask(Page[ProjectFile], "project.files", **request)
            except NotFoundError:
                return Page(items=[])

        self._files.open(
            Source(fetch=files, row=_file_row, key=lambda file: file.path, if_empty=_NO_FILES)
        )

        try:
            summary = await self.ask(ProjectSummary, "project.summary", project=item.id)
            facts = _facts(
                summary, await self.ask(ProjectHealth, "project.health", project=item.id)
            )
        except NotFoundError:
            facts = {"since": relative(item.created_at)}

        self.detail.set_title(item.name)
        self.detail.show(fields(facts))

    def action_use(self) -> None:
        if project := self.listing.current:
            self.post_message(UseProject(project.id))

    def action_scan(self) -> None:
        self.attempt(self._scan)

    async def _scan(self) -> None:
        self.tell("Scanning…")
        while (step := await self.ask(Scanned, "project.scan", maxSeconds=2)).remaining:
            self.tell(f"{counted(step.remaining, 'file')} to go", step.warnings)

        self.tell("The index is up to date", step.warnings)
        self.reload()


def _place_of(project: Project) -> str:
    """A remote if it has one, and else a folder."""
    places = {alias.kind: alias.value for alias in project.aliases}
    return places.get("remote") or places.get("path", "")


def _file_row(file: ProjectFile) -> Text:
    importance = Text(f"{file.importance:3}", "dim")
    return row(
        importance, cell(file.category, 6, "blue"), line(file.path), line(file.purpose, "dim")
    )


def _facts(summary: ProjectSummary, health: ProjectHealth) -> dict[str, str | Text]:
    faults = {
        "orphaned": health.orphaned_count,
        "not indexed": health.missing_count,
        "untouched for 90 days": health.untouched_count,
    }
    verdict = [f"{health.score} of 100", *(f"{n:,} {what}" for what, n in faults.items() if n)]
    kinds = ", ".join(f"{count:,} {name}" for name, count in summary.files_by_category.items())

    return {
        "health": Text(", ".join(verdict), "green" if health.healthy else "yellow"),
        "files": f"{summary.total_files:,} ({kinds})",
        "built with": ", ".join([*summary.types, *summary.frameworks]),
        "scanned": relative(summary.scanned_at),
    }
