"""Bearer tokens for callers on the network. Only their hashes are stored."""

from collections.abc import Iterator
from functools import partial

from bethink import Host, Migration, Projects, Service, Storage, Table, hookimpl
from bethink.contracts.remote import Tokens
from bethink.operations import Forwarding, Operation
from bethink_plugins.team.tokens.store import EXACT_OWNERS, MIGRATION, TokenStore


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield MIGRATION
    yield EXACT_OWNERS


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("tokens", restore=False)  # a revoked token must not come back


@hookimpl
def bethink_requires() -> list[type]:
    return [Projects]


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    def build() -> TokenStore:
        return TokenStore(host.use(Storage), host.use(Projects), host.clock, host.caller())

    yield Service(TokenStore, build)
    yield Service(Tokens, lambda: host.use(TokenStore))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    tokens, of = host.use(TokenStore), partial(Operation.of, forwarding=Forwarding())

    yield of(tokens.create, "token.create", "admin", "Make a token for the HTTP API.")
    yield of(tokens.listing, "token.list", "admin", "List the tokens.", repeatable=True)
    yield of(tokens.revoke, "token.revoke", "admin", "Make a token useless, at once.")
