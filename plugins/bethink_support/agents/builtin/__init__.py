"""The agents that Bethink knows by itself, a module for each."""


def module_of(name: str) -> str:
    return f"{__name__}.{name.replace('-', '_')}"
