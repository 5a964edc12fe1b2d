"""A bare MCP client on stdio, which adds as little as it can to the times that it takes."""

import json
import subprocess
import time
from pathlib import Path
from statistics import quantiles
from typing import Any


class Session:
    def __init__(self, command: list[str], environment: dict[str, str], folder: Path) -> None:
        self._log = folder / "stderr.log"

        with self._log.open("ab") as log:
            self.process = subprocess.Popen(
                command,
                cwd=folder,
                env=environment,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
            )

        client = {"name": "benchmark", "version": "1"}
        self.ask("initialize", protocolVersion="2025-06-18", capabilities={}, clientInfo=client)
        self._send(method="notifications/initialized")

    def ask(self, method: str, **params: Any) -> Any:
        self._send(id=1, method=method, params=params)

        for line in self.process.stdout:
            if line.startswith(b"{") and "id" in (reply := json.loads(line)):
                if "error" in reply or reply["result"].get("isError"):
                    raise SystemExit(f"{method} failed: {reply}")
                return reply["result"]

        raise SystemExit(f"{self.process.args[0]} has exited:\n{self._log.read_text()[-2000:]}")

    def tool(self, name: str, **arguments: Any) -> list[str]:
        result = self.ask("tools/call", name=name, arguments=arguments)
        return [block["text"] for block in result["content"]]

    def close(self) -> None:
        self.process.terminate()
        self.process.communicate()

    def _send(self, **message: Any) -> None:
        self.process.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
        self.process.stdin.flush()


class Timings(list[float]):
    """In milliseconds."""

    def take(self, action: Any, *arguments: Any) -> Any:
        started = time.perf_counter()
        result = action(*arguments)
        self.append((time.perf_counter() - started) * 1000)
        return result

    @property
    def p50(self) -> float:
        return quantiles(self, n=20)[9]

    @property
    def p95(self) -> float:
        return quantiles(self, n=20)[18]

    def __str__(self) -> str:
        return f"p50 {self.p50:.1f} ms, p95 {self.p95:.1f} ms"
