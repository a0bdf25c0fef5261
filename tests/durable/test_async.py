"""What is particular to `AsyncStore`."""

import asyncio
import functools
import threading

import pytest

from fsmgen.durable import AsyncStore, Retries, UnknownInstance
from fsmgen.runtime import current
from tests.durable.machines import Recorder, fail, machine, order


def with_store(test):
    """Runs `test(store, clock)` on an event loop, which must be empty afterwards."""

    async def run(place, clock):
        retries = Retries(attempts=1)
        async with AsyncStore(place.location, clock=clock, retries=retries) as store:
            await asyncio.wait_for(test(store, clock), 60)
        assert asyncio.all_tasks() == {asyncio.current_task()}

    @functools.wraps(test)
    def plain(place, clock):
        asyncio.run(run(place, clock))

    del plain.__wrapped__
    return plain


class Hanging(Recorder):
    """Its charge ends only by cancellation."""

    def __init__(self):
        super().__init__(charge=self.hang)
        self.begun, self.cancelled = asyncio.Event(), asyncio.Event()

    async def hang(self, amount):
        self.begun.set()
        try:
            await asyncio.Future()
        finally:
            self.cancelled.set()


async def charging(store, actions, **options):
    orders = store.machine(order, actions, **options)
    await orders.start("a", order.start())
    await orders.send("a", order.PayEvent(5))
    return orders


@with_store
async def test_plain_and_async_actions_and_listeners_run_on_the_loop(store, clock):
    threads = []

    async def charge(amount):
        await asyncio.sleep(0)
        return current().id

    def note_thread(_):
        threads.append(threading.current_thread())

    actions = Recorder(charge=charge, email=note_thread)
    orders = await charging(store, actions, listeners=[note_thread])
    assert (await orders.settle("a")).receipt == "a"
    assert threads == [threading.current_thread()] * 4
    with pytest.raises(UnknownInstance):
        await orders.settle("b")


@with_store
async def test_the_operators_methods(store, clock):
    orders = await charging(store, Recorder(email=fail))
    assert await store.run_pending() == 2
    assert [each.id for each in await orders.find("Open", stuck=True)] == ["a"]
    assert await orders.retry("a") == 1
    await orders.settle("a")
    assert await orders.skip("a")
    assert await orders.pending("a") == []
    assert await orders.prune(keep=1) == 2
    assert [each.target for each in await orders.history("a")] == ["paid"]
    assert (await store.upgrade())["Order"].current == 1
    await orders.delete("a")
    assert await orders.counts() == {}


@with_store
async def test_concurrent_sends_all_count(store, clock):
    orders = await charging(store, Recorder())
    texts = [str(number) for number in range(30)]
    await asyncio.gather(*(orders.send("a", order.NoteEvent(t)) for t in texts))
    assert sorted((await orders.get("a")).context.notes) == sorted(texts)


@with_store
async def test_leaving_a_state_cancels_its_task(store, clock):
    orders = await charging(store, actions := Hanging())
    settling = asyncio.create_task(orders.settle("a"))
    await actions.begun.wait()
    await orders.send("a", order.CancelEvent())
    assert isinstance(await settling, order.Cancelled)
    assert actions.cancelled.is_set()
    assert actions.calls == [("charge", 5), ("email", "cancelled")]


@with_store
async def test_a_timeout_cancels_a_running_task(store, clock):
    orders = await charging(store, actions := Hanging())
    settling = asyncio.create_task(orders.settle("a"))
    await actions.begun.wait()
    clock.advance(300)
    assert isinstance(await settling, order.Unpaid)
    assert actions.calls == [("charge", 5)]


def test_another_process_can_cancel_a_task(place, reopen, clock):
    async def main():
        async with AsyncStore(place.location, clock=clock, lease=0.1) as store:
            await charging(store, actions := Hanging())
            async with store.worker():
                await actions.begun.wait()
                reopen().machine(order, None).send("a", order.CancelEvent())
                await asyncio.wait_for(actions.cancelled.wait(), 60)
                return actions.calls[0]

    assert asyncio.run(main()) == ("charge", 5)


@with_store
async def test_a_cancelled_settle_hands_its_task_back(store, clock):
    orders = await charging(store, actions := Hanging())
    settling = asyncio.create_task(orders.settle("a"))
    await actions.begun.wait()
    settling.cancel()
    with pytest.raises(asyncio.CancelledError):
        await settling
    assert isinstance(await store.machine(order, Recorder()).settle("a"), order.Paid)


@with_store
async def test_a_stopping_worker_finishes_short_jobs_and_hands_back_long_ones(
    store, clock
):
    actions, emailing = Hanging(), asyncio.Event()
    actions.behave["email"] = lambda text: emailing.set() or asyncio.sleep(0.01)
    async with store.worker(grace=0.5):
        orders = await charging(store, actions)
        await actions.begun.wait()
        await orders.send("a", order.NoteEvent("x"))
        await emailing.wait()
    [job] = await orders.pending("a")
    assert (job.name, job.status, job.attempts) == ("charge", "ready", 0)


@with_store
async def test_a_task_that_is_cancelled_from_within_has_failed(store, clock):
    async def charge(amount):
        raise asyncio.CancelledError

    orders = await charging(store, actions := Recorder(charge=charge))
    await orders.settle("a")
    assert actions.calls[-1] == ("email", "CancelledError")


@with_store
async def test_the_tasks_of_parallel_regions_run_side_by_side(store, clock):
    both = machine("""
        machine Both
        task meet() -> int
        parallel Working {
          state A { state A1 { run meet() as a; on a.done, a.failed -> A2 }; final state A2 }
          state B { state B1 { run meet() as b; on b.done, b.failed -> B2 }; final state B2 }
          finished -> Done
        }
        final state Done""")
    instances = store.machine(both, Recorder(meet=asyncio.Barrier(2).wait))
    await instances.start("x", both.start())
    assert isinstance(await instances.settle("x"), both.Done)
