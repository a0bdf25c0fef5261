"""What the generated module says about a state."""

import subprocess
import sys
from typing import Never

import pytest

from generated import editor, fetcher, order
from tests.language.machines import play
from tests.specs.checkers import ROOT


def test_active_includes_the_parents_and_leaves_does_not(load):
    machine = load("nesting")
    state, _ = play(machine, "step")
    leaf = "One.Two.Three.Four"
    assert machine.leaves(state) == (machine.StateName.FOUR,) == (leaf,)
    assert machine.active(state) == {"One", "One.Two", "One.Two.Three", leaf}


def test_each_region_has_its_leaf(load):
    machine = load("regions")
    state, _ = play(machine, "left")
    leaves = ("Work.Early.Over", "Work.Left.Over", "Work.Right.Busy")
    assert machine.leaves(state) == leaves
    regions = {"Work.Early", "Work.Left", "Work.Right"}
    assert machine.active(state) == {"Work", *regions, *leaves}
    assert machine.available(state) == {"right", "both", "race", "quarrel", "leave"}
    assert not machine.halted(state)


def test_available_includes_inherited_events_whatever_their_guards(load):
    machine = load("nesting")
    state, _ = play(machine, "step", "sideways")
    expected = {"leave", "again", "inward", "inward_local", "ping"}
    assert machine.available(state) == expected


def test_available_includes_timers_and_task_outcomes():
    unpaid, _ = order.start(customer="c")
    assert order.available(unpaid) == {"pay", "cancel", "AwaitingPayment.timeout"}
    refunding = order.Refunding(unpaid.context)
    assert order.available(refunding) == {"refund.done", "refund.failed"}


def test_refusal_names_the_state_the_event_and_each_guard(load):
    machine = load("statements")
    state, _ = machine.start()
    assert machine.refusal(state, machine.PayEvent(11)) is None
    assert (
        machine.refusal(state, machine.PayEvent(1))
        == "Open takes pay only if very_generous, or if generous"
    )
    paid, _ = state.pay(11)
    assert machine.refusal(paid, machine.PayEvent(1)) == "Paid does not handle pay"


def test_refusal_names_the_guards_of_parents_too(load):
    machine = load("nesting")
    reason = machine.refusal(play(machine, "step")[0], machine.PingEvent(0))
    for guard in "event.n == 50", "event.n > 10,", "event.n > 100":
        assert guard in f"{reason},"


def test_a_call_that_the_types_forbid_changes_nothing_in_a_region():
    clean = editor.start()
    assert clean.save() == (clean, ())


@pytest.mark.parametrize("stranger", [order.DeliverEvent(), "retry", None])
def test_transition_refuses_what_is_not_one_of_its_events(stranger):
    with pytest.raises((AssertionError, TypeError)):
        fetcher.transition(fetcher.start(), stranger)


def test_the_smallest_machine(load):
    machine = load("machine Least\nfinal state Only")
    state = machine.start()
    assert machine.Event is Never and machine.Effect is Never
    assert (machine.MACHINE_NAME, machine.MACHINE_VERSION) == ("Least", None)
    assert machine.halted(state) and state.context == machine.Context()
    assert machine.from_json(machine.to_json(state)) == state
    with pytest.raises(ValueError, match="no event 'go'"):
        machine.event_from_json('{"event": "go"}')


def test_a_generated_module_does_not_import_fsmgen():
    program = "import sys, generated.crossing; print('fsmgen' in sys.modules)"
    output = subprocess.check_output([sys.executable, "-c", program], cwd=ROOT)
    assert output.strip() == b"False"
