import random
from pathlib import Path

import pytest

from fsmgen.compiler import compile_spec
from fsmgen.formatter import format_spec
from tests.syntax.samples import EVERYTHING, scrambled

SPECS = sorted((Path(__file__).parents[2] / "specs").rglob("*.fsm"))


@pytest.mark.parametrize("seed", range(12))
def test_the_generated_code_is_the_same(seed):
    chance = random.Random(seed)
    source = chance.choice(SPECS).read_text("utf-8") if seed % 2 else EVERYTHING
    text = scrambled(source, chance, comments=seed % 4 < 2)
    before = compile_spec(text, "spec.fsm")
    after = compile_spec(format_spec(text), "spec.fsm")
    assert not before.failed, before.diagnostics
    assert after.draft.text == before.draft.text
