"""`bethink rule`."""

import shlex
from typing import TYPE_CHECKING, Any

import click

from bethink.errors import NotFoundError
from bethink_adapters.cli.common import (
    call_or_print,
    json_option,
    open_client,
    project_option,
    text_or_stdin,
)
from bethink_adapters.cli.output import print_info, print_json, print_table, say, warn, when
from bethink_adapters.cli.text_command import TextGroup
from bethink_adapters.formatting.rules import NO_RULES, NOT_BACK, source, whose
from bethink_adapters.formatting.text import counted

if TYPE_CHECKING:
    from bethink import Page
    from bethink.contracts.rules import Rule

# By `bethink list`.
_USUALLY_LISTED, _MOST_LISTED = 20, 1000


@click.group(cls=TextGroup, epilog='Example: bethink rule add "Never use pip here, always uv"')
def rule() -> None:
    """Add, list and drop the standing instructions that every agent is given."""


@rule.command(epilog='Example: bethink rule add --global "Write commit messages in English"')
@click.argument("text")
@click.option("--global", "everywhere", is_flag=True, help="For all of your projects.")
@project_option
@json_option
def add(text: str, everywhere: bool, project: str | None, as_json: bool) -> None:
    """Add the rule TEXT (- reads stdin) and print its id.

    It replaces your earlier rules on the same matter.
    """
    if not (content := text_or_stdin(text).strip()):
        raise click.BadParameter("a rule cannot be empty", param_hint="TEXT")

    scope = "global" if everywhere else "project"
    if added := call_or_print("rule.add", as_json, content=content, scope=scope, project=project):
        say(added["id"])
        if added["status"] == "known":
            print_info("That rule already says so.")
        for old in added["replaced"]:
            print_info(f"It replaces {old['id']}: {old['content']}")


@rule.command("list", epilog="Example: bethink rule list --all")
@click.option("--all", "history", is_flag=True, help="Also those that were replaced or dropped.")
@click.option("--global", "everywhere", is_flag=True, help="Only those for all of your projects.")
@project_option
@json_option
def list_(history: bool, everywhere: bool, project: str | None, as_json: bool) -> None:
    """List the rules that hold here, the latest first."""
    rules = all_rules(project, history=history, only_global=everywhere)
    if as_json:
        print_json(rules)
        return

    warn(rules.warnings)
    header = ("id", "stated", "by", "source", "scope", "rule")
    print_table(header, map(_row, rules.items), f"{NO_RULES}, or run `bethink rule add TEXT`.")
    if not everywhere:
        _point_to_shared(project, len(rules.items))


@rule.command(epilog="Example: bethink rule drop mem_1767225600000_3f9a1c07be")
@click.argument("id")
@click.option("--global", "everywhere", is_flag=True, help="Only if it is for all your projects.")
@project_option
@json_option
def drop(id: str, everywhere: bool, project: str | None, as_json: bool) -> None:
    """Stop giving a rule to agents. It stays in `list --all`."""
    if everywhere:
        from bethink_support.ids import full_id

        ids = [each.id for each in all_rules(project, history=True, only_global=True).items]
        if (id := full_id(id, ids)) not in ids:
            raise NotFoundError(f"No global rule has the id {id}; see `bethink rule list --global`")

    if dropped := call_or_print("rule.drop", as_json, id=id, project=project):
        where = " in all projects" if dropped["rule"]["scope"] == "global" else ""
        print_info(f"Dropped{where}: {dropped['rule']['content']}")
        for old in dropped["replaced"]:
            print_info(f"{NOT_BACK}: {old['content']}")


def all_rules(project: str | None, *, history: bool, only_global: bool) -> "Page[Rule]":
    import msgspec

    from bethink import Page
    from bethink.contracts.rules import Rule

    client, rules = open_client(), Page[Rule](items=[])
    request: dict[str, Any] = {"project": project, "includeHistory": history, "limit": 1000}

    while True:
        page = msgspec.convert(client.call("rule.list", request), Page[Rule])
        rules.items += [each for each in page.items if each.scope == "global" or not only_global]
        rules.warnings += page.warnings
        if not page.next:
            return rules
        request["cursor"] = page.next


def _point_to_shared(project: str | None, listed: int) -> None:
    from bethink_support.attribution import is_a_shared_id

    filters = {"eventType": "rule", "origin": "mirror"}
    request = {"project": project, "filters": filters, "limit": _MOST_LISTED}
    page = open_client().call("memory.list", request)

    if shared := sum(is_a_shared_id(each["id"]) for each in page["items"]):
        number = ("over " if page["next"] else "") + counted(shared, "more rule")
        limit = min(shared + listed, _MOST_LISTED)
        options = ["--project", project] if project else []
        options += ["--limit", str(limit)] if limit > _USUALLY_LISTED else []
        command = shlex.join(["bethink", "list", "--type", "rule", *options])
        print_info(f"The repository shares {number}; see `{command}`.")


def _row(found: "Rule") -> tuple[str, ...]:
    state = f"replaced by {found.replaced_by}" if found.replaced_by else found.status
    text = found.content if found.status == "active" else f"({state}) {found.content}"
    text = f"(muted) {text}" if found.muted else text
    return found.id, when(found.stated_at), whose(found), source(found), found.scope, text
