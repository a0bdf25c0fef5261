"""Embeddings, and the cache on them. test_real_model.py uses a real encoder."""

import pytest

from fsmgen import agents
from fsmgen.agents import Budget, Question, SemanticCache
from tests.agents.scripted import plain


def embeddings(request):
    texts = request.json["input"]
    data = [{"index": i, "embedding": [int(text), 1]} for i, text in enumerate(texts)]
    return plain({"data": data[::-1], "usage": {"prompt_tokens": len(texts)}})


def test_embeddings_are_batched_and_put_in_order(model, server):
    server.will(embeddings, embeddings)
    budget = Budget(1000)
    vectors = model.embed(
        [str(each) for each in range(50)], model="encoder", budget=budget
    )
    assert vectors == [[each, 1] for each in range(50)]
    assert (server.requests[0].path, server.bodies[0]["model"]) == (
        "/v1/embeddings",
        "encoder",
    )
    assert budget.used == model.usage["encoder"].total == 50


def test_bad_embedding_requests_and_answers_are_refused(model, server):
    server.will(plain({"data": []}))
    with pytest.raises(agents.ServiceError, match="one embedding for each"):
        model.embed(["a"])
    for texts in ("text", ["a", ""]):
        with pytest.raises(ValueError, match="list of texts"):
            model.embed(texts)


def ask(text="Where is my order?", vector=(1, 0), customer="ada", about=None):
    return Question(text, vector, customer=customer, about=about)


def test_the_closest_question_above_the_threshold_answers():
    cache = SemanticCache()
    cache.put(ask("near", (10, 2)), "near")
    cache.put(ask("nearest", (30, 1)), "nearest")
    assert cache.get(ask()) == "nearest"
    assert cache.get(ask(vector=(1, 1))) is None


@pytest.mark.parametrize("text", ["Where is ord-{}?", "Is {}@shop.example on file?"])
def test_an_identifier_needs_no_digit_or_capital(text):
    cache = SemanticCache()
    cache.put(ask(text.format("abc")), "Yes.")
    assert cache.get(ask(text.format("xyz"))) is None


def test_an_answer_never_crosses_customers_orders_or_models():
    cache = SemanticCache()
    cache.put(ask("Where is ORD-1001?", about="ORD-1001"), "On its way.")
    assert cache.get(ask("where's ord-1001", about="ORD-1001")) == "On its way."
    assert cache.get(ask("Where is ORD-1001?", about="ORD-1001", customer="bo")) is None
    assert cache.get(ask("Where is ORD-1001?", about="ORD-1002")) is None
    assert cache.get(ask("Where is ORD-1002?", about="ORD-1001")) is None
    assert cache.get(ask("Where is it?", about="ORD-1001")) is None
    assert cache.get(ask("Where is ORD-1001?", (1, 0, 0), about="ORD-1001")) is None


def test_an_identifier_needs_no_digit():
    cache = SemanticCache()
    cache.put(ask("Where is booking QXHJWP?"), "Paid.")
    assert cache.get(ask("Find booking QXHJWP")) == "Paid."
    assert cache.get(ask("Where is booking QXHJWR?")) is None


def test_the_least_recently_used_answer_goes_first():
    cache = SemanticCache(size=2)
    cache.put(ask(customer="a"), "A")
    cache.put(ask(customer="b"), "B")
    cache.get(ask(customer="a"))
    cache.put(ask(customer="c"), "C")
    assert [cache.get(ask(customer=each)) for each in "abc"] == ["A", None, "C"]
    assert len(cache) == 2


def test_answers_expire():
    cache = SemanticCache(max_age=60, clock=iter([0, 59, 60]).__next__)
    cache.put(ask(), "Soon.")
    assert [cache.get(ask()), cache.get(ask())] == ["Soon.", None]


@pytest.mark.parametrize("vector", [(), (0, 0), (float("nan"), 1)])
def test_a_vector_without_direction_is_refused(vector):
    with pytest.raises(ValueError, match="finite and not all zero"):
        ask(vector=vector)
