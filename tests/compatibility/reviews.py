"""A spec that stores a little of everything, and a way to review changes to it."""

from fsmgen.compatibility import review
from fsmgen.compiler import analyse
from fsmgen.diagnostics import Report

SHOP = """\
machine Shop version 1

from copy import copy
from decimal import Decimal

enum Carrier { UPS, DHL }
record Line(sku: str, quantity: int)

context(lines: list[Line], total: Decimal)

event pay(amount: int)
event pause
event go_on
event ship(carrier: Carrier)

action email(text: str)
task charge(amount: int) -> str

state Open(owner: str = "me") {
  deep history Before
  on pause -> Paused

  state Unpaid {
    after 1h { email("reminder") }
    after 3d -> Expired
    on pay -> Charging(event.amount)
  }
  state Charging(amount: int) {
    run charge(amount)
    defer ship
    on charge.done -> Packing
    on charge.failed -> Unpaid
  }
  parallel Packing {
    on ship -> Shipped(event.carrier)
    state Box { state Empty; state Full }
    state Label { state Blank(copies: int = 1) }
  }
}
state Paused { on go_on -> Before }
final state Shipped(carrier: Carrier)
final state Expired
"""


def changed(text, *pairs):
    for old, new in zip(pairs[::2], pairs[1::2], strict=True):
        assert old in text, old
        text = text.replace(old, new)
    return text


def reviewed(*texts, record=None):
    """The findings of the last text, and its record. The others must pass."""
    errors = []
    for text in texts:
        assert errors == []
        analysis = analyse(text, "specs/shop.fsm")
        assert not analysis.failed, analysis.diagnostics
        report = Report("specs/shop.fsm")
        record = review(analysis.machine, record, report)
        errors = [each for each in report.diagnostics if each.severity == "error"]
    return report.diagnostics, record


def next_version(text, version=2):
    upgrade = f"upgrade from {version - 1} with copy\n"
    return changed(text, f"version {version - 1}", f"version {version}") + upgrade
