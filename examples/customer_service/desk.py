"""The actions and tasks of specs/customer_service.fsm."""

from __future__ import annotations

import contextlib
import logging
import re
from collections.abc import Callable
from dataclasses import dataclass, field

from examples.customer_service.shop import Shop
from fsmgen.agents import (
    Budget,
    DeadlineExceeded,
    InvalidOutput,
    Message,
    Model,
    Question,
    SemanticCache,
    ServiceError,
)
from fsmgen.runtime import current
from generated.customer_service import Answer, Detection, Guess, Intent, Order, Refund

ORDER_ID = re.compile(r"\bORD-[0-9]+(?:-?\w)*")
REFUND = re.compile(r"\b(REFUND|MONEY BACK)\b")
DOUBT = re.compile(
    r"\?|N['’]T\b|\b(NO|NOT|DONT|NEVER|IF|WHETHER|WHERE|WHEN|HOW|STATUS"
    r"|KEEP|EXCEPT|INSTEAD|UNLESS)\b"
)

CLASSIFY = f"""\
Classify the last message of a shop's customer.
{Intent.ORDER_STATUS}: asks where an order is, or about its status.
{Intent.REFUND}: asks for money back, or to return or cancel an order.
{Intent.PRODUCT_QUESTION}: asks about a product, its price or its stock.
{Intent.HUMAN}: asks to talk to a person.
{Intent.UNCLEAR}: anything else.
Give your confidence from 0 to 1."""

# Small models need to be shown, as well as told.
EXAMPLES = [
    message
    for text, intent in [
        ("Hello there", Intent.UNCLEAR),
        ("Let me talk to a person.", Intent.HUMAN),
        ("How big is the pan?", Intent.PRODUCT_QUESTION),
        ("Please refund ORD-8, I want my money back.", Intent.REFUND),
        ("Where is my parcel ORD-7?", Intent.ORDER_STATUS),
    ]
    for message in (
        Message("user", text),
        Message("assistant", f'{{"intent":"{intent}","confidence":0.9}}'),
    )
]


@dataclass
class Desk:
    shop: Shop
    model: Model
    say: Callable[[str], None]
    # With a model for embeddings, repeated product questions are answered from a cache.
    encoder: Model | None = None
    cache: SemanticCache = field(default_factory=SemanticCache)
    # The spec's timer decides what happens after 5 s; this only stops the request.
    intent_timeout: float = 5

    def detect_intent(
        self, history: list[Message], pending: Intent, tokens_left: int
    ) -> Detection:
        words = history[-1].content.upper()
        named = set(ORDER_ID.findall(words))
        order_id = named.pop() if len(named) == 1 else ""
        if pending != Intent.UNCLEAR and words.strip(" .!") == order_id:
            return Detection(Guess(pending, 1), order_id, pending == Intent.REFUND, 0)
        demands_refund = bool(REFUND.search(words)) and not DOUBT.search(words)
        budget = Budget(tokens_left)
        try:
            guess = self.model.extract(
                Guess,
                [Message("system", CLASSIFY), *EXAMPLES, *history],
                budget=budget,
                max_tokens=500,
                temperature=0,
                timeout=self.intent_timeout,
            )
        except InvalidOutput:
            guess = Guess(Intent.UNCLEAR, 0)
        return Detection(guess, order_id, demands_refund, budget.used)

    def look_up_order(self, customer: str, order_id: str) -> Order | None:
        return self.shop.order(customer, order_id)

    def refund(self, order: Order) -> Refund:
        return self.shop.refund(order, current().key)

    def answer_question(self, customer: str, question: str, tokens_left: int) -> Answer:
        facts = self.shop.products(question)
        if not facts:
            return Answer("I cannot find that in our catalogue. What is it called?", 0)
        budget, asked = Budget(tokens_left), None
        if self.encoder:
            # The cache only saves money, so the customer is served without it too.
            with contextlib.suppress(ServiceError, DeadlineExceeded):
                [vector] = self.encoder.embed([question], budget=budget, timeout=5)
                asked = Question(question, vector, customer=customer, about=facts)
        if asked and (known := self.cache.get(asked)):
            return Answer(known, budget.used)
        rules = "\n".join(["Answer in one sentence, from these facts only.", *facts])
        prompt = [Message("system", rules), Message("user", question)]
        try:
            text = self.model.chat(prompt, budget=budget, max_tokens=500).text
        except InvalidOutput:
            # A task that fails has no result, so its tokens would go uncounted.
            return Answer("", budget.used)
        if asked:
            self.cache.put(asked, text)
        return Answer(text, budget.used)

    def hand_over(self, customer: str, reason: str, history: list[Message]) -> None:
        transcript = [f"{each.role}: {each.content}" for each in history]
        self.forward(customer, "\n".join([*transcript, f"assistant: {reason}"]))

    def forward(self, customer: str, text: str) -> None:
        self.shop.tell_staff(customer, text, current().key)

    def log_failure(self, error: str, detail: str) -> None:
        logging.getLogger(__name__).error("%s: %s", error, detail)
