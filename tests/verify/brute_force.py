"""Random charts with checks, and their verdicts by running the generated code alone."""

import random
import re
from typing import NamedTuple

from fsmgen.build.errors import Failure
from fsmgen.build.loading import load_text
from tests.charts.random_charts import random_chart, spec_text

NUMBERS = range(-1, 5)


class Chart(NamedTuple):
    text: str
    loaded: object
    # Each is a form, then a condition or some states.
    checks: list[tuple]


def chart_with_checks(seed, *, finite):
    """None if the build refuses it. If not `finite`, its integers have no bounds."""
    root, chance = random_chart(seed), random.Random(seed)
    states = root.descendants()
    for state in states:
        # An entry shows as an effect, with the state's position negated.
        state.entry.insert(0, ("log", -state.order, "0"))
    one, other = chance.choice(states), chance.choice(states)
    number = chance.randrange(4)
    checks = [
        ("never", f"active({one.name}) and active({other.name})"),
        ("always", f"n != {number} or m < 2 or active({chance.choice(states).name})"),
        ("always", chance.choice(["n >= 0", "m >= 0", "m <= 6", "n <= m + 3"])),
        ("before", chance.choice(states), chance.choice(states)),
        ("reachable", chance.choice(states)),
        ("settles",),
    ]
    text = spec_text(root) + "".join(f"check {_spelled(*each)}\n" for each in checks)
    if finite:
        text = re.sub(r"(\w+) \+= (\(.*?\)) % 5", r"\1 = (\1 + \2) % 3", text)
        text = text.replace("n = n + 1", "n = (n + 1) % 4").replace("% 7", "% 3")
        text = text.replace("event c(k: int)", "event c(k: Literal[0, 2])")
        text = text.replace("\ncontext", "\nfrom typing import Literal\ncontext")
    try:
        return Chart(text, load_text(text), checks)
    except Failure as failure:
        assert "endless-loop" in {each.code for each in failure.diagnostics}
        return None


def _spelled(form, *rest):
    names = [getattr(each, "name", each) for each in rest]
    return " before ".join(names) if form == "before" else " ".join([form, *names])


class Restless(Exception):
    """A step never comes to rest, and brute force would be slow to find each one."""


class BruteForce:
    """A position is a state and its timers, which all take 1s and so fire in order."""

    def __init__(self, loaded, numbers, most):
        self.module = module = loaded.module
        states = loaded.compilation.machine.states
        self.lineages = {each.name: list(each.lineage()) for each in states}
        self.events = [module.AEvent(), module.BEvent(), *map(module.CEvent, numbers)]
        self.first, self.opening = self._step(module.start, ())
        self.depth = {self.first: 0}
        self.edges = {}
        order = [self.first]
        for position in order:
            if len(self.edges) == most:
                break
            self.edges[position] = list(self._steps(*position))
            for target, _ in self.edges[position]:
                if target not in self.depth:
                    self.depth[target] = self.depth[position] + 1
                    order.append(target)
        self.complete = len(self.edges) == len(order)

    def entered(self):
        rows = [self.opening, *(e for row in self.edges.values() for _, e in row)]
        return {order for row in rows for order in row}

    def shortest_violation(self, form, *rest):
        """Its number of steps; None if none was found."""
        if form == "before":
            return self._unpermitted(*(each.order for each in rest))
        if form == "reachable":
            bad = self._stuck(*rest)
        else:
            ends = ((each, self._shown(each[0])) for each in self.depth if rest)
            bad = [each for each, end in ends if self.breaks(form, *rest, end)]
        return min((self.depth[each] for each in bad), default=None)

    def breaks(self, form, condition, shown):
        """`shown` is a state as `fsmgen run --json` prints it."""
        active = {each.name for leaf in shown["active"] for each in self.lineages[leaf]}
        text = re.sub(r"active\((\w+)\)", r"('\1' in active)", condition)
        return eval(text, {"active": active, **shown["context"]}) != (form == "always")

    def _shown(self, state):
        context = {"n": state.context.n, "m": state.context.m}
        return {"active": self.module.leaves(state), "context": context}

    def _steps(self, state, timers):
        for event in self.events:
            yield self._step(self.module.transition, timers, state, event)
        if timers:
            yield self._step(self.module.transition, timers[1:], state, timers[0])

    def _step(self, function, timers, *arguments):
        try:
            result = function(*arguments)
        except RuntimeError as error:
            raise Restless from error
        state, effects = result if isinstance(result, tuple) else (result, ())
        for effect in effects:
            if effect.KIND == "cancel_timer":
                timers = tuple(each for each in timers if each.NAME != effect.name)
            elif effect.KIND == "start_timer":
                timers += (effect.event,)
        entered = [-e.place for e in effects if e.KIND == "action" and e.place < 0]
        return (state, () if self.module.halted(state) else timers), entered

    def _unpermitted(self, first, second):
        def after(permit, entered):
            for order in entered:
                if order == second:
                    if not permit:
                        return None
                    permit = False
                permit = permit or order == first
            return permit

        if (permit := after(False, self.opening)) is None:
            return 0
        order = [(self.first, permit)]
        depth = {order[0]: 0}
        for position, permit in order:
            for target, entered in self.edges.get(position, ()):
                pair = target, after(permit, entered)
                if pair[1] is None:
                    return depth[position, permit] + 1
                if pair not in depth:
                    depth[pair] = depth[position, permit] + 1
                    order.append(pair)
        return None

    def _stuck(self, goal):
        hopeful = {
            each
            for each in self.depth
            if each not in self.edges
            or goal.name in self.module.active(each[0])
            or any(goal.order in entered for _, entered in self.edges[each])
        }
        while more := {
            each
            for each in self.edges.keys() - hopeful
            if any(target in hopeful for target, _ in self.edges[each])
        }:
            hopeful |= more
        return [e for e in self.depth.keys() - hopeful if not self.module.halted(e[0])]
