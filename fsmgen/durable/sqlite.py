"""SQLite, in WAL mode. A write transaction locks the whole file from its start."""

import os
import sqlite3
import threading
import time
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeAlias, get_args

from fsmgen.durable import schema
from fsmgen.durable.database import Cursor, Database, T, Work
from fsmgen.durable.errors import StoreError

Synchronous: TypeAlias = Literal["full", "normal"]

_MEMORY = ":memory:"
_LOCK_TIMEOUT = 30.0


class SQLite(Database):
    BEGIN = "BEGIN IMMEDIATE"
    FIND_FORMAT = "SELECT 1 FROM sqlite_master WHERE name = 'fsmgen_format'"
    SCHEMA = schema.statements(
        serial="INTEGER PRIMARY KEY AUTOINCREMENT",
        name="TEXT",
        clustered="WITHOUT ROWID",
    )
    Error = sqlite3.Error
    HAS_ONE_HOST = True

    def __init__(self, path: str, create: bool, synchronous: Synchronous) -> None:
        if synchronous not in get_args(Synchronous):
            raise ValueError(f'synchronous is "full" or "normal", not {synchronous!r}')
        super().__init__(path, create)
        self._synchronous = synchronous
        self._set_synchronous = f"PRAGMA synchronous = {synchronous}"
        self._in_memory = path == _MEMORY
        mode = "rwc" if create else "rw"
        self._file = Path(path).absolute()
        file = f"{self._file.as_uri()}?mode={mode}"
        self._address = _MEMORY if self._in_memory else file
        # Threads queue here, because SQLite's own wait for a lock sleeps and polls.
        self._writing = threading.Lock()
        # A second connection to memory would be a second database.
        self._reading = self._writing if self._in_memory else nullcontext()

    def before_fork(self) -> None:
        if not self._in_memory:
            super().before_fork()

    def write_claim(self, work: Work[T]) -> T:
        """It needs no fsync: a power cut that undoes it ends every worker of this file."""

        def unsynced(cursor: Cursor) -> T:
            cursor.execute("PRAGMA synchronous = normal")
            cursor.execute(self.BEGIN)
            result = work(cursor)
            cursor.execute("COMMIT")
            cursor.execute(self._set_synchronous)
            return result

        with self._writing:
            return self._run(unsynced, False)

    def _reset(self, cursor: Cursor) -> None:
        super()._reset(cursor)
        cursor.execute(self._set_synchronous)

    def _connect(self) -> Cursor:
        if not self._create and not os.path.exists(self.label):
            raise StoreError(f"there is no file {self.label}")
        connection = sqlite3.connect(
            self._address,
            timeout=_LOCK_TIMEOUT,
            isolation_level=None,
            check_same_thread=False,
            uri=True,
        )
        # Or one damaged name would fail every query that meets its row.
        connection.text_factory = partial(str, errors="replace")
        cursor = connection.cursor()
        cursor.execute(self._set_synchronous)
        # On macOS a plain fsync stops at the drive's cache.
        cursor.execute(f"PRAGMA fullfsync = {self._synchronous == 'full'}")
        return cursor

    def _check_format(self, cursor: Cursor) -> None:
        if self._create and cursor.execute("PRAGMA page_count").fetchall() == [(0,)]:
            # Only a new file can be told to give back what pruning and finished jobs free.
            cursor.execute("PRAGMA auto_vacuum = full")
        super()._check_format(cursor)
        deadline = time.monotonic() + _LOCK_TIMEOUT
        while True:
            try:
                cursor.execute("PRAGMA journal_mode = WAL").fetchall()
                return
            except sqlite3.OperationalError as error:
                # Changing the mode does not wait for other connections by itself.
                is_busy = error.sqlite_errorname.startswith("SQLITE_BUSY")
                if not is_busy or time.monotonic() > deadline:
                    raise
                time.sleep(0.01)

    def _adopt(self, connection: Any) -> tuple[Cursor, bool]:
        if not isinstance(connection, sqlite3.Connection):
            kind = type(connection).__name__
            raise TypeError(f"a SQLite store joins a sqlite3.Connection, not a {kind}")
        cursor = connection.cursor()
        cursor.row_factory = None
        files = [file for *_, file in cursor.execute("PRAGMA database_list") if file]
        if self._in_memory or not any(os.path.samefile(f, self._file) for f in files):
            raise StoreError(f"the connection is not to this store, {self.label}")
        # An empty write takes the lock before we read, and begins a transaction exactly
        # when one of the caller's own writes would.
        cursor.execute("UPDATE fsmgen_format SET version = version WHERE 0")
        return cursor, connection.in_transaction
