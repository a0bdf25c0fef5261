"""Nesting, regions, history and eventless transitions, on hand-made charts."""

import itertools

import pytest

from fsmgen.build.errors import Failure
from tests.language.machines import load_machine, logged, play

ENTRY = ["+One", "+Two", "+Three", "initial", "+Four"]
EXIT = ["-Four", "-Three", "-Two"]


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ("step", ENTRY),
        ("step leave", [*EXIT, "-One", "leave"]),
        ("step step", ["-Four", "+Five"]),
        ("step sideways", [*EXIT, "sideways", "+Other"]),
        ("step again", [*EXIT, "-One", *ENTRY]),
        ("step inward", [*EXIT, "-One", "+One", "+Other"]),
        ("step inward_local", [*EXIT, "+Other"]),
        ("aim", ["+One", "+Two", "+Three", "+Four"]),
        # A history that was never visited gives its default, else the initial states.
        ("back", ENTRY),
        ("back_deep", ENTRY),
        ("back_default", ["+One", "default", "+Other"]),
        ("step step leave back", ENTRY),
        ("step step leave back_default", ENTRY),
        ("step step leave back_deep", ["+One", "+Two", "+Three", "+Five"]),
        ("step sideways leave back", ["+One", "+Other"]),
    ],
)
def test_states_exit_inside_out_and_enter_outside_in(load, events, expected):
    assert logged(play(load("nesting"), *events.split())[1]) == expected


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ("step", {"a": 1, "b": 2, "c": 3, "d": 30}),
        ("aim", {"a": 5, "b": 2, "c": 6, "d": 4}),
        ("step step", {"a": 11, "b": 12, "c": 13}),
        ("step step again", {"a": 12, "b": 2, "c": 3, "d": 30}),
        ("step step inward", {"a": 1, "b": 0}),
        ("step step inward_local", {"a": 11, "b": 0}),
        ("back_default", {"a": 1, "b": 9}),
        # A history keeps the fields of the states that it remembers, not its parent's.
        ("step step leave back", {"a": 1, "b": 12, "c": 3, "d": 30}),
        ("step step leave back_deep", {"a": 1, "b": 12, "c": 13}),
    ],
)
def test_a_field_lives_as_long_as_its_state(load, events, expected):
    state, _ = play(load("nesting"), *events.split())
    assert {n: getattr(state, n) for n in "abcd" if hasattr(state, n)} == expected


@pytest.mark.parametrize(
    ("n", "expected"), [(50, ["Four"]), (60, ["Four, second"]), (200, ["One"]), (0, [])]
)
def test_the_innermost_then_the_first_handler_wins(load, n, expected):
    state, _ = play(load("nesting"), "step")
    assert logged(state.ping(n)[1]) == expected


def test_regions_run_all_exits_then_all_statements_then_all_entries(load):
    assert logged(play(load("regions"), "both")[1]) == [
        *("-Right.Busy", "-Left.Busy", "left", "right"),
        *("+Left.Over", "+Right.Over, left busy: False"),
        *("Left finished", "Work finished"),
    ]


def test_every_region_tests_its_guards_against_the_old_data(load):
    assert play(load("regions"), "race")[0].context.count == 11


def test_of_two_conflicting_transitions_the_earlier_wins(load):
    state, effects = play(load("regions"), "quarrel")
    assert state.NAME == "Away"
    assert logged(effects) == ["-Right.Busy", "-Left.Busy", "-Work", "left wins"]


def test_one_transition_can_aim_at_several_regions(load):
    machine = load("regions")
    state, _ = play(machine, "leave", "aim")
    # The events `left` and `right` have the regions' usual attribute names.
    regions = state.left_region, state.right_region
    assert regions == (machine.LeftBusy(7), machine.RightOver())


@pytest.mark.parametrize(
    "events", ["left right", "right left", "both", "left both", "left leave back right"]
)
def test_a_parallel_state_finishes_once_when_its_last_region_does(load, events):
    """One of its regions is final from the start, and a history stands beside them."""
    machine, names = load("regions"), events.split()
    counts = [
        logged(play(machine, *names[:length])[1]).count("Work finished")
        for length in range(len(names) + 1)
    ]
    assert counts == [0] * len(names) + [1]
    assert play(machine, *names, "both")[1] == ()


@pytest.mark.parametrize(
    ("spec", "events"),
    [
        ("nesting", ["step", "sideways", "leave", "back", "back_deep"]),
        ("regions", ["left", "aim", "leave", "back"]),
    ],
)
def test_saving_and_loading_between_steps_changes_nothing(load, spec, events):
    machine = load(spec)
    for names in itertools.product(events, repeat=4):
        state, effects = play(machine)
        for name in names:
            loaded = machine.from_json(machine.to_json(state))
            state, effects = play(machine, name, state=loaded)
        assert (state, effects) == play(machine, *names)


def test_history_does_not_grow(load):
    machine = load("nesting")
    once, _ = play(machine, "step", "leave")
    assert play(machine, "step", *["leave", "back_deep"] * 50, "leave")[0] == once


ORDERING = """machine Ordering
event go
internal event raised
action log(text: str)
state A { on go -> B { raise raised } }
state B { entry { log("+B") }; on raised -> Wrong; always -> C }
state C { entry { log("+C") }; on raised -> D }
state D { final state Inner; finished -> Right }
final state Right { exit { log("-Right") } }
final state Wrong
"""


def test_eventless_transitions_come_before_raised_events(load):
    state, effects = play(load(ORDERING), "go")
    assert (state.NAME, logged(effects)) == ("Right", ["+B", "+C", "-Right"])


@pytest.mark.parametrize(
    "states",
    [
        "state A { always -> A }",
        "state A { always {} }",
        "state A { on go -> B }; state B { always -> C }; state C { always -> B }",
        "state A { on go -> B }; state B { always -> B; state C; state D }",
        "state A { final state B; finished -> A }",
        "state A { on go if 1 -> B }; state B { always -> C { raise go } }; state C { on go -> B }",
        "state A { always if 1 -> B; always -> C }; state B; state C { always -> C }",
        "parallel A { state B { on go {} }; state C { state D { always -> D } } }",
    ],
)
def test_a_certain_loop_is_a_build_error(load, states):
    with pytest.raises(Failure) as caught:
        load(f"machine Loop\nevent go\n{states}")
    errors = [each for each in caught.value.diagnostics if each.severity == "error"]
    assert [(each.code, each.span.line) for each in errors] == [("endless-loop", 3)]


COUNTING = """machine Counting
context(n: int = 0)
event count(down_from: int)
state Idle { on count -> Ping { n = event.down_from } }
state Ping { always if n != 0 -> Pong { n -= 1 }; always -> Idle }
state Pong { always -> Ping }
"""


def test_a_loop_that_the_data_ends_comes_to_rest(load):
    idle = load(COUNTING).start()
    assert idle.count(1000) == idle


def test_a_loop_that_the_data_keeps_going_raises_and_is_named():
    with pytest.raises(RuntimeError, match="loops in Ping, Pong$"):
        load_machine(COUNTING).start().count(-1)


def test_a_loop_that_one_event_sets_off_raises_at_run_time():
    module = load_machine("machine M; event go; state A { on go { raise go } }")
    with pytest.raises(RuntimeError, match="loops in A$"):
        module.start().go()


def test_a_history_remembers_what_start_passes_through(load):
    module = load("""machine M; event back
        state Outer {
          deep history H -> Other
          state First(n: int = 0) { always if n == 0 -> Away { n = 1 } }
          state Other { on back -> Away }
        }
        state Away { on back -> H }""")
    assert module.start().back().NAME == "Away"


def test_a_region_exits_after_what_it_holds(load):
    module = load("""machine M; event leave; action note(inside: bool)
        parallel P {
          on leave -> Out
          state Left { exit { note(active(Inner)) }; state Inner }
          state Right
        }
        final state Out""")
    assert module.start().leave()[1] == (module.NoteEffect(False),)
