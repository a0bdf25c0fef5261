"""Unbounded integers: proofs for runs of any length, and counterexamples with amounts."""

import sys

import pytest

from tests.verify.verifying import Verified

BANK = """
context(balance: int = 0)
event deposit(amount: int); event withdraw(amount: int); event close
state Open {{
  on deposit {deposit} {{ balance += event.amount }}
  on withdraw {withdraw} {{ balance -= event.amount }}
  on close if balance == 0 -> Closed
}}
final state Closed
check {check}
"""


def bank(
    check="always balance >= 0",
    deposit="if event.amount > 0",
    withdraw="if event.amount <= balance",
):
    return Verified(BANK.format(check=check, deposit=deposit, withdraw=withdraw))


def counter(handlers, *checks, context="n: int = 0"):
    text = f"context({context})\nevent up; event down; event stop; event set(k: int)\n"
    text += f"state Counting {{ {handlers} }}\nfinal state Done\n"
    return Verified(text + "".join(f"check {each}\n" for each in checks))


def test_a_guarded_balance_is_never_negative():
    assert bank().statuses == ["proved"]


@pytest.mark.parametrize("unguarded", ["deposit", "withdraw"])
def test_a_missing_guard_is_refuted_with_an_amount(unguarded):
    found = bank(**{unguarded: ""})
    assert found.events() == [unguarded]
    balance = found.end()["context"]["balance"]
    assert balance < 0
    assert found.verdicts[0].reason == f"balance is {balance}"


def test_a_deep_violation_takes_the_fewest_steps():
    found = bank(
        "always balance <= 200",
        deposit="if 0 < event.amount <= 10",
        withdraw="if 0 < event.amount <= balance",
    )
    assert found.events() == ["deposit"] * 21
    assert found.end()["context"]["balance"] > 200


def test_a_violation_thousands_of_steps_away_is_not_taken_for_a_proof():
    found = counter("on up { n += 1 }", "always n < 3000", "always n >= 0")
    assert found.statuses == ["violated", "proved"]
    assert found.events() == ["up"] * 3000


def test_invariants_that_are_not_inductive_are_strengthened():
    found = counter(
        "on set if event.k > 0 { x += event.k; y += 2 * event.k }\n"
        "on down if x > 0 { x -= 1; y -= 2 }",
        "always y >= 0",
        "never y == 7",
        "never x * y == 18",
        context="x: int = 0, y: int = 0",
    )
    assert found.statuses == ["proved", "proved", "violated"]
    assert found.end(2)["context"] == {"x": 3, "y": 6}


def test_division_rounds_as_in_python():
    found = counter(
        "on set if event.k < 0 { q = 7 // event.k; r = 7 % event.k }",
        "always r <= 0",
        "never q == -4",
        context="q: int = 0, r: int = 0",
    )
    assert found.statuses == ["proved", "violated"]
    assert found.inputs(1) == [{"event": "set", "k": -2}]


@pytest.mark.parametrize("step", ["n *= 2", "n = n * n + 1"])
def test_numbers_that_explode_are_still_proved(step):
    found = counter(f"on up {{ {step} }}", "always n > 0", context="n: int = 1")
    assert found.statuses == ["proved"]


def test_a_field_with_no_default_starts_with_any_value():
    found = counter(
        "on set if 0 < event.k <= cap - n { n += event.k }",
        "always n <= cap",
        "always n <= cap or cap < 0",
        context="cap: int, n: int = 0",
    )
    assert found.statuses == ["violated", "proved"]
    assert found.inputs() == []
    assert found.verdicts[0].trace.context["cap"] < 0


def test_an_account_can_always_be_emptied_and_closed():
    assert bank("reachable Closed").statuses == ["proved"]


def test_an_account_with_no_withdrawals_cannot():
    found = bank("reachable Closed", withdraw="if False")
    assert found.events() == ["deposit"]


@pytest.mark.parametrize(
    ("handlers", "trace"),
    [
        ("on down if n > 0 { n -= 1 }; on stop if n == 5 -> Done", None),
        ("on stop if n >= 500 -> Done", None),
        ("on stop if n <= 5 -> Done", ["up"] * 6),
    ],
)
def test_reachable_counts_to_the_goal(handlers, trace):
    found = counter(f"on up {{ n += 1 }}; {handlers}", "reachable Done")
    assert found.statuses == ["violated" if trace else "proved"]
    assert not trace or found.events() == trace


@pytest.mark.parametrize(
    ("guard", "status"),
    [
        ("tries < limit", "proved"),
        ("tries > 0", "violated"),
        ("tries != limit", "violated"),
    ],
)
def test_retries_end_only_if_the_count_nears_its_limit(guard, status):
    found = Verified(f"""
        context(limit: int, tries: int = 0)
        task work() -> int
        state Working {{
          entry {{ tries += 1 }}
          run work()
          on work.failed if {guard} -> Working
          on work.done, work.failed -> Over
        }}
        final state Over
        check settles
    """)
    assert found.statuses == [status]


def test_a_loop_that_is_long_but_ends_is_not_called_endless():
    found = Verified("""
        context(left: int = 100_000)
        task work() -> int
        state Working {
          run work()
          on work.done, work.failed if left > 0 -> Working { left -= 1 }
          on work.done, work.failed -> Over
        }
        final state Over
        check settles
    """)
    assert found.statuses == ["proved"]


def test_what_the_numbers_rule_out_is_unreachable():
    found = counter(
        "on set if event.k > 0 { n += 2 * event.k }; on stop if n == 7 -> Done"
    )
    assert found.unreachable == [
        "the transition `stop if n == 7` is unreachable",
        "`Done` is unreachable: no run enters it",
    ]


def test_an_eventless_loop_over_an_unknown_number_is_unknown():
    found = counter(
        "on set { n = event.k }; always if n > 0 { n -= 1 }",
        "always n <= 0",
        "never n == -3",
    )
    assert found.statuses == ["unknown", "violated"]
    assert "`set`" in found.verdicts[0].reason


def test_without_z3_a_proof_that_needs_it_says_how_to_get_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    (verdict,) = bank().verdicts
    assert verdict.status == "unknown"
    assert "pip install 'fsmgen[verify]'" in verdict.reason


def test_without_z3_finite_proofs_and_short_counterexamples_remain(monkeypatch):
    monkeypatch.setitem(sys.modules, "z3", None)
    assert counter("on up if n < 9 { n += 1 }", "always n < 10").statuses == ["proved"]
    assert bank(withdraw="").end()["context"]["balance"] < 0
