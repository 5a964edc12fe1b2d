"""The one path that every request takes: authorise, validate, filter, run, time."""

import logging
import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import msgspec

from bethink.contracts.ages import Timekeeper
from bethink.contracts.host import Host
from bethink.contracts.metrics import Metrics
from bethink.contracts.project import Projects
from bethink.contracts.remote import Forwarder
from bethink.contracts.storage import Storage
from bethink.distribution import distribution
from bethink.errors import (
    BethinkError,
    ConflictError,
    DeadlineError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    PluginError,
    suggest,
)
from bethink.filtering import RequestFilter, TextFilter
from bethink.operations import Caller, Operation, Request, Result, Wrapper
from bethink.reading import read_request
from bethink.validation import check_json, convert

log = logging.getLogger(__name__)


class Dispatcher:
    def __init__(
        self,
        host: Host,
        operations: Iterable[Operation],
        filters: list[TextFilter],
        wrappers: list[Wrapper],
    ) -> None:
        self._host = host
        self._filters = filters
        self._wrappers = wrappers
        self._storage = host.use(Storage)
        self._metrics = host.optional(Metrics)
        self._timekeeper = host.optional(Timekeeper)
        self._forwarder = host.optional(Forwarder)
        self.operations: dict[str, Operation] = {}

        for operation in operations:
            if self.operations.setdefault(operation.name, operation) is not operation:
                raise PluginError(f"Two plugins declare the operation {operation.name}")

    def find(self, name: str) -> Operation:
        plugin = distribution().OPTIONAL_AREAS.get(area := name.partition(".")[0])
        if plugin and not any(known.startswith(f"{area}.") for known in self.operations):
            raise NotFoundError(
                f'The plugin {plugin} is off; add enable = ["{plugin}"] to the config file,'
                " which `bethink config path` names"
            )

        if name not in self.operations:
            raise NotFoundError(f"Unknown operation {name}{suggest(name, self.operations)}")

        return self.operations[name]

    def dispatch(self, name: str, data: object, caller: Caller) -> Any:
        operation = self.find(name)
        started, failure = time.perf_counter(), None

        try:
            _authorise(operation, caller)
            return self._run(operation, data, caller)
        except BethinkError as error:
            failure = error.code
            raise
        except Exception as error:
            failure = BethinkError.code
            log.exception("%s failed", name)
            raise BethinkError(f"{name} failed: {type(error).__name__}: {error}") from error
        finally:
            if self._metrics:
                self._metrics.record(name, time.perf_counter() - started, failure)

    def _run(self, operation: Operation, data: object, caller: Caller) -> Any:
        if isinstance(data, Request):  # its constructor has checked none of its limits
            data = msgspec.to_builtins(data)
        if not isinstance(data, Mapping):
            raise InvalidInputError("The request must be a JSON object")

        most, refusal = operation.request.text_limit
        if check_json(data) > most:
            raise InvalidInputError(refusal)

        request = convert(read_request(data, operation.request), operation.request)
        filtering = RequestFilter(self._filters if operation.access == "write" else [])
        request = filtering.apply(request)

        # Whichever plugin declares it, and whether or not its handler would ask.
        if caller.projects is not None and hasattr(request, "project"):
            self._host.use(Projects).find(caller, request.project)

        run: Callable[[Any], Any] = partial(self._handle, operation, caller)
        for wrapper in self._wrappers:
            if wrapper.operation == operation.name:
                run = partial(_wrap, wrapper, run, caller)

        with self._storage.deadline(caller.deadline):
            if self._timekeeper:
                self._timekeeper.observe()
            result = run(request)

        if filtering.notices and isinstance(result, Result):
            return msgspec.structs.replace(result, warnings=[*filtering.notices, *result.warnings])

        return result

    def _handle(self, operation: Operation, caller: Caller, request: Any) -> Any:
        if self._forwarder and self._forwarder.forwards(operation):
            return self._forwarder.call(operation, request, caller)

        return operation.handler(request, caller)


def _wrap(wrapper: Wrapper, inner: Callable[[Any], Any], caller: Caller, request: Any) -> Any:
    return wrapper.run(request, caller, inner)


def _authorise(operation: Operation, caller: Caller) -> None:
    if operation.access not in caller.scopes:
        raise ForbiddenError(f"{operation.name} needs the {operation.access} scope")
    if operation.access == "admin" and caller.projects is not None:
        raise ForbiddenError(f"{operation.name} needs a token for all projects")

    if caller.deadline is not None and time.monotonic() >= caller.deadline:
        raise DeadlineError(f"The deadline passed before {operation.name} began")

    if caller.resent and not (operation.repeatable or operation.access == "read"):
        raise ConflictError(
            f"The server stopped during {operation.name}, which may or may not have taken effect;"
            " check before repeating it"
        )
