"""Settings, retries, deadlines and errors."""

import asyncio
import email.utils
import logging
import subprocess
import sys
import time
import traceback

import pytest

from fsmgen import agents
from fsmgen.agents import AsyncModel, Message, Model
from tests.agents.conftest import KEY
from tests.agents.scripted import (
    FALL_SILENT,
    HANG_UP,
    KEEP_ALIVE,
    Answer,
    delta,
    failure,
    plain,
    says,
    stream,
    streams,
)


def test_a_chat_sends_only_what_was_asked(model, server):
    server.will(says("Hello.", usage=(7, 2)))
    reply = model.chat([Message("system", "Be brief."), Message("user", "Hi")])
    assert (reply.text, reply.usage.total, reply.finish_reason) == ("Hello.", 9, "stop")
    [request] = server.requests
    assert request.path == "/v1/chat/completions"
    assert request.headers["authorization"] == f"Bearer {KEY}"
    assert request.json == {
        "model": "small",
        "messages": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": "Hi"},
        ],
    }


def test_arguments_win_over_the_environment(configured):
    configured.will(says("Hello."))
    url = f"{configured.url}/other/?api-version=1"
    with Model(url, "large", api_key="", extra_body={"seed": 1}) as model:
        model.chat("Hi", temperature=0, stop=["."])
    [request] = configured.requests
    assert (request.path, request.query) == (
        "/other/chat/completions",
        {"api-version": "1"},
    )
    assert "authorization" not in request.headers
    expected = {"model": "large", "seed": 1, "temperature": 0, "stop": ["."]}
    assert expected.items() <= request.json.items()


def test_no_vendor_is_the_default(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    with pytest.raises(
        agents.NotConfigured, match="(?s)OPENAI_BASE_URL is not set.*Ollama"
    ):
        Model()
    with pytest.raises(agents.NotConfigured, match="OPENAI_MODEL is not set"):
        Model("http://localhost/v1")


@pytest.mark.parametrize(
    ("url", "key"),
    [("localhost:8080", "k"), ("http://localhost/v1", "secret\nX-Other: 1")],
)
def test_malformed_settings_are_refused_without_being_shown(url, key):
    with pytest.raises(agents.NotConfigured) as caught:
        Model(url, "small", api_key=key)
    assert "secret" not in str(caught.value)


def test_calls_share_a_connection(model, server):
    server.will(says("a"), streams("b"), failure(404), says("c"))
    model.chat("1")
    model.chat("2", on_text=len)
    with pytest.raises(agents.ServiceError):
        model.chat("3")
    model.chat("4")
    assert len({each.client_port for each in server.requests}) == 1


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [
        ({"retry_after": "7"}, 7),
        ({"retry_after": "0.25"}, 0.25),
        ({"retry_after": "7", "retry_after_ms": "1500"}, 1.5),
        ({"retry_after": "Wed, 21 Oct 2015 07:28:00 GMT"}, 0),
    ],
)
def test_retry_after_is_honoured(model, server, waits, headers, seconds):
    server.will(failure(429, **headers), says("Hello."))
    assert model.chat("Hi").text == "Hello."
    assert waits == [seconds]


def test_retry_after_may_be_a_date(model, server, waits):
    date = email.utils.formatdate(time.time() + 100, usegmt=True)
    server.will(failure(503, retry_after=date), says("Hello."))
    model.chat("Hi")
    assert 50 < waits[0] <= 100


def test_a_real_pause_ends_in_a_retry(model, server):
    server.will(failure(429, retry_after_ms="1"), says("Hello."))
    assert model.chat("Hi").text == "Hello."


@pytest.mark.parametrize(("hint", "timeout"), [(121, 600), (30, 10)])
def test_a_wait_that_is_too_long_is_left_to_the_caller(
    model, server, waits, hint, timeout
):
    server.will(failure(429, retry_after=str(hint)))
    with pytest.raises(agents.RateLimited) as caught:
        model.chat("Hi", timeout=timeout)
    assert (caught.value.retry_after, waits) == (hint, [])


@pytest.mark.parametrize(
    "answer",
    [
        failure(408),
        failure(409),
        failure(500, retry_after="nan"),
        failure(503, code=503, type="unavailable_error", retry_after="soon"),
        plain(b"<html>Bad gateway</html>", 502),
        HANG_UP,
        Answer([b'{"choices": [', HANG_UP]),
    ],
)
def test_temporary_failures_are_tried_three_times(model, server, waits, answer):
    server.will(answer, answer, answer)
    with pytest.raises(agents.Unavailable):
        model.chat("Hi")
    assert len(server.requests) == 3
    assert 0.375 <= waits[0] <= 0.5 and 0.75 <= waits[1] <= 1


@pytest.mark.parametrize(
    ("answer", "error"),
    [
        (failure(401), agents.AuthenticationFailed),
        (failure(402), agents.QuotaExhausted),
        (failure(429, type="insufficient_quota"), agents.QuotaExhausted),
        (failure(429, code="insufficient_quota"), agents.QuotaExhausted),
        (failure(400, code="context_length_exceeded"), agents.ContextTooLong),
        (
            failure(400, code=400, type="exceed_context_size_error"),
            agents.ContextTooLong,
        ),
        (failure(500, x_should_retry="false"), agents.Unavailable),
        (failure(501), agents.ServiceError),
        (plain({"error": "model not found"}, 404), agents.ServiceError),
        (plain({"error": {"code": 402}}), agents.QuotaExhausted),
        (plain(b"", 307, location="/elsewhere"), agents.ServiceError),
        (plain(b"<html>Sign in</html>"), agents.ServiceError),
        (plain({"choices": "none"}), agents.ServiceError),
        (plain({"choices": []}), agents.InvalidOutput),
        (says(None), agents.InvalidOutput),
        (says("  \n "), agents.InvalidOutput),
        (says("", "length"), agents.CutOff),
        (says(None, refusal="I cannot."), agents.Declined),
        (says("Well", "content_filter"), agents.Declined),
    ],
)
def test_lasting_failures_are_typed_and_not_retried(model, server, answer, error):
    server.will(answer)
    with pytest.raises(agents.AgentError) as caught:
        model.chat("Hi")
    assert (type(caught.value), len(server.requests)) == (error, 1)


def test_the_server_may_ask_for_a_retry(model, server, waits):
    server.will(failure(400, x_should_retry="true"), says("Hello."))
    assert model.chat("Hi").text == "Hello."


@pytest.mark.parametrize(
    "answer",
    [
        failure(401, f"Incorrect API key: {KEY[:9]}***"),
        failure(400, f"Bad header: Bearer {KEY}"),
        plain({"error": {"message": KEY, "code": 400}}),
    ],
)
def test_the_key_reaches_no_error_or_log(model, server, caplog, answer):
    caplog.set_level(logging.DEBUG)
    server.will(answer)
    with pytest.raises(agents.ServiceError) as caught:
        model.chat("Hi")
    shown = "".join(traceback.format_exception(caught.value)) + caplog.text
    assert KEY[:9] not in shown + repr(vars(caught.value))


def test_a_password_in_the_url_reaches_only_the_server(server, caplog):
    caplog.set_level(logging.INFO)
    server.will(failure(404, "hunter2 is wrong"))
    with Model(server.url.replace("//", "//me:hunter2@"), "small") as model:
        with pytest.raises(agents.ServiceError) as caught:
            model.chat("Hi")
    assert server.requests[0].headers["authorization"] == "Basic bWU6aHVudGVyMg=="
    assert "hunter2" not in str(caught.value) + caplog.text


@pytest.mark.parametrize(
    "answer",
    [
        FALL_SILENT,
        Answer([KEEP_ALIVE]),
        stream(b": keep-alive\n\n", KEEP_ALIVE),
        stream(delta(content="Hel"), FALL_SILENT),
    ],
)
def test_the_deadline_ends_any_wait(model, server, answer):
    server.will(answer)
    with pytest.raises(agents.DeadlineExceeded):
        model.chat("Hi", timeout=0.1)


def test_empty_lines_before_a_body_are_passed_over(model, server):
    server.will(Answer([b"\n", b"\n\n", *says("Hello.").parts]))
    assert model.chat("Hi").text == "Hello."


def test_an_endless_response_is_refused(model, server, monkeypatch):
    monkeypatch.setattr("fsmgen.agents.endpoint.MAX_RESPONSE_BYTES", 1000)
    server.will(Answer([b" " * 1001, KEEP_ALIVE]))
    with pytest.raises(agents.ServiceError, match="over 1,000 bytes"):
        model.chat("Hi")


def test_the_other_name_of_the_token_limit_is_learnt(model, server):
    refusal = "'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    server.will(failure(400, refusal), says("a"), says("b"), failure(400, refusal))
    model.chat("1", max_tokens=50)
    model.chat("2", max_tokens=60)
    with pytest.raises(agents.ServiceError):
        model.chat("3", max_tokens=70)
    limits = [
        (each.get("max_tokens"), each.get("max_completion_tokens"))
        for each in server.bodies
    ]
    assert limits == [(50, None), (None, 50), (None, 60), (None, 70)]


def test_a_model_with_a_fixed_temperature_is_sent_none(model, server):
    fixed = "Unsupported value: 'temperature' does not support 0 with this model."
    server.will(failure(400, fixed), says("Hi."), failure(400, "'temperature' is > 2"))
    assert model.chat("Hi", temperature=0).text == "Hi."
    assert "temperature" not in server.bodies[1]
    with pytest.raises(agents.ServiceError, match="> 2"):
        model.chat("Hi", model="other", temperature=3)


def test_cancelling_reaches_the_caller_and_the_model_still_works(configured):
    configured.will(stream(delta(content="Hel"), FALL_SILENT), says("Hello."))

    async def main():
        async with AsyncModel() as model:
            call = asyncio.create_task(
                model.chat("Hi", on_text=lambda _: call.cancel())
            )
            with pytest.raises(asyncio.CancelledError):
                await call
            return await model.chat("Hi")

    assert asyncio.run(main()).text == "Hello."


def test_the_blocking_model_works_inside_an_event_loop(configured):
    configured.will(streams("Hel", "lo."))

    async def main():
        with Model() as model:
            return model.chat("Hi", on_text=len)

    assert asyncio.run(main()).text == "Hello."


def test_importing_the_package_loads_no_compiler():
    code = "import sys, fsmgen.agents; print(*{'lark', 'jinja2', 'mypy', 'black'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code]).strip() == b""


def test_a_refusal_that_quotes_the_key_hides_it(model, server):
    server.will(lambda request: says(None, refusal=request.headers["authorization"]))
    with pytest.raises(agents.Declined, match=r"Bearer \[hidden\]$"):
        model.chat("Hello")
