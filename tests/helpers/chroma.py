"""A real `chroma run` server on loopback."""

import socket
import subprocess
import sys
from pathlib import Path

from tests.helpers.processes import free_port
from tests.helpers.waiting import eventually


class ChromaServer:
    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self.url = f"http://127.0.0.1:{self._port}"
        self.config = f'vectors = "chroma"\nplugins.chroma.url = "{self.url}"\n'

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *exception):
        self.stop()

    def start(self):
        chroma = Path(sys.executable).with_name("chroma")
        place = ["--path", self._folder, "--host", "127.0.0.1", "--port", str(self._port)]
        self.process = subprocess.Popen([chroma, "run", *place], stdout=subprocess.DEVNULL)
        eventually(self._listens)

    def stop(self):
        self.process.kill()
        self.process.wait()

    def _listens(self):
        assert self.process.poll() is None, "chroma run has exited"
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self._port)) == 0
