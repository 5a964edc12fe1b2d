"""Finds the agents that can be connected: the built-in ones, and those of plugins."""

from importlib import import_module
from importlib.metadata import entry_points
from pkgutil import iter_modules

from bethink.errors import PluginError
from bethink_support.agents import builtin
from bethink_support.agents.contract import Agent

GROUP = "bethink.agents"


def agent_names() -> list[str]:
    return sorted({*_built_in(), *entry_points(group=GROUP).names})


def is_known(name: str) -> bool:
    return name in _built_in() or name in agent_names()  # reading entry points is slow


def load_agent(name: str) -> Agent:
    module = _module_of_plugin(name) or builtin.module_of(name)

    try:
        agent = import_module(module).AGENT
    except Exception as error:
        raise PluginError(f"The agent {name} cannot be loaded from {module}: {error}") from error

    if not (isinstance(agent, Agent) and agent.name == name):
        raise PluginError(f"{module}.AGENT must be an Agent whose name is {name}")

    return agent


def hook_arguments(name: str) -> list[str]:
    """The hook is told a plugin's module, as it has no time to read entry points."""
    module = _module_of_plugin(name)
    return ["--agent", name, *(["--module", module] if module else [])]


def _module_of_plugin(name: str) -> str | None:
    """A plugin cannot take a built-in agent's name."""
    return None if name in _built_in() else entry_points(group=GROUP)[name].module


def _built_in() -> list[str]:
    return [module.name.replace("_", "-") for module in iter_modules(builtin.__path__)]
