"""Payloads, results and imported functions can be any value of their type."""

import pytest

from tests.verify.verifying import Verified

HELPERS = """
def is_magic(number: int) -> bool: return number == 987_654_321_987
def is_small(number: int) -> bool: return number < 5
def clamp(number: int) -> int: return max(number, 0)
"""


def gate(fields, guard, preamble=""):
    return Verified(f"""
        {preamble}
        event try_it({fields})
        state Shut {{ on try_it if {guard} -> Open }}
        final state Open
        check never active(Open)
    """)


@pytest.mark.parametrize(
    ("fields", "guard"),
    [
        ("a: bool, b: bool", "event.a and not event.b"),
        ("tier: Tier | None", "event.tier == Tier.PRO"),
        ("n: int | None", "event.n is not None and event.n * 3 == 51"),
        ("x: float", "0.25 < event.x < 0.26"),
        ("x: Decimal", "event.x * 2 == 7"),
        ("text: str", 'event.text.startswith("adm") and len(event.text) > 5'),
        ("a: str, b: str", 'event.a == event.b and event.a != ""'),
        ("lines: list[Line]", "event.lines and event.lines[0].quantity > 7"),
        ("counts: dict[str, int]", '"k" in event.counts'),
        ("pair: tuple[int, bool]", "event.pair[1] and event.pair[0] == 42"),
        ("event: int, at: datetime", "event.event in range(30, 40)"),
        ("n: Annotated[int, Meta(gt=5)], id: UUID", "event.n < 9"),
    ],
)
def test_a_payload_that_opens_the_gate_is_found(fields, guard):
    found = gate(
        fields,
        guard,
        """
        from datetime import datetime
        from decimal import Decimal
        from typing import Annotated
        from uuid import UUID
        from msgspec import Meta
        enum Tier { FREE, PRO }
        record Line(sku: str, quantity: int = 1)
        """,
    )
    assert found.events() == ["try_it"]
    assert found.end()["active"] == ["Open"]


@pytest.mark.parametrize(
    ("fields", "guard"),
    [
        ("a: bool", "event.a and not event.a"),
        ("n: int", "3 < event.n < 4"),
        ("a: int, b: int", "event.a < event.b < event.a"),
        ("text: str", 'event.text == "a" and event.text in ("b", "c")'),
        ("items: list[int]", "len(event.items[1:]) > len(event.items)"),
    ],
)
def test_a_gate_that_no_payload_opens_is_proved_shut(fields, guard):
    found = gate(fields, guard)
    assert found.statuses == ["proved"]
    assert found.unreachable[-1] == "`Open` is unreachable: no run enters it"


def test_what_only_nan_breaks_is_not_proved():
    found = gate("x: float", "not event.x > 0 and not event.x <= 0")
    assert found.statuses == ["unknown"]
    assert found.unreachable == []


def test_decimal_sums_keep_their_sign():
    found = Verified("""
        from decimal import Decimal
        context(total: Decimal = Decimal("0"))
        event add(amount: Decimal); event take(amount: Decimal)
        state Open {
          on add if event.amount > 0 { total += event.amount }
          on take if event.amount <= total { total -= event.amount }
        }
        check always total >= 0
        check always total < 100
    """)
    assert found.statuses == ["proved", "violated"]


def test_a_list_is_followed_by_its_length():
    found = Verified("""
        context(items: list[str] = [])
        event push(item: str); event pop
        state Stack {
          on push if len(items) < 3 { items += [event.item] }
          on pop { items = items[:-1] }
        }
        check always len(items) <= 3
        check always len(items) <= 2
    """)
    assert found.statuses == ["proved", "violated"]
    assert found.events(1) == ["push"] * 3


def test_a_history_remembers_its_data():
    found = Verified("""
        event set(k: int); event pause; event resume; event go
        state Playing {
          deep history Last
          on pause -> Paused
          state Level(n: int = 0) {
            on set if event.k > 0 { n = event.k }
            on go if n < 0 -> Lost
            on go if n == 9 and paused -> Won
          }
        }
        context(paused: bool = False)
        state Paused { on set {}; on resume -> Last { paused = True } }
        final state Lost
        final state Won
        check never active(Lost)
        check never active(Won)
    """)
    assert found.statuses == ["proved", "violated"]
    assert len(found.inputs(1)) == 4
    assert found.end(1)["active"] == ["Won"]


def test_a_step_that_raises_changes_nothing_but_a_check_that_raises_fails():
    found = Verified("""
        context(n: int = 3)
        event go
        action show(share: int)
        state A { on go { n -= 1; show(6 // n) } }
        check always n > 0
        check always 6 // (n - 1) > 0
    """)
    assert found.statuses == ["proved", "violated"]
    assert "ZeroDivisionError" in found.verdicts[1].reason


def test_nothing_is_proved_of_a_machine_that_cannot_start():
    found = Verified("""
        context(n: int = 0)
        final state A { entry { n = 1 // n } }
        check always n > 0
    """)
    assert found.statuses == ["unknown"]
    assert "start raises" in found.verdicts[0].reason


@pytest.fixture
def helpers(tmp_path, monkeypatch):
    (tmp_path / "opaque_helpers.py").write_text(HELPERS)
    monkeypatch.syspath_prepend(tmp_path)
    return "from opaque_helpers import is_magic, is_small, clamp"


def test_what_depends_on_an_opaque_function_is_unknown(helpers):
    found = Verified(f"""
        {helpers}
        context(n: int = 0)
        event guess(k: int); event set(k: int)
        state Shut {{ on guess if is_magic(event.k) -> Open; on set {{ n = clamp(event.k) }} }}
        final state Open
        check never active(Open)
        check reachable Open
        check always n >= 0
        check Shut before Open
    """)
    assert found.statuses == ["unknown", "unknown", "unknown", "proved"]
    names = [each.reason.rpartition(": ")[2] for each in found.verdicts[:3]]
    assert names == ["`is_magic`", "`is_magic`", "`clamp`"]
    assert found.unreachable == []


def test_a_violation_that_the_real_function_allows_is_reported(helpers):
    found = gate("k: int", "is_small(event.k)", helpers)
    assert found.end()["active"] == ["Open"]


def test_payloads_that_guards_bound_are_tried_one_by_one():
    found = Verified("""
        const COSTS = [3, 5, 8]
        context(flags: int = 0, cost: int = 0)
        event set(bit: int); event pick(index: int)
        state A {
          on set if event.bit >= 0 and event.bit + 1 <= 3 { flags |= 1 << event.bit }
          on pick { cost = COSTS[event.index] }
        }
        check always flags <= 7
        check always cost <= 8
        check always flags != 5
    """)
    assert found.statuses == ["proved", "proved", "violated"]
    assert sorted(each["bit"] for each in found.inputs(2)) == [0, 2]


def test_a_check_gets_the_same_answer_after_another_on_the_same_data():
    found = Verified("""
        record Pair(a: int, b: int)
        context(pair: Pair = Pair(0, 0))
        event set(n: int)
        state A { on set if event.n > 0 { pair = Pair(event.n, 1) } }
        check always pair.a >= 0
        check always pair.b <= 1
    """)
    assert found.statuses == ["proved", "proved"]


def test_a_trace_has_no_input_that_it_does_not_need():
    found = Verified("""
        context(prices: dict[str, int] = {})
        event put(name: str, price: int)
        state A {
          on put if event.price > 0 { prices = {**prices, event.name: event.price} }
        }
        check always len(prices) < 2
    """)
    assert found.events() == ["put", "put"]


def test_a_goal_is_lost_as_early_as_can_be_even_if_data_then_grows():
    found = Verified("""
        context(n: int = 0)
        event count; event drift; event walk; event fall; event finish
        state A { on drift -> Adrift; on walk -> B; on finish -> Done }
        state Adrift { on count if n >= 0 { n += 1 } }
        state B { on fall -> Pit; on finish -> Done }
        state Pit { on fall {} }
        final state Done
        check reachable Done
    """)
    assert found.events() == ["drift"]


def test_an_imported_function_in_a_check_is_opaque_in_a_finite_machine_too():
    found = Verified("""
        from os import getpid
        context(n: int = 0)
        event count
        state A { on count if n < 3 { n += 1 } }
        check always n < 3 or getpid() > 0
    """)
    assert found.statuses == ["unknown"]
    assert "`getpid`" in found.verdicts[0].reason


def test_an_imported_function_is_opaque_when_a_builtin_calls_it():
    found = Verified("""
        from string import capwords
        event go; event stop
        state A {
          on go if "x" in map(capwords, ["x"]) -> B
          on stop if max(["x", "y"], key=capwords) == "y" -> C
        }
        final state B
        final state C
        check never active(B)
        check never active(C)
    """)
    assert found.statuses == ["unknown", "violated"]
    assert "`capwords`" in found.verdicts[0].reason
