"""Searches the generated code for ways to each transition, or to each state."""

import warnings
from collections.abc import Iterable, Iterator, Mapping

from fsmgen.runtime.machine import E, Machine, S
from fsmgen.testing.event_path import EventPath
from fsmgen.testing.explorer import Attempt, Explorer, Filled, Position, Wait
from fsmgen.testing.frontier import Frontier
from fsmgen.testing.source import Transition

MAX_STEPS = 50_000

# A transition to take, or the stored name of a leaf state to rest in.
Goal = Transition | str

_FIRST_BUDGET = 2_000
_MOMENT = 0.001
# How many inputs back a lead is followed.
_REACH = 8


class NoPathFound(UserWarning):
    """The search found no way to `transitions`. It does not prove that there is none."""

    transitions: tuple[Transition, ...] = ()


def paths(
    machine: Machine[S, E],
    *,
    context: Mapping[str, object] | None = None,
    examples: Iterable[E] = (),
    max_steps: int = MAX_STEPS,
) -> list[EventPath[S, E]]:
    """Short paths from the start that together take every reachable transition.

    Warns with `NoPathFound` about the transitions that none of them takes.
    """
    explorer = Explorer(machine, context, examples)
    transitions = explorer.tracer.transitions
    found = search(explorer, transitions, max_steps)
    if missed := tuple(each for each in transitions if each not in found):
        warning = NoPathFound(
            "found no path to these transitions; if they are reachable, give `examples` "
            "of events that lead there, a `context`, or more `max_steps`:\n"
            + "\n".join(map(str, missed))
        )
        warning.transitions = missed
        warnings.warn(warning, stacklevel=2)
    kept: list[EventPath[S, E]] = []
    covered: set[Transition] = set()
    # Those found last are the longest, and cover most on their way.
    for goal, position in reversed(found.items()):
        if goal not in covered:
            kept.append(position.path())
            covered.update(kept[-1].transitions)
    return kept[::-1]


def search(
    explorer: Explorer, goals: Iterable[Goal], max_steps: int
) -> dict[Goal, Position]:
    """The first position found for each goal that is reached."""
    hunt, guesser = _Hunt(explorer, set(goals)), explorer.guesser
    with explorer.tracer.installed():
        for explorer.thorough, end in ((False, max_steps // 2), (True, max_steps)):
            budget = _FIRST_BUDGET
            # What one round learns from guards can open new ways near the start.
            while hunt.wanted and explorer.attempts < end:
                learned = guesser.learned
                if not hunt.explore(min(explorer.attempts + budget, end)):
                    budget *= 4
                elif guesser.learned == learned:
                    break
    explorer.thorough = False
    return hunt.found


class _Hunt:
    def __init__(self, explorer: Explorer, wanted: set[Goal]) -> None:
        self._explorer = explorer
        self.wanted = wanted
        self.found: dict[Goal, Position] = {}

    def explore(self, end: int) -> bool:
        """Returns whether there was nowhere left to go."""
        explorer = self._explorer
        frontier = Frontier(explorer.tracer.influence.names, defers=explorer.thorough)
        arrivals: Iterable[Position] = explorer.starts()
        while True:
            for position in arrivals:
                leaves = explorer.machine.leaves(position.instance.state)
                for goal in (*position.attempt.trace.taken, *leaves):
                    if goal in self.wanted:
                        self.wanted.remove(goal)
                        self.found[goal] = position
                frontier.add(position, leaves)
            if not self.wanted or explorer.attempts >= end:
                return False
            if explorer.leads:
                arrivals = self._reworked(explorer.leads.pop())
            elif following := frontier.pop():
                arrivals = self._successors(following)
            else:
                return True

    def _successors(self, position: Position) -> Iterator[Position]:
        explorer = self._explorer
        for event in explorer.events(position):
            yield from explorer.answers(position, event)
        # An event just before a deadline lets an older timer beat a shorter one.
        waits = [Wait(), Wait(_MOMENT)] if explorer.thorough else [Wait()]
        if position.instance.next_deadline is not None:
            yield from filter(None, (explorer.take(position, each) for each in waits))

    def _reworked(self, lead: Attempt) -> Iterator[Position]:
        """A guard may test data that came earlier: change that, and go the same way."""
        explorer, later, earlier = self._explorer, [lead.input], lead
        while earlier.parent is not None and len(later) <= _REACH:
            earlier = earlier.parent.attempt
            if isinstance(earlier.input, Filled) and any(
                number in lead.trace.operands
                for slot in earlier.input.form.slots.values()
                for number in slot.operands or ()
            ):
                for changed in explorer.changes(earlier.input, lead.trace):
                    position = earlier.parent
                    for each in (changed, *later):
                        if (position := explorer.take(position, each)) is None:
                            break
                        yield position
            later.insert(0, earlier.input)
