"""The table of tokens, and the handlers of the token operations."""

import hashlib
import json
import secrets
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict

from bethink import Caller, Clock, Migration, Page, Projects, Record, Request, Result, Storage
from bethink.clock import from_micros, to_micros
from bethink.contracts.remote import Bearer
from bethink.contracts.storage import Params
from bethink.errors import ConflictError, NotFoundError
from bethink.operations import Access, Name, Time
from bethink_support.ids import full_id

MIGRATION = Migration(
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

# Version 0.2 gave a limited token its maker's name unless told otherwise, and did not say which.
EXACT_OWNERS = Migration(
    "mark_exact_owners", "ALTER TABLE tokens ADD COLUMN owner_is_exact INTEGER NOT NULL DEFAULT 0"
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


class RevokeToken(Request, kw_only=True):
    # Or its id.
    name: Name


@dataclass(frozen=True)
class TokenStore:
    storage: Storage
    projects: Projects
    clock: Clock
    # The local user, who may look up any project.
    local_caller: Caller

    def bearer_of(self, secret: str) -> Bearer | None:
        valid = "WHERE hash = ? AND (expires_at IS NULL OR expires_at > ?)"

        for token in self._select(valid, [_hash(secret), to_micros(self.clock.now())]):
            # A merge may have given them other ids.
            find = partial(self.projects.find, self.local_caller)
            projects = token.projects and frozenset(find(id) or id for id in token.projects)
            caller = Caller(
                user=token.user, scopes=frozenset(token.scopes), projects=projects or None
            )
            return Bearer(token.id, caller)

        return None

    def create(self, request: CreateToken, caller: Caller) -> NewToken:
        now, secret = self.clock.now(), f"bethink_{secrets.token_hex(24)}"
        days = request.expires_in_days

        with self.storage.transaction():
            if self._select("WHERE name = ?", [request.name]):
                raise ConflictError(f"name: there is already a token named {request.name}")

            projects = request.projects and [
                self.projects.ensure(caller, p) for p in request.projects
            ]
            self.storage.execute(
                "INSERT INTO tokens VALUES (?, ?, ?, ?, ?, ?, ?, ?, 1)",
                [
                    f"tok_{secrets.token_hex(6)}",
                    request.name,
                    _hash(secret),
                    request.user or (_own_user(request.name) if projects else caller.user),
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

    def revoke(self, request: RevokeToken, caller: Caller) -> Result:
        tokens, name = (
            dict[str, str](self.storage.query("SELECT id, name FROM tokens")),
            request.name,
        )
        if name not in tokens.values():
            name = full_id(name, tokens, for_good=True)

        delete = "DELETE FROM tokens WHERE ? IN (name, id) RETURNING id"
        if not self.storage.execute(delete, [name]):
            raise NotFoundError(f"Token not found: {request.name}")

        return Result()

    def _select(self, clauses: str, params: Params = ()) -> list[Token]:
        columns = "id, name, owner, scopes, projects, created_at, expires_at, owner_is_exact"
        rows = self.storage.query(f"SELECT {columns} FROM tokens {clauses}", params)

        return [
            Token(
                id=id,
                name=name,
                user=user if exact else self._user_of_old_token(name, user, json.loads(projects)),
                scopes=json.loads(scopes),
                projects=json.loads(projects),
                created_at=from_micros(created),
                expires_at=expires and from_micros(expires),
            )
            for id, name, user, scopes, projects, created, expires, exact in rows
        ]

    def _user_of_old_token(self, name: str, owner: str, projects: list[str] | None) -> str:
        return _own_user(name) if projects and owner == self.local_caller.user else owner


def _own_user(name: str) -> str:
    """For a token limited to projects, which must not reach what is personal to its maker."""
    return f"token:{name}"


def _hash(secret: str) -> str:
    """A fast hash will do, as the secret is 192 random bits."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()
