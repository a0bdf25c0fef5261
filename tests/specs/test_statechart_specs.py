"""The behaviour of the example specs with nesting, regions and history."""

import pytest

from generated import connection, crossing, editor, game

EDITS = [
    editor.EditEvent(),
    editor.SaveEvent(),
    editor.ToggleBoldEvent(),
    editor.ToggleItalicEvent(),
    editor.ToggleUnderlineEvent(),
    editor.ClearFormattingEvent(),
    editor.CloseEvent(),
]
SIGNALS = [crossing.load_event(f'{{"event": "{n}"}}') for n in crossing.EventName]
# Without `win` and `end_turn`, which count upwards for ever.
MOVES = [
    game.NewGameEvent(),
    game.MeetEvent("troll"),
    game.StrikeEvent(),
    game.PauseEvent(),
    game.OpenSettingsEvent(),
    game.BackEvent(),
    game.ResumeEvent(),
    game.QuitEvent(),
]
REQUESTS = [
    connection.ConnectEvent("db"),
    connection.LoginEvent("ada"),
    connection.QueryEvent("1"),
    connection.ReplyEvent(),
    connection.LogoutEvent(),
    connection.DisconnectEvent(),
]


def reachable(machine, events):
    first = machine.start()
    states = [first[0] if isinstance(first, tuple) else first]
    for state in states:
        following = {machine.transition(state, event)[0] for event in events}
        states += following.difference(states)
    return states


@pytest.mark.parametrize(
    ("machine", "events", "count"),
    [(editor, EDITS, 17), (crossing, SIGNALS, 7), (connection, REQUESTS, 4)]
    # Title and the three places of play have four memories; the two menus, three.
    + [(game, MOVES, 4 * 4 + 2 * 3)],
)
def test_every_reachable_configuration_round_trips(machine, events, count):
    states = reachable(machine, events)
    assert len(states) == count
    assert [machine.from_json(machine.to_json(each)) for each in states] == states


def test_a_style_changes_without_touching_the_other_regions():
    state = editor.start().edit("a").toggle_italic()
    assert state == editor.Editing(
        bold=editor.BoldOff(),
        italic=editor.ItalicOn(),
        underline=editor.UnderlineOff(),
        document=editor.Dirty(),
        context=editor.Context("a"),
    )
    assert editor.is_italic_on(state) and not editor.is_bold_on(state)


def test_one_event_turns_every_style_off():
    plain = editor.start()
    assert plain.toggle_bold().toggle_underline().clear_formatting() == plain
    assert editor.refusal(plain, editor.ClearFormattingEvent())


def test_the_editor_closes_only_once_it_is_saved():
    dirty = editor.start().edit("a").edit("b")
    assert editor.transition(dirty, editor.CloseEvent()) == (dirty, ())
    saved, effects = dirty.save()
    assert effects == (editor.WriteFileEffect("ab"),)
    assert editor.halted(saved.close())


def test_the_parent_disconnects_each_of_its_children():
    states = reachable(connection, REQUESTS)
    connected = [each for each in states if isinstance(each, connection.Connected)]
    assert len(connected) == 3
    for state in connected:
        assert state.host == "db"
        closing = (connection.CloseSocketEffect(),)
        assert state.disconnect() == (connection.Disconnected(), closing)


def test_moving_inside_the_parent_leaves_the_socket_open():
    anonymous, effects = connection.start().connect("db")
    assert effects == (connection.OpenSocketEffect("db"),)
    assert anonymous.login("ada").logout() == anonymous


def test_a_second_query_is_deferred():
    waiting, effects = connection.Ready("db", "ada").query("1")
    assert effects == (connection.SendQueryEffect("ada", "1"),)
    second = connection.QueryEvent("2")
    state, effects = connection.transition(waiting, second)
    assert state is waiting and effects == (connection.Defer(second),)


def test_the_game_resumes_in_the_same_turn_of_the_same_round():
    fighting, _ = game.start().new_game()[0].meet("troll")
    settings = fighting.strike().end_turn().strike().pause()[0].open_settings()
    resumed, effects = settings.resume()
    assert (type(resumed), resumed.enemy, resumed.round) == (game.EnemyTurn, "troll", 2)
    assert effects == (game.PlayMusicEffect("battle"),)


def test_a_new_game_starts_afresh():
    exploring, _ = game.start().new_game()[0].meet("rat")[0].win()
    assert exploring.context.score == 100
    state, _ = exploring.meet("troll")[0].pause()[0].quit().new_game()
    assert (type(state), state.context.score) == (game.Exploring, 0)


def test_pedestrians_cross_only_on_red():
    crossing_now = [
        each for each in reachable(crossing, SIGNALS) if not crossing.is_dont_walk(each)
    ]
    assert [each.traffic for each in crossing_now] == [crossing.Red()] * 2


def test_one_press_takes_the_crossing_through_a_timed_cycle():
    first, (timer,) = crossing.start()
    state, _ = first.press()
    now, timeline = 0, []
    while state != first:
        now += timer.delay
        state, effects = crossing.transition(state, timer.event)
        (timer,) = [each for each in effects if isinstance(each, crossing.StartTimer)]
        timeline.append((now, type(state.traffic), type(state.pedestrians)))
    assert timeline == [
        (20, crossing.Amber, crossing.Waiting),
        (23, crossing.Red, crossing.Waiting),
        (25, crossing.Red, crossing.Walk),
        (35, crossing.Red, crossing.Flashing),
        (40, crossing.Fresh, crossing.Idle),
    ]
