"""Serves the tools and resources through the official SDK."""

import sys
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

import anyio
import mcp_types as types
from anyio.abc import ByteStream
from anyio.streams.buffered import BufferedByteReceiveStream
from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server

from bethink import BethinkError, Caller, InvalidInputError
from bethink.contracts.host import Dispatch
from bethink.errors import suggest
from bethink.reading import read_request
from bethink.validation import check_json
from bethink.version import VERSION
from bethink_adapters.mcp import folders, muting, naming, resources
from bethink_adapters.mcp.http_messages import HttpMessages
from bethink_adapters.mcp.opening import Opening
from bethink_adapters.mcp.paging import CONTINUE_AT, page_of
from bethink_adapters.mcp.provenance import check_provenance
from bethink_adapters.mcp.relay import OPENINGS
from bethink_adapters.mcp.reply_size import shortened
from bethink_adapters.mcp.schemas import input_schema
from bethink_adapters.mcp.session_tracker import SessionTracker
from bethink_adapters.mcp.tools import Tool

T = TypeVar("T")

_READ_ON = f'For the rest, repeat the call and add "{CONTINUE_AT}": "{{cursor}}"'
_DO_NOT_REPEAT = "The call has succeeded, so do not repeat it. Use a tool that reads to see more."


class Endpoint:
    def __init__(
        self, dispatch: Dispatch, tools: dict[str, Tool], tracker: SessionTracker, opening: Opening
    ) -> None:
        self._dispatch = dispatch
        self._tools = tools
        self._tracker = tracker
        self._opening = opening
        self._with_hooks = self._tool_list(has_hooks=True)
        self._without_hooks = self._tool_list(has_hooks=False)

    async def serve(
        self, stream: ByteStream, caller: Caller, resent: Collection[str | int] = ()
    ) -> None:
        server = self._server(lambda context: caller, set(resent))
        lines = cast(Any, _Lines(stream))

        async with stdio_server(lines, lines) as (incoming, outgoing):
            await server.run(incoming, outgoing, server.create_initialization_options())

    @asynccontextmanager
    async def over_http(self, max_body_bytes: int) -> AsyncIterator[Any]:
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

        # With no sessions, each request stands on its own token, and any server can answer it.
        manager = StreamableHTTPSessionManager(
            self._server(lambda context: context.request.scope["bearer"].caller, set()),
            json_response=True,
            stateless=True,
            max_request_body_size=max_body_bytes,
        )
        async with manager.run():
            yield HttpMessages(manager.handle_request)

    def _server(self, caller_of: Callable[[Any], Caller], resent: set[str | int]) -> Server[Any]:
        async def add_instructions(ctx: Any, call_next: CallNext) -> HandlerResult:
            result = await call_next(ctx)
            if ctx.method not in OPENINGS:
                return result

            text = await self._opening.instructions(ctx, caller_of(ctx))
            return cast(dict[str, Any], result) | {"instructions": text}

        async def list_tools(context: Any, params: Any) -> types.ListToolsResult:
            has_hooks = self._opening.has_hooks(context, caller_of(context))
            listed = self._with_hooks if has_hooks else self._without_hooks
            return await _listing(listed)(context, params)

        async def call_tool(
            context: Any, params: types.CallToolRequestParams
        ) -> types.CallToolResult | types.InputRequiredResult:
            caller = replace(caller_of(context), resent=context.request_id in resent)
            resent.discard(context.request_id)

            is_adrift = folders.is_adrift(caller := folders.after_a_move(caller, params))
            if is_adrift and (question := folders.roots_question(context.session, params)):
                return question

            opened = await folders.open_folder(context.session, params) if is_adrift else None
            return await anyio.to_thread.run_sync(self._call, params, caller, opened)

        async def read_resource(context: Any, params: Any) -> types.ReadResourceResult:
            uri, version = str(params.uri), context.protocol_version
            return await anyio.to_thread.run_sync(
                resources.read, self._dispatch, uri, caller_of(context), version
            )

        async def get_prompt(context: Any, params: Any) -> types.GetPromptResult:
            raise MCPError(code=types.INVALID_PARAMS, message=f"Unknown prompt {params.name}")

        server: Server[Any] = Server(
            "bethink",
            version=VERSION,
            on_list_tools=list_tools,
            on_call_tool=call_tool,
            on_list_resources=_listing(resources.listed(self._dispatch)),
            on_list_resource_templates=_listing(
                types.ListResourceTemplatesResult(resource_templates=[])
            ),
            on_read_resource=read_resource,
            on_list_prompts=_listing(types.ListPromptsResult(prompts=[])),
            on_get_prompt=get_prompt,
        )
        server.middleware[:] = [add_instructions]  # and not the SDK's, which traces every message
        return server

    def _call(
        self, params: types.CallToolRequestParams, caller: Caller, opened: Path | None
    ) -> types.CallToolResult:
        if (tool := self._tools.get(params.name)) is None:
            message = f"Unknown tool {params.name}{suggest(params.name, self._tools)}"
            raise MCPError(code=types.INVALID_PARAMS, message=message)

        try:
            tool, arguments = muting.routed(tool, dict(params.arguments or {}))
            operation = self._dispatch.operations[tool.operation]
            # The checks below must see what dispatch will, such as a list that came as text.
            check_json(arguments)
            arguments = read_request(arguments, operation.request)
            reads = operation.access == "read"
            if not reads and (hidden := sorted(arguments.keys() & tool.hidden)):
                raise InvalidInputError(f"{tool.name} does not take {', '.join(hidden)}")

            if cursor := arguments.pop(CONTINUE_AT, None) if reads else None:
                arguments |= tool.when_continued

            caller = self._tracker.in_its_session(caller, params)
            caller, remarks = self._in_its_folder(caller, opened, tool, arguments)
            check_provenance(self._dispatch, tool.operation, arguments, caller)

            reply = tool.reply(self._dispatch.call(tool.operation, arguments, caller))
            reply = replace(reply, remarks=[*reply.remarks, *remarks])
            blocks = page_of(reply, cursor, _READ_ON if reads else _DO_NOT_REPEAT)
            self._tracker.count_call(caller, operation)
            failed = False
        except BethinkError as error:
            blocks, failed = [shortened(str(error))], True

        return types.CallToolResult(
            content=[types.TextContent(type="text", text=text) for text in blocks], is_error=failed
        )

    def _in_its_folder(
        self, caller: Caller, opened: Path | None, tool: Tool, arguments: dict[str, Any]
    ) -> naming.Placed:
        """`opened` is the folder that the client says is open, if it was asked."""
        turn_folder = self._tracker.folder_of(caller)
        if not folders.is_adrift(caller):
            return folders.in_its_worktree(caller, turn_folder), []

        # An agent that was started in the home folder has it open, and may have gone further.
        opened = turn_folder or opened if opened in (None, caller.cwd) else opened
        if opened:
            return replace(caller, cwd=opened), []

        return naming.in_the_named_project(self._dispatch, caller, tool.operation, arguments)

    def _tool_list(self, *, has_hooks: bool) -> types.ListToolsResult:
        tools = [self._describe(tool, has_hooks) for tool in self._tools.values()]
        return types.ListToolsResult(tools=tools)

    def _describe(self, tool: Tool, has_hooks: bool) -> types.Tool:
        operation = self._dispatch.operations[tool.operation]
        schema = input_schema(operation.request, tool.notes, tool.hidden)
        schema["properties"] |= tool.more_arguments
        if reads := operation.access == "read":
            schema["properties"][CONTINUE_AT] = {"type": "string"}

        return types.Tool(
            name=tool.name,
            description=tool.description + ("" if has_hooks else tool.without_hooks),
            input_schema=schema,
            annotations=types.ToolAnnotations(
                read_only_hint=reads,
                destructive_hint=tool.destructive,
                idempotent_hint=reads or tool.idempotent,
                open_world_hint=tool.open_world,
            ),
        )


def _listing(result: T) -> Callable[[Any, Any], Awaitable[T]]:
    async def answer(context: Any, params: Any) -> T:
        if params and params.cursor:
            raise MCPError(code=types.INVALID_PARAMS, message="Unknown cursor: there is one page")
        return result

    return answer


class _Lines:
    """A byte stream as the two text files that the SDK's stdio transport reads and writes."""

    def __init__(self, stream: ByteStream) -> None:
        self._stream = stream

    async def __aiter__(self) -> AsyncIterator[str]:
        buffered = BufferedByteReceiveStream(self._stream)

        while True:
            try:
                line = await buffered.receive_until(b"\n", sys.maxsize)
            except (anyio.IncompleteRead, anyio.BrokenResourceError):
                return

            yield line.decode(errors="replace")

    async def write(self, text: str) -> None:
        await self._stream.send(text.encode())

    async def flush(self) -> None:
        """`write` has sent it all."""
