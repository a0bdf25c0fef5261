"""Works backwards from a goal, to the values of the slots from which it can be reached."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence

import z3

from fsmgen.verify.budget import Budget, OutOfTime
from fsmgen.verify.smt.invariants import Invariants, constants_of
from fsmgen.verify.smt.translation import Formula, is_free
from fsmgen.verify.space.labels import Label
from fsmgen.verify.symbolic.terms import Constraint

# A step that can be chosen: its source, its label, the constraints that no payload has
# been found for yet, and its target, which is None for the goal.
Option = tuple[int, Label, Sequence[Constraint], int | None]

_MOST_PIECES = 150


class Regions:
    """Each node's region only ever holds values from which the goal can be reached."""

    def __init__(self, invariants: Invariants) -> None:
        self._invariants = invariants
        self._pieces: defaultdict[int, list[Formula]] = defaultdict(list)

    def outside(self, node: int) -> Formula:
        return z3.Not(z3.Or(self._pieces[node]))

    def covered(self, options: Iterable[Option], budget: Budget) -> set[int]:
        """Some nodes whose regions hold all of their values; none if none is found."""
        into: defaultdict[int | None, list[Option]] = defaultdict(list)
        for option in options:
            into[option[3]].append(option)
        pending = deque[tuple[int | None, Formula]]([(None, z3.BoolVal(True))])
        pending += ((n, piece) for n, row in self._pieces.items() for piece in row)
        oracle, found = self._invariants.oracle, set[int]()
        for _ in range(len(pending) + _MOST_PIECES):
            if found or not pending:
                break
            target, piece = pending.popleft()
            for node, label, needs, _ in into[target]:
                before = self._before(label, needs, piece, budget)
                known = self._invariants.at(node)
                if oracle.can_hold(budget, known, self.outside(node), before):
                    self._pieces[node].append(before)
                    pending.append((node, before))
                    if not oracle.can_hold(budget, known, self.outside(node)):
                        found.add(node)
        return found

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
