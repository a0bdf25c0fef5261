"""Proves that no run of any length hits a target, with z3's Spacer engine."""

from __future__ import annotations

import z3

from fsmgen.verify.budget import Budget
from fsmgen.verify.smt.asking import Oracle, check
from fsmgen.verify.smt.invariants import Invariants
from fsmgen.verify.smt.translation import Formula
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import Target

# Without these, the invariants that Spacer gives may have quantifiers.
_OPTIONS = ("xform.inline_eager", "xform.inline_linear", "xform.slice")


def is_out_of_reach(invariants: Invariants, target: Target, budget: Budget) -> bool:
    translator = invariants.translator
    relevant = target.relevant()
    edges = [
        (node, label, to)
        for node in sorted(relevant)
        for label, to in target.edges[node]
        if to in relevant and to != 0
    ]
    slots: dict[int, list[Formula]] = {}
    for _, label, to in edges:
        updates = translator.relation(label).updates
        slots[to] = [updates[name][0] for name in sorted(updates)]
    reached = {
        node: z3.Function(f"at{node}", *(e.sort() for e in row), z3.BoolSort())(*row)
        for node, row in slots.items()
    }
    rules: list[tuple[list[Formula], Formula]] = []

    def add_rule(node: int, label: Label, head: Formula) -> None:
        if node == 0 or node in reached:
            relation = translator.relation(label)
            known = invariants.at(target.origin(node))
            body = z3.And(reached.get(node, True), known, relation.guard)
            variables = [*translator.slots.values(), *relation.constants()]
            rules.append((variables, z3.Implies(body, relation.after(head))))

    for node, label, to in edges:
        add_rule(node, label, reached[to])
    for node, labels in target.hits.items():
        for label in labels:
            add_rule(node, label, z3.BoolVal(False))
    solver = z3.SolverFor("HORN")
    for option in _OPTIONS:
        solver.set(option, False)
    solver.add([z3.ForAll(each, rule) if each else rule for each, rule in rules])
    if not check(solver, budget):
        return False
    # The proof is checked by a second, much simpler engine.
    model, oracle = solver.model(), Oracle()
    return not any(oracle.can_hold(budget, z3.Not(model.eval(e))) for _, e in rules)
