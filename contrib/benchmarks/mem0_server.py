"""Puts the mem0 library behind just enough MCP for latency.py. Run it with mem0's own Python."""

import json
import sys

from mem0 import Memory

OWNER = {"user_id": "benchmark"}


def open_memory() -> Memory:
    model = {"model": "sentence-transformers/all-MiniLM-L6-v2"}
    store = {"path": "qdrant", "on_disk": True, "embedding_model_dims": 384}

    return Memory.from_config(
        {
            "embedder": {"provider": "fastembed", "config": model},
            "vector_store": {"provider": "qdrant", "config": store},
            # mem0 insists on an LLM, and with infer=False never asks it.
            "llm": {"provider": "openai", "config": {"api_key": "none"}},
        }
    )


def run_tool(memory: Memory, name: str, arguments: dict) -> object:
    if name == "capture":
        return memory.add(arguments["text"], infer=False, **OWNER)

    return memory.search(arguments["query"], top_k=arguments["limit"], filters=OWNER)


def main() -> None:
    memory = open_memory()

    for message in map(json.loads, sys.stdin):
        if "id" in message:
            is_tool = message["method"] == "tools/call"
            answer = run_tool(memory, **message["params"]) if is_tool else None
            result = {"content": [{"type": "text", "text": json.dumps(answer, ensure_ascii=False)}]}
            print(json.dumps({"jsonrpc": "2.0", "id": message["id"], "result": result}), flush=True)


if __name__ == "__main__":
    main()
