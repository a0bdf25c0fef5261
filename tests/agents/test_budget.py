"""Trimming, budgets and cost."""

import asyncio
import random
from decimal import Decimal

import pytest

from fsmgen import agents
from fsmgen.agents import (
    AsyncModel,
    Budget,
    FunctionCall,
    Message,
    Price,
    ToolCall,
    cost,
    estimate_tokens,
    trim,
)
from tests.agents.scripted import (
    HANG_UP,
    calls,
    delta,
    event,
    failure,
    plain,
    says,
    stream,
)


def random_turn(dice, number):
    turn = [Message("user", f"{number} " + "é" * dice.randrange(60))]
    for round in range(dice.randrange(3)):
        ids = [f"{number}.{round}.{each}" for each in range(dice.randint(1, 3))]
        requests = tuple(ToolCall(id, FunctionCall("f", "{}")) for id in ids)
        turn += [Message("assistant", "", requests)]
        turn += [
            Message("tool", "x" * dice.randrange(99), tool_call_id=id) for id in ids
        ]
    return [*turn, Message("assistant", "Answer.")]


def test_trimming_keeps_the_system_prompt_and_the_most_whole_groups_that_fit():
    dice = random.Random(1)
    system = Message("system", "Be brief.")
    for _ in range(300):
        turns = [random_turn(dice, number) for number in range(dice.randint(1, 8))]
        choices = [sum(turns[start:], [system]) for start in range(len(turns))]
        question, *rounds = turns[-1]
        choices += [
            [system, question, *rounds[start:]]
            for start, message in enumerate(rounds)
            if message.role == "assistant"
        ]
        tokens, count = dice.randrange(1500), dice.randrange(40)
        fitting = [
            each
            for each in choices
            if estimate_tokens(each) <= tokens and len(each) <= count
        ]
        assert trim(choices[0], tokens, count) == (fitting or choices[-1:])[0]


def test_a_history_in_which_the_user_never_speaks_is_trimmed_too():
    thoughts = [Message("assistant", str(each)) for each in range(9)]
    assert trim(thoughts, 1000, 2) == thoughts[-2:]


def test_trimming_leaves_alone_what_fits():
    messages = [Message("assistant", "Welcome."), Message("user", "Hi")]
    assert trim(messages, 1000) == messages
    assert trim([], 0) == []


def test_a_call_that_does_not_fit_is_not_made(model, server):
    budget = Budget(8000, used=7500)
    with pytest.raises(agents.BudgetExceeded, match="500 of 8000 are left"):
        model.chat("Hi", max_tokens=500, budget=budget)
    assert (server.requests, budget.used) == ([], 7500)


def test_the_answer_is_limited_to_what_is_left_and_usage_corrects_the_guess(
    model, server
):
    server.will(says("Hello.", usage=(9, 2)))
    budget = Budget(100)
    model.chat("Hi", budget=budget)
    assert 70 < server.bodies[0]["max_tokens"] <= 100 - 9
    assert budget.used == 11


def test_each_round_of_tools_is_checked(model, server):
    def dump() -> str:
        return "x" * 3000

    server.will(calls(("dump", {})))
    with pytest.raises(agents.BudgetExceeded):
        model.chat("Go.", tools=[dump], budget=Budget(500))
    assert len(server.requests) == 1


def test_refusals_are_free_but_useless_answers_are_not(model, server):
    server.will(
        failure(401),
        says("{", usage=(30, 1)),
        stream(delta(content="x" * 300), HANG_UP),
        stream(delta(content="x" * 300), event({"error": {"code": 500}})),
    )
    budget = Budget(1000)
    with pytest.raises(agents.AuthenticationFailed):
        model.chat("Hi", budget=budget)
    assert budget.used == 0
    with pytest.raises(agents.InvalidOutput):
        model.extract(int, "Hi", budget=budget)
    assert budget.used == 31
    with pytest.raises(agents.Unavailable):
        model.chat("Hi", on_text=len, budget=budget)
    assert 131 < budget.used < 200
    with pytest.raises(agents.Unavailable):
        model.chat("Hi", on_text=len, budget=budget)
    assert 262 < budget.used < 400


def test_calls_at_the_same_time_cannot_overdraw(configured):
    configured.will(says("a"), says("b"))

    async def main():
        budget = Budget(1000)
        async with AsyncModel() as model:
            asks = [model.chat("Hi", max_tokens=400, budget=budget) for _ in range(3)]
            return await asyncio.gather(*asks, return_exceptions=True)

    outcomes = [type(each) for each in asyncio.run(main())]
    assert outcomes == [agents.Reply, agents.Reply, agents.BudgetExceeded]


def test_cost_comes_from_the_users_table(model, server):
    server.will(says("a", usage=(1000, 500)), says("b", usage=(2000, 0)))
    model.chat("Hi")
    model.chat("Hi", model="large")
    prices = {"small": Price(Decimal("0.1"), Decimal("0.4"))}
    with pytest.raises(agents.NotConfigured, match="no entry for large"):
        cost(model.usage, prices)
    prices["large"] = Price(Decimal(3), Decimal(15))
    assert cost(model.usage, prices) == Decimal("0.0063")


@pytest.mark.parametrize("completion", [5, None])
def test_tokens_that_only_the_total_shows_are_counted(model, server, completion):
    usage = {"prompt_tokens": 5, "completion_tokens": completion, "total_tokens": 900}
    server.will(plain({"choices": [{"message": {"content": "Hi"}}], "usage": usage}))
    budget = Budget(1000)
    model.chat("Hello", budget=budget)
    assert budget.used == 900
