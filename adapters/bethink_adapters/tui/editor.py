"""Lets the user's own editor change a text."""

from collections.abc import Awaitable, Callable
from contextlib import nullcontext
from typing import Any

from textual.app import App

from bethink import ConfigError
from bethink_support.files.drafts import Draft, draft_of


async def edit_outside(
    app: App[Any], editor: str, text: str, suffix: str, save: Callable[[str], Awaitable[object]]
) -> None:
    """Saves it if it was changed. If that fails, the file stays, and the error says where."""
    with draft_of(text, suffix) as draft:
        _run(app, editor, draft)
        if draft.is_changed:
            await save(draft.read())


def _run(app: App[Any], editor: str, draft: Draft) -> None:
    failure = None

    with nullcontext() if app.is_headless else app.suspend():
        try:
            draft.run(editor)
        except ConfigError as error:  # it would leave Textual suspended
            failure = error

    if failure:
        raise failure
