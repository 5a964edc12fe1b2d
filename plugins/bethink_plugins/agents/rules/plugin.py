"""Rules: the user's standing instructions, and those that agents record."""

from collections.abc import Iterator
from functools import partial

from bethink import Forwarding, Host, Memories, Operation, Projects, Service, Wrapper, hookimpl
from bethink.contracts.distilling import Distiller
from bethink.contracts.host import Dispatch
from bethink.contracts.rules import Rules
from bethink_plugins.agents.rules.book import RuleBook


class _RuleService:
    def __init__(self, dispatch: Dispatch) -> None:
        self.add = partial(dispatch.call, "rule.add")
        self.list = partial(dispatch.call, "rule.list")


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Rules, partial(_RuleService, host))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    if not host.provides(Memories):
        return

    book = _book(host)
    # A team's server knows which of its users is asking, and so whose rules are whose.
    shared, creating = partial(Operation.of, forwarding=Forwarding()), Forwarding(creates=True)

    summary = "Add a rule in the user's words. It replaces earlier ones on the same matter."
    yield shared(book.add, "rule.add", "write", summary, repeatable=True, forwarding=creating)
    yield shared(book.listing, "rule.list", "read", "List the rules in force, the latest first.")
    summary = "Stop giving a rule to agents. It stays as history."
    yield shared(book.drop, "rule.drop", "write", summary, repeatable=True)


@hookimpl
def bethink_wrappers(host: Host) -> Iterator[Wrapper]:
    yield Wrapper("memory.capture", lambda *arguments: _book(host).capture_of_an_agent(*arguments))


def _book(host: Host) -> RuleBook:
    return RuleBook(host.use(Memories), host.use(Projects), lambda: host.optional(Distiller))
