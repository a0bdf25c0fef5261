import asyncio
from contextlib import AsyncExitStack

import pytest

from fsmgen.runtime import AsyncRunner, MailboxFull, NotRunning
from tests.runtime.machines import (
    COUNTER,
    Recorder,
    fail,
    forever,
    in_event_loop,
    machine,
    turns,
)


@pytest.fixture
def counter():
    return machine(COUNTER)


@pytest.mark.parametrize("mailbox", [None, 1])
@pytest.mark.parametrize("how", ["send", "put"])
@pytest.mark.parametrize("size", [1, 2, 3])
@in_event_loop
async def test_a_ring_of_actors_never_deadlocks(counter, size, how, mailbox):
    total = size * 10 * 7
    done, counted = asyncio.Event(), []

    def relay(to):
        async def pass_on(count, hops):
            counted.append(count)
            await turns(hops % 3)
            if hops:
                await getattr(ring[to], how)(counter.AddEvent(hops - 1))
            elif len(counted) == total:
                done.set()

        return Recorder(counted=pass_on)

    async with AsyncExitStack() as stack:
        ring = [
            await stack.enter_async_context(
                AsyncRunner(
                    counter, relay((n + 1) % size), counter.start(), mailbox=mailbox
                )
            )
            for n in range(size)
        ]
        await asyncio.gather(*(actor.send(counter.AddEvent(6)) for actor in ring * 10))
        await done.wait()
        assert [(await actor.settled()).context.count for actor in ring] == [70] * size


@in_event_loop
async def test_a_long_line_of_actors_does_not_overflow_the_stack(counter):
    actions = Recorder(
        counted=lambda count, hops: hops
        and line[hops - 1].send(counter.AddEvent(hops - 1))
    )
    async with AsyncExitStack() as stack:
        line = [
            await stack.enter_async_context(
                AsyncRunner(counter, actions, counter.start())
            )
            for _ in range(1200)
        ]
        await line[-1].send(counter.AddEvent(1199))
    assert {actor.state.context.count for actor in line} == {1}


@in_event_loop
async def test_an_action_gets_another_actors_answer(counter, door):
    answers = []

    async def creak():
        answers.append(await other.send(counter.AddEvent(0)))

    async with (
        AsyncRunner(counter, Recorder(), counter.start()) as other,
        AsyncRunner(door, Recorder(creak=creak), door.start()) as runner,
    ):
        await runner.send(door.OpenEvent())
    assert [answer.context.count for answer in answers] == [1]


@in_event_loop
async def test_cancelling_a_task_spares_the_actions_of_what_it_sent(shop, door):
    gate, finished = asyncio.Event(), []

    async def creak():
        finished.append(await gate.wait())

    actions = Recorder(charge=lambda amount: other.send(door.OpenEvent()))
    async with (
        AsyncRunner(door, Recorder(creak=creak), door.start()) as other,
        AsyncRunner(shop, actions, shop.start().order(5)) as runner,
    ):
        await runner.send(shop.PayEvent())
        await turns()
        await runner.send(shop.AbortEvent())
        await runner.settled()
        gate.set()
        await other.settled()
    assert finished == [True]


@in_event_loop
async def test_a_full_mailbox_holds_senders_back(counter):
    gate = asyncio.Event()
    actions = Recorder(counted=lambda *_: gate.wait())
    async with AsyncRunner(counter, actions, counter.start(), mailbox=2) as runner:
        accepted = []

        async def produce():
            for number in range(6):
                await runner.put(counter.AddEvent(number))
                accepted.append(number)

        producer = asyncio.create_task(produce())
        await turns(20)
        assert accepted == [0, 1, 2]
        with pytest.raises(MailboxFull):
            runner.post(counter.AddEvent(98))
        with pytest.raises(TimeoutError):
            await asyncio.wait_for(runner.send(counter.AddEvent(99)), 0.001)
        gate.set()
        await producer
        await runner.settled()
    assert [hops for _, _, hops in actions.calls] == list(range(6))


@in_event_loop
async def test_stopping_frees_senders_that_wait_for_room(counter):
    actions = Recorder(counted=forever)
    async with AsyncRunner(counter, actions, counter.start(), mailbox=1) as runner:
        senders = [
            asyncio.create_task(runner.send(counter.AddEvent(0))) for _ in range(4)
        ]
        await turns()
    ends = await asyncio.gather(*senders, return_exceptions=True)
    assert list(map(type, ends)) == [NotRunning] * 4


def test_a_mailbox_needs_room(counter):
    with pytest.raises(ValueError, match="at least 1"):
        AsyncRunner(counter, Recorder(), counter.start(), mailbox=0)


def with_child(shop, child_actions):
    async def charge(amount):
        async with AsyncRunner(
            shop, child_actions, shop.start().order(amount)
        ) as child:
            await child.send(shop.PayEvent())
            return (await child.finished()).receipt

    return AsyncRunner(shop, Recorder(charge=charge), shop.start().order(5))


@in_event_loop
async def test_a_task_returns_its_childs_result(shop):
    async with with_child(shop, Recorder(charge=lambda amount: amount * 2)) as parent:
        await parent.send(shop.PayEvent())
        assert (await parent.finished()).receipt == 10


@in_event_loop
async def test_a_childs_failure_is_the_tasks_failure(shop):
    async with with_child(
        shop, Recorder(charge=lambda amount: 1, thank=fail)
    ) as parent:
        await parent.send(shop.PayEvent())
        declined = await parent.settled()
    assert declined.error == "ActionFailed"
    assert "thank" in declined.message


@in_event_loop
async def test_leaving_the_state_stops_the_child_and_its_tasks(shop):
    child_actions = Recorder(charge=forever)
    async with with_child(shop, child_actions) as parent:
        await parent.send(shop.PayEvent())
        await turns()
        assert "charge" in child_actions.names
        await parent.send(shop.AbortEvent())
        await parent.settled()
        assert asyncio.all_tasks() == {asyncio.current_task()}


@pytest.mark.parametrize("sender", ["bill", "charge"], ids=["action", "task"])
@pytest.mark.parametrize("opened_in_action", [True, False])
@in_event_loop
async def test_a_runner_that_an_action_waits_for_may_send_back(
    counter, shop, sender, opened_in_action
):
    async def report(amount):
        await boss.send(counter.AddEvent(0))
        return amount

    actions = Recorder(**{"charge": lambda amount: amount, sender: report})
    worker = AsyncRunner(shop, actions, shop.start())

    async def delegate(count, hops):
        if hops:
            async with worker if opened_in_action else AsyncExitStack():
                worker.post(shop.OrderEvent(1))
                worker.post(shop.PayEvent())
                if opened_in_action:
                    await turns(9)
                await worker.finished()

    boss = AsyncRunner(counter, Recorder(counted=delegate), counter.start())
    async with boss, AsyncExitStack() if opened_in_action else worker:
        await boss.send(counter.AddEvent(1))
        assert (await boss.settled()).context.count == 2


@in_event_loop
async def test_a_cancelled_exit_still_outlasts_the_tasks(shop):
    async def slow_to_stop(amount):
        try:
            await forever()
        finally:
            owner.cancel()
            await forever()

    async def own():
        actions = Recorder(charge=slow_to_stop)
        async with AsyncRunner(shop, actions, shop.start()) as runner:
            await runner.send(shop.OrderEvent(1))
            await runner.send(shop.PayEvent())
            await turns(3)

    owner = asyncio.create_task(own())
    await asyncio.wait([owner])
    assert owner.cancelled() and asyncio.all_tasks() == {asyncio.current_task()}
