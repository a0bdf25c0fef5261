"""Three versions of one machine, and the functions that lead from each to the next."""

from tests.compatibility.reviews import changed

FIRST = """
machine Loan version 1

context(cents: int)

event approve(by: str)
event comment(text: str)

action notify(text: str)
task pay_out(cents: int) -> str

state Waiting {
  after 1h { notify("reminder") }
  after 3d -> Lapsed
  on approve -> Paying { notify(event.by) }
  defer comment
}
state Paying {
  run pay_out(cents)
  on pay_out.done, pay_out.failed -> Paid
  on comment { notify(event.text) }
}
state Paid
final state Lapsed
"""

SECOND = changed(
    FIRST,
    *("version 1", "version 2\nfrom tests.durable.releases import to_2, to_3"),
    *("Waiting", "InReview"),
    *("context(", "upgrade from 1 with to_2\ncontext("),
)

THIRD = changed(
    SECOND,
    *("version 2", "version 3\nupgrade from 2 with to_3"),
    *("(cents: int)\n", "(cents: int, currency: str)\n"),
    *("comment(text: str)", "comment(words: str)"),
    *("event.text", "event.words"),
    *("notify(text: str)", "notify(message: str)"),
    *("pay_out(cents: int)", "pay_out(cents: int, currency: str)"),
    *("pay_out(cents)", "pay_out(cents, currency)"),
)


def to_2(data):
    """It expects nothing but states, as most such functions will."""
    if data["context"]["cents"] < 0:
        raise ArithmeticError("no such loan")
    if data["state"] == "Waiting":
        data["state"] = "InReview"
    return data


def to_3(data):
    match data:
        case {"state": _}:
            data["context"]["currency"] = "EUR"
        case {"text": "spam"}:
            return {}
        case {"text": "odd"}:
            pass
        case {"event": "comment"}:
            data["words"] = data.pop("text")
        case {"effect": "notify"}:
            data["message"] = data.pop("text")
    return data


def shout(data):
    """A change of meaning: the old data would load as it is."""
    return data | {"text": data["text"].upper()} if "text" in data else data
