"""Alternatives of which a project uses one, so that choosing one gives up the others."""

from dataclasses import dataclass

from bethink_plugins.agents.grammar.terms import terms


@dataclass(frozen=True)
class Choice:
    options: frozenset[str]
    matter: frozenset[str]  # The words that name the choice, and so do not narrow a rule.


_PACKAGES = "install add packages dependencies deps manage manager management"
CHOICES = [
    Choice(terms(options), terms(matter))
    for options, matter in {
        "tabs spaces": "indent indentation code 2 4 8 two four",
        "single double": "quotes strings",
        "pip uv poetry pipenv pdm conda": f"python {_PACKAGES}",
        "npm yarn pnpm bun": f"node js {_PACKAGES}",
        "pytest unittest": "run write tests",
        "jest vitest mocha": "run write tests",
        "black ruff yapf": "format formatter lint code",
        "docker podman": "run containers",
        "snake_case camelcase pascalcase kebab-case uppercase lowercase snake camel pascal": (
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
    about = (choice for choice in CHOICES if named <= choice.options | choice.matter)
    return max((len(named & choice.options) for choice in about), default=0)
