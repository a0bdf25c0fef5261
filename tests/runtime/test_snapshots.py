import asyncio
import json
import random
import sys
from types import SimpleNamespace

import pytest

from fsmgen.runtime import AsyncRunner, Runner, StepFailed, VirtualClock, current
from tests.runtime.machines import (
    CLOCKWORK,
    SHOP,
    Recorder,
    forever,
    in_event_loop,
    machine,
    turns,
)


def test_the_deadline_holds_and_no_action_repeats(shop, clock):
    runner = Runner(shop, Recorder(), shop.start().order(5), clock=clock, id="o-1")
    clock.advance(1000)
    actions = Recorder()
    restored = Runner.restore(shop, actions, runner.snapshot().decode(), clock=clock)
    assert (restored.id, restored.state) == ("o-1", runner.state)
    assert restored.next_deadline == 3600
    assert actions.calls == []


def test_an_overdue_timer_fires_once(clockwork, clock):
    saved = Runner(
        clockwork, Recorder(), clockwork.start().beat(), clock=clock
    ).snapshot()
    clock.advance(1000)
    restored = Runner.restore(clockwork, Recorder(), saved, clock=clock)
    assert restored.state.context.count == 0
    assert restored.tick().context.count == 1
    assert restored.next_deadline == 1001


def test_a_timer_that_has_fired_stays_fired(clockwork, clock):
    runner = Runner(clockwork, Recorder(), clockwork.start().watch(), clock=clock)
    runner.run_for(5)
    restored = Runner.restore(clockwork, Recorder(), runner.snapshot(), clock=clock)
    assert restored.next_deadline is None


def saved_while_charging(shop, clock):
    saved = []
    actions = Recorder(
        charge=lambda _: saved.extend([runner.snapshot(), current()]) or 1
    )
    runner = Runner(shop, actions, shop.start().order(5), clock=clock)
    runner.send(shop.PayEvent())
    return saved


def test_an_unfinished_task_runs_again_with_the_same_key(shop, clock):
    snapshot, first = saved_while_charging(shop, clock)
    actions = Recorder(charge=lambda amount: 7 if current() == first else 0)
    Runner.restore(shop, actions, snapshot, clock=clock)
    assert actions.calls == [("charge", 5), ("thank", 7)]


@in_event_loop
async def test_a_task_that_has_timed_out_does_not_run_again(shop, clock):
    snapshot, _ = saved_while_charging(shop, clock)
    clock.advance(30)
    actions = Recorder()
    assert isinstance(
        Runner.restore(shop, actions, snapshot, clock=clock).tick(), shop.TimedOut
    )
    async with AsyncRunner.restore(shop, actions, snapshot, clock=clock) as runner:
        assert isinstance(await runner.settled(), shop.TimedOut)
    assert actions.calls == []


@in_event_loop
async def test_a_snapshot_during_an_action_is_at_rest_and_keeps_the_mailbox(
    shop, clock
):
    async with AsyncRunner(
        shop, Recorder(greet=forever), shop.start(), clock=clock
    ) as runner:
        runner.post(shop.OrderEvent(5))
        runner.post(shop.NoteEvent("ring twice"))
        await turns()
        snapshot = runner.snapshot()
    actions = Recorder()
    restored = Runner.restore(shop, actions, snapshot, clock=clock)
    assert (restored.state.amount, restored.next_deadline) == (5, 3600)
    assert restored.send(shop.AbortEvent()).context.notes == ("ring twice",)
    assert actions.calls == []


@in_event_loop
async def test_a_stopped_runners_task_resumes(shop):
    async with AsyncRunner(
        shop, Recorder(charge=forever), shop.start().order(5)
    ) as runner:
        await runner.send(shop.PayEvent())
        await turns()
    actions = Recorder(charge=lambda amount: asyncio.sleep(0, 9))
    async with AsyncRunner.restore(shop, actions, runner.snapshot()) as restored:
        assert (await restored.finished()).receipt == 9


def test_a_stalled_timer_fires_once_the_spec_is_mended(shop, clock):
    runner = Runner(shop, Recorder(), shop.start(divisor=0).order(6), clock=clock)
    with pytest.raises(StepFailed):
        runner.run_for(3600)
    mended = machine(SHOP.replace("amount // divisor", "amount"))
    assert (
        Runner.restore(mended, Recorder(), runner.snapshot(), clock=clock).state.share
        == 6
    )


def test_a_timer_added_since_the_snapshot_is_started(clockwork, clock):
    saved = Runner(clockwork, Recorder(), clockwork.start(), clock=clock).snapshot()
    changed = machine(
        CLOCKWORK.replace("on watch ->", "after 1m -> Halted\n on watch ->")
    )
    assert Runner.restore(changed, Recorder(), saved, clock=clock).next_deadline == 60


def test_a_timer_that_is_gone_needs_a_new_version(clock):
    def version(number, body):
        upgrade = "from copy import copy\nupgrade from 1 with copy" * (number - 1)
        return machine(
            f"machine M version {number}\n{upgrade}\nevent e\nstate A {{ {body} }}"
        )

    old = version(1, "after 1s -> A; on e -> A")
    saved = Runner(old, Recorder(), old.start(), clock=clock).snapshot()
    with pytest.raises(ValueError, match="cannot load pending work"):
        Runner.restore(version(1, "on e -> A"), Recorder(), saved, clock=clock)
    new = version(2, "on e -> A")
    assert Runner.restore(new, Recorder(), saved, clock=clock).next_deadline is None


def test_an_upgrade_keeps_a_renamed_states_deadline_and_deferred_event(
    clock, monkeypatch
):
    def rename(stored):
        if stored.get("event") == "note":
            return {"event": "remark", "text": stored["text"]}
        return {**stored, "state": "Unpaid"} if stored["state"] == "Open" else stored

    monkeypatch.setitem(sys.modules, "renaming", SimpleNamespace(rename=rename))
    old_text = """
        machine M version 1
        event note(text: str)
        action log(text: str)
        state Open { after 1h -> Late; defer note }
        state Late { on note { log(event.text) } }
    """
    new_text = old_text.replace("Open", "Unpaid").replace("note", "remark")
    upgrade = "version 2; from renaming import rename; upgrade from 1 with rename"
    old, new = machine(old_text), machine(new_text.replace("version 1", upgrade))
    runner = Runner(old, Recorder(), old.start(), clock=clock)
    runner.send(old.NoteEvent("hello"))
    clock.advance(600)
    actions = Recorder()
    restored = Runner.restore(new, actions, runner.snapshot(), clock=clock)
    assert restored.next_deadline == 3600
    restored.run_for(3000)
    assert actions.calls == [("log", "hello")]


def test_bad_snapshots_are_value_errors(shop, door):
    good = Runner(shop, Recorder(), shop.start().order(5)).snapshot()
    for bad, message in [
        (b"", "not a runner's snapshot"),
        (good[:-9], "not a runner's snapshot"),
        (shop.to_json(shop.start()), "not a runner's snapshot"),
        (json.dumps({**json.loads(good), "format": 2}), "has format 2"),
        (Runner(door, Recorder(), door.start()).snapshot(), "Door"),
    ]:
        with pytest.raises(ValueError, match=message):
            Runner.restore(shop, Recorder(), bad)


@pytest.mark.parametrize("seed", range(40))
@in_event_loop
async def test_restoring_and_asyncio_change_nothing(shop, seed):
    """One random script, on a plain runner, one restored at each step, and an async one."""
    chance, clock = random.Random(seed), VirtualClock()
    events = [shop.OrderEvent(4), shop.PayEvent(), shop.AbortEvent(), shop.AgainEvent()]
    events += [shop.NoteEvent("a"), shop.NoteEvent("b"), shop.SetDivisorEvent(2)]
    logs = [Recorder(charge=lambda amount: {}[amount]) for _ in range(3)]
    plain, restored = (Runner(shop, log, shop.start(), clock=clock) for log in logs[:2])
    async with AsyncRunner(shop, logs[2], shop.start(), clock=clock) as concurrent:
        for _ in range(30):
            clock.advance(chance.choice([0, 1, 1500]))
            event = chance.choice(events)
            restored = Runner.restore(shop, logs[1], restored.snapshot(), clock=clock)
            await concurrent.send(event)
            assert (
                plain.send(event) == restored.send(event) == await concurrent.settled()
            )
            assert (
                plain.next_deadline
                == restored.next_deadline
                == concurrent.next_deadline
            )
    assert logs[0].calls == logs[1].calls == logs[2].calls
