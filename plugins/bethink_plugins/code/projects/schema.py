from bethink import Migration

MIGRATIONS = [
    Migration(
        "create_projects",
        """
        CREATE TABLE projects (
            id TEXT PRIMARY KEY,
            name TEXT NOT NULL,
            created_at INTEGER NOT NULL,
            merged_into TEXT
        );
        CREATE INDEX projects_by_name ON projects (name);

        CREATE TABLE project_aliases (
            value TEXT NOT NULL,
            kind TEXT NOT NULL,
            project TEXT NOT NULL,
            PRIMARY KEY (value, kind, project)
        );
        CREATE INDEX project_aliases_by_project ON project_aliases (project);
        """,
    ),
    Migration(
        "replace_aliases_with_workspaces",
        """
        CREATE TABLE workspaces (
            id TEXT PRIMARY KEY,
            project TEXT NOT NULL,
            path TEXT NOT NULL,
            origin TEXT,
            roots TEXT NOT NULL,
            birth TEXT,
            git_birth TEXT,
            verified INTEGER NOT NULL,
            parted_from TEXT,
            created_at INTEGER NOT NULL
        );
        CREATE INDEX workspaces_by_project ON workspaces (project);
        CREATE INDEX workspaces_by_path ON workspaces (path);

        INSERT INTO workspaces
        SELECT
            'wsp_' || substr(project, 5) || '_'
                || CAST(row_number() OVER (PARTITION BY project ORDER BY kind, value) AS TEXT),
            project,
            CASE kind WHEN 'path' THEN value ELSE '' END,
            CASE kind WHEN 'remote' THEN value END,
            coalesce((
                SELECT string_agg(r.value, ' ') FROM project_aliases AS r
                WHERE r.project = a.project AND r.kind = 'root'
            ), ''),
            NULL, NULL, 0, NULL, 0
        FROM project_aliases AS a
        WHERE kind <> 'root' OR NOT EXISTS (
            SELECT 1 FROM project_aliases AS o WHERE o.project = a.project AND o.kind <> 'root'
        );

        DROP TABLE project_aliases;
        """,
    ),
]
