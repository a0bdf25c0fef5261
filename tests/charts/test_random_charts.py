"""On random charts, generated code does what appendix D does, and its types are true."""

import pytest

from tests.charts.harness import check_method, compare, load_chart

SEEDS = range(200)
BATCH = 20


@pytest.mark.parametrize("inline", [True, False], ids=["inlined", "driven"])
@pytest.mark.parametrize("first", SEEDS[::BATCH])
def test_states_effects_and_types_match_the_reference(first, inline):
    steps = 0
    for seed in range(first, first + BATCH):
        if loaded := load_chart(seed, inline=inline):
            root, spec = loaded
            try:
                for step in compare(root, spec.module, seed):
                    check_method(spec.module, *step)
                    steps += 1
            except Exception as error:
                error.add_note(f"seed {seed}")
                raise
    assert steps > 10 * BATCH
