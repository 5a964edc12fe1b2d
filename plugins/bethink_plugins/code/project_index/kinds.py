"""What a file's path says about it."""

import re
from posixpath import basename, splitext
from typing import NamedTuple

from bethink.contracts.project_index import Category

# From this importance on, a file that the index lacks makes the project unhealthy.
IMPORTANT = 70
PRIORITY = 80

BINARY_SUFFIXES = tuple(
    ".7z .a .avi .bin .bmp .bz2 .class .db .dll .docx .dylib .eot .exe .gif .gz .ico .jar .jpeg"
    " .jpg .mo .mov .mp3 .mp4 .npy .o .onnx .otf .parquet .pdf .pkl .png .pptx .pyc .pyd .so"
    " .sqlite .tar .tgz .ttf .wasm .wav .webm .webp .whl .woff .woff2 .xlsx .xz .zip .zst".split()
)

_LANGUAGES: dict[Category, str] = {
    "code": """
        python .py .pyi .pyw .pyx; javascript .js .mjs .cjs .jsx; typescript .ts .tsx .mts .cts;
        go .go; rust .rs; java .java; kotlin .kt .kts; scala .scala; c .c .h; csharp .cs;
        cpp .cc .cpp .cxx .hh .hpp .hxx; ruby .rb; php .php; swift .swift; dart .dart; lua .lua;
        shell .sh .bash .zsh; powershell .ps1; perl .pl .pm; r .r; sql .sql; elixir .ex .exs;
        haskell .hs; zig .zig; html .html .htm; css .css .scss .sass .less; vue .vue;
        svelte .svelte; protobuf .proto; graphql .graphql; jupyter .ipynb
    """,
    "docs": "markdown .md .mdx .markdown; rst .rst; asciidoc .adoc; text .txt; tex .tex",
    "config": """
        toml .toml; yaml .yaml .yml; ini .ini .cfg .conf .properties; terraform .tf;
        gradle .gradle; cmake .cmake; make .mk
    """,
    "data": "json .json .jsonl .ndjson; csv .csv .tsv; xml .xml",
}
_BY_SUFFIX: dict[str, tuple[Category, str | None]] = {
    suffix: (category, language)
    for category, table in _LANGUAGES.items()
    for language, *suffixes in map(str.split, table.split(";"))
    for suffix in suffixes
}
_UNKNOWN: tuple[Category, None] = "other", None

_TEST_NAME = re.compile(r"test_(.+)|(.+?)(?:[._](?:test|spec)|(?<=[a-z\d])Tests?)")
_IN_TESTS = re.compile(r"(?:^|/)(?:tests?|__tests__|specs?|e2e)/|(?:^|/)(?:conftest|tests)\.py$")

# The first pattern that matches a whole name gives its category, purpose and importance.
_BY_NAME: list[tuple[str, Category, str, int]] = [
    (r".*[.-]lock(?:\.json|\.yaml)?|go\.sum|npm-shrinkwrap\.json", "config", "lock file", 15),
    (
        r"pyproject\.toml|setup\.(?:py|cfg)|requirements.*\.txt|Pipfile|package\.json|Cargo\.toml"
        r"|go\.mod|pom\.xml|build\.gradle(?:\.kts)?|Gemfile|composer\.json|.*\.csproj",
        "config",
        "manifest",
        75,
    ),
    (r"(?:GNUm|M)akefile|CMakeLists\.txt|[Jj]ustfile|tox\.ini|noxfile\.py", "config", "build", 60),
    (r"Dockerfile(?:\..+)?|(?:docker-)?compose.*\.ya?ml|Procfile", "config", "deployment", 55),
    (r".+\.config\.\w+|\w*config(?:\..+)?\.json|settings\.json", "config", "configuration", 45),
    (r"(?i:readme(?:\.(?:md|rst|txt|adoc))?)", "docs", "readme", 75),
    (r"(?:AGENTS|CLAUDE|GEMINI|CONTRIBUTING)(?:\.md|\.rst)?", "docs", "guide", 65),
    (r"(?:CHANGELOG|CHANGES|HISTORY|NEWS)(?:\.md|\.rst|\.txt)?", "docs", "changelog", 35),
    (r"(?:LICEN[CS]E|COPYING|NOTICE)(?:[.-][\w.]+)?", "docs", "licence", 25),
    (r".+\.min\.(?:js|css)|.+_pb2\.py|.+\.pb\.go|.+\.map", "other", "generated", 5),
]
_NAMED = re.compile("|".join(f"({pattern})" for pattern, *_ in _BY_NAME))

_ENTRY_POINT = re.compile(
    r"(?:^|/)(?:__main__|[mM]ain|app|cli|manage|server)\.|^(?:src/)?(?:index|lib)\."
)
_ROLES = {
    word: role
    for role, words in {
        "migration": "migration migrations",
        "data model": "model models schema schemas entities",
        "request handling": "api routes router urls views handlers controllers",
        "user interface": "components pages templates ui",
        "utilities": "util utils helpers",
        "script": "scripts bin tools",
        "example": "example examples",
    }.items()
    for word in words.split()
}
_DEFAULTS: dict[Category, tuple[str, int]] = {
    "code": ("source", 55),
    "test": ("test", 35),
    "docs": ("documentation", 40),
    "config": ("configuration", 45),
    "data": ("data", 20),
    "other": ("other", 10),
}


class FileKind(NamedTuple):
    category: Category
    language: str | None
    purpose: str
    # Before its importers are counted.
    importance: int


def kind_of(path: str) -> FileKind:
    name = basename(path)
    stem, suffix = splitext(name)
    category, language = _BY_SUFFIX.get(suffix.lower(), _UNKNOWN)
    purpose, importance = _DEFAULTS[category]

    if named := _NAMED.fullmatch(name):
        _, category, purpose, importance = _BY_NAME[(named.lastindex or 0) - 1]
    elif category == "code" and tested_stem(path):
        category, (purpose, importance) = "test", _DEFAULTS["test"]
    elif category == "code" and _IN_TESTS.search(path):
        category, purpose, importance = "test", "test support", 30
    elif category == "code" and _ENTRY_POINT.search(path):
        purpose, importance = "entry point", 75
    elif category == "code":
        words = [stem, *reversed(path.split("/")[:-1])]
        purpose = next((_ROLES[word] for word in words if word in _ROLES), purpose)

    # What stands near the top says more about the whole.
    return FileKind(category, language, purpose, max(importance - 3 * min(path.count("/"), 5), 1))


def tested_stem(path: str) -> str | None:
    """`cart`, for `test_cart.py`, `cart.spec.ts` and `cart_test.go`."""
    found = _TEST_NAME.fullmatch(splitext(basename(path))[0])
    return found and (found[1] or found[2])
