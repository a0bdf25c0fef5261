import asyncio
from datetime import UTC, datetime, timedelta

import pytest

from fsmgen.runtime import (
    ActionFailed,
    AsyncRunner,
    NotRunning,
    Refused,
    RunnerError,
    StepFailed,
    current,
)
from tests.runtime.machines import (
    DEADLINE,
    Recorder,
    fail,
    forever,
    in_event_loop,
    machine,
    turns,
)


@in_event_loop
async def test_plain_and_async_actions_run_in_order(door, options):
    async def creak():
        await turns()
        actions.calls.append(("creaked",))

    actions = Recorder(creak=creak)
    async with AsyncRunner(door, actions, door.start(), **options) as runner:
        events = [door.OpenEvent(), door.CloseEvent()] * 200
        states = await asyncio.gather(*map(runner.send, events))
    assert [type(state) for state in states] == [door.Open, door.Shut] * 200
    assert actions.names == ["creak", "creaked", "light", "light"] * 200


@in_event_loop
async def test_each_sender_gets_its_own_error(door, options):
    async def creak():
        await turns()
        fail()

    actions = Recorder(creak=creak)
    async with AsyncRunner(
        door, actions, door.start(), strict=True, **options
    ) as runner:
        events = [door.OpenEvent(), door.OpenEvent(), door.CloseEvent()]
        events += [door.DivideEvent(0), "open", door.DivideEvent(1)]
        ends = await asyncio.gather(*map(runner.send, events), return_exceptions=True)
        with pytest.raises(Refused):
            await runner.send(door.CloseEvent())
        await runner.settled()
    expected = [
        ActionFailed,
        Refused,
        door.Shut,
        ZeroDivisionError,
        TypeError,
        door.Shut,
    ]
    assert list(map(type, ends)) == expected
    assert actions.names == ["creak", "light", "light"]


@in_event_loop
async def test_an_actions_own_send_waits_for_the_steps_other_effects(door, options):
    actions = Recorder(creak=lambda: runner.send(door.CloseEvent()))
    async with AsyncRunner(door, actions, door.start(), **options) as runner:
        await runner.send(door.OpenEvent())
        assert isinstance(await runner.settled(), door.Shut)
    assert actions.calls == [("creak",), ("light", True), ("light", False)]


@in_event_loop
async def test_an_action_cannot_wait_for_its_own_runner(door):
    actions = Recorder(creak=lambda: runner.settled())
    async with AsyncRunner(door, actions, door.start()) as runner:
        with pytest.raises(ActionFailed) as failed:
            await runner.send(door.OpenEvent())
    assert "its own runner" in str(failed.value.__cause__)


@in_event_loop
async def test_the_callers_timeout_ends_a_slow_action_and_nothing_else(door, options):
    actions = Recorder(creak=forever)
    async with AsyncRunner(door, actions, door.start(), **options) as runner:
        with pytest.raises(TimeoutError):
            async with asyncio.timeout(0.001):
                await runner.send(door.OpenEvent())
        assert isinstance(await runner.send(door.CloseEvent()), door.Shut)
    assert actions.calls == [("creak",), ("light", True), ("light", False)]


@pytest.mark.parametrize("delay", range(6))
@in_event_loop
async def test_a_sender_may_be_cancelled_at_any_moment(door, delay):
    actions = Recorder(creak=lambda: turns(2))
    async with AsyncRunner(door, actions, door.start()) as runner:
        first = asyncio.create_task(runner.send(door.OpenEvent()))
        second = asyncio.create_task(runner.send(door.CloseEvent()))
        await turns(1 + delay)
        second.cancel()
        await first
        await asyncio.wait([second])
        assert isinstance(await runner.settled(), door.Shut)
    assert actions.names == ["creak", "light", "light"]


@in_event_loop
async def test_a_cancelled_future_inside_an_action_or_task_is_its_failure(shop):
    def cancelled(*_):
        future = asyncio.get_running_loop().create_future()
        future.cancel()
        return future

    actions = Recorder(greet=cancelled, charge=cancelled)
    async with AsyncRunner(shop, actions, shop.start()) as runner:
        with pytest.raises(ActionFailed, match="greet raised CancelledError"):
            await runner.send(shop.OrderEvent(5))
        await runner.send(shop.PayEvent())
        assert (await runner.settled()).error == "CancelledError"


@in_event_loop
async def test_real_timers_fire_by_themselves():
    deadline = machine(DEADLINE)
    due = datetime.now(UTC) + timedelta(milliseconds=20)
    async with AsyncRunner(deadline, Recorder(), deadline.start(due=due)) as runner:
        assert isinstance(await runner.finished(), deadline.Late)
    assert datetime.now(UTC) >= due


@in_event_loop
async def test_a_virtual_hour_passes_at_once(clockwork, clock):
    start = clockwork.start().beat()
    async with AsyncRunner(clockwork, Recorder(), start, clock=clock) as runner:
        assert asyncio.all_tasks() == {asyncio.current_task()}
        clock.advance(timedelta(hours=1))
        assert (await runner.settled()).context.count == 3600


@in_event_loop
async def test_a_timer_that_came_due_during_an_action_beats_a_later_event(shop, clock):
    gate = asyncio.Event()
    actions = Recorder(greet=gate.wait)
    async with AsyncRunner(shop, actions, shop.start(), clock=clock) as runner:
        runner.post(shop.OrderEvent(5))
        await turns()
        clock.advance(3600)
        gate.set()
        assert isinstance(await runner.send(shop.PayEvent()), shop.Expired)


@in_event_loop
async def test_a_waiter_hears_of_a_halt_that_has_no_effects(clockwork):
    async with AsyncRunner(clockwork, Recorder(), clockwork.start()) as runner:
        waiter = asyncio.create_task(runner.finished())
        await turns()
        await runner.send(clockwork.HaltEvent())
        assert isinstance(await waiter, clockwork.Halted)


@in_event_loop
async def test_a_task_runs_beside_the_machine(shop):
    gate = asyncio.Event()

    async def charge(amount):
        await gate.wait()
        return amount + 1

    actions = Recorder(charge=charge, thank=lambda receipt: turns())
    async with AsyncRunner(shop, actions, shop.start().order(5)) as runner:
        assert isinstance(await runner.send(shop.PayEvent()), shop.Charging)
        await runner.send(shop.SetDivisorEvent(2))
        gate.set()
        await runner.finished()
        assert actions.calls[-1] == ("thank", 3)


@in_event_loop
async def test_leaving_the_state_cancels_its_task(shop, clock):
    cleaned = []

    async def charge(amount):
        try:
            await forever()
        finally:
            await turns()
            cleaned.append(amount)

    start = shop.start().order(5)
    async with AsyncRunner(shop, Recorder(charge=charge), start, clock=clock) as runner:
        await runner.send(shop.PayEvent())
        await turns()
        clock.advance(30)
        assert isinstance(runner.state, shop.TimedOut)
        await turns(2)
    assert cleaned == [5]


@in_event_loop
async def test_a_result_of_an_earlier_visit_is_dropped(shop):
    async def charge(amount):
        if actions.names.count("charge") > 1:
            await turns()
            return 2
        try:
            await forever()
        except asyncio.CancelledError:
            return 1

    actions, steps = Recorder(charge=charge), []
    start = shop.start().order(5)
    async with AsyncRunner(shop, actions, start, listeners=[steps.append]) as runner:
        await runner.send(shop.PayEvent())
        await turns()
        await runner.send(shop.AgainEvent())
        assert (await runner.finished()).receipt == 2
    assert [step.event.result for step in steps if step.ignored] == [1]


@in_event_loop
async def test_a_task_may_send_the_event_that_cancels_it(shop):
    async def charge(amount):
        await runner.send(shop.AbortEvent())
        await forever()

    async with AsyncRunner(
        shop, Recorder(charge=charge), shop.start().order(5)
    ) as runner:
        await runner.send(shop.PayEvent())
        assert isinstance(await runner.settled(), shop.Idle)


@in_event_loop
async def test_errors_with_no_sender_are_logged_and_wake_a_waiter(shop, clock, caplog):
    start = shop.start(divisor=0).order(6)
    async with AsyncRunner(shop, Recorder(), start, clock=clock) as runner:
        waiter = asyncio.create_task(runner.finished())
        await turns()
        clock.advance(3600)
        assert "ZeroDivisionError on Unpaid.timeout" in caplog.text
        with pytest.raises(StepFailed):
            await waiter
        await runner.send(shop.SetDivisorEvent(2))
        assert (await runner.finished()).share == 3


@in_event_loop
async def test_a_failing_action_in_the_background_is_raised_once(shop):
    async def thank(receipt):
        fail()

    actions = Recorder(charge=lambda amount: 1, thank=thank)
    async with AsyncRunner(shop, actions, shop.start().order(5)) as runner:
        await runner.send(shop.PayEvent())
        with pytest.raises(ActionFailed, match="thank"):
            await runner.finished()
        assert isinstance(await runner.finished(), shop.Paid)


@pytest.mark.parametrize("event", ["SpinEvent", "SpinTimerEvent"])
@in_event_loop
async def test_an_endless_chain_starves_nobody(clockwork, clock, event):
    start = clockwork.start()
    async with AsyncRunner(clockwork, Recorder(), start, clock=clock) as runner:
        await runner.send(getattr(clockwork, event)())
        await turns()
        clock.advance(1)
        stopped = await runner.send(clockwork.StopEvent())
        assert stopped.context.count > 100
        assert isinstance(await runner.settled(), clockwork.Still)


@in_event_loop
async def test_a_loop_of_sends_starves_nobody(door):
    async with AsyncRunner(door, Recorder(), door.start()) as runner:
        bystander = asyncio.create_task(turns(1))
        for _ in range(1000):
            await runner.send(door.DivideEvent(1))
        assert bystander.done()


@pytest.mark.parametrize("delay", range(4))
@pytest.mark.parametrize("how", ["send", "post"])
@in_event_loop
async def test_leaving_the_block_stops_actions_and_senders(shop, how, delay, caplog):
    async with AsyncRunner(shop, Recorder(greet=forever), shop.start()) as runner:
        senders = []
        for event in (shop.OrderEvent(5), shop.PayEvent()):
            if how == "send":
                senders.append(asyncio.create_task(runner.send(event)))
            else:
                runner.post(event)
        senders.append(asyncio.create_task(runner.finished()))
        await turns(1 + delay)
    ends = await asyncio.gather(*senders, return_exceptions=True)
    assert {type(end) for end in ends} == {NotRunning}
    assert "1 events in its mailbox; actions not run: bill" in caplog.text


@in_event_loop
async def test_leaving_the_block_stops_tasks_and_timers(shop, clock):
    start = shop.start().order(5)
    with pytest.raises(ConnectionError):
        async with AsyncRunner(
            shop, Recorder(charge=forever), start, clock=clock
        ) as runner:
            await runner.send(shop.PayEvent())
            await turns()
            fail()
    clock.advance(60)
    assert isinstance(runner.state, shop.Charging)


@in_event_loop
async def test_a_failing_first_action_stops_the_runner(shop):
    with pytest.raises(ActionFailed, match="greet"):
        async with AsyncRunner(shop, Recorder(greet=fail), shop.start().order(5)):
            pytest.fail("the block ran")


@in_event_loop
async def test_it_runs_only_inside_its_block_and_on_its_loop(door):
    runner = AsyncRunner(door, Recorder(), door.start())
    with pytest.raises(NotRunning, match="async with"):
        await runner.send(door.OpenEvent())
    async with runner:
        with pytest.raises(RunnerError, match="run_coroutine_threadsafe"):
            await asyncio.to_thread(runner.post, door.OpenEvent())
    with pytest.raises(NotRunning):
        await runner.send(door.OpenEvent())
    with pytest.raises(RunnerError, match="only once"):
        await runner.__aenter__()


@in_event_loop
async def test_current_holds_across_awaits(shop):
    keys = []

    async def note(*_):
        before = current()
        await turns()
        assert current() == before
        keys.append(before.key)
        return 1

    actions = Recorder(greet=note, bill=note, charge=note, thank=note)
    async with AsyncRunner(shop, actions, shop.start().order(5), id="o-1") as runner:
        await runner.send(shop.PayEvent())
        await runner.finished()
        with pytest.raises(LookupError):
            current()
    assert len(set(keys)) == 4
    assert all(key.startswith("o-1:") for key in keys)
