"""The machines that the store's tests run."""

import time

from fsmgen.runtime import current
from tests.runtime.machines import machine

ORDER = """
machine Order

context(notes: list[str] = [])

event pay(amount: int)
event note(text: str)
event cancel
event ship

action email(text: str)
task charge(amount: int) -> str

state Open {
  on cancel -> Cancelled { email("cancelled") }
  on note { notes += [event.text]; email(event.text) }

  state Unpaid {
    after 1h -> Expired { email("expired") }
    on pay if event.amount > 0 -> Charging(event.amount)
  }
  state Charging(amount: int) {
    run charge(amount)
    defer ship
    after 5m -> Unpaid
    on charge.done -> Paid(event.result) { email("paid") }
    on charge.failed -> Unpaid { email(event.error) }
  }
  state Paid(receipt: str) as "paid" {
    on ship -> Shipped
  }
}

final state Shipped
final state Cancelled
final state Expired
"""

CHAT = """
machine Chat
context(messages: list[str] = [])
event say(text: str)
action show(messages: list[str])
state Talking {
  on say { messages += [event.text]; show(messages) }
}
"""

COUNTER = """
machine Counter
context(count: int = 0)
event add(label: str)
action record(count: int, label: str)
state Counting {
  on add { count += 1; record(count, event.label) }
}
"""

order = machine(ORDER)


class Recorder:
    """Any machine's actions. `behave[name]` stands in for the one of that name."""

    def __init__(self, **behave):
        self.calls = []
        self.keys = []
        self.behave = {"charge": lambda amount: f"receipt-{amount}"} | behave

    def __getattr__(self, name):
        def call(*arguments):
            self.calls.append((name, *arguments))
            self.keys.append(current().key)
            return self.behave.get(name, lambda *_: None)(*arguments)

        return call


def fail(*_):
    raise ConnectionError("the line is down")


def eventually(condition):
    """Wait for another thread or process, far longer than it should need."""
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
