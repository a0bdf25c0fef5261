import os
import select
import subprocess
import sys

import pytest

from fsmgen.simulator import Simulation, replay
from fsmgen.simulator.dialogue import Dialogue
from tests.runtime.machines import SHOP, machine

TYPED = """
machine Typed
from decimal import Decimal
enum Size { SMALL, LARGE }
record Line(sku: str)
event fill(name: str, price: Decimal, size: Size, lines: list[Line], note: str | None)
event undo
parallel Form {
  state Left {
    state Empty { on fill -> Full(event.name, event.price, event.size, event.lines, event.note) }
    state Full(name: str, price: Decimal, size: Size, lines: list[Line], note: str | None) {
      on undo -> Empty
    }
  }
  state Right { state Resting { } }
}
"""


def talk(spec, *lines):
    dialogue = Dialogue(Simulation(machine(spec)))
    return dialogue, [dialogue.reply(line) for line in lines][-1]


def test_a_reply_shows_what_happened_and_what_can():
    dialogue, rows = talk(SHOP, "order 6", "note text='by noon'", "advance 90s", "pay")
    assert rows == [
        ("step", "pay: Unpaid -> Charging"),
        ("run", "charge(amount=6)"),
        ("active", "Charging"),
        ("data", "amount=6"),
        ("context", "divisor=1, notes=[]"),
        ("timers", "Charging.timeout in 30s"),
        ("tasks", "charge(amount=6)"),
        ("deferred", 'note(text="by noon")'),
        ("events", rows[-1][1]),
    ]
    assert "charge.done(result)" in rows[-1][1]
    assert "timeout" not in rows[-1][1]
    assert dialogue.prompt == "Shop at 1m 30s> "
    assert ("action", "thank(receipt=3)") in dialogue.reply("charge.done 3")


def test_values_are_read_by_their_fields_types():
    _, rows = talk(TYPED, """fill 42 9.90 LARGE note=null lines='[{"sku": "é"}]'""")
    assert dict(rows)["data"] == (
        'left.name="42", left.price="9.90", left.size="LARGE", '
        'left.lines=[{"sku": "é"}], left.note=null'
    )


def test_undo_takes_back_time_timers_and_tasks():
    dialogue, before = talk(SHOP, "order 6", "pay", ":advance 10", "")
    assert dict(dialogue.reply(":advance"))["active"] == "TimedOut"
    assert dialogue.reply("pay")[0][0] == "ignored"
    assert dialogue.reply("undo") == before
    assert dict(dialogue.reply("charge.failed"))["active"] == "Declined"
    for _ in range(4):
        rows = dialogue.reply(":undo")
    assert (dict(rows)["active"], dialogue.prompt) == ("Idle", "Shop at 0s> ")
    assert dialogue.reply(":undo") == [("error", "there is nothing to undo")]


def test_an_event_wins_over_a_command_of_its_name():
    _, rows = talk(TYPED, "fill a 1 SMALL [] b", "undo")
    assert rows[0] == ("step", "undo: Form.Left.Full -> Form.Left.Empty")


def test_the_trace_replays():
    dialogue, rows = talk(SHOP, "order 6", "order x", "pay", ":advance 250ms", ":trace")
    lines = [text for _, text in rows]
    assert lines[-1] == '{"advance": 0.25}'
    replayed = [answer["active"] for answer in replay(machine(SHOP), lines)]
    assert replayed == [["Idle"], ["Unpaid"], ["Charging"], ["Charging"]]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ordr 6", "did you mean order?"),
        ("order", "amount"),
        ("order 6 7", "too many values for order(amount)"),
        ("order 6 size=7", "has no field size"),
        ("order 'six", "no closing quotation"),
        ("''", "there is no event"),
        (":advance", "no timer is pending"),
        (":advance soon", "not a duration"),
        ("{oops", "not a line of JSON"),
    ],
)
def test_mistakes_are_explained(line, message):
    _, [(label, text)] = talk(SHOP, line)
    assert label == "error"
    assert message in text


def test_completion_offers_what_fits_now():
    dialogue, _ = talk(SHOP, "order 6", "pay")

    def offered(text):
        return [candidate for candidate, _ in dialogue.completions(text)]

    assert offered("ch") == ["charge.done", "charge.failed"]
    assert offered("or") == []
    assert offered("un") == [":undo"]
    assert offered("charge.failed error=X ") == ["message="]


def test_a_terminal_session(tmp_path):
    pty = pytest.importorskip("pty")
    (tmp_path / "shop.fsm").write_text(SHOP)
    keyboard, terminal = pty.openpty()

    def expect(text):
        screen = b""
        while text not in screen:
            assert select.select([keyboard], [], [], 30)[0], screen
            screen += os.read(keyboard, 4096)

    process = subprocess.Popen(
        [sys.executable, "-m", "fsmgen", "run", "shop.fsm"],
        cwd=tmp_path,
        env={**os.environ, "TERM": "xterm", "PROMPT_TOOLKIT_NO_CPR": "1"},
        **dict.fromkeys(("stdin", "stdout", "stderr"), terminal),
    )
    try:
        expect(b"Shop at 0s>")
        os.write(keyboard, b"or\t")
        expect(b"der")
        os.write(keyboard, b" 6\r")
        expect(b"bill(amount=6)")
        os.write(keyboard, b":quit\r")
        assert process.wait(60) == 0
    finally:
        process.kill()
        os.close(keyboard)
        os.close(terminal)
