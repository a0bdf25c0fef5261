"""Whether the numbers make a loop end, or keep it going for ever."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import z3

from fsmgen.verify.budget import Budget
from fsmgen.verify.smt.invariants import Invariants, constants_of
from fsmgen.verify.smt.translation import Formula, Translator
from fsmgen.verify.space.labels import Label
from fsmgen.verify.space.paths import Subgraph
from fsmgen.verify.symbolic.branching import COMPARISONS


def split_by_measure(
    invariants: Invariants, loop: Subgraph, budget: Budget
) -> tuple[Subgraph, Subgraph] | None:
    """Two smaller graphs, in one of which any endless run of `loop` ends up.

    Take an integer that no edge raises. A run cannot both lower it again and again, and
    find it at zero or above again and again.
    """
    steps = {(node, label) for node, row in loop.items() for label, _ in row}
    relation = invariants.translator.relation

    def always(step: tuple[int, Label], claim: Formula) -> bool:
        return invariants.oracle.implies(budget, invariants.before(*step), claim)

    def without(dropped: set[tuple[int, Label]]) -> Subgraph:
        return {
            n: [e for e in row if (n, e[0]) not in dropped] for n, row in loop.items()
        }

    labels = (label for row in loop.values() for label, _ in row)
    gaps = list(differences(invariants.translator, labels))
    for measure in (*gaps, *(-each for each in gaps)):
        needed = constants_of(measure)
        if not all(needed <= relation(label).updates.keys() for _, label in steps):
            continue
        after = {step: relation(step[1]).after(measure) for step in steps}
        if all(always(step, after[step] <= measure) for step in steps):
            lowering = {step for step in steps if always(step, after[step] < measure)}
            bounded = {step for step in steps if always(step, measure >= 0)}
            if lowering and bounded:
                return without(lowering), without(bounded)
    return None


def differences(translator: Translator, labels: Iterable[Label]) -> Iterator[Formula]:
    """Between the two sides of each comparison of integers."""
    for test in dict.fromkeys(each.term for one in labels for each in one.constraints):
        if test.operation in COMPARISONS:
            left, right = map(translator.value, test.arguments)
            if left and right and z3.is_int(difference := left.number - right.number):
                yield difference


def repeats_for_ever(
    invariants: Invariants, node: int, cycle: Sequence[Label], budget: Budget
) -> bool:
    """Whether a run that has gone round `cycle` twice can go on, with the same payloads."""
    if any(label.opaque for label in cycle):
        return False
    passes: list[Formula] = []
    translator = invariants.translator
    now = {name: (each, each) for name, each in translator.slots.items()}
    # For each place in the cycle, the constants that depend on the payload alone.
    steady: dict[tuple[int, int], Formula] = {}
    for _ in range(3):
        guards = []
        for index, label in enumerate(cycle):
            relation = translator.relation(label)
            pairs = list(now.values())
            for term, constants in relation.own.items():
                for each in constants:
                    fresh = z3.FreshConst(each.sort())
                    if all(variable.is_input for variable in term.variables):
                        fresh = steady.setdefault((index, each.get_id()), fresh)
                    pairs.append((each, fresh))
            guards.append(z3.substitute(relation.guard, *pairs))
            now = {
                name: (slot, z3.substitute(value, *pairs))
                for name, (slot, value) in relation.updates.items()
            }
        passes.append(z3.And(guards))
    premise = z3.And(invariants.at(node), *passes[:2])
    return invariants.oracle.implies(budget, premise, passes[2])
