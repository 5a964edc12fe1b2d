def contents(items):
    return [item.content for item in items]


def ids(items):
    return [item.id for item in items]


def capture_all(client, texts, **fields):
    """Notes in batches; returns their ids."""
    items = [{"eventType": "note", "content": text, **fields} for text in texts]
    batches = [items[first : first + 1000] for first in range(0, len(items), 1000)]
    replies = [client.call("memory.captureBatch", {"items": batch}) for batch in batches]
    return [captured["id"] for reply in replies for captured in reply["items"]]
