"""Serves the tools and resources through the official SDK."""

from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, TypeVar, cast

import anyio
import mcp_types as types
from anyio.abc import ByteStream, SocketAttribute
from mcp import MCPError
from mcp.server.context import CallNext, HandlerResult
from mcp.server.lowlevel import Server
from mcp.server.stdio import stdio_server
from mcp_types.version import MODERN_PROTOCOL_VERSIONS

from bethink import BethinkError, Caller, InvalidInputError
from bethink.contracts.host import Dispatch
from bethink.errors import suggest
from bethink.reading import read_request
from bethink.validation import check_json
from bethink.version import VERSION
from bethink_adapters.mcp import folders, muting, naming, resources
from bethink_adapters.mcp.connection import Connection
from bethink_adapters.mcp.http_messages import HttpMessages
from bethink_adapters.mcp.jsonrpc import RequestId
from bethink_adapters.mcp.opening import Opening
from bethink_adapters.mcp.paging import CONTINUE_AT, page_of
from bethink_adapters.mcp.provenance import check_provenance
from bethink_adapters.mcp.relay import OPENINGS
from bethink_adapters.mcp.reply_size import shortened
from bethink_adapters.mcp.schemas import input_schema
from bethink_adapters.mcp.session_tracker import SessionTracker
from bethink_adapters.mcp.tool_call import ToolCall, ToolResult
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
        unanswered = set(resent)

        def call(call: ToolCall, id: RequestId) -> ToolResult:
            return self._call(call, _caller_of_call(caller, call, id, unanswered), None)

        def skip_the_sdk() -> None:
            connection.answers_calls = True

        server = self._server(lambda context: caller, unanswered, skip_the_sdk)

        connection = Connection(stream.extra(SocketAttribute.raw_socket), self._tools, call)
        lines = cast(Any, connection)

        async with connection, stdio_server(lines, lines) as (incoming, outgoing):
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

    def _server(
        self,
        caller_of: Callable[[Any], Caller],
        resent: set[RequestId],
        on_plain_call: Callable[[], object] = bool,
    ) -> Server[Any]:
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
            call = ToolCall(params.name, params.arguments or {}, dict(params.meta or {}))
            caller = _caller_of_call(caller_of(context), call, context.request_id, resent)

            asks = folders.has_roots(context.session) and folders.is_adrift(caller)
            if asks and (question := folders.roots_question(context.session, params)):
                return question
            if not asks and context.protocol_version not in MODERN_PROTOCOL_VERSIONS:
                on_plain_call()

            opened = await folders.open_folder(context.session, params) if asks else None
            blocks, failed = await anyio.to_thread.run_sync(self._call, call, caller, opened)
            return types.CallToolResult(
                content=[types.TextContent(type="text", text=text) for text in blocks],
                is_error=failed,
            )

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

    def _call(self, call: ToolCall, caller: Caller, opened: Path | None) -> ToolResult:
        if (tool := self._tools.get(call.name)) is None:
            message = f"Unknown tool {call.name}{suggest(call.name, self._tools)}"
            raise MCPError(code=types.INVALID_PARAMS, message=message)

        try:
            tool, arguments = muting.routed(tool, dict(call.arguments))
            operation = self._dispatch.operations[tool.operation]
            # The checks below must see what dispatch will, such as a list that came as text.
            check_json(arguments)
            arguments = read_request(arguments, operation.request)
            reads = operation.access == "read"
            if not reads and (hidden := sorted(arguments.keys() & tool.hidden)):
                raise InvalidInputError(f"{tool.name} does not take {', '.join(hidden)}")

            if cursor := arguments.pop(CONTINUE_AT, None) if reads else None:
                arguments |= tool.when_continued

            caller = self._tracker.in_its_session(caller, call)
            caller, remarks = self._in_its_folder(caller, opened, tool, arguments)
            check_provenance(self._dispatch, tool.operation, arguments, caller)

            reply = tool.reply(self._dispatch.call(tool.operation, arguments, caller))
            reply = replace(reply, remarks=[*reply.remarks, *remarks])
            blocks = page_of(reply, cursor, _READ_ON if reads else _DO_NOT_REPEAT)
            self._tracker.count_call(caller, operation)
        except BethinkError as error:
            return ToolResult([shortened(str(error))], failed=True)

        return ToolResult(blocks, failed=False)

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


def _caller_of_call(
    caller: Caller, call: ToolCall, id: RequestId, resent: set[RequestId]
) -> Caller:
    if id in resent:
        resent.discard(id)
        caller = replace(caller, resent=True)

    return folders.after_a_move(caller, call)


def _listing(result: T) -> Callable[[Any, Any], Awaitable[T]]:
    async def answer(context: Any, params: Any) -> T:
        if params and params.cursor:
            raise MCPError(code=types.INVALID_PARAMS, message="Unknown cursor: there is one page")
        return result

    return answer
