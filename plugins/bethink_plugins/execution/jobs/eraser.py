"""Takes text out of the jobs that have ended."""

from collections.abc import Callable, Iterator

from bethink import Eraser, Storage
from bethink.contracts.purge import Redact
from bethink_plugins.execution.jobs.schema import ARTIFACTS, JOBS, OUTPUTS
from bethink_support.purging import PREVIEW, as_bytes, as_json, rewrite_rows


def erasers() -> Iterator[Eraser]:
    yield Eraser(kind="execution", rewrite=_rewrite)


def _rewrite(storage: Storage, redactor: Callable[[str], Redact]) -> None:
    # One that has yet to end needs its code as it is.
    code = {"code": as_json, "preview": _as_json_preview, "tags": as_json}
    changed = rewrite_rows(storage, JOBS, ["id"], code, redactor, "finished_at IS NOT NULL")
    if changed:
        storage.execute_many("UPDATE executions SET code_hash = '' WHERE id = ?", changed)

    printed = {"stdout": as_bytes, "stderr": as_bytes}
    rewrite_rows(storage, OUTPUTS, ["execution"], printed, redactor)

    key, of_artifact = ["execution", "name"], lambda id, name: redactor(id)
    rewrite_rows(storage, ARTIFACTS, key, {"data": as_bytes}, of_artifact)


def _as_json_preview(value: str, redact: Redact) -> str | bytes:
    return as_json(value, lambda text, name: redact(text, PREVIEW))
