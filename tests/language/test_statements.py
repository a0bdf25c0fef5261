"""Statements, guards and state data."""

import pytest

from tests.language.machines import logged
from tests.language.support import Size


@pytest.fixture
def machine(load):
    return load("statements")


@pytest.fixture
def state(machine):
    return machine.start()[0]


def test_every_assignment_sees_the_one_before(machine, state):
    after, effects = state.compute(4)
    values = [4, 11, 9, 27, 13, 169, 72, 576, 288, 293, 36, 5]
    assert [each.value for each in effects] == values
    assert effects[-2:] == (
        machine.ReportEffect(36, "ms"),
        machine.ReportEffect(5, "s"),
    )
    assert (after.context.total, state.context.total) == (5, 0)


@pytest.mark.parametrize(
    ("score", "expected"),
    [
        (100, ["perfect", "HIGH 0 1"]),
        (95, ["HIGH 0 1"]),
        (60, ["low 1 1"]),
        (7, ["low 0 7"]),
        (0, ["nothing", "low 0 1"]),
    ],
)
def test_one_branch_runs_and_its_changes_stay(state, score, expected):
    after, effects = state.grade(score)
    assert logged(effects) == expected
    assert f"{after.context.level} {after.context.total} {after.left}" == expected[-1]


def test_augmented_assignment_makes_a_new_collection(machine, state):
    context = state.collect("pen").collect("ink", price=9).context
    assert context.lines == [machine.Line("pen", 1), machine.Line("ink", 1)]
    assert (context.tags, context.prices) == (
        {"new", "pen", "ink"},
        {"pen": 5, "ink": 9},
    )
    assert state == machine.start()[0]
    assert (state.context.lines, state.context.tags) == ([], {"new"})


@pytest.mark.parametrize(
    ("note", "expected"), [(None, "no note"), ("long", "LONG!"), ("ab", "AbHI!!")]
)
def test_the_first_guard_that_holds_wins(state, note, expected):
    assert logged(state.annotate(note).measure()[1]) == [expected]


@pytest.mark.parametrize("event", ["pay", "tip"])
def test_a_named_guard_reads_whichever_event_it_is_used_for(state, event):
    call = getattr(state, event)
    assert call(10)[0] is state
    assert (call(11)[0].by, call(21)[0].by) == ("customer", "patron")


def test_exits_then_statements_then_arguments_then_entries(state):
    _, effects = state.pay(15)
    assert logged(effects) == ["exit", "exit again", "body", "paid 16 by customer"]
    assert state.pay(30)[0].amount == 30


def test_arguments_are_all_evaluated_before_any_is_assigned(state):
    after, effects = state.swap()
    assert (after.left, after.right) == (2, 1)
    assert logged(effects) == ["exit", "exit again", "enter 2 1", "enter again"]


def test_entering_a_state_again_resets_its_fields(state):
    assert state.swap()[0].again()[0] == state


def test_a_transition_that_does_nothing_still_fires(machine, state):
    after = state.stay()
    assert after == state and after is not state
    assert machine.refusal(state, machine.StayEvent()) is None


def test_an_exception_leaves_no_trace(machine, state):
    with pytest.raises(ZeroDivisionError):
        state.divide(0)
    assert state == machine.start()[0]
    assert logged(state.divide(1)[1]).count("dividing") == 1


def test_an_imported_class_may_have_a_pure_method_called_add(state):
    assert state.grow().context.size == Size(2, 3)


def test_constants_enums_and_records_are_public(machine):
    assert (machine.BASE, machine.LIMIT, machine.GREETING) == (10, 20, "HI!!")
    assert [*machine.Level] == ["low", "HIGH"]
    assert machine.Line("pen") == machine.Line(quantity=1, sku="pen")


def test_values_are_frozen(machine, state):
    pairs = [(state, "left"), (state.context, "total"), (machine.Line("a"), "sku")]
    pairs += [(machine.PayEvent(1), "amount"), (machine.LogEffect("a"), "text")]
    for value, name in pairs:
        with pytest.raises(AttributeError):
            setattr(value, name, getattr(value, name))


def test_no_mutable_default_is_shared(load):
    machine = load("data")

    def defaults():
        state, context = machine.start(), machine.Context()
        held, _ = state.hold()
        weighed = machine.WeighEvent(1.0), machine.Line("pen", 1)
        return [
            *(state.context.lines, context.lines, state.context.extra, context.extra),
            *(each.stock["DHL"] for each in (state.context, context)),
            *(held.reasons, weighed[0].lines, weighed[1].tags),
        ]

    values = defaults() + defaults()
    assert len(set(map(id, values))) == len(values)


SHARING = """machine Sharing
const SEED = [[1]]
context(a: list[list[int]] = SEED)
event go(b: list[int] = [])
action log(c: list[int] = [2])
state A { on go -> B(event.b) { log() } }
final state B(b: list[int], d: list[list[int]] = SEED)
"""


def test_a_default_is_not_shared_through_a_constant_or_a_method(load):
    machine = load(SHARING)
    state, (effect,) = machine.start().go()
    for spoilt in state.context.a[0], state.b, state.d[0], effect.c:
        spoilt.append(0)
    state, (effect,) = machine.start().go()
    assert (state.context.a, state.b, state.d, effect.c) == ([[1]], [], [[1]], [2])
