"""PostgreSQL, through psycopg 3. A transaction locks only its instance's row."""

import asyncio
import re
import threading
from collections.abc import Sequence
from functools import cache
from typing import Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from fsmgen.durable import schema
from fsmgen.durable.database import Cursor, Database, T, Work
from fsmgen.durable.errors import StoreError

_MOST_CONNECTIONS = 10
_SCHEMA_LOCK = int.from_bytes(b"fsmgen")
# Without these, a network that goes silent would hang a worker for hours.
_DEFAULTS = {
    "connect_timeout": 10,
    "keepalives_idle": 30,
    "tcp_user_timeout": 60_000,
    "fallback_application_name": "fsmgen",
}
# An unescaped @ or / would pass a piece of the password off as the host or the port.
_WELL_FORMED = re.compile(r"\w+://([^@/]*@)?[^@/?]*(/[^@?]*)?(\?.*)?")


class Postgres(Database):
    # A queue's statistics are always out of date. Left to them, the planner sorts the whole
    # backlog to find each next job. LOCAL, because a pooler may share the session.
    BEGIN = (
        "BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL enable_sort = off;"
        " SET LOCAL enable_seqscan = off; SET LOCAL jit = off"
    )
    FIND_FORMAT = (
        "SELECT 1 FROM pg_tables"
        " WHERE tablename = 'fsmgen_format' AND schemaname = current_schema()"
    )
    SCHEMA = schema.statements(
        serial="BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY",
        name='TEXT COLLATE "C"',
        clustered="",
    )
    Error = psycopg.Error

    def __init__(self, url: str, create: bool) -> None:
        super().__init__("the PostgreSQL database", create)
        self._settings: dict[str, Any] = _DEFAULTS | _parse(url)
        self._settings["client_encoding"] = "utf8"
        self._reading = self._writing = threading.Semaphore(_MOST_CONNECTIONS)

    def for_thread(self, connection: object) -> object:
        if isinstance(connection, psycopg.AsyncConnection):
            return _AwaitingCursor(connection, asyncio.get_running_loop())
        return connection

    def read_queue(self, work: Work[T]) -> T:
        return self.write(work)

    def write_renewal(self, work: Work[T]) -> T:
        return self._run(work, True)

    def _connect(self) -> Cursor:
        return _Cursor(psycopg.connect(autocommit=True, **self._settings))

    def _is_lost(self, cursor: Cursor) -> bool:
        return bool(cursor.connection.closed)

    def _lock_schema(self, cursor: Cursor) -> None:
        cursor.execute("SELECT pg_advisory_xact_lock(?)", (_SCHEMA_LOCK,))

    def _adopt(self, connection: Any) -> tuple[Cursor, bool]:
        if isinstance(connection, psycopg.Connection):
            connection = _Cursor(connection)
        if not isinstance(connection, _Cursor):
            kind = type(connection).__name__
            raise TypeError(f"this store joins a psycopg connection, not a {kind}")
        theirs = connection.connection
        is_idle = theirs.info.transaction_status == TransactionStatus.IDLE
        return connection, not (is_idle and theirs.autocommit)


class _Cursor:
    # Not the connection's own kind, which may want other placeholders.
    KIND: Any = psycopg.Cursor

    def __init__(self, connection: Any) -> None:
        self.connection = connection
        self._cursor = self.KIND(connection, row_factory=tuple_row)

    @property
    def rowcount(self) -> int:
        return int(self._cursor.rowcount)

    def execute(self, query: str, parameters: Sequence[Any] = (), /) -> "_Cursor":
        self._finish(self._cursor.execute(_translated(query), parameters or None))
        return self

    def fetchone(self) -> Any:
        return self._finish(self._cursor.fetchone())

    def fetchall(self) -> list[Any]:
        return list(self._finish(self._cursor.fetchall()))

    def _finish(self, result: Any) -> Any:
        return result


class _AwaitingCursor(_Cursor):
    KIND = psycopg.AsyncCursor

    def __init__(self, connection: Any, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(connection)
        self._loop = loop

    def _finish(self, result: Any) -> Any:
        return asyncio.run_coroutine_threadsafe(result, self._loop).result()


@cache
def _translated(query: str) -> str:
    query = re.sub(r"/\*postgres (.*?)\*/", r"\1", query)
    return query.replace(" AS BLOB)", " AS TEXT)").replace("?", "%s")


def _parse(url: str) -> dict[str, Any]:
    """libpq's own complaints quote the URL, or a part of its password."""
    try:
        settings = conninfo_to_dict(url)
    except psycopg.Error:
        settings = None
    if settings is None or not _WELL_FORMED.fullmatch(url):
        raise StoreError(
            "the PostgreSQL URL is malformed; "
            "percent-encode any @, %, / or space in its password"
        )
    return settings
