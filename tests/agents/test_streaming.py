import pytest

from fsmgen import agents
from tests.agents.scripted import (
    DONE,
    HANG_UP,
    delta,
    event,
    failure,
    says,
    stream,
    streams,
)


def test_text_arrives_in_pieces_and_usage_last(model, server):
    usage = {"prompt_tokens": 8, "completion_tokens": 3, "total_tokens": 11}
    server.will(
        stream(
            b": keep-alive\n\n",
            delta(role="assistant", content=None),
            b'data:{"obfuscation": "x", "usage": null,\r\n',
            b'data: "choices": [{"delta": {"content": "One"}}]}\r\n\r\n',
            delta(content=" two"),
            delta("stop"),
            event({"choices": [], "usage": usage}),
            DONE,
        )
    )
    pieces = []
    reply = model.chat("Count.", on_text=pieces.append)
    assert (pieces, reply.text, reply.usage.total) == (["One", " two"], "One two", 11)
    assert server.bodies[0]["stream_options"] == {"include_usage": True}


def test_unicode_survives_any_split(model, server):
    text = "a\u2028b\u2029c\u0085é🙂"
    data = delta("stop", content=text) + DONE
    server.will(stream(*(bytes([byte]) for byte in data)))
    assert model.chat("Hi", on_text=len).text == text


def test_tool_calls_are_joined_by_index(model, server):
    def piece(index, id=None, **function):
        return delta(tool_calls=[{"index": index, "id": id, "function": function}])

    def double(number: int) -> int:
        return 2 * number

    server.will(
        stream(
            piece(0, "a", name="double", arguments='{"num'),
            piece(1, "b", name="double"),
            delta(tool_calls=[{"index": 1}]),
            piece(1, arguments='{"number": 5}'),
            piece(0, arguments='ber": 2}'),
            delta("tool_calls"),
            DONE,
        ),
        streams("4 and 10"),
    )
    reply = model.chat("Double 2 and 5.", tools=[double], on_text=len)
    results = [(each.tool_call_id, each.content) for each in reply.messages[1:3]]
    assert results == [("a", "4"), ("b", "10")]


@pytest.mark.parametrize(
    "ending",
    [[event({"error": {"message": "Overloaded", "code": None}})], [HANG_UP], []],
)
def test_a_broken_stream_is_retried_only_before_its_first_text(
    model, server, waits, ending
):
    server.will(
        stream(delta(content=None), *ending), stream(delta(content="Hel"), *ending)
    )
    pieces = []
    with pytest.raises(agents.Unavailable):
        model.chat("Hi", on_text=pieces.append)
    assert (pieces, len(server.requests)) == (["Hel"], 2)


def test_a_rejected_stream_is_an_ordinary_error(model, server):
    server.will(failure(400, "No such parameter."))
    with pytest.raises(agents.ServiceError, match="answered 400: No such parameter"):
        model.chat("Hi", on_text=len)


def test_a_server_that_cannot_stream_still_answers(model, server):
    server.will(says("Hello."))
    pieces = []
    model.chat("Hi", on_text=pieces.append)
    assert pieces == ["Hello."]


def test_missing_usage_is_estimated(model, server):
    server.will(streams("word " * 100))
    assert 100 <= model.chat("Hi", on_text=len).usage.completion_tokens < 200
