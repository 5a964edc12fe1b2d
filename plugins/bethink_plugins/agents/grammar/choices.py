"""Alternatives of which a project uses one, so that choosing one gives up the others."""

from dataclasses import dataclass

from bethink_plugins.agents.grammar.terms import terms


@dataclass(frozen=True)
class Choice:
    options: frozenset[str]
    matter: frozenset[str]  # The words that name the choice, and so do not narrow a rule.
    needs: frozenset[str]  # Without this, "default" or "main" is an ordinary word.


def _choice(options: str, matter: str) -> Choice:
    needs, _, options = options.rpartition(": ")
    return Choice(terms(options), terms(f"{needs} {matter}"), terms(needs))


_PACKAGES = "install add packages dependencies deps manage manager management"
_CASES = "snake_case camelcase pascalcase kebab-case uppercase lowercase snake camel pascal"
CASES = terms(_CASES)
CHOICES = [
    _choice(options, matter)
    for options, matter in {
        "tabs spaces": "indent indentation code 2 4 8 two four",
        "single double": "quotes strings",
        "pip uv poetry pipenv pdm conda": f"python {_PACKAGES}",
        "npm yarn pnpm bun": f"node js {_PACKAGES}",
        "pytest unittest": "run write tests",
        "jest vitest mocha": "run write tests",
        "black ruff yapf": "format formatter lint code",
        "prettier biome": "format formatter code",
        "flake8 pylint ruff": "run lint code",
        "mypy pyright": "run type check checker",
        "cypress playwright selenium": "run write browser e2e end-to-end tests",
        "docker podman": "run containers",
        "requests httpx aiohttp urllib": "http calls client library make",
        "axios fetch ky": "http api calls requests client library make",
        "moment dayjs date-fns luxon": "dates handle library",
        "print structlog loguru winston pino": "log logger output library",
        "postgres mysql sqlite mongodb": "database store data",
        "tailwind sass styled-components": "css styles classes",
        "imports: relative absolute": "write",
        "paths: relative absolute": "write",
        "exports: default named": "write",
        "docstrings: google numpy sphinx": "style format write follow",
        "prs: main master develop dev trunk": "target open against base branch",
        "branch: main master develop dev trunk": "off create new",
        "deploy: main master develop dev trunk": "branch",
        _CASES: (
            "case names naming convention write written follow adopt start format letters style"
        ),
        "british american": "english spelling write",
        "english german french spanish portuguese russian chinese japanese": (
            "answer reply respond write speak"
        ),
    }.items()
]


def options_named(text: str) -> int:
    """How many options of one choice the text names, if it is about nothing else."""
    named = terms(text)
    about = (each for each in CHOICES if each.needs <= named <= each.options | each.matter)
    return max((len(named & choice.options) for choice in about), default=0)
