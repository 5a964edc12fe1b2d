"""Gives a retried write the reply of its first try."""

import hashlib
import threading
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from bethink import Caller, Clock, ConflictError, InvalidInputError, Migration, Storage, Timekeeper
from bethink.clock import to_micros
from bethink.contracts.remote import Bearer

# A row without a reply is a try that is under way, or whose server died.
MIGRATION = Migration(
    "create_replies",
    """
    CREATE TABLE http_replies (
        token TEXT NOT NULL,
        key TEXT NOT NULL,
        request TEXT NOT NULL,
        asked_at INTEGER NOT NULL,
        reply BLOB,
        PRIMARY KEY (token, key)
    )
    """,
)

_KEPT_FOR = timedelta(days=1)
_ONE = "WHERE token = ? AND key = ?"


class IdempotencyStore:
    def __init__(self, storage: Storage, clock: Clock) -> None:
        self._clock = clock
        self._storage = storage
        # Tries with the same key take turns.
        self._turns = [threading.Lock() for _ in range(64)]

    def once(
        self, bearer: Bearer, key: str, request: bytes, run: Callable[[Caller], bytes]
    ) -> bytes:
        if not (0 < len(key) <= 255 and key.isprintable()):
            raise InvalidInputError("Idempotency-Key must be 1 to 255 printable characters")

        which, digest = (bearer.token_id, key), hashlib.sha256(request).hexdigest()

        with self._turns[hash(which) % len(self._turns)]:
            is_first = self._storage.execute(
                "INSERT INTO http_replies (token, key, request, asked_at) VALUES (?, ?, ?, ?)"
                " ON CONFLICT DO NOTHING RETURNING key",
                [*which, digest, to_micros(self._clock.now())],
            )

            if not is_first and (reply := self._earlier(which, digest)):
                return reply

            try:
                reply = run(replace(bearer.caller, resent=not is_first))
            except Exception:
                if is_first:  # a request that fails changes nothing, so it may be tried again
                    self._storage.execute(f"DELETE FROM http_replies {_ONE}", which)
                raise

            self._storage.execute(f"UPDATE http_replies SET reply = ? {_ONE}", [reply, *which])
            return reply

    def sweep(self, timekeeper: Timekeeper) -> None:
        old, times = timekeeper.ages().at_least(_KEPT_FOR, "asked_at")
        self._storage.execute(f"DELETE FROM http_replies WHERE {old}", times)

    def forget_texts(self) -> None:
        """A retry is then treated as one whose first try has an unknown outcome."""
        self._storage.execute("UPDATE http_replies SET reply = NULL")

    def _earlier(self, which: tuple[str, str], digest: str) -> bytes | None:
        for asked, reply in self._storage.query(
            f"SELECT request, reply FROM http_replies {_ONE}", which
        ):
            if asked != digest:
                raise ConflictError("This Idempotency-Key was used for another request")

            return bytes(reply) if reply else None

        return None
