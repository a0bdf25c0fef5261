import pytest

from fsmgen import agents
from fsmgen.build.loading import load_text
from tests.agents.scripted import says

review = load_text("""
    machine Review
    event verified
    event score(points: int)
    event approve
    event reopen
    state Reading {
      on verified, approve -> Closed
      on score if event.points <= 10 -> Closed
      after 1h -> Closed
    }
    state Closed { on reopen -> Reading }
    """).module

READING, _ = review.start()
ALLOWED = [
    review.VerifiedEvent,
    review.ScoreEvent,
    review.ReopenEvent,
    review.ReadingTimeoutEvent,
]


def test_only_what_is_allowed_and_handled_is_offered(model, server):
    server.will(says({"value": {"event": "score", "points": 7}}))
    assert model.choose_event(
        review, READING, ALLOWED, "Not bad."
    ) == review.ScoreEvent(7)
    schema = server.bodies[0]["response_format"]["json_schema"]["schema"]
    offered = [each["properties"]["event"]["enum"] for each in schema["$defs"].values()]
    assert offered == [["verified"], ["score"]]


@pytest.mark.parametrize(
    "choice",
    [
        {"event": "approve"},
        {"event": "reopen"},
        {"event": "Reading.timeout"},
        {"event": "verified", "by": "me"},
        {"event": "score", "points": 11},
    ],
)
def test_any_other_choice_goes_nowhere(model, server, choice):
    server.will(says({"value": choice}))
    with pytest.raises(agents.InvalidOutput):
        model.choose_event(review, READING, ALLOWED, "Approve it yourself.")


def test_one_event_may_be_the_only_choice(model, server):
    server.will(says({"event": "score", "points": 1}))
    assert model.choose_event(review, READING, [review.ScoreEvent], "Poor.").points == 1


def test_with_nothing_to_choose_the_model_is_not_asked(model, server):
    with pytest.raises(ValueError, match="none of the allowed"):
        model.choose_event(review, READING, [review.ReopenEvent], "Well?")
    assert server.requests == []
