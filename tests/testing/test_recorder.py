import pytest

from fsmgen.runtime import ActionFailed, AsyncRunner, Runner, VirtualClock
from fsmgen.testing import Recorder, Unscripted, never
from tests.runtime.machines import SHOP, in_event_loop, machine, turns


@pytest.fixture
def shop():
    return machine(SHOP)


def pay(shop, actions, **options):
    return Runner(shop, actions, shop.start().order(5), **options).send(shop.PayEvent())


def test_outcomes_come_in_order_and_calls_are_recorded(shop):
    actions = Recorder(shop, charge=[OSError("down"), KeyError, lambda n: n * 2, 7])
    ends = [pay(shop, actions) for _ in range(4)]
    assert [(each.error, each.message) for each in ends[:2]] == [
        ("OSError", "down"),
        ("KeyError", ""),
    ]
    assert [each.receipt for each in ends[2:]] == [10, 7]
    assert actions.calls[-4:] == [("greet",), ("bill", 5), ("charge", 5), ("thank", 7)]


def test_a_function_serves_every_call_and_may_take_time(shop):
    clock = VirtualClock()
    actions = Recorder(shop, charge=lambda amount: clock.advance(60))
    assert {pay(shop, actions, clock=clock).NAME for _ in range(2)} == {"TimedOut"}


def test_an_action_can_be_made_to_fail_once(shop):
    actions = Recorder(shop, greet=[OSError], charge=[1])
    with pytest.raises(ActionFailed, match="greet"):
        pay(shop, actions)
    assert isinstance(pay(shop, actions), shop.Paid)


@in_event_loop
async def test_a_missing_outcome_fails_the_test_under_both_runners(shop):
    with pytest.raises(Unscripted, match=r"charge=\[...\]"):
        pay(shop, Recorder(shop))
    async with AsyncRunner(shop, Recorder(shop), shop.start().order(5)) as runner:
        await runner.send(shop.PayEvent())
        with pytest.raises(Unscripted):
            await runner.finished()


@in_event_loop
async def test_a_task_that_never_finishes_loses_to_its_timer(shop):
    clock, actions = VirtualClock(), Recorder(shop, charge=[never])
    async with AsyncRunner(shop, actions, shop.start().order(5), clock=clock) as runner:
        await runner.send(shop.PayEvent())
        await turns()
        clock.advance(30)
        assert isinstance(await runner.settled(), shop.TimedOut)


def test_mistakes_are_explained(shop):
    with pytest.raises(TypeError, match="no task or action chrage; it has: greet"):
        Recorder(shop, chrage=[1])
    with pytest.raises(TypeError, match="a list with an outcome for each call"):
        Recorder(shop, charge=1)
    with pytest.raises(AttributeError, match="no task or action wave"):
        Recorder(shop).wave()
    with pytest.raises(TypeError, match="amount"):
        Recorder(shop).bill()
