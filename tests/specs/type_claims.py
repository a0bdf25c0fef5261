"""What mypy and pyright must both say. It is only checked, never run.

Exactly the lines that end in `# rejected` have an error.
"""

from decimal import Decimal
from typing import assert_never, assert_type

from generated import connection, crossing, editor, fetcher, game, order, vending
from generated.editor import (
    AnyBold,
    AnyItalic,
    AnyUnderline,
    BoldOff,
    BoldOn,
    Clean,
    Dirty,
    Editing,
    ItalicOff,
    ItalicOn,
    UnderlineOff,
)


def return_types_follow_guards(failed: fetcher.Failed) -> None:
    assert_type(fetcher.start(), fetcher.Idle)
    loading, effects = fetcher.start().fetch("https://example.org")
    assert_type(loading, fetcher.Loading)
    assert_type(effects, tuple[fetcher.Effect, ...])
    assert_type(failed.retry()[0], fetcher.Loading | fetcher.GaveUp)
    failed.retry()[0].succeed("body")  # rejected


def a_state_stays_if_every_guard_can_fail(unpaid: order.AwaitingPayment) -> None:
    assert_type(unpaid.pay(Decimal(1))[0], order.AwaitingPayment | order.Paid)


def an_event_with_no_effect_gives_the_state_alone(shipped: order.Shipped) -> None:
    assert_type(shipped.deliver(), order.Delivered)


def data_is_typed(unpaid: order.AwaitingPayment, done: fetcher.Done) -> None:
    assert_type(unpaid.context.paid, Decimal)
    assert_type(done.body, str)
    unpaid.pay(9.99)  # rejected
    unpaid.pay()  # rejected
    order.start()  # rejected
    order.start(customer=4)  # rejected
    print(done.url)  # rejected
    done.body = "changed"  # rejected
    done.context.attempts = 0  # rejected


def a_variable_that_changes_is_declared_as_state(event: fetcher.Event) -> None:
    state: fetcher.State = fetcher.start()
    state, _ = fetcher.transition(state, event)
    assert_type(state, fetcher.State)
    state.retry()  # rejected


def machines_do_not_mix(state: fetcher.State, event: fetcher.Event) -> None:
    fetcher.transition(state, order.DeliverEvent())  # rejected
    order.transition(state, order.DeliverEvent())  # rejected
    vending.transition(vending.start(), event)  # rejected


def matching_on_the_name_narrows(state: fetcher.State) -> None:
    if state.NAME is fetcher.StateName.DONE:
        assert_type(state, fetcher.Done)
    match state.NAME:
        case fetcher.StateName.FAILED:
            assert_type(state, fetcher.Failed)
        case _:
            pass


class Complete:
    def request(self, url: str) -> None: ...
    def hide_spinner(self) -> None: ...


class Awaiting:
    async def request(self, url: str) -> None: ...
    def hide_spinner(self) -> None: ...


class Incomplete:
    def request(self, url: str) -> None: ...


async def actions_must_fit(effect: fetcher.Effect) -> None:
    fetcher.perform(effect, Complete())
    fetcher.perform(effect, Incomplete())  # rejected
    fetcher.perform(effect, Awaiting())  # rejected
    await fetcher.perform_async(effect, Complete())
    await fetcher.perform_async(effect, Awaiting())
    await fetcher.perform_async(effect, Incomplete())  # rejected


def a_parent_covers_its_children(state: connection.State) -> None:
    match state:
        case connection.Connected():
            assert_type(state, connection.AnyConnected)
            assert_type(state.host, str)
            assert_type(state.disconnect()[0], connection.Disconnected)
            state.logout()  # rejected
        case connection.Disconnected():
            state.disconnect()  # rejected
        case _:
            assert_never(state)


def only_a_dirty_document_is_saved() -> None:
    clean = editor.start()
    assert_type(clean, Editing[BoldOff, ItalicOff, UnderlineOff, Clean])
    clean.save()  # rejected
    dirty = clean.edit("a")
    assert_type(dirty, Editing[BoldOff, ItalicOff, UnderlineOff, Dirty])
    dirty.close()  # rejected
    saved, _ = dirty.toggle_bold().save()
    assert_type(saved, Editing[BoldOn, ItalicOff, UnderlineOff, Clean])
    saved.save()  # rejected
    assert_type(saved.close(), editor.Closed)


def trailing_regions_may_be_left_out(state: Editing[BoldOff]) -> None:
    assert_type(state.toggle_bold().bold, BoldOn)
    state.save()  # rejected


def one_event_moves_several_regions() -> None:
    styled = editor.start().toggle_bold().toggle_italic()
    assert_type(styled, Editing[BoldOn, ItalicOn, UnderlineOff, Clean])
    plain = styled.clear_formatting()
    assert_type(plain, Editing[BoldOff, ItalicOff, UnderlineOff, Clean])
    plain.clear_formatting()  # rejected


def a_bare_parallel_state_promises_nothing(state: Editing) -> None:
    state.save()  # rejected
    assert_type(state.toggle_bold().bold, AnyBold)
    assert_type(state.edit(), Editing[AnyBold, AnyItalic, AnyUnderline, Dirty])


def guards_narrow_a_region(state: editor.State) -> None:
    if isinstance(state, Editing) and editor.is_dirty(state):
        state.save()
        if editor.is_bold_on(state):
            assert_type(state, Editing[BoldOn, AnyItalic, AnyUnderline, Dirty])


def return_types_follow_eventless_transitions(state: vending.Collecting) -> None:
    assert_type(vending.start(), vending.Idle | vending.SoldOut)
    assert_type(state.cancel()[0], vending.Idle | vending.SoldOut)


def return_types_follow_other_regions_and_raised_events() -> None:
    fresh, _ = crossing.start()
    stale, _ = fresh.fresh_timeout()
    amber, _ = stale.press()
    assert_type(amber, crossing.Running[crossing.Amber, crossing.Waiting])
    walk, _ = amber.amber_timeout()[0].red_timeout()
    assert_type(walk, crossing.Running[crossing.Red, crossing.Walk])
    again, _ = walk.walk_timeout()[0].flashing_timeout()
    assert_type(again, crossing.Running[crossing.Fresh, crossing.Idle])
    amber.road_clear()  # rejected


def return_types_follow_history(menu: game.Menu) -> None:
    assert_type(menu.resume()[0], game.Exploring | game.PlayerTurn | game.EnemyTurn)
    menu.resume()[0].pause()
    menu.resume()[0].strike()  # rejected
