"""Works backwards from a goal, to the values of the slots from which it can be reached."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

import z3

from fsmgen.verify.budget import Budget, OutOfTime
from fsmgen.verify.smt.invariants import Invariants, constants_of
from fsmgen.verify.smt.loops import differences
from fsmgen.verify.smt.translation import Formula, is_free
from fsmgen.verify.space.labels import Label
from fsmgen.verify.symbolic.terms import Constraint

# A step that can be chosen: its source, its label, the constraints that no payload has
# been found for yet, and its target, which is None for the goal.
Option = tuple[int, Label, Sequence[Constraint], int | None]

# For each node, formulas that together make its region.
Pieces = defaultdict[int, list[Formula]]
Into = defaultdict[int | None, list[Option]]

_FEW_PIECES = 20
_MOST_PIECES = 150
_MOST_COUNTDOWNS = 24


class Regions:
    """Each node's region only ever holds values from which the goal can be reached."""

    def __init__(self, invariants: Invariants) -> None:
        self._invariants = invariants
        self._pieces: Pieces = defaultdict(list)

    def outside(self, node: int) -> Formula:
        return z3.Not(z3.Or(self._pieces[node]))

    def covered(self, options: Iterable[Option], budget: Budget) -> set[int]:
        """Some nodes from which the goal can be reached whatever their slots hold."""
        into: Into = defaultdict(list)
        for option in options:
            into[option[3]].append(option)
        return (
            self._spread(self._pieces, into, _FEW_PIECES, budget)
            or set(islice(self._counting_down(into, budget), 1))
            or self._spread(self._pieces, into, _MOST_PIECES, budget)
        )

    def _spread(
        self, pieces: Pieces, into: Into, most: int, budget: Budget
    ) -> set[int]:
        """Adds pieces, until they cover some nodes, which it returns."""
        pending = deque[tuple[int | None, Formula]]([(None, z3.BoolVal(True))])
        pending += ((node, piece) for node, row in pieces.items() for piece in row)
        oracle, found = self._invariants.oracle, set[int]()
        for _ in range(len(pending) + most):
            if found or not pending:
                break
            target, piece = pending.popleft()
            for node, label, needs, _ in into[target]:
                before = self._before(label, needs, piece, budget)
                known = self._invariants.at(node)
                if not oracle.implies(
                    budget, z3.And(known, before), z3.Or(pieces[node])
                ):
                    pieces[node].append(before)
                    pending.append((node, before))
                    if oracle.implies(budget, known, z3.Or(pieces[node])):
                        found.add(node)
        return found

    def _counting_down(self, into: Into, budget: Budget) -> Iterator[int]:
        """The nodes from which one can reach the goal, or come back a distance nearer."""
        invariants, distance = self._invariants, z3.FreshInt()
        labels = [option[1] for row in into.values() for option in row]
        candidates = [
            (node, z3.Abs(each))
            for each in differences(invariants.translator, labels)
            for node, row in into.items()
            if node is not None and row
            if constants_of(each)
            <= invariants.translator.relation(row[0][1]).updates.keys()
        ]
        for node, measure in candidates[:_MOST_COUNTDOWNS]:
            pieces: Pieces = defaultdict(list, {node: [measure < distance]})
            self._spread(pieces, into, _FEW_PIECES, budget)
            premise = z3.And(invariants.at(node), distance == measure)
            if invariants.oracle.implies(budget, premise, z3.Or(pieces[node])):
                yield node

    def _before(
        self, label: Label, needs: Sequence[Constraint], piece: Formula, budget: Budget
    ) -> Formula:
        translator = self._invariants.translator
        relation = translator.relation(label)
        formula = z3.And(translator.all_of(needs), relation.after(piece))
        used = constants_of(formula)
        # The payload that met the other constraints is not ours to change.
        spoken_for = {
            v for e in label.choices if e not in needs for v in e.term.variables
        }
        chosen = []
        for term, constants in relation.own.items():
            if any(each.decl().name() in used for each in constants):
                if not is_free(term) or term.variables & spoken_for:
                    return z3.BoolVal(False)
                chosen += constants
        if not chosen:
            return z3.simplify(formula)
        eliminate = z3.TryFor(z3.Tactic("qe"), int(min(budget.left, 1e6) * 1000) + 1)
        try:
            return z3.simplify(eliminate(z3.Exists(chosen, formula)).as_expr())
        except z3.Z3Exception as error:
            raise OutOfTime from error
