"""Steps inside the application's own transaction."""

import asyncio

import pytest

from fsmgen.durable import AsyncStore, DuplicateInstance, Store, StoreError
from tests.durable.machines import order


@pytest.fixture
def connection(place):
    place.sql("CREATE TABLE payments (amount INTEGER)")
    with place.connect() as connection:
        yield connection


@pytest.mark.parametrize("writes_first", [True, False])
def test_a_rollback_sends_no_email(orders, connection, store, actions, writes_first):
    if writes_first:
        connection.execute("INSERT INTO payments VALUES (5)")
    orders.send("a", order.NoteEvent("x"), key="k", connection=connection)
    orders.start("b", order.start(), connection=connection)
    assert store.run_pending() == 0
    connection.rollback()
    assert store.run_pending() == 0
    assert [(each.id, each.steps) for each in orders.find()] == [("a", 1)]
    assert orders.send("a", order.NoteEvent("y"), key="k").context.notes == ["y"]


def test_a_commit_stores_both(place, orders, connection, store, actions):
    connection.execute("INSERT INTO payments VALUES (5)")
    orders.send("a", order.NoteEvent("x"), connection=connection)
    with pytest.raises(DuplicateInstance):
        orders.start("a", order.start(), connection=connection)
    connection.commit()
    store.run_pending()
    assert actions.calls == [("email", "x")]
    assert place.sql("SELECT * FROM payments") == [(5,)]


def test_the_callers_row_factory_and_autocommit_are_respected(place, orders):
    if place.is_postgres:
        from psycopg import RawCursor
        from psycopg.rows import dict_row

        opened = place.connect(
            autocommit=True, row_factory=dict_row, cursor_factory=RawCursor
        )
    else:
        opened = place.connect(isolation_level=None)
    with opened as connection:
        if not place.is_postgres:
            connection.row_factory = lambda cursor, row: {"row": row}
        orders.send("a", order.CancelEvent(), connection=connection)
        assert isinstance(orders.get("a"), order.Cancelled)


def test_something_else_is_no_connection(orders):
    with pytest.raises(TypeError, match="not a str"):
        orders.send("a", order.CancelEvent(), connection="orders.db")


def test_an_async_store_joins_too(place, orders, connection, clock, actions):
    async def main():
        async with AsyncStore(place.location, clock=clock) as store:
            instances = store.machine(order, actions)
            for text, end in [("no", connection.rollback), ("yes", connection.commit)]:
                await instances.send("a", order.NoteEvent(text), connection=connection)
                end()

    asyncio.run(main())
    assert orders.get("a").context.notes == ["yes"]


def test_an_async_store_joins_an_async_connection(postgres, actions):
    import psycopg

    async def main():
        async with (
            AsyncStore(postgres.location) as store,
            await psycopg.AsyncConnection.connect(postgres.location) as connection,
        ):
            orders = store.machine(order, actions)
            await orders.start("a", order.start())
            for text in ("no", "yes"):
                async with connection.transaction(force_rollback=text == "no"):
                    await orders.send("a", order.NoteEvent(text), connection=connection)
            await orders.settle("a")

    asyncio.run(main())
    assert actions.calls == [("email", "yes")]


def test_a_connection_to_another_file_is_refused(sqlite, tmp_path, actions):
    other = type(sqlite)(str(tmp_path / "other.db"))
    Store(other.location).close()
    with Store(sqlite.location) as store, other.connect() as connection:
        orders = store.machine(order, actions)
        with pytest.raises(StoreError, match="not to this store"):
            orders.start("a", order.start(), connection=connection)
