"""What the memory operations need when they run on a team's server."""

import hashlib
from typing import Any

import msgspec

from bethink import Event, Forwarding

Json = dict[str, Any]


def _add_hook_event_key(request: Json) -> None:
    """An event is taken in again after any failure, and then updates its first try."""
    if request["origin"] == "hook" and not request["key"]:
        identity = [request[name] for name in ("sessionId", "timestamp", "eventType", "content")]
        request["key"] = f"hook:{hashlib.sha256(msgspec.json.encode(identity)).hexdigest()[:20]}"


def _stored(request: Json, result: Json) -> Event | None:
    if result.get("status") == "skipped":
        return None

    name = "memory.captured" if result.get("status") == "created" else "memory.updated"
    return Event(name, {"id": result["id"], "project": request["project"]})


def _updated(request: Json, result: Json) -> Event:
    data = {"id": result["id"], "project": request["project"]}
    if request.get("private") or "content" in request:
        data["withdrawn"] = "private" if request.get("private") else "content"

    return Event("memory.updated", data)


def _purged(request: Json, result: Json) -> Event:
    return Event("memory.purged", {"id": result["id"], "project": request["project"]})


def _forgotten(request: Json, result: Json) -> Event:
    return Event("memory.forgotten", {"id": result["id"], "project": request["project"]})


CAPTURE = Forwarding(creates=True, prepare=_add_hook_event_key, event=_stored)
CAPTURE_BATCH = Forwarding(creates=True)
UPDATE = Forwarding(event=_updated)
PURGE = Forwarding(event=_purged)
FORGET = Forwarding(event=_forgotten)
# Freshness is judged on this machine, from each hit's code.
SEARCH = Forwarding(
    filter_fields=("query",), prepare=lambda fields: fields.update(includeCode=True)
)
