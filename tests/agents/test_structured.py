import enum

import msgspec
import pytest

from fsmgen import agents
from fsmgen.agents import Message
from tests.agents.scripted import failure, says


class Carrier(enum.StrEnum):
    UPS = "ups"
    DHL = "dhl"


class Line(msgspec.Struct, frozen=True):
    title: str
    quantity: int = 1


class Parcel(msgspec.Struct, frozen=True):
    carrier: Carrier
    lines: list[Line]
    note: str | None = None


PARCEL = {"carrier": "dhl", "lines": [{"title": "Mug", "quantity": 2}], "note": None}


def test_a_record_is_asked_for_strictly_and_validated(model, server):
    server.will(says(PARCEL))
    prompt = [Message("system", "Be exact."), Message("user", "Two mugs by DHL.")]
    assert model.extract(Parcel, prompt) == Parcel(Carrier.DHL, [Line("Mug", 2)])
    [body] = server.bodies
    format = body["response_format"]["json_schema"]
    assert (format["name"], format["strict"]) == ("Parcel", True)
    assert format["schema"]["required"] == ["carrier", "lines", "note"]
    assert format["schema"]["$defs"]["Line"] == {
        "type": "object",
        "properties": {"title": {"type": "string"}, "quantity": {"type": "integer"}},
        "required": ["title", "quantity"],
        "additionalProperties": False,
    }
    assert [each["role"] for each in body["messages"]] == ["system", "user"]


def test_an_enum_gets_an_object_around_it(model, server):
    server.will(says({"value": "ups"}))
    assert model.extract(Carrier, "The brown vans.") is Carrier.UPS
    assert (
        server.bodies[0]["response_format"]["json_schema"]["schema"]["type"] == "object"
    )


def test_an_open_map_is_asked_for_without_strict_mode(model, server):
    server.will(says({"value": {"a": 1}}))
    assert model.extract(dict[str, int], "Count.") == {"a": 1}
    assert server.bodies[0]["response_format"]["json_schema"]["strict"] is False


def test_a_markdown_fence_is_removed(model, server):
    server.will(says('```json\n{"title": "Mug"}\n```\n'))
    assert model.extract(Line, "A mug.") == Line("Mug")


@pytest.mark.parametrize(
    ("answer", "error", "message"),
    [
        (says('{"carrier": "dh', "length"), agents.CutOff, "cut the JSON short"),
        (says({**PARCEL, "carrier": "owl"}), agents.InvalidOutput, r"\$\.carrier"),
        (says({"carrier": "dhl"}), agents.InvalidOutput, "field `lines`"),
        (says("Sure! Here it is."), agents.InvalidOutput, "does not fit"),
        (says("    "), agents.InvalidOutput, "empty"),
        (says(None), agents.InvalidOutput, "empty"),
    ],
)
def test_anything_else_is_an_error(model, server, answer, error, message):
    server.will(answer)
    with pytest.raises(error, match=message):
        model.extract(Parcel, "Two mugs.")


@pytest.mark.parametrize("status", [400, 422])
def test_a_server_without_schemas_gets_json_mode(model, server, status):
    refusal = failure(status, "This response_format type is unavailable now")
    server.will(refusal, says(PARCEL), says(PARCEL))
    assert model.extract(Parcel, "Two mugs.") == model.extract(Parcel, "Again.")
    kinds = [each["response_format"]["type"] for each in server.bodies]
    assert kinds == ["json_schema", "json_object", "json_object"]
    instruction = server.bodies[-1]["messages"][0]["content"]
    assert "JSON" in instruction and '"carrier"' in instruction
