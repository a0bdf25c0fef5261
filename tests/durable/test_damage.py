"""One corrupt row must not stop the others."""

import pytest

from fsmgen.cli.main import main
from fsmgen.durable import Store, UnreadableInstance
from fsmgen.runtime import VirtualClock
from tests.durable.machines import Recorder, order


@pytest.fixture
def busy(orders, clock):
    """Three orders with an email, a task and a timer each. The first comes first."""
    orders.start("b", order.start())
    orders.start("c", order.start())
    for id in "abc":
        orders.send(id, order.NoteEvent(id))
        orders.send(id, order.PayEvent(5))
        clock.advance(1)
    return orders


@pytest.mark.parametrize("wait, fate", [(0, order.Paid), (300, order.Unpaid)])
@pytest.mark.parametrize(
    "column, junk",
    [
        ("data", "substr(data, 1, 20)"),
        ("data", "replace(data, 'Charging', 'Gone')"),
        ("agenda", "'[]'"),
    ],
)
def test_a_corrupt_instance_is_set_aside_until_it_is_mended(
    place, store, busy, clock, column, junk, wait, fate
):
    where = "WHERE id = 'a'"
    [(sound,)] = place.sql(f"SELECT {column} FROM fsmgen_instances {where}")
    place.sql(f"UPDATE fsmgen_instances SET {column} = {junk} {where}")
    damaged = place.sql(f"SELECT data, agenda FROM fsmgen_instances {where}")
    clock.advance(wait)
    store.run_pending()
    assert {type(busy.get(id)) for id in "bc"} == {fate}
    assert store.run_pending() == 0
    [stuck] = busy.find(stuck=True)
    assert stuck.id == "a" and stuck.problem.startswith("does not load")
    with pytest.raises(UnreadableInstance, match="Order 'a' does not load"):
        busy.send("a", order.CancelEvent())
    assert place.sql(f"SELECT data, agenda FROM fsmgen_instances {where}") == damaged

    place.sql(f"UPDATE fsmgen_instances SET {column} = '{sound}' {where}")
    clock.advance(60)
    store.run_pending()
    assert isinstance(busy.get("a"), fate)
    assert busy.find(stuck=True) == []


def test_a_corrupt_action_is_parked_and_can_be_skipped(place, store, busy, clock):
    place.sql("UPDATE fsmgen_jobs SET effect = '{' WHERE effect LIKE '%\"a\"%'")
    for _ in range(3):
        store.run_pending()
        clock.advance(20)
    assert busy.counts() == {"Open.Charging": 1, "paid": 2}
    assert "email is parked: does not load" in busy.find(stuck=True)[0].problem
    assert busy.skip("a")
    assert isinstance(busy.settle("a"), order.Paid)


@pytest.mark.parametrize("junk", ["'junk'", "x'ff00'", "CAST(x'ff' AS TEXT)", "-1"])
@pytest.mark.parametrize("table", ["instances", "jobs", "history"])
def test_junk_in_any_column_stops_no_worker_and_no_operator(sqlite, table, junk):
    """SQLite lets a column hold any type."""
    clock, owner = VirtualClock(), "serial" if table == "instances" else "instance"
    with Store(sqlite.location, clock=clock, synchronous="normal") as store:
        orders = store.machine(order, Recorder())
        columns = sqlite.sql(f"SELECT name FROM pragma_table_info('fsmgen_{table}')")
        for (column,) in columns[1:]:
            for id in (f"bad {column}", f"good {column}"):
                orders.start(id, order.start())
                orders.send(id, order.NoteEvent("x"))
                orders.send(id, order.PayEvent(5))
                clock.advance(1)
            sqlite.sql(
                f"UPDATE OR IGNORE fsmgen_{table} SET {column} = {junk} WHERE {owner} ="
                f" (SELECT serial FROM fsmgen_instances WHERE id = 'bad {column}')"
            )
            for _ in range(2):
                store.run_pending()
                clock.advance(300)
            assert isinstance(orders.get(id), order.Paid)
            assert id in [each.id for each in orders.find("Open")]
            assert main(["history", sqlite.location, f"bad {column}"]) in (0, 1)
    for options in ([], ["--json"], ["--count"], ["--state", "Open"], ["--stuck"]):
        assert main(["instances", sqlite.location, *options]) == 0
