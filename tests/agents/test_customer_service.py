import asyncio
import contextlib
import io
import runpy
import sqlite3
import subprocess
import sys
import threading

import pytest

from examples.customer_service.desk import Desk
from examples.customer_service.shop import Shop
from fsmgen.agents import Model
from fsmgen.runtime import AsyncRunner, Runner, VirtualClock
from generated import customer_service as machine
from tests.agents.importing import ROOT
from tests.agents.scripted import failure, plain, says


def means(intent, confidence=0.9, usage=(10, 5), **extra):
    guess = {"intent": machine.Intent[intent], "confidence": confidence, **extra}
    return says(guess, usage=usage)


def rows(path, query):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(query).fetchall()


class Chat:
    def __init__(self, path, model, server):
        self.path, self.server, self.said = path, server, []
        self.desk = Desk(Shop(path), model, self.said.append, intent_timeout=60)
        self.clock = VirtualClock()
        self.begin("ada")

    def begin(self, customer):
        start = machine.start(customer=customer)
        self.runner = Runner(machine, self.desk, start, clock=self.clock)

    def ask(self, text, *answers):
        """The agent's last words, given the model's answers."""
        self.server.will(*answers)
        self.runner.send(machine.MessageEvent(text))
        assert not self.server.script
        return self.said[-1]

    @property
    def state(self):
        return self.runner.state.NAME

    @property
    def refunds(self):
        return rows(self.path, "SELECT order_id, cents FROM refunds")


@pytest.fixture
def chat(configured, tmp_path):
    with Model(retries=0) as model:
        yield Chat(tmp_path / "shop.db", model, configured)


def test_the_machine_has_the_nine_states():
    assert {name for name in machine.StateName if "." not in name} == {
        *"Idle Greeting IntentDetection OrderLookup RefundProcessing".split(),
        *"ProductInquiry HumanHandover Resolution Error".split(),
    }


def test_an_order_is_looked_up_on_the_first_message(chat):
    chat.ask("Where is ord-1002?", means("ORDER_STATUS", 0.6))
    assert chat.said == ["Welcome!", "ORD-1002 (Stoneware mug) is on its way."]
    assert (chat.state, chat.runner.state.context.tokens) == ("Resolution", 15)


def test_a_refund_is_paid_once(chat):
    assert "refunded 39.00" in chat.ask("Refund ORD-1001", means("REFUND"))
    assert "already" in chat.ask("Refund ORD-1001 again", means("REFUND"))
    assert chat.refunds == [("ORD-1001", 3900)]


@pytest.mark.parametrize("order", ["ORD-1002", "ORD-1003", "ORD-1004"])
def test_an_undelivered_old_or_large_order_goes_to_a_person(chat, order):
    assert "cannot refund" in chat.ask(f"Refund {order}", means("REFUND"))
    assert (chat.state, chat.refunds) == ("HumanHandover", [])


@pytest.mark.parametrize("order", ["ORD-2001", "ORD-9999", "ORD-1001-B"])
def test_someone_elses_order_looks_like_none(chat, order):
    answer = chat.ask(f"Refund {order}", means("REFUND"))
    assert answer.startswith(f"I cannot find {order} among your orders.")
    assert chat.refunds == []


@pytest.mark.parametrize("text", ["Refund my order", "Not ORD-1001, refund ORD-1003"])
def test_an_order_id_comes_only_from_the_customer(chat, text):
    assert "Which order shall I refund?" in chat.ask(text, means("REFUND"))
    assert chat.refunds == []
    assert "refunded 39.00" in chat.ask("ORD-1001")


@pytest.mark.parametrize(
    "text",
    [
        "Where is ORD-1001?",
        "Don't refund ORD-1001",
        "Can I refund ORD-1001?",
        "Refund the mug, but keep ORD-1001",
    ],
)
def test_a_refund_that_only_the_model_heard_needs_a_yes(chat, text):
    for refusal, answers in [("No.", []), ("Just find it", [means("UNCLEAR")])]:
        assert "Do you want a refund for ORD-1001" in chat.ask(text, means("REFUND"))
        chat.ask(refusal, *answers)
        assert chat.refunds == []
    chat.ask(text, means("REFUND"))
    assert "refunded 39.00" in chat.ask("Yes!")


def test_an_order_id_that_the_model_invents_goes_nowhere(chat):
    chat.ask("Refund my order", means("REFUND", order_id="ORD-1001"))
    assert (chat.state, chat.refunds) == ("Greeting", [])


def test_a_change_of_mind_is_not_taken_for_an_order_number(chat):
    chat.ask("I want a refund", means("REFUND"))
    assert "is delivered" in chat.ask("No, just find ORD-1001", means("ORDER_STATUS"))
    assert chat.refunds == []


def test_the_spec_itself_refuses_invented_and_foreign_orders():
    asking, _ = machine.start(customer="ada").message("Refund ORD-2001")
    guess = machine.Guess(machine.Intent.REFUND, 1)
    state, _ = asking.detect_intent_done(machine.Detection(guess, "ORD-1001", True, 0))
    assert state.NAME == "Greeting"
    state, _ = asking.detect_intent_done(machine.Detection(guess, "ORD-2001", True, 0))
    state, _ = state.look_up_order_done(
        machine.Order("ORD-2001", "bo", "Mug", "delivered", 1)
    )
    assert state.NAME == "HumanHandover"


def test_repeated_fallbacks_end_with_a_person_who_gets_every_message(chat):
    assert "rephrase" in chat.ask("Refund ORD-1001?", means("REFUND", 0.59))
    assert "rephrase" in chat.ask("asdf", says('{"intent": "REF', "length"))
    assert "A person will take over" in chat.ask("qwer", means("UNCLEAR"))
    chat.ask("Anyone there?")
    [(transcript,), (later,)] = rows(chat.path, "SELECT text FROM inbox ORDER BY rowid")
    assert "user: asdf" in transcript and later == "Anyone there?"
    chat.runner.send(machine.ReleaseEvent())
    assert "rephrase" in chat.ask("zxcv", means("UNCLEAR"))


def test_asking_for_a_person(chat):
    chat.ask("Get me a human", means("HUMAN"))
    assert chat.state == "HumanHandover"


def test_an_intent_that_takes_over_five_seconds_loses(chat):
    def slowly(request):
        chat.clock.advance(5.1)
        return means("REFUND")

    assert "too long" in chat.ask("Refund ORD-1001", slowly)
    assert (chat.state, chat.refunds) == ("HumanHandover", [])


def test_the_token_budget_ends_in_a_handover(chat):
    chat.ask("Where is ORD-1002?", means("ORDER_STATUS", usage=(7400, 100)))
    assert "grown too long" in chat.ask("And ORD-1001?")
    assert (chat.state, len(chat.server.requests)) == ("HumanHandover", 1)


def test_the_tokens_of_an_unusable_answer_count(chat):
    wasted = says(None, "length", usage=(4000, 500))
    assert "went wrong" in chat.ask("A kettle?", means("PRODUCT_QUESTION"), wasted)
    assert chat.runner.state.context.tokens == 4515


def test_errors_are_logged_not_shown_and_the_third_hands_over(chat, caplog):
    assert "try again" in chat.ask("Hello", failure(500, "Disk 7 is full"))
    assert chat.state == "Error" and "Disk 7" in caplog.text
    chat.ask("Hello", failure(401))
    chat.ask("Hello", failure(429))
    assert chat.state == "HumanHandover" and "Disk" not in "".join(chat.said)


def test_a_product_question_is_answered_from_the_database(chat):
    question = 'Are "kettles" NOT big?*'
    assert chat.ask(question, means("PRODUCT_QUESTION"), says("1.7 l.")) == "1.7 l."
    facts = chat.server.bodies[-1]["messages"][0]["content"]
    assert "1.7 litres" in facts and "mug" not in facts
    assert "cannot find" in chat.ask("???", means("PRODUCT_QUESTION"))


def test_the_cache_serves_one_customer_about_one_product(chat):
    chat.desk.encoder = chat.desk.model
    product = means("PRODUCT_QUESTION")
    vector = plain({"data": [{"index": 0, "embedding": [1, 0]}]})
    assert chat.ask("Kettle price?", product, vector, says("39")) == "39"
    assert chat.ask("Price of the kettle?", product, vector) == "39"
    assert chat.ask("Mug price?", product, vector, says("12")) == "12"
    assert chat.ask("Mug price?", product, failure(501), says("Twelve")) == "Twelve"
    chat.begin("bo")
    assert chat.ask("Kettle price?", product, vector, says("For Bo")) == "For Bo"


def test_a_message_sent_while_the_agent_is_busy_is_answered_in_turn(chat):
    both_sent = threading.Event()

    class InThreads(Desk):
        async def detect_intent(self, *given):
            return await asyncio.to_thread(super().detect_intent, *given)

    async def main():
        desk = InThreads(
            chat.desk.shop, chat.desk.model, chat.said.append, intent_timeout=60
        )
        start = machine.start(customer="ada")
        async with AsyncRunner(machine, desk, start, clock=chat.clock) as runner:
            await runner.send(machine.MessageEvent("Where is ORD-1001?"))
            busy = await runner.send(machine.MessageEvent("And ORD-1002?"))
            assert isinstance(busy, machine.IntentDetection)
            both_sent.set()
            await runner.settled()

    chat.server.will(
        lambda _: both_sent.wait() and means("ORDER_STATUS"), means("ORDER_STATUS")
    )
    asyncio.run(main())
    assert [each.split()[0] for each in chat.said] == [
        "Welcome!",
        "ORD-1001",
        "ORD-1002",
    ]


DIES_AFTER_PAYING = """
import os, runpy
from examples.customer_service.shop import Shop

pay = Shop.refund
Shop.refund = lambda *given: (pay(*given), os._exit(9))
runpy.run_module("examples.customer_service", run_name="__main__")
"""


def test_a_crash_just_after_paying_neither_pays_again_nor_loses_the_answer(
    configured, tmp_path
):
    def run(*how, typed):
        command = [sys.executable, *how, "--data", tmp_path]
        return subprocess.run(
            command, cwd=ROOT, input=typed, text=True, capture_output=True
        )

    configured.will(means("REFUND"), means("ORDER_STATUS"))
    crashed = run("-c", DIES_AFTER_PAYING, typed="Refund ORD-1001\n")
    assert (crashed.returncode, crashed.stdout) == (9, "Welcome!\n")
    resumed = run("-m", "examples.customer_service", typed="Where is ORD-1001?\n")
    assert resumed.stdout.splitlines() == [
        "I have refunded 39.00 for ORD-1001.",
        "ORD-1001 (Steel kettle) is refunded.",
    ]
    assert rows(tmp_path / "shop.db", "SELECT cents FROM refunds") == [(3900,)]


@pytest.mark.parametrize("example", ["customer_service", "planner"])
def test_with_no_model_an_example_says_how_to_get_one(example, monkeypatch):
    monkeypatch.setattr(sys, "argv", [example])
    with pytest.raises(SystemExit, match="(?s)OPENAI_BASE_URL.*llama-server"):
        runpy.run_module(f"examples.{example}", run_name="__main__")


def test_stray_bytes_and_control_characters_do_no_harm(
    configured, tmp_path, monkeypatch, capsys
):
    configured.will(means("PRODUCT_QUESTION"), says("Yes\x1b[2J."))
    monkeypatch.setattr(sys, "argv", ["shop", "--data", str(tmp_path)])
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(b"caf\xe9 mug?\n")))
    runpy.run_module("examples.customer_service", run_name="__main__")
    assert capsys.readouterr().out == "Welcome!\nYes[2J.\n"
