"""What a keyword matches. Without a model, nothing but the words can find a memory."""

import pytest

from tests.helpers.hits import capture_all, contents

TEXTS = [
    "Please don't commit generated files",
    "The parser lives in a/b.py",
    "Install the pre-commit hooks first",
    "Ports are written as a:b in the compose file",
    'A lone " breaks the old exporter',
    "DO NOT RUN / through the cleaner",
    "The engine is written in C++",
    "The tooling is written in C#",
    "The driver is written in C",
    "Never call rm -rf on the cache",
    "We install with uv",
    "getUserById is cached for a minute",
    "load_plugin_config reads the TOML",
    "Pass --dry-run to see the plan",
    "The build stops with E0502 on borrowing",
    "The socket gave ECONNREFUSED",
    "See src/billing/invoice_writer.py",
    "修复parse_args错误",
    "我们的数据库每天晚上备份",
    "設定ファイルを読み込みます",
    "데이터베이스를 매일 백업합니다",
    "Meet at the café in Zürich",
    "The workers were retrying endlessly",
    "Authentication moved to its own service",
]


@pytest.fixture(params=["none", "onnx"])
def stocked(start, request):
    store = start(f'embedder = "{request.param}"')
    capture_all(store, TEXTS)
    store.settle()
    return store


EXPECTED = {
    "don't": "don't",
    "a/b.py": "a/b.py",
    "pre-commit": "pre-commit",
    "a:b": "a:b",
    "DO NOT RUN /": "DO NOT RUN",
    "C++": "C++",
    "c#": "C#",
    "rm -rf": "rm -rf",
    "uv": "with uv",
    "user by id": "getUserById",
    "getUserById": "getUserById",
    "get_user_by_id": "getUserById",
    "plugin config": "load_plugin_config",
    "loadPluginConfig": "load_plugin_config",
    "--dry-run": "--dry-run",
    "dry run": "--dry-run",
    "E0502": "E0502",
    "econnrefused": "ECONNREFUSED",
    "invoice_writer.py": "invoice_writer",
    "billing": "src/billing",
    "parse_args": "修复",
    "错误": "修复",
    "备份": "数据库",
    "ファイル": "設定",
    "백업": "매일",
    "cafe zurich": "café",
    "CAFÉ": "café",
    "retries": "retrying",
    "authent": "Authentication",
    "which workers retry xylophones?": "retrying",
}


def test_each_query_finds_its_memory_first(stocked):
    first = {query: contents(stocked.recall(query))[:1] for query in EXPECTED}
    wanted = {query: [t for t in TEXTS if part in t] for query, part in EXPECTED.items()}

    assert first == wanted


@pytest.mark.parametrize("query", ['"', "*", "-", "NEAR(", "\0"])
def test_bare_punctuation_is_an_empty_search(start, query):
    store = start('embedder = "none"')
    store.remember("Prices are integer cents")

    assert store.search(query).items == []


OTHER_LANGUAGES = {
    "как добавить миграцию?": "Миграции запускаются только через alembic",
    "πότε λήγει το τιμολόγιο;": "Παλιά τιμολόγια δεν διαγράφονται ποτέ",
    "איך משחזרים מגיבוי?": "הגיבויים של המסד רצים בכל לילה",
    "أين هي الترجمة؟": "الترجمات موجودة في المجلد",
    "Wo ist die Sicherung?": "Die Sicherungen laufen in der Nacht",
    "où est l'annuaire ?": "Un annuaire est synchronisé avec LDAP",
    "ありがとう": "返信はありがとうで始める",
}


def test_other_languages_match_by_their_words_and_not_by_their_grammar(start):
    store = start('embedder = "none"')
    capture_all(store, list(OTHER_LANGUAGES.values()))
    unrelated = [
        "только через час",
        "δεν βρέχει ποτέ",
        "של הילדים",
        "Wo ist die Katze in der Küche?",
    ]

    assert {query: contents(store.recall(query))[0] for query in OTHER_LANGUAGES} == OTHER_LANGUAGES
    assert [query for query in unrelated if store.recall(query)] == []
