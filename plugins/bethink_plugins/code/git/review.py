"""What a person or an agent does about a stale memory: see why, and confirm it."""

from collections.abc import Callable
from dataclasses import dataclass

from msgspec.structs import replace

from bethink import Caller, Freshness, InvalidInputError, Memory, Record, Result
from bethink.contracts.code import Anchor, Anchored, Status
from bethink.contracts.host import FilterText
from bethink.contracts.memory import Get, Memories, Target, Update
from bethink.contracts.mirrors import SharedMemories
from bethink_plugins.code.git import diffs
from bethink_plugins.code.git.anchors import AnchorBuilder
from bethink_plugins.code.git.code_state import peek_at
from bethink_plugins.code.git.contexts import TreeContext, TreeContexts
from bethink_plugins.code.git.fingerprints import ABSENT, symbol_of
from bethink_plugins.code.git.freshness import anchors_of, stamped_anchors, unread_files
from bethink_plugins.code.git.verdicts import Verdict, judge, judge_unanchored
from bethink_support.anchors import AnchorTarget, path_of
from bethink_support.attribution import is_shared, source_of


class AnchorDiff(Record):
    anchor: str
    status: Status
    issue: str | None
    # Unified. None if the earlier text is lost.
    diff: str | None


class DiffResult(Result, kw_only=True):
    id: str
    content: str
    freshness: Freshness | None
    items: list[AnchorDiff]
    # As in a `Hit`.
    source: str | None = None


@dataclass(eq=False)
class MemoryReviewer:
    contexts: TreeContexts
    memories: Callable[[], Memories]
    shared: Callable[[], SharedMemories | None]
    filter_text: FilterText

    def diff(self, request: Target, caller: Caller) -> DiffResult:
        context, memory, judged = self._judged(request, caller)
        result = DiffResult(
            id=memory.id,
            content=memory.content,
            freshness=memory.freshness,
            items=[],
            source=source_of(memory),
        )

        for anchor, verdict in judged:
            if verdict.status == "fresh":
                continue

            paths = path_of(anchor.target), verdict.path
            if hidden := [path for path in paths if path and not context.may_quote(path)]:
                result.items.append(AnchorDiff(anchor.target, verdict.status, verdict.issue, None))
                result.warnings.append(f"{hidden[0]} is in exclude_paths, so its text is not shown")
                continue

            earlier = diffs.earlier_code(context.tree, memory, anchor, self.filter_text)
            text = earlier and diffs.diff(context.tree, anchor, verdict, earlier, self.filter_text)
            result.items.append(AnchorDiff(anchor.target, verdict.status, verdict.issue, text))

            if earlier is None:
                result.warnings.append(f"Git does not have the earlier text of {anchor.target}")
            elif not earlier.is_exact:
                result.warnings.append(f"{anchor.target} is shown since the commit before capture")

        for file in unread_files(memory):
            verdict = judge_unanchored(context.tree, file)
            result.items.append(AnchorDiff(file, verdict.status, verdict.issue, None))

        return result

    def confirm(self, request: Target, caller: Caller) -> Memory:
        """It still holds: anchor it to the code as it is, and drop the anchors to what is gone."""
        context, memory, judged = self._judged(request, caller)
        builder = AnchorBuilder(context, self.filter_text)
        quoted = memory.origin == "deliberate"

        for anchor, verdict in judged:
            if anchor.fingerprint == ABSENT and verdict.status == "fresh":
                builder.add_edited(anchor.target, [])
            elif verdict.status != "missing":
                earlier = diffs.earlier_code(context.tree, memory, anchor, self.filter_text)
                target = _present_target(context, anchor, verdict, earlier)
                builder.add(target, quoted=quoted and not anchor.named, named=anchor.named)

        unread = [(file, judge_unanchored(context.tree, file)) for file in unread_files(memory)]
        for file in (file for file, verdict in unread if verdict.status != "missing"):
            builder.add(file, quoted=quoted)

        state, was = builder.stamp(), memory.code
        if state and state.work and was:
            state.before = was.before if was.branch == state.branch else replace(was, before=None)

        if is_shared(memory) and (shared := self.shared()):
            anchored = Anchored(builder.files, state)
            builder.warnings += shared.set_anchors(context.tree.root, memory.source or "", anchored)
            get = Get(id=memory.id, project=request.project, peek=True)
            confirmed = self.memories().get(get, caller)
        else:
            update = Update(id=memory.id, project=request.project, code=state, files=builder.files)
            confirmed = self.memories().update(update, caller)

        lost = [verdict for _, verdict in (*judged, *unread) if verdict.status == "missing"]
        confirmed.warnings += [f"{verdict.issue}; that anchor is dropped" for verdict in lost]
        confirmed.warnings += builder.warnings
        return confirmed

    def _judged(
        self, target: Target, caller: Caller
    ) -> tuple[TreeContext, Memory, list[tuple[Anchor, Verdict]]]:
        memory = self.memories().get(peek_at(target), caller)
        if memory.scope == "global":
            raise InvalidInputError(f"{memory.id} is global, so it is not checked against code")

        above = {} if target.project else self.contexts.above(caller)
        context = above.get(memory.project or "") or self.contexts.at_hand(caller, target.project)
        verdicts = judge(context, stamped_anchors(memory))
        return context, memory, list(zip(anchors_of(memory), verdicts, strict=True))


def _present_target(
    context: TreeContext, anchor: Anchor, verdict: Verdict, earlier: diffs.EarlierCode | None
) -> str:
    place = AnchorTarget.parse(anchor.target)._replace(path=verdict.path or path_of(anchor.target))

    if place.lines:
        lines = diffs.present_lines(context.tree, anchor, verdict, earlier)
        place = place._replace(lines=lines or place.lines)
    elif verdict.symbol and verdict.symbol != symbol_of(anchor):
        place = place._replace(symbol=verdict.symbol)

    return str(place)
