"""What Bethink needs to know of a coding agent: its files, its events and its output format.

An agent is a module whose `AGENT` is an `Agent`. The hook imports it at each of the agent's steps,
so neither it nor this module may import anything slow, not even pathlib or typing.
"""

TYPE_CHECKING = False

if TYPE_CHECKING:
    from collections.abc import Iterable, Mapping
    from pathlib import Path

    from bethink_support.agents.machine import Launch, Machine, Problem, RegisteredHook

Payload = dict[str, object]
Event = dict[str, object]

# An `OwnFile` says this in a comment. A file that does not is never changed or removed.
MARK = "Written by bethink setup"


class Server:
    """Bethink's entry among the MCP servers of a settings file. `keys` lead to it."""

    def __init__(self, file: "Path", keys: tuple[str, ...], entry: "Mapping[str, object]") -> None:
        self.file, self.keys, self.entry = file, keys, entry


class Hooks:
    """One item for each event's list under `hooks` in a settings file.

    An item is `{"command": ...}`, or a group of those, as in `{"hooks": [{"command": ...}]}`.
    `beside` has the keys that the file needs next to `hooks`, such as a version.
    """

    def __init__(
        self,
        file: "Path",
        items: "Mapping[str, Mapping[str, object]]",
        beside: "Mapping[str, object] | None" = None,
    ) -> None:
        self.file, self.items, self.beside = file, items, beside or {}


class OwnFile:
    """A file that is Bethink's alone. Its text must hold `MARK`."""

    def __init__(self, file: "Path", text: str, *, executable: bool = False) -> None:
        self.file, self.text, self.executable = file, text, executable


Registration = Server | Hooks | OwnFile


class Instructions:
    """The files of a project that an agent loads by itself. A name that ends in `/` is a folder.

    It looks for them from the project's root down to where it was started, and if `nested`, also
    in any folder that it works in. `unless` has, for a file, those that it takes instead. With
    `imports`, it also loads what a file names as `@path`.
    """

    def __init__(
        self,
        *names: str,
        unless: "Mapping[str, tuple[str, ...]] | None" = None,
        nested: bool = False,
        imports: bool = False,
    ) -> None:
        self.names, self.unless, self.nested, self.imports = names, unless or {}, nested, imports


class Agent:
    """As it stands, one that has no hooks."""

    # As in `bethink setup NAME`, and as people write it.
    name = title = ""
    # The commands that start it.
    programs: tuple[str, ...] = ()
    # What the user has to do after `setup`, besides restarting it.
    next_step = ""
    # It is not given these files' sections, as it has them already.
    instructions = Instructions()

    # Its own names for the standard tools and their arguments, which `Report.tool` lists.
    tools: "Mapping[str, str]" = {}
    arguments: "Mapping[str, str]" = {}
    # If it takes no context at a start or a prompt, that context comes when it next takes some.
    postpones_context = False
    # It shows notices only when a turn ends, so the hook asks for them then.
    notices_at_answers = False

    def folder(self, machine: "Machine") -> "Path":
        """Where it keeps the user's settings."""
        raise NotImplementedError

    def registrations(self, machine: "Machine", launch: "Launch") -> list[Registration]:
        """What `setup` adds to its files, and `setup --remove` takes out."""
        raise NotImplementedError

    def left_out(self, machine: "Machine") -> "Iterable[Problem]":
        """What `registrations` lacks, as the user's own files are in the way. `setup` tells it."""
        return ()

    def is_installed(self, machine: "Machine") -> bool:
        return self.folder(machine).is_dir() or any(map(machine.has_program, self.programs))

    def transcripts(self, machine: "Machine") -> "Path | None":
        """Where its old sessions are, if `bethink import` can read them."""
        return None

    def blockers(
        self, machine: "Machine", cwd: "Path", hooks: "list[RegisteredHook]"
    ) -> "Iterable[Problem]":
        """Its settings that keep our hooks or server from running in a session in `cwd`."""
        return ()

    def sample_start(self, session: str, cwd: str) -> Payload | None:
        """A payload that asks for the brief, with which the doctor tries the hook."""
        return None

    def events(self, payload: Payload) -> "Iterable[Event | None]":
        """What its hook was told, through a `Report`. Nothing if another client sent it."""
        return ()

    def takes_context(self, payload: Payload, event: Event) -> bool:
        """Whether the model would see context now. What is fetched counts as given."""
        return True

    def takes_notices(self, payload: Payload) -> bool:
        """Whether the user would see a notice now. Each is given once."""
        return False

    def output(self, payload: Payload, context: str, notices: list[str]) -> object:
        """What the hook prints: nothing for None, a text as it is, and anything else as JSON."""
        return None


def text_at(value: object, *keys: str) -> str:
    """The text that the keys lead to in a payload, or an empty one."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None

    return value if isinstance(value, str) else ""
