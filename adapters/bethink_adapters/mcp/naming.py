"""Lets the model name the project, where neither the server's folder nor the client does."""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any

from bethink import Caller, InvalidInputError, NotFoundError
from bethink.contracts.host import Dispatch
from bethink.contracts.project import UNKNOWN_PROJECT, Project
from bethink_adapters.mcp.opening import BUILD_CONTEXT
from bethink_adapters.mcp.paging import as_json
from bethink_support.project_paths import named_folder

# A caller, and what to remark on in the reply.
Placed = tuple[Caller, list[str]]

_MOST_LISTED = 30
_FULL_PATHS = ("/", "~/", "file:///")
_HOW = "the full path of the folder that you are working in, or else the project's name"


def in_the_named_project(
    dispatch: Dispatch, caller: Caller, operation: str, arguments: dict[str, Any]
) -> Placed:
    if "project" not in dispatch.operations[operation].request.__struct_fields__:
        return caller, []
    # The model means its own folder by ".", and that would be the server's.
    if (name := arguments.get("project")) and name not in (".", "./"):
        arguments["project"] = _as_it_is_spelt(dispatch, caller, name)
        return _in_its_folder(dispatch, caller, arguments["project"])

    arguments.pop("project", None)
    in_none = replace(caller, project=UNKNOWN_PROJECT)
    if arguments.get("scope") == "global":
        return in_none, []

    advice = f"call again with `project`: {_HOW}. {_known_projects(dispatch, caller)}"
    if operation == BUILD_CONTEXT and not arguments.get("query"):
        return in_none, [f"That is only what holds in every project. For one project, {advice}"]

    raise InvalidInputError(
        f"project is required, as this server was started in {caller.cwd} and the client names no"
        f" single open folder, so {advice}"
    )


def _as_it_is_spelt(dispatch: Dispatch, caller: Caller, name: str) -> str:
    """The name comes from the user's prose, and "Shop" must not start a project beside "shop"."""
    names = {project.name for project in dispatch.call("project.list", {}, caller).items}
    alike = [each for each in names if each.casefold() == name.casefold()]
    return alike[0] if len(alike) == 1 else name


def _in_its_folder(dispatch: Dispatch, caller: Caller, name: str) -> Placed:
    """There it can anchor a memory to its files, and tell the branch and what is stale."""
    try:  # this also checks the name
        project = dispatch.call("project.get", {"project": name}, caller)
    except NotFoundError:
        project = None

    if (folder := named_folder(name, caller.cwd)) and os.path.isdir(folder):
        # A relative path must still lead there when the operation reads it.
        return replace(caller, cwd=folder) if name.startswith(_FULL_PATHS) else caller, []
    if project:
        folders = _folders_of(project)
        return replace(caller, cwd=Path(folders[0])) if len(folders) == 1 else caller, []

    known = _known_projects(dispatch, caller)
    if folder:
        raise NotFoundError(f"project: {folder} is not a folder. {known}")

    return caller, [f"Before this call, no project was named {as_json(name)}. {known}"]


def _known_projects(dispatch: Dispatch, caller: Caller) -> str:
    projects = dispatch.call("project.list", {}, caller).items
    latest = sorted(projects, key=lambda project: project.created_at, reverse=True)[:_MOST_LISTED]
    if not latest:
        return "There are no projects yet."

    lines = [" in ".join(map(as_json, [each.name, *_folders_of(each)[:1]])) for each in latest]
    which = "known" if len(latest) == len(projects) else f"{len(latest)} newest"
    return "\n- ".join([f"The {which} projects:", *lines])


def _folders_of(project: Project) -> list[str]:
    return [workspace.path for workspace in project.workspaces if os.path.isdir(workspace.path)]
