import re
from pathlib import Path

from bethink_plugins.agents.capture.events import Turn
from bethink_plugins.agents.capture.summary import takes_up
from bethink_plugins.agents.capture.transcripts.base import Call, Row, Transcript, text_of

_TOKENS = "input_tokens cache_creation_input_tokens cache_read_input_tokens output_tokens".split()
_INTERRUPTED = "[Request interrupted by user"
_REFUSAL = re.compile(
    r"(?:The user doesn't want to (?:proceed|take this action)|Permission for this tool use was)"
    r".*?(?:the user said|reason for the rejection):\s*+(?!The user wants to clarify)"
    r"(.*?)(?:\n\nNote: The user's next message.*)?",
    re.DOTALL,
)
# Quotes within a question or a reply are not escaped. Where no reply follows, the rest is skipped.
_REPLY = re.compile(
    r'"(?>(.*?)"=")(.*?)"(?=, "|\.?$|\. (?:You can|Read the)| (?:user )?notes:)|".*', re.DOTALL
)


class ClaudeCodeTranscript(Transcript):
    """Each row names its parent, and a rewind starts a new branch from an earlier row."""

    agent = "claude-code"

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        self._reply: tuple[str, str] = "", ""
        # For each row, how many turns stood when the prompt of its branch had been read.
        self._places: dict[str, int] = {}
        # The same for a prompt with no parent. None while nothing shows that rows name theirs.
        self._root: int | None = None
        self._has_sidechain = False

    def recognises(self, row: Row) -> bool:
        self.session, self.folder = row.get("sessionId", ""), row.get("cwd")
        return bool(self.session) and row.get("type") in ("user", "assistant") and "message" in row

    def turns(self, stop: int | None = None) -> list[Turn]:
        turns = super().turns(stop)
        self.is_delegated = self._has_sidechain and len(turns) == 1 and not self._places
        return turns

    def read(self, row: Row) -> None:
        id, parent = str(row.get("uuid") or self.offset), row.get("parentUuid")
        if row.get("isSidechain"):
            self._has_sidechain = True
        if row.get("isSidechain") or id in self._places:  # a compaction may write rows again
            return

        is_prompt = _is_prompt(row)
        place = self._follow(row, is_prompt)

        if is_prompt:
            self._read_prompt(id, row)
        elif row.get("type") == "attachment":
            self._read_attachment(id, row["attachment"])
        elif row.get("type") == "assistant":
            self._read_reply(row)
        elif row.get("type") == "user":
            self._read_other(id, row)

        if "uuid" in row:
            self._places[id] = len(self._turns) if is_prompt else place
        if row.get("isCompactSummary") or (parent and self._root is None):
            self._root = len(self._turns) if row.get("isCompactSummary") else 1

    def _follow(self, row: Row, is_prompt: bool) -> int:
        """Returns the place of the row's parent. A prompt rewinds to there."""
        parent, place = row.get("parentUuid"), len(self._turns)

        if parent in self._places:
            place = self._places[str(parent)]
        elif parent:
            self.looks_back |= is_prompt or bool(self._places)
        elif is_prompt and "parentUuid" in row and "/clear<" not in str(row["message"]):
            self.looks_back, place = True, self._root or place

        if is_prompt and place - 1 in self._rewound:  # two terminals share the session
            self.reinstate(place - 1)
        elif is_prompt:
            self.rewind(place)

        return place

    def _read_prompt(self, id: str, row: Row) -> None:
        text = text_of(row["message"]["content"])
        if _is_from_a_machine(row):
            self.relay(id, text)
        else:
            self.start_turn(id, text)

    def _read_attachment(self, id: str, attachment: Row) -> None:
        kind = attachment.get("type"), attachment.get("commandMode", "prompt")
        if kind != ("queued_command", "prompt") or attachment.get("isMeta"):
            return

        text = text_of(attachment["prompt"])
        if not (_is_from_a_machine(attachment) or takes_up(self._turn, text)):
            self.interject(id, text)

    def _read_reply(self, row: Row) -> None:
        message = row["message"]
        if row.get("isApiErrorMessage") or message.get("model") == "<synthetic>":
            return

        id, usage = str(message.get("id") or self.offset), message.get("usage") or {}
        self.add_tokens(id, sum(usage.get(kind) or 0 for kind in _TOKENS))

        if text := text_of(message["content"]):
            # Each block of a message has a row of its own.
            self._reply = id, f"{self._reply[1]}\n{text}" if id == self._reply[0] else text
            self.set_answer(self._reply[1])

        for use in _blocks(row, "tool_use"):
            self.begin_call(use["id"], use["name"], use["input"])

    def _read_other(self, id: str, row: Row) -> None:
        text, results = text_of(row["message"]["content"]), _blocks(row, "tool_result")

        for result in results:
            self._read_result(result, row.get("toolUseResult"))

        if text.startswith(_INTERRUPTED):
            self.set_answer("")
        elif row.get("isMeta") and self._turn.answer:  # what follows must not replace the answer
            self.relay(id, text)
        elif results and not row.get("isMeta") and text != "Tool loaded.":
            self.interject(id, text)  # a note that the user added to an approval

    def _read_result(self, result: Row, details: object) -> None:
        id, output = result["tool_use_id"], text_of(result.get("content"))
        call, failed = self._calls.pop(id, Call("", {})), bool(result.get("is_error"))

        if failed and (refusal := _REFUSAL.fullmatch(output)):
            if call.tool == "ExitPlanMode":
                self.set_answer(call.arguments.get("plan") or call.preamble)
            self.interject(f"{id}/refusal", refusal[1])
        elif call.tool == "AskUserQuestion" and not failed:
            self.add_replies(id, call, _replies(call, output, details))
        elif not failed:
            self.add_call(id, call.tool, call.arguments, output, False)
        elif output.startswith("Exit code"):  # any other error means that the call did not run
            self.add_call(id, call.tool, call.arguments, output.partition("\n")[2], True)


def _is_prompt(row: Row) -> bool:
    # A compaction may fall in the middle of a turn.
    if row.get("type") != "user" or row.get("isCompactSummary") or _blocks(row, "tool_result"):
        return False

    text = text_of(row["message"]["content"])
    is_a_note = row.get("isMeta") and not _is_from_a_machine(row)
    return bool(text) and not (is_a_note or text.startswith(_INTERRUPTED))


def _is_from_a_machine(row: Row) -> bool:
    origin = (row.get("origin") or {}).get("kind") or row.get("turnOrigin") or "human"
    return origin not in ("human", "sdk")


def _blocks(row: Row, kind: str) -> list[Row]:
    content = row["message"]["content"]
    return [] if isinstance(content, str) else [b for b in content if b["type"] == kind]


def _replies(call: Call, output: str, details: object) -> list[tuple[Row, str]]:
    details = details if isinstance(details, dict) else {}
    questions = {question["question"]: question for question in call.arguments["questions"]}
    quoted = {found[1]: found[2] for found in _REPLY.finditer(output) if found.lastindex}
    replies = []

    for question, reply in (details.get("answers") or quoted).items():
        notes = (details.get("annotations") or {}).get(question, {}).get("notes", "")
        replies.append(
            (questions.get(question, {"question": question}), f"{text_of(reply)}\n{notes}")
        )

    return replies
