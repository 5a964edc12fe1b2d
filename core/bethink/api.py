"""Bethink's public names."""

from bethink.client import Client
from bethink.clock import Clock
from bethink.config import Secret, Settings
from bethink.contracts.ages import Timekeeper
from bethink.contracts.code import Freshness
from bethink.contracts.context import Context
from bethink.contracts.distilling import Distiller, Exchange, Reading, StatedRule
from bethink.contracts.embedding import Embedder, EmbedderStatus, Embedding, EmbeddingModel, Floats
from bethink.contracts.execution import Execution, Executions
from bethink.contracts.host import Host, Service
from bethink.contracts.indexes import TextIndex, VectorIndex
from bethink.contracts.memory import (
    Capture,
    CaptureBatch,
    Captured,
    Filters,
    Get,
    Hit,
    InProject,
    LinkEnds,
    Listing,
    Memories,
    Memory,
    NewLink,
    Search,
    Stats,
    Target,
    Traversal,
    Update,
)
from bethink.contracts.mirrors import Mirror, Mirrors
from bethink.contracts.notes import Note, Notes
from bethink.contracts.project import Projects
from bethink.contracts.project_index import ProjectIndex
from bethink.contracts.purge import Eraser, Item, Purged, Purges
from bethink.contracts.ranking import Corpus, Evidence, Ranked, Ranker
from bethink.contracts.scheduling import Task
from bethink.contracts.session import Session, SessionEvent, Sessions
from bethink.contracts.storage import Migration, Params, Row, Storage, Table
from bethink.contracts.transfer import (
    Exported,
    Importer,
    IncomingLink,
    IncomingMemory,
    Loader,
    Skipped,
)
from bethink.contracts.transport import Transport
from bethink.contracts.upkeep import Check, Finding, Policy
from bethink.contracts.views import View
from bethink.errors import (
    BethinkError,
    ConfigError,
    ConflictError,
    DeadlineError,
    ForbiddenError,
    InvalidInputError,
    NotFoundError,
    PluginError,
    StorageError,
    UnavailableError,
)
from bethink.events import Event
from bethink.filtering import Filtered
from bethink.hookspecs import hookimpl
from bethink.local import open
from bethink.operations import Caller, Forwarding, Operation, Page, Record, Request, Result, Wrapper
from bethink.proxies import proxy_for

__all__ = [
    "BethinkError",
    "Caller",
    "Capture",
    "CaptureBatch",
    "Captured",
    "Check",
    "Client",
    "Clock",
    "ConfigError",
    "ConflictError",
    "Context",
    "Corpus",
    "DeadlineError",
    "Distiller",
    "Embedder",
    "EmbedderStatus",
    "Embedding",
    "EmbeddingModel",
    "Eraser",
    "Event",
    "Evidence",
    "Exchange",
    "Execution",
    "Executions",
    "Exported",
    "Filtered",
    "Filters",
    "Finding",
    "Floats",
    "ForbiddenError",
    "Forwarding",
    "Freshness",
    "Get",
    "Hit",
    "Host",
    "Importer",
    "InProject",
    "IncomingLink",
    "IncomingMemory",
    "InvalidInputError",
    "Item",
    "LinkEnds",
    "Listing",
    "Loader",
    "Memories",
    "Memory",
    "Migration",
    "Mirror",
    "Mirrors",
    "NewLink",
    "NotFoundError",
    "Note",
    "Notes",
    "Operation",
    "Page",
    "Params",
    "PluginError",
    "Policy",
    "ProjectIndex",
    "Projects",
    "Purged",
    "Purges",
    "Ranked",
    "Ranker",
    "Reading",
    "Record",
    "Request",
    "Result",
    "Row",
    "Search",
    "Secret",
    "Service",
    "Session",
    "SessionEvent",
    "Sessions",
    "Settings",
    "Skipped",
    "StatedRule",
    "Stats",
    "Storage",
    "StorageError",
    "Table",
    "Target",
    "Task",
    "TextIndex",
    "Timekeeper",
    "Transport",
    "Traversal",
    "UnavailableError",
    "Update",
    "VectorIndex",
    "View",
    "Wrapper",
    "hookimpl",
    "open",
    "proxy_for",
]
