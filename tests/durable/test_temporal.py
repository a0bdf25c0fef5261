"""Machines on a real Temporal server."""

import asyncio
import functools
import os
import subprocess
import sys
import uuid
from pathlib import Path

import pytest
from temporalio.client import Client
from temporalio.worker import Replayer

from fsmgen.durable import (
    DuplicateInstance,
    InstanceError,
    NewerVersion,
    Retries,
    UnknownInstance,
)
from fsmgen.durable.temporal import TemporalStore
from fsmgen.durable.temporal.workflow import InstanceWorkflow
from fsmgen.runtime import Refused, current
from tests.compatibility.reviews import changed
from tests.durable.machines import CHAT, COUNTER, Recorder, fail, machine, order
from tests.durable.releases import FIRST, THIRD

ADDRESS = os.environ.get("FSMGEN_TEST_TEMPORAL_ADDRESS")
pytestmark = pytest.mark.skipif(
    not ADDRESS, reason="no Temporal server: set FSMGEN_TEST_TEMPORAL_ADDRESS"
)

BUSY = """
machine Busy
context(count: int = 0)
event add
event stop
task wait() -> int
state Working {
  run wait()
  after 1d -> Idle
  on add { count += 1 }
  on stop -> Idle
  on wait.done, wait.failed -> Idle
}
state Idle { on add { count += 1 // (count - count) } }
"""


def on_temporal(test):
    """Runs an async test, giving it a way to open stores that share a name of its own."""

    async def run():
        client, name = await Client.connect(ADDRESS), uuid.uuid4().hex
        retries = Retries(attempts=2, first=0)
        await test(functools.partial(TemporalStore, client, name=name, retries=retries))

    return lambda: asyncio.run(run())


async def eventually(condition):
    async with asyncio.timeout(120):
        while not await condition():
            await asyncio.sleep(0.1)


async def is_in(instances, id, name):
    return (await instances.get(id)).NAME == name


async def replay(store, instances, id):
    """Replays each run of an instance, newest first. Returns their number."""
    runs, run_id = 0, None
    while run_id != "":
        handle = store.client.get_workflow_handle(
            instances.workflow_id(id), run_id=run_id
        )
        history = await handle.fetch_history()
        await Replayer(workflows=[InstanceWorkflow]).replay_workflow(history)
        started = history.events[0].workflow_execution_started_event_attributes
        runs, run_id = runs + 1, started.continued_execution_run_id
    return runs


@on_temporal
async def test_an_order_runs_to_its_end(connect):
    store, actions = connect(), Recorder()
    orders = store.machine(order, actions, strict=True)
    assert await orders.start("a", order.start()) == order.start()[0]
    # With no cache, every workflow task replays the history.
    async with store.worker(max_cached_workflows=0):
        with pytest.raises(Refused, match="only if event.amount > 0"):
            await orders.send("a", order.PayEvent(0), key="hook")
        for _ in range(2):
            await orders.send("a", order.NoteEvent("né \0 '"), key="hook")
        assert isinstance(await orders.send("a", order.PayEvent(5)), order.Charging)
        await orders.send("a", order.ShipEvent(), key="last")
        shipped = await orders.settle("a")
        assert shipped == order.Shipped(order.Context(["né \0 '"]))
        await store.client.get_workflow_handle(orders.workflow_id("a")).result()

        assert await orders.send("a", order.ShipEvent(), key="last") == shipped
        with pytest.raises(Refused, match="Shipped does not handle cancel"):
            await orders.send("a", order.CancelEvent())
        with pytest.raises(DuplicateInstance):
            await orders.start("a", order.start())
        for call in orders.get("b"), orders.send("b", order.CancelEvent()):
            with pytest.raises(UnknownInstance):
                await call
    assert actions.calls == [("email", "né \0 '"), ("charge", 5), ("email", "paid")]


@on_temporal
async def test_a_failing_action_is_parked_and_holds_up_the_next(connect):
    store, actions = connect(), Recorder(email=fail, charge=fail)
    orders = store.machine(order, actions)
    async with store.worker():
        await orders.start("a", order.start())
        for event in order.NoteEvent("one"), order.NoteEvent("two"), order.PayEvent(1):
            await orders.send("a", event)
        await orders.settle("a")
        parked, *behind = await orders.pending("a")
        assert (parked.status, parked.attempts) == ("parked", 2)
        assert parked.error == "ConnectionError: the line is down"
        assert [each.status for each in behind] == ["blocked", "blocked"]

        assert await orders.skip("a")
        await orders.settle("a")
        del actions.behave["email"]
        assert await orders.retry("a") == 1
        assert isinstance(await orders.settle("a"), order.Unpaid)
    said = [each[1] for each in actions.calls]
    assert said == ["one", "one", "two", "two", "two", 1, "ConnectionError"]
    assert len(set(actions.keys)) == 4


@on_temporal
async def test_a_timer_that_ran_out_with_no_worker_precedes_an_event(connect):
    loan = machine(changed(FIRST, "3d", "200ms"))
    store = connect()
    loans = store.machine(loan, Recorder())
    await loans.start("late", loan.start(cents=1))
    await asyncio.sleep(0.3)
    async with store.worker():
        assert isinstance(
            await loans.send("late", loan.ApproveEvent("Ann")), loan.Lapsed
        )
        await loans.start("idle", loan.start(cents=1))
        await eventually(lambda: is_in(loans, "idle", "Lapsed"))


@on_temporal
async def test_a_killed_worker_is_replaced_midway(connect):
    store, actions = connect(lease=3), Recorder()
    orders = store.machine(order, actions)
    command = [
        sys.executable,
        "-m",
        "tests.durable.temporal_worker",
        ADDRESS,
        store.name,
    ]
    root = Path(__file__).parents[2]
    with subprocess.Popen(
        command, cwd=root, stdout=subprocess.PIPE, text=True
    ) as first:
        try:
            await orders.start("a", order.start())
            await orders.send("a", order.NoteEvent("hello"), key="hook")
            await orders.send("a", order.PayEvent(5))
            await orders.send("a", order.ShipEvent())
            said, key = (first.stdout.readline().strip() for _ in range(2))
        finally:
            first.kill()
    async with store.worker():
        await orders.send("a", order.NoteEvent("hello"), key="hook")
        assert await orders.settle("a") == order.Shipped(order.Context(["hello"]))
    assert said == "hello"
    assert actions.calls == [("charge", 5), ("email", "paid")]
    assert actions.keys[0] == key


@on_temporal
async def test_a_deploy_upgrades_running_workflows(connect):
    v1, v3 = machine(FIRST), machine(THIRD)
    before, after, actions = connect(), connect(), Recorder(pay_out=lambda *_: "sent")
    old, new = before.machine(v1, actions), after.machine(v3, actions)
    async with before.worker():
        await old.start("a", v1.start(cents=5))
        await old.send("a", v1.CommentEvent("fine"))
        await new.start("newer", v3.start(cents=1, currency="USD"))
        with pytest.raises(NewerVersion):
            await new.send("newer", v3.ApproveEvent("Ann"))
    async with after.worker():
        with pytest.raises(NewerVersion):
            await old.send("a", v1.ApproveEvent("Bob"))
        await new.send("a", v3.ApproveEvent("Ann"))
        assert await new.settle("a") == v3.Paid(v3.Context(5, "EUR"))
        assert isinstance(await new.get("newer"), v3.InReview)
        with pytest.raises(NewerVersion):
            await old.get("a")
    calls = [("notify", "Ann"), ("notify", "fine"), ("pay_out", 5, "EUR")]
    assert sorted(actions.calls) == calls


@on_temporal
async def test_racing_senders_and_their_actions_keep_one_order(connect):
    counter, store, actions = machine(COUNTER), connect(), Recorder()
    counters = store.machine(counter, actions)
    async with store.worker():
        await counters.start("a", counter.start())
        sends = (
            counters.send("a", counter.AddEvent("x"), key=str(n // 2))
            for n in range(40)
        )
        await asyncio.gather(*sends)
        assert (await counters.settle("a")).context.count == 20
    assert [each[1] for each in actions.calls] == list(range(1, 21))
    assert await replay(store, counters, "a") == 1


class Waiter:
    def __init__(self):
        self.keys = []
        self.running = 0

    async def wait(self):
        assert self.running == 0
        self.keys.append(current().key)
        self.running += 1
        try:
            await asyncio.Event().wait()
        finally:
            self.running -= 1

    async def is_running(self, count):
        return self.running == count


@on_temporal
async def test_an_instance_outlives_the_limit_of_2000_updates(connect):
    busy, store, actions = machine(BUSY), connect(lease=12), Waiter()
    instances = store.machine(busy, actions)

    async def send_all(numbers):
        for number in numbers:
            await instances.send("a", busy.AddEvent(), key=str(number))

    async with store.worker():
        await instances.start("a", busy.start())
        await asyncio.gather(*(send_all(range(n, 2100, 7)) for n in range(7)))
        await send_all([0])
        assert await instances.get("a") == busy.Working(busy.Context(2100))
        await eventually(lambda: actions.is_running(1))
        assert actions.keys == [actions.keys[0]] * 2

        await instances.send("a", busy.StopEvent())
        await eventually(lambda: actions.is_running(0))
        with pytest.raises(InstanceError, match="raised ZeroDivisionError"):
            await instances.send("a", busy.AddEvent())
    assert await replay(store, instances, "a") == 2


@on_temporal
async def test_what_temporal_could_not_carry_is_refused(connect):
    chat, store, actions = machine(CHAT), connect(), Recorder()
    chats = store.machine(chat, actions)
    async with store.worker():
        await chats.start("a", chat.start())
        with pytest.raises(ValueError, match="may take 250,000"):
            await chats.send("a", chat.SayEvent("x" * 300_000))
        for _ in range(4):
            await chats.send("a", chat.SayEvent("x" * 100_000))
            await chats.settle("a")
        with pytest.raises(InstanceError, match="would pass 900,000 bytes"):
            await chats.send("a", chat.SayEvent("x" * 100_000))
        for _ in range(4):
            await chats.send("a", chat.SayEvent("x"))
            state = await chats.settle("a")
    assert len(state.context.messages) == len(actions.calls) == 8
    assert await replay(store, chats, "a") > 1


@on_temporal
async def test_a_send_with_no_worker_can_time_out_and_a_terminated_one_fails(connect):
    store = connect()
    orders = store.machine(order, Recorder())
    await orders.start("a", order.start())
    with pytest.raises(TimeoutError):
        async with asyncio.timeout(0.2):
            await orders.send("a", order.CancelEvent())
    await store.client.get_workflow_handle(orders.workflow_id("a")).terminate()
    with pytest.raises(InstanceError, match="ended as terminated"):
        await orders.send("a", order.CancelEvent())
