"""Reads a tree's index."""

from collections import Counter

from bethink import Page, Storage
from bethink.clock import from_micros
from bethink.contracts.project_index import FileListing, ProjectFile, ProjectSummary
from bethink.contracts.storage import Row
from bethink_plugins.code.project_index.frameworks import frameworks_among
from bethink_plugins.code.project_index.trees import IndexedTree
from bethink_support.paging import next_offset

_PLAIN_COLUMNS = ("path", "size", "category", "language", "framework", "purpose", "status")
_IMPORTANCE = "importance + import_bonus"
_PROJECT_TYPES = {"javascript": "node", "typescript": "node", "kotlin": "java", "csharp": "dotnet"}


def list_files(storage: Storage, tree: IndexedTree, request: FileListing) -> Page[ProjectFile]:
    conditions = ["tree = ?", "status = ?", f"{_IMPORTANCE} >= ?"]
    values: list[object] = [tree.id, request.status, request.min_importance]

    for column, value in [("category", request.category), ("language", request.language)]:
        if value:
            conditions.append(f"{column} = ?")
            values.append(value.lower())

    if request.path not in (None, "."):
        conditions.append("substr(path || '/', 1, length(?) + 1) = ?")
        values += [request.path, f"{request.path}/"]

    start = int(request.cursor or 0)
    rows = storage.query(
        f"""
        SELECT {", ".join(_PLAIN_COLUMNS)}, {_IMPORTANCE},
            modified_at, first_seen, last_seen, last_scan, missed_scans
        FROM project_files WHERE {" AND ".join(conditions)}
        ORDER BY {_IMPORTANCE} DESC, path LIMIT ? OFFSET ?
        """,
        [*values, request.limit + 1, start],
    )

    files = {row[0]: _file(tree, row) for row in rows[: request.limit]}
    _add_links(storage, tree, files)
    return Page(items=list(files.values()), next=next_offset(start, request.limit, len(rows)))


def summarise(storage: Storage, tree: IndexedTree) -> ProjectSummary:
    groups = storage.query(
        "SELECT category, language, framework, COUNT(*), SUM(size) FROM project_files"
        " WHERE tree = ? AND status = 'active' GROUP BY category, language, framework",
        [tree.id],
    )
    categories, languages, code = Counter[str](), Counter[str](), Counter[str]()
    frameworks = {framework for _, _, framework, *_ in groups if framework}

    for category, language, _, count, _ in groups:
        categories[category] += count
        if language:
            languages[language] += count
        if category == "code":
            code[_PROJECT_TYPES.get(language) or language] += count

    manifests = tree.manifests
    by_amount = sorted(manifests.types, key=lambda kind: -code[kind])
    types = by_amount or [kind for kind, _ in code.most_common(1)]

    return ProjectSummary(
        project=tree.project,
        root=tree.root,
        type=types[0] if types else None,
        types=types,
        frameworks=sorted({*frameworks, *frameworks_among(manifests.dependencies)}),
        dependencies=manifests.dependencies,
        total_files=categories.total(),
        total_size=sum(int(group[-1]) for group in groups),
        files_by_category=dict(categories.most_common()),
        files_by_language=dict(languages.most_common()),
        scanned_at=from_micros(tree.scanned_at),
        scan_seconds=tree.scan_seconds,
        scan_count=tree.scans,
        warnings=manifests.problems,
    )


def _file(tree: IndexedTree, row: Row) -> ProjectFile:
    *plain, importance, modified_at, first_seen, last_seen, last_scan, missed_scans = row
    return ProjectFile(
        **dict(zip(_PLAIN_COLUMNS, plain, strict=True)),
        importance=importance,
        modified_at=from_micros(modified_at),
        first_seen=from_micros(first_seen),
        last_seen=from_micros(max(last_seen or tree.scanned_at, first_seen)),
        scan_count=max((tree.scans if last_scan is None else last_scan) - missed_scans, 1),
    )


def _add_links(storage: Storage, tree: IndexedTree, files: dict[str, ProjectFile]) -> None:
    def links(end: str) -> list[Row]:
        select = f"SELECT source, kind, target FROM project_links WHERE tree = ? AND {end} IN ?"
        return sorted(storage.query(select, [tree.id, list(files)]))

    for source, kind, target in links("source"):
        (files[source].imports if kind == "imports" else files[source].tests).append(target)

    for source, kind, target in links("target"):
        (files[target].imported_by if kind == "imports" else files[target].tested_by).append(source)
