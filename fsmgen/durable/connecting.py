"""From a path or a URL to its kind of database."""

import os
import re
from importlib.util import find_spec
from typing import TypeAlias

from fsmgen.durable.database import Database
from fsmgen.durable.errors import StoreError
from fsmgen.durable.sqlite import SQLite, Synchronous

Location: TypeAlias = str | os.PathLike[str]

# `Path` makes one slash of two.
_ADDRESS = re.compile(r"\w\w:/|\w\w:[^/\\]*@|(^|\s)(host|dbname|user|password)\s*=")


def database_at(
    location: Location, *, create: bool = True, synchronous: Synchronous = "full"
) -> Database:
    """It connects when it is first used."""
    text = os.fspath(location)
    if text.startswith(("postgresql://", "postgres://")):
        if find_spec("psycopg") is None:
            raise StoreError("PostgreSQL needs `pip install 'fsmgen[postgres]'`")
        from fsmgen.durable.postgres import Postgres

        return Postgres(text, create)
    # Taken as a path, a mistyped address would become a file named after its password.
    if not text or _ADDRESS.search(text):
        raise StoreError("a store is the path of a SQLite file, or a postgresql:// URL")
    return SQLite(text, create, synchronous)
