"""Opens Chroma at its first use, and puts its failures into words."""

import importlib
import logging
import os
import re
import shutil
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from types import SimpleNamespace
from typing import Any

from filelock import lock_descriptor

from bethink import BethinkError, UnavailableError, proxy_for
from bethink.config import hide_credentials
from bethink.paths import open_private
from bethink_plugins.vectors.chroma.settings import ChromaSettings

log = logging.getLogger(__name__)

_DAMAGE = re.compile("not a database|disk image is malformed|Error loading hnsw index")
_SESSION_LOCK = threading.Lock()


class ChromaClient:
    def __init__(self, settings: ChromaSettings, folder: Path) -> None:
        self._settings = settings
        self._folder = folder
        self._damage_mark = folder / "damaged"
        self._lock = threading.Lock()
        self._held = ExitStack()
        self._client: Any = None

    @contextmanager
    def connected(self) -> Iterator[Any]:
        """Gives chromadb's client. Whatever it raises becomes UnavailableError."""
        try:
            with self._lock:
                if self._client is None:
                    self._client = self._connect() if self._settings.url else self._open_embedded()
                    self._held.callback(self._client.close)

            yield self._client
        except BethinkError:
            raise
        except Exception as error:  # Chroma raises the base class too
            if self._settings.url or not _DAMAGE.search(str(error)):
                raise UnavailableError(self._describe_error(error)) from error

            self._mark_damaged()
            raise UnavailableError("Chroma's files were damaged, and are being rebuilt") from error

    def close(self) -> None:
        self._held.close()

    def _open_embedded(self) -> Any:
        self._folder.mkdir(mode=0o700, exist_ok=True)

        with ExitStack() as held:
            lock = held.enter_context(open(self._folder / "owner.lock", "a+", opener=open_private))
            if not lock_descriptor(lock.fileno(), blocking=False):
                lock.seek(0)
                raise UnavailableError(
                    f"Embedded Chroma is open in another process (pid {lock.read()}) and takes"
                    " only one; go through the shared server, or run a Chroma server and set"
                    " plugins.chroma.url"
                )

            lock.truncate(0)
            lock.write(str(os.getpid()))
            lock.flush()

            client = self._open_or_recreate()
            self._held.push(held.pop_all())

        return client

    def _open_or_recreate(self) -> Any:
        if self._damage_mark.exists():
            log.error("Chroma's files in %s were damaged; building them anew", self._folder)
            for path in self._folder.iterdir():
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.name != "owner.lock":
                    path.unlink()

        return _chromadb().PersistentClient(self._folder, _settings_without_telemetry())

    def _mark_damaged(self) -> None:
        """The next use starts with an empty folder, which the records then fill."""
        from chromadb.api.shared_system_client import SharedSystemClient

        with self._lock:
            self._damage_mark.touch(0o600)
            self._client = None
            self._held.close()
            # It keeps even a system that failed to start.
            SharedSystemClient.clear_system_cache()

    def _connect(self) -> Any:
        url, token = self._settings.url.rstrip("/"), self._settings.token
        headers = {"Authorization": f"Bearer {token}"} if token else {}

        with _own_session(url, self._settings.timeout_seconds):
            return _chromadb().HttpClient(
                url, headers=headers, settings=_settings_without_telemetry()
            )

    def _describe_error(self, error: Exception) -> str:
        reason = hide_credentials(" ".join(str(error).split())[:200]) or type(error).__name__
        if token := self._settings.token:
            reason = reason.replace(token, "***")

        if url := hide_credentials(self._settings.url):
            return (
                f"Cannot use the Chroma server at {url} ({reason}); check that it runs and that"
                " plugins.chroma.url is right"
            )

        return (
            f"Cannot use Chroma in {self._folder} ({reason}); if this lasts, stop Bethink and"
            " delete that folder, which is then rebuilt"
        )


def _chromadb() -> Any:
    # chromadb starts with a submodule of numpy, which breaks another thread's import of numpy.
    importlib.import_module("numpy")
    return importlib.import_module("chromadb")


@contextmanager
def _own_session(url: str, timeout: float) -> Iterator[None]:
    """Chroma's session has no timeout and proxies loopback, and takes no option for either.

    Its constructor already makes requests, so ours has to be in place by then.
    """
    _chromadb()
    module: Any = importlib.import_module("chromadb.api.fastapi")

    with _SESSION_LOCK:
        httpx = module.httpx

        def new_session(**options: Any) -> Any:
            transport = httpx.HTTPTransport(proxy=proxy_for(url), limits=options["limits"])
            return httpx.Client(transport=transport, timeout=timeout)

        module.httpx = SimpleNamespace(Client=new_session)
        try:
            yield
        finally:
            module.httpx = httpx


def _settings_without_telemetry() -> Any:
    """No telemetry or tracing, whatever the environment or a project's .env file says."""
    from chromadb.config import Settings

    options: dict[str, Any] = {name: field.default for name, field in Settings.model_fields.items()}
    options.update(anonymized_telemetry=False, _env_file=None)
    return Settings(**options)
