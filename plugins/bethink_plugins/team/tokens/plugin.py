"""Bearer tokens for callers on the network. Only their hashes are stored."""

import hashlib
import json
import secrets
from collections.abc import Iterator
from datetime import timedelta
from functools import partial
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from bethink import (
    Caller,
    ConflictError,
    Forwarding,
    Host,
    Migration,
    NotFoundError,
    Operation,
    Page,
    Projects,
    Record,
    Request,
    Result,
    Service,
    Storage,
    Table,
    hookimpl,
)
from bethink.clock import from_micros, to_micros
from bethink.contracts.remote import Bearer, Tokens
from bethink.contracts.storage import Params
from bethink.operations import Access, Name, Time

_MIGRATION = Migration(
    "create_tokens",
    """
    CREATE TABLE tokens (
        id TEXT PRIMARY KEY,
        name TEXT NOT NULL UNIQUE,
        hash TEXT NOT NULL UNIQUE,
        owner TEXT NOT NULL,
        scopes TEXT NOT NULL,
        projects TEXT NOT NULL,
        created_at INTEGER NOT NULL,
        expires_at INTEGER
    )
    """,
)


class Token(Record, kw_only=True):
    id: str
    name: str
    user: str
    scopes: list[Access]
    # Their ids. None for all.
    projects: list[str] | None
    created_at: Time
    expires_at: Time | None


class NewToken(Token, kw_only=True):
    # It is never given again.
    token: str


class CreateToken(Request, kw_only=True):
    name: Name
    user: Name | None = None
    scopes: Annotated[tuple[Access, ...], Meta(min_length=1, max_length=20)] = ("read", "write")
    projects: Annotated[list[Name], Meta(min_length=1, max_length=1000)] | None = None
    expires_in_days: Annotated[float, Meta(gt=0, le=36_500)] | None = None


class WhichToken(Request, kw_only=True):
    # Or its id.
    name: Name


class TokenStore:
    def __init__(self, host: Host) -> None:
        self._host = host
        self._storage = host.use(Storage)
        self._projects = host.use(Projects)

    def bearer_of(self, secret: str) -> Bearer | None:
        valid = "WHERE hash = ? AND (expires_at IS NULL OR expires_at > ?)"

        for token in self._select(valid, [_hash(secret), to_micros(self._host.clock.now())]):
            # A merge may have given them other ids.
            find = partial(self._projects.find, self._host.caller())
            projects = token.projects and frozenset(find(id) or id for id in token.projects)
            caller = Caller(
                user=token.user, scopes=frozenset(token.scopes), projects=projects or None
            )
            return Bearer(token.id, caller)

        return None

    def create(self, request: CreateToken, caller: Caller) -> NewToken:
        now, secret = self._host.clock.now(), f"bethink_{secrets.token_hex(24)}"
        days = request.expires_in_days

        with self._storage.transaction():
            if self._select("WHERE name = ?", [request.name]):
                raise ConflictError(f"name: there is already a token named {request.name}")

            projects = request.projects and [
                self._projects.ensure(caller, p) for p in request.projects
            ]
            self._storage.execute(
                "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?)",
                [
                    f"tok_{secrets.token_hex(6)}",
                    request.name,
                    _hash(secret),
                    request.user or caller.user,
                    json.dumps(sorted(set(request.scopes))),
                    json.dumps(projects),
                    to_micros(now),
                    days and to_micros(now + timedelta(days=days)),
                ],
            )
            return NewToken(
                **asdict(self._select("WHERE name = ?", [request.name])[0]), token=secret
            )

    def listing(self, request: Request, caller: Caller) -> Page[Token]:
        return Page(items=self._select("ORDER BY name"))

    def revoke(self, request: WhichToken, caller: Caller) -> Result:
        delete = "DELETE FROM tokens WHERE ? IN (name, id) RETURNING id"
        if not self._storage.execute(delete, [request.name]):
            raise NotFoundError(f"Token not found: {request.name}")

        return Result()

    def _select(self, clauses: str, params: Params = ()) -> list[Token]:
        columns = "id, name, owner, scopes, projects, created_at, expires_at"
        rows = self._storage.query(f"SELECT {columns} FROM tokens {clauses}", params)

        return [
            Token(
                id=id,
                name=name,
                user=user,
                scopes=json.loads(scopes),
                projects=json.loads(projects),
                created_at=from_micros(created),
                expires_at=expires and from_micros(expires),
            )
            for id, name, user, scopes, projects, created, expires in rows
        ]


def _hash(secret: str) -> str:
    """A fast hash will do, as the secret is 192 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


@hookimpl
def bethink_migrations() -> Iterator[Migration]:
    yield _MIGRATION


@hookimpl
def bethink_tables() -> Iterator[Table]:
    yield Table("tokens", restore=False)  # a revoked token must not come back


@hookimpl
def bethink_services(host: Host) -> Iterator[Service]:
    yield Service(TokenStore, partial(TokenStore, host))
    yield Service(Tokens, lambda: host.use(TokenStore))


@hookimpl
def bethink_operations(host: Host) -> Iterator[Operation]:
    tokens, of = host.use(TokenStore), partial(Operation.of, forwarding=Forwarding())

    yield of(tokens.create, "token.create", "admin", "Make a token for the HTTP API.")
    yield of(tokens.listing, "token.list", "admin", "List the tokens.", repeatable=True)
    yield of(tokens.revoke, "token.revoke", "admin", "Make a token useless, at once.")
