"""Timers, tasks, sends and steps that pass through a state."""

import pytest

from tests.verify.verifying import Verified


def test_a_timer_that_always_loses_never_fires():
    found = Verified("""
        state A { after 1s -> B; after 2s -> C }
        state B { after 1s -> A }
        final state C
        check never active(C)
        check settles
        check reachable C
    """)
    assert found.statuses == ["proved", "proved", "violated"]
    assert found.inputs(2) == []


def test_a_timer_fires_once_a_visit():
    found = Verified("""
        context(n: int = 0)
        state A { after 1s { n += 1 } }
        check always n <= 1
    """)
    assert found.statuses == ["proved"]


def test_a_trace_waits_as_long_as_the_race_needs():
    found = Verified("""
        event go
        parallel Both {
          state Slow { state Waiting { after 10s -> Late }; final state Late }
          state Fast {
            state Idle { on go -> Running }
            state Running { after 3s -> Over }
            final state Over
          }
        }
        check never active(Late) and active(Running) and not active(Idle)
        check reachable Over
    """)
    assert found.statuses == ["violated", "proved"]
    assert found.events() == [7, "go", 3]
    assert "between two steps" in found.verdicts[0].reason


def test_what_only_a_late_runner_breaks_is_unknown():
    found = Verified("""
        state Busy {
          after 10s -> TimedOut
          state First { after 1s -> Second }
          state Second { after 1s -> Done }
        }
        final state TimedOut
        final state Done
        check never active(TimedOut)
        check reachable Done
    """)
    assert found.statuses == ["unknown", "unknown"]
    assert "order in which timers" in found.verdicts[0].reason


def test_many_timers_do_not_multiply_the_work():
    regions = "\n".join(
        f"state R{n} {{ state A{n} {{ after 1s -> B{n} }}; state B{n} {{ after 1s -> A{n} }} }}"
        for n in range(9)
    )
    found = Verified(f"parallel P {{ {regions} }}\ncheck A1 before B1\ncheck settles")
    assert found.statuses == ["proved", "proved"]


def test_a_timer_that_keeps_running_outlasts_one_that_repeats():
    found = Verified("""
        state Blinking {
          after 1m -> Done
          state On { after 1s -> Off }
          state Off { after 1s -> On }
        }
        final state Done
        check reachable Done
    """)
    assert found.statuses == ["proved"]


def test_a_sent_event_needs_no_input_of_its_own():
    found = Verified("""
        event go; event next; event other
        state A { on go -> B { send next } }
        state B { on next -> C; on other -> Overtaken }
        state C { on other -> D; on go -> A }
        final state Overtaken
        final state D
        check never active(D)
        check never active(Overtaken)
        check settles
        check reachable A
    """)
    assert found.statuses == ["violated", "unknown", "proved", "proved"]
    assert found.events() == ["go", "other"]


def test_a_goal_that_a_sent_event_always_preempts_is_not_proved_reachable():
    found = Verified("""
        event go; event abort; event finish
        state A { on go -> B { send abort } }
        state B { on abort -> Aborted; on finish -> Done }
        final state Aborted
        final state Done
        check reachable Done
    """)
    assert found.statuses == ["unknown"]


@pytest.mark.parametrize(
    "loop",
    [
        "entry { send ping }; on ping -> B",
        "after 0s -> B",
        "entry { raise ping }; on ping if n == 0 -> B",
    ],
)
def test_a_loop_that_takes_no_time_does_not_settle(loop):
    found = Verified(f"""
        context(n: int = 0)
        event go; event ping
        state A {{ on go -> B }}
        state B {{ {loop} }}
        check settles
    """)
    assert found.events() == ["go"]
    assert "come to rest" in found.end()["error"]


def test_a_loop_of_delayed_sends_settles():
    found = Verified("""
        event ping
        state A { entry { send ping after 1s }; on ping -> A }
        check settles
    """)
    assert found.statuses == ["proved"]


def test_polling_with_no_pause_does_not_settle():
    found = Verified("""
        task poll() -> bool
        state Polling {
          run poll()
          on poll.done if not event.result -> Polling
          on poll.done, poll.failed -> Over
        }
        final state Over
        check settles
        check reachable Over
    """)
    assert found.statuses == ["violated", "proved"]
    assert found.inputs() == [{"event": "poll.done", "result": False}]


def test_a_passing_state_is_entered_but_is_never_at_rest():
    found = Verified("""
        event go
        state A { on go -> Passing }
        state Passing { always -> B }
        state B { on go -> A }
        check never active(Passing)
        check Passing before B
        check reachable Passing
    """)
    assert found.statuses == ["proved"] * 3
    assert found.unreachable == []


def test_each_entry_needs_a_fresh_permit():
    found = Verified("""
        event approve; event go; event again
        state Draft { on approve -> Approved }
        state Approved { on go -> Executing }
        state Executing { on again -> Executing }
        check Approved before Executing
    """)
    assert found.events() == ["approve", "go", "again"]


def test_a_raised_event_that_is_deferred_comes_back_with_no_input():
    found = Verified("""
        event go; event ping(items: list[int])
        task work() -> int
        state Idle { on go -> Busy }
        state Busy {
          entry { raise ping([1]) }
          defer ping
          run work()
          on work.done, work.failed -> Ready
        }
        state Ready { on ping if event.items -> Busy }
        check settles
    """)
    assert found.statuses == ["violated"]
    assert found.events() == ["go", "work.done"]


def test_a_timer_can_be_put_off_until_a_longer_one_fires():
    found = Verified("""
        event activity
        state Live {
          after 50s -> Expired
          state Fresh { after 20s -> Warned; on activity -> Fresh }
          state Warned { on activity -> Fresh }
        }
        final state Expired
        check Warned before Expired
    """)
    assert found.events() == [19, "activity", 19, "activity", 12]
