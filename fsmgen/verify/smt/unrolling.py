"""Finds the shortest paths to a target that the numbers allow, one length after another."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Mapping
from decimal import Decimal
from math import inf

import z3

from fsmgen.verify.budget import Budget
from fsmgen.verify.smt.asking import Model, check, is_true
from fsmgen.verify.smt.translation import Formula, Translator, place_of
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import Target
from fsmgen.verify.traces.samples import Hints, Place

# For each node, the ways to get there at one step: from where, and by which label.
Layer = dict[int, list[tuple[int, Label]]]

_TRIES_OF_ONE_LENGTH = 3
_LONG = 3
# Small numbers make a trace easier to follow.
_PREFERRED_BOUNDS = (1, 10, 1_000)


class Unrolling:
    """A hit at a node of `conditions` counts only where its formula holds."""

    def __init__(
        self,
        translator: Translator,
        target: Target,
        conditions: Mapping[int, Formula] | None = None,
    ) -> None:
        self._translator = translator
        self._target = target
        self._conditions = conditions or {}
        self._relevant = target.relevant()
        self._solver = z3.SimpleSolver()
        self._layers: list[Layer] = []
        self._strides: dict[tuple[Label, str, int], float] = {}
        self._taken: dict[tuple[int, Label], Formula] = {}

    def paths(self, budget: Budget) -> Iterator[tuple[list[Label], list[Hints]]]:
        """The shortest first, each with values for its payloads."""
        while len(self._layers) < self._target.horizon:
            step = len(self._layers)
            nodes = self._layers[-1] if self._layers else [0]
            if not nodes:
                return
            ends = {
                (node, label): z3.And(
                    self._at(step, node),
                    self._take(step, label),
                    self._renamed(step, self._conditions.get(node, z3.BoolVal(True))),
                )
                for node in nodes
                for label in self._target.hits.get(node, ())
            }
            goal = z3.FreshBool()
            self._solver.add(z3.Implies(goal, z3.Or(*ends.values())))
            for _ in range(_TRIES_OF_ONE_LENGTH):
                if not check(self._solver, budget, goal):
                    break
                model = self._solver.model()
                path = self._path(
                    model, *next(e for e in ends if is_true(model, ends[e]))
                )
                taken = z3.And([self._take(*each) for each in enumerate(path)])
                yield path, self._hints(path, model, [goal, taken], budget)
                self._solver.add(z3.Implies(goal, z3.Not(taken)))
            self._extend(step, list(nodes))
            if step >= _LONG:
                self._bound_changes(step, budget)

    def _extend(self, step: int, nodes: list[int]) -> None:
        layer: Layer = defaultdict(list)
        for node in nodes:
            for label, to in self._target.edges[node]:
                # A step that changes nothing is in no shortest path.
                if to in self._relevant and (to != node or label.outcome == "moved"):
                    layer[to].append((node, label))
        for to, ways in layer.items():
            options = [z3.And(self._at(step, n), self._take(step, e)) for n, e in ways]
            self._solver.add(z3.Implies(self._at(step + 1, to), z3.Or(options)))
        self._layers.append(dict(layer))

    def _bound_changes(self, step: int, budget: Budget) -> None:
        """Says how far each integer can move in one step, whichever label is taken.

        z3 then sees at once that a run is too short, without trying every such run.
        """
        labels = {label for ways in self._layers[step].values() for _, label in ways}
        for name, slot in self._translator.slots.items():
            for sign in (1, -1) if z3.is_int(slot) else ():
                for label in labels:
                    if (label, name, sign) not in self._strides:
                        stride = self._stride(label, name, sign, budget)
                        self._strides[label, name, sign] = stride
                most = max((self._strides[e, name, sign] for e in labels), default=inf)
                if most < inf:
                    change = _at_step(step + 1, slot) - _at_step(step, slot)
                    self._solver.add(sign * change <= most)

    def _stride(self, label: Label, name: str, sign: int, budget: Budget) -> float:
        relation = self._translator.relation(label)
        if name not in relation.updates:
            return inf
        old, new = relation.updates[name]
        optimiser = z3.Optimize()
        optimiser.add(relation.guard)
        most = optimiser.maximize(sign * (new - old))
        is_bounded = check(optimiser, budget) and z3.is_int_value(most.value())
        return int(most.value().as_long()) if is_bounded else inf

    def _at(self, step: int, node: int) -> Formula:
        return z3.Bool(f"at{node}@{step}") if step else z3.BoolVal(True)

    def _take(self, step: int, label: Label) -> Formula:
        if (step, label) not in self._taken:
            relation = self._translator.relation(label)
            stores = [
                _at_step(step + 1, e) == new for e, new in relation.updates.values()
            ]
            whole = z3.And(relation.guard, *relation.guesses, *stores)
            self._taken[step, label] = taken = z3.FreshBool()
            self._solver.add(z3.Implies(taken, self._renamed(step, whole, label)))
        return self._taken[step, label]

    def _renamed(
        self, step: int, formula: Formula, label: Label | None = None
    ) -> Formula:
        constants = list(self._translator.slots.values())
        constants += self._translator.relation(label).constants() if label else []
        return z3.substitute(formula, *((e, _at_step(step, e)) for e in constants))

    def _path(self, model: Model, node: int, last: Label) -> list[Label]:
        path = [last]
        for step, layer in reversed(list(enumerate(self._layers))):
            node, label = next(
                (source, label)
                for source, label in layer[node]
                if is_true(model, self._at(step, source))
                and is_true(model, self._take(step, label))
            )
            path.append(label)
        return path[::-1]

    def _hints(
        self, path: list[Label], model: Model, fixed: list[Formula], budget: Budget
    ) -> list[Hints]:
        inputs = [
            (step, place, term.kind, _at_step(step, constants[0]))
            for step, label in enumerate(path)
            for term, constants in self._translator.relation(label).own.items()
            if (place := place_of(term)) and z3.is_arith(constants[0])
        ]
        numbers = [constant for _, _, kind, constant in inputs if kind is not str]
        for bound in _PREFERRED_BOUNDS if numbers else ():
            small = z3.And([z3.And(-bound <= each, each <= bound) for each in numbers])
            if check(self._solver, budget, *fixed, small):
                model = self._solver.model()
                break
        texts = {code: text for text, code in self._translator.strings.items()}
        hints: list[dict[Place, object]] = [{} for _ in path]
        for step, place, kind, constant in inputs:
            value = model.eval(constant, model_completion=True)
            if z3.is_int_value(value):
                code = value.as_long()
                hints[step][place] = (
                    texts.get(code, f"s{code}") if kind is str else code
                )
            else:
                hints[step][place] = kind(Decimal(value.as_decimal(12).rstrip("?")))
        return list(hints)


def _at_step(step: int, constant: Formula) -> Formula:
    return z3.Const(f"{constant.decl().name()}@{step}", constant.sort())
