"""What is on disk: databases of earlier releases, and the promise that a commit is there."""

import sqlite3
from functools import partial
from pathlib import Path

import pytest

from fsmgen.durable import NewerFormat, Store
from tests.durable.machines import order

# Dumps of real stores. They are never edited: a new format adds its own.
FORMATS = Path(__file__).parent / "formats"


def test_format_1_opens_and_its_work_goes_on(place, reopen, clock, actions):
    dump = FORMATS / f"1-{'postgres' if place.is_postgres else 'sqlite'}.sql"
    with place.connect() as connection:
        run = connection.execute if place.is_postgres else connection.executescript
        run(dump.read_text(encoding="utf-8"))
        connection.commit()
    store = reopen()
    orders = store.machine(order, actions)
    assert [each.id for each in orders.find("Open")] == [
        "charging",
        "parked",
        "waiting",
    ]
    assert [each.id for each in orders.find(stuck=True)] == ["parked"]
    assert [(each.cause, each.event) for each in orders.history("charging")] == [
        ("start", None),
        ("outside", order.PayEvent(5)),
        ("outside", order.ShipEvent()),
    ]
    repeated = orders.send("parked", order.NoteEvent("again"), key="hook-1")
    assert repeated.context.notes == ["Grüße"]

    # The task's worker has died, and its lease runs out.
    assert store.run_pending() == 0
    clock.advance(30)
    assert isinstance(orders.settle("charging"), order.Shipped)
    assert actions.keys[0] == "Order:charging:2:3"
    orders.retry("parked")
    orders.settle("parked")
    assert actions.calls[-1] == ("email", "Grüße")

    clock.advance(3569)
    assert isinstance(orders.settle("waiting"), order.Unpaid)
    clock.advance(1)
    assert isinstance(orders.settle("waiting"), order.Expired)
    orders.start("new", order.start())
    assert len(orders.history("new")) == 1


def test_a_later_format_is_refused_and_left_alone(place, orders, reopen):
    place.sql("UPDATE fsmgen_format SET version = 2")
    with pytest.raises(NewerFormat, match="has format 2.*install a later fsmgen"):
        reopen()
    assert place.sql("SELECT version FROM fsmgen_format") == [(2,)]


def test_all_but_a_claim_is_synced_to_disk_by_default(
    sqlite, clock, actions, monkeypatch
):
    commits = []

    class Watched(sqlite3.Cursor):
        def execute(self, query, *values):
            if query == "COMMIT":
                [(level,)] = self.connection.execute("PRAGMA synchronous")
                commits.append({1: "normal", 2: "full"}[level])
            return super().execute(query, *values)

    class Watching(sqlite3.Connection):
        def cursor(self):
            return Watched(self)

    monkeypatch.setattr(sqlite3, "connect", partial(sqlite3.connect, factory=Watching))
    with Store(sqlite.location, clock=clock) as store:
        orders = store.machine(order, actions)
        orders.start("a", order.start())
        commits.clear()
        orders.send("a", order.NoteEvent("x"))
        orders.settle("a")
        assert commits == ["full", "normal", "full"]

        # This claim finds an overdue timer, which is a step like any other.
        orders.start("b", order.start())
        for id in "ab":
            orders.send(id, order.PayEvent(5))
        clock.advance(300)
        sqlite.sql("UPDATE fsmgen_jobs SET due = 0 WHERE instance = 2")
        commits.clear()
        store.run_pending()
        assert commits == ["full", "full"]
        assert orders.counts() == {"Open.Unpaid": 2}
