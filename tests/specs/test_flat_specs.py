"""The behaviour of the example specs that have no nesting."""

import itertools
import re
from decimal import Decimal

import pytest

from examples.recognise import matches
from generated import enemy, fetcher, order, vending

URL = "https://example.org"


def test_the_recogniser_agrees_with_re_on_every_short_word():
    words = [
        "".join(letters)
        for length in range(7)
        for letters in itertools.product("abcx", repeat=length)
    ]
    expected = [word for word in words if re.fullmatch("a+b*c", word)]
    assert len(expected) == 15
    assert [word for word in words if matches(word)] == expected


def test_a_fetch_succeeds():
    loading, effects = fetcher.start().fetch(URL)
    assert effects == (fetcher.RequestEffect(URL),)
    done, effects = loading.succeed("body")
    assert done == fetcher.Done("body", fetcher.Context(attempts=1))
    assert effects == (fetcher.HideSpinnerEffect(),)


def test_a_fetch_gives_up_after_three_requests():
    state, requests = fetcher.start().fetch(URL)
    while isinstance(state, fetcher.Loading):
        failed, _ = state.fail("503")
        assert (failed.url, failed.reason) == (URL, "503")
        state, effects = failed.retry()
        requests += effects
    assert state == fetcher.GaveUp(fetcher.Context(attempts=3))
    assert requests == (fetcher.RequestEffect(URL),) * 3


@pytest.fixture
def unpaid():
    return order.start(customer="c-4")[0]


@pytest.fixture
def paid(unpaid):
    return unpaid.pay(Decimal("19.90"))[0]


def test_an_order_is_paid_shipped_and_delivered(unpaid):
    paid, effects = unpaid.pay(Decimal("19.90"))
    assert effects == (
        order.CancelTimer(order.EventName.AWAITING_PAYMENT_TIMEOUT),
        order.SendReceiptEffect("c-4", Decimal("19.90")),
    )
    shipped, effects = paid.ship(order.Carrier.DHL, "JD01")
    assert effects == (order.SendTrackingEffect("c-4", order.Carrier.DHL, "JD01"),)
    delivered = order.from_json(order.to_json(shipped.deliver()))
    assert order.halted(delivered)
    assert str(delivered.context.paid) == "19.90"


@pytest.mark.parametrize("amount", ["0", "-0.01"])
def test_an_order_ignores_a_payment_of_nothing(unpaid, amount):
    assert unpaid.pay(Decimal(amount)) == (unpaid, ())


def test_an_unpaid_order_expires_after_half_an_hour():
    unpaid, (timer,) = order.start(customer="c-4")
    assert timer.delay == 30 * 60
    assert isinstance(order.transition(unpaid, timer.event)[0], order.Expired)


def test_cancelling_refunds_only_what_was_paid(unpaid, paid):
    assert isinstance(unpaid.cancel()[0], order.Cancelled)
    refunding, effects = paid.cancel()
    assert effects == (order.StartRefundEffect("c-4", Decimal("19.90")),)
    refunded, _ = refunding.refund_done("re-1")
    assert (refunded.reference, refunded.context.paid) == ("re-1", 0)


def test_a_refund_that_fails_is_tried_again(paid):
    refunding, first = paid.cancel()
    failed, (_, timer) = refunding.refund_failed("OSError", "the bank is down")
    assert failed.reason == "the bank is down"
    again, effects = order.transition(failed, timer.event)
    assert again == refunding and effects[1:] == first


def vend(state, *events):
    effects = ()
    for event in events:
        state, more = vending.transition(state, event)
        effects += more
    return state, effects


def test_vending_gives_change_only_when_there_is_some():
    coins = vending.InsertEvent(100), vending.InsertEvent(20)
    state, effects = vend(vending.start(), *coins, vending.SelectEvent())
    assert effects == (vending.DispenseEffect(),)
    state, effects = vend(state, coins[0], coins[0], vending.SelectEvent())
    assert effects == (vending.DispenseEffect(), vending.GiveBackEffect(80))
    assert state == vending.Idle(vending.Context(stock=1, takings=240))


def test_vending_sells_out_and_is_restocked():
    empty = vending.start(stock=0)
    assert isinstance(empty, vending.SoldOut)
    assert empty.insert(50) == (empty, (vending.GiveBackEffect(50),))
    assert empty.restock(0) is empty
    assert empty.restock(2) == vending.start(stock=2)


def test_vending_never_loses_or_makes_money():
    inserts = [vending.InsertEvent(coin) for coin in (3, 50, 100)]
    choices = [*inserts, vending.SelectEvent(), vending.CancelEvent()]
    for events in itertools.product(choices, repeat=5):
        state, effects = vend(vending.start(stock=1), *events)
        put_in = sum(getattr(each, "coin", 0) for each in events)
        returned = sum(getattr(each, "amount", 0) for each in effects)
        sold = effects.count(vending.DispenseEffect())
        assert put_in == returned + state.context.takings + getattr(state, "credit", 0)
        assert state.context == vending.Context(1 - sold, sold * vending.PRICE)


def test_the_enemy_walks_its_route_in_a_circle():
    state, goals = enemy.start(), []
    for _ in enemy.ROUTE:
        state, (move,) = state.tick()
        goals.append(move.goal)
    assert goals == [*enemy.ROUTE[1:], enemy.ROUTE[0]]


def test_the_enemy_searches_where_it_last_saw_the_player_then_patrols_again():
    patrolling, _ = enemy.start().tick()
    chasing, effects = patrolling.see(enemy.Point(1, 1))
    assert effects == (enemy.ShoutEffect(),)
    state = chasing.see(enemy.Point(2, 5))[0].lose_sight()
    for _ in range(enemy.SEARCH_TURNS):
        state, effects = state.tick()
        assert effects == (enemy.MoveToEffect(enemy.Point(2, 5)),)
    assert state.tick() == (patrolling, ())


def test_the_enemy_can_be_hurt_in_any_state_but_dies_once():
    chasing, _ = enemy.start().see(enemy.Point(1, 1))
    hurt, _ = chasing.hit(60)
    assert hurt == enemy.Chasing(enemy.Point(1, 1), enemy.Context(health=40))
    dead, effects = hurt.hit(60)
    assert (dead.context.health, effects) == (0, (enemy.DropLootEffect(),))
    assert enemy.transition(dead, enemy.HitEvent(60)) == (dead, ())
