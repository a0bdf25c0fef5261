"""Puts questions to z3, within a budget."""

from __future__ import annotations

import z3

from fsmgen.verify.budget import Budget, OutOfTime
from fsmgen.verify.smt.translation import Formula

Model = Formula


def check(solver: z3.Solver, budget: Budget, *assumptions: Formula) -> bool | None:
    """Whether there is a model; None if z3 cannot tell, however long it has."""
    budget.require()
    solver.set(timeout=int(min(budget.left, 1e6) * 1000) + 1)
    try:
        answer = solver.check(*assumptions)
    except z3.Z3Exception:
        # Some of its engines refuse a formula, or stop on time, by raising.
        answer = z3.unknown
    if answer != z3.unknown:
        return bool(answer == z3.sat)
    if "keyboard" in solver.reason_unknown():
        raise KeyboardInterrupt
    if budget.left < 0.01:
        raise OutOfTime
    return None


class Oracle:
    def __init__(self) -> None:
        self._solver = z3.SimpleSolver()
        self.model: Model = None

    def can_hold(self, budget: Budget, *formulas: Formula) -> bool:
        """False only if they cannot. Sets `model`, to None if there is none to give."""
        self._solver.push()
        try:
            self._solver.add(*formulas)
            answer = check(self._solver, budget)
            self.model = self._solver.model() if answer else None
            return answer is not False
        finally:
            self._solver.pop()

    def implies(self, budget: Budget, premise: Formula, conclusion: Formula) -> bool:
        return not self.can_hold(budget, premise, z3.Not(conclusion))


def is_true(model: Model, formula: Formula) -> bool:
    return bool(z3.is_true(model.eval(formula, model_completion=True)))
