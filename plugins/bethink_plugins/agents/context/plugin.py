"""Context for a model's prompt: what to give an agent, when, and in what form."""

from collections.abc import Iterator, Sequence
from functools import partial

from bethink import (
    Caller,
    Embedder,
    Host,
    Migration,
    Operation,
    Projects,
    Service,
    Sessions,
    Settings,
    Storage,
    Task,
    Timekeeper,
    hookimpl,
)
from bethink.contracts.context import InjectionRequest, Injector
from bethink.contracts.distilling import Distiller, Distilling, Exchange, StatedRule
from bethink.contracts.memory import Memories
from bethink.contracts.rules import Rules
from bethink.contracts.session import EventQueue
from bethink_plugins.agents.context.composer import Composer
from bethink_plugins.agents.context.given import MIGRATION, GivenLog
from bethink_plugins.agents.context.injector import ContextInjector
from bethink_plugins.agents.context.reporter import Reporter
from bethink_plugins.agents.context.rule_selection import RuleSelector
from bethink_plugins.agents.context.sections import SectionJudge
from bethink_plugins.agents.context.selection import MemorySelector
from bethink_plugins.agents.context.settings import ContextSettings
from bethink_plugins.agents.context.thread_entries import ThreadEntries
from bethink_plugins.agents.context.thread_finder import ThreadFinder
from bethink_plugins.agents.context.warm_up import WarmUp
from bethink_support.caches import memoize

_OPEN_PROMPTS = 2048


@hookimpl
def bethink_settings() -> type[Settings]:
    return ContextSettings


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION


@hookimpl
def bethink_requires() -> Iterator[type]:
    yield from (Memories, Timekeeper)


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(Injector, lambda: _injector(host))
    yield Service(WarmUp, lambda: WarmUp(host.use(Embedder)))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    injector = _injector(host)

    summary = "Format the memories that bear on a query, or else the brief, within a size."
    yield Operation.of(injector.build, "context.build", "read", summary)
    summary = "Give what a hook would: for a start, a prompt, files or an error."
    yield Operation.of(injector.inject, "context.inject", "read", summary)


@hookimpl
def bethink_tasks(host: Host) -> Iterator[Task]:
    sweep = partial(_injector(host).given.sweep, host.use(Timekeeper))
    yield Task(name="context.sweep", run=sweep, every_seconds=86_400, exclusive=True)


def _injector(host: Host) -> ContextInjector:
    settings, storage, clock = host.settings(ContextSettings), host.use(Storage), host.clock
    memories, sessions, rules = host.use(Memories), host.optional(Sessions), host.optional(Rules)
    given, distiller = GivenLog(storage, clock), partial(host.optional, Distiller)
    warm_up = host.use(WarmUp)

    @partial(memoize, size=_OPEN_PROMPTS)  # each session's start looks at those of all the others
    def rules_in(prompt: str) -> Sequence[StatedRule]:
        return host.use(Distiller).read(Exchange(prompt), []).rules

    def new_composer(request: InjectionRequest, caller: Caller) -> Composer:
        size, project = settings.brief_size, request.project
        its_rules = RuleSelector(
            rules, distiller, rules_in, sessions, given, clock, size, request, caller
        )
        finder = ThreadFinder(memories, caller, project)
        threads = ThreadEntries(finder, its_rules, sessions, caller, bool(request.query))
        judge = SectionJudge(request.agent, caller.cwd)
        selector = MemorySelector(memories, caller, project, request.session_id, judge, warm_up)
        return Composer(settings, request, caller, given, selector, its_rules, threads)

    projects, distilling = host.use(Projects), host.optional(Distilling)
    queue = partial(host.optional, EventQueue)
    reporter = Reporter(clock, projects, sessions, queue, host.filter_text)
    return ContextInjector(storage, given, projects, new_composer, reporter, distilling, queue)
