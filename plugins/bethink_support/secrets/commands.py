"""Passwords among the arguments of programs that take them under a short flag, or under none."""

import re
from collections.abc import Iterator
from itertools import pairwise

from bethink_support.secrets.cues import PROGRAMS, Span, places
from bethink_support.secrets.values import is_placeholder

_ARGUMENT = r"(?:'([^'\n]{1,256})'|\"([^\"\n]{1,256})\"|([^\s'\"`-][^\s'\"`]{0,256}))"
# What stands between the flag and the password, for a program that takes more than the password.
_LEADS = {
    **dict.fromkeys(["curl ", "http "], r"['\"]?[^\s:]{0,99}:"),
    "smbclient": r"['\"]?[^\s%]{1,99}%",
    "sqlplus": r"\w{1,99}/",
    "htpasswd": r"-[A-Za-z]{0,5}b[A-Za-z]{0,5} \S{1,99} \S{1,99} ",
    "rabbitmqctl": r"(?:add_user|change_password) \S{1,99} ",
}
_CHPASSWD = r"\w:([^\s'\"|]{1,100}+)['\"]? ?\| ?(?:sudo )?chpasswd"
_PORTS = r"[\d.:]+:\d+|\d\d?"
_LONGEST_COMMAND = 500


def passwords_in_commands(text: str, programs: list[str]) -> Iterator[Span]:
    for program in programs:
        for start, password in _arguments(text, program):
            if not (is_placeholder(password) or re.fullmatch(_PORTS, password)):
                yield start, start + len(password), "password"


def _arguments(text: str, program: str) -> Iterator[tuple[int, str]]:
    if program == "chpasswd":  # it reads them from a pipe
        yield from ((line.start(1), line[1]) for line in re.finditer(_CHPASSWD, text))
        return

    flags = "|".join(flag.replace(" ", " +") for flag in PROGRAMS[program])
    pattern = re.compile(f" (?:{flags}){_LEADS.get(program, '')}{_ARGUMENT}")
    starts = [at for at in places(text, program) if _runs(program, text, at)]

    for start, following in pairwise([*starts, len(text)]):
        command = text[start : min(start + _LONGEST_COMMAND, following)].replace("\\\n", "  ")
        for separator in ("\n", " | ", " && ", "; "):
            command = command.partition(separator)[0]

        if match := pattern.search(command):
            group = match.lastindex or 0
            password = match[group].partition("@")[0] if program == "sqlplus" else match[group]
            yield start + match.start(group), password


def _runs(program: str, text: str, at: int) -> bool:
    """Whether the word is the program, and not the name of an image, a package or a folder."""
    before = text[max(at - 60, 0) : at].rpartition("\n")[2]
    if program == " login ":
        return before.endswith(("docker", "podman", "az", "oc", "cf", "registry", "skopeo"))

    is_a_value = "".join(before.split()[-1:]) in "-- --name install mkdir up down logs".split()
    return not is_a_value and (program == "zip " or not before[-1:].isalnum())
