"""Timers, tasks, sends and deferred events are effects; `perform` runs only actions."""

import asyncio
import math
from datetime import UTC, datetime

import pytest

from tests.language.machines import logged, play


@pytest.fixture
def machine(load):
    return load("effects")


def timers(effects):
    return {e.event.NAME: e.delay for e in effects if e.KIND == "start_timer"}


def test_entering_starts_each_timer_after_the_entry_block(machine):
    _, effects = play(machine, "wait")
    assert timers(effects) == {
        "Waiting.timeout": 0.25,
        "Waiting.timeout2": 1.5,
        "Waiting.timeout3": 120,
        "Waiting.timeout4": 3 * 3600,
        "Waiting.timeout5": 4 * 86400,
        "Waiting.timeout6": 3.0,
    }


def test_entering_again_cancels_each_timer_and_then_starts_it(machine):
    _, effects = play(machine, "wait", "restart")
    assert [each.KIND for each in effects] == ["cancel_timer"] * 6 + ["start_timer"] * 6
    assert [each.name for each in effects[:6]] == [*timers(effects)]


def test_a_transition_with_no_target_leaves_timers_alone(machine):
    assert play(machine, "wait", "poke")[1] == ()
    assert play(machine, "wait", "Waiting.timeout")[1] == (machine.LogEffect("soon"),)


def test_guarded_lines_with_one_delay_share_a_timer(machine):
    state, _ = play(machine, "wait", "Waiting.timeout2")
    assert (state.NAME, state.context.tries) == ("Waiting", 1)
    assert state.waiting_timeout2()[0].NAME == "Idle"


def test_a_timer_can_have_a_deadline(machine):
    noon = datetime(2030, 1, 1, 12, tzinfo=UTC)
    assert timers(machine.start().until(noon)[1]) == {"Sleeping.timeout": noon}
    with pytest.raises(ValueError, match="time zone"):
        machine.start().until(noon.replace(tzinfo=None))


@pytest.mark.parametrize("seconds", [math.nan, math.inf])
def test_a_delay_is_finite(machine, seconds):
    with pytest.raises(ValueError, match=str(seconds)):
        machine.start(patience=seconds).wait()


def test_tasks_start_on_entry_and_are_cancelled_on_exit(machine):
    working, (first, second) = machine.start().work(5)
    assert first == machine.StartChargeEffect(5, "EUR")
    assert second == machine.StartBackupEffect(10, "USD")
    assert (second.KIND, second.NAME, second.TASK) == ("start_task", "backup", "charge")
    _, effects = working.backup_done("receipt")
    assert effects == (
        machine.CancelTask("charge"),
        machine.CancelTask("backup"),
        machine.LogEffect("receipt"),
    )


def test_a_failed_task_gives_the_error_and_its_message(machine):
    working, _ = machine.start().work(5)
    failure = machine.ChargeFailedEvent("OSError", "down")
    assert logged(machine.transition(working, failure)[1]) == ["OSError: down"]


def test_events_say_where_they_come_from(machine):
    kinds = machine.WorkEvent, machine.WaitingTimeoutEvent, machine.ChargeDoneEvent
    assert [each.ORIGIN for each in kinds] == ["outside", "timer", "task"]
    assert "noted" not in [*machine.EventName]
    assert not hasattr(machine.start(), "noted")


def test_resume_starts_timers_and_tasks_from_the_current_data(machine):
    working, effects = machine.start().work(5)
    assert machine.resume(working) == effects
    poked, _ = play(machine, "wait", "poke")
    assert timers(machine.resume(poked))["Waiting.timeout6"] == 4.0
    assert machine.resume(machine.start()) == ()


def test_sends_leave_the_step_and_raised_events_stay_in_it(machine):
    _, effects = machine.start().remind("later")
    assert effects[:3] == (
        machine.QueueSend(machine.NudgeEvent("later"), 120),
        machine.QueueSend(machine.NudgeEvent("now"), 0),
        machine.QueueSend(machine.PokeEvent(), 86400),
    )
    assert logged(effects[3:]) == ["body", "noted first", "noted second"]
    assert machine.start().forget()[1] == (machine.CancelSend(machine.EventName.NUDGE),)


def test_an_event_is_deferred_unless_a_transition_takes_it(machine):
    working, _ = machine.start().work(5)
    for event in machine.RemindEvent("later"), machine.WaitEvent():
        state, effects = machine.transition(working, event)
        assert state is working and effects == (machine.Defer(event),)
        assert machine.refusal(working, event) is None
    assert working.remind("urgent")[0].NAME == "Idle"
    assert not hasattr(working, "wait")
    assert "wait" not in machine.available(working)


def test_a_halted_machine_handles_nothing_not_even_top_level_transitions(machine):
    stopped, effects = play(machine, "wait", "stop")
    assert [each.KIND for each in effects] == ["cancel_timer"] * 6
    assert machine.halted(stopped) and not machine.halted(machine.start())
    assert machine.available(stopped) == set()
    assert machine.transition(stopped, machine.StopEvent())[0] is stopped


def every_kind_of_effect(machine):
    working, starts = machine.start().work(5)
    effects = [*starts, *working.stop()[1], *working.remind("later")[1]]
    effects += machine.start().until(datetime(2030, 1, 1, tzinfo=UTC))[1]
    for names in ("wait", "restart"), ("forget",):
        effects += play(machine, *names)[1]
    effects += machine.start().remind("later")[1]
    assert len({each.KIND for each in effects}) == 8
    return effects


def test_every_effect_loads_back_from_storage(machine):
    effects = every_kind_of_effect(machine)
    assert [machine.load_effect(machine.dump(each)) for each in effects] == effects


class Plain(list):
    def log(self, text):
        self.append(text)


class Awaiting(list):
    async def log(self, text):
        await asyncio.sleep(0)
        self.append(text)


def test_perform_runs_actions_and_passes_over_the_rest(machine):
    actions = Plain()
    for effect in every_kind_of_effect(machine):
        machine.perform(effect, actions)
    assert actions == ["body", "noted first", "noted second"]


@pytest.mark.parametrize("kind", [Plain, Awaiting])
def test_perform_async_takes_either_kind_of_action(machine, kind):
    async def perform_all():
        for effect in every_kind_of_effect(machine):
            await machine.perform_async(effect, actions)

    actions = kind()
    asyncio.run(perform_all())
    assert actions == ["body", "noted first", "noted second"]


def test_an_exception_from_an_action_reaches_the_caller(machine):
    class Failing:
        def log(self, text):
            raise OSError(text)

    with pytest.raises(OSError, match="full"):
        machine.perform(machine.LogEffect("full"), Failing())
