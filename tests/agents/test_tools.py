import asyncio
import functools
import threading
from typing import Annotated, Literal

import msgspec
import pytest

from fsmgen import agents
from fsmgen.agents import AsyncModel, Model, Tool, ToolError
from tests.agents.scripted import calls, says


def forecast(
    city: Annotated[str, msgspec.Meta(description="In English.")],
    unit: Literal["C", "F"] = "C",
) -> dict:
    """Get the weather."""
    if city == "Atlantis":
        raise ToolError("no such city")
    return {"city": city, "degrees": 21, "unit": unit}


def test_a_typed_function_is_declared_called_and_answered(model, server):
    server.will(
        calls(("forecast", {"city": "Oslo"}), reasoning_content="Hm."), says("Mild.")
    )
    reply = model.chat("Weather?", tools=[forecast])
    assert [each.role for each in reply.messages] == ["assistant", "tool", "assistant"]
    assert reply.usage.total == 30
    assert server.bodies[0]["tools"][0]["function"] == {
        "name": "forecast",
        "description": "Get the weather.",
        "parameters": {
            "type": "object",
            "properties": {
                "city": {"type": "string", "description": "In English."},
                "unit": {"type": "string", "enum": ["C", "F"], "default": "C"},
            },
            "required": ["city"],
            "additionalProperties": False,
        },
    }
    _, request, result = server.bodies[1]["messages"]
    assert request["reasoning_content"] == "Hm."
    assert request["tool_calls"][0]["type"] == "function"
    assert result == {
        "role": "tool",
        "tool_call_id": "call_1",
        "content": '{"city":"Oslo","degrees":21,"unit":"C"}',
    }


@pytest.mark.parametrize(
    ("name", "arguments", "complaint"),
    [
        ("forecast", '{"city": "Os', "invalid arguments"),
        ("forecast", {"city": "Oslo", "day": 1}, "unknown field `day`"),
        ("forecast", {"city": 3}, "Expected `str`"),
        ("forecast", "", "missing required field `city`"),
        ("forecast", {"city": "Atlantis"}, "no such city"),
        ("os.system", {}, "the tools are forecast"),
    ],
)
def test_a_bad_call_is_explained_to_the_model(
    model, server, name, arguments, complaint
):
    server.will(calls((name, arguments)), says("Sorry."))
    model.chat("Weather?", tools=[forecast])
    _, request, result = server.bodies[1]["messages"]
    assert complaint in result["content"]
    sent = request["tool_calls"][0]["function"]
    assert "." not in sent["name"]
    assert isinstance(msgspec.json.decode(sent["arguments"]), dict)


def test_the_last_round_offers_no_tools(model, server):
    call = calls(("forecast", {"city": "Oslo"}))
    server.will(call, call, says("Mild."), call, call)
    assert model.chat("Weather?", tools=[forecast], max_rounds=2).text == "Mild."
    assert ["tools" in each for each in server.bodies] == [True, True, False]
    assert not any("tool_choice" in each for each in server.bodies)
    with pytest.raises(agents.TooManyRounds):
        model.chat("Weather?", tools=[forecast], max_rounds=1)


def test_a_flood_of_calls_is_answered_but_not_run(model, server):
    server.will(calls(*[("forecast", {"city": "Oslo"})] * 20), says("Mild."))
    results = model.chat("Weather?", tools=[forecast]).messages[1:-1]
    assert ["Oslo" in each.content for each in results] == [True] * 16 + [False] * 4


def test_a_bug_in_a_tool_goes_to_the_caller_not_the_model(model, server):
    def broken() -> int:
        return 1 // 0

    server.will(calls(("broken", {})))
    with pytest.raises(ZeroDivisionError):
        model.chat("Go.", tools=[broken])


def test_async_tools_need_the_async_model(configured):
    async def ping() -> str:
        await asyncio.sleep(0)
        return "pong"

    def on_main_thread() -> bool:
        return threading.current_thread() is threading.main_thread()

    async def main():
        async with AsyncModel() as model:
            return await model.chat("Go.", tools=[ping, on_main_thread])

    configured.will(
        calls(("ping", {}), ("on_main_thread", {})), says("Done."), calls(("ping", {}))
    )
    assert [each.content for each in asyncio.run(main()).messages[1:3]] == [
        "pong",
        "false",
    ]
    with Model() as model, pytest.raises(TypeError, match="`ping` is async"):
        model.chat("Go.", tools=[ping])


def test_names_are_made_fit_for_the_wire():
    assert Tool(forecast, "internal.google_search").name == "internal_google_search"


def test_mistakes_in_declaring_tools_are_named(model):
    def untyped(city):
        return city

    with pytest.raises(TypeError, match="`city` of the tool `untyped`"):
        model.chat("Go.", tools=[untyped])
    with pytest.raises(ValueError, match="two tools are called `forecast`"):
        model.chat("Go.", tools=[forecast, forecast])


def test_arguments_may_come_as_an_object_and_a_default_may_be_a_list(model, server):
    def total(first: int, others: list[int] = [2]) -> int:  # noqa: B006
        return first + sum(others)

    function = {"name": "total", "arguments": {"first": 1}}
    server.will(says(None, tool_calls=[{"id": "a", "function": function}]), says("3"))
    assert model.chat("Add.", tools=[total]).messages[1].content == "3"


def test_a_partial_hides_what_it_has_bound(model, server):
    def orders(shop, status: str, customer: str) -> str:
        """List orders."""
        return f"{shop} {status} {customer}"

    theirs = {"status": "open", "customer": "bo"}
    server.will(calls(("orders", {"status": "open"}), ("orders", theirs)), says("One."))
    reply = model.chat("Mine?", tools=[functools.partial(orders, "A", customer="ada")])
    declared = server.bodies[0]["tools"][0]["function"]
    assert declared["description"] == "List orders."
    assert list(declared["parameters"]["properties"]) == ["status"]
    assert reply.messages[1].content == "A open ada"
    assert "unknown field `customer`" in reply.messages[2].content


def test_a_callable_object_is_a_tool(model, server):
    class Doubler:
        def __call__(self, number: int) -> int:
            """Double a number."""
            return 2 * number

    server.will(calls(("Doubler", {"number": 4})), says("Eight."))
    assert model.chat("Twice 4?", tools=[Doubler()]).messages[1].content == "8"
    assert server.bodies[0]["tools"][0]["function"]["description"] == "Double a number."
