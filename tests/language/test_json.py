"""Snapshots, upgrades, and events from outside."""

import json
import math
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID
from zoneinfo import ZoneInfo

import pytest

from generated import fetcher
from tests.language.machines import load_machine, play
from tests.language.support import Address, Size


@pytest.fixture
def machine():
    return load_machine("data")


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("amount", Decimal("19.90")),
        ("amount", Decimal("1E+40")),
        ("ratio", 0.1 + 0.2),
        ("count", -(10**30)),
        ("text", 'é"\\\n\0😀'),
        ("blob", bytes(range(256))),
        ("when", datetime(2030, 1, 1, 12, 0, 0, 7, UTC)),
        ("when", datetime(2030, 1, 1, tzinfo=timezone(timedelta(hours=5.5)))),
        ("when", datetime(2030, 1, 1)),
        ("day", date(2030, 2, 28)),
        ("span", timedelta(days=-1, microseconds=5)),
        ("key", UUID(int=5)),
        ("path", Path("reports/é 1.txt")),
        ("address", Address(street="High St", postCode="N1")),
        ("size", Size(1, 2)),
        ("mode", "slow"),
        ("pair", (1, "a")),
        ("seen", frozenset({1, 2})),
        ("extra", {"a": [1, None, {"b": 2.5}]}),
    ],
)
def test_a_value_comes_back_exactly(machine, name, value):
    state = machine.start(**{name: value})
    loaded = machine.from_json(machine.to_json(state))
    assert loaded == state
    assert repr(getattr(loaded.context, name)) == repr(value)


def test_enums_and_records_come_back_as_themselves(machine):
    state = machine.start(lines=[machine.Line("pen", Decimal("1.50"))])
    context = machine.from_json(machine.to_json(state).decode()).context
    assert context.carrier is machine.Carrier.UPS
    assert next(iter(context.stock)) is machine.Carrier.DHL
    assert context.lines == state.context.lines
    assert machine.jsonable(context)["carrier"] == "ups"


def test_a_named_time_zone_comes_back_as_its_offset(machine):
    when = datetime(2030, 7, 1, tzinfo=ZoneInfo("Europe/Paris"))
    loaded = machine.from_json(machine.to_json(machine.start(when=when))).context.when
    assert (loaded, loaded.tzinfo) == (when, timezone(timedelta(hours=2)))


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("ratio", math.nan),
        ("ratio", math.inf),
        ("amount", Decimal("NaN")),
        ("amount", Decimal("sNaN")),
        ("amount", 0.1),
        ("count", "3"),
        ("text", None),
        ("text", "\ud800"),
        ("mode", "other"),
        ("pair", [1, "a"]),
        ("extra", {"a": (1, 2)}),
        ("extra", {"a": Decimal(1)}),
        ("extra", {"a": object()}),
        ("extra", {"a": math.nan}),
        ("path", "a.txt"),
        ("address", {"street": "High St"}),
        ("address", Address.model_construct(street="High St", floor=-1)),
    ],
)
def test_a_value_that_would_change_is_refused_by_name(machine, name, value):
    with pytest.raises(ValueError, match=rf"context\.{name}\b"):
        machine.to_json(machine.start(**{name: value}))


def test_a_snapshot_is_plain_json():
    failed, _ = fetcher.start().fetch("u")[0].fail("503")
    assert json.loads(fetcher.to_json(failed)) == {
        "machine": "Fetcher",
        "version": None,
        "state": {
            "state": "Failed",
            "url": "u",
            "reason": "503",
            "context": {"attempts": 1},
        },
    }


def test_a_field_may_have_the_name_of_a_tag(machine):
    event = machine.event_from_json('{"event":"order.hold","event_":"a","state":"b"}')
    held, _ = machine.transition(machine.start(), event)
    assert json.loads(machine.to_json(held))["state"]["state_"] == "ab"
    assert machine.from_json(machine.to_json(held)) == held
    effect = machine.NoteEffect("a", 1.0)
    assert machine.load_effect(machine.dump(effect)) == effect


def snapshot(state, machine="Data", version=None):
    return json.dumps({"machine": machine, "version": version, "state": state})


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ("", "truncated"),
        ("[]", "object"),
        (b"\xff", "malformed"),
        ('{"machine": "Data", "version": null}', "state"),
        (snapshot({"state": "Idle"}, "Fetcher"), "Fetcher is not one of Data"),
        (snapshot({"state": "Gone", "context": {}}), "Gone"),
        (snapshot({"context": {}}), "state"),
        (snapshot({"state": "Held", "context": {}}), "state_"),
        (snapshot({"state": "Open", "context": {}, "colour": 1}), "colour"),
        (snapshot({"state": "Open", "context": {"colour": 1}}), "colour"),
        (snapshot({"state": "Open", "context": {"count": "1"}}), "context.count"),
        (snapshot({"state": "Open", "context": {"carrier": "UPS"}}), "carrier"),
        (snapshot({"state": "Open", "context": {"path": 1}}), "context.path"),
        (snapshot({"state": "Open", "context": {"address": {}}}), "street"),
    ],
)
def test_a_bad_snapshot_is_refused(machine, data, complaint):
    with pytest.raises(ValueError, match=complaint):
        machine.from_json(data)


@pytest.fixture
def job():
    return load_machine("versioned")


@pytest.mark.parametrize(
    ("version", "name", "context"),
    [
        (None, "Waiting", {"euros": 2}),
        (1, "Waiting", {"euros": 2}),
        (2, "Queued", {"euros": 2}),
        (3, "Queued", {"cents": 200}),
    ],
)
def test_upgrades_run_in_order_and_defaults_are_added(job, version, name, context):
    loaded = job.from_json(
        snapshot({"state": name, "context": context}, "Job", version)
    )
    assert loaded == job.Queued(5, ["old"], job.Context(200, "EUR"))
    assert json.loads(job.to_json(loaded))["version"] == job.MACHINE_VERSION == 3


def without(keys, value):
    if not isinstance(value, dict):
        return value
    return {key: without(keys, each) for key, each in value.items() if key not in keys}


@pytest.mark.parametrize("events", [["begin"], ["begin", "pause"]])
def test_defaults_are_added_inside_regions_and_history(job, events):
    state, _ = play(job, *events, state=job.start(cents=1))
    stored = json.loads(job.to_json(state))
    older = without({"worker", "sent", "ticks", "priority"}, stored)
    assert older != stored
    assert job.from_json(json.dumps(older)) == state


def test_a_newer_version_is_refused(job):
    with pytest.raises(ValueError, match="version 4 of Job is newer"):
        job.from_json(snapshot({"state": "Queued", "context": {"cents": 1}}, "Job", 4))


def test_an_event_from_outside_gets_its_types_and_defaults(machine):
    event = machine.event_from_json(b'{"amount": 19.90, "event": "pay"}')
    assert (str(event.amount), event.carrier) == ("19.90", machine.Carrier.DHL)
    text = '{"event": "move", "address": {"street": "A"}, "path": "a/b"}'
    event = machine.event_from_json(text)
    assert event == machine.MoveEvent(Address(street="A"), Path("a/b"))
    assert machine.event_from_json(machine.dump(event)) == event


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("{}", "event"),
        ('"release"', "object"),
        ('{"event": 1}', "event"),
        ('{"event": "release"} {}', "trailing"),
        (
            '{"event": "hold"}',
            "no event 'hold'; it takes: pay, weigh, move, order.hold",
        ),
        ('{"event": "audit"}', "no event"),
        ('{"event": "Held.timeout"}', "no event"),
        ('{"event": "look_up.failed", "error": "", "message": ""}', "no event"),
        ('{"event": "Held.timeout", "event": "release"}', "event"),
        ('{"event": "release", "event": "Held.timeout"}', "event"),
        ('{"event": "release", "force": true}', "force"),
        ('{"event": "pay"}', "amount"),
        ('{"event": "pay", "amount": "NaN"}', "amount"),
        ('{"event": "pay", "amount": "-Infinity"}', "amount"),
        ('{"event": "pay", "amount": 1, "carrier": "post"}', "carrier"),
        ('{"event": "weigh", "grams": "1"}', "grams"),
        ('{"event": "weigh", "grams": NaN}', "malformed"),
        ('{"event": "weigh", "grams": 1e999}', "grams"),
        ('{"event":"weigh","grams":1,"lines":[{"sku":"a","price":"inf"}]}', "lines"),
        ('{"event":"weigh","grams":1,"lines":[{"sku":"a","price":1,"x":1}]}', "`x`"),
        ('{"event": "move", "address": {"street": "A", "floor": -1}}', "floor"),
        pytest.param(
            '{"event": "release", "x": ' + "[" * 100_000, "deep|nest", id="deep nesting"
        ),
    ],
)
def test_a_bad_event_is_refused(machine, text, complaint):
    with pytest.raises(ValueError, match=complaint):
        machine.event_from_json(text)


def test_storage_takes_outcomes_but_nothing_that_would_change(machine):
    for event in (
        machine.LookUpDoneEvent(Address(street="A")),
        machine.HeldTimeoutEvent(),
    ):
        assert machine.load_event(machine.dump(event)) == event
    with pytest.raises(ValueError, match=r"NoteEffect\.grams"):
        machine.dump(machine.NoteEffect("a", math.nan))
