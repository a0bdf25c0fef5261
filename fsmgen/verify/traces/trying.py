"""Tries inputs on the generated code, for when no path of a graph can be followed."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Hashable, Iterator
from functools import cache

from fsmgen.verify.budget import Budget
from fsmgen.verify.space.labels import Offer
from fsmgen.verify.space.model import Model
from fsmgen.verify.traces.payloads import Payloads
from fsmgen.verify.traces.runs import Line, Run

_MOST_RUNS = 10_000
_MOST_INPUTS = 40
_MARGINS = (1, 0.001)


def short_runs(
    model: Model, payloads: Payloads, memory: Callable[[Run], Hashable], budget: Budget
) -> Iterator[Run]:
    """In order of length. Of those with one key and one `memory`, only the first goes on."""

    @cache
    def lines(offer: Offer) -> list[Line]:
        return [payloads.line(offer, each) for each in payloads.assorted(offer)]

    def longer(run: Run) -> Iterator[Run]:
        instance = run.simulation.instance
        node = model.sliced(instance.state), run.steps[-1].waits
        for offer in model.offered(node):
            for line in lines(offer) if offer.origin != "timer" else ():
                if (other := run.fork()).give(line):
                    yield other
        if (deadline := instance.next_deadline) is not None:
            (other := run.fork()).wait_until(deadline)
            yield other
            # An input at the last moment can put one timer off until after another.
            for margin in _MARGINS:
                if deadline - margin > run.simulation.now:
                    (other := run.fork()).wait_until(deadline - margin)
                    yield other
                    break

    contexts = (line for offer in model.offers[None] for line in lines(offer))
    batches = deque[Iterator[Run]]([(Run(model, each) for each in contexts)])
    seen: set[Hashable] = set()
    for _ in range(_MOST_RUNS):
        if not batches:
            return
        budget.require()
        if (run := next(batches[0], None)) is None:
            batches.popleft()
            continue
        yield run
        can_go_on = run.steps and len(run.inputs) < _MOST_INPUTS
        if can_go_on and (key := (run.keys[-1], memory(run))) not in seen:
            seen.add(key)
            batches.append(longer(run))
