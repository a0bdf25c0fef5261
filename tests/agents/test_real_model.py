"""All three agents against llama.cpp, which .ci/servers/llama.sh starts.

The model is tiny and often wrong, so it is asked only what it answers by a wide margin.
These tests hold the protocol and the guards to account, not the answers.
"""

import asyncio
import os

import pytest
from msgspec.structs import replace

from examples.customer_service.desk import Desk
from examples.customer_service.shop import Shop
from examples.planner.worker import Worker
from fsmgen import agents
from fsmgen.agents import AsyncModel, Budget, Model, Question, SemanticCache, Wikipedia
from fsmgen.durable import Store
from fsmgen.runtime import Runner, VirtualClock
from generated import customer_service, planner, search_chat
from tests.agents.importing import Recorder
from tests.agents.scripted import plain

pytestmark = pytest.mark.skipif(
    "FSMGEN_TEST_LLAMA_URL" not in os.environ,
    reason="needs llama.cpp: .ci/servers/llama.sh sets FSMGEN_TEST_LLAMA_URL",
)

REPEATABLE = {"temperature": 0, "seed": 1}


@pytest.fixture(autouse=True)
def llama(no_hosted_service, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", os.environ["FSMGEN_TEST_LLAMA_URL"])
    monkeypatch.setenv("OPENAI_API_KEY", os.environ["FSMGEN_TEST_LLAMA_KEY"])
    monkeypatch.setenv("OPENAI_MODEL", "local")


@pytest.fixture
def model(llama):
    with Model(extra_body=REPEATABLE, timeout=240) as model:
        yield model


@pytest.fixture
def encoder(llama):
    with Model(os.environ["FSMGEN_TEST_EMBEDDING_URL"]) as model:
        yield model


def test_a_stream_reports_its_usage_and_the_estimate_covers_it():
    async def main():
        async with AsyncModel(extra_body=REPEATABLE) as model:
            return await model.chat(
                prompt, on_text=pieces.append, max_tokens=8, budget=budget
            )

    prompt = [
        agents.Message("system", "Be brief."),
        agents.Message("user", "Count to fifty."),
    ]
    pieces, budget = [], Budget(1000)
    reply = asyncio.run(main())
    assert len(pieces) > 1 and "".join(pieces) == reply.text
    assert (reply.finish_reason, reply.usage.completion_tokens) == ("length", 8)
    assert budget.used == reply.usage.total
    assert reply.usage.prompt_tokens <= agents.estimate_tokens(prompt)


def test_the_servers_refusals_are_typed(model):
    with Model(api_key="wrong") as stranger, pytest.raises(agents.AuthenticationFailed):
        stranger.chat("Hi")
    with pytest.raises(agents.ContextTooLong):
        model.chat("word " * 5000)
    with pytest.raises(agents.CutOff):
        model.extract(customer_service.Guess, "Hi", max_tokens=3)


def test_the_model_chooses_an_event_that_the_state_handles(model):
    idle = customer_service.start(customer="ada")
    allowed = [customer_service.MessageEvent, customer_service.ReleaseEvent]
    event = model.choose_event(
        customer_service, idle, allowed, "Say hello.", max_tokens=60
    )
    assert isinstance(event, customer_service.MessageEvent)


def test_the_cache_knows_a_paraphrase_but_not_another_order(encoder):
    texts = [
        "Is the kettle dishwasher safe?",
        "is the kettle safe for the dishwasher",
        "Is the mug dishwasher safe?",
        "Where is order ORD-1001?",
        "Where is order ORD-1002?",
    ]
    vectors = encoder.embed(texts)
    questions = [
        Question(*each, customer="ada") for each in zip(texts, vectors, strict=True)
    ]
    cache = SemanticCache()
    cache.put(questions[0], "No.")
    cache.put(questions[3], "Delivered.")
    assert [cache.get(each) for each in questions] == [
        "No.",
        "No.",
        None,
        "Delivered.",
        None,
    ]
    # By similarity alone, the second order would have got the first one's answer.
    assert sum(a * b for a, b in zip(*vectors[3:], strict=True)) > 0.95


def test_customer_service(model, encoder, tmp_path):
    said = []
    shop = Shop(tmp_path / "shop.db")
    desk = Desk(shop, model, said.append, encoder, intent_timeout=120)

    def talk(text):
        start = customer_service.start(customer="ada")
        # On a busy machine the model may need more than the spec's five seconds.
        runner = Runner(customer_service, desk, start, clock=VirtualClock())
        return runner.send(customer_service.MessageEvent(text)).context.tokens

    talk("Please refund ORD-2001, I want my money back.")
    assert said[-1].startswith("I cannot find ORD-2001 among your orders.")
    assert 0 < talk("Where is my parcel ORD-1002?") < 1000
    assert said[-1] == "ORD-1002 (Stoneware mug) is on its way."
    talk("Please refund ORD-1001, I want my money back.")
    assert said[-1] == "I have refunded 39.00 for ORD-1001."
    answer = desk.answer_question("ada", "How much does the kettle hold?", 1000)
    again = desk.answer_question("ada", "how much does the kettle hold", 1000)
    assert again.text == answer.text and again.tokens < 20 < answer.tokens


def test_search_chat_calls_a_tool_and_answers(model, server, tmp_path):
    class Chat(Recorder):
        def ask(self, messages, how):
            return super().ask(messages, replace(how, max_tokens=40, max_rounds=1))

    page = {"key": "Ada_Lovelace", "title": "Ada Lovelace", "excerpt": "Born in 1815."}
    server.will(*[plain({"pages": [page]})] * 20)
    with (
        Wikipedia(base_url=server.url) as wikipedia,
        Store(tmp_path / "chats.db") as store,
    ):
        actions = Chat(model)
        actions.tools = {"wikipedia_search": wikipedia.wikipedia_search}
        chats = store.machine(search_chat, actions)
        chats.start("ada", search_chat.start())
        chats.send(
            "ada",
            search_chat.UserInputEvent(
                "Search Wikipedia for Ada Lovelace. Call wikipedia_search."
            ),
        )
        history = chats.settle("ada").context.history
    assert "Lovelace" in server.requests[0].query["q"]
    assert [each.role for each in history[2:4]] == ["assistant", "tool"]
    assert actions.said == [history[-1].content]


def test_the_planner_changes_nothing_unapproved(model, tmp_path):
    folder, digests = tmp_path / "files", []
    folder.mkdir()
    worker = Worker(folder, model, lambda plan, digest: digests.append(digest), 80)
    with Store(tmp_path / "runs.db") as store:
        runs = store.machine(planner, worker)
        runs.start("run", planner.start(goal="Put a greeting in hi.txt"))
        assert runs.settle("run").NAME == "AwaitingHuman", runs.history("run")
        assert not list(folder.iterdir())
        runs.send("run", planner.ApproveEvent(digests[0], "ada"))
        runs.settle("run")
        events = [each.event.NAME for each in runs.history("run") if each.event]
    assert events[:4] == ["make_plan.done", "screen.done", "approve", "execute.done"]
    assert events[4].startswith("evaluate.")
    assert (folder / "hi.txt").exists()
