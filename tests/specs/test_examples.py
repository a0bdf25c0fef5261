"""The example programs, run as their readers would run them."""

import subprocess
import sys

import pytest

from fsmgen.compiler import analyse
from tests.specs.checkers import ROOT

SHOWS = {
    "demo": "Done, after 2 attempts\n  spinner hidden\nThe body is 'Hello'.",
    "editing": "WriteFileEffect(text='Hello')\nClosed(",
    "handshake": "client: TIME-WAIT.timeout -> CLOSED",
    "patrol": "7. Patrolling\n8. Patrolling: moves towards 8, 8\n9. Dead",
    "pause_menu": "EnemyTurn: round 2 against the troll",
    "recognise": "aabbc: yes\nac: yes\nbc: no\nabca: no",
    "vend": "an item drops\n  30 cents fall into the tray\nSoldOut(",
    "webhooks": "409 AwaitingPayment takes pay only if event.amount > 0\n200 Paid",
}


@pytest.mark.parametrize("name", SHOWS)
def test_an_example_runs(name):
    command = [sys.executable, "-m", f"examples.{name}"]
    assert SHOWS[name] in subprocess.check_output(command, cwd=ROOT, text=True)


@pytest.mark.parametrize("path", sorted(ROOT.glob("specs/*.fsm")), ids=lambda p: p.stem)
def test_a_spec_has_no_warnings(path):
    assert analyse(path.read_text(encoding="utf-8"), path.name).diagnostics == []
