import os
import sqlite3
import uuid
from contextlib import closing

import pytest

from fsmgen.durable import Retries, Store
from fsmgen.runtime import VirtualClock
from tests.durable.machines import Recorder, order


class Place:
    """Where a store is, with a way in that goes around it."""

    def __init__(self, location):
        self.location = location
        self.is_postgres = location.startswith("postgresql:")

    def connect(self, **options):
        if not self.is_postgres:
            return closing(sqlite3.connect(self.location, **options))
        import psycopg

        return closing(psycopg.connect(self.location, **options))

    def sql(self, query):
        with self.connect() as connection:
            cursor = connection.execute(query)
            rows = cursor.fetchall() if cursor.description else None
            connection.commit()
            return rows


@pytest.fixture
def sqlite(tmp_path):
    return Place(str(tmp_path / "store.db"))


@pytest.fixture
def postgres():
    url = os.environ.get("FSMGEN_TEST_POSTGRES_URL")
    if not url:
        pytest.skip("no PostgreSQL server: set FSMGEN_TEST_POSTGRES_URL")
    name = f"test_{uuid.uuid4().hex}"
    Place(url).sql(f"CREATE SCHEMA {name}")
    options = f"options=-csearch_path%3D{name}&application_name={name}"
    yield Place(f"{url}{'&' if '?' in url else '?'}{options}")
    Place(url).sql(f"DROP SCHEMA {name} CASCADE")


@pytest.fixture(params=["sqlite", "postgres"])
def place(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def clock():
    return VirtualClock(1_000_000)


@pytest.fixture
def reopen(place, clock):
    """Opens the store as another process would."""
    stores = []

    def reopen(**options):
        defaults = {"clock": clock, "retries": Retries(attempts=3, first=10)}
        stores.append(Store(place.location, **defaults | options))
        return stores[-1]

    yield reopen
    for store in stores:
        store.close()


@pytest.fixture
def store(reopen):
    return reopen()


@pytest.fixture
def actions():
    return Recorder()


@pytest.fixture
def orders(store, actions):
    """With one order, "a", which is unpaid and has no work pending."""
    orders = store.machine(order, actions)
    orders.start("a", order.start())
    return orders
