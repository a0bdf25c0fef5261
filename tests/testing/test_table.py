import pytest

from fsmgen.testing import table
from tests.testing.support import GATE, PROJECT_SPECS

CHART = """\
machine M
event a; event b; event c; event stop
on stop -> End
initial state Passing { always -> P }
parallel P {
  on c if active(X1) { }
  state X { state X1 { on a -> X2; defer b }; state X2 { on c -> X1 } }
  state Y { state Y1 }
}
state Lost
final state End
"""


def test_each_resting_leaf_meets_each_event(build):
    rows = {}
    for cell in table(build(CHART)):
        rows.setdefault(cell.state, []).append(cell.outcome)
    assert rows == {
        "P.X.X1": ["taken", "deferred", "guarded", "taken"],
        "P.X.X2": ["ignored", "ignored", "taken", "taken"],
        "P.Y.Y1": ["elsewhere", "elsewhere", "guarded", "taken"],
        "Lost": ["ignored", "ignored", "ignored", "taken"],
        "End": ["ignored"] * 4,
    }


def test_a_cell_has_its_transitions_a_path_and_a_sample(build):
    gate = build(GATE)
    cells = {str(cell): cell for cell in table(gate, examples=[gate.CoinEvent(50)])}
    coin = cells["Locked-coin"]
    assert coin.state is gate.StateName.LOCKED and coin.event is gate.EventName.COIN
    assert list(map(str, coin.transitions)) == [
        "specs/m.fsm:8:6: Locked: on coin if 100 // event.value > 0 -> Open"
    ]
    assert coin.sample == gate.CoinEvent(50)
    assert cells["Open-Open.timeout"].origin == "timer"
    assert isinstance(cells["Full-push"].path.end, gate.Full)


def test_a_state_with_no_path_says_so(build):
    lost = next(cell for cell in table(build(CHART)) if cell.state == "Lost")
    with pytest.raises(LookupError, match="found no path to Lost"):
        _ = lost.path


@pytest.mark.parametrize("spec", PROJECT_SPECS, ids=lambda spec: spec.stem)
def test_the_generated_code_does_what_the_table_says(build, spec):
    machine = build(spec.read_text(encoding="utf-8"))
    for cell in table(machine):
        state = cell.path.end
        assert cell.state in machine.leaves(state)
        if cell.outcome in ("taken", "deferred", "ignored"):
            after, effects = machine.transition(state, cell.sample)
            unchanged = "deferred" if effects else "ignored"
            assert cell.outcome == (unchanged if after is state else "taken"), cell
