"""Specs and stand-in actions shared by the runtime's and the simulator's tests."""

import asyncio
import functools

from fsmgen.build.loading import load_text

# Only actions, so that runners take their short path.
DOOR = """
machine Door
context(opened: int = 0)
event open
event close
event divide(by: int)
action creak()
action light(on: bool)
initial state Shut {
  on open if opened < 1000000 -> Open
  on divide { opened = opened // event.by }
}
state Open {
  entry { opened += 1; creak(); light(True) }
  exit { light(False) }
  on close -> Shut
}
"""

SHOP = """
machine Shop
context(divisor: int = 1, notes: tuple[str, ...] = ())
event order(amount: int)
event pay
event abort
event again
event note(text: str)
event set_divisor(value: int)
action greet()
action bill(amount: int)
action thank(receipt: int)
task charge(amount: int) -> int

on set_divisor { divisor = event.value }

initial state Idle {
  on order -> Unpaid(event.amount)
  on note { notes += (event.text,) }
}
state Unpaid(amount: int) {
  entry { greet(); bill(amount) }
  after 1h -> Expired(amount // divisor)
  on again -> Unpaid(amount)
  on pay -> Charging(amount)
  on abort -> Idle
  defer note
}
state Charging(amount: int) {
  run charge(amount)
  after 30s -> TimedOut
  on charge.done -> Paid(event.result // divisor)
  on charge.failed -> Declined(event.error, event.message)
  on again -> Charging(amount)
  on abort -> Idle
  defer note
}
state Declined(error: str, message: str) {
  on abort -> Idle
}
final state Paid(receipt: int) {
  entry { thank(receipt) }
}
final state Expired(share: int)
final state TimedOut
"""

CLOCKWORK = """
machine Clockwork
context(count: int = 0)
event spin
event again
event spin_timer
event beat
event stop
event remind
event forget
event reminder
event watch
event halt
action ring()

on stop -> Still
on halt -> Halted
on remind { send reminder after 10s }
on forget { cancel reminder }
on reminder { ring() }

initial state Still {
  on spin -> Spinning
  on spin_timer -> Whirring
  on beat -> Beating
  on watch -> Watching
}
state Spinning {
  entry { count += 1; send again }
  on again -> Spinning
}
state Whirring {
  after 0s -> Whirring { count += 1 }
}
state Beating {
  after 1s -> Beating { count += 1 }
}
state Watching {
  after 5s { ring() }
}
final state Halted
"""

DEADLINE = """
machine Deadline
from datetime import datetime
context(due: datetime)
initial state Waiting { after (due) -> Late }
final state Late
"""

COUNTER = """
machine Counter
context(count: int = 0)
event add(hops: int)
action counted(count: int, hops: int)
state Counting { on add { count += 1; counted(count, event.hops) } }
"""


@functools.cache
def machine(text):
    return load_text(text).module


class Recorder:
    """Records every call as (name, *arguments), then does what `behaviours` says."""

    def __init__(self, **behaviours):
        self.calls = []
        self.behaviours = behaviours

    @property
    def names(self):
        return [name for name, *_ in self.calls]

    def __getattr__(self, name):
        def call(*args, **kwargs):
            values = (*args, *kwargs.values())
            self.calls.append((name, *values))
            behaviour = self.behaviours.get(name)
            return behaviour(*values) if behaviour else None

        return call


def fail(*_):
    raise ConnectionError("no route")


def in_event_loop(test):
    """Run an async test, which must leave no task behind and upset no callback."""

    async def guarded(*args, **kwargs):
        upsets = []
        loop = asyncio.get_running_loop()
        loop.set_exception_handler(lambda _, context: upsets.append(context))
        async with asyncio.timeout(30):
            await test(*args, **kwargs)
        assert asyncio.all_tasks() == {asyncio.current_task()}
        assert upsets == []

    @functools.wraps(test)
    def run(*args, **kwargs):
        asyncio.run(guarded(*args, **kwargs))

    return run


async def forever(*_):
    await asyncio.Event().wait()


async def turns(count=10):
    for _ in range(count):
        await asyncio.sleep(0)
