"""Keeps generated machines in a database. Importing it loads nothing of the compiler."""

from fsmgen.durable.async_store import AsyncInstances, AsyncStore
from fsmgen.durable.catalog import PendingJob, Record, Summary
from fsmgen.durable.errors import (
    DuplicateInstance,
    InstanceError,
    NewerFormat,
    NewerVersion,
    StorageFailed,
    StoreError,
    UnknownInstance,
    UnreadableInstance,
)
from fsmgen.durable.jobs import Retries
from fsmgen.durable.store import Instances, Store
from fsmgen.durable.sweep import Upgraded

__all__ = [
    "AsyncInstances",
    "AsyncStore",
    "DuplicateInstance",
    "InstanceError",
    "Instances",
    "NewerFormat",
    "NewerVersion",
    "PendingJob",
    "Record",
    "Retries",
    "StorageFailed",
    "Store",
    "StoreError",
    "Summary",
    "UnknownInstance",
    "UnreadableInstance",
    "Upgraded",
]
