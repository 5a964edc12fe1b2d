"""What chat history costs in process, with one chat and with 10,000, beside a bare commit."""

import argparse
import tempfile
from pathlib import Path

import apsw

from bethink import Storage
from bethink.testing import Instance
from sessions import Timings

_TEXT = (
    "Could you remind me what we decided about the coupons last week, and who was to do it? " * 2
)
_ROUNDS = 2000


def fill(store: Instance, chats: int) -> None:
    """Every window is full, so that each further message also pushes one out."""
    for chat in range(chats):
        with store.host.use(Storage).transaction():
            for _ in range(25):
                store.call("chat.exchange", {"chatId": chat, "user": _TEXT, "assistant": _TEXT})


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()

    with tempfile.TemporaryDirectory() as top:
        bare = apsw.Connection(f"{top}/bare.db")
        bare.pragma("journal_mode", "wal")
        bare.pragma("synchronous", "full")
        bare.execute("CREATE TABLE messages (content TEXT)")

        stores = {}
        for chats in (1, 10_000):
            Path(top, str(chats)).mkdir()
            stores[chats] = Instance(Path(top, str(chats)))
            fill(stores[chats], chats)

        commits = Timings()
        adds, reads = ({chats: Timings() for chats in stores} for _ in range(2))

        for turn in range(_ROUNDS):
            commits.take(bare.execute, "INSERT INTO messages VALUES (?)", [_TEXT])

            for chats, store in stores.items():
                message = {"chatId": turn * 7 % chats, "role": "user", "content": _TEXT}
                adds[chats].take(store.call, "chat.add", message)
                reads[chats].take(store.call, "chat.history", {"chatId": turn * 13 % chats})

        for store in stores.values():
            store.close()

    print(f"A bare commit: p50 {commits.p50:.2f} ms")
    for chats in stores:
        beyond = adds[chats].p50 - commits.p50
        print(
            f"{chats:6,} chats: add {beyond:.2f} ms beyond that; history {reads[chats].p50:.2f} ms"
        )


if __name__ == "__main__":
    main()
