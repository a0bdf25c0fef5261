"""The project's specs keep their promises, and a broken one is caught."""

import re
from pathlib import Path

import pytest

from tests.verify.verifying import Verified

SPECS = Path(__file__).parents[2] / "specs"


@pytest.mark.parametrize(
    "spec", sorted(SPECS.glob("*.fsm")), ids=lambda each: each.stem
)
def test_every_check_is_proved_and_nothing_is_unreachable(spec):
    text = spec.read_text(encoding="utf-8")
    found = Verified(text)
    assert found.statuses == ["proved"] * len(re.findall("^check ", text, re.M))
    assert found.unreachable == []


def broken(name, pattern, replacement, check):
    """The spec with one change, and with only this one of its checks."""
    text = (SPECS / f"{name}.fsm").read_text(encoding="utf-8")
    assert f"\ncheck {check}\n" in text
    text, count = re.subn(pattern, replacement, text)
    assert count == 1
    found = Verified(re.sub("(?m)^check .*", "", text) + f"check {check}\n")
    assert found.statuses == ["violated"]
    return found


def test_tcp_that_never_leaves_time_wait_cannot_close():
    found = broken("tcp", r"(after \(2 \* MSL\)) -> CLOSED", r"\1", "reachable CLOSED")
    assert len(found.inputs()) == 3
    assert found.end()["active"] == ["FIN-WAIT-1"]


def test_a_crossing_that_does_not_wait_for_the_traffic_is_green_for_both():
    check = "never active(Green) and active(Walk)"
    found = broken("crossing", "on press -> Waiting", "on press -> Walk", check)
    assert found.events() == ["press"]
    assert found.end()["active"] == [
        "Running.Traffic.Green.Fresh",
        "Running.Pedestrians.Walk",
    ]


def test_a_refund_on_the_models_word_skips_the_look_up():
    shortcut = (
        "always if found.guess.intent == Intent.REFUND and names_order"
        ' -> RefundProcessing(Order(found.order_id, customer, "", "", 0))\n'
    )
    check = "OrderLookup before RefundProcessing"
    found = broken("customer_service", "(?=always if names_order)", shortcut, check)
    message, detection = found.inputs()
    assert detection["result"]["guess"]["intent"] == "REFUND"
    assert detection["result"]["order_id"] in message["text"].upper()
    assert found.end()["active"][0].startswith("RefundProcessing")


def test_an_agent_that_takes_silence_for_consent_runs_an_unsafe_plan():
    check = "never active(Executing) and unsafe and not approved"
    found = broken("planner", "after 3d -> Expired", "after 3d -> Executing", check)
    assert found.events() == ["make_plan.done", "screen.done", 3 * 24 * 3600]
    end = found.end()
    assert end["active"] == ["Executing"]
    assert end["context"]["unsafe"] and not end["context"]["approved"]


def test_an_agent_that_does_not_count_its_attempts_retries_for_ever():
    found = broken("planner", r"attempts \+= 1; ", "", "settles")
    assert found.events() == ["make_plan.failed"]
    assert found.end()["active"] == ["Planning"]


def test_an_agent_with_no_limit_exceeds_its_attempts():
    check = "always attempts <= MAX_ATTEMPTS"
    found = broken("planner", "if attempts < MAX_ATTEMPTS", "if attempts > 0", check)
    assert found.events() == ["make_plan.failed"] * 3
    assert found.end()["context"]["attempts"] == 4
