import pickle
import sys
import threading
from datetime import UTC, datetime, timedelta

import pytest

from fsmgen.runtime import (
    ActionFailed,
    Refused,
    Runaway,
    Runner,
    RunnerError,
    StepFailed,
    VirtualClock,
    current,
)
from tests.runtime.machines import COUNTER, DEADLINE, Recorder, fail, machine


def test_the_state_changes_before_actions_run_in_order(door, options):
    seen = []
    actions = Recorder(creak=lambda: seen.append(runner.state))
    runner = Runner(door, actions, door.start(), **options)
    state = runner.send(door.OpenEvent())
    assert isinstance(state, door.Open)
    assert seen == [state] == [runner.state]
    assert actions.calls == [("creak",), ("light", True)]


def test_an_unhandled_event_is_ignored_unless_strict(door, options):
    start = door.start()
    assert Runner(door, Recorder(), start, **options).send(door.CloseEvent()) is start
    runner = Runner(door, Recorder(), start, strict=True, **options)
    with pytest.raises(Refused, match="close") as refused:
        runner.send(door.CloseEvent())
    assert (refused.value.state, refused.value.event) == (start, door.CloseEvent())
    assert isinstance(runner.send(door.OpenEvent()), door.Open)


def test_strict_names_the_guard_that_said_no(door, options):
    runner = Runner(door, Recorder(), door.start(opened=10**6), strict=True, **options)
    with pytest.raises(Refused, match="opened < 1000000"):
        runner.send(door.OpenEvent())


def test_foreign_values_are_type_errors(door, shop, options):
    runner = Runner(door, Recorder(), door.start(), **options)
    for foreign in ("open", None, shop.PayEvent(), door.OpenEvent):
        with pytest.raises(TypeError):
            runner.send(foreign)
    assert isinstance(runner.send(door.OpenEvent()), door.Open)
    for foreign in (shop.start(), door.start, door.Shut, None):
        with pytest.raises(TypeError, match="expected a state of Door"):
            Runner(door, Recorder(), foreign)


def test_an_actions_own_send_waits_for_the_steps_other_effects(door, options):
    actions = Recorder(creak=lambda: runner.send(door.CloseEvent()))
    runner = Runner(door, actions, door.start(), **options)
    assert isinstance(runner.send(door.OpenEvent()), door.Shut)
    assert actions.calls == [("creak",), ("light", True), ("light", False)]


def test_a_failing_action_is_named_and_the_step_stands(door, options):
    actions = Recorder(creak=fail)
    runner = Runner(door, actions, door.start(), strict=True, **options)
    with pytest.raises(ActionFailed, match="creak raised ConnectionError") as failed:
        runner.send(door.OpenEvent())
    assert failed.value.action == "creak"
    assert isinstance(failed.value.__cause__, ConnectionError)
    assert failed.value.state is runner.state
    assert actions.names == ["creak", "light"]
    assert isinstance(runner.send(door.CloseEvent()), door.Shut)


def test_every_failing_action_is_mentioned(door, options):
    runner = Runner(door, Recorder(creak=fail, light=fail), door.start(), **options)
    with pytest.raises(ActionFailed, match="creak") as failed:
        runner.send(door.OpenEvent())
    assert "action light" in failed.value.__notes__[0]


def test_errors_cross_process_boundaries():
    copy = pickle.loads(pickle.dumps(Refused("state", "event", "why")))
    assert (str(copy), copy.state, copy.event) == ("why", "state", "event")


def test_a_failing_action_does_not_lose_the_timer(shop, clock):
    runner = Runner(shop, Recorder(greet=fail), shop.start(), clock=clock)
    with pytest.raises(ActionFailed):
        runner.send(shop.OrderEvent(5))
    assert isinstance(runner.run_for(3600), shop.Expired)


def test_a_runner_survives_its_first_action_failing(shop, clock):
    with pytest.raises(ActionFailed) as failed:
        Runner(shop, Recorder(greet=fail), shop.start().order(5), clock=clock)
    assert failed.value.runner.next_deadline == 3600


def test_an_async_action_is_refused(door, options):
    async def creak():
        pass

    runner = Runner(door, Recorder(creak=creak), door.start(), **options)
    with pytest.raises(ActionFailed) as failed:
        runner.send(door.OpenEvent())
    assert "needs an AsyncRunner" in str(failed.value.__cause__)


def test_an_expression_that_raises_changes_nothing(door, options):
    start = door.start(opened=6)
    runner = Runner(door, Recorder(), start, **options)
    with pytest.raises(ZeroDivisionError):
        runner.send(door.DivideEvent(0))
    assert runner.state is start
    assert runner.send(door.DivideEvent(2)).context.opened == 3


def test_ctrl_c_in_a_task_leaves_it_to_the_next_call(shop, clock):
    def interrupt(amount):
        actions.behaviours["charge"] = lambda amount: 9
        raise KeyboardInterrupt

    actions = Recorder(charge=interrupt)
    runner = Runner(shop, actions, shop.start().order(5), clock=clock)
    with pytest.raises(KeyboardInterrupt):
        runner.send(shop.PayEvent())
    assert runner.tick().receipt == 9


def test_timers_fire_only_on_tick_and_need_no_thread(shop, clock):
    threads = threading.active_count()
    runner = Runner(shop, Recorder(), shop.start(), clock=clock)
    assert runner.next_deadline is None
    runner.send(shop.OrderEvent(5))
    assert runner.next_deadline == 3600
    clock.advance(3599)
    assert isinstance(runner.tick(), shop.Unpaid)
    clock.advance(timedelta(seconds=1))
    assert isinstance(runner.state, shop.Unpaid)
    assert isinstance(runner.tick(), shop.Expired)
    assert runner.halted
    assert threading.active_count() == threads


def test_an_overdue_timer_beats_a_later_event(shop, clock):
    actions = Recorder()
    runner = Runner(shop, actions, shop.start().order(5), clock=clock)
    clock.advance(3600)
    assert isinstance(runner.send(shop.PayEvent()), shop.Expired)
    assert "charge" not in actions.names


@pytest.mark.parametrize("event", ["SetDivisorEvent", "OrderEvent"])
def test_any_event_fires_an_overdue_timer(shop, clock, options, event):
    runner = Runner(shop, Recorder(), shop.start().order(6), clock=clock, **options)
    clock.advance(3600)
    assert runner.send(getattr(shop, event)(2)).share == 6


def test_entering_again_starts_the_timer_again(shop, clock):
    runner = Runner(shop, Recorder(), shop.start().order(5), clock=clock)
    clock.advance(3000)
    runner.send(shop.AgainEvent())
    assert isinstance(runner.run_for(3599), shop.Unpaid)
    assert isinstance(runner.run_for(1), shop.Expired)


def test_a_bare_state_gets_its_timers_and_tasks_but_no_actions(shop, clock):
    unpaid, _ = shop.start().order(5)
    actions = Recorder(charge=lambda amount: 7)
    assert Runner(shop, actions, unpaid, clock=clock).next_deadline == 3600
    assert actions.calls == []
    charging, _ = unpaid.pay()
    assert Runner(shop, actions, charging, clock=clock).state.receipt == 7


def test_run_for_fires_each_timer_on_time_and_a_late_tick_fires_once(clockwork, clock):
    runner = Runner(clockwork, Recorder(), clockwork.start().beat(), clock=clock)
    assert runner.run_for(timedelta(minutes=1)).context.count == 60
    clock.advance(60)
    assert runner.tick().context.count == 61


def test_fractions_of_a_second_add_up(clockwork, clock):
    runner = Runner(clockwork, Recorder(), clockwork.start().beat(), clock=clock)
    for _ in range(10):
        clock.advance(0.1)
    assert runner.tick().context.count == 1


@pytest.mark.parametrize("duration", [-1, float("nan"), float("inf")])
def test_virtual_time_only_goes_forward(clock, duration):
    with pytest.raises(ValueError, match="finite and not negative"):
        clock.advance(duration)


def test_a_deadline_may_be_a_date():
    deadline = machine(DEADLINE)
    clock = VirtualClock(datetime(2030, 1, 1, tzinfo=UTC))
    due = datetime(2030, 1, 3, tzinfo=UTC)
    runner = Runner(deadline, Recorder(), deadline.start(due=due), clock=clock)
    assert isinstance(runner.finished(), deadline.Late)
    assert clock.now() == due.timestamp()


def test_finished_sleeps_on_the_real_clock():
    deadline = machine(DEADLINE)
    due = datetime.now(UTC) + timedelta(milliseconds=20)
    Runner(deadline, Recorder(), deadline.start(due=due)).finished()
    assert datetime.now(UTC) >= due


def test_finished_does_not_wait_for_what_cannot_come(shop):
    with pytest.raises(RunnerError, match="without an outside event"):
        Runner(shop, Recorder(), shop.start()).finished()


def test_an_action_cannot_wait_for_its_own_runner(door, clock):
    actions = Recorder(creak=lambda: runner.run_for(1))
    runner = Runner(door, actions, door.start(), clock=clock)
    with pytest.raises(ActionFailed, match="creak raised RunnerError"):
        runner.send(door.OpenEvent())


def test_a_tasks_exception_arrives_as_an_event(shop):
    runner = Runner(shop, Recorder(charge=fail), shop.start().order(5))
    declined = runner.send(shop.PayEvent())
    assert (declined.error, declined.message) == ("ConnectionError", "no route")


def test_a_result_that_comes_after_the_deadline_loses(shop, clock):
    steps = []
    actions = Recorder(charge=lambda amount: clock.advance(31) or 1)
    start = shop.start().order(5)
    runner = Runner(shop, actions, start, clock=clock, listeners=[steps.append])
    assert isinstance(runner.send(shop.PayEvent()), shop.TimedOut)
    assert "charge.done is outdated" in steps[-1].ignored


def test_a_result_of_an_earlier_visit_is_dropped(shop):
    def charge(amount):
        if actions.names.count("charge") == 1:
            runner.send(shop.AgainEvent())
            return 1
        return 2

    actions = Recorder(charge=charge)
    runner = Runner(shop, actions, shop.start().order(5))
    assert runner.send(shop.PayEvent()).receipt == 2


def test_a_task_that_one_step_starts_and_cancels_never_runs():
    passing = machine("""
        machine Passing
        task work() -> int
        initial state Through {
          run work()
          on work.done, work.failed -> Through
          always -> Beyond
        }
        final state Beyond
        """)
    actions = Recorder()
    assert Runner(passing, actions, passing.start()).halted
    assert actions.calls == []


def test_deferred_events_come_back_in_order(shop):
    runner = Runner(shop, Recorder(), shop.start().order(5), strict=True)
    runner.send(shop.NoteEvent("a"))
    runner.send(shop.NoteEvent("b"))
    assert runner.send(shop.AgainEvent()).context.notes == ()
    runner.send(shop.NoteEvent("c"))
    assert runner.send(shop.AbortEvent()).context.notes == ("a", "b", "c")


def test_a_raised_event_that_is_deferred_is_the_one_kept(options):
    spec = machine("""
        machine M
        context(steps: int = 0)
        event a; event b(n: int); event go
        action got(n: int)
        state A { entry { raise b(0) }; on a { steps += 1; raise b(steps) }; defer b; on go -> B }
        state B { on b { got(event.n) } }
    """)
    actions = Recorder()
    runner = Runner(spec, actions, spec.start(), **options)
    for event in (spec.AEvent(), spec.BEvent(7), spec.AEvent(), spec.GoEvent()):
        runner.send(event)
    assert actions.calls == [("got", 0), ("got", 1), ("got", 7), ("got", 2)]


def test_a_delayed_send_outlives_its_state_until_cancelled(clockwork, clock):
    actions = Recorder()
    runner = Runner(clockwork, actions, clockwork.start(), clock=clock)
    for event in (clockwork.RemindEvent(),) * 2 + (clockwork.StopEvent(),):
        runner.send(event)
    runner.run_for(10)
    assert actions.names == ["ring", "ring"]
    runner.send(clockwork.RemindEvent())
    runner.send(clockwork.ForgetEvent())
    assert runner.next_deadline is None


def test_halting_drops_pending_sends(clockwork):
    runner = Runner(clockwork, Recorder(), clockwork.start().remind())
    assert runner.next_deadline is not None
    runner.send(clockwork.HaltEvent())
    assert runner.next_deadline is None


def test_a_timer_whose_step_raises_is_reported_and_kept(shop, clock):
    runner = Runner(shop, Recorder(), shop.start(divisor=0).order(6), clock=clock)
    with pytest.raises(StepFailed, match="ZeroDivisionError on Unpaid.timeout"):
        runner.run_for(3600)
    assert isinstance(runner.tick(), shop.Unpaid)
    assert runner.send(shop.SetDivisorEvent(2)).share == 3


def test_a_result_whose_step_raises_is_reported_and_kept(shop):
    actions = Recorder(charge=lambda amount: 8)
    runner = Runner(shop, actions, shop.start(divisor=0).order(6))
    with pytest.raises(StepFailed, match="charge.done") as failed:
        runner.send(shop.PayEvent())
    assert isinstance(failed.value.__cause__, ZeroDivisionError)
    assert runner.send(shop.SetDivisorEvent(2)).receipt == 4
    assert actions.names.count("charge") == 1


@pytest.mark.parametrize("event", ["SpinEvent", "SpinTimerEvent"])
def test_an_endless_chain_is_an_error_that_an_event_can_end(clockwork, event):
    runner = Runner(clockwork, Recorder(), clockwork.start(), max_steps=50)
    with pytest.raises(Runaway, match="within 50 steps"):
        runner.send(getattr(clockwork, event)())
    assert isinstance(runner.send(clockwork.StopEvent()), clockwork.Still)


def test_current_gives_each_action_its_own_key(door, options):
    seen = []

    def note(*_):
        seen.append(current())
        assert current() == seen[-1]

    actions = Recorder(creak=note, light=note)
    runner = Runner(door, actions, door.start(), id="front", **options)
    for event in (door.OpenEvent(), door.CloseEvent(), door.OpenEvent()):
        runner.send(event)
    assert {work.id for work in seen} == {"front"}
    assert len({work.key for work in seen}) == 5
    with pytest.raises(LookupError, match="inside an action"):
        current()


@pytest.mark.parametrize("inner_listeners", [[], [lambda step: None]])
def test_current_is_the_innermost_runners(door, options, inner_listeners):
    seen = []

    def creak():
        seen.append(current())
        inner.send(door.OpenEvent())
        seen.append(current())

    actions = Recorder(creak=lambda: seen.append(current()))
    inner = Runner(door, actions, door.start(), id="inner", listeners=inner_listeners)
    outer = Runner(door, Recorder(creak=creak), door.start(), id="outer", **options)
    outer.send(door.OpenEvent())
    assert [work.id for work in seen] == ["outer", "inner", "outer"]
    assert seen[0] == seen[2]


def test_a_child_machine_is_a_task(shop, clock):
    def charge(amount):
        before = current()
        start = shop.start(divisor=divisor).order(amount)
        share = Runner(shop, Recorder(), start, clock=clock).finished().share
        assert current() == before
        return share

    def pay():
        runner = Runner(shop, Recorder(charge=charge), shop.start().order(6))
        return runner.send(shop.PayEvent())

    divisor = 2
    assert pay().receipt == 3
    divisor = 0
    assert pay().error == "StepFailed"


def in_threads(*jobs):
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    threads = [threading.Thread(target=job, daemon=True) for job in jobs]
    try:
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join(60)
    finally:
        sys.setswitchinterval(interval)
    assert not any(thread.is_alive() for thread in threads)


def test_threads_take_turns(options):
    counter = machine(COUNTER)
    actions, returned = Recorder(), []
    runner = Runner(counter, actions, counter.start(), **options)

    def send():
        for _ in range(1500):
            returned.append(runner.send(counter.AddEvent(0)).context.count)

    in_threads(send, send, send, send)
    assert [count for _, count, _ in actions.calls] == list(range(1, 6001))
    assert sorted(returned) == list(range(1, 6001))


def test_runners_in_two_threads_send_to_each_other(options):
    counter = machine(COUNTER)

    def relay(to):
        return lambda count, hops: hops and pair[to].send(counter.AddEvent(hops - 1))

    def send(to):
        return lambda: [pair[to].send(counter.AddEvent(3)) for _ in range(500)]

    pair = [
        Runner(counter, Recorder(counted=relay(to)), counter.start(), **options)
        for to in (1, 0)
    ]
    in_threads(send(0), send(1))
    assert [runner.state.context.count for runner in pair] == [2000, 2000]
