"""Starting, sending and timers."""

import math
from datetime import UTC, datetime, timedelta, timezone
from decimal import Decimal

import pydantic
import pytest

from fsmgen.durable import DuplicateInstance, StoreError, UnknownInstance
from fsmgen.runtime import Refused, Runaway
from tests.durable.machines import ORDER, machine, order


class Address(pydantic.BaseModel):
    city: str


def test_a_step_is_there_for_the_next_process(orders, reopen, actions):
    state = orders.send("a", order.PayEvent(5))
    assert state == order.Charging(5, order.Context())
    assert actions.calls == []
    assert reopen().machine(order, actions).get("a") == state


def test_unknown_and_duplicate_ids_have_their_own_errors(orders):
    for call in (
        orders.get,
        orders.settle,
        orders.history,
        orders.retry,
        orders.delete,
    ):
        with pytest.raises(UnknownInstance, match="Order 'b' does not exist"):
            call("b")
    with pytest.raises(UnknownInstance):
        orders.send("b", order.CancelEvent())
    orders.send("a", order.CancelEvent())
    with pytest.raises(DuplicateInstance, match="Order 'a'"):
        orders.start("a", order.start())
    assert isinstance(orders.get("a"), order.Cancelled)


@pytest.mark.parametrize("text", ["'; DROP TABLE fsmgen_jobs; --", "%s ?", "é😀" * 127])
def test_any_text_is_an_id_a_key_or_data(orders, text):
    orders.start(text, order.start())
    orders.send(text, order.NoteEvent(f"{text}\0"), key=text)
    assert orders.settle(text).context.notes == [f"{text}\0"]
    assert orders.history(text)[-1].key == text


@pytest.mark.parametrize("name", ["", "a\0", "a" * 256, 17])
def test_ids_and_keys_that_a_database_could_not_hold_are_refused(orders, name):
    with pytest.raises((ValueError, TypeError), match="an id"):
        orders.start(name, order.start())
    with pytest.raises((ValueError, TypeError), match="a key"):
        orders.send("a", order.CancelEvent(), key=name)


def test_another_machines_values_are_refused(store, orders, actions):
    namesake = machine(ORDER + "\n")
    with pytest.raises(TypeError, match="an event of Order"):
        orders.send("a", namesake.CancelEvent())
    with pytest.raises(TypeError, match="a state of Order"):
        orders.start("b", namesake.start())
    with pytest.raises(StoreError, match="another machine named Order"):
        store.machine(namesake, actions)


def test_a_repeated_key_changes_nothing_even_after_pruning(orders, actions):
    first = orders.send("a", order.NoteEvent("x"), key="hook-1")
    orders.prune(keep=0)
    assert orders.send("a", order.NoteEvent("x"), key="hook-1") == first
    orders.settle("a")
    assert actions.calls == [("email", "x")]
    assert orders.history("a") == []


def test_a_key_belongs_to_one_instance(orders):
    orders.start("b", order.start())
    for id in "ab":
        assert orders.send(id, order.NoteEvent("x"), key="k").context.notes == ["x"]


def test_an_ignored_event_is_recorded_with_the_reason(orders):
    assert isinstance(orders.send("a", order.PayEvent(0)), order.Unpaid)
    note = orders.history("a")[-1].note
    assert note == "ignored: Open.Unpaid takes pay only if event.amount > 0"


def test_a_refused_event_does_not_use_up_its_key(store, orders, actions):
    strict = store.machine(order, actions, strict=True)
    with pytest.raises(Refused, match="does not handle ship"):
        strict.send("a", order.ShipEvent(), key="k")
    strict.send("a", order.PayEvent(5))
    strict.settle("a")
    assert isinstance(strict.send("a", order.ShipEvent(), key="k"), order.Shipped)


def test_a_deadline_outlives_its_process_and_fires_once(orders, reopen, clock, actions):
    clock.advance(3599)
    later = reopen()
    restored = later.machine(order, actions)
    assert later.run_pending() == 0
    clock.advance(timedelta(days=3))
    assert later.run_pending() == 2
    assert later.run_pending() == 0
    assert isinstance(restored.get("a"), order.Expired)
    assert actions.calls == [("email", "expired")]


def test_an_overdue_timer_beats_a_later_event(store, orders, clock, actions):
    clock.advance(3600)
    with pytest.raises(Refused):
        store.machine(order, actions, strict=True).send("a", order.PayEvent(5))
    assert isinstance(orders.get("a"), order.Expired)


def test_leaving_a_state_withdraws_its_timer(store, orders, clock):
    orders.send("a", order.PayEvent(5))
    paid = orders.settle("a")
    clock.advance(timedelta(days=1))
    assert store.run_pending() == 0
    assert orders.get("a") == paid


def test_a_bare_state_gets_its_timers(orders, clock):
    orders.start("b", order.Unpaid(order.Context()))
    clock.advance(3600)
    assert isinstance(orders.settle("b"), order.Expired)


def test_a_deferred_event_waits_in_the_database(orders, reopen, actions):
    orders.send("a", order.PayEvent(5))
    orders.send("a", order.ShipEvent())
    assert isinstance(reopen().machine(order, actions).settle("a"), order.Shipped)


def test_an_approval_that_is_late_repeated_or_misdirected_is_refused(
    store, clock, actions
):
    gate = machine("""
        machine Gate
        event ask(request: str)
        event approve(request: str)
        action act(request: str)
        state Idle { on ask -> Waiting(event.request) }
        state Waiting(request: str) {
          after 3d -> Idle
          on approve if event.request == request -> Idle { act(request) }
        }""")
    gates = store.machine(gate, actions, strict=True)
    gates.start("g", gate.start())
    gates.send("g", gate.AskEvent("r1"))
    clock.advance(timedelta(days=3))
    with pytest.raises(Refused):
        gates.send("g", gate.ApproveEvent("r1"))
    gates.send("g", gate.AskEvent("r2"))
    with pytest.raises(Refused):
        gates.send("g", gate.ApproveEvent("r1"))
    gates.send("g", gate.ApproveEvent("r2"))
    with pytest.raises(Refused):
        gates.send("g", gate.ApproveEvent("r2"))
    gates.settle("g")
    assert actions.calls == [("act", "r2")]


VALUES = """
machine Values
from datetime import datetime
from decimal import Decimal
from tests.durable.test_steps import Address
enum Carrier { UPS, DHL }
event put(carrier: Carrier, price: Decimal, at: datetime, to: Address)
event scale(factor: float)
event divide(by: int)
context(size: float = 10.0)
state Empty {
  on put -> Full(event.carrier, event.price, event.at, event.to)
  on scale { size *= event.factor }
  on divide { size /= event.by }
  after 1s { size *= 1e308 }
}
state Full(carrier: Carrier, price: Decimal, at: datetime, to: Address)
"""


@pytest.fixture
def values(store, actions):
    module = machine(VALUES)
    instances = store.machine(module, actions)
    instances.start("v", module.start())
    return module, instances


def test_rich_data_comes_back_exactly(values):
    module, instances = values
    at = datetime(2030, 1, 2, 3, 4, 5, 6, timezone(timedelta(hours=2)))
    to = module.Address(city="Köln")
    event = module.PutEvent(module.Carrier.DHL, Decimal("1.10"), at, to)
    instances.send("v", event)
    state = instances.get("v")
    assert state.carrier is module.Carrier.DHL and state.to == to
    assert (str(state.price), state.at.isoformat()) == ("1.10", at.isoformat())
    assert instances.history("v")[-1].event == event


def test_a_step_that_cannot_be_stored_leaves_no_trace(values):
    module, instances = values
    with pytest.raises(ValueError, match="ScaleEvent.factor"):
        instances.send("v", module.ScaleEvent(math.nan), key="k")
    with pytest.raises(ValueError, match="context.size"):
        instances.send("v", module.ScaleEvent(1e308), key="k")
    with pytest.raises(ZeroDivisionError):
        instances.send("v", module.DivideEvent(0), key="k")
    with pytest.raises(ValueError, match="context.size"):
        instances.start("w", module.start(size=math.inf))
    assert [each.steps for each in instances.find()] == [1]
    assert instances.send("v", module.DivideEvent(2), key="k").context.size == 5


def test_a_timer_whose_step_fails_is_shown_and_kept(store, values, clock):
    module, instances = values
    clock.advance(1)
    store.run_pending()
    [stuck] = instances.find(stuck=True)
    assert stuck.problem == "the spec raised on Empty.timeout"
    assert "context.size" in instances.history("v")[-1].note
    assert store.run_pending() == 0
    assert instances.send("v", module.DivideEvent(10)).context.size == 1e308
    assert instances.find(stuck=True) == []


def test_a_delayed_send_and_a_dated_timer_are_kept(store, clock, actions):
    alarm = machine("""
        machine Alarm
        from datetime import datetime
        context(until: datetime)
        event ring
        state Set { entry { send ring() after 10s }; on ring -> Ringing }
        state Ringing { after (until) -> Off }
        final state Off""")
    alarms = store.machine(alarm, actions)
    alarms.start("x", alarm.start(until=datetime.fromtimestamp(clock.now() + 50, UTC)))
    seen = []
    for seconds in (9, 1, 39, 1):
        clock.advance(seconds)
        seen.append(alarms.settle("x").NAME)
    assert seen == ["Set", "Ringing", "Ringing", "Off"]


def test_an_endless_chain_of_sends_holds_up_nobody(
    store, orders, clock, actions, monkeypatch
):
    monkeypatch.setattr("fsmgen.durable.dispatch.MAX_STEPS", 300)
    spin = machine("""
        machine Spin
        event again
        event stop
        state Spinning { entry { send again() }; on again -> Spinning; on stop -> Done }
        final state Done""")
    spins = store.machine(spin, actions)
    spins.start("s", spin.start())
    clock.advance(3600)
    with pytest.raises(Runaway):
        store.run_pending()
    assert isinstance(orders.get("a"), order.Expired)
    assert isinstance(spins.send("s", spin.StopEvent()), spin.Done)


def test_listeners_hear_of_committed_steps(store, reopen, actions):
    other, heard = reopen().machine(order, actions), []

    def listen(step):
        heard.append((step.cause, step.machine, other.get(step.id) == step.target))
        raise RuntimeError("a listener's fault is its own")

    orders = store.machine(order, actions, listeners=[listen])
    orders.start("a", order.start())
    orders.send("a", order.PayEvent(5))
    orders.settle("a")
    assert heard == [(cause, order, True) for cause in ("start", "outside", "task")]
