"""A real PostgreSQL server on loopback, from the programs on PATH."""

import os
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.helpers.processes import free_port
from tests.helpers.speed import folder_in_memory

PASSWORD = "s3cret-pass"
# Syncing matters only if the machine itself crashes, and vacuuming only in a store that lasts.
_QUICK = "-F -c full_page_writes=off -c autovacuum=off -c jit=off"


class Cluster:
    def __init__(self):
        assert shutil.which("initdb"), "these tests need PostgreSQL and pgvector on PATH"
        # Each test's store is hundreds of files, which a disk is slow to make and to remove.
        parent = folder_in_memory(gigabytes=8) or "/tmp"
        self._folder = Path(tempfile.mkdtemp(prefix="bethink-postgres-", dir=parent))
        self._data = self._folder / "data"
        self.port = free_port()
        self.url = f"postgresql://bethink:{PASSWORD}@127.0.0.1:{self.port}/postgres"

        # PostgreSQL refuses to run as root.
        self._user = "nobody" if os.geteuid() == 0 else None
        if self._user:
            shutil.chown(self._folder, self._user)

        (password := self._folder / "password").write_text(PASSWORD)
        # A locale that does not sort by code point, like most servers'.
        locale = ["--locale=C", "--locale-provider=icu", "--icu-locale=en"]
        login = ["-U", "bethink", "--auth=scram-sha-256", f"--pwfile={password}"]
        login += ["--set", "scram_iterations=1"]
        self._run("initdb", "--no-sync", "-E", "UTF8", *locale, *login, self._data)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        if (self._data / "postmaster.pid").exists():
            self.stop("immediate")
        shutil.rmtree(self._folder)

    def start(self):
        options = f"{_QUICK} -h 127.0.0.1 -p {self.port} -k {self._folder} -N 300"
        self._run("pg_ctl", "start", "-D", self._data, "-l", self._folder / "log", "-o", options)

    def stop(self, mode="fast"):
        self._run("pg_ctl", "stop", "-D", self._data, "-m", mode)

    def crash(self):
        """And start again."""
        self.stop("immediate")
        self.start()

    def _run(self, *command):
        done = subprocess.run(
            list(map(str, command)),
            user=self._user,
            cwd=self._folder,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stdout + done.stderr
