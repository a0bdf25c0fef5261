import pytest
from hypothesis import find, given, settings
from hypothesis import strategies as st

from fsmgen.testing import event_sequences, walks
from tests.testing.support import GATE, PROJECT_SPECS, assert_valid
from tests.testing.test_paths import HEADER

SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=15)
SEARCHING = settings(SEEDED, max_examples=1000)


def drawn(strategy, count):
    found = []

    @settings(SEEDED, max_examples=count)
    @given(strategy)
    def collect(value):
        found.append(value)

    collect()
    return found


@pytest.mark.parametrize("spec", PROJECT_SPECS, ids=lambda spec: spec.stem)
def test_every_walk_is_valid(build, spec):
    machine = build(spec.read_text(encoding="utf-8"))
    found = drawn(walks(machine), 12)
    for path in found:
        assert_valid(machine, path)
    assert any(path.events for path in found)


def test_a_failure_shrinks_to_a_short_run(build):
    gate = build(GATE)
    path = find(walks(gate), lambda p: isinstance(p.end, gate.Full), settings=SEARCHING)
    assert len(path.events) == 5


def test_a_failing_walk_is_shown_by_its_events(build):
    @SEEDED
    @given(walks(build(GATE)))
    def never_pays(path):
        assert "coin" not in str(path)

    with pytest.raises(AssertionError) as caught:
        never_pays()
    shown = "".join(caught.value.__notes__)
    assert "EventPath(context={}, events=[CoinEvent(value=1)])" in shown


def test_data_is_both_random_and_able_to_pass_a_narrow_guard(build):
    machine = build(
        HEADER + "event e(a: list[Line], b: Tree, c: Customer, d: dict[str, Decimal],"
        " f: tuple[datetime, float], g: Percent | None, p: Point, key: int)\n"
        "state A { on e if event.key == 918273 { }; on e { } }"
    )
    sequences = drawn(event_sequences(machine, max_size=4), 30)
    events = [event for each in sequences for event in each]
    assert max(map(len, sequences)) == 4
    assert 918273 in {event.key for event in events}
    for name in "abcdfgp":
        assert len({repr(getattr(event, name)) for event in events}) > 2, name


def test_a_given_strategy_is_the_only_source_of_its_event(build):
    gate = build(GATE)
    coins = st.builds(gate.CoinEvent, st.sampled_from([0, 20, 999]))
    sequences = drawn(event_sequences(gate, events={gate.CoinEvent: coins}), 30)
    events = {event for each in sequences for event in each}
    assert {e.value for e in events if isinstance(e, gate.CoinEvent)} == {20}


def test_bare_sequences_need_the_required_context(build):
    machine = build("machine M\ncontext(n: int)\nevent e\nstate A { on e { n += 1 } }")
    with pytest.raises(TypeError, match="needs a value for n"):
        event_sequences(machine)
    assert {p.start.context.n for p in drawn(walks(machine, context={"n": 4}), 5)} == {
        4
    }
    assert len({p.start.context.n for p in drawn(walks(machine), 15)}) > 1
