"""The real agents, from npm, with a scratch home, a made-up key and no network but loopback."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from bethink_support.agents.spool import DEADLINE_VARIABLE
from tests.end_to_end.real_agents.scripted_model import PORT

MODEL = f"http://127.0.0.1:{PORT}"


def prolong_hook_timeouts(file):
    """The agent's own limit on each hook, which a slow machine could reach."""
    settings = json.loads(file.read_text())

    for groups in settings["hooks"].values():
        for group in groups:
            for hook in group["hooks"]:
                hook["timeout"] *= 50

    file.write_text(json.dumps(settings))


class Client:
    name = executable = package = hooks_file = ""
    variables = {}
    # What the model claims for each request. A client compacts only if that gains something.
    tokens_read = 50

    def __init__(self, installed, program, user):
        self._command = str(installed / "node_modules/.bin" / self.executable)
        self.program, self.user = program, user

    def set_up(self):
        self.program.run("setup", self.name)
        prolong_hook_timeouts(self.user / self.hooks_file)
        return self

    def run(self, *arguments, script=(), dialogue=()):
        """Returns what it printed, and the requests that the model received.

        With a dialogue it runs on a terminal, as `run_on_a_terminal` describes.
        """
        node = Path(shutil.which("node")).parent
        environment = {
            "HOME": str(self.user),
            "TMPDIR": str(self.user),
            "PATH": f"{Path(self.program.command).parent}:{node}:/usr/bin:/bin",
            "SHELL": "/bin/bash",
            "LANG": "C.UTF-8",
            "TERM": "xterm-256color",
            "HF_HUB_CACHE": self.program.environment["HF_HUB_CACHE"],
            DEADLINE_VARIABLE: self.program.environment[DEADLINE_VARIABLE],
            **self.variables,
        }
        job = {
            "command": [self._command, *arguments],
            "folder": str(self.program.project),
            "environment": environment,
            "script": script,
            "dialogue": dialogue,
            "tokens_read": self.tokens_read,
        }

        isolation = ["unshare", "--net", *(["--map-root-user"] if os.geteuid() else [])]
        model = [sys.executable, "-m", "tests.end_to_end.real_agents.scripted_model"]
        done = subprocess.run(
            [*isolation, *model],
            cwd=Path(__file__).parents[3],
            input=json.dumps(job),
            capture_output=True,
            text=True,
        )

        assert done.returncode == 0, done.stderr
        result = json.loads(done.stdout)
        assert result["code"] == 0, result["output"]
        return result["output"], result["requests"]

    def _write(self, name, text):
        (self.user / name).parent.mkdir(parents=True, exist_ok=True)
        (self.user / name).write_text(text)


class ClaudeCode(Client):
    name, executable = "claude-code", "claude"
    package, hooks_file = "@anthropic-ai/claude-code@2.1.358", ".claude/settings.json"
    variables = {
        "ANTHROPIC_API_KEY": "made-up-key",
        "ANTHROPIC_BASE_URL": MODEL,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
        "MCP_TIMEOUT": "120000",
    }

    def ask(self, prompt, *script):
        tools = ",".join({step[0] for step in script if not isinstance(step, str)} or ["Read"])
        return self.run("-p", prompt, "--allowedTools", tools, script=script)[1]

    def shell(self, command):
        return "Bash", {"command": command}

    def write(self, path, text):
        return "Write", {"file_path": str(self.program.project / path), "content": text}

    def remember(self, **arguments):
        return "mcp__bethink__capture-memory", arguments

    def delegate(self, task):
        return "Agent", {"description": "Help", "prompt": task, "run_in_background": False}

    def ask_after_compacting(self, prompt):
        self.run("-p", "/compact", "--continue")
        return self.run("-p", prompt, "--continue")[1][-1]


class Codex(Client):
    name = executable = "codex"
    package, hooks_file = "@openai/codex@0.177.3", ".codex/hooks.json"
    variables = {"MADE_UP_KEY": "made-up-key"}

    def set_up(self):
        self._write(
            ".codex/config.toml",
            'model_provider = "scripted"\ncheck_for_update_on_startup = false\n'
            "[analytics]\nenabled = false\n"
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{MODEL}/v1"\n'
            'env_key = "MADE_UP_KEY"\nwire_api = "responses"\n'
            '[mcp_servers.bethink]\ndefault_tools_approval_mode = "approve"\nrequired = true\n'
            "startup_timeout_sec = 120\n",
        )
        return super().set_up()

    def ask(self, prompt, *script, config=()):
        # The flag stands in for the user, who trusts the hooks with /hooks.
        options = ["--dangerously-bypass-hook-trust", "--sandbox", "danger-full-access"]
        return self.run("exec", *options, *config, prompt, script=script)[1]

    def ask_after_compacting(self, prompt):
        at_once = ["--config", "model_auto_compact_token_limit=10"]
        return self.ask(prompt, self.shell("true"), config=at_once)[-1]

    def shell(self, command):
        return self._script("exec_command", {"cmd": command})

    def write(self, path, text):
        patch = f"*** Begin Patch\n*** Add File: {path}\n+{text}\n*** End Patch\n"
        return self._script("apply_patch", patch)

    def remember(self, **arguments):
        return self._script("mcp__bethink__capture_memory", arguments)

    def _script(self, tool, argument):
        return "exec", f"text(await tools.{tool}({json.dumps(argument)}))"


class GeminiCli(Client):
    name, executable = "gemini-cli", "gemini"
    package, hooks_file = "@google/gemini-cli@0.72.0", ".gemini/settings.json"
    variables = {"GEMINI_API_KEY": "made-up-key", "GOOGLE_GEMINI_BASE_URL": MODEL}

    def set_up(self):
        settings = {
            "security": {"auth": {"selectedType": "gemini-api-key"}},
            "privacy": {"usageStatisticsEnabled": False},
            "general": {"enableAutoUpdate": False},
        }
        self._write(".gemini/settings.json", json.dumps(settings))
        trusted = {str(self.program.project): "TRUST_FOLDER"}
        self._write(".gemini/trustedFolders.json", json.dumps(trusted))
        return super().set_up()

    def ask(self, prompt, *script):
        return self.run("--yolo", "--model", "gemini-2.5-pro", "-p", prompt, script=script)[1]

    def shell(self, command):
        return "run_shell_command", {"command": command}

    def write(self, path, text):
        return "write_file", {"file_path": str(self.program.project / path), "content": text}

    def remember(self, **arguments):
        return "mcp_bethink_capture-memory", arguments
