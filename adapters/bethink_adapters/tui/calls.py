"""Calls operations without holding up the interface."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

import msgspec
from textual.dom import DOMNode

from bethink import Client, PluginError

T = TypeVar("T")


async def ask(client: Client, kind: type[T], operation: str, /, **fields: Any) -> T:
    """The result as that type. Fields that are None are left out."""
    request = {name: value for name, value in fields.items() if value is not None}
    answer: Future[T] = Future()

    def call() -> None:
        if answer.set_running_or_notify_cancel():
            try:
                answer.set_result(msgspec.convert(client.call(operation, request), kind))
            except msgspec.ValidationError as error:
                answer.set_exception(PluginError(f"{operation} gave an unexpected result: {error}"))
            except Exception as error:
                answer.set_exception(error)

    # An executor's threads are joined at exit, so a server that hangs would prevent quitting.
    threading.Thread(target=call, name=operation, daemon=True).start()
    return await asyncio.wrap_future(answer)


def start(node: DOMNode, group: str, work: Callable[[], Any]) -> None:
    """Run an async function in a worker. It cancels the others of its group."""
    node.run_worker(work, group=group, exclusive=True)


def has_running_workers(node: DOMNode, group: str) -> bool:
    return any(w.node is node and w.group == group and not w.is_finished for w in node.workers)
