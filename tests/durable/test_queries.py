"""Finding instances, and their history."""

import os

import pytest

from fsmgen.durable import Store
from tests.durable.machines import Recorder, machine, order


def ids(summaries):
    return "".join(each.id for each in summaries)


def test_find_by_leaf_or_parent_in_pages(place, orders):
    for id in "bcde":
        orders.start(id, order.start())
    orders.send("b", order.PayEvent(5))
    orders.send("c", order.CancelEvent())
    orders.send("d", order.PayEvent(5))
    orders.settle("d")
    assert ids(orders.find()) == "abcde"
    assert ids(orders.find(order.StateName.UNPAID)) == "ae"
    assert ids(orders.find("Open")) == "abde"
    assert ids(orders.find("Open", after="a", limit=2)) == "bd"
    assert orders.find("Expired") == []
    with pytest.raises(
        ValueError, match="no state 'Unpaid'; it has: Open, Open.Unpaid"
    ):
        orders.find("Unpaid")
    assert place.sql("SELECT id FROM fsmgen_instances WHERE state = 'paid'") == [("d",)]


def test_find_by_a_regions_state(store, actions):
    editor = machine("""
        machine Editor
        event bold
        event edit
        parallel Editing {
          state Bold { state Off { on bold -> On }; state On }
          state Text { state Clean { on edit -> Dirty }; state Dirty }
        }""")
    editors = store.machine(editor, actions)
    for id in "abc":
        editors.start(id, editor.start())
    editors.send("a", editor.BoldEvent())
    for id in "ac":
        editors.send(id, editor.EditEvent())
    assert ids(editors.find("Editing.Text.Dirty")) == "ac"
    assert ids(editors.find("Editing.Bold")) == "abc"
    assert editors.find()[0].state == "Editing.Bold.On,Editing.Text.Dirty"


def test_history_tells_how_an_instance_got_there(orders, clock):
    clock.advance(7)
    orders.send("a", order.PayEvent(5), key="hook")
    orders.send("a", order.ShipEvent())
    orders.settle("a")
    history = orders.history("a")
    assert [(r.cause, r.event, r.target, r.jobs, r.note) for r in history] == [
        ("start", None, "Open.Unpaid", (), None),
        ("outside", order.PayEvent(5), "Open.Charging", ("charge",), None),
        ("outside", order.ShipEvent(), "Open.Charging", (), "deferred"),
        ("task", order.ChargeDoneEvent("receipt-5"), "paid", ("email",), None),
        ("deferred", order.ShipEvent(), "Shipped", (), None),
    ]
    second = history[1]
    assert (second.number, second.source, second.key) == (2, "Open.Unpaid", "hook")
    assert second.time == history[0].time + 7
    assert order.from_json(history[0].data) == order.start()[0]
    assert orders.history("a", last=2) == history[-2:]


def test_pruning_by_age_and_by_count(orders, clock):
    orders.start("b", order.start())
    for number in range(4):
        clock.advance(10)
        orders.send("a", order.NoteEvent("x"), key=str(number))
    assert orders.prune("a", before=clock.now() - 25) == 2
    assert orders.prune(before=clock.now(), keep=2, keys=True) == 1
    assert [each.number for each in orders.history("a")] == [4, 5]
    assert len(orders.history("b")) == 1
    assert len(orders.send("a", order.NoteEvent("x"), key="3").context.notes) == 4
    assert len(orders.send("a", order.NoteEvent("x"), key="0").context.notes) == 5
    with pytest.raises(ValueError, match="say what to prune"):
        orders.prune()


def test_deleting_leaves_nothing_behind(place, orders):
    orders.send("a", order.PayEvent(5), key="k")
    orders.delete("a")
    for table in ("instances", "history", "keys", "jobs"):
        assert place.sql(f"SELECT * FROM fsmgen_{table}") == []


def test_a_thousand_turns_take_less_than_a_megabyte_and_pruning_frees_it(sqlite):
    chat = machine("""
        machine Chat
        context(messages: list[str] = [])
        event say(text: str)
        task answer(messages: list[str]) -> str
        state Waiting { on say -> Thinking { messages += [event.text] } }
        state Thinking {
          run answer(messages)
          on answer.done -> Waiting { messages += [event.result] }
          on answer.failed -> Waiting
        }""")

    class Assistant:
        def answer(self, messages):
            return f"{len(messages):100}"

    with Store(sqlite.location, synchronous="normal") as store:
        chats = store.machine(chat, Assistant())
        chats.start("c", chat.start())
        for turn in range(1000):
            chats.send("c", chat.SayEvent(f"{turn:100}"), key=f"{turn:36}")
            chats.settle("c")
        assert len(chats.history("c")) == 2001
    assert os.path.getsize(sqlite.location) <= 1_000_000
    with Store(sqlite.location) as store:
        store.machine(chat, Assistant()).prune(keep=10)
    assert os.path.getsize(sqlite.location) <= 400_000


def test_sending_polling_and_finding_never_scan_the_waiting_instances(
    sqlite, clock, monkeypatch
):
    """Counted in SQLite's own instructions, which a busy computer does not change."""
    import sqlite3

    instructions, connect = [], sqlite3.connect

    def counting(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_progress_handler(lambda: instructions.append(1), 1)
        return connection

    monkeypatch.setattr(sqlite3, "connect", counting)
    costs = []
    with Store(sqlite.location, clock=clock, synchronous="normal") as store:
        orders = store.machine(order, Recorder())
        for size in (10, 10, 300):
            for number in range(size):
                orders.start(id := f"{len(costs)}-{number}", order.start())
            instructions.clear()
            orders.send(id, order.PayEvent(5), key="k")
            store.run_pending()
            orders.find("Open", limit=2)
            costs.append(len(instructions))
    assert costs[2] < costs[1] * 1.1
