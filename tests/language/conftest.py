from functools import partial

import pytest

from tests.language.machines import load_machine


@pytest.fixture(params=["inlined", "driven"])
def load(request):
    """Runs a test twice, since the emitter has two ways to write a step."""
    return partial(load_machine, inline=request.param == "inlined")
