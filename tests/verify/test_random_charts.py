"""On random charts, verdicts agree with brute force on the generated code."""

from collections import Counter

import pytest

from fsmgen.simulator import replay
from fsmgen.verify import verify
from tests.verify.brute_force import NUMBERS, BruteForce, Restless, chart_with_checks
from tests.verify.verifying import PATIENCE

BATCH = 15


def compared(seeds, finite):
    """Each check with its verdict, and the shortest violation that brute force found."""
    for seed in seeds:
        if not (chart := chart_with_checks(seed, finite=finite)):
            continue
        try:
            brute = BruteForce(chart.loaded, [0, 2] if finite else NUMBERS, 400)
        except Restless:
            continue
        if finite and not brute.complete:
            continue
        found = verify(chart.loaded, time_limit=PATIENCE)
        states = chart.loaded.compilation.machine.states
        entered = {each.span for each in states if each.order in brute.entered()}
        assert entered.isdisjoint(each.span for each in found.unreachable), seed
        for check, verdict in zip(chart.checks, found.verdicts, strict=True):
            if verdict.trace and check[0] in ("always", "never"):
                *_, end = replay(chart.loaded.module, verdict.trace.inputs)
                assert brute.breaks(*check, end), (seed, verdict)
            yield seed, verdict, brute.shortest_violation(*check)


@pytest.mark.parametrize("first", range(0, 60, BATCH))
def test_finite_charts_get_the_same_verdicts_and_lengths(first):
    statuses = Counter()
    for seed, verdict, shortest in compared(range(first, first + BATCH), True):
        assert verdict.status == ("proved" if shortest is None else "violated"), seed
        assert shortest is None or len(verdict.trace.inputs) == shortest, seed
        statuses[verdict.status] += 1
    assert min(statuses["proved"], statuses["violated"]) > 5


def test_unbounded_charts_miss_no_violation_and_find_none_longer():
    statuses = Counter()
    for seed, verdict, shortest in compared(range(BATCH), False):
        if shortest is not None:
            assert verdict.status == "violated", seed
            assert len(verdict.trace.inputs) <= shortest, seed
        statuses[verdict.status] += 1
    assert min(statuses["proved"], statuses["violated"]) > 5
