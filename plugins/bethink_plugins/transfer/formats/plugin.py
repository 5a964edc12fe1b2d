"""Importers for other memory tools' files."""

from collections.abc import Iterator
from functools import partial

from bethink import Host, Importer, hookimpl


@hookimpl
def bethink_importers(host: Host) -> Iterator[Importer]:
    from bethink_plugins.transfer.formats import chats, claude_mem, keyv, markdown, mcp_memory, mem0

    yield Importer("keyv", keyv.is_keyv, keyv.read_keyv, identities_are_names=True)
    yield Importer("kv-memory", keyv.is_kv_memory, keyv.read_kv_memory, identities_are_names=True)
    yield Importer(
        "chats", chats.recognises, partial(chats.read, host.filter_text), only_by_name=True
    )
    yield Importer("claude-mem", claude_mem.recognises, claude_mem.read)
    yield Importer(
        "server-memory", mcp_memory.recognises, mcp_memory.read, identities_are_names=True
    )
    yield Importer("mem0", mem0.recognises, mem0.read)
    yield Importer(
        "markdown",
        markdown.recognises,
        markdown.read,
        identities_are_names=True,
        splits_documents=True,
        permanent_keys=("permalink", "id"),
    )
