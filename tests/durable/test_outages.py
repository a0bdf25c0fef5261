"""A PostgreSQL server that drops connections, is full, or keeps a row locked."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from fsmgen.durable import StorageFailed
from tests.durable.machines import Recorder, eventually, order

HANG_UP = "PERFORM pg_terminate_backend(pg_backend_pid()); PERFORM pg_sleep(9)"
OTHERS = (
    "FROM pg_stat_activity WHERE pid <> pg_backend_pid()"
    " AND application_name = current_setting('application_name')"
)


@pytest.fixture
def place(postgres):
    return postgres


def sabotage(place, moment, mishap, *, times=1, at_commit=False):
    """A sequence counts the mishaps, because no rollback undoes it."""
    place.sql(f"""
        CREATE SEQUENCE mishaps;
        CREATE FUNCTION mishap() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
          IF nextval('mishaps') <= {times} THEN {mishap}; END IF; RETURN NULL;
        END $$;
        CREATE CONSTRAINT TRIGGER mishap AFTER {moment}
          {"INITIALLY DEFERRED" if at_commit else ""}
          FOR EACH ROW EXECUTE FUNCTION mishap()""")


def test_an_idle_connection_that_was_dropped_is_replaced(place, orders):
    for text in "xy":
        assert place.sql(f"SELECT pg_terminate_backend(pid, 9000) {OTHERS}") == [
            (True,)
        ]
        orders.send("a", order.NoteEvent(text))
    assert orders.get("a").context.notes == ["x", "y"]


def test_a_step_that_is_cut_off_is_taken_again_once(place, orders, actions):
    sabotage(place, "INSERT ON fsmgen_jobs", HANG_UP)
    orders.send("a", order.NoteEvent("x"))
    assert orders.settle("a").context.notes == ["x"]
    assert actions.calls == [("email", "x")]


@pytest.mark.parametrize("mishap", [HANG_UP, "RAISE disk_full"])
def test_a_failed_commit_is_reported_and_its_key_can_be_sent_again(
    place, orders, actions, mishap
):
    sabotage(place, "INSERT ON fsmgen_history", mishap, at_commit=True)
    with pytest.raises(StorageFailed):
        orders.send("a", order.NoteEvent("x"), key="k")
    assert orders.settle("a").context.notes == actions.calls == []
    assert orders.send("a", order.NoteEvent("x"), key="k").context.notes == ["x"]


@pytest.mark.parametrize("moment", ["UPDATE", "DELETE"])
def test_a_worker_outlasts_an_outage_and_runs_nothing_twice(
    place, store, orders, actions, moment
):
    orders.send("a", order.PayEvent(5))
    sabotage(place, f"{moment} ON fsmgen_jobs", HANG_UP, times=4)
    with store.worker(poll=0.02):
        eventually(lambda: len(actions.calls) == 2)
    assert actions.calls == [("charge", 5), ("email", "paid")]
    assert place.sql("SELECT last_value > 4 FROM mishaps") == [(True,)]


def test_leases_are_renewed_while_every_connection_waits_for_a_locked_row(
    place, reopen, clock
):
    """An application's open transaction has cancelled the task of "a", and holds its rows."""
    may_end = threading.Event()
    store = reopen(lease=0.3)
    orders = store.machine(order, Recorder(charge=lambda _: may_end.wait(60) and "r"))
    for id in "ab":
        orders.start(id, order.start())
        orders.send(id, order.PayEvent(5))
    leases = "SELECT due FROM fsmgen_jobs WHERE lease IS NOT NULL"
    waiting = f"SELECT count(*) {OTHERS} AND wait_event_type = 'Lock'"
    with store.worker(), ThreadPoolExecutor(10) as pool, place.connect() as connection:
        try:
            eventually(lambda: len(place.sql(leases)) == 2)
            orders.send("a", order.CancelEvent(), connection=connection)
            for _ in range(10):
                pool.submit(orders.send, "a", order.ShipEvent())
            eventually(lambda: place.sql(waiting) == [(10,)])
            clock.advance(0.2)
            eventually(lambda: (clock.now() + 0.3,) in place.sql(leases))
        finally:
            may_end.set()
    assert isinstance(orders.get("b"), order.Paid)


def test_a_backlog_is_not_read_once_for_each_job(place, reopen, actions):
    """The planner's statistics date from a quiet moment, and know nothing of it."""
    with reopen() as store:
        orders = store.machine(order, actions)
        for id in map(str, range(100)):
            orders.start(id, order.start())
            orders.send(id, order.NoteEvent("x"))
            if id == "0":
                place.sql("ANALYZE fsmgen_jobs, fsmgen_instances")
        assert store.run_pending() == 100
    # A connection reports what it has read as it ends.
    eventually(lambda: place.sql(f"SELECT pid {OTHERS}") == [])
    [(rows,)] = place.sql(
        "SELECT seq_tup_read + idx_tup_fetch FROM pg_stat_user_tables"
        " WHERE relid = 'fsmgen_jobs'::regclass"
    )
    assert 100 < rows < 2000
