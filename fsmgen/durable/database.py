"""Connections and transactions, as far as SQLite and PostgreSQL have them in common.

Queries are written for SQLite. What only PostgreSQL needs, which is row locks, stands in
comments of the form `/*postgres ... */`.
"""

import os
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, suppress
from typing import Any, Protocol, TypeAlias, TypeVar

from fsmgen.durable.errors import NewerFormat, StorageFailed, StoreError
from fsmgen.durable.schema import FORMAT

T = TypeVar("T")


class Cursor(Protocol):
    @property
    def connection(self) -> Any: ...

    @property
    def rowcount(self) -> int: ...

    def execute(self, query: str, parameters: Sequence[Any] = (), /) -> "Cursor": ...

    def fetchone(self) -> Any: ...

    def fetchall(self) -> list[Any]: ...


# It may be run again after a rollback, so it changes nothing but the database.
Work: TypeAlias = Callable[[Cursor], T]


class Database(ABC):
    """Lends each transaction a connection of its own. Any thread may use it."""

    BEGIN: str
    FIND_FORMAT: str
    SCHEMA: list[str]
    Error: type[Exception]
    HAS_ONE_HOST = False

    # What to hold while using a connection.
    _reading: AbstractContextManager[object]
    _writing: AbstractContextManager[object]

    def __init__(self, label: str, create: bool) -> None:
        self.label = label
        self._create = create
        self._idle: list[Cursor] = []
        self._checked = False
        _databases.add(self)

    @abstractmethod
    def _connect(self) -> Cursor: ...

    @abstractmethod
    def _adopt(self, connection: Any) -> tuple[Cursor, bool]:
        """A cursor on the caller's connection, and whether the caller will commit."""

    def _is_lost(self, cursor: Cursor) -> bool:
        return False

    def _reset(self, cursor: Cursor) -> None:
        """Make a connection fit for use after an exception."""
        cursor.connection.rollback()

    def _lock_schema(self, cursor: Cursor) -> None:  # noqa: B027
        """Keep other processes from creating the tables, if `BEGIN` does not."""

    def open(self) -> None:
        if not self._checked:
            self.read(lambda cursor: None)

    def close(self) -> None:
        self._checked = False
        with suppress(IndexError):
            while True:
                self._idle.pop().connection.close()

    def before_fork(self) -> None:
        """A connection that two processes share corrupts a file, or a conversation."""
        self.close()

    def for_thread(self, connection: object) -> object:
        """The connection of the running event loop, in a form that a thread can use."""
        return connection

    def read(self, work: Work[T]) -> T:
        with self._reading:
            return self._run(work, False)

    def read_queue(self, work: Work[T]) -> T:
        """A read that must go by the indexes, whatever the statistics say."""
        return self.read(work)

    def write(self, work: Work[T], connection: object = None) -> T:
        """Run `work` as a transaction, or as a part of the one on `connection`."""
        if connection is not None:
            return self._join(work, connection)
        with self._writing:
            return self._run(work, True)

    def write_claim(self, work: Work[T]) -> T:
        """A transaction that matters only as long as this process lives."""
        return self.write(work)

    def write_renewal(self, work: Work[T]) -> T:
        """Like `write_claim`, but it must not queue behind those that wait for a row."""
        return self.write_claim(work)

    def _run(self, work: Work[T], writes: bool) -> T:
        try:
            cursor, is_new = self._idle.pop(), False
        except IndexError:
            cursor, is_new = self._new_cursor(), True
        committing = False
        try:
            if writes:
                cursor.execute(self.BEGIN)
                result = work(cursor)
                committing = True
                cursor.execute("COMMIT")
            else:
                result = work(cursor)
        except BaseException as error:
            is_lost = self._is_lost(cursor)
            self._recover(cursor)
            if not isinstance(error, self.Error):
                raise
            if is_lost and not is_new and not committing:
                return self._run(work, writes)
            raise self._failure(error) from error
        self._idle.append(cursor)
        return result

    def _recover(self, cursor: Cursor) -> None:
        try:
            self._reset(cursor)
            self._idle.append(cursor)
        except self.Error:
            cursor.connection.close()

    def _join(self, work: Work[T], connection: object) -> T:
        self.open()
        try:
            cursor, is_inside = self._adopt(connection)
            if is_inside:
                begin, commit = "SAVEPOINT fsmgen", "RELEASE fsmgen"
                undo = ["ROLLBACK TO fsmgen", commit]
            else:
                begin, commit, undo = self.BEGIN, "COMMIT", ["ROLLBACK"]
            cursor.execute(begin)
            try:
                result = work(cursor)
                cursor.execute(commit)
                return result
            except BaseException:
                with suppress(self.Error):
                    for statement in undo:
                        cursor.execute(statement)
                raise
        except self.Error as error:
            raise self._failure(error) from error

    def _new_cursor(self) -> Cursor:
        try:
            cursor = self._connect()
            try:
                if not self._checked:
                    self._check_format(cursor)
                    self._checked = True
                return cursor
            except BaseException:
                cursor.connection.close()
                raise
        except self.Error as error:
            raise self._failure(error) from error

    def _check_format(self, cursor: Cursor) -> None:
        if not cursor.execute(self.FIND_FORMAT).fetchall():
            if not self._create:
                raise StoreError(f"{self.label} holds no fsmgen store")
            cursor.execute(self.BEGIN)
            self._lock_schema(cursor)
            if not cursor.execute(self.FIND_FORMAT).fetchall():
                for statement in self.SCHEMA:
                    cursor.execute(statement)
            cursor.execute("COMMIT")
        (found,) = cursor.execute("SELECT max(version) FROM fsmgen_format").fetchone()
        if found != FORMAT:
            raise NewerFormat(
                f"{self.label} has format {found}, and this fsmgen knows only "
                f"format {FORMAT}; install a later fsmgen"
            )

    def _failure(self, error: Exception) -> StorageFailed:
        # PostgreSQL's further lines may quote the row.
        reason = str(error).partition("\n")[0]
        return StorageFailed(f"{self.label}: {reason}")


_databases: weakref.WeakSet[Database] = weakref.WeakSet()


def _before_fork() -> None:
    for database in list(_databases):
        database.before_fork()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork)
